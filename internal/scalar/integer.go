package scalar

import (
	"unsafe"

	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/internal/layout"
)

// This file has the steps of an exact product of bytes. Both sides are made unsigned, by adding 128 to signed
// codes and their zero points. A flip is what does that with an exclusive or: 0x80, or 0 if they already are.

// DeepestBytes is the greatest depth of one step. The weights of a tile then fit the first cache.
const DeepestBytes = 384

// PanelHead starts a panel of weights. After it come groups of GroupBytes, with four weights for each column in turn.
type PanelHead struct {
	Sums      [layout.Panel]int32 // of weight - zero point
	MinusZero [layout.Panel]int32
	Scales    [layout.Panel]float32
}

const (
	PanelHeadBytes = 3 * layout.CacheLine
	GroupBytes     = 4 * layout.Panel
)

// HeadOf returns the head of a panel, which is aligned.
func HeadOf(panel []byte) *PanelHead { return (*PanelHead)(format.Address(panel[:PanelHeadBytes])) }

// weightAt is where a panel has a column's weight k.
func weightAt(column, k int) int { return PanelHeadBytes + k/4*GroupBytes + 4*column + k%4 }

// InterleaveRows copies so many groups of four rows to panels. What it leaves in the spare columns of the last is unspecified.
func InterleaveRows(dst, src []byte, groups, cols, stride, panelStride int) {
	for k := range 4 * groups {
		for j, w := range src[k*stride:][:cols] {
			dst[j/layout.Panel*panelStride+weightAt(j%layout.Panel, k)] = w
		}
	}
}

// SettlePanel flips the weights of a panel, and adds them to its Sums.
func SettlePanel(panel []byte, groups int, flip byte) {
	head := HeadOf(panel)
	for i := range groups * GroupBytes {
		panel[PanelHeadBytes+i] ^= flip
		head.Sums[i/4%layout.Panel] += int32(panel[PanelHeadBytes+i])
	}
}

// PreparedRowBytes is room for a prepared row of the left side. Each tier has its own layout, which only its own kernels read.
const PreparedRowBytes = layout.CacheLine + 2*DeepestBytes

// WidenedBytes is room for the weights of a tile, for the tiers that widen them.
const WidenedBytes = layout.Group * (layout.CacheLine + 2*DeepestBytes*layout.Panel)

// Preparation describes at least one row of the left side.
type Preparation struct {
	Prepared            []byte
	Rows, Depth, Stride int
	Zeros               []byte // not yet flipped
	RowScales           []float32
	ZeroStep, ScaleStep int // 1 if each row has its own, and otherwise 0
	Flip                byte
	// Assembly notes each row's sum times this. With ByteTiles.SharedZeros, it is the weights' MinusZero, and otherwise 1.
	SumFactor int32
}

// preparedRow is the scalar tier's layout.
type preparedRow struct {
	scale  float32
	values [DeepestBytes]int16 // less the zero point
}

func preparedRowAt(prepared []byte, i int) *preparedRow {
	return (*preparedRow)(format.Address(prepared[i*PreparedRowBytes:][:unsafe.Sizeof(preparedRow{})]))
}

// PrepareRows puts rows of x in the form that MultiplyBytes reads. Assembly may read all of x.
func PrepareRows(x []byte, p *Preparation) {
	for i := range p.Rows {
		row, zero := preparedRowAt(p.Prepared, i), int16(p.Zeros[i*p.ZeroStep]^p.Flip)
		row.scale = p.RowScales[i*p.ScaleStep]
		for k, code := range x[i*p.Stride:][:p.Depth] {
			row.values[k] = int16(code^p.Flip) - zero
		}
	}
}

// IntegerEnding says where exact sums go. If they are Scaled, each is converted to float32, multiplied by the
// product of two scales, and taken through the Ending. Otherwise Dst is really int32s, and gets them as they are.
type IntegerEnding struct {
	Dst       []float32
	DstStride int
	Scaled    bool
	Ending[float32]
}

// finish takes one sum.
func (e *IntegerEnding) finish(row, col int, sum int32, scale float32) {
	dst := e.Dst[row*e.DstStride+col:][:1]
	if e.Scaled {
		e.Finish(dst, []float32{float32(float32(sum) * scale)}, row, col)
	} else {
		format.Cast[int32](dst)[0] = sum
	}
}

// ByteTiles describes the product of at least one prepared row and one panel.
type ByteTiles struct {
	Prepared            []byte
	Rows, Groups        int
	Panels, PanelStride int
	Earlier             []int32 // sums that are added, or nil
	EarlierStride       int
	SharedZeros         bool   // All the rows have one zero point, and so have all the columns.
	Widened             []byte // scratch memory
	Depth               int
	IntegerEnding
}

// MultiplyBytes computes the tiles.
func MultiplyBytes(weights []byte, t *ByteTiles) {
	var column [DeepestBytes]int32
	for j := range t.Panels * layout.Panel {
		panel, lane := weights[j/layout.Panel*t.PanelStride:], j%layout.Panel
		head := HeadOf(panel)
		for k := range t.Depth {
			column[k] = int32(panel[weightAt(lane, k)]) + head.MinusZero[lane]
		}
		for i := range t.Rows {
			var sum int32
			if t.Earlier != nil {
				sum = t.Earlier[i*t.EarlierStride+j]
			}
			row := preparedRowAt(t.Prepared, i)
			for k, x := range row.values[:t.Depth] {
				sum += int32(x) * column[k]
			}
			t.finish(i, j, sum, row.scale*head.Scales[lane])
		}
	}
}

// CopyRows copies at least one row, of at least one byte.
func CopyRows(dst, src []byte, rows, cols, dstStride, srcStride int) {
	for i := range rows {
		copy(dst[i*dstStride:], src[i*srcStride:][:cols])
	}
}

// DepthwiseBytes describes a depthwise convolution for at least one pixel, channel and pair of taps.
type DepthwiseBytes struct {
	Pixels, Channels, Pairs int
	// Offsets says where each tap's channels are in x. From one pixel to the next, x moves by PixelStep and Offsets by OffsetStep.
	Offsets               []int
	PixelStep, OffsetStep int
	// Padding is the offset that stands for padding. Assembly follows it like any other, to bytes that are all Zero.
	Padding int
	Zero    byte
	// Weights has two int16s for each pair and channel, less their zero point. The first tap's is in the low half.
	Weights    []uint32
	PairStride int
	Starts     []int32 // of each channel's sum, to take out the zero point of x
	Scales     []float32
	IntegerEnding
}

// ConvolveDepthwise computes the pixels.
func ConvolveDepthwise[X format.Byte](x []X, d *DepthwiseBytes) {
	lowest, _ := CodeRange[X]()
	for pixel := range d.Pixels {
		offsets := d.Offsets[pixel*d.OffsetStep:][:2*d.Pairs]
		for c := range d.Channels {
			sum := d.Starts[c]
			for tap, offset := range offsets {
				code := X(d.Zero)
				if offset != d.Padding {
					code = x[pixel*d.PixelStep+offset+c]
				}
				weight := int16(d.Weights[tap/2*d.PairStride+c] >> (tap % 2 * 16))
				sum += (int32(code) - int32(lowest)) * int32(weight)
			}
			d.finish(pixel, c, sum, d.Scales[c])
		}
	}
}

package quantized

import (
	"encoding/binary"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/ops/linear"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
	"github.com/hilo/hilo/linalg"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/quant"
	"github.com/hilo/hilo/vmath"
)

// This file multiplies floats by a blocked matrix without rounding them, and without ever holding all its weights as floats.
// It dequantizes a tile at a time, and adds that tile's product to the result.

const (
	stripWidth = 128 // outputs
	tileDepth  = 128 // inputs
)

// strips is a blocked matrix, transposed and cut into strips of outputs. So the scales of a block are a row, as the kernels take them.
type strips struct {
	blocked
	codes      []byte // For each strip, a row for each byte of an output's codes.
	scales     []float32
	zeros      []byte    // nil if they are floats, or all the middle code
	floatZeros []float32 // nil unless they are floats
	table      *[16]float32
}

func (b blocked) inStrips(d blockedData) *strips {
	s := &strips{blocked: b, codes: cutStrips[byte](d.codes, b.out), scales: cutStrips[float32](d.scales, b.out)}
	switch {
	case d.zeros == nil:
	case d.zeros.Type == tensor.Uint8:
		zeros := tensor.Zeros(tensor.Uint8, b.out, b.blocks())
		for output := range b.out {
			dst, packed := tensor.Matrix[byte](zeros).Row(output), b.rowOf(d.zeros, output)
			for i := range dst {
				dst[i] = b.code(packed, i)
			}
		}
		s.zeros = cutStrips[byte](zeros, b.out)
	default:
		s.floatZeros = cutStrips[float32](d.zeros, b.out)
	}
	return s
}

// cutStrips takes a row for each output. It pads the last strip with zeros.
func cutStrips[T byte | float32](t *tensor.Tensor, outputs int) []T {
	rows := tensor.Matrix[T](t.Reshaped(outputs, t.Len()/outputs))
	all := nn.MakeLarge[T](nil, tensor.Count(blocksIn(outputs, stripWidth), stripWidth, rows.Cols))
	for first := 0; first < outputs; first += stripWidth {
		width := min(stripWidth, outputs-first)
		strip := hilo.Matrix[T]{Rows: rows.Cols, Cols: width, Stride: stripWidth, Data: all[first*rows.Cols:]}
		hilo.Transpose(strip, rows.Slice(first, first+width, 0, rows.Cols))
	}
	return all
}

func tileOf[T any](data []T, rows int) hilo.Matrix[T] {
	return hilo.Matrix[T]{Rows: rows, Cols: stripWidth, Data: data}
}

// dequantizeTile sets the first rows of a tile to a strip's weights for so many inputs, from one on. spare has a byte for each.
func (s *strips) dequantizeTile(tile []float32, spare []byte, strip, first, depth int) {
	step, blocks := min(s.block, tileDepth), s.blocks()
	rowBytes, block := blocks*s.block*s.bits/8, strip*blocks+first/s.block
	middle := [1]byte{1 << (s.bits - 1)}
	for k := 0; k < depth; k, block = k+step, block+1 {
		rows := min(step, depth-k)
		dst, at := tileOf(tile[k*stripWidth:], rows), block*stripWidth
		packed := s.codes[(strip*rowBytes+(first+k)*s.bits/8)*stripWidth:][:(rows*s.bits+7)/8*stripWidth]
		q := quant.Affine[byte]{Scales: s.scales[at:][:stripWidth], ZeroPoints: middle[:]}
		switch {
		case s.table != nil:
			lookUp(dst.Data, packed, s.table, (*[stripWidth]float32)(q.Scales))
		case s.floatZeros != nil:
			quant.DequantizeLinear(dst, tileOf(s.unpack(spare, packed), rows), quant.Affine[byte]{})
			for i := range rows {
				weights := dst.Row(i)
				vmath.Sub(weights, weights, s.floatZeros[at:][:stripWidth])
				vmath.Mul(weights, weights, q.Scales)
			}
		default:
			if s.zeros != nil {
				q.ZeroPoints = s.zeros[at:][:stripWidth]
			}
			quant.DequantizeLinear(dst, tileOf(s.unpack(spare, packed), rows), q)
		}
	}
}

// unpack returns rows of codes with a byte for each.
func (s *strips) unpack(spare, packed []byte) []byte {
	switch s.bits {
	case 8:
		return packed
	case 4:
		splitRows(spare, packed, 4)
	default:
		halves := spare[len(spare)-2*len(packed):] // The second pass stays behind what it has yet to read.
		splitRows(halves, packed, 4)
		splitRows(spare, halves, 2)
	}
	return spare
}

// splitRows makes two rows of each: one of the lowest bits of its bytes, and one of as many that come next.
func splitRows(dst, src []byte, bits uint) {
	const everyByte = 0x0101010101010101
	bits %= 8 // which spares each shift a check
	mask := uint64(1<<bits-1) * everyByte
	for ; len(src) >= stripWidth; dst, src = dst[2*stripWidth:], src[stripWidth:] {
		to, from := (*[2 * stripWidth]byte)(dst), (*[stripWidth]byte)(src)
		for i := 0; i <= stripWidth-16; i += 16 {
			a, b := binary.LittleEndian.Uint64(from[i:i+8]), binary.LittleEndian.Uint64(from[i+8:i+16])
			binary.LittleEndian.PutUint64(to[i:i+8], a&mask)
			binary.LittleEndian.PutUint64(to[i+8:i+16], b&mask)
			binary.LittleEndian.PutUint64(to[i+stripWidth:i+stripWidth+8], a>>bits&mask)
			binary.LittleEndian.PutUint64(to[i+stripWidth+8:i+stripWidth+16], b>>bits&mask)
		}
	}
}

// lookUp is for codes of 4 bits that stand for a table's values. The first of a byte is its upper half.
func lookUp(dst []float32, packed []byte, table *[16]float32, scales *[stripWidth]float32) {
	for ; len(packed) >= stripWidth; dst, packed = dst[2*stripWidth:], packed[stripWidth:] {
		to := (*[2 * stripWidth]float32)(dst)
		for i, pair := range (*[stripWidth]byte)(packed) {
			to[i], to[i+stripWidth] = table[pair>>4]*scales[i], table[pair&15]*scales[i]
		}
	}
}

// timesStrips returns x times the weights, which are there by the time that the actions run.
func (b blocked) timesStrips(c *engine.Call, x *tensor.Tensor, weights **strips) *tensor.Tensor {
	const tallestTask, lowestTask = 192, 32 // rows. Each task dequantizes its strip anew.
	layer := linear.NewLayer(c, x, tensor.Float32, b.in, b.out, linear.Ending{})
	rows, across := layer.X.Shape[0], blocksIn(b.out, stripWidth)
	down := max(blocksIn(rows, tallestTask), min(rows/lowestTask, blocksIn(4*(c.Pool.Workers()-1), across)))
	height := blocksIn(rows, max(down, 1))
	lanes := c.Lanes(down*across, min(b.in, 1<<16)*stripWidth)
	tiles, spares := c.New(tensor.Float32, lanes, tileDepth*stripWidth), c.New(tensor.Uint8, lanes, tileDepth*stripWidth)
	c.ForLanes(lanes, down*across, func(lane, lo, hi int) {
		tile, spare := tensor.Matrix[float32](tiles).Row(lane), tensor.Matrix[byte](spares).Row(lane)
		dst, x := tensor.Matrix[float32](layer.Dst), tensor.Matrix[float32](layer.X)
		for task := lo; task < hi; task++ {
			c.CheckContext()
			top, strip := task/across*height, task%across
			bottom, left := min(top+height, rows), strip*stripWidth
			sums := dst.Slice(top, bottom, left, min(left+stripWidth, b.out))
			for k := 0; k < b.in; k += tileDepth {
				w := hilo.Matrix[float32]{Rows: min(tileDepth, b.in-k), Cols: sums.Cols, Stride: stripWidth, Data: tile}
				(*weights).dequantizeTile(tile, spare, strip, k, w.Rows)
				kept := float32(min(k, 1)) // The first tile has no sums before it.
				linalg.Gemm(nil, false, false, 1, x.Slice(top, bottom, k, k+w.Rows), w, kept, sums)
			}
		}
	})
	return layer.Result
}

package scalar

import (
	"encoding/binary"
	"math"

	"github.com/hilo/hilo/internal/block"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/tuning"
)

// PackBlocks puts the first units of some rows of src in a panel, from the output first on.
func PackBlocks(f block.Format, panel, src []byte, first, rows, rowBytes, units int) {
	p := f.Layout().Panel()
	var b block.Block
	for unit := range units {
		for i := range p.Blocks() {
			for row := range rows {
				b.Read(f, src[row*rowBytes+unit*p.Bytes:], i)
				p.Put(panel[unit*p.Unit:], first+row, i, &b)
			}
		}
	}
}

const halfBlock = block.Size / 2

// A record is a block of activations, rounded to bytes. Each target lays its
// records out as suits it, in at most RecordBytes. Here they hold the codes, the scale,
// and the sum of each half's codes.
const (
	scaleAt    = block.Size
	codeSumsAt = scaleAt + 4
	twinRecord = codeSumsAt + 4
)

// RecordBytes is the most that a record for weights of that layout takes.
func RecordBytes(l *block.Layout) int {
	if l.FillsBytes() { // Without a dot product, x86 needs each code as two digits.
		return 2*block.Size + 8
	}
	return block.Size + 12
}

// SmallestRounded is the least magnitude that RoundBlocks doesn't count as zero. 127 over it is finite.
const SmallestRounded = 0x1p-119

// RoundBlocks writes a record for each block of x: the first-th, and then every stride-th.
func RoundBlocks(_ block.Format, x []float32, records []byte, first, stride int) {
	for ; len(x) > 0; x, first = x[block.Size:], first+stride {
		var largest, scale, inverse float32
		for _, v := range x[:block.Size] {
			largest = max(largest, abs(v))
		}
		if !(largest < SmallestRounded) {
			scale, inverse = largest/127+(largest-largest), 127/largest // An Inf gives NaN too.
		}
		record := records[first*twinRecord:]
		var codeSums [2]int16
		for i, v := range x[:block.Size] {
			code := int8(int32(math.RoundToEven(float64(float32(v * inverse)))))
			record[i] = byte(code)
			codeSums[i/halfBlock] += int16(code)
		}
		binary.LittleEndian.PutUint32(record[scaleAt:], math.Float32bits(scale))
		binary.LittleEndian.PutUint16(record[codeSumsAt:], uint16(codeSums[0]))
		binary.LittleEndian.PutUint16(record[codeSumsAt+2:], uint16(codeSums[1]))
	}
}

// BlockTiles describes the product of some rows of records with some panels of quantized weights.
type BlockTiles struct {
	Weights, Records []byte
	Rows, Units      int
	FirstRecord      int // Each block has a record for each row.
	Panels           int // at most tuning.Streams
	PanelStride      int // in Weights
	SumStride        int // from one panel's Rows x Outputs sums to the next's
	Ahead            int // how many bytes further on to prefetch
	// The kernel for one row prefetches tuning.Streams runs of lines while it reads a block of a panel.
	// These lead from the start of a run to the next, and from the last to the next panel's first.
	NextRun, NextFirstRun int
}

// RunLines is the length of those runs, which together cover a block.
func RunLines(p *block.Panel) int {
	return layout.CeilDiv(p.Head+p.Block, tuning.Streams*layout.CacheLine)
}

// PlanPrefetches gives each run to another panel, if there are enough of them. Memory then sees all the
// streams move at once, and not a block at a time, which gains 5% to 15% on a Zen 3.
func (t *BlockTiles) PlanPrefetches(p *block.Panel) {
	nextRun, nextPanel := RunLines(p)*layout.CacheLine, t.PanelStride
	if t.Panels == tuning.Streams {
		nextRun, nextPanel = t.PanelStride, (p.Head+p.Block)/tuning.Streams
	}
	t.NextRun, t.NextFirstRun = nextRun, nextPanel-(tuning.Streams-1)*nextRun
}

// MultiplyBlocks adds each block's product to the sums, in order.
func MultiplyBlocks(f block.Format, sums []float32, t *BlockTiles) {
	p := f.Layout().Panel()
	var b block.Block
	var values [block.Size]int32
	for k := range t.Units * p.Blocks() {
		records := t.Records[(t.FirstRecord+k*t.Rows)*twinRecord:]
		for panel := range t.Panels {
			unit, sums := t.Weights[panel*t.PanelStride+k/p.Blocks()*p.Unit:], sums[panel*t.SumStride:]
			for output := range block.Outputs {
				p.Get(&b, unit, output, k%p.Blocks())
				p.Values(&values, &b)
				scales := p.Scales(&b)
				for row := range t.Rows {
					sum := &sums[row*block.Outputs+output]
					*sum = addBlock(*sum, p.Scaling, &values, &scales, (*[twinRecord]byte)(records[row*twinRecord:]))
				}
			}
		}
	}
}

// halfDot is written out, since Go unrolls no loop.
func halfDot(x *[halfBlock]byte, w *[halfBlock]int32) int32 {
	return int32(int8(x[0]))*w[0] + int32(int8(x[1]))*w[1] + int32(int8(x[2]))*w[2] + int32(int8(x[3]))*w[3] +
		int32(int8(x[4]))*w[4] + int32(int8(x[5]))*w[5] + int32(int8(x[6]))*w[6] + int32(int8(x[7]))*w[7] +
		int32(int8(x[8]))*w[8] + int32(int8(x[9]))*w[9] + int32(int8(x[10]))*w[10] + int32(int8(x[11]))*w[11] +
		int32(int8(x[12]))*w[12] + int32(int8(x[13]))*w[13] + int32(int8(x[14]))*w[14] + int32(int8(x[15]))*w[15]
}

// addBlock adds the product of a block of weights and a record to sum.
func addBlock(sum float32, scaling block.Scaling, values *[block.Size]int32, s *block.Scales, record *[twinRecord]byte) float32 {
	first := halfDot((*[halfBlock]byte)(record[:]), (*[halfBlock]int32)(values[:]))
	second := halfDot((*[halfBlock]byte)(record[halfBlock:]), (*[halfBlock]int32)(values[halfBlock:]))
	dot := float32(first*s.Factors[0] + second*s.Factors[1])
	xScale := math.Float32frombits(binary.LittleEndian.Uint32(record[scaleAt:]))
	term := float32(dot * s.Scale)
	switch scaling {
	case block.PowerOfTwo: // Its range is float32's own, so the scales meet first.
		scales := float32(s.Scale * xScale)
		if dot == 0 && scales > math.MaxFloat32 { // Assembly gives NaN here, and its caller comes to this twin.
			scales = 0
		}
		return fma(dot, scales, sum)
	case block.Shifted, block.SubShifted, block.ShiftedHalves:
		firstCodes := int32(int16(binary.LittleEndian.Uint16(record[codeSumsAt:])))
		secondCodes := int32(int16(binary.LittleEndian.Uint16(record[codeSumsAt+2:])))
		term = fma(s.Minimum, float32(firstCodes*s.MinimumFactors[0]+secondCodes*s.MinimumFactors[1]), term)
	}
	return fma(term, xScale, sum)
}

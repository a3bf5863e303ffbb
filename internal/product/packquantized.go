package product

import (
	"slices"
	"sort"

	"github.com/hilo/hilo/internal/block"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pages"
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/internal/scalar"
	"github.com/hilo/hilo/quant"
)

// quantized is weights in block formats.
type quantized struct {
	segments []segment
	panels   int
	// A row of x is rounded once for each of the formats. Its records for one of them start at recordsAt, and take rowBytes in all.
	formats   []block.Format
	recordsAt []int
	rowBytes  int
}

// A segment is neighbouring outputs of one format, in panels as package block describes them.
type segment struct {
	block.Panel
	format      block.Format
	formatIndex int
	first, out  int
	firstPanel  int // among all segments'
	panelStride int
	data        []byte
}

func (s *segment) panels() int { return layout.CeilDiv(s.out, block.Outputs) }

// holdingOutput and holdingPanel return the index of a segment.

func (q *quantized) holdingOutput(output int) int {
	return sort.Search(len(q.segments), func(i int) bool { return q.segments[i].first > output }) - 1
}

func (q *quantized) holdingPanel(panel int) int {
	return sort.Search(len(q.segments), func(i int) bool { return q.segments[i].firstPanel > panel }) - 1
}

// PackQuantized packs checked matrices of block formats, which have at least one input.
func PackQuantized(p *pool.Pool, stack Stack, matrices []quant.Matrix) Packed {
	q, in := newQuantized(stack, matrices), matrices[0].Cols
	for _, s := range q.segments {
		pages.PopulateOn(p, s.data)
	}
	job := quantizedPacker{q, stack, matrices}
	if !pool.ShareRows(p, &job, q.panels, 1, packingCost*block.Outputs*float64(in)) {
		job.Take(0, q.panels)
	}
	return Packed{stack.Outputs(), in, q}
}

// newQuantized makes room for the matrices, and doesn't read their Data.
func newQuantized(stack Stack, matrices []quant.Matrix) *quantized {
	q, in := new(quantized), matrices[0].Cols
	for i, m := range matrices {
		if m.Rows > 0 {
			q.extend(block.Format(m.Format), stack[i]-m.Rows, m.Rows, in)
		}
	}
	for i := range q.segments {
		s := &q.segments[i]
		s.firstPanel = q.panels
		q.panels += s.panels()
		// An odd number of lines keeps the panels that are read side by side out of each other's cache sets.
		s.panelStride = (layout.CeilDiv(in/s.Elements*s.Unit, layout.CacheLine) | 1) * layout.CacheLine
		s.data = pages.Reserve[byte](s.panels() * s.panelStride)
	}
	return q
}

// extend adds outputs to the last segment, or starts a new one if their format differs.
func (q *quantized) extend(f block.Format, first, out, in int) {
	if last := len(q.segments) - 1; last >= 0 && q.segments[last].format == f {
		q.segments[last].out += out
		return
	}
	if !slices.Contains(q.formats, f) {
		q.formats, q.recordsAt = append(q.formats, f), append(q.recordsAt, q.rowBytes)
		q.rowBytes += in / block.Size * scalar.RecordBytes(f.Layout())
	}
	s := segment{Panel: f.Layout().Panel(), format: f, formatIndex: slices.Index(q.formats, f), first: first, out: out}
	q.segments = append(q.segments, s)
}

type quantizedPacker struct {
	*quantized
	stack    Stack
	matrices []quant.Matrix
}

// Take packs the panels from first to end.
func (q *quantizedPacker) Take(first, end int) {
	for panel := first; panel < end; panel++ {
		s := &q.segments[q.holdingPanel(panel)]
		output := s.first + (panel-s.firstPanel)*block.Outputs
		stop := min(output+block.Outputs, s.first+s.out)
		for output < stop {
			matrix, row := q.stack.find(output)
			m := &q.matrices[matrix]
			rowBytes := len(m.Data) / m.Rows
			output += s.put(output, m.Data[row*rowBytes:], rowBytes)
		}
	}
}

// place returns an output's panel, and its lane there.
func (s *segment) place(output int) ([]byte, int) {
	output -= s.first
	return s.data[output/block.Outputs*s.panelStride:], output % block.Outputs
}

// put stores as many of the rows as the output's plane has room for, and counts them.
func (s *segment) put(output int, rows []byte, rowBytes int) int {
	const elementsPerCall = 4096
	panel, first := s.place(output)
	count := min(block.PlaneOutputs-first%block.PlaneOutputs, len(rows)/rowBytes)
	units, step := rowBytes/s.Bytes, elementsPerCall/s.Elements
	for unit := 0; unit < units; unit += step {
		packBlocks(s.format, panel[unit*s.Unit:], rows[unit*s.Bytes:], first, count, rowBytes, min(step, units-unit))
	}
	return count
}

func (q *quantized) row(dst []float32, output int) {
	s := &q.segments[q.holdingOutput(output)]
	var b block.Block
	for panel, lane := s.place(output); len(dst) > 0; panel = panel[s.Unit:] {
		for i := range s.Blocks() {
			s.Get(&b, panel, lane, i)
			s.Weights((*[block.Size]float32)(dst), &b)
			dst = dst[block.Size:]
		}
	}
}

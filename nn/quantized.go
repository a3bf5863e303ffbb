package nn

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/activation"
	"github.com/hilo/hilo/internal/block"
	"github.com/hilo/hilo/internal/dense"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/internal/scalar"
	"github.com/hilo/hilo/internal/tuning"
)

// quantizedProduct is Linear on segments. A task rounds a band of x's rows to
// records, which stay in the second cache, and streams some panels past them.
type quantizedProduct struct {
	dst, x Matrix[float32]
	w      segments
	LinearOptions

	panels               int
	bandRows, taskPanels int
}

const (
	bandBytes   = 256 << 10 // of records: half of a small second cache
	tallestBand = 64        // Unpacking the weights is then a fiftieth of the work.
	liveSums    = 4096      // 16 KiB: half of the first cache
	// A call into assembly takes up to this many blocks of a panel for a row.
	// Reading them from memory counts as four rows.
	blocksPerCall, readingRows = 4096, 4
)

// linear is a method so that a program links it only if it calls PackQuantized.
func (list segments) linear(threads *Pool, dst, x Matrix[float32], o LinearOptions) {
	workers := threads.workers("nn.Linear")
	if dst.Rows == 0 || dst.Cols == 0 {
		return
	}
	last := &list[len(list)-1]
	q := quantizedProduct{dst: dst, x: x, w: list, LinearOptions: o, panels: last.firstPanel + last.panels()}
	rowBytes := 0
	for i := range list {
		rowBytes = max(rowBytes, x.Cols/block.Size*scalar.RecordBytes(list[i].Layout))
	}
	const unroll = layout.BlockRows
	tallest := min(max(bandBytes/rowBytes/unroll*unroll, unroll), tallestBand)
	q.bandRows = min(layout.RoundUp(layout.CeilDiv(x.Rows, layout.CeilDiv(x.Rows, tallest)), unroll), x.Rows)
	// Tasks side by side each round the same rows, so there are only as many as the workers need.
	bands := layout.CeilDiv(x.Rows, q.bandRows)
	tasks := pool.Split(workers, 2, float64(max(x.Rows, readingRows))*float64(dst.Cols)*float64(x.Cols)/2)
	across := layout.CeilDiv(tasks, bands)
	if bands%workers != 0 && bands < 4*workers {
		across = min(layout.RoundUp(across, workers), tasks)
	}
	q.taskPanels = layout.CeilDiv(q.panels, across)
	pool.Execute(threads.inner(), &q, bands*layout.CeilDiv(q.panels, q.taskPanels), liveSums+layout.CeilDiv(q.bandRows*rowBytes, 4))
}

// band is one task's rows, on one segment.
type band struct {
	*quantizedProduct
	*segment
	row, rows int
	records   []byte
	sums      []float32
}

func (q *quantizedProduct) Run(task, _ int, scratch []float32) {
	across := layout.CeilDiv(q.panels, q.taskPanels)
	b := band{quantizedProduct: q, row: task / across * q.bandRows, sums: layout.Carve(&scratch, liveSums)}
	b.rows, b.records = min(q.bandRows, q.x.Rows-b.row), hilo.View[byte](scratch)
	for i := range q.w {
		b.segment = &q.w[i]
		first := task%across*q.taskPanels - b.firstPanel
		end := min(first+q.taskPanels, b.segment.panels())
		if first = max(first, 0); first >= end {
			continue
		}
		b.round()
		for chunk := liveSums / (b.rows * block.Outputs); first < end; first += chunk {
			count := min(chunk, end-first)
			b.multiply(first, count)
			b.finish(first, count)
		}
	}
}

func (b *band) round() {
	for i := range b.rows {
		x := dense.Row(&b.x, b.row+i)
		for k := 0; k < len(x); k += layout.Piece {
			roundBlocks(b.format, x[k:min(k+layout.Piece, len(x))], b.records, k/block.Size*b.rows+i, b.rows)
		}
	}
}

// multiply sets the sums of some panels. A call takes a panel from each stream.
func (b *band) multiply(first, count int) {
	panelSums, units := b.rows*block.Outputs, b.x.Cols/b.Elements
	clear(b.sums[:count*panelSums])
	distance := layout.CeilDiv(count, tuning.Reads.Streams)
	t := scalar.BlockTiles{Records: b.records, Rows: b.rows, PanelStride: distance * b.panelStride, SumStride: distance * panelSums, Ahead: tuning.Reads.Ahead}
	for i := range distance {
		t.Panels = layout.CeilDiv(count-i, distance)
		step := max(blocksPerCall/((b.rows+readingRows)*t.Panels*b.Blocks()), 1)
		for unit := 0; unit < units; unit += step {
			t.Weights, t.Units, t.FirstRecord = b.data[(first+i)*b.panelStride+unit*b.Unit:], min(step, units-unit), unit*b.Blocks()*b.rows
			multiplyBlocks(b.format, b.sums[i*panelSums:], &t)
		}
	}
}

func (b *band) finish(first, count int) {
	col, cols := b.first+first*block.Outputs, min(count*block.Outputs, b.out-first*block.Outputs)
	s := scalar.PanelSums{Dst: b.dst.Data[b.row*b.dst.Stride+col:], DstStride: b.dst.Stride, Rows: b.rows, Panels: cols / block.Outputs, Accumulate: b.Accumulate}
	if b.Bias != nil {
		s.Bias = b.Bias[col:]
	}
	if b.Activation != NoActivation {
		b.activate(count, s.Bias)
		s.Bias = nil
	}
	finishPanels(b.sums, &s)
	// dst has no room for a whole last panel.
	edge := s.Panels * block.Outputs
	for i := 0; i < b.rows && edge < cols; i++ {
		ending := scalar.Ending[float32]{Bias: s.Bias, Accumulate: b.Accumulate}.From(edge)
		ending.Finish(s.Dst[i*s.DstStride+edge:][:cols-edge], b.sums[edge*b.rows+i*block.Outputs:])
	}
}

// activate adds the bias to the sums of that many panels where they lie, and applies the activation.
func (b *band) activate(count int, bias []float32) {
	panelSums := b.rows * block.Outputs
	for i := 0; i < count && bias != nil; i++ {
		var padded [block.Outputs]float32
		copy(padded[:], bias[i*block.Outputs:])
		sums := b.sums[i*panelSums:]
		finishPanels(sums, &scalar.PanelSums{Dst: sums, DstStride: block.Outputs, Rows: b.rows, Panels: 1, Bias: padded[:]})
	}
	activation.Kind(b.Activation).Apply(b.sums[:count*panelSums])
}

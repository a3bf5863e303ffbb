package product

import (
	"math"
	"slices"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/block"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/scalar"
	"github.com/hilo/hilo/internal/tier"
	"github.com/hilo/hilo/internal/tuning"
)

// This file has the tasks of a product with quantized weights. A band of the left side's rows is rounded to
// records of bytes, which stay in the second cache while a task streams some panels of weights past them.
// If a band has several tasks, it is rounded once, before any of them runs.

const (
	bandBytes   = 256 << 10 // of records: half of a small second cache
	tallestBand = 64        // Unpacking the weights is then a fiftieth of the work.
	liveSums    = 4096      // 16 KiB: half of the first cache
	// A call into assembly takes up to this many blocks of a panel, times its rows and readingRows.
	blocksPerCall = 4096
	streamHead    = 1 << 10 // bytes
	// A step of rounding takes about this many elements, in a couple of microseconds.
	roundedPerStep = layout.Piece
)

func (q *quantized) cost() float64 { return 0.5 }

// tasksPerWorker is higher for one long band, as in decoding, where a worker that finishes early would wait for long.
func (q *quantized) tasksPerWorker(l *Linear) int {
	const long = 1 << 24
	if l.Dst.Rows <= tallestBand && l.weightedWork() >= long {
		return 8
	}
	return 2
}

// plan counts a whole panel's columns for the last outputs of each segment.
func (q *quantized) plan(l *Linear, s share) needs {
	g := grain{rows: layout.BlockRows, cols: block.Outputs, tallest: q.tallest(), wideEnough: 8 * block.Outputs}
	l.grid = cut(l.Dst.Rows, q.panels*block.Outputs, g, s)
	if l.across == 1 {
		return needs{scratch: liveSums + q.bandElements(l)}
	}
	return needs{scratch: liveSums, steps: l.down * q.stepsPerBand(l), shared: l.down * q.bandElements(l)}
}

// tallest is the most rows in a band.
func (q *quantized) tallest() int {
	room := bandBytes
	fillsBytes := slices.ContainsFunc(q.formats, func(f block.Format) bool { return f.Layout().FillsBytes() })
	if fillsBytes || tier.Active.Has(tier.AVX2) && !tier.Active.Has(tier.AVX512) {
		room *= 4 // The weights then take longer to unpack, and so long to multiply that the third cache keeps up.
	}
	fitting := room / (q.rowBytes / len(q.formats))
	return min(max(fitting/layout.BlockRows, 1)*layout.BlockRows, tallestBand)
}

func bandRows(l *Linear) int { return min(l.taskRows, l.Dst.Rows) }

// bandElements is the float32s that hold a band's records, in whole cache lines.
func (q *quantized) bandElements(l *Linear) int {
	return layout.RoundUp(bandRows(l)*q.rowBytes, layout.CacheLine) / 4
}

// stepCols is how many of a band's columns one step rounds. The kernel takes up to 16 blocks of a row at once.
func stepCols(l *Linear) int { return layout.RoundUp(roundedPerStep/bandRows(l), 16*block.Size) }

func (q *quantized) stepsPerBand(l *Linear) int { return layout.CeilDiv(l.A.Cols, stepCols(l)) }

// A band is some rows of a product, with their records.
type band struct {
	*Linear
	row, rows int
	records   []byte
}

// band returns the n-th band. Its records are among the shared ones, or else at the start of own.
func (q *quantized) band(l *Linear, n int, own []float32) band {
	if l.across > 1 {
		own = l.shared[n*q.bandElements(l):]
	}
	row := n * l.taskRows
	return band{l, row, min(l.taskRows, l.Dst.Rows-row), hilo.View[byte](own)}
}

// x returns the band's row i.
func (b *band) x(i int) []float32 { return b.A.Data[b.rowStart(b.row+i):][:b.A.Cols] }

func (q *quantized) prepare(l *Linear, step int) {
	b := q.band(l, step/q.stepsPerBand(l), nil)
	first := step % q.stepsPerBand(l) * stepCols(l)
	q.round(&b, first, min(first+stepCols(l), l.A.Cols))
}

// round writes the records of the band's columns from first to end.
func (q *quantized) round(b *band, first, end int) {
	for i := range b.rows {
		for k := first; k < end; k += layout.Piece {
			x := b.x(i)[k:min(k+layout.Piece, end)]
			for j, f := range q.formats {
				roundBlocks(f, x, b.records[q.recordsAt[j]*b.rows:], k/block.Size*b.rows+i, b.rows)
			}
		}
	}
}

func (q *quantized) run(l *Linear, task int, scratch []float32) {
	sums := layout.Carve(&scratch, liveSums)
	b := q.band(l, task/l.across, scratch)
	if l.across == 1 {
		q.round(&b, 0, l.A.Cols)
	}
	area := l.area(task, l.Dst.Rows, q.panels*block.Outputs)
	q.multiplyPanels(&b, sums, area.Col/block.Outputs, (area.Col+area.Cols)/block.Outputs, 0)
}

// multiplyPanels finishes a band's outputs in the panels up to end. Dst's first column is for the output origin.
func (q *quantized) multiplyPanels(b *band, sums []float32, panel, end, origin int) {
	atOnce := liveSums / (b.rows * block.Outputs)
	for panel < end {
		s := &q.segments[q.holdingPanel(panel)]
		first := panel - s.firstPanel
		count := min(atOnce, end-panel, s.panels()-first)
		used := sums[:count*b.rows*block.Outputs]
		b.multiply(used, s, b.records[q.recordsAt[s.formatIndex]*b.rows:], first, count)
		if s.Scaling == block.PowerOfTwo {
			b.redoOverflows(used, s, first)
		}
		cols := min(count*block.Outputs, s.out-first*block.Outputs)
		finished := staged[float32]{sums: used, rows: b.rows, cols: cols, panelCols: block.Outputs, rowStride: block.Outputs}
		b.finish(&b.Dst, b.row, s.first+first*block.Outputs-origin, &finished)
		panel += count
	}
}

// multiply sets the sums of some of a segment's panels. A call takes a panel from each stream.
func (b *band) multiply(sums []float32, s *segment, records []byte, first, count int) {
	panelSums, units := b.rows*block.Outputs, b.A.Cols/s.Elements
	distance := layout.CeilDiv(count, tuning.Reads.Streams)
	for i := 0; i < count; i += distance { // The kernel prefetches only what lies further on in each stream.
		hilo.Prefetch(s.data[(first+i)*s.panelStride:][:min(streamHead, s.panelStride)])
	}
	clear(sums)
	t := scalar.BlockTiles{
		Records: records, Rows: b.rows, Ahead: tuning.Reads.Ahead,
		PanelStride: distance * s.panelStride, SumStride: distance * panelSums,
	}
	for i := range distance {
		t.Panels = layout.CeilDiv(count-i, distance)
		t.PlanPrefetches(&s.Panel)
		step := max(blocksPerCall/((b.rows+readingRows)*t.Panels*s.Blocks()), 1)
		for unit := 0; unit < units; unit += step {
			t.Weights = s.data[(first+i)*s.panelStride+unit*s.Unit:]
			t.Units, t.FirstRecord = min(step, units-unit), unit*s.Blocks()*b.rows
			if b.rows == 1 {
				multiplyRow(s.format, sums[i*panelSums:], &t)
			} else {
				multiplyBlocks(s.format, sums[i*panelSums:], &t)
			}
		}
	}
}

// redoOverflows mends the sums in which two scales overflowed, and met a dot product of zero. Assembly gives NaN for that, since
// a test in its loop would slow every product. It takes weights and activations whose product is past 1e38.
func (b *band) redoOverflows(sums []float32, s *segment, first int) {
	if !hasNaN(sums) {
		return
	}
	for i := range b.rows {
		x := b.x(i)
		if !(hilo.ReduceAbsMax(x) <= math.MaxFloat32) { // The NaNs are right.
			continue
		}
		for panel := range len(sums) / (b.rows * block.Outputs) {
			if own := sums[(panel*b.rows+i)*block.Outputs:][:block.Outputs]; hasNaN(own) {
				s.multiplyInGo(own, first+panel, x)
			}
		}
	}
}

func hasNaN(x []float32) bool {
	largest := hilo.ReduceMax(x)
	return largest != largest
}

// multiplyInGo sets the sums of one row and one panel with the scalar twins, for a format whose unit is a block.
func (s *segment) multiplyInGo(sums []float32, panel int, x []float32) {
	clear(sums)
	var record [2 * block.Size]byte
	for k := range len(x) / block.Size {
		scalar.RoundBlocks(s.format, x[k*block.Size:][:block.Size], record[:], 0, 1)
		t := scalar.BlockTiles{Weights: s.data[panel*s.panelStride+k*s.Unit:], Records: record[:], Rows: 1, Units: 1, Panels: 1}
		scalar.MultiplyBlocks(s.format, sums, &t)
	}
}

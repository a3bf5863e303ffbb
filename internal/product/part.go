package product

import (
	"slices"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/block"
	"github.com/hilo/hilo/internal/layout"
)

// This file has parts of a Linear, for a caller that plans its own tasks and uses the results while they are in the cache.
// A part is a few rows by a range of outputs. It runs on the calling goroutine, and has the bits of the whole product.

// Left is the left side of a part: all the rows of X, or those that Picks names.
type Left struct {
	X       hilo.Matrix[float32]
	Picks   []uint32
	Rounded []float32 // RoundedSize elements, which Round fills
}

// Rows counts them.
func (x *Left) Rows() int {
	if x.Picks != nil {
		return len(x.Picks)
	}
	return x.X.Rows
}

// PartGrain is the sizes of part that suit the weights. No part may be taller than its Tallest.
func (w *Packed) PartGrain() Grain { return w.weights.partGrain() }

// Work is that of so many rows by all the outputs, in the units of package pool.
func (w *Packed) Work(rows int) float64 {
	return float64(max(rows, readingRows)) * float64(w.Out) * float64(w.In) * w.weights.cost()
}

// RoundedSize is the float32s that so many rows take once they are rounded to bytes. It is 0 for weights that are floats.
func (w *Packed) RoundedSize(rows int) int { return w.weights.roundedSize(rows) }

// Round prepares x's columns from first to end for MultiplyPart. For quantized weights those must be whole blocks.
func (w *Packed) Round(x Left, first, end int) { w.weights.roundPart(x, first, end) }

// RoundsLike reports whether other's MultiplyPart can use what w's Round has prepared. They must have the same inputs.
func (w *Packed) RoundsLike(other *Packed) bool {
	a, isQuantized := w.weights.(*quantized)
	b, otherIsQuantized := other.weights.(*quantized)
	return isQuantized && otherIsQuantized && slices.Equal(a.formats, b.formats)
}

// PartSize is the float32s that hold the results of a part. Those include the other outputs of the panels at its two ends.
func PartSize(rows, cols int) int { return rows * (layout.RoundUp(cols, GroupCols) + 2*GroupCols) }

// PartScratch is the float32s of scratch that a part needs.
func PartScratch(rows, cols int) int { return MostScratch(rows, cols+2*GroupCols) }

// MultiplyPart returns the outputs from first to end, which are at least one. They lie in results.
func (w *Packed) MultiplyPart(x Left, first, end int, results, scratch []float32) hilo.Matrix[float32] {
	return w.weights.multiplyPart(x, first, end, results, scratch)
}

// into returns a product of x that has so many columns.
func (x *Left) into(results []float32, cols int) Product[float32] {
	dst := hilo.Matrix[float32]{Rows: x.Rows(), Cols: cols, Stride: cols, Data: results[:x.Rows()*cols]}
	return Product[float32]{Dst: dst, A: x.X, Picks: x.Picks}
}

func (w *floatPanels[W]) partGrain() Grain {
	return Grain{Rows: layout.TileRows, Cols: GroupCols, Tallest: 2 * fewestWidenedRows}
}

func (w *floatPanels[W]) roundedSize(int) int      { return 0 }
func (w *floatPanels[W]) roundPart(Left, int, int) {}

func (w *floatPanels[W]) multiplyPart(x Left, first, end int, results, scratch []float32) hilo.Matrix[float32] {
	origin := first / GroupCols * GroupCols
	d := Dense[float32, W]{x.into(results, layout.RoundUp(end-origin, layout.Panel)), w.Right}
	d.B.Data = w.Data[origin/GroupCols*w.groupStride:]
	d.ComputeIn(scratch)
	return d.Dst.Slice(0, d.Dst.Rows, first-origin, end-origin)
}

func (q *quantized) partGrain() Grain {
	return Grain{Rows: layout.BlockRows, Cols: block.Outputs, Tallest: q.tallest()}
}

func (q *quantized) roundedSize(rows int) int { return layout.Room[byte](rows * q.rowBytes) }

func (q *quantized) roundPart(x Left, first, end int) {
	l := Linear{Product: Product[float32]{A: x.X, Picks: x.Picks}}
	q.round(&band{Linear: &l, rows: x.Rows(), records: hilo.View[byte](x.Rounded)}, first, end)
}

func (q *quantized) multiplyPart(x Left, first, end int, results, scratch []float32) hilo.Matrix[float32] {
	firstPanel, origin := q.panelOf(first)
	lastPanel, lastOrigin := q.panelOf(end - 1)
	l := Linear{Product: x.into(results, lastOrigin+block.Outputs-origin)}
	b := band{Linear: &l, rows: x.Rows(), records: hilo.View[byte](x.Rounded)}
	q.multiplyPanels(&b, scratch[:liveSums], firstPanel, lastPanel+1, origin)
	return l.Dst.Slice(0, b.rows, first-origin, end-origin)
}

// panelOf returns the panel that holds an output, and that panel's first output.
func (q *quantized) panelOf(output int) (panel, origin int) {
	s := &q.segments[q.holdingOutput(output)]
	within := (output - s.first) / block.Outputs
	return s.firstPanel + within, s.first + within*block.Outputs
}

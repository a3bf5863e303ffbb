package product

import (
	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/scalar"
)

// IsSmall reports whether a product with its right side by rows is quicker with nothing planned or packed.
func IsSmall[T format.Real](rows, cols, depth int) bool {
	const mostSteps, mostStepsOfOneRow, widestRow = 128, 8192, 8
	if min(rows, depth) == 0 || max(rows, cols, depth) > mostStepsOfOneRow {
		return false
	}
	panels := (cols + scalar.PanelOf[T]() - 1) / scalar.PanelOf[T]()
	if rows == 1 {
		return panels*depth <= mostStepsOfOneRow && min(panels, depth/2) <= widestRow
	}
	return rows*depth <= mostSteps && rows*depth*panels <= mostSteps
}

// computeSmall takes the products for which planning and a workspace would
// take longer than the arithmetic, and reports whether this was one of them.
func computeSmall[T format.Real, W format.Float](p *Product[T], right *Right[W]) bool {
	rows, cols, depth := p.Dst.Rows, p.Dst.Cols, p.depth()
	switch {
	case rows == 0 || cols == 0:
	case right.Layout == ByRows && p.Picks == nil && p.onlyScales() && IsSmall[T](rows, cols, depth):
		computeDirectly(p, right)
	case max(cols, depth) <= scalar.PanelOf[T]() && rows <= mostRowsOnTheStack && !p.TransposedA:
		computeOnTheStack(p, right)
	default:
		return false
	}
	return true
}

func computeDirectly[T format.Real, W format.Float](p *Product[T], right *Right[W]) {
	d := scalar.Direct[T]{
		Dst: p.Dst.Data, A: p.A.Data, Rows: p.Dst.Rows, Cols: p.Dst.Cols, Depth: p.depth(),
		DstStride: p.Dst.Stride, AStride: p.A.Stride, AStep: 1, BStride: right.Stride,
		Scaling: p.scaling(), Accumulate: p.Accumulate,
	}
	if p.TransposedA {
		d.AStride, d.AStep = 1, p.A.Stride
	}
	MultiplyDirectly(right.Data, &d)
}

const mostRowsOnTheStack = 2 * layout.TileRows

func computeOnTheStack[T format.Real, W format.Float](p *Product[T], right *Right[W]) {
	var partial [layout.TileRows * layout.Panel]T
	var scratch [layout.Panel * layout.Panel]T
	var rowStarts [mostRowsOnTheStack]int
	p.blockCols, p.blockDepth = layout.Panel, layout.Panel
	b := slab[T]{rows: p.Dst.Rows, cols: p.Dst.Cols, depth: p.depth(), left: p.A.Data, partial: partial[:]}
	b.rowStarts = rowStarts[:b.rows]
	p.locateRows(&b)
	runBlock(p, right, &b, scratch[:])
}

package product

import (
	"github.com/hilo/hilo/internal/activation"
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

// computeSmall takes the products for which planning and a workspace would take longer than the arithmetic.
func (p *Product[T, W]) computeSmall() bool {
	rows, cols, panel := p.Dst.Rows, p.Dst.Cols, scalar.PanelOf[T]()
	if p.Layout == ByRows && p.Activation == activation.None && IsSmall[T](rows, cols, p.depth) {
		d := scalar.Direct[T]{
			Dst: p.Dst.Data, A: p.A.Data, Rows: rows, Cols: cols, Depth: p.depth,
			DstStride: p.Dst.Stride, AStride: p.A.Stride, AStep: 1, BStride: p.B.Stride, Ending: p.ending(),
		}
		if p.TransposedA {
			d.AStride, d.AStep = 1, p.A.Stride
		}
		MultiplyDirectly(p.B.Data, &d)
		return true
	}
	if cols > panel || p.depth > panel || rows > 2*layout.TileRows || p.TransposedA {
		return false
	}
	p.computeOnTheStack()
	return true
}

func (p *Product[T, W]) computeOnTheStack() {
	var partial [layout.TileRows * layout.Panel]T
	var scratch [layout.Panel * layout.Panel]T
	p.blockCols, p.blockDepth = layout.Panel, layout.Panel
	b := block[T]{rows: p.Dst.Rows, cols: p.Dst.Cols, depth: p.depth, partial: partial[:], left: p.A.Data, leftStride: p.A.Stride}
	p.runBlock(&b, scratch[:])
}

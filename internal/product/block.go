package product

import (
	"unsafe"

	"github.com/hilo/hilo/internal/activation"
	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/scalar"
	"github.com/hilo/hilo/internal/tier"
	"github.com/hilo/hilo/vmath"
)

// block is the part of a product that one block of B takes part in.
type block[T format.Real] struct {
	row, rows, col, cols, k, depth int
	left                           []T // A's part
	leftStride                     int
	partial                        []T // sums so far, with a stride of blockCols
}

func (p *Product[T, W]) readsInPlace(b *block[T]) bool {
	return p.Layout == ByRows && b.rows <= layout.TileRows
}

// widens says that packed halves are widened once, for all the rows. A tile that widens
// them itself is up to a fifth slower, but with fewer rows the copy would cost more.
func (p *Product[T, W]) widens(b *block[T]) bool {
	return unsafe.Sizeof(W(0)) == 2 && b.rows >= 160
}

// runBlock uses B's weights where they lie if it can, and otherwise packs them into scratch.
func (p *Product[T, W]) runBlock(b *block[T], scratch []T) {
	panel := scalar.PanelOf[T]()
	panelSize := b.depth * panel
	switch {
	case b.depth == 0:
	case p.Layout == InPanels:
		panelStride, groupStride := PackedStrides(p.Dst.Cols, p.depth)
		weights := p.B.Data[b.col/GroupCols*groupStride+b.k*panel:]
		if !p.widens(b) {
			runTiles(p, b, weights, panel, panelStride, groupStride)
			return
		}
		for i := 0; i < b.cols; i += panel {
			PackRows(scratch[i*b.depth:], weights[scalar.PanelAt(i/panel, panelStride, groupStride):], b.depth, panel, panel, panelSize)
		}
	case p.Layout == ByColumns:
		for i := 0; i < b.cols; i += panel {
			PackPanel(scratch[i*b.depth:], p.B.Data[(b.col+i)*p.B.Stride+b.k:], min(panel, b.cols-i), b.depth, p.B.Stride)
		}
	case p.readsInPlace(b) && b.cols%panel == 0:
		runTiles(p, b, p.B.Data[b.k*p.B.Stride+b.col:], p.B.Stride, panel, layout.Group*panel)
		return
	default:
		PackRows(scratch, p.B.Data[b.k*p.B.Stride+b.col:], b.depth, b.cols, p.B.Stride, panelSize)
	}
	runTiles(p, b, scratch, panel, panelSize, layout.Group*panelSize)
}

// PackPanel is PackColumns for any width. What dst has after the panel is spare.
func PackPanel[T format.Real, W format.Float](dst []T, src []W, rows, cols, stride int) {
	switch panel := scalar.PanelOf[T](); {
	case cols >= panel:
		for k := 0; k < cols; k += layout.Piece / panel {
			from := min(k, cols-panel) // A short last piece overlaps the one before.
			PackColumns(dst[from*panel:], src[from:], rows, min(layout.Piece/panel, cols-from), stride)
		}
	case !tier.Vectorized() || len(dst) < panel*panel || rows*cols <= 2*panel:
		scalar.PackColumns(dst, src, rows, cols, stride)
	case len(src) >= (rows-1)*stride+panel: // The kernel takes a square, and what it reads past the rows' ends is never used.
		PackColumns(dst, src, rows, panel, stride)
	default:
		var padded [layout.Panel * layout.Panel]W
		if stride <= panel {
			copy(padded[:], src)
		} else {
			for i := range rows {
				copy(padded[i*panel:], src[i*stride:][:cols])
			}
		}
		PackColumns(dst, padded[:], rows, panel, min(stride, panel))
	}
}

func runTiles[T format.Real, W, B format.Float](p *Product[T, W], b *block[T], weights []B, stride, panelStride, groupStride int) {
	t := scalar.Tiles[T]{
		Depth: b.depth, AStride: b.leftStride, StartStride: p.blockCols,
		BStride: stride, PanelStride: panelStride, GroupStride: groupStride,
	}
	last := b.k+b.depth == p.depth
	if last {
		t.Ending = p.ending().From(b.col)
	}
	for i, tile := 0, 0; i < b.rows; i, tile = i+t.Rows, tile+1 {
		t.Rows, t.A = tileRows(b.rows-i), b.left[i*b.leftStride:]
		partial := b.partial
		if p.depth > p.blockDepth {
			partial = partial[i*p.blockCols:]
		}
		// While this block is in the cache, the first tiles each fetch one stream of the next.
		if t.Ahead = 0; p.Layout == InPanels && !p.widens(b) && tile < layout.Group {
			if t.Ahead = tile*panelStride + b.depth*layout.Panel; last {
				t.Ahead = tile*panelStride + p.blockCols/GroupCols*groupStride - b.k*layout.Panel
			}
		}
		if b.k > 0 {
			t.Start = partial
		}
		if !last {
			t.Dst, t.DstStride, t.Panels = partial, p.blockCols, layout.CeilDiv(b.cols, scalar.PanelOf[T]())
			Multiply(weights, &t)
			continue
		}
		at, staged := (b.row+i)*p.Dst.Stride+b.col, p.Accumulate && p.Activation != activation.None
		if t.Dst, t.DstStride = p.Dst.Data[at:], p.Dst.Stride; staged {
			t.Dst, t.DstStride, t.Accumulate = partial, p.blockCols, false
		}
		finishTiles(weights, &t, b.cols, partial)
		for r := 0; r < t.Rows && p.Activation != activation.None; r++ {
			p.activate(p.Dst.Data[at+r*p.Dst.Stride:][:b.cols], t.Dst[r*t.DstStride:][:b.cols])
		}
	}
}

// activate finishes a row whose sums are in dst, or else apart because dst is to be added to.
func (p *Product[T, W]) activate(dst, sums []T) {
	if p.Activation.Apply(format.Cast[float32](sums)); p.Accumulate {
		vmath.Add(dst, dst, sums)
	}
}

// finishTiles is Multiply for any number of columns. The last few go through spare, which has the stride of t.Start.
func finishTiles[T format.Real, B format.Float](weights []B, t *scalar.Tiles[T], cols int, spare []T) {
	if t.Panels = cols / scalar.PanelOf[T](); t.Panels > 0 {
		Multiply(weights, t)
	}
	edge := t.Panels * scalar.PanelOf[T]()
	if edge == cols {
		return
	}
	last, ending := *t, t.From(edge)
	last.Dst, last.DstStride, last.Panels, last.Ending, last.Ahead = spare[edge:], t.StartStride, 1, scalar.Ending[T]{}, 0
	if t.Start != nil {
		last.Start = last.Dst
	}
	Multiply(weights[scalar.PanelAt(t.Panels, t.PanelStride, t.GroupStride):], &last)
	for r := range t.Rows {
		ending.Finish(t.Dst[r*t.DstStride+edge:][:cols-edge], last.Dst[r*last.DstStride:])
	}
}

// tileRows is the height of the next tile. The rows are shared out evenly, since a low tile is slow.
func tileRows(left int) int {
	if left <= layout.TileRows {
		return left
	}
	return layout.CeilDiv(left, layout.CeilDiv(left, layout.TileRows))
}

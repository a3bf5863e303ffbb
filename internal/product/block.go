package product

import (
	"unsafe"

	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/scalar"
)

// A slab is the part of a product that one block of the right side takes part in.
type slab[T format.Real] struct {
	row, rows, col, cols, k, depth int

	left       []T   // the left side, from its column k on
	rowStarts  []int // in left
	leftStride int   // only a hint, for prefetching
	partial    []T   // sums so far, with a stride of blockCols
}

func (b *slab[T]) readsInPlace(right Layout) bool {
	return right == ByRows && b.rows <= layout.TileRows
}

// panels is a block of the right side as the tile kernel reads it. See scalar.Tiles for the strides.
type panels[W format.Float] struct {
	data                             []W
	stride, panelStride, groupStride int
	streamed                         bool // It lies in a Packed, where the next block follows.
}

// fewestWidenedRows is the height from which packed halves are widened once, for all the rows. A tile
// that widens them itself is up to a fifth slower, but with fewer rows the copy would cost more.
const fewestWidenedRows = 160

// runBlock uses the weights where they lie if it can, and otherwise packs them into scratch.
func runBlock[T format.Real, W format.Float](p *Product[T], right *Right[W], b *slab[T], scratch []T) {
	panel := scalar.PanelOf[T]()
	panelSize := b.depth * panel
	switch {
	case b.depth == 0:
	case right.Layout == inPanels:
		weights := right.Data[b.col/GroupCols*right.groupStride+b.k*right.Stride:]
		if unsafe.Sizeof(W(0)) != 2 || b.rows < fewestWidenedRows {
			runTiles(p, b, &panels[W]{weights, right.Stride, right.panelStride, right.groupStride, true})
			return
		}
		for i := 0; i < b.cols; i += panel {
			PackRows(scratch[i*b.depth:], weights[right.panelAt(i/panel):], b.depth, panel, right.Stride, panelSize)
		}
	case right.Layout == ByColumns:
		for i := 0; i < b.cols; i += panel {
			PackPanel(scratch[i*b.depth:], right.Data[(b.col+i)*right.Stride+b.k:], min(panel, b.cols-i), b.depth, right.Stride)
		}
	case b.readsInPlace(right.Layout) && b.cols%panel == 0:
		runTiles(p, b, &panels[W]{right.Data[b.k*right.Stride+b.col:], right.Stride, panel, layout.Group * panel, false})
		return
	default:
		PackRows(scratch, right.Data[b.k*right.Stride+b.col:], b.depth, b.cols, right.Stride, panelSize)
	}
	runTiles(p, b, &panels[T]{scratch, panel, panelSize, layout.Group * panelSize, false})
}

// runTiles takes a slab, a row of tiles at a time. Once their sums are finished, the first
// columns go from the registers straight to Dst, if the epilogue allows. The others are staged.
func runTiles[T format.Real, W format.Float](p *Product[T], b *slab[T], right *panels[W]) {
	t := scalar.Tiles[T]{
		A: b.left, AheadStride: b.leftStride, Depth: b.depth, StartStride: p.blockCols,
		BStride: right.stride, PanelStride: right.panelStride, GroupStride: right.groupStride,
	}
	panel, deep := scalar.PanelOf[T](), p.depth() > p.blockDepth
	last, direct := b.k+b.depth == p.depth(), 0
	if last && p.WorksInPlace() {
		direct = b.cols / panel * panel
		t.Ending, t.Scaling = p.Ending(b.row, b.col), p.scaling()
	}
	// While this block is in the cache, the first tiles each prefetch one stream of the next, or a quarter of its only one.
	next, stream := b.depth*right.stride, max(right.panelStride, b.depth*layout.Panel)
	if last && right.streamed {
		next = p.blockCols/GroupCols*right.groupStride - b.k*right.stride
	}
	for i, tile := 0, 0; i < b.rows; i, tile = i+t.Rows, tile+1 {
		t.Rows, t.RowStarts, t.Ahead = tileRows(b.rows-i), b.rowStarts[i:], 0
		if right.streamed && tile < layout.Group {
			t.Ahead = tile*stream + next
		}
		partial := b.partial
		if deep {
			partial = partial[i*p.blockCols:]
		}
		if b.k > 0 {
			t.Start = partial
		}
		if direct > 0 {
			t.Dst, t.DstStride, t.Panels = p.Dst.Data[(b.row+i)*p.Dst.Stride+b.col:], p.Dst.Stride, direct/panel
			p.place(&t.Ending, b.row+i, b.col)
			Multiply(right.data, &t)
			p.ActivateRows(t.Dst, t.Rows, direct, t.DstStride)
		}
		if direct == b.cols {
			continue
		}
		s := staged[T]{sums: partial[direct:], rows: t.Rows, cols: b.cols - direct, panelCols: b.cols - direct, rowStride: p.blockCols}
		stage(right.data, &t, direct/panel, &s)
		if last {
			p.finish(&p.Dst, b.row+i, b.col+direct, &s)
		}
	}
}

// stage sets s to the sums of a row of tiles, from one panel on.
func stage[T format.Real, W format.Float](weights []W, row *scalar.Tiles[T], first int, s *staged[T]) {
	t := scalar.Tiles[T]{
		Dst: s.sums, DstStride: s.rowStride, StartStride: s.rowStride, Panels: layout.CeilDiv(s.cols, scalar.PanelOf[T]()),
		A: row.A, RowStarts: row.RowStarts, Rows: row.Rows, Depth: row.Depth, AheadStride: row.AheadStride,
		BStride: row.BStride, PanelStride: row.PanelStride, GroupStride: row.GroupStride,
	}
	if row.Start != nil {
		t.Start = s.sums
	}
	if first == 0 {
		t.Ahead = row.Ahead
	}
	Multiply(weights[scalar.PanelAt(first, t.PanelStride, t.GroupStride):], &t)
}

// tileRows is the height of the next tile. The rows are shared out evenly, since a low tile is slow.
func tileRows(left int) int {
	if left <= layout.TileRows {
		return left
	}
	return layout.CeilDiv(left, layout.CeilDiv(left, layout.TileRows))
}

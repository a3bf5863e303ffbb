package product

import (
	"unsafe"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/scalar"
	"github.com/hilo/hilo/internal/tier"
)

// This file has the tasks of a product with floats on the right. A task cuts that side into blocks
// that stay in the second cache, and block.go runs tiles of the left side's rows across each.

// blocking is the sizes of those blocks.
type blocking struct {
	blockCols, blockDepth int
	keptDepth             int // how much of a transposed A a task keeps, once it has turned it round
}

const (
	floatTasksPerWorker = 4

	largestBlock = 512 << 10 // bytes
	deepestBytes = 3 << 10   // of one of A's rows in a block
	widestBlock  = 1024
	tallestTask  = 171 * layout.TileRows
	keptBytes    = 16 << 20

	// GroupCols is the width of a group of float32 panels.
	GroupCols = layout.Group * layout.Panel
)

// blockBytes is half of the smallest second cache that is usual for the tier.
func blockBytes() int {
	if tier.Active.Has(tier.AVX512) {
		return largestBlock
	}
	return largestBlock / 2
}

// planFloats returns the float32s of scratch that each task needs.
func (p *Product[T]) planFloats(right Layout, s share) (scratch int) {
	size, panel := int(unsafe.Sizeof(T(0))), scalar.PanelOf[T]()
	p.planBlocking(right)
	g := grain{rows: layout.TileRows, cols: layout.Group * panel, tallest: tallestTask, wideEnough: p.blockCols}
	if p.TransposedA {
		g.tallest = min(g.tallest, keptBytes/size/max(p.keptDepth, 1))
		g.wideEnough = 16 * p.blockCols // Each task turns its rows of A round again.
	}
	p.grid = cut(p.Dst.Rows, p.Dst.Cols, g, s)
	p.blockCols = min(p.blockCols, p.taskCols)
	elements := (p.blockDepth+p.partialRows())*p.blockCols + panel*panel + p.keptElements()
	return tableElements(p.taskRows) + elements*size/4
}

func (p *Product[T]) planBlocking(right Layout) {
	size, panel, depth := int(unsafe.Sizeof(T(0))), scalar.PanelOf[T](), p.depth()
	group, oneTile := layout.Group*panel, p.Dst.Rows <= layout.TileRows
	deepest := deepestBytes / size
	if oneTile { // Each weight is used once, so what counts is reading them in long runs.
		deepest = [...]int{ByRows: 16, ByColumns: 256, inPanels: 4096}[right]
	}
	blocks := max(layout.CeilDiv(depth, deepest), 1)
	p.blockDepth = max(layout.CeilDiv(depth, blocks), 1)
	groups := max(blockBytes()/size/p.blockDepth/group, 1)
	p.blockCols = min(groups*group, widestBlock)
	if oneTile && right == ByColumns {
		p.blockCols = 2 * panel
	}
	if !p.TransposedA {
		return
	}
	// All of A's depth is kept only if further columns will use it, and enough rows fit.
	p.keptDepth = layout.RoundUp(depth, p.blockDepth)
	if p.Dst.Cols <= p.blockCols || p.keptDepth > keptBytes/size/(16*layout.TileRows) {
		p.keptDepth = p.blockDepth
	}
}

// tableElements is the float32s that hold an int for each row, in whole cache lines.
func tableElements(rows int) int { return layout.RoundUp(2*rows, layout.Panel) }

// partialRows is how many rows of unfinished sums a task keeps.
func (p *Product[T]) partialRows() int {
	if p.depth() > p.blockDepth {
		return p.taskRows
	}
	return layout.TileRows
}

// keptStride is an odd number of cache lines, so that the rows of a tile don't crowd one set.
func (p *Product[T]) keptStride() int {
	return (layout.CeilDiv(p.blockDepth, scalar.PanelOf[T]()) | 1) * scalar.PanelOf[T]()
}

func (p *Product[T]) keptElements() int {
	if !p.TransposedA {
		return 0
	}
	return p.keptDepth / p.blockDepth * p.taskRows * p.keptStride()
}

func runFloats[T format.Real, W format.Float](p *Product[T], right *Right[W], task int, memory []float32) {
	area, depth, panel := p.area(task, p.Dst.Rows, p.Dst.Cols), p.depth(), scalar.PanelOf[T]()
	b := slab[T]{row: area.Row, rows: area.Rows}
	b.rowStarts = hilo.View[int](layout.Carve(&memory, tableElements(p.taskRows)))[:b.rows]
	p.locateRows(&b)
	scratch := unsafe.Slice((*T)(format.Address(memory)), len(memory)*4/int(unsafe.Sizeof(T(0))))
	b.partial = layout.Carve(&scratch, p.partialRows()*p.blockCols)
	kept := layout.Carve(&scratch, p.keptElements())

	endCol := area.Col + area.Cols
	for b.col = area.Col; b.col < endCol; b.col += b.cols {
		b.cols = min(p.blockCols, endCol-b.col)
		if b.readsInPlace(right.Layout) && b.cols > panel {
			b.cols -= b.cols % panel // Only the ragged rest is packed.
		}
		for b.k = 0; b.k < max(depth, 1); b.k += p.blockDepth {
			b.depth = min(p.blockDepth, depth-b.k)
			if p.TransposedA && b.depth > 0 {
				p.transposeLeft(&b, kept, b.col == area.Col)
			} else {
				b.left = p.A.Data[b.k:]
			}
			runBlock(p, right, &b, scratch)
		}
	}
}

// locateRows fills in the table through which the tiles read the left side.
func (p *Product[T]) locateRows(b *slab[T]) {
	if p.TransposedA {
		b.leftStride = p.keptStride()
		for i := range b.rowStarts {
			b.rowStarts[i] = i * b.leftStride
		}
		return
	}
	b.leftStride = p.A.Stride
	for i := range b.rowStarts {
		b.rowStarts[i] = p.rowStart(b.row + i)
	}
}

// transposeLeft copies a block's part of A, unless that is still kept from the task's first columns.
func (p *Product[T]) transposeLeft(b *slab[T], kept []T, firstColumns bool) {
	b.left = kept[b.k%p.keptDepth/p.blockDepth*p.taskRows*b.leftStride:]
	if firstColumns || p.keptDepth < p.depth() {
		turned := hilo.Matrix[T]{Rows: b.rows, Cols: b.depth, Stride: b.leftStride, Data: b.left}
		hilo.Transpose(turned, p.A.Slice(b.k, b.k+b.depth, b.row, b.row+b.rows))
	}
}

// Package product cuts a matrix product into tasks, blocks and tiles, for nn, ann and linalg.
package product

import (
	"unsafe"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/activation"
	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/internal/scalar"
	"github.com/hilo/hilo/internal/tier"
)

// Layout says how the right side of a product is stored.
type Layout int

const (
	ByRows    Layout = iota // depth x columns
	ByColumns               // columns x depth
	InPanels                // as nn.Pack leaves it
)

// Product computes Dst = A B, for checked matrices with explicit strides. It cuts B into blocks
// that stay in the second cache, and runs tiles of A's rows, read where they lie, across each block.
type Product[T format.Real, W format.Float] struct {
	Dst, A      hilo.Matrix[T]
	B           hilo.Matrix[W]
	Layout      Layout
	TransposedA bool // A is depth x rows

	// A sum gets the Bias, then the Activation, and then the old result, if Accumulate is set.
	Bias       []T
	Activation activation.Kind // only for float32
	Accumulate bool
	Scaled     bool
	Scaling    [2]T // see scalar.Ending

	depth, taskRows, taskCols int
	blockCols, blockDepth     int
	keptDepth                 int // of A, once it is transposed
}

const (
	largestBlock = 512 << 10 // bytes
	deepestBytes = 3 << 10   // of one of A's rows in a block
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

// PackedStrides deals the panels out to four runs of memory. A tile that takes
// four neighbouring panels then reads four long streams, which is how one core
// draws the most from memory.
func PackedStrides(out, in int) (panelStride, groupStride int) {
	const stagger = 18 * layout.Panel // keeps the streams out of each other's cache sets
	return layout.CeilDiv(out, GroupCols)*in*layout.Panel + stagger, in * layout.Panel
}

// Compute takes the product, on a pool of that many workers.
func (p *Product[T, W]) Compute(threads *pool.Pool, workers int) {
	if tasks, size := p.plan(workers); tasks > 0 {
		pool.Execute(threads, p, tasks, size)
	}
}

// ComputeIn takes the product on this goroutine, with MostScratch elements of scratch. A must not be transposed.
func (p *Product[T, W]) ComputeIn(scratch []float32) {
	for tasks, _ := p.plan(1); tasks > 0; tasks-- {
		p.Run(tasks-1, 0, scratch)
	}
}

// MostScratch bounds the scratch of a float32 product with so many rows and columns.
func MostScratch(rows, cols int) int {
	return largestBlock/4 + layout.RoundUp(rows, layout.TileRows)*layout.RoundUp(cols, GroupCols) + layout.Panel*layout.Panel
}

// plan returns the number of tasks, and the float32s of scratch that each needs. It has none if it has done the work itself.
func (p *Product[T, W]) plan(workers int) (tasks, scratch int) {
	rows, cols, size, panel := p.Dst.Rows, p.Dst.Cols, int(unsafe.Sizeof(T(0))), scalar.PanelOf[T]()
	if p.depth = p.A.Cols; p.TransposedA {
		p.depth = p.A.Rows
	}
	if rows == 0 || cols == 0 || p.computeSmall() {
		return 0, 0
	}
	deepest, group := deepestBytes/size, layout.Group*panel
	if rows <= layout.TileRows { // Each weight is used once, so what counts is reading them in long runs.
		deepest = [...]int{ByRows: 16, ByColumns: 256, InPanels: 4096}[p.Layout]
	}
	p.blockDepth = max(layout.CeilDiv(p.depth, max(layout.CeilDiv(p.depth, deepest), 1)), 1)
	p.blockCols = min(max(blockBytes()/size/p.blockDepth/group, 1)*group, 1024)
	if rows <= layout.TileRows && p.Layout == ByColumns {
		p.blockCols = 2 * panel
	}

	tallest := tallestTask
	if p.keptDepth = 0; p.TransposedA {
		if p.keptDepth = layout.RoundUp(p.depth, p.blockDepth); cols <= p.blockCols || p.keptDepth > keptBytes/size/(16*layout.TileRows) {
			p.keptDepth = p.blockDepth
		}
		tallest = min(tallest, keptBytes/size/max(p.keptDepth, 1))
	}
	tasks = pool.Split(workers, 4, float64(max(rows, 4))*float64(cols)*float64(p.depth))
	p.taskCols = layout.RoundUp(layout.CeilDiv(cols, tasks), group)
	across := layout.CeilDiv(cols, p.taskCols)
	down := max(layout.CeilDiv(min(tasks, workers), across), layout.CeilDiv(rows, tallest))
	p.taskRows = layout.RoundUp(layout.CeilDiv(rows, down), layout.TileRows)
	p.blockCols = min(p.blockCols, p.taskCols)
	scratch = (p.blockDepth+p.partialRows())*p.blockCols + panel*panel + p.keptElements()
	return across * layout.CeilDiv(rows, p.taskRows), scratch * size / 4
}

func (p *Product[T, W]) ending() scalar.Ending[T] {
	e := scalar.Ending[T]{Bias: p.Bias, Accumulate: p.Accumulate}
	if p.Scaled {
		e.Scaling = p.Scaling[:]
	}
	return e
}

// partialRows is how many rows of unfinished sums a task keeps.
func (p *Product[T, W]) partialRows() int {
	if p.depth > p.blockDepth {
		return p.taskRows
	}
	return layout.TileRows
}

// keptStride is an odd number of cache lines, so that the rows of a tile don't crowd one set.
func (p *Product[T, W]) keptStride() int {
	return (layout.CeilDiv(p.blockDepth, scalar.PanelOf[T]()) | 1) * scalar.PanelOf[T]()
}

func (p *Product[T, W]) keptElements() int {
	if !p.TransposedA {
		return 0
	}
	return p.keptDepth / p.blockDepth * p.taskRows * p.keptStride()
}

// Run takes one task.
func (p *Product[T, W]) Run(task, _ int, memory []float32) {
	scratch := unsafe.Slice((*T)(format.Address(memory)), len(memory)*4/int(unsafe.Sizeof(T(0))))
	across := layout.CeilDiv(p.Dst.Cols, p.taskCols)
	firstCol := task % across * p.taskCols
	endCol := min(firstCol+p.taskCols, p.Dst.Cols)
	b := block[T]{row: task / across * p.taskRows, partial: layout.Carve(&scratch, p.partialRows()*p.blockCols)}
	b.rows = min(p.taskRows, p.Dst.Rows-b.row)
	kept := layout.Carve(&scratch, p.keptElements())
	for b.col = firstCol; b.col < endCol; b.col += b.cols {
		if b.cols = min(p.blockCols, endCol-b.col); p.readsInPlace(&b) && b.cols > scalar.PanelOf[T]() {
			b.cols -= b.cols % scalar.PanelOf[T]() // Only the ragged rest is packed.
		}
		for b.k = 0; b.k < max(p.depth, 1); b.k += p.blockDepth {
			if b.depth = min(p.blockDepth, p.depth-b.k); !p.TransposedA || b.depth == 0 {
				b.left, b.leftStride = p.A.Data[min(b.row*p.A.Stride+b.k, len(p.A.Data)):], p.A.Stride*min(b.depth, 1)
			} else {
				p.transposeLeft(&b, kept, b.col == firstCol)
			}
			p.runBlock(&b, scratch)
		}
	}
}

// transposeLeft copies a block's part of A, unless that is still kept from the first columns.
func (p *Product[T, W]) transposeLeft(b *block[T], kept []T, first bool) {
	b.leftStride = p.keptStride()
	if b.left = kept[b.k%p.keptDepth/p.blockDepth*p.taskRows*b.leftStride:]; first || p.keptDepth < p.depth {
		hilo.Transpose(hilo.Matrix[T]{Rows: b.rows, Cols: b.depth, Stride: b.leftStride, Data: b.left}, p.A.Slice(b.k, b.k+b.depth, b.row, b.row+b.rows))
	}
}

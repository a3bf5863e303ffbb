package nn

import (
	"github.com/hilo/hilo/internal/scalar"
	"github.com/hilo/hilo/internal/tier"
	"github.com/hilo/hilo/internal/work"
)

// layout says how the right side of a product is stored.
type layout int

const (
	byRows    layout = iota // depth x columns
	byColumns               // columns x depth
	inPanels                // as Pack leaves it
)

// product computes dst = a b. It cuts b into blocks that stay in the second
// cache, and runs tiles of a's rows, read where they lie, across each block.
type product[W Weight] struct {
	dst, a Matrix[float32]
	b      Matrix[W]
	layout layout
	LinearOptions

	taskRows, taskCols    int
	blockCols, blockDepth int
}

const (
	blockElements = 64 << 10 // 256 KiB of float32: half of a small second cache
	groupCols     = tier.Group * tier.Panel
	deepestBlock  = 768
	tallestTask   = 171 * tier.TileRows
)

func (p *product[W]) compute(function string, pool *Pool) {
	workers := pool.workers(function)
	rows, cols, depth := p.dst.Rows, p.dst.Cols, p.a.Cols
	if rows == 0 || cols == 0 {
		return
	}
	if cols <= tier.Panel && depth <= tier.Panel && rows <= 2*tier.TileRows {
		p.computeTiny()
		return
	}
	deepest := deepestBlock
	if rows <= tier.TileRows { // Each weight is used once, so what counts is reading them in long runs.
		deepest = [...]int{byRows: 16, byColumns: 256, inPanels: 4096}[p.layout]
	}
	p.blockDepth = max(work.CeilDiv(depth, max(work.CeilDiv(depth, deepest), 1)), 1)
	p.blockCols = min(max(blockElements/p.blockDepth/groupCols, 1)*groupCols, 1024)
	if rows <= tier.TileRows && p.layout == byColumns {
		p.blockCols = tier.Panel * 2
	}

	tasks := work.Split(workers, 4, float64(max(rows, 4))*float64(cols)*float64(depth))
	p.taskCols = work.RoundUp(work.CeilDiv(cols, tasks), groupCols)
	across := work.CeilDiv(cols, p.taskCols)
	down := max(work.CeilDiv(min(tasks, workers), across), work.CeilDiv(rows, tallestTask))
	p.taskRows = work.RoundUp(work.CeilDiv(rows, down), tier.TileRows)
	p.blockCols = min(p.blockCols, p.taskCols)
	work.Execute(pool.inner(), p, across*work.CeilDiv(rows, p.taskRows), (p.blockDepth+p.partialRows())*p.blockCols+tier.Panel*tier.Panel)
}

// computeTiny is one block on the stack. Planning and a workspace would take longer than the product.
func (p *product[W]) computeTiny() {
	var partial [tier.TileRows * tier.Panel]float32
	var scratch [tier.Panel * tier.Panel]float32
	p.blockCols, p.blockDepth = tier.Panel, tier.Panel
	p.runBlock(&productBlock{rows: p.dst.Rows, cols: p.dst.Cols, depth: p.a.Cols, partial: partial[:]}, scratch[:])
}

// partialRows is how many rows of unfinished sums a task keeps.
func (p *product[W]) partialRows() int {
	if p.a.Cols > p.blockDepth {
		return p.taskRows
	}
	return tier.TileRows
}

// productBlock is the part of a product that one block of b takes part in.
type productBlock struct {
	row, rows, col, cols, k, depth int
	partial                        []float32 // sums so far, with a stride of blockCols
}

func (p *product[W]) Run(task, _ int, scratch []float32) {
	across := work.CeilDiv(p.dst.Cols, p.taskCols)
	firstCol := task % across * p.taskCols
	endCol := min(firstCol+p.taskCols, p.dst.Cols)
	b := productBlock{row: task / across * p.taskRows, partial: work.Carve(&scratch, p.partialRows()*p.blockCols)}
	b.rows = min(p.taskRows, p.dst.Rows-b.row)
	for b.col = firstCol; b.col < endCol; b.col += p.blockCols {
		b.cols = min(p.blockCols, endCol-b.col)
		for b.k = 0; b.k < max(p.a.Cols, 1); b.k += p.blockDepth {
			b.depth = min(p.blockDepth, p.a.Cols-b.k)
			p.runBlock(&b, scratch)
		}
	}
}

// runBlock uses b's weights where they lie if it can, and otherwise packs them into scratch.
func (p *product[W]) runBlock(b *productBlock, scratch []float32) {
	panelSize := b.depth * tier.Panel
	switch {
	case b.depth == 0:
	case p.layout == inPanels:
		panelStride, groupStride := packedStrides(p.dst.Cols, p.a.Cols)
		runTiles(p, b, p.b.Data[b.col/groupCols*groupStride+b.k*tier.Panel:], tier.Panel, panelStride, groupStride)
		return
	case p.layout == byColumns:
		for i := 0; i < b.cols; i += tier.Panel {
			packPanel(scratch[i*b.depth:], p.b.Data[(b.col+i)*p.b.Stride+b.k:], min(tier.Panel, b.cols-i), b.depth, p.b.Stride)
		}
	case b.rows <= tier.TileRows && b.cols%tier.Panel == 0:
		runTiles(p, b, p.b.Data[b.k*p.b.Stride+b.col:], p.b.Stride, tier.Panel, groupCols)
		return
	default:
		packRows(scratch, p.b.Data[b.k*p.b.Stride+b.col:], b.depth, b.cols, p.b.Stride, panelSize)
	}
	runTiles(p, b, scratch, tier.Panel, panelSize, tier.Group*panelSize)
}

// packPanel is packColumns for any width. What dst has after the panel is spare.
func packPanel[W Weight](dst []float32, src []W, rows, cols, stride int) {
	const square = tier.Panel * tier.Panel
	switch {
	case cols >= tier.Panel:
		for k := 0; k < cols; k += tier.Piece / tier.Panel {
			from := min(k, cols-tier.Panel) // A short last piece overlaps the one before.
			packColumns(dst[from*tier.Panel:], src[from:], rows, min(tier.Piece/tier.Panel, cols-from), stride)
		}
	case !tier.Vectorized() || len(dst) < square || rows*cols <= 2*tier.Panel:
		scalar.PackColumns(dst, src, rows, cols, stride)
	case len(src) >= (rows-1)*stride+tier.Panel: // The kernel takes a square, and what it reads past the rows' ends is never used.
		packColumns(dst, src, rows, tier.Panel, stride)
	default:
		var padded [square]W
		if stride <= tier.Panel {
			copy(padded[:], src)
		} else {
			for i := range rows {
				copy(padded[i*tier.Panel:], src[i*stride:][:cols])
			}
		}
		packColumns(dst, padded[:], rows, tier.Panel, min(stride, tier.Panel))
	}
}

func runTiles[W, B Weight](p *product[W], b *productBlock, weights []B, stride, panelStride, groupStride int) {
	t := scalar.Tiles{
		Depth: b.depth, AStride: p.a.Stride, StartStride: p.blockCols,
		BStride: stride, PanelStride: panelStride, GroupStride: groupStride,
	}
	for i, tile := 0, 0; i < b.rows; i, tile = i+t.Rows, tile+1 {
		t.Rows, t.A = tileRows(b.rows-i), p.a.Data[(b.row+i)*p.a.Stride+b.k:]
		partial := b.partial
		if p.a.Cols > p.blockDepth {
			partial = partial[i*p.blockCols:]
		}
		// While this block is in the cache, the first tiles each fetch one stream of the next.
		t.Ahead = 0
		if p.layout == inPanels && tile < tier.Group {
			t.Ahead = tile*panelStride + b.depth*tier.Panel
			if b.k+b.depth == p.a.Cols {
				t.Ahead = tile*panelStride + p.blockCols/groupCols*groupStride - b.k*tier.Panel
			}
		}
		if b.k > 0 {
			t.Start = partial
		}
		if b.k+b.depth < p.a.Cols {
			t.Dst, t.DstStride, t.Panels = partial, p.blockCols, work.CeilDiv(b.cols, tier.Panel)
			multiply(weights, &t)
			continue
		}
		if p.Bias != nil {
			t.Bias = p.Bias[b.col:]
		}
		dst, staged := p.dst.Data[(b.row+i)*p.dst.Stride+b.col:], p.Accumulate && p.Activation != NoActivation
		if t.Dst, t.DstStride, t.Accumulate = dst, p.dst.Stride, p.Accumulate; staged {
			t.Dst, t.DstStride, t.Accumulate = partial, p.blockCols, false
		}
		finishTiles(weights, &t, b.cols, partial)
		for r := 0; r < t.Rows && p.Activation != NoActivation; r++ {
			results := t.Dst[r*t.DstStride:][:b.cols]
			if p.Activation.apply(results); staged {
				addRows(dst[r*p.dst.Stride:][:b.cols], results, 1, 0)
			}
		}
	}
}

// finishTiles is multiply for any number of columns. The last few go through spare, which has the stride of t.Start.
func finishTiles[B Weight](weights []B, t *scalar.Tiles, cols int, spare []float32) {
	if t.Panels = cols / tier.Panel; t.Panels > 0 {
		multiply(weights, t)
	}
	edge := t.Panels * tier.Panel
	if edge == cols {
		return
	}
	last := *t
	last.Dst, last.DstStride, last.Panels, last.Bias, last.Accumulate, last.Ahead = spare[edge:], t.StartStride, 1, nil, false, 0
	if t.Start != nil {
		last.Start = last.Dst
	}
	multiply(weights[scalar.PanelAt(t.Panels, t.PanelStride, t.GroupStride):], &last)
	for r := range t.Rows {
		scalar.Finish(t.Dst[r*t.DstStride+edge:][:cols-edge], last.Dst[r*last.DstStride:], t.Bias[min(edge, len(t.Bias)):], t.Accumulate)
	}
}

// tileRows is the height of the next tile. The rows are shared out evenly, since a low tile is slow.
func tileRows(left int) int {
	if left <= tier.TileRows {
		return left
	}
	return work.CeilDiv(left, work.CeilDiv(left, tier.TileRows))
}

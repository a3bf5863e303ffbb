package direct

import (
	"unsafe"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/product"
	"github.com/hilo/hilo/internal/scalar"
	"github.com/hilo/hilo/vmath"
)

// A task is one goroutine's part of a convolution.
type task[W product.Weight] struct {
	*Convolution[W]
	memory
	kernel scalar.Convolving
	kind   scalar.StripKind

	listed      span  // the panels that the kernel's strips are for
	paddedCols  int   // of those strips, each in whole panels
	lastWidened block // what widened holds
}

// A block is some rows of some panels of the weights.
type block struct{ depth, panels span }

// workPerCall is the multiply-adds that a slow core does in 100 µs, for which assembly can't be preempted.
const workPerCall = 3 << 19

// runTask ends by prefetching the first of nextPanels.
func (c *Convolution[W]) runTask(scratch []float32, pixels, panels, nextPanels span) {
	t := task[W]{Convolution: c, memory: c.divide(&arena{scratch: scratch}, &c.Weights.Shape)}
	t.ySegments, t.xSegments = c.Y.segments(t.ySegments, c.Weights.Ky), c.X.segments(t.xSegments, c.Weights.Kx)
	t.kernel = scalar.Convolving{Dst: c.Dst.Data, Src: c.Src.Data, Runs: t.runs, Strips: t.strips, Ending: c.Ending(0, 0)}
	t.kind, _ = c.Weights.stripKind()
	t.kernel.Accumulate = c.Accumulate && !c.keepsOld
	t.kernel.DstAhead = layout.TileRows * c.X.DstStep * c.Dst.Stride * floatBytes
	t.kernel.ResidualAhead = layout.TileRows * c.X.DstStep * c.ResidualStride * floatBytes
	t.kernel.PanelStride = c.Weights.PanelStride * floatBytes
	if c.widens {
		t.kernel.PanelStride = c.widenedStride() * floatBytes
	}
	bands := layout.CeilDiv(pixels.size(), c.bandPixels)
	for i := range bands {
		band := pixels.share(i, bands, layout.TileRows)
		if i > 0 && c.isProduct {
			t.reuseTable(band.first-pixels.first, band.size())
		} else {
			t.sortPixels(band)
		}
		if i < bands-1 {
			t.runBand(band, panels, panels)
		} else {
			t.runBand(band, panels, nextPanels)
		}
	}
}

// reuseTable spares a product's later bands a table of their own: they are the first one, moved on and no taller.
func (t *task[W]) reuseTable(moved, pixels int) {
	t.classes[0].pixels.end = pixels
	t.kernel.Src, t.kernel.Dst = t.Src.Data[moved*t.Src.Stride:], t.Dst.Data[moved*t.Dst.Stride:]
	t.kernel.Residual = t.Ending(moved, 0).Residual
}

func (t *task[W]) runBand(band, panels, nextPanels span) {
	t.lookAtSource()
	for b := t.blockAt(0, panels.first, panels); b.panels.size() > 0; {
		first, last := b.depth.first == 0, b.depth.end == t.Weights.depth
		next := t.blockAt(b.depth.end, b.panels.first, panels)
		if last {
			next = t.blockAt(0, b.panels.end, panels)
		}
		ahead := next
		if next.panels.size() == 0 {
			ahead = t.blockAt(0, nextPanels.first, nextPanels)
		}
		t.lookAhead(b, ahead)
		if last && t.keepsOld {
			t.keepOld(band, b.panels)
		}
		t.kernel.Resumes, t.kernel.Pauses = !first, !last
		t.runBlock(b)
		t.kernel.SrcAhead = 0 // The band is in the cache now.
		if last && t.Activation.Late() {
			t.activate(band, b.panels)
		}
		b = next
	}
}

// blockAt returns the block that starts at that row and panel, among a task's panels.
func (t *task[W]) blockAt(row, panel int, panels span) block {
	return block{span{row, min(row+t.blockDepth, t.Weights.depth)}, span{panel, min(panel+t.blockPanels, panels.end)}}
}

// stored returns the weights from the start of a block on.
func (t *task[W]) stored(b block) []W {
	return t.Weights.Data[b.panels.first*t.Weights.PanelStride+b.depth.first*layout.Panel:]
}

// lookAhead has the kernel prefetch b, which may be empty, while it works on the present block.
func (t *task[W]) lookAhead(present, b block) {
	if b.panels.size() == 0 || b == present {
		t.kernel.Lookahead = scalar.Lookahead{}
		return
	}
	size, first := int(unsafe.Sizeof(W(0))), int(uintptr(format.Address(t.stored(b))))
	l := scalar.Lookahead{Ahead: first, PieceSize: b.depth.size() * layout.Panel * size, PieceStride: t.Weights.PanelStride * size}
	l.Pieces, l.PieceEnd = b.panels.size(), first+l.PieceSize
	t.kernel.Lookahead = l
}

// lookAtSource has the kernel prefetch each next tile's pixels, if the filter has one tap and so uses them only briefly.
// A CPU does that itself for narrow pixels, but not for several long streams in one page.
func (t *task[W]) lookAtSource() {
	const fewestChannels = 128
	w, step := t.Weights, t.X.Stride*t.Src.Stride
	if w.Ky*w.Kx == 1 && w.In >= fewestChannels && step <= 2*w.In {
		t.kernel.SrcAhead = w.tallestTile() * step * floatBytes
	}
}

func (t *task[W]) runBlock(b block) {
	if b.panels != t.listed {
		strips := t.Weights.listStrips(t.strips, b.panels, t.kernel.PanelStride/floatBytes)
		t.listed, t.kernel.StripCount, t.paddedCols = b.panels, len(strips), 0
		for i := range strips {
			t.paddedCols += layout.RoundUp(strips[i].Cols, layout.Panel)
		}
	}
	weights, tallest := t.inFloat32(b), t.Weights.tallestTile()
	for i := range t.classes {
		c := &t.classes[i]
		t.listRuns(c, b.depth)
		// The pixels are shared out evenly, since a low tile is slow.
		tiles := layout.CeilDiv(c.pixels.size(), tallest)
		rows, taller := c.pixels.size()/tiles, c.pixels.size()%tiles
		t.runTiles(weights, c.pixels.first, rows+1, taller)
		t.runTiles(weights, c.pixels.first+(rows+1)*taller, rows, tiles-taller)
	}
}

// inFloat32 returns a block as the kernel reads it. Halves are widened once for all of a band, or of a task if it has one block.
func (t *task[W]) inFloat32(b block) []float32 {
	stored := t.stored(b)
	if !t.widens {
		return format.Cast[float32](stored)
	}
	if b != t.lastWidened {
		size := (b.depth.size() + 1) * layout.Panel
		for i := range b.panels.size() {
			hilo.Convert(t.widened[i*t.widenedStride():][:size], stored[i*t.Weights.PanelStride:][:size])
		}
		t.lastWidened = b
	}
	return t.widened
}

// runTiles takes tiles of one height, from a place in the table of pixels on.
// It cuts them alike for each depth of a block, since a call finds its partial sums where the same call left them.
func (t *task[W]) runTiles(weights []float32, first, rows, tiles int) {
	const endingSteps = 16
	k := &t.kernel
	for tiles > 0 {
		k.Pixels, k.Rows = t.memory.pixels[first:], rows
		k.Tiles = min(tiles, max(workPerCall/(rows*t.paddedCols*(t.blockDepth+endingSteps)), 1))
		if t.partial != nil {
			k.Partial = t.partial[first*t.paddedCols:]
		}
		convolve(weights, k, t.kind)
		first, tiles = first+k.Tiles*rows, tiles-k.Tiles
	}
}

// results returns the outputs of some panels, for the i-th pixel in the table.
func (t *task[W]) results(i int, cols span) []float32 {
	return t.kernel.Dst[t.memory.pixels[i].Dst/floatBytes:][cols.first:cols.end]
}

func (t *task[W]) columns(panels span) span {
	return span{t.Weights.firstOutput(panels.first), t.Weights.firstOutput(panels.end)}
}

// keepOld saves the results that the kernel is about to replace, to be added after a late activation.
func (t *task[W]) keepOld(band, panels span) {
	cols := t.columns(panels)
	for i := range band.size() {
		copy(t.old[i*cols.size():], t.results(i, cols))
	}
}

// activate takes the steps that the kernel has left, while its results are in the cache.
func (t *task[W]) activate(band, panels span) {
	cols := t.columns(panels)
	if t.Y.fillsDst() && t.X.fillsDst() && !t.keepsOld {
		t.ActivateRows(t.Dst.Data[band.first*t.Dst.Stride+cols.first:], band.size(), cols.size(), t.Dst.Stride)
		return
	}
	for i := range band.size() {
		results := t.results(i, cols)
		t.Activation.Apply(results)
		if t.keepsOld {
			vmath.Add(results, results, t.old[i*cols.size():][:cols.size()])
		}
	}
}

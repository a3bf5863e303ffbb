package depthwise

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/scalar"
)

// mostStaged is the most channels whose sums wait in scratch memory, for an epilogue that can't work in place.
const mostStaged = 512

// widestStride is the most that is prefetched for. A tile then needs a stretch for each step of it, on both axes.
const widestStride, mostAhead = 2, 2 * 2

func (c *Convolution) scratchSize() int {
	return scalar.WidestTile*mostStaged + layout.Room[scalar.Pass](c.Y.Kernel*c.passes) + layout.Room[int](mostAhead)
}

// A worker holds what one task needs.
type worker struct {
	*Convolution
	kernel scalar.Depthwise
	table  []scalar.Pass
	staged []float32
}

// A run is tiles of one width that take the same passes: part of a strip, or of a row.
type run struct {
	image, row, column int // of its first output
	tiles              int
	rowStep, colStep   int // from one tile to the next, in outputs
}

// Run does the strips of one task.
func (c *Convolution) Run(task, _ int, scratch []float32) {
	w := worker{Convolution: c, staged: layout.Carve(&scratch, scalar.WidestTile*mostStaged)}
	w.table = layout.CarveAs[scalar.Pass](&scratch, c.Y.Kernel*c.passes)
	w.kernel.Ahead = layout.CarveAs[int](&scratch, mostAhead)
	w.kernel.PixelStep, w.kernel.WeightStep = c.pixelStep*c.Src.Stride, c.residues*c.Weights.stride
	strip, end := layout.Share(c.strips, c.tasks, task)
	for strip < end {
		line, first := strip/c.tiles, strip%c.tiles
		count := min(c.tiles-first, end-strip)
		band, phase := line/c.phases, line%c.phases
		w.doStrips(band/c.bands, band%c.bands*c.band, phase, first, first+count)
		strip += count
	}
}

// doStrips does some neighbouring strips of the band that starts at that row.
func (w *worker) doStrips(image, top, phase, first, end int) {
	tiles, bottom := cutRow(layout.CeilDiv(w.X.Outputs-phase, w.phases)), min(top+w.band, w.Y.Outputs)
	for tile := first; tile < end; {
		output, width, alike := tiles.tile(tile)
		if alike == 0 {
			return
		}
		r := run{image: image, row: top, column: phase + output*w.phases, tiles: 1, colStep: width * w.phases}
		w.kernel.Width = width
		w.listPasses(w.table, r.column, width)
		if bottom-top > 1 {
			w.doStrip(r, bottom)
			tile++
			continue
		}
		// A band of one row, such as a signal, goes along the row instead.
		if r.column >= w.innerLeft {
			r.tiles = max(min(alike, end-tile, (w.innerRight-r.column)/r.colStep), 1)
		}
		for col := 0; col < w.Dst.Cols; col += w.block {
			w.lookAhead(col)
			w.doRun(r, col)
		}
		tile += r.tiles
	}
}

// doStrip goes from the first row of r down to bottom, a block of channels at a time.
func (w *worker) doStrip(r run, bottom int) {
	top := r.row
	r.rowStep, r.colStep = 1, 0
	for col := 0; col < w.Dst.Cols; col += w.block {
		w.lookAhead(col)
		for r.row = top; r.row < bottom; r.row += r.tiles {
			r.tiles = 1
			if r.row >= w.innerTop {
				r.tiles = max(min(bottom, w.innerBottom)-r.row, 1)
			}
			w.doRun(r, col)
		}
	}
}

// lookAhead has tiles prefetch for those on their right. The stretches of a block of channels follow those of the block before.
func (w *worker) lookAhead(col int) {
	k := &w.kernel
	if !w.prefetches {
		return
	}
	channels, stretch := w.Dst.Cols, k.Width*w.Dst.Cols
	next := (k.Width*w.X.Stride+w.X.Kernel-w.X.Stride)*channels + col*(k.Width-1)
	k.DstAhead = stretch + col*(k.Width-1)
	k.AheadCount = 0
	for row := max(w.Y.Kernel-w.Y.Stride, 0); row < w.Y.Kernel; row++ {
		for i := range w.X.Stride {
			k.Ahead[k.AheadCount] = row*w.Y.Dilation*w.X.Size*channels + next + i*stretch
			k.AheadCount++
		}
	}
}

// doRun does the block of channels that starts at col.
func (w *worker) doRun(r run, col int) {
	k := &w.kernel
	firstTap, endTap := w.Y.Taps(r.row)
	k.Passes, k.PassCount = w.table[firstTap*w.passes:], (endTap-firstTap)*w.passes
	k.Channels, k.Weights = min(w.block, w.Dst.Cols-col), w.Weights.data[col:]
	k.First = ((r.image*w.Y.Size+w.Y.Start(r.row))*w.X.Size+w.X.Start(r.column))*w.Src.Stride + col
	k.TileStep = (r.rowStep*w.Y.Stride*w.X.Size + r.colStep*w.X.Stride) * w.Src.Stride

	output, step := (r.image*w.Y.Outputs+r.row)*w.X.Outputs+r.column, r.rowStep*w.X.Outputs+r.colStep
	for left := r.tiles; left > 0; left -= k.Tiles {
		k.Tiles = min(left, w.perCall)
		if w.WorksInPlace() {
			w.inPlace(output, step, col)
		} else {
			w.staging(output, col)
		}
		output += k.Tiles * step
		k.First += k.Tiles * k.TileStep
	}
}

// inPlace has the kernel write tiles that start step outputs apart.
func (w *worker) inPlace(output, step, col int) {
	k := &w.kernel
	k.Dst, k.Ending = w.Dst.Data[output*w.Dst.Stride+col:], w.Ending(output, col)
	k.DstStride, k.DstTileStep = w.phases*w.Dst.Stride, step*w.Dst.Stride
	k.ResidualStride, k.ResidualTileStep = w.phases*w.ResidualStride, step*w.ResidualStride
	w.callKernel()
	if w.Activation.Late() {
		for tile := range k.Tiles {
			w.ActivateRows(k.Dst[tile*k.DstTileStep:], k.Width, k.Channels, k.DstStride)
		}
	}
}

// staging takes one tile through scratch memory.
func (w *worker) staging(output, col int) {
	k := &w.kernel
	k.Dst, k.DstStride, k.DstAhead = w.staged, k.Channels, 0
	w.callKernel()

	// The tile's outputs are neighbours among those of their phase.
	epilogue, dst := w.Epilogue, hilo.Matrix[float32]{Stride: w.phases * w.Dst.Stride, Data: w.Dst.Data[output*w.Dst.Stride:]}
	if w.Residual != nil {
		epilogue.Residual, epilogue.ResidualStride = w.Residual[output*w.ResidualStride:], w.phases*w.ResidualStride
	}
	epilogue.Finish(&dst, 0, col, hilo.Matrix[float32]{Rows: k.Width, Cols: k.Channels, Stride: k.Channels, Data: w.staged})
}

// callKernel leaves a window of so many taps that one tile would hold up a collection to Go, which can be preempted.
func (w *worker) callKernel() {
	const mostTaps = 1 << 15
	if w.Taps() > mostTaps {
		scalar.ConvolveChannels(w.Src.Data, &w.kernel)
		return
	}
	convolve(w.Src.Data, &w.kernel)
}

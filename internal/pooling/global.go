package pooling

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pass"
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/internal/scalar"
	"github.com/hilo/hilo/vmath"
)

// global is a pooling of whole images, a block of channels at a time. Only an image's shape decides the order of its sum:
//
//   - Its pixels are cut into parts, whose results are combined last.
//   - A part has several sums for each channel, so that few channels fill the registers too.
//   - Each sum takes runs of pixels in float32, and adds those up in float64.
type global struct {
	Pooling
	parts, partSize int // partSize counts pixels
	fold            int // sums for each channel
	block, blocks   int

	// Tasks take whole blocks, unless these are too few. Then they take the parts of some, and leave the results here.
	firstBlock, endBlock int
	shared               []float32
	tasks                int
}

const (
	longestChain = 64 // A smaller image is one chain of additions.
	longestRun   = 32
	wideEnough   = 32 // channels to keep the adders busy
	mostParts    = 32
	widestBlock  = 1024
	resultsSize  = mostParts * widestBlock
)

func (g *global) compute(workers *pool.Pool) {
	const shortestRow, smallestPart = 512, 1 << 16 // in elements
	g.blocks = layout.CeilDiv(g.Dst.Cols, widestBlock)
	g.block = min(layout.RoundUp(layout.CeilDiv(g.Dst.Cols, g.blocks), layout.Panel), g.Dst.Cols)
	g.fold = max(min(shortestRow/g.block, g.Pixels()/longestRun), 1)
	g.parts = min(max(g.Pixels()*g.block/smallestPart, 1), mostParts)
	g.partSize = layout.RoundUp(layout.CeilDiv(g.Pixels(), g.parts), g.fold)
	g.parts = layout.CeilDiv(g.Pixels(), g.partSize)

	team := workers.Begin(float64(g.Src.Rows) * float64(g.Src.Cols) * workPerTap)
	defer team.End()
	const scratchSize = 3*widestBlock + resultsSize
	tasks := team.Tasks(4)
	g.endBlock = g.Images * g.blocks
	if g.endBlock >= tasks || g.parts == 1 {
		g.tasks = min(tasks, g.endBlock)
		pool.Execute(team, g, g.tasks, scratchSize)
		return
	}
	g.shareParts(team, scratchSize)
}

// shareParts does a few blocks at a time, so that the parts' results need little memory.
func (g *global) shareParts(team pool.Team, scratchSize int) {
	const together = 8
	w, job := pool.Lease(g)
	defer pool.GiveBack(w, job)
	results := pool.Slot[[]float32](w)
	if size := together * g.parts * g.block; len(*results) < size {
		*results = make([]float32, size)
	}
	job.shared = *results
	for ; job.firstBlock < g.endBlock; job.firstBlock += together {
		count := min(together, g.endBlock-job.firstBlock)
		team.Run(job, count*g.parts, scratchSize, &w.Scratch)
		for i := range count {
			g.combine(job.firstBlock+i, job.shared[i*g.parts*g.block:])
		}
	}
}

// Run does one part, or some whole blocks.
func (g *global) Run(task, _ int, scratch []float32) {
	results := layout.Carve(&scratch, resultsSize)
	if g.shared != nil {
		g.reducePart(g.shared[task*g.block:], g.firstBlock+task/g.parts, task%g.parts, scratch)
		return
	}
	first, end := layout.Share(g.endBlock, g.tasks, task)
	for block := first; block < end; block++ {
		for part := range g.parts {
			g.reducePart(results[part*g.block:], block, part, scratch)
		}
		g.combine(block, results)
	}
}

// locate numbers the blocks of all the images together.
func (g *global) locate(block int) (image, channel, channels int) {
	image, channel = block/g.blocks, block%g.blocks*g.block
	return image, channel, min(g.block, g.Dst.Cols-channel)
}

func (g *global) combine(block int, results []float32) {
	image, channel, channels := g.locate(block)
	parts := scalar.Windows{Outputs: 1, Channels: channels, Rows: 1, Cols: g.parts, ColStep: g.block}
	g.Kind.reduce(g.Dst.Data[image*g.Dst.Stride+channel:], results, parts, g.Pixels())
}

// reducePart sets dst to the maxima or the sums of one part.
func (g *global) reducePart(dst []float32, block, part int, scratch []float32) {
	image, channel, channels := g.locate(block)
	pixel := part * g.partSize
	end := min(pixel+g.partSize, g.Pixels())
	fold := min(g.fold, end-pixel)
	run := layout.Carve(&scratch, widestBlock)
	sums := layout.CarveAs[float64](&scratch, fold*channels)
	clear(sums)
	rows := scalar.Windows{Channels: channels, OutputStep: g.Src.Stride, DstStride: channels, Rows: 1, ColStep: fold * g.Src.Stride}
	rows.Ahead = 4 * layout.Panel // the kernel's next steps along each row
	if channels == wideEnough {   // Then each step reads on from the last.
		rows.Ahead = prefetchDistance
	}
	for pixel < end {
		rows.Outputs = min(fold, end-pixel)
		rows.Cols = min((end-pixel)/rows.Outputs, longestRun)
		if channels >= wideEnough { // Each sum can take neighbouring pixels, so that memory is read in order.
			rows.OutputStep, rows.ColStep = rows.Cols*g.Src.Stride, g.Src.Stride
		}
		g.Kind.reduce(run, g.Src.Data[(image*g.Pixels()+pixel)*g.Src.Stride+channel:], rows, 1)
		pixel += rows.Outputs * rows.Cols
		if g.Kind == Max {
			rows.Accumulate = true
			continue
		}
		used := rows.Outputs * channels
		pass.AddWide(sums[:used], sums[:used], run[:used], 1, 1)
	}
	if g.Kind == Max {
		Max.reduce(dst, run, scalar.Windows{Outputs: 1, Channels: channels, Rows: 1, Cols: fold, ColStep: channels}, 1)
		return
	}
	for fold > 1 {
		half := fold / 2
		fold -= half
		lo, hi := sums[:half*channels], sums[fold*channels:][:half*channels]
		vmath.Add(lo, lo, hi)
	}
	hilo.Convert(dst[:channels], sums[:channels])
}

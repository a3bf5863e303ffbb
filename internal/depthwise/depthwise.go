// Package depthwise convolves each channel of an image with a kernel of its own.
//
// A lane is a channel, and a tile is up to 8 outputs of one row. A band of rows is done in strips
// that are one tile wide, each from the top down, so that the rows which outputs share stay in the first cache.
package depthwise

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/internal/product"
	"github.com/hilo/hilo/internal/scalar"
	"github.com/hilo/hilo/internal/tuning"
	"github.com/hilo/hilo/internal/window"
)

// Weights has a row for each tap and a column for each channel. They are finite, so rows of padding can be skipped.
type Weights struct {
	data   []float32
	stride int
}

// Pack takes a row of taps for each channel. It widens halves: these weights are few, and each is loaded many times.
func Pack[W format.Single](w hilo.Matrix[W]) *Weights {
	lines := layout.CeilDiv(w.Rows, layout.Panel) | 1 // An odd number spreads the taps over the cache's sets.
	packed := &Weights{stride: lines * layout.Panel}
	packed.data = layout.Aligned[float32](w.Cols * packed.stride)
	for channel := range w.Rows {
		for tap, weight := range w.Row(channel) {
			packed.data[tap*packed.stride+channel] = format.Float32(weight)
		}
	}
	return packed
}

// A Convolution has checked arguments, with explicit strides, and at least one output.
type Convolution struct {
	Dst, Src hilo.Matrix[float32]
	Weights  *Weights
	window.Geometry
	product.Epilogue[float32]

	columns
	innerTop, innerBottom int // the outputs that meet no padding
	innerLeft, innerRight int

	band, bands int // rows of outputs in a band, and bands in an image
	block       int // channels that go down a strip together
	strips      int // in all the images
	tasks       int
	perCall     int // tiles
	prefetches  bool
}

// In the pool's multiply-adds, which are those of a matrix product.
const workPerTap, workPerOutput = 2, 12

// Compute does the convolution.
func (c *Convolution) Compute(p *pool.Pool) {
	team := p.Begin(float64(c.Dst.Rows) * float64(c.Dst.Cols) * (workPerOutput + workPerTap*float64(c.Taps())))
	defer team.End()
	c.columns = newColumns(&c.X)
	c.innerTop, c.innerBottom = c.Y.Interior()
	c.innerLeft, c.innerRight = c.X.Interior()
	c.prefetches = c.worthPrefetching()
	c.planBands(team.Tasks(4))
	c.planBlocks()
	pool.Execute(team, c, c.tasks, c.scratchSize())
}

// worthPrefetching reports whether a tile's pixels are a few stretches, and probably come from memory.
func (c *Convolution) worthPrefetching() bool {
	stretches := c.Src.Stride == c.Src.Cols && c.X.Dilation == 1 && max(c.Y.Stride, c.X.Stride) <= widestStride
	return stretches && tuning.FromMemory(c.Src.Rows*c.Src.Cols, c.Dst.Rows*c.Dst.Cols)
}

func (c *Convolution) planBands(tasks int) {
	tallest := 16
	if c.prefetches && c.Y.Kernel <= 3 { // Then memory is the limit, and it gives most to whole rows.
		tallest = 1
	}
	inRow := c.Images * c.phases * c.tiles
	c.bands = max(layout.CeilDiv(c.Y.Outputs, tallest), layout.CeilDiv(tasks, inRow))
	c.band = layout.CeilDiv(c.Y.Outputs, c.bands)
	c.bands = layout.CeilDiv(c.Y.Outputs, c.band)
	c.strips = inRow * c.bands
	c.tasks = min(tasks, c.strips)
}

func (c *Convolution) planBlocks() {
	const (
		workPerCall  = 1 << 19          // multiply-adds, which take well under 100 µs
		inFirstCache = 8 << 10          // elements
		fewestRows   = 12               // In a lower image, the calls for its borders cost more than small blocks save.
		together     = 2 * layout.Panel // the most channels that any tier takes in one step
	)
	mostChannels := workPerCall / scalar.WidestTile / (c.Taps() + workPerOutput/workPerTap)
	channels := mostChannels
	if c.band > 1 && c.innerBottom-c.innerTop >= fewestRows { // A tile's pixels and weights should last for the tile below it.
		channels = min(channels, inFirstCache/c.Y.Kernel/(scalar.WidestTile*c.residues+2*c.X.Kernel))
	}
	if !c.WorksInPlace() {
		channels = min(channels, mostStaged)
	}
	blocks := layout.CeilDiv(c.Dst.Cols, max(channels/together, 1)*together)
	c.block = layout.RoundUp(layout.CeilDiv(c.Dst.Cols, blocks), together)
	c.perCall = 1
	if c.WorksInPlace() {
		c.perCall = max(mostChannels/c.block, 1)
	}
}

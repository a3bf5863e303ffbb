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
	band, bands int // rows of outputs in a band, and bands in an image
	block       int // channels that go down a strip together
	strips      int // in all the images
	perTask     int
}

const (
	tallestBand  = 8
	inFirstCache = 8 << 10 // elements
	workPerCall  = 1 << 19 // multiply-adds, so that a call of the kernel takes well under 100 µs
	// In the pool's multiply-adds, which are those of a matrix product.
	workPerTap, workPerOutput = 2, 12
)

// Compute does the convolution.
func (c *Convolution) Compute(p *pool.Pool) {
	team := p.Begin(float64(c.Dst.Rows) * float64(c.Dst.Cols) * (workPerOutput + workPerTap*float64(c.Taps())))
	defer team.End()
	c.plan(team.Tasks(4))
	pool.Execute(team, c, layout.CeilDiv(c.strips, c.perTask), c.scratchSize())
}

func (c *Convolution) plan(tasks int) {
	c.columns = newColumns(&c.X)
	inRow := c.Images * c.phases * c.tiles
	c.bands = max(layout.CeilDiv(c.Y.Outputs, tallestBand), layout.CeilDiv(tasks, inRow))
	c.band = layout.CeilDiv(c.Y.Outputs, c.bands)
	c.bands = layout.CeilDiv(c.Y.Outputs, c.band)
	c.strips = inRow * c.bands
	c.perTask = layout.CeilDiv(c.strips, tasks)

	channels := workPerCall / scalar.WidestTile / c.Taps()
	if c.band > 1 { // A tile's pixels and weights should still be in the first cache for the tile below it.
		channels = min(channels, inFirstCache/c.Y.Kernel/(scalar.WidestTile*c.residues+2*c.X.Kernel))
	}
	if !c.WorksInPlace() {
		channels = min(channels, mostStaged)
	}
	const together = 2 * layout.Panel // the most channels that any tier takes in one step
	blocks := layout.CeilDiv(c.Dst.Cols, max(channels/together, 1)*together)
	c.block = layout.RoundUp(layout.CeilDiv(c.Dst.Cols, blocks), together)
}

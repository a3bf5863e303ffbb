package integer

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/internal/product"
	"github.com/hilo/hilo/internal/scalar"
	"github.com/hilo/hilo/internal/window"
)

// This file has the convolution in which each channel has one output. The kernel reads the image where it lies, through a
// table of each tap's offset. Outputs in a row of the interior share a table, and each of the others has its own.

const (
	mostDepthwiseTaps = 256  // Together, these two bound a call into assembly.
	widestDepthwise   = 1024 // channels in a task
	tableSize         = 1024 // offsets
)

// depthwiseWeights has the fields of scalar.DepthwiseBytes. An odd number of taps ends with one whose weight is 0.
type depthwiseWeights struct {
	pairs, pairStride int
	data              []uint32
	sums              []int32 // of each channel's weights
	scales            []float32
}

func packDepthwise(w *Codes) *depthwiseWeights {
	d := &depthwiseWeights{pairs: layout.CeilDiv(w.Cols, 2), pairStride: layout.RoundUp(w.Rows, layout.Panel)}
	d.data, d.sums, d.scales = layout.Aligned[uint32](d.pairs*d.pairStride), make([]int32, w.Rows), make([]float32, w.Rows)
	for c := range w.Rows {
		d.scales[c] = w.scale(c)
		for tap, code := range w.Row(c) {
			weight := w.unsigned(code) - w.unsigned(w.zero(c))
			d.data[tap/2*d.pairStride+c] |= uint32(uint16(weight)) << (tap % 2 * 16)
			d.sums[c] += weight
		}
	}
	return d
}

type depthwise struct {
	Result
	x      Codes
	w      *depthwiseWeights
	window window.Geometry
	tasks  product.Tasks
}

func (d *depthwise) compute(p *pool.Pool) {
	if d.isEmpty() {
		return
	}
	const cost, longestTask = 8, 1 << 20 // the work of a multiply-add, and how many of them a task takes
	taps := 2 * d.w.pairs
	team := p.Begin(cost * float64(d.dst.Rows) * float64(d.dst.Cols) * float64(taps))
	defer team.End()
	tallest := longestTask / (min(d.dst.Cols, widestDepthwise) * taps)
	grain := product.Grain{Rows: 1, Cols: widestDepthwise, Tallest: tallest, WideEnough: widestDepthwise, PerWorker: 1}
	d.tasks = product.Cut(team, d.dst.Rows, d.dst.Cols, grain)
	const padding, startsAndScales, table, sums = widestDepthwise / 4, 2 * widestDepthwise, 2 * tableSize, layout.Piece
	pool.Execute(team, d, d.tasks.Count(), padding+startsAndScales+table+sums)
}

// Run takes one task.
func (d *depthwise) Run(task, _ int, scratch []float32) {
	area := d.tasks.Area(task)
	for end := area.Col + area.Cols; area.Col < end; area.Col += area.Cols {
		area.Cols = min(widestDepthwise, end-area.Col)
		d.convolve(area, scratch)
	}
}

func (d *depthwise) convolve(area layout.Block, scratch []float32) {
	x, k := d.start(area, &scratch)
	table := hilo.View[int](layout.Carve(&scratch, 2*tableSize))
	const productsPerCall = 1 << 18
	mostPixels := min(layout.Piece, productsPerCall/(2*k.Pairs)) / area.Cols
	c, part := cursorAt(&d.window, area.Row), area
	for end := area.Row + area.Rows; part.Row < end; part.Row += part.Rows {
		d.nextPixels(&k, &c, table, min(mostPixels, end-part.Row))
		part.Rows = k.Pixels
		if d.epilogue.WorksInPlace() {
			k.IntegerEnding = d.direct(part.Row, part.Col)
			d.call(x, &k)
			d.activate(part)
		} else {
			k.IntegerEnding = d.staged(scratch, part.Cols)
			d.call(x, &k)
			d.finish(part, scratch, part.Cols)
		}
	}
}

// start returns the source from the area's first channel on, and the kernel's arguments that depend only on the channels.
func (d *depthwise) start(area layout.Block, scratch *[]float32) (x []byte, k scalar.DepthwiseBytes) {
	k = scalar.DepthwiseBytes{Channels: area.Cols, Pairs: d.w.pairs, Weights: d.w.data[area.Col:], PairStride: d.w.pairStride}
	k.Zero = d.x.zeros[0]
	k.Starts, k.Scales = format.Cast[int32](layout.Carve(scratch, widestDepthwise)), layout.Carve(scratch, widestDepthwise)
	minusZero, scale := -d.x.unsigned(k.Zero), d.x.scales[0]
	for c := range area.Cols {
		k.Starts[c], k.Scales[c] = minusZero*d.w.sums[area.Col+c], scale*d.w.scales[area.Col+c]
	}
	padding := hilo.View[byte](layout.Carve(scratch, widestDepthwise/4))[:area.Cols]
	fill(padding, k.Zero)
	if d.x.Rows == 0 {
		return padding, k
	}
	x = d.x.Data[area.Col:]
	k.Padding = int(uintptr(format.Address(padding)) - uintptr(format.Address(x))) // Neither is on a stack, which could move.
	return x, k
}

// nextPixels gives k up to so many outputs and their table, and passes them.
func (d *depthwise) nextPixels(k *scalar.DepthwiseBytes, c *cursor, table []int, most int) {
	taps, in := 2*k.Pairs, c.inside()
	k.Offsets = table
	if !c.isPadded(in) {
		k.Pixels, k.PixelStep, k.OffsetStep = min(c.alike(), most), c.X.Stride*d.x.Stride, 0
		d.locateTaps(table[:taps], c, in, k.Padding)
		c.advance(k.Pixels)
		return
	}
	k.PixelStep, k.OffsetStep, most = 0, taps, min(most, tableSize/taps)
	for k.Pixels = 0; k.Pixels < most && c.isPadded(in); k.Pixels++ {
		d.locateTaps(table[k.Pixels*taps:][:taps], c, in, k.Padding)
		c.advance(1)
		in = c.inside()
	}
}

func (d *depthwise) locateTaps(offsets []int, c *cursor, in inside, padding int) {
	for tap := range offsets {
		offsets[tap] = padding
	}
	step := c.X.Dilation * d.x.Stride
	for ky := in.top; ky < in.bottom; ky++ {
		offset := c.pixel(ky, in.left) * d.x.Stride
		for kx := in.left; kx < in.right; kx++ {
			offsets[ky*c.X.Kernel+kx] = offset
			offset += step
		}
	}
	if taps := c.Taps(); taps < len(offsets) {
		offsets[taps] = offsets[0] // Its weight is 0, but it is read.
	}
}

func (d *depthwise) call(x []byte, k *scalar.DepthwiseBytes) {
	if d.x.flip == 0 {
		convolveDepthwise(x, k)
	} else {
		convolveDepthwise(format.Cast[int8](x), k)
	}
}

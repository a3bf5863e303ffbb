package nn

import (
	"cmp"
	"strconv"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/dense"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/internal/scalar"
)

// GroupNormOptions describe the batch of [GroupNorm] and [InstanceNorm], and the steps that follow the norm.
type GroupNormOptions struct {
	Images     int       // in x, one after the other and of one size; 0 means 1
	Eps        float32   // added to the variance; 0 means 1e-5, as in torch and ONNX
	Gain, Bias []float32 // a value for each channel; nil means none
	// Activation comes last, with the bits of a separate call. It and its parameters are as in [LinearOptions].
	Activation              Activation
	Slope, Offset, Min, Max float32
}

// GroupNorm cuts the channels into that many groups of neighbours, and sets dst to
// (x - mean) / sqrt(variance + Eps) * Gain + Bias, with a mean and a variance for each group of each image.
// x has a row for each pixel and a column for each channel.
//
// Before the gain, a result z is within 5e-5 * (1 + |z|), and usually within 1e-6. That holds for any number
// of pixels, however far the mean is from zero, and for values up to 1e30. A NaN or Inf makes its group
// of its image NaN. An image's bits depend on neither the batch nor the strides.
//
// dst may be x itself. It panics if the shapes don't match, if the groups don't divide the columns or the images
// the rows, if Eps is negative, if the activation is unknown, or if dst overlaps anything else.
func GroupNorm(p *Pool, dst, x Matrix[float32], groups int, o GroupNormOptions) {
	normalizeGroups("nn.GroupNorm", p, dst, x, groups, &o)
}

// InstanceNorm is [GroupNorm] with a group for each channel.
func InstanceNorm(p *Pool, dst, x Matrix[float32], o GroupNormOptions) {
	normalizeGroups("nn.InstanceNorm", p, dst, x, max(x.Cols, 1), &o)
}

// A groupNorm measures an image a part at a time, joins the parts' sums in order, and then maps the image.
type groupNorm struct {
	columnMap // whose vectors are each image's own
	groupMeter
	gain, bias []float32
	images     int

	perTask int // images, or the pixels of a shared one
	// The image that the workers share, and its parts' sums.
	image int
	sums  []float64
}

func normalizeGroups(function string, p *Pool, dst, x Matrix[float32], groups int, o *GroupNormOptions) {
	workers := p.open(function)
	n := groupNorm{gain: o.Gain, bias: o.Bias, images: cmp.Or(o.Images, 1)}
	n.columnMap = columnMap{dst: dst, x: x, form: scalar.Standardized, scale: o.Gain, shift: o.Bias}
	n.check(function, "Gain", "Bias", LinearOptions{Activation: o.Activation, Slope: o.Slope, Offset: o.Offset, Min: o.Min, Max: o.Max})
	if groups < 1 || x.Cols%groups != 0 {
		panic(check.Message(function, "groups is ", groups, " but must be positive and divide x's ", x.Cols, " columns"))
	}
	if n.images < 0 || x.Rows%n.images != 0 {
		panic(check.Message(function, "Images is ", o.Images, " but must not be negative, and must divide x's ", x.Rows, " rows"))
	}
	if !(o.Eps >= 0) {
		panic(check.Message(function, "Eps is ", strconv.FormatFloat(float64(o.Eps), 'g', -1, 32), " but must be 0 or positive"))
	}
	if x.Rows == 0 || x.Cols == 0 {
		return
	}
	n.groupMeter = newGroupMeter(x.Rows/n.images, x.Cols, n.x.Stride, groups, cmp.Or(o.Eps, 1e-5))
	n.fold = n.foldFor(n.pixels)
	n.compute(workers)
}

func (n *groupNorm) compute(p *pool.Pool) {
	const measuringWork = 4 // for each element
	team := p.Begin(n.work() + measuringWork*float64(n.x.Rows)*float64(n.x.Cols))
	defer team.End()
	if n.takesWholeImages(team.Workers()) {
		n.perTask = layout.CeilDiv(n.images, team.Tasks(4))
		pool.Execute(team, (*wholeImages)(n), layout.CeilDiv(n.images, n.perTask), n.sumElements()+n.vectorElements())
		return
	}
	w, shared := pool.Lease(n)
	defer pool.GiveBack(w, shared)
	memory := pool.Slot[pool.Scratch](w)
	memory.Reserve(n.sumElements() + n.vectorElements())
	defer memory.Release()
	shared.shareImages(team, memory.Memory, &w.Scratch)
}

// takesWholeImages reports whether tasks of whole images are short, and keep the workers busy.
func (n *groupNorm) takesWholeImages(workers int) bool {
	const largest = 1 << 20 // elements, which take about a millisecond
	balanced := n.images%workers == 0 || n.images >= 4*workers
	tooSmallToShare := n.parts < min(n.images, workers)
	return n.pixels*n.channels <= largest && (balanced || tooSmallToShare)
}

// wholeImages is the job in which each task has its own images.
type wholeImages groupNorm

// Run normalizes one task's images.
func (w *wholeImages) Run(task, _ int, scratch []float32) {
	n := (*groupNorm)(w)
	sums := hilo.View[float64](layout.Carve(&scratch, n.sumElements()))
	m := n.columnMap
	for image := task * n.perTask; image < min((task+1)*n.perTask, n.images); image++ {
		for part := range n.parts {
			n.measure(sums, n.imageData(image), part, scratch)
		}
		n.setVectors(&m, scratch, sums, image)
		m.mapRows(image*n.pixels, n.pixels)
	}
}

// shareImages has all the workers take one image after the other.
func (n *groupNorm) shareImages(team pool.Team, memory []float32, own *pool.Scratch) {
	n.sums = hilo.View[float64](layout.Carve(&memory, n.sumElements()))
	n.perTask = n.rowsPerTask(team, n.pixels)
	for n.image = 0; n.image < n.images; n.image++ {
		team.Run((*measuringImage)(n), n.parts, n.vectorElements(), own)
		n.setVectors(&n.columnMap, memory, n.sums, n.image)
		team.Run((*mappingImage)(n), layout.CeilDiv(n.pixels, n.perTask), 0, own)
	}
}

// The two jobs of shareImages.
type (
	measuringImage groupNorm
	mappingImage   groupNorm
)

// Run measures one part.
func (m *measuringImage) Run(part, _ int, scratch []float32) {
	m.measure(m.sums, (*groupNorm)(m).imageData(m.image), part, scratch)
}

// Run maps one task's pixels.
func (m *mappingImage) Run(task, _ int, _ []float32) {
	first := task * m.perTask
	m.mapRows(m.image*m.pixels+first, min(m.perTask, m.pixels-first))
}

func (n *groupNorm) imageData(image int) []float32 { return n.x.Data[image*n.pixels*n.x.Stride:] }

// setVectors gives m an image's centers, scales and shifts, in memory. A center is the mean rounded
// to float32, and the shift makes up for that rounding.
func (n *groupNorm) setVectors(m *columnMap, memory []float32, sums []float64, image int) {
	centers, scales, shifts := n.carveVectors(memory, m.fold)
	firstPixel, size := dense.Row(&n.x, image*n.pixels), n.groupSize
	moments := n.join(sums)
	n.toMeansAndFactors(moments)
	for group := range n.groups {
		offset, factor := moments[2*group], moments[2*group+1]
		pivot := float64(firstPixel[group*size])
		center := float32(pivot + offset)
		residue := pivot - float64(center) + offset
		for channel := group * size; channel < (group+1)*size; channel++ {
			scale, bias := factor, 0.0
			if n.gain != nil {
				scale *= float64(n.gain[channel])
			}
			if n.bias != nil {
				bias = float64(n.bias[channel])
			}
			centers[channel], scales[channel], shifts[channel] = center, float32(scale), float32(bias-float64(residue*scale))
		}
	}
	m.center = repeated(centers, centers[:n.channels])
	m.scale = repeated(scales, scales[:n.channels])
	m.shift = repeated(shifts, shifts[:n.channels])
}

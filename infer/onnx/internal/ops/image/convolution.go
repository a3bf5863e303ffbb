package image

import (
	"fmt"
	"math"
	"slices"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/conv"
	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/ops/elementwise"
	"github.com/hilo/hilo/infer/onnx/internal/ops/linear"
	"github.com/hilo/hilo/infer/onnx/internal/ops/movement"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
	"github.com/hilo/hilo/nn"
)

// A layer is a convolution or a transposed one, whose weights are input 1.
type layer struct {
	Sliding
	groups        int
	transposed    bool
	extra, wanted []int // output_padding and output_shape
	filters       *[]filter
}

// A filter is packed weights for the last two axes. A kernel of more dimensions has one for each tap of the others.
type filter struct {
	plain      *conv.Filter
	transposed *conv.TransposedFilter
}

func convolution(transposed bool) func(*engine.Node) engine.Plan {
	return func(n *engine.Node) engine.Plan {
		l := &layer{Sliding: ReadSliding(n), groups: n.Int("group", 1), transposed: transposed}
		if transposed {
			l.extra, l.wanted = n.Ints("output_padding"), n.Ints("output_shape")
		}
		l.packConstants(n)
		activation := engine.Attribute(n, "activation", nn.LinearOptions{})
		return func(c *engine.Call) {
			c.Set(0, l.apply(c, c.Strided(0), linear.Ending{Bias: c.In(2), Residual: c.Strided(3), Activation: activation}))
		}
	}
}

func (l *layer) packConstants(n *engine.Node) {
	n.Accept(tensor.Floats, 0)
	n.Same()
	if w := n.Constant(1); n.Widen() == tensor.Float32 && w != nil {
		l.channels(w.Shape)
		key := fmt.Sprint(l.transposed, l.groups, l.strides, l.dilations)
		l.filters = engine.Pack(n, key, func(_ *nn.Pool, inputs []*tensor.Tensor) []filter { return l.pack(inputs[0]) }, 1)
	}
}

// Channels checks the shape of a convolution's weights, and returns the numbers of input and output channels.
func Channels(weights []int, groups int) (in, out int) {
	if len(weights) < 3 || groups < 1 || weights[0]%groups != 0 || tensor.Count(weights...) == 0 {
		tensor.Fail("weights of %v are not those of a convolution with %d groups", weights, groups)
	}
	return weights[1] * groups, weights[0]
}

func (l *layer) channels(weights []int) (in, out int) {
	in, out = Channels(weights, l.groups)
	if l.transposed {
		return out, in
	}
	return in, out
}

func (l *layer) pack(w *tensor.Tensor) []filter {
	kernel := w.Shape[2:]
	window := Window{l.axes(kernel, kernel), kernel}
	depth := window.depth().taps()
	planes := w.Reshaped(w.Shape[0], w.Shape[1], depth, window.taps()/depth)
	filters := make([]filter, depth)
	for i := range filters {
		plane := planes.Sliced(2, i, 1, 1)
		if depth > 1 {
			plane = plane.Clone()
		}
		switch plane = plane.AsRows(1); w.Type {
		case tensor.Float16:
			filters[i] = packPlane(l, tensor.Matrix[hilo.Float16](plane), window)
		case tensor.BFloat16:
			filters[i] = packPlane(l, tensor.Matrix[hilo.BFloat16](plane), window)
		default:
			filters[i] = packPlane(l, tensor.Matrix[float32](plane), window)
		}
	}
	return filters
}

func packPlane[W nn.Weight](l *layer, w hilo.Matrix[W], window Window) filter {
	if l.transposed {
		return filter{transposed: conv.PackTransposed(w, window.transposedPlane(), l.groups)}
	}
	plane := window.Plane()
	return filter{plain: conv.Pack(w, max(plane.Y.Kernel, 1), plane.X.Kernel, l.groups)}
}

// transposedPlane is Plane, for a window that spreading has returned.
func (w Window) transposedPlane() (t conv.TransposedWindow) {
	axisOf := func(i int) conv.TransposedAxis {
		a := w.Axes[i]
		cut := (w.Outputs[i]-1)*a.Stride + span(a) - a.Before - a.Size
		return conv.TransposedAxis{
			Size: w.Outputs[i], Kernel: a.Kernel, Stride: a.Stride, Dilation: a.Dilation,
			Before: a.Before, After: max(cut, 0), Extra: max(-cut, 0),
		}
	}
	last := len(w.Axes) - 1
	if last > 0 {
		t.Y = axisOf(last - 1)
	}
	t.X = axisOf(last)
	return t
}

// apply takes an ending whose Bias has a value for each channel.
func (l *layer) apply(c *engine.Call, x *tensor.Tensor, e linear.Ending) *tensor.Tensor {
	weights := c.Shape(1)
	in, out := l.channels(weights)
	CheckLayer(x, weights, in, out, e.Bias)
	var w Window
	var sizes []int
	if l.transposed {
		w = l.spreading(x.Shape[2:], weights[2:], l.extra, l.wanted)
		sizes = w.sizes()
	} else {
		w = l.On(x.Shape[2:], weights[2:])
		sizes = w.Outputs
	}
	if x.Type == tensor.Float64 {
		return ForChannels(e, x.Rank()).Apply(c, l.convolveDoubles(c, x, w, out, sizes))
	}

	filters := l.filters
	if filters == nil {
		filters = new([]filter)
		variable := c.In(1)
		c.Run(func() { *filters = l.pack(variable) })
	}
	y, dst := NewImages(c, tensor.Float32, x.Shape[0], out, sizes)
	src, convolve := Pixels(c, x), l.kernelFor(c, w)
	if len(w.Axes) > 2 {
		l.convolvePlanes(c, dst, src, x.Shape[0], w, func(dst, src nn.Matrix[float32], tap int) {
			convolve(dst, src, (*filters)[tap], nn.LinearOptions{Accumulate: true})
		})
		return ForChannels(e, x.Rank()).Apply(c, y)
	}
	steps := NewSteps(c, y, e)
	c.Run(func() {
		convolve(tensor.Matrix[float32](dst), tensor.Matrix[float32](src), (*filters)[0], steps.Options())
	})
	return steps.Finish(c, y)
}

// CheckLayer fails unless the images and the bias suit the weights.
func CheckLayer(x *tensor.Tensor, weights []int, in, out int, bias *tensor.Tensor) {
	if x.Rank() != len(weights) || x.Shape[1] != in {
		tensor.Fail("weights of %v take images of %d axes and %d channels, and it has %v", weights, len(weights), in, x)
	}
	if bias != nil && bias.Len() != out {
		tensor.Fail("the bias is %v, for %d channels", bias, out)
	}
}

// ForChannels shapes the ending's bias so that it broadcasts over images of that rank.
func ForChannels(e linear.Ending, rank int) linear.Ending {
	if e.Bias != nil {
		e.Bias = e.Bias.Reshaped(append([]int{e.Bias.Len()}, slices.Repeat([]int{1}, rank-2)...)...)
	}
	return e
}

// NewSteps shares an ending, whose Bias has a value for each channel, between a kernel that writes y's Pixels and what follows it.
func NewSteps(c *engine.Call, y *tensor.Tensor, e linear.Ending) *linear.Steps {
	if e.Bias != nil {
		e.Bias = e.Bias.Reshaped(e.Bias.Len())
	}
	return linear.NewSteps(c, y, slices.Concat([]int{0}, tensor.Axes(y.Rank())[2:], []int{1}), e, true)
}

func (l *layer) kernelFor(c *engine.Call, w Window) func(dst, src nn.Matrix[float32], f filter, o conv.Options) {
	if l.transposed {
		plane := w.transposedPlane()
		return func(dst, src nn.Matrix[float32], f filter, o conv.Options) {
			conv.ConvolveTransposed(c.Pool, dst, src, f.transposed, plane, o)
		}
	}
	plane := w.Plane()
	return func(dst, src nn.Matrix[float32], f filter, o conv.Options) {
		conv.Convolve(c.Pool, dst, src, f.plain, plane, o)
	}
}

// convolvePlanes takes volumes as stacks of images, and has add sum up what each tap across the stack gives.
func (l *layer) convolvePlanes(
	c *engine.Call, dst, src *tensor.Tensor, batch int, w Window, add func(dst, src nn.Matrix[float32], tap int),
) {
	depth := w.depth()
	outputs, pixels := tensor.Count(depth.Outputs...), tensor.Count(depth.sizes()...)
	plane := func(t *tensor.Tensor, volume, i, count int) nn.Matrix[float32] {
		rows, m := t.Shape[0]/batch/count, tensor.Matrix[float32](t)
		return m.Slice((volume*count+i)*rows, (volume*count+i+1)*rows, 0, m.Cols)
	}
	c.Clear(dst)
	c.Run(func() {
		for i := range batch * outputs {
			volume, output := i/outputs, i%outputs
			depth.eachTap(output, func(tap, pixel int) {
				c.CheckContext()
				if l.transposed {
					add(plane(dst, volume, pixel, pixels), plane(src, volume, output, outputs), tap)
				} else {
					add(plane(dst, volume, output, outputs), plane(src, volume, pixel, pixels), tap)
				}
			})
		}
	})
}

// convolveDoubles follows the definition, a channel of the result at a time.
func (l *layer) convolveDoubles(c *engine.Call, x *tensor.Tensor, w Window, out int, sizes []int) *tensor.Tensor {
	x, weights := c.Contiguous(x), c.In(1)
	y := c.New(tensor.Float64, slices.Concat([]int{x.Shape[0], out}, sizes)...)
	in, taps, positions := x.Shape[1], w.taps(), tensor.Count(w.Outputs...)
	groupIn, groupOut := in/l.groups, out/l.groups
	c.For(x.Shape[0]*out, math.MaxInt32, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			sums, channel := tensor.Matrix[float64](y.AsRows(2)).Row(i), i%out
			clear(sums)
			for k := range groupIn {
				c.CheckContext()
				source, row := channel/groupOut*groupIn+k, channel*groupIn+k
				if l.transposed {
					row = source*groupOut + channel%groupOut
				}
				pixels, kernel := tensor.Matrix[float64](x.AsRows(2)).Row(i/out*in+source), tensor.Data[float64](weights)[row*taps:]
				for position := range positions {
					w.eachTap(position, func(tap, pixel int) {
						if l.transposed {
							sums[pixel] += float64(kernel[tap] * pixels[position])
						} else {
							sums[position] += float64(kernel[tap] * pixels[pixel])
						}
					})
				}
			}
		}
	})
	return y
}

func causalConvolution(n *engine.Node) engine.Plan {
	n.Accept(tensor.Set{tensor.Float32, tensor.Float16, tensor.BFloat16}, 0)
	dilation := n.Int("dilation", 1)
	if dilation < 1 {
		tensor.Fail("the dilation is %d", dilation)
	}
	var activation nn.LinearOptions
	if n.Choice("activation", "none", "silu", "swish") != "none" {
		activation.Activation = nn.WithSiLU
	}
	constant := layer{Sliding: Sliding{dilations: []int{dilation}}, groups: 1}
	if w := n.Constant(1); w != nil && len(w.Shape) > 0 {
		constant.groups = w.Shape[0]
	}
	constant.packConstants(n)
	return func(c *engine.Call) {
		x, weights := c.Strided(0), c.Shape(1)
		if x.Rank() != 3 || len(weights) != 3 || weights[0] != x.Shape[1] || weights[1] != 1 || weights[2] == 0 {
			tensor.Fail("weights of %v are not those of a depthwise layer on %v", weights, x)
		}
		history := []int{x.Shape[0], x.Shape[1], tensor.Count(weights[2]-1, dilation)}
		past := tensor.Zeros(x.Type).Expanded(history...)
		if c.Has(3) {
			past = c.Strided(3).Expanded(history...)
		}
		whole, l := movement.Concat(c, 2, past, x), constant
		l.groups = weights[0]
		c.Set(1, whole.Sliced(2, x.Shape[2], history[2], 1))
		if x.Len() == 0 {
			c.Set(0, x)
			return
		}
		c.Set(0, l.apply(c, whole, linear.Ending{Bias: c.In(2), Activation: activation}))
	}
}

func col2Im(n *engine.Node) engine.Plan {
	n.Accept(tensor.Numbers, 0)
	n.Accept(tensor.Indices, 1, 2)
	sliding, stored := ReadSliding(n), n.Type(0)
	spread := tensor.ForWide(stored.Wide(), spreadColumns[float32], spreadColumns[float64], spreadColumns[int64], spreadColumns[uint64])
	return func(c *engine.Call) {
		x, sizes := c.Contiguous(elementwise.Cast(c, c.Strided(0), stored.Wide())), c.Ints(1)
		if tensor.Count(sizes...); len(sizes) == 0 {
			tensor.Fail("the image_shape is empty")
		}
		w := sliding.On(sizes, c.Ints(2))
		if x.Rank() != 3 || x.Shape[1]%w.taps() != 0 || x.Shape[2] != tensor.Count(w.Outputs...) {
			tensor.Fail("%v is not the columns of %d taps at %v places", x, w.taps(), w.Outputs)
		}
		y := c.New(x.Type, slices.Concat([]int{x.Shape[0], x.Shape[1] / w.taps()}, sizes)...)
		spread(c, y.AsRows(2), x, w)
		c.Set(0, elementwise.Cast(c, y, stored))
	}
}

func spreadColumns[T tensor.Number](c *engine.Call, y, x *tensor.Tensor, w Window) {
	taps, places := w.taps(), x.Shape[2]
	c.For(y.Shape[0], 4*taps*places, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			sums, columns := tensor.Matrix[T](y).Row(i), tensor.Data[T](x)[i*taps*places:]
			clear(sums)
			for place := range places {
				w.eachTap(place, func(tap, pixel int) { sums[pixel] += columns[tap*places+place] })
			}
		}
	})
}

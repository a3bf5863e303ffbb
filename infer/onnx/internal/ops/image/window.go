package image

import (
	"slices"
	"strings"

	"github.com/hilo/hilo/conv"
	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// Sliding is the attributes that say how a kernel slides.
type Sliding struct {
	kernel, strides, dilations, pads []int
	autoPad                          string
	ceil                             bool
}

// ReadSliding reads those that convolutions and pools have in common.
func ReadSliding(n *engine.Node) Sliding {
	s := Sliding{kernel: n.Ints("kernel_shape"), strides: n.Ints("strides"), dilations: n.Ints("dilations"), pads: n.Ints("pads")}
	s.autoPad = n.Choice("auto_pad", "NOTSET", "", "VALID", "SAME_UPPER", "SAME_LOWER")
	const most = 1 << 24
	for i, values := range [][]int{s.kernel, s.strides, s.dilations, s.pads} {
		if len(values) > 0 && (slices.Min(values) < min(1, 3-i) || slices.Max(values) > most) {
			n.Refuse("with the %s %v", [...]string{"kernel_shape", "strides", "dilations", "pads"}[i], values[:min(len(values), 8)])
		}
	}
	return s
}

// A Window is a kernel on images of known sizes, in any number of dimensions.
type Window struct {
	Axes    []conv.Axis
	Outputs []int
}

// axes has the attributes' values, with their defaults.
func (s Sliding) axes(sizes, kernel []int) []conv.Axis {
	rank := len(sizes)
	if len(kernel) != rank || len(s.kernel) > 0 && !slices.Equal(s.kernel, kernel) || slices.Min(kernel) < 1 {
		tensor.Fail("a kernel of %v doesn't suit images of %v and the kernel_shape %v", kernel, sizes, s.kernel)
	}
	strides, dilations := forEachAxis("strides", s.strides, rank, 1), forEachAxis("dilations", s.dilations, rank, 1)
	pads := forEachAxis("pads", s.pads, 2*rank, 0)
	axes := make([]conv.Axis, rank)
	for i := range axes {
		tensor.Count(kernel[i], dilations[i], 4)
		axes[i] = conv.Axis{Size: sizes[i], Kernel: kernel[i], Stride: strides[i], Dilation: dilations[i], Ceil: s.ceil}
		if s.autoPad == "NOTSET" || s.autoPad == "" {
			axes[i].Before, axes[i].After = pads[i], pads[rank+i]
		}
	}
	return axes
}

func forEachAxis(name string, values []int, count, otherwise int) []int {
	if len(values) == 0 {
		return slices.Repeat([]int{otherwise}, count)
	}
	if len(values) != count {
		tensor.Fail("it has the %s %v, where %d are needed", name, values, count)
	}
	return values
}

func (s Sliding) padsItself() bool { return strings.HasPrefix(s.autoPad, "SAME") }

// share cuts padding in two. An odd pixel goes to the end with SAME_UPPER, and otherwise to the start.
func (s Sliding) share(total int) (before, after int) {
	before = total - total/2
	if s.autoPad == "SAME_UPPER" {
		before = total / 2
	}
	return before, total - before
}

func span(a conv.Axis) int { return (a.Kernel-1)*a.Dilation + 1 }

// On returns the window on images of those sizes.
func (s Sliding) On(sizes, kernel []int) Window {
	w := Window{Axes: s.axes(sizes, kernel)}
	for i := range w.Axes {
		a := &w.Axes[i]
		if s.padsItself() {
			outputs := (a.Size + a.Stride - 1) / a.Stride
			a.Before, a.After = s.share(max((outputs-1)*a.Stride+span(*a)-a.Size, 0))
		}
		w.Outputs = append(w.Outputs, a.Outputs())
	}
	return w
}

// spreading returns the window of the convolution that a transposed one reverses. So its Outputs are the sizes of the input.
func (s Sliding) spreading(sizes, kernel, extra, wanted []int) Window {
	w := Window{s.axes(sizes, kernel), sizes}
	extra = forEachAxis("output_padding", extra, len(sizes), 0)
	if len(wanted) == len(sizes)+2 {
		wanted = wanted[2:]
	}
	for i := range w.Axes {
		a := &w.Axes[i]
		whole := tensor.Count(max(a.Size-1, 0), a.Stride) + span(*a) + tensor.Count(extra[i])
		switch {
		case len(wanted) > 0:
			a.Size = tensor.Count(forEachAxis("output_shape", wanted, len(sizes), 0)[i])
			a.Before, _ = s.share(max(whole-a.Size, 0))
		case s.padsItself():
			a.Size = min(tensor.Count(a.Size, a.Stride), whole)
			a.Before, _ = s.share(whole - a.Size)
		default:
			a.Size = whole - a.Before - a.After
		}
		if a.Size < 1 || sizes[i] == 0 {
			tensor.Fail("axis %d of the images has %d pixels, which leaves no result", i, sizes[i])
		}
	}
	return w
}

func (w Window) sizes() (sizes []int) {
	for _, a := range w.Axes {
		sizes = append(sizes, a.Size)
	}
	return sizes
}

func (w Window) taps() int {
	taps := 1
	for _, a := range w.Axes {
		taps = tensor.Count(taps, a.Kernel)
	}
	return taps
}

// Plane returns the last two axes, as the kernels take them.
func (w Window) Plane() conv.Window {
	last := len(w.Axes) - 1
	if last == 0 {
		return conv.Window{X: w.Axes[0]}
	}
	return conv.Window{Y: w.Axes[last-1], X: w.Axes[last]}
}

// depth returns the axes before those two.
func (w Window) depth() Window {
	count := max(len(w.Axes)-2, 0)
	return Window{w.Axes[:count], w.Outputs[:count]}
}

// tapsWithin returns the range of an output's taps that lie from one pixel up to another.
func tapsWithin(a conv.Axis, output, from, to int) (first, end int) {
	start := output*a.Stride - a.Before
	first = (max(from-start, 0) + a.Dilation - 1) / a.Dilation
	return first, max(min((max(to-start, 0)+a.Dilation-1)/a.Dilation, a.Kernel), first)
}

// eachTap calls f on those of an output's taps that lie inside the image. All three are numbered in row-major order.
func (w Window) eachTap(output int, f func(tap, pixel int)) {
	if len(w.Axes) == 0 {
		f(0, 0)
		return
	}
	last := len(w.Axes) - 1
	a, own := w.Axes[last], output%w.Outputs[last]
	first, end := tapsWithin(a, own, 0, a.Size)
	Window{w.Axes[:last], w.Outputs[:last]}.eachTap(output/w.Outputs[last], func(tap, pixel int) {
		for k := first; k < end; k++ {
			f(tap*a.Kernel+k, pixel*a.Size+own*a.Stride-a.Before+k*a.Dilation)
		}
	})
}

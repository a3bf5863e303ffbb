package signal

import (
	"math/bits"
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/ops/elementwise"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
	"github.com/hilo/hilo/nn"
)

// A transform's signals are along the last axis but one. The last has the real part, and perhaps the imaginary one.
type transform struct {
	length            int // A signal is cut to this, or filled with zeros.
	inverse, oneSided bool
}

func dft(n *engine.Node) engine.Plan {
	n.Accept(tensor.Floats, 0)
	n.Accept(tensor.Indices, 1, 2)
	n.Widen()
	inverse, oneSided, givenAxis := n.Bool("inverse", false), n.Bool("onesided", false), -2
	if n.Version() < 20 {
		givenAxis = n.Int("axis", 1)
	}
	return func(c *engine.Call) {
		x := c.Strided(0)
		axis := tensor.Axis(c.Int(2, givenAxis), x.Rank())
		if axis == x.Rank()-1 {
			tensor.Fail("the axis %d of %v is that of the real and imaginary parts", axis, x)
		}
		length := x.Shape[axis]
		if inverse && oneSided {
			length = 2 * (length - 1)
		}
		t := transform{length: c.Int(1, length), inverse: inverse, oneSided: oneSided}
		c.Set(0, t.plan(c, x.Moved(axis, -2)).Moved(-2, axis))
	}
}

func stft(n *engine.Node) engine.Plan {
	n.Accept(tensor.Floats, 0)
	n.Same(0, 2)
	n.Accept(tensor.Indices, 1, 3)
	n.Widen()
	oneSided := n.Bool("onesided", true)
	return func(c *engine.Call) {
		x, window := c.Strided(0), c.Strided(2)
		if x.Rank() == 2 { // ONNX Runtime takes a real signal so, and torch's exporter counts on that.
			x = x.Reshaped(x.Shape[0], x.Shape[1], 1)
		}
		if x.Rank() != 3 {
			tensor.Fail("the signal is %v, where [batch, samples, 1 or 2] is needed", x)
		}
		step, length := c.Int(1, 0), x.Shape[1]
		if window != nil {
			length = window.Len()
		}
		length = c.Int(3, length)
		if window != nil && (window.Rank() != 1 || window.Len() != length) {
			tensor.Fail("the window is %v, for a frame_length of %d", window, length)
		}
		if step < 1 || length < 1 || length > x.Shape[1] {
			tensor.Fail("a signal of %d samples has no frames of %d that are %d apart", x.Shape[1], length, step)
		}
		frames := framesOf(x, length, min(step, x.Shape[1]))
		if window != nil {
			weighted := c.New(x.Type, frames.Shape...)
			frames = elementwise.Binary(c, elementwise.Mul, weighted, frames, window.Reshaped(length, 1))
		}
		c.Set(0, transform{length: length, oneSided: oneSided}.plan(c, frames))
	}
}

// framesOf returns the view [batch, frames, length, parts], in which frames may overlap.
func framesOf(x *tensor.Tensor, length, step int) *tensor.Tensor {
	frames := *x
	frames.Shape = []int{x.Shape[0], (x.Shape[1]-length)/step + 1, length, x.Shape[2]}
	frames.Strides = []int{x.Strides[0], step * x.Strides[1], x.Strides[1], x.Strides[2]}
	tensor.Count(frames.Shape...)
	return &frames
}

func (t transform) plan(c *engine.Call, x *tensor.Tensor) *tensor.Tensor {
	axis := x.Rank() - 2
	parts, shape := x.Shape[axis+1], slices.Clone(x.Shape)
	switch {
	case t.length < 1:
		tensor.Fail("the length %d is not positive", t.length)
	case parts != 1 && parts != 2:
		tensor.Fail("the last axis of %v is neither real nor complex", x)
	case t.oneSided && !t.inverse && parts == 2:
		tensor.Fail("a complex signal has no onesided transform")
	}
	shape[axis], shape[axis+1] = t.length, 2
	used := t.length
	switch {
	case t.oneSided && t.inverse:
		used, shape[axis+1] = t.length/2+1, 1
	case t.oneSided:
		shape[axis] = t.length/2 + 1
	}
	y := c.New(x.Type, shape...)
	if y.Len() == 0 {
		return y
	}
	if x.Len() == 0 {
		c.Clear(y)
		return y
	}
	signals, results := c.Rows(x.Sliced(axis, 0, min(used, x.Shape[axis]), 1), axis), y.AsRows(axis)
	switch {
	case x.Type == tensor.Float64:
		byFFT[float64, float64](c, t, results, signals, parts)
	case parts == 1 && !t.inverse && t.length <= longestProduct && signals.Shape[0] >= max(fewestForProduct, t.length/4):
		t.byProduct(c, results, signals)
	case parts == 1: // numpy, and so ONNX's reference, transforms real signals in float64, and complex ones in their own type.
		byFFT[float32, float64](c, t, results, signals, parts)
	default:
		byFFT[float32, float32](c, t, results, signals, parts)
	}
	return y
}

// For many short real signals, such as the frames of speech, a matrix product on the kernels is faster than an FFT in plain Go.
const longestProduct, fewestForProduct = 512, 32

func (t transform) byProduct(c *engine.Call, results, signals *tensor.Tensor) {
	roots, basis := rootsOfUnity[float32](c, t.length), c.Zeros(tensor.Float32, signals.Shape[1], results.Shape[1])
	m := tensor.Matrix[float32](basis)
	for sample := range m.Rows {
		row, power := m.Row(sample), 0
		for i := 0; i < len(row); i += 2 {
			row[i], row[i+1] = roots[power].re, roots[power].im
			power += sample
			if power >= t.length {
				power -= t.length
			}
		}
	}
	c.Run(func() { nn.MatMul(c.Pool, tensor.Matrix[float32](results), tensor.Matrix[float32](signals), m) })
}

// byFFT computes in W.
func byFFT[T, W tensor.Real](c *engine.Call, t transform, results, signals *tensor.Tensor, parts int) {
	f, count := newFFT[W](c, t.length), signals.Shape[0]
	lanes := c.Lanes(count, min(f.size, longPass)*bits.Len(uint(f.size)))
	scratch := c.New(tensor.TypeOf[W](), lanes, 2, f.size, 2)
	c.ForLanes(lanes, count, func(lane, lo, hi int) {
		dst, x := tensor.Matrix[T](results), tensor.Matrix[T](signals)
		buffers := numbersOf(tensor.Data[W](scratch))[2*lane*f.size:]
		values, spare := buffers[:f.size], buffers[f.size:][:f.size]
		for i := lo; i < hi; i++ {
			if i%16 == 0 {
				c.CheckContext()
			}
			load(t, values[:t.length], x.Row(i), parts)
			store(t, dst.Row(i), f.transform(values, spare))
		}
	})
}

// load conjugates a signal for the inverse, which is the conjugate of the conjugate's transform, over the length.
func load[T, W tensor.Real](t transform, values []number[W], signal []T, parts int) {
	clear(values[len(signal)/parts:])
	for i := range len(signal) / parts {
		switch {
		case parts == 1:
			values[i] = number[W]{re: W(signal[i])}
		case t.inverse:
			values[i] = number[W]{W(signal[2*i]), -W(signal[2*i+1])}
		default:
			values[i] = number[W]{W(signal[2*i]), W(signal[2*i+1])}
		}
	}
	if t.inverse && t.oneSided {
		for i := t.length/2 + 1; i < t.length; i++ {
			values[i] = values[t.length-i].conjugate()
		}
	}
}

func store[T, W tensor.Real](t transform, dst []T, values []number[W]) {
	scale := 1 / W(t.length)
	if t.inverse && t.oneSided {
		for i := range dst {
			dst[i] = T(values[i].re * scale)
		}
		return
	}
	for i, value := range values[:len(dst)/2] {
		if t.inverse {
			value = value.conjugate().scaled(scale)
		}
		dst[2*i], dst[2*i+1] = T(value.re), T(value.im)
	}
}

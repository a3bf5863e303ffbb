package image

import (
	"math"
	"slices"

	"github.com/hilo/hilo/conv"
	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/exact"
	"github.com/hilo/hilo/infer/onnx/internal/ops/elementwise"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

type poolKind int

const (
	maxPool poolKind = iota
	meanPool
	normPool
)

type pool struct {
	kind         poolKind
	countPadding bool
	power        float64
	columnMajor  bool // of the Indices
}

func pooling(kind poolKind, global bool) func(*engine.Node) engine.Plan {
	return func(n *engine.Node) engine.Plan {
		p, stored, types := pool{kind: kind}, n.Type(0), tensor.Floats
		var sliding Sliding
		if !global {
			n.Require("kernel_shape")
			sliding = ReadSliding(n)
			sliding.ceil = n.Bool("ceil_mode", false)
		}
		switch {
		case kind == normPool:
			p.power = float64(n.Int("p", 2))
		case kind == meanPool && !global:
			p.countPadding = n.Bool("count_include_pad", false)
		case kind == maxPool && !global:
			p.columnMajor, types = n.Bool("storage_order", false), slices.Concat(tensor.Floats, tensor.Bytes)
			n.Result(tensor.Int64, 1)
		}
		n.Accept(types, 0)
		// A window may then reach past the padding. PyTorch's models need that part left out of the count, and have
		// no dilation. With one, ONNX's reference counts it and ONNX Runtime doesn't, so no result is right.
		if p.countPadding && sliding.ceil && slices.ContainsFunc(sliding.dilations, func(d int) bool { return d > 1 }) {
			n.Refuse("with ceil_mode, count_include_pad and dilations together")
		}
		return func(c *engine.Call) {
			x := c.Strided(0)
			needImages(x)
			var w Window
			shape := slices.Concat(x.Shape[:2], slices.Repeat([]int{1}, x.Rank()-2))
			if global {
				pixels := tensor.Count(x.Shape[2:]...)
				x = c.Reshaped(x, x.Shape[0], x.Shape[1], pixels)
				w = Window{[]conv.Axis{{Size: pixels, Kernel: max(pixels, 1), Stride: 1, Dilation: 1, After: max(1-pixels, 0)}}, []int{1}}
			} else {
				w = sliding.On(x.Shape[2:], sliding.kernel)
				copy(shape[2:], w.Outputs)
			}
			var y *tensor.Tensor
			if stored == tensor.Float64 || kind == normPool || len(w.Axes) > 2 || c.Wants(1) {
				y = p.byDefinition(c, doubles(c, x), w)
			} else {
				y = p.byKernel(c, elementwise.Cast(c, x, tensor.Float32), w)
			}
			c.Set(0, elementwise.Cast(c, y, stored).Reshaped(shape...))
		}
	}
}

func (p pool) byKernel(c *engine.Call, x *tensor.Tensor, w Window) *tensor.Tensor {
	y, dst := NewImages(c, tensor.Float32, x.Shape[0], x.Shape[1], w.Outputs)
	src, plane := Pixels(c, x), w.Plane()
	c.Run(func() {
		if p.kind == maxPool {
			conv.MaxPool(c.Pool, tensor.Matrix[float32](dst), tensor.Matrix[float32](src), plane)
		} else {
			options := conv.MeanPoolOptions{CountPadding: p.countPadding}
			conv.MeanPool(c.Pool, tensor.Matrix[float32](dst), tensor.Matrix[float32](src), plane, options)
		}
	})
	return y
}

// byDefinition also sets the Indices.
func (p pool) byDefinition(c *engine.Call, x *tensor.Tensor, w Window) *tensor.Tensor {
	y := c.New(tensor.Float64, slices.Concat(x.Shape[:2], w.Outputs)...)
	var indices *tensor.Tensor
	if c.Wants(1) {
		indices = c.Out(1, tensor.Int64, y.Shape...)
	}
	outputs, pixels := tensor.Count(w.Outputs...), tensor.Count(x.Shape[2:]...)
	c.For(y.Len(), 20+8*min(w.taps(), pixels), func(lo, hi int) {
		results, values := tensor.Data[float64](y), tensor.Data[float64](x)
		for i := lo; i < hi; i++ {
			image := values[i/outputs*pixels:][:pixels]
			if p.kind != maxPool {
				results[i] = p.sum(image, w, i%outputs)
				continue
			}
			best, at := math.Inf(-1), -1
			w.eachTap(i%outputs, func(_, pixel int) {
				if value := image[pixel]; at < 0 || best == best && !(value <= best) {
					best, at = value, pixel
				}
			})
			results[i] = best
			if indices != nil {
				tensor.Data[int64](indices)[i] = int64(i/outputs*pixels + p.numbered(at, x.Shape[2:]))
			}
		}
	})
	return y
}

func (p pool) numbered(pixel int, sizes []int) int {
	if !p.columnMajor || pixel < 0 {
		return pixel
	}
	number := 0
	for _, size := range slices.Backward(sizes) {
		number, pixel = number*size+pixel%size, pixel/size
	}
	return number
}

func (p pool) sum(image []float64, w Window, output int) float64 {
	sum, count := 0.0, 0.0
	w.eachTap(output, func(_, pixel int) {
		if p.kind == normPool {
			sum += exact.Pow(math.Abs(image[pixel]), p.power)
		} else {
			sum, count = sum+image[pixel], count+1
		}
	})
	if p.kind == normPool {
		return exact.Pow(sum, 1/p.power)
	}
	if p.countPadding {
		count = 1
		for i, a := range slices.Backward(w.Axes) {
			first, end := tapsWithin(a, output%w.Outputs[i], -a.Before, a.Size+a.After)
			count, output = count*float64(end-first), output/w.Outputs[i]
		}
	}
	return sum / count
}

func maxUnpool(n *engine.Node) engine.Plan {
	n.Accept(tensor.Floats, 0)
	n.Accept(tensor.Set{tensor.Int64}, 1, 2)
	n.Require("kernel_shape")
	sliding := ReadSliding(n)
	return func(c *engine.Call) {
		x, indices := c.In(0), c.In(1)
		needImages(x)
		if !slices.Equal(x.Shape, indices.Shape) {
			tensor.Fail("the indices %v are not those of %v", indices.Shape, x)
		}
		shape := c.Ints(2)
		if shape == nil {
			shape = slices.Concat(x.Shape[:2], sliding.spreading(x.Shape[2:], sliding.kernel, nil, nil).sizes())
		}
		y, size := c.Out(0, x.Type, shape...), x.Type.Size()
		c.Clear(y)
		c.Run(func() {
			to, from, count := y.Raw(), x.Raw(), int64(y.Len())
			for i, index := range tensor.Data[int64](indices) {
				if index < 0 || index >= count {
					tensor.Fail("the index %d is out of range for %v", index, y)
				}
				copy(to[int(index)*size:][:size], from[i*size:])
			}
		})
	}
}

// localResponse sums the squares of neighbouring channels, which are a signal of their own at each pixel.
func localResponse(n *engine.Node) engine.Plan {
	n.Accept(tensor.Floats, 0)
	n.Widen()
	size, alpha, beta, bias := n.Int("size", 0), n.Float("alpha", 1e-4), n.Float("beta", 0.75), n.Float("bias", 1)
	if size < 1 || size > 1<<24 {
		n.Refuse("with a size of %d", size)
	}
	return func(c *engine.Call) {
		x := c.Strided(0)
		if x.Rank() < 2 {
			tensor.Fail("%v has no channels", x)
		}
		term, p := elementwise.Of(x), pool{kind: meanPool, countPadding: true}
		squares := c.Reshaped(term.Mul(term).Compute(c), x.Shape[0], x.Shape[1], tensor.Count(x.Shape[2:]...)).Moved(1, 2)
		channels := conv.Axis{Size: x.Shape[1], Kernel: size, Stride: 1, Dilation: 1, Before: (size - 1) / 2, After: size / 2}
		w := Window{[]conv.Axis{channels}, x.Shape[1:2]}
		var means *tensor.Tensor
		if x.Type == tensor.Float64 {
			means = p.byDefinition(c, c.Contiguous(squares), w)
		} else {
			means = p.byKernel(c, squares, w)
		}
		base := elementwise.Of(means.Moved(2, 1).Reshaped(x.Shape...)).Mul(term.Constant(float64(alpha))).Add(term.Constant(float64(bias)))
		c.Set(0, term.Mul(base.Log().Mul(term.Constant(float64(-beta))).Exp()).Compute(c))
	}
}

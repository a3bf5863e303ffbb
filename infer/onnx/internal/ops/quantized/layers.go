package quantized

import (
	"fmt"
	"slices"

	"github.com/hilo/hilo/conv"
	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/ops/image"
	"github.com/hilo/hilo/infer/onnx/internal/ops/linear"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/quant"
)

// inputs says where an operator has each of these. x is 0 and the weights are 1.
type inputs struct {
	result                                       tensor.Type
	xScale, wScale, xZero, wZero, bias, residual int
}

const none = 99

var (
	integerInputs = inputs{tensor.Int32, none, none, 2, 3, none, none}
	layerInputs   = inputs{tensor.Float32, 2, 3, 4, 5, 6, 7}
)

// codes are a quantized tensor. The scale and the zero point may be nil.
type codes struct{ data, scale, zero *tensor.Tensor }

// read returns the activation.
func (in inputs) read(n *engine.Node) nn.LinearOptions {
	n.Accept(tensor.Bytes, 0, 1)
	n.Accept(tensor.Set{tensor.Float32}, in.xScale, in.wScale, in.bias, in.residual)
	n.Same(0, in.xZero)
	n.Same(1, in.wZero)
	n.Result(in.result, 0)
	return engine.Attribute(n, "activation", nn.LinearOptions{})
}

func (in inputs) left(c *engine.Call) codes {
	return codes{c.Strided(0), c.In(in.xScale), c.In(in.xZero)}
}
func (in inputs) right(c *engine.Call) codes { return codes{c.In(1), c.In(in.wScale), c.In(in.wZero)} }

// check fails unless the scale and the zero point are for the whole tensor, or for each of so many rows or columns.
func (q codes) check(count int) {
	for _, t := range []*tensor.Tensor{q.scale, q.zero} {
		if t != nil && t.Len() != 1 && (t.Len() != count || count == 0 || slices.Max(t.Shape) != count) {
			tensor.Fail("%v has scales or zero points of %v, where 1 or %d are supported", q.data, t.Shape, count)
		}
	}
}

type sum interface{ int32 | float32 }

// forTypes picks among functions of the result's type and x's.
func forTypes[F any](result, x tensor.Type, intOfSigned, intOfUnsigned, floatOfSigned, floatOfUnsigned F) F {
	if result == tensor.Int32 {
		return forByte(x, intOfSigned, intOfUnsigned)
	}
	return forByte(x, floatOfSigned, floatOfUnsigned)
}

func product(in inputs) func(*engine.Node) engine.Plan {
	return func(n *engine.Node) engine.Plan {
		activation, transposed := in.read(n), n.Bool("transB", false)
		var packed **nn.PackedBytes
		if w := n.Constant(1); w != nil && len(w.Shape) == 2 {
			pack := forByte(w.Type, packMatrix[int8], packMatrix[uint8])
			packed = engine.Pack(n, fmt.Sprint(transposed), func(pool *nn.Pool, t []*tensor.Tensor) *nn.PackedBytes {
				return pack(pool, codes{t[0], t[1], t[2]}, transposed)
			}, 1, in.wScale, in.wZero)
		}
		return func(c *engine.Call) {
			x, e := in.left(c), linear.Ending{Bias: c.Strided(in.bias), Residual: c.Strided(in.residual), Activation: activation}
			if packed == nil {
				c.Set(0, e.Apply(c, multiplyVariables(c, in.result, x, in.right(c), transposed)))
				return
			}
			outputs, depth := (*packed).Dims()
			if x.data.Rank() > 2 {
				x.check(1)
			}
			layer := linear.NewLayer(c, x.data, in.result, depth, outputs, e)
			x.check(layer.X.Shape[0])
			forTypes(in.result, x.data.Type, multiply[int32, int8], multiply[int32, uint8], multiply[float32, int8], multiply[float32, uint8])(
				c, layer, x, *packed)
			c.Set(0, layer.Finish(c, layer.Result))
		}
	}
}

func packMatrix[W quant.Byte](pool *nn.Pool, w codes, transposed bool) *nn.PackedBytes {
	if transposed {
		w.check(w.data.Shape[0])
		return nn.PackBytes(pool, tensor.Matrix[W](w.data), affineOf[W](w.scale, w.zero))
	}
	w.check(w.data.Shape[1])
	return nn.PackBytesTransposed(pool, tensor.Matrix[W](w.data), affineOf[W](w.scale, w.zero))
}

func multiply[D sum, X quant.Byte](c *engine.Call, l *linear.Layer, x codes, w *nn.PackedBytes) {
	c.Run(func() {
		nn.LinearBytes(c.Pool, tensor.Matrix[D](l.Dst), tensor.Matrix[X](l.X), affineOf[X](x.scale, x.zero), w, l.Options())
	})
}

func multiplyVariables(c *engine.Call, result tensor.Type, a, b codes, transposed bool) *tensor.Tensor {
	if transposed {
		b.data = b.data.Moved(-1, -2)
	}
	p := linear.NewBatch(c, a.data, b.data, result, false)
	if a.data.Rank() > 2 {
		a.check(1)
	}
	a.check(p.A.Shape[p.A.Rank()-2])
	b.check(p.B.Shape[p.B.Rank()-1])
	forTypes(result, a.data.Type, batch[int32, int8], batch[int32, uint8], batch[float32, int8], batch[float32, uint8])(c, p, a, b)
	return p.Result
}

func batch[D sum, A quant.Byte](c *engine.Call, p *linear.Batch, a, b codes) {
	forByte(b.data.Type, multiplyEach[D, A, int8], multiplyEach[D, A, uint8])(c, p, a, b)
}

func multiplyEach[D sum, A, B quant.Byte](c *engine.Call, p *linear.Batch, a, b codes) {
	p.Each(c, func(y, left, right int) {
		nn.MatMulBytes(c.Pool, linear.MatrixAt[D](p.Y, y), linear.MatrixAt[A](p.A, left), affineOf[A](a.scale, a.zero),
			linear.MatrixAt[B](p.B, right), affineOf[B](b.scale, b.zero), nn.LinearOptions{})
	})
}

func convolution(in inputs) func(*engine.Node) engine.Plan {
	return func(n *engine.Node) engine.Plan {
		activation, sliding, groups := in.read(n), image.ReadSliding(n), n.Int("group", 1)
		pack := forByte(n.Type(1), packFilter[int8], packFilter[uint8])
		if w := n.Constant(1); w != nil {
			checkKernel(w.Shape, groups)
		}
		packed := engine.Pack(n, fmt.Sprint(groups), func(_ *nn.Pool, t []*tensor.Tensor) *conv.ByteFilter {
			return pack(codes{t[0], t[1], t[2]}, groups)
		}, 1, in.wScale, in.wZero)

		return func(c *engine.Call) {
			x, weights, filter := in.left(c), c.Shape(1), packed
			e := linear.Ending{Bias: c.In(in.bias), Residual: c.Strided(in.residual), Activation: activation}
			channels, outputs := checkKernel(weights, groups)
			image.CheckLayer(x.data, weights, channels, outputs, e.Bias)
			x.check(1)
			if filter == nil {
				filter = new(*conv.ByteFilter)
				w := in.right(c)
				c.Run(func() { *filter = pack(w, groups) })
			}
			window := sliding.On(x.data.Shape[2:], weights[2:])
			y, dst := image.NewImages(c, in.result, x.data.Shape[0], outputs, window.Outputs)
			x.data = image.Pixels(c, x.data)
			steps, plane := image.NewSteps(c, y, e), window.Plane()
			apply := forTypes(in.result, x.data.Type, convolve[int32, int8], convolve[int32, uint8], convolve[float32, int8], convolve[float32, uint8])
			c.Run(func() { apply(c.Pool, dst, x, *filter, plane, steps.Options()) })
			c.Set(0, steps.Finish(c, y))
		}
	}
}

func checkKernel(weights []int, groups int) (in, out int) {
	if len(weights) > 4 {
		tensor.Fail("the weights %v have more than two dimensions of pixels", weights)
	}
	return image.Channels(weights, groups)
}

func packFilter[W quant.Byte](w codes, groups int) *conv.ByteFilter {
	shape := w.data.Shape
	w.check(shape[0])
	ky, kx := tensor.Count(shape[2:len(shape)-1]...), shape[len(shape)-1]
	return conv.PackBytes(tensor.Matrix[W](w.data.AsRows(1)), affineOf[W](w.scale, w.zero), ky, kx, groups)
}

func convolve[D sum, X quant.Byte](pool *nn.Pool, dst *tensor.Tensor, x codes, f *conv.ByteFilter, w conv.Window, o conv.Options) {
	conv.ConvolveBytes(pool, tensor.Matrix[D](dst), tensor.Matrix[X](x.data), affineOf[X](x.scale, x.zero), f, w, o)
}

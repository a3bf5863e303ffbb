package quantized

import (
	"github.com/hilo/hilo/conv"
	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/ops/image"
	"github.com/hilo/hilo/infer/onnx/internal/ops/linear"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/quant"
)

func convolution(o operands) func(*engine.Node) engine.Plan {
	return func(n *engine.Node) engine.Plan {
		activation, sliding, groups := o.read(n), image.ReadSliding(n), n.Int("group", 1)
		if w := n.Constant(1); w != nil {
			checkKernel(w.Shape, groups)
		}
		pack := forByte(n.Type(1), packFilter[int8], packFilter[uint8])
		packed := packWeights(n, o, groups, func(_ *nn.Pool, w codes) *conv.ByteFilter { return pack(w, groups) })
		apply := forTypes(o.result, n.Type(0),
			convolve[int32, int8], convolve[int32, uint8], convolve[float32, int8], convolve[float32, uint8])

		return func(c *engine.Call) {
			x, weights, filter := o.left(c), c.Shape(1), packed
			e := linear.Ending{Bias: c.In(biasInput), Residual: c.Strided(residualInput), Activation: activation}
			channels, outputs := checkKernel(weights, groups)
			image.CheckLayer(x.data, weights, channels, outputs, e.Bias)
			x.check(1)
			if filter == nil {
				filter = new(*conv.ByteFilter)
				w := o.right(c)
				c.Run(func() { *filter = pack(w, groups) })
			}
			window := sliding.On(x.data.Shape[2:], weights[2:])
			y, dst := image.NewImages(c, o.result, x.data.Shape[0], outputs, window.Outputs)
			x.data = image.Pixels(c, x.data)
			steps, plane := image.NewSteps(c, y, e), window.Plane()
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

package main

import (
	"cmp"
	"fmt"
	"math"

	"github.com/hilo/hilo/conv"
	"github.com/hilo/hilo/nn"
)

func init() { register(family{14, "conv", "Convolution", convWorks}) }

func convWorks(add addWork) {
	for _, model := range []struct {
		mean   *mean
		layers []convLayer
	}{{&mean{"ResNet-50", 1.2}, resNet50()}, {&mean{"MobileNetV2", 1.2}, mobileNetV2()}, {&mean{"Whisper", 1.2}, whisperStem()}} {
		for _, l := range model.layers {
			add(model.mean.name+" "+l.String(), func(b *bench) {
				l.work(0.9)(b)
				b.mean = model.mean
			})
		}
	}
	for _, l := range vocoder() {
		add("vocoder "+l.String(), l.work(1.3))
	}
	for _, l := range []convLayer{
		{size: 28, in: 128, out: 64, kernel: 2, stride: 2, transposed: true},
		{size: 16, in: 256, out: 128, kernel: 4, stride: 2, transposed: true},
		{size: 32, in: 64, out: 64, kernel: 4, stride: 2, groups: 64, transposed: true},
	} {
		add("decoder "+l.String(), l.work(noTarget))
	}
	for _, l := range resNet50() {
		if l.kernel == 3 && l.stride == 1 {
			add("beside MatMul, "+l.String(), l.besideProduct)
		}
	}
	for _, l := range []convLayer{
		{size: 56, in: 64, out: 64, kernel: 3},
		{size: 56, in: 64, out: 256, kernel: 1},
		{size: 14, in: 256, out: 1024, kernel: 1},
		{size: 112, in: 16, out: 96, kernel: 1},
		{size: 28, in: 192, out: 32, kernel: 1},
		{size: 28, in: 192, out: 192, kernel: 3, groups: 192},
	} {
		add("epilogue, "+l.String(), l.epilogueCost)
	}
	for _, l := range []convLayer{
		{size: 224, in: 3, out: 64, kernel: 7, stride: 2},
		{size: 56, in: 64, out: 64, kernel: 3},
		{size: 14, in: 256, out: 256, kernel: 3},
		{size: 7, in: 512, out: 512, kernel: 3},
		{size: 56, in: 64, out: 256, kernel: 1},
		{size: 7, in: 2048, out: 512, kernel: 1},
		{signal: true, size: 3000, in: 80, out: 384, kernel: 3},
		{signal: true, size: 800, in: 128, out: 64, kernel: 16, stride: 8, transposed: true},
	} {
		add("two workers, "+l.String(), l.twoWorkers)
	}
	for _, name := range []string{"half zeros", "a peak in every tile", "NaNs"} {
		add("unfriendly, "+name, func(b *bench) { unfriendlyImage(b, name) })
	}
}

// A convLayer takes one square image or one signal. Its padding keeps the size, but for the stride.
type convLayer struct {
	size, in, out, kernel    int
	stride, dilation, groups int // 0 means 1
	activation               nn.Activation
	signal, transposed       bool
	residual                 bool
}

func (l convLayer) String() string {
	name := fmt.Sprintf("%dx%d, %d to %d, at %d", l.kernel, l.kernel, l.in, l.out, l.size)
	if l.signal {
		name = fmt.Sprintf("%d taps, %d to %d, at %d", l.kernel, l.in, l.out, l.size)
	}
	if l.groups > 1 {
		name = "depthwise " + name
	}
	if l.transposed {
		name = "transposed " + name
	}
	if l.stride > 1 {
		name += fmt.Sprint(", stride ", l.stride)
	}
	if l.dilation > 1 {
		name += fmt.Sprint(", dilation ", l.dilation)
	}
	return name
}

// window has every field filled in. A transposed layer's has the same numbers.
func (l convLayer) window() conv.Window {
	a := conv.Axis{Size: l.size, Kernel: l.kernel, Stride: cmp.Or(l.stride, 1), Dilation: cmp.Or(l.dilation, 1)}
	a.Before = l.kernel / 2 * a.Dilation
	if l.transposed {
		a.Before = (l.kernel - a.Stride) / 2
	}
	a.After = a.Before
	if l.signal {
		return conv.Window{Y: conv.Axis{Size: 1, Kernel: 1, Stride: 1, Dilation: 1}, X: a}
	}
	return conv.Window{Y: a, X: a}
}

func transposedAxis(a conv.Axis) conv.TransposedAxis {
	return conv.TransposedAxis{Size: a.Size, Kernel: a.Kernel, Stride: a.Stride, Dilation: a.Dilation, Before: a.Before, After: a.After}
}

// A convCall is a layer with its buffers.
type convCall struct {
	dst, x   []float32
	options  conv.Options
	convolve func(*nn.Pool, conv.Options)
}

func (c convCall) on(p *nn.Pool) func() { return func() { c.convolve(p, c.options) } }

func (l convLayer) prepare(b *bench) (c convCall) {
	w, groups := l.window(), cmp.Or(l.groups, 1)
	spread := conv.TransposedWindow{Y: transposedAxis(w.Y), X: transposedAxis(w.X)}
	height, width, rows, cols := w.Y.Outputs(), w.X.Outputs(), l.out, l.in/groups
	windows, taps := height*width, w.Y.Kernel*w.X.Kernel
	if l.transposed {
		height, width, rows, cols = spread.Y.Outputs(), spread.X.Outputs(), l.in, l.out/groups
		windows = w.Y.Size * w.X.Size
	}
	b.countFlops(2 * float64(windows) * float64(rows*cols*taps))
	b.sampleTime = layerSample
	dst := matrix(zeros[float32](b, "dst", 1, height, width, l.out), l.out)
	c.dst, c.x = dst.Data, input[float32](b, "x", 1, w.Y.Size, w.X.Size, l.in)
	weights := matrix(input[float32](b, "w", rows, cols, w.Y.Kernel, w.X.Kernel), cols*taps)
	c.options = conv.Options{Bias: input[float32](b, "bias", l.out), Activation: l.activation}
	if l.residual {
		c.options.Residual = matrix(input[float32](b, "residual", 1, height, width, l.out), l.out)
	}
	x := matrix(c.x, l.in)
	if l.transposed {
		f := conv.PackTransposed(weights, spread, groups)
		c.convolve = func(p *nn.Pool, o conv.Options) { conv.ConvolveTransposed(p, dst, x, f, spread, o) }
	} else {
		f := conv.Pack(weights, w.Y.Kernel, w.X.Kernel, groups)
		c.convolve = func(p *nn.Pool, o conv.Options) { conv.Convolve(p, dst, x, f, w, o) }
	}
	return c
}

// work holds the layer, with its bias, residual and activation, to the faster peer.
func (l convLayer) work(target float64) func(*bench) {
	return func(b *bench) {
		b.hilo(l.prepare(b).on(nil))
		b.againstFaster(target, b.onnx(l.onnxGraph()), b.torchOnImages("run = "+l.torchLayer(), "run()"))
	}
}

func (l convLayer) onnxGraph() string {
	w, operator := l.window(), "Conv"
	if l.transposed {
		operator = "ConvTranspose"
	}
	graph := fmt.Sprintf("op.%s(image(x), w, bias, pads=[%d, %d] * 2, strides=[%d, %d], dilations=[%d, %d], group=%d)",
		operator, w.Y.Before, w.X.Before, w.Y.Stride, w.X.Stride, w.Y.Dilation, w.X.Dilation, cmp.Or(l.groups, 1))
	if l.residual {
		graph = "op.Add(" + graph + ", image(residual))"
	}
	switch l.activation {
	case nn.WithReLU:
		return "op.Relu(" + graph + ")"
	case nn.WithReLU6:
		return "op.Clip(" + graph + ", numpy.float32(0), numpy.float32(6))"
	}
	return graph
}

func (l convLayer) torchLayer() string {
	w := l.window()
	sizes := fmt.Sprintf("padding=[%d, %d], stride=[%d, %d], dilation=[%d, %d], groups=%d",
		w.Y.Before, w.X.Before, w.Y.Stride, w.X.Stride, w.Y.Dilation, w.X.Dilation, cmp.Or(l.groups, 1))
	if l.transposed {
		return "transposed_convolution(image(x), w, bias, output_padding=[0, 0], " + sizes + ")"
	}
	residual, activation := "None", map[nn.Activation]string{nn.WithReLU: "relu", nn.WithReLU6: "relu6"}[l.activation]
	if l.residual {
		residual = "image(residual)"
	}
	return fmt.Sprintf("convolution(image(x), w, bias, %s, %q, %s)", residual, activation, sizes)
}

// besideProduct compares rates, in the FLOPs of direct sums.
func (l convLayer) besideProduct(b *bench) {
	const n = 1024
	b.hilo(l.prepare(b).on(nil))
	square := func(name string) []float32 { return input[float32](b, name, n, n) }
	product := b.ourselves("", product{n, square("product"), square("left"), square("right")}.on(nil))
	b.against(0.9, peer{"MatMul 1024 cubed's rate", true, func() (float64, error) {
		t, err := product.nanoseconds()
		return t * b.amount / (2 * n * n * n), err
	}})
}

func (l convLayer) epilogueCost(b *bench) {
	l.residual, l.activation = true, nn.WithReLU6
	c := l.prepare(b)
	b.hilo(c.on(nil))
	b.against(1/1.05, b.ourselves("no bias, residual or ReLU6", func() { c.convolve(nil, conv.Options{}) }))
	if l.groups > 1 { // It has so little arithmetic that the epilogue's parts are worth telling apart.
		b.against(noTarget, b.ourselves("no residual", func() {
			c.convolve(nil, conv.Options{Bias: c.options.Bias, Activation: l.activation})
		}))
		b.against(noTarget, yardstick("a bare read of the residual", b.bareMove(c.dst[:0], c.options.Residual.Data, 1)))
	}
}

func (l convLayer) twoWorkers(b *bench) {
	c := l.prepare(b)
	b.hilo(c.on(b.newPool(2)))
	b.against(1.8, b.ourselves("one worker", c.on(nil)))
	b.sampleTime = longSample // for the system to move a waking thread to its own core
}

// unfriendlyImage has tiles that Winograd's method must leave to direct sums.
func unfriendlyImage(b *bench, kind string) {
	l := convLayer{size: 28, in: 128, out: 128, kernel: 3}
	c := l.prepare(b)
	for pixel := range l.size * l.size {
		row, col, channels := pixel/l.size, pixel%l.size, c.x[pixel*l.in:][:l.in]
		switch {
		case kind == "half zeros" && col > row:
			clear(channels)
		case kind == "a peak in every tile" && row%4 == 0 && col%4 == 0:
			channels[0] = 1e6
		case kind == "NaNs":
			channels[0] = float32(math.NaN())
		}
	}
	b.hilo(c.on(nil))
	b.against(noTarget, b.onnx(l.onnxGraph()))
	b.markOtherWork() // The test's tolerances suit only ordinary values.
}

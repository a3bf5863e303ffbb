package main

import (
	"fmt"
	"math"

	"github.com/hilo/hilo/conv"
	"github.com/hilo/hilo/nn"
)

func init() { register(family{15, "spatial", "Depthwise layers, pooling and resizing", spatialWorks}) }

const spatialTarget = 1.1

func spatialWorks(add addWork) {
	depthwise := func(size, channels, kernel, stride int) convLayer {
		return convLayer{size: size, in: channels, out: channels, groups: channels, kernel: kernel, stride: stride}
	}
	for _, kernel := range []int{3, 5, 7} {
		for _, l := range []convLayer{
			depthwise(112, 32, kernel, 1), depthwise(28, 240, kernel, 1), depthwise(7, 960, kernel, 1),
			depthwise(112, 96, kernel, 2), depthwise(14, 576, kernel, 2),
		} {
			add(l.String(), l.besideMove)
		}
	}
	for _, l := range []convLayer{
		depthwise(28, 116, 3, 1),
		depthwise(224, 3, 5, 1),
		{size: 33, in: 256, out: 256, groups: 256, kernel: 3, dilation: 2},
		{signal: true, size: 500, in: 512, out: 512, groups: 512, kernel: 31},
		{signal: true, size: 512, in: 1536, out: 1536, groups: 1536, kernel: 4},
	} {
		add(l.String(), l.work(noTarget))
	}
	for _, l := range []poolLayer{
		{size: 112, channels: 64, kernel: 3, stride: 2, padding: 1},
		{size: 224, channels: 128, kernel: 3, stride: 2, padding: 1},
		{size: 56, channels: 256, kernel: 2, stride: 2},
		{size: 28, channels: 64, kernel: 2, stride: 2},
		{size: 28, channels: 192, kernel: 3, stride: 1, padding: 1},
		{size: 20, channels: 256, kernel: 5, stride: 1, padding: 2},
		{size: 448, channels: 3, kernel: 2, stride: 2},
		{mean: true, size: 56, channels: 128, kernel: 2, stride: 2},
		{mean: true, size: 35, channels: 192, kernel: 3, stride: 1, padding: 1},
		{mean: true, size: 448, channels: 1, kernel: 2, stride: 2},
		{mean: true, size: 7, channels: 2048, kernel: 7, stride: 1},
		{mean: true, size: 14, channels: 672, kernel: 14, stride: 1},
		{mean: true, size: 112, channels: 32, kernel: 112, stride: 1},
	} {
		add(l.String(), l.work)
	}
	for _, l := range []resizeLayer{
		{from: 20, to: 40, channels: 256, nearest: true},
		{from: 80, to: 160, channels: 64, nearest: true},
		{from: 256, to: 512, channels: 1, nearest: true},
		{from: 512, to: 224, channels: 3, nearest: true},
		{from: 32, to: 64, channels: 128},
		{from: 64, to: 256, channels: 21},
		{from: 64, to: 32, channels: 128},
		{from: 64, to: 48, channels: 128},
		{from: 160, to: 640, channels: 1},
		{from: 640, to: 224, channels: 3},
		{from: 224, to: 512, channels: 3},
	} {
		add(l.String(), l.work)
	}
	for _, value := range []float64{math.NaN(), math.Inf(-1), math.Copysign(0, -1)} {
		l := poolLayer{size: 56, channels: 64, kernel: 3, stride: 2, padding: 1}
		add(fmt.Sprint("unfriendly, ", l, ", a channel of ", value), func(b *bench) { l.unfriendly(b, float32(value)) })
	}
	for _, l := range []convLayer{depthwise(112, 144, 3, 1), depthwise(56, 192, 7, 1)} {
		add("two workers, "+l.String(), func(b *bench) {
			c := l.prepare(b)
			b.sharedBesideMove(c.dst, c.x, func(p *nn.Pool) { c.convolve(p, c.options) })
		})
	}
	for _, l := range []interface {
		fmt.Stringer
		prepare(*bench) (result, pixels []float32, run func(*nn.Pool))
	}{
		poolLayer{size: 224, channels: 64, kernel: 3, stride: 2, padding: 1},
		poolLayer{mean: true, size: 448, channels: 32, kernel: 448, stride: 1},
		resizeLayer{from: 512, to: 1024, channels: 3},
	} {
		add("two workers, "+l.String(), func(b *bench) {
			dst, x, run := l.prepare(b)
			if len(dst) < len(x)/4 { // A global mean writes next to nothing.
				dst = dst[:0]
			}
			b.sharedBesideMove(dst, x, run)
		})
	}
}

// besideMove is work, with what a depthwise layer's memory alone would take.
func (l convLayer) besideMove(b *bench) {
	c := l.prepare(b)
	b.hilo(c.on(nil))
	b.againstFaster(spatialTarget, b.onnx(l.onnxGraph()), b.torchOnImages("run = "+l.torchLayer(), "run()"))
	b.against(noTarget, b.bareMove(c.dst, c.x, 1))
}

// sharedBesideMove also shows what a second thread gains when it only moves the bytes.
func (b *bench) sharedBesideMove(dst, x []float32, run func(*nn.Pool)) {
	pool := b.newPool(2)
	b.hilo(func() { run(pool) })
	b.against(1.8, b.ourselves("one worker", func() { run(nil) }))
	b.against(noTarget, b.bareMove(dst, x, 1), yardstick("a bare move on two threads", b.bareMove(dst, x, 2)))
	b.sampleTime = longSample
}

// A poolLayer takes one square image.
type poolLayer struct {
	size, channels, kernel, stride, padding int
	mean                                    bool
}

func (l poolLayer) String() string {
	kind := map[bool]string{false: "max", true: "mean"}[l.mean]
	if l.kernel == l.size {
		return fmt.Sprintf("global %s of %d, at %d", kind, l.channels, l.size)
	}
	return fmt.Sprintf("%s %dx%d of %d, at %d, stride %d", kind, l.kernel, l.kernel, l.channels, l.size, l.stride)
}

func (l poolLayer) prepare(b *bench) (result, pixels []float32, run func(*nn.Pool)) {
	a := conv.Axis{Size: l.size, Kernel: l.kernel, Stride: l.stride, Before: l.padding, After: l.padding}
	dst := matrix(zeros[float32](b, "dst", 1, a.Outputs(), a.Outputs(), l.channels), l.channels)
	x, w := matrix(input[float32](b, "x", 1, l.size, l.size, l.channels), l.channels), conv.Window{Y: a, X: a}
	b.countBytes(4 * float64(len(x.Data)+len(dst.Data)))
	b.sampleTime = layerSample
	if l.mean {
		return dst.Data, x.Data, func(p *nn.Pool) { conv.MeanPool(p, dst, x, w, conv.MeanPoolOptions{}) }
	}
	return dst.Data, x.Data, func(p *nn.Pool) { conv.MaxPool(p, dst, x, w) }
}

func (l poolLayer) work(b *bench) {
	dst, x, run := l.prepare(b)
	b.hilo(func() { run(nil) })
	b.againstFaster(spatialTarget, b.onnx(l.onnxGraph()), b.torchOnImages("x = image(x)", l.torchCall()))
	if l.stride == 2 {
		b.against(noTarget, b.bareMove(dst, x, 1))
	}
}

func (l poolLayer) onnxGraph() string {
	sizes := fmt.Sprintf("kernel_shape=[%d] * 2, strides=[%d] * 2, pads=[%d] * 4", l.kernel, l.stride, l.padding)
	switch {
	case !l.mean:
		return "op.MaxPool(image(x), " + sizes + ")"
	case l.kernel == l.size:
		return "op.GlobalAveragePool(image(x))"
	}
	return "op.AveragePool(image(x), " + sizes + ")"
}

func (l poolLayer) torchCall() string {
	sizes := fmt.Sprintf("%d, %d, %d", l.kernel, l.stride, l.padding)
	switch {
	case !l.mean:
		return "F.max_pool2d(x, " + sizes + ")"
	case l.kernel == l.size:
		return "F.adaptive_avg_pool2d(x, 1)"
	}
	return "F.avg_pool2d(x, " + sizes + ", count_include_pad=False)"
}

// unfriendly fills a channel with a value. On x86, NaNs and -0 take a second pass.
func (l poolLayer) unfriendly(b *bench, value float32) {
	_, pixels, run := l.prepare(b)
	for i := 0; i < len(pixels); i += l.channels {
		pixels[i] = value
	}
	b.hilo(func() { run(nil) })
	b.against(noTarget, b.onnx(l.onnxGraph()))
	b.markOtherWork() // It loses NaNs.
}

// A resizeLayer takes one square image, with PyTorch's rules for "bilinear" or "nearest".
type resizeLayer struct {
	from, to, channels int
	nearest            bool
}

func (l resizeLayer) mode() string {
	return map[bool]string{false: "linear", true: "nearest"}[l.nearest]
}

func (l resizeLayer) String() string {
	return fmt.Sprintf("%s resize of %d, %d to %d", l.mode(), l.channels, l.from, l.to)
}

func (l resizeLayer) prepare(b *bench) (result, pixels []float32, run func(*nn.Pool)) {
	dst := matrix(zeros[float32](b, "dst", 1, l.to, l.to, l.channels), l.channels)
	x, s := matrix(input[float32](b, "x", 1, l.from, l.from, l.channels), l.channels), conv.Scaling{From: l.from, To: l.to}
	r := conv.Resizing{Y: s, X: s}
	if l.nearest {
		r.Interpolation, r.Coordinates = conv.NearestFloor, conv.Asymmetric
	}
	b.countBytes(4 * float64(len(x.Data)+len(dst.Data)))
	b.sampleTime = layerSample
	return dst.Data, x.Data, func(p *nn.Pool) { conv.Resize(p, dst, x, r) }
}

// work gives ONNX Runtime a whole scale as such, which its blocked layout needs.
func (l resizeLayer) work(b *bench) {
	dst, x, run := l.prepare(b)
	b.hilo(func() { run(nil) })
	size := fmt.Sprintf("None, numpy.int64([1, %d, %d, %d])", l.channels, l.to, l.to)
	if l.to%l.from == 0 {
		size = fmt.Sprintf("numpy.float32([1, 1, %d, %d])", l.to/l.from, l.to/l.from)
	}
	rules, torchMode := "mode='linear'", "bilinear"
	if l.nearest {
		rules, torchMode = "mode='nearest', coordinate_transformation_mode='asymmetric', nearest_mode='floor'", "nearest"
	}
	b.againstFaster(spatialTarget,
		b.onnx(fmt.Sprintf("op.Resize(image(x), None, %s, %s)", size, rules)),
		b.torchOnImages("x = image(x)", fmt.Sprintf("F.interpolate(x, %d, mode=%q)", l.to, torchMode)))
	if l.to == 2*l.from {
		b.against(noTarget, b.bareMove(dst, x, 1))
	}
}

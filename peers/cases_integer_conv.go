package main

import (
	"cmp"
	"fmt"

	"github.com/hilo/hilo/conv"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/quant"
)

func addByteLayers(add addWork) {
	for _, l := range []convLayer{
		{size: 224, in: 3, out: 32, kernel: 3, stride: 2},
		{size: 224, in: 3, out: 64, kernel: 7, stride: 2},
		{size: 56, in: 64, out: 64, kernel: 3},
		{size: 7, in: 512, out: 512, kernel: 3},
		{size: 14, in: 256, out: 1024, kernel: 1},
		{size: 112, in: 16, out: 96, kernel: 1},
		{size: 56, in: 144, out: 24, kernel: 1},
		{size: 112, in: 32, out: 32, kernel: 3, groups: 32},
		{size: 112, in: 96, out: 96, kernel: 3, stride: 2, groups: 96},
		{size: 14, in: 384, out: 384, kernel: 3, groups: 384},
		{size: 7, in: 960, out: 960, kernel: 3, groups: 960},
		{size: 28, in: 240, out: 240, kernel: 5, groups: 240},
	} {
		add("ConvolveBytes "+l.String(), l.inBytes)
	}
	for _, l := range []convLayer{{size: 56, in: 64, out: 64, kernel: 3}, {size: 112, in: 96, out: 96, kernel: 3, groups: 96}} {
		add("ConvolveBytes "+l.String()+", two workers", func(b *bench) { b.onTwoWorkers(l.prepareBytes(b)) })
	}
}

// prepareBytes returns the layer on bytes, scaled to float32 with a bias and ReLU6.
func (l convLayer) prepareBytes(b *bench) func(*nn.Pool) {
	w, groups := l.window(), cmp.Or(l.groups, 1)
	height, width, depth := w.Y.Outputs(), w.X.Outputs(), l.in/groups*w.Y.Kernel*w.X.Kernel
	dst := matrix(zeros[float32](b, "scaled", 1, height, width, l.out), l.out)
	x := matrix(codes[uint8](b, "pixels", 0, 1, w.Y.Size, w.X.Size, l.in), l.in)
	weights := matrix(codes[int8](b, "codes", 1, l.out, l.in/groups, w.Y.Kernel, w.X.Kernel), depth)
	q := quant.Affine[int8]{Scales: uniform[float32](b, "scales", 0.001, 0.002, l.out)}
	f := conv.PackBytes(weights, q, w.Y.Kernel, w.X.Kernel, groups)
	o := conv.Options{Bias: input[float32](b, "shifts", l.out), Activation: nn.WithReLU6}
	b.amount, b.rateUnit, b.sampleTime = 2*float64(height*width)*float64(l.out*depth), "GOP/s", layerSample
	return func(p *nn.Pool) { conv.ConvolveBytes(p, dst, x, imageAffine, f, w, o) }
}

// inBytes has ONNX Runtime's fastest convolution of bytes as its peer. That is QLinearConv, which writes bytes and not floats.
func (l convLayer) inBytes(b *bench) {
	l.activation = nn.WithReLU6
	floats, bytes, w := l.prepare(b), l.prepareBytes(b), l.window()
	b.hilo(func() { bytes(nil) })
	b.against(noTarget, b.ourselves("hilo float32", floats.on(nil)))
	const affine = "numpy.float32(0.02), numpy.uint8(121)"
	const graph = "op.QLinearConv(image(pixels), %[1]s, codes, scales, numpy.zeros(len(scales), numpy.int8), %[1]s, " +
		"pads=[%d, %d] * 2, strides=[%d, %d], group=%d)"
	b.against(noTarget, b.onnx(fmt.Sprintf(graph, affine, w.Y.Before, w.X.Before, w.Y.Stride, w.X.Stride, cmp.Or(l.groups, 1))))
	b.markOtherWork()
}

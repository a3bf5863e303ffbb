package main

import (
	"fmt"
	"slices"

	"github.com/hilo/hilo"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/quant"
)

func init() { register(family{17, "bytes", "Exact products of bytes", byteWorks}) }

func byteWorks(add addWork) {
	add("LinearBytes 128 by 768 x 3072", linearBytes(128, 768, 3072, byTarget(3, 1.3), byTarget(1, noTarget)))
	for _, s := range [][3]int{{1, 768, 3072}, {8, 768, 3072}, {128, 3072, 768}, {101, 333, 555}, {2000, 384, 384}} {
		add(fmt.Sprintf("LinearBytes %d by %d x %d", s[0], s[1], s[2]), linearBytes(s[0], s[1], s[2], noTarget, noTarget))
	}
	add("LinearBytes 128 by 768 x 3072, scaled with bias and ReLU", scaledBytes)
	add("LinearBytes 128 by 768 x 3072, two workers", func(b *bench) {
		p := newByteProduct(b, 128, 768, 3072)
		b.onTwoWorkers(p.packed())
	})
	add("LinearBytes one row from memory, 134 MB", func(b *bench) {
		p := newByteProduct(b, 1, farInputs, farOutputs/2)
		call := p.packed()
		b.hilo(func() { call(nil) })
		b.against(noTarget, b.readBandwidth(hilo.View[byte](p.w.Data), len(p.w.Data)))
	})
	add("MatMulBytes 1 by 768 x 3072", matMulBytes(1, 768, 3072))
	add("MatMulBytes 128 by 768 x 3072", matMulBytes(128, 768, 3072))
	add("MatMulBytes 128 by 64 x 128", matMulBytes(128, 64, 128))
	add("PackBytes 3072 x 768", packBytes(nn.PackBytes[int8], 3072, 768))
	add("PackBytesTransposed 768 x 3072", packBytes(nn.PackBytesTransposed[int8], 768, 3072))
	for _, sharing := range []string{"the tensor", "each column"} {
		add("QuantizeLinear 128 x 768, for "+sharing, quantizeLinear(sharing == "each column"))
		add("DequantizeLinear 128 x 768, for "+sharing, dequantizeLinear(sharing == "each column"))
	}
	add("DynamicQuantizeLinear 128 x 768", dynamicQuantizeLinear)
	addByteLayers(add)
	add("GC wait in LinearBytes 256 by 65536 x 1024", func(b *bench) {
		call := newByteProduct(b, 256, 65536, 1024).packed()
		b.amount = 0 // A wait has no rate.
		b.gcWait(func() { call(nil) })
	})
}

// codes returns a new buffer of seeded random bytes, shifted right by so many bits.
func codes[T quant.Byte](b *bench, name string, shift int, shape ...int) []T {
	s, random := zeros[T](b, name, shape...), kt.Random()
	filled := min(len(s), 1_000_003)
	for i := range filled {
		s[i] = T(random.Uint32()) >> shift
	}
	for filled < len(s) {
		filled += copy(s[filled:], s[:filled])
	}
	return s
}

// imageAffine is the quantization of every left side here.
var imageAffine = quant.Affine[uint8]{Scales: []float32{0.02}, ZeroPoints: []uint8{121}}

// A byteProduct has weights of [in, out]. They have 7 bits, so that ONNX Runtime gives the same sums: without VNNI, its
// product of unsigned by signed bytes saturates each pair of terms at 16 bits. hilo's time doesn't depend on the values.
type byteProduct struct {
	dst nn.Matrix[int32]
	x   nn.Matrix[uint8]
	w   nn.Matrix[int8]
}

func newByteProduct(b *bench, rows, in, out int) byteProduct {
	b.amount, b.rateUnit = 2*float64(rows)*float64(in*out), "GOP/s"
	return byteProduct{
		matrix(zeros[int32](b, "dst", rows, out), out),
		matrix(codes[uint8](b, "x", 0, rows, in), in),
		matrix(codes[int8](b, "w", 1, in, out), out),
	}
}

func (p byteProduct) packed() func(*nn.Pool) {
	w := nn.PackBytesTransposed(nil, p.w, quant.Affine[int8]{})
	return func(pool *nn.Pool) { nn.LinearBytes(pool, p.dst, p.x, imageAffine, w, nn.LinearOptions{}) }
}

// againstMatMulInteger takes ONNX Runtime with signed weights, and with unsigned ones, for which it is exact. Each is wrapped by kind.
func (b *bench) againstMatMulInteger(target float64, kind string) {
	const product = "op.MatMulInteger(variable(x), %s(%s), numpy.uint8(121), %s)"
	signed := b.onnx(fmt.Sprintf(product, kind, "w", "None"))
	unsigned := b.onnx(fmt.Sprintf(product, kind, "w.view(numpy.uint8) ^ 128", "numpy.uint8(128)"))
	signed.name, unsigned.name = "onnxruntime u8 x s8, which saturates without VNNI", "onnxruntime u8 x u8"
	b.against(target, signed)
	b.against(noTarget, unsigned)
}

func linearBytes(rows, in, out int, overFloats, overPeer float64) func(*bench) {
	return func(b *bench) {
		call := newByteProduct(b, rows, in, out).packed()
		b.hilo(func() { call(nil) })
		floats := nn.Pack(matrix(input[float32](b, "singles", out, in), in))
		b.against(overFloats, b.ourselves("hilo float32", linearCall(b, "2", rows, floats)))
		b.againstMatMulInteger(overPeer, "")
	}
}

func scaledBytes(b *bench) {
	const rows, in, out = 128, 768, 3072
	p := newByteProduct(b, rows, in, out)
	w := nn.PackBytesTransposed(nil, p.w, quant.Affine[int8]{Scales: input[float32](b, "scales", out)})
	dst := matrix(zeros[float32](b, "scaled", rows, out), out)
	o := nn.LinearOptions{Bias: input[float32](b, "bias", out), Activation: nn.WithReLU}
	b.hilo(func() { nn.LinearBytes(nil, dst, p.x, imageAffine, w, o) })
	call := p.packed()
	b.against(1/1.05, b.ourselves("int32 sums", func() { call(nil) }))
}

func (b *bench) onTwoWorkers(call func(*nn.Pool)) {
	pool := b.newPool(2)
	b.hilo(func() { call(pool) })
	b.against(1.8, b.ourselves("one worker", func() { call(nil) }))
	b.sampleTime = longSample // for the system to move a waking thread to its own core
}

func matMulBytes(rows, in, out int) func(*bench) {
	return func(b *bench) {
		p := newByteProduct(b, rows, in, out)
		b.hilo(func() { nn.MatMulBytes(nil, p.dst, p.x, imageAffine, p.w, quant.Affine[int8]{}, nn.LinearOptions{}) })
		b.againstMatMulInteger(noTarget, "variable")
	}
}

func packBytes(pack func(*nn.Pool, nn.Matrix[int8], quant.Affine[int8]) *nn.PackedBytes, rows, cols int) func(*bench) {
	return func(b *bench) {
		w := matrix(codes[int8](b, "w", 0, rows, cols), cols)
		b.countBytes(float64(len(w.Data)))
		b.hilo(func() { sinkInt, _ = pack(nil, w, quant.Affine[int8]{}).Dims() })
		b.against(noTarget, b.ourselves("a copy to new memory", func() { sinkInt = len(slices.Clone(w.Data)) }))
	}
}

const quantizedRowCount, quantizedWidth = 128, 768

// affineOf returns a quantization, and its operands in Python.
func affineOf(b *bench, perColumn bool) (quant.Affine[uint8], string) {
	if !perColumn {
		return imageAffine, "numpy.float32(0.02), numpy.uint8(121)"
	}
	scales := uniform[float32](b, "scales", 0.005, 0.02, quantizedWidth)
	return quant.Affine[uint8]{Scales: scales, ZeroPoints: codes[uint8](b, "zero_points", 0, quantizedWidth)}, "scales, zero_points"
}

func quantizeLinear(perColumn bool) func(*bench) {
	return func(b *bench) {
		dst, x := zeros[uint8](b, "dst", quantizedRowCount, quantizedWidth), input[float32](b, "x", quantizedRowCount, quantizedWidth)
		q, operands := affineOf(b, perColumn)
		b.hilo(func() { quant.QuantizeLinear(matrix(dst, quantizedWidth), matrix(x, quantizedWidth), q) })
		b.against(1, b.onnx("op.QuantizeLinear(variable(x), "+operands+")"))
	}
}

func dequantizeLinear(perColumn bool) func(*bench) {
	return func(b *bench) {
		dst, x := zeros[float32](b, "dst", quantizedRowCount, quantizedWidth), codes[uint8](b, "x", 0, quantizedRowCount, quantizedWidth)
		q, operands := affineOf(b, perColumn)
		b.hilo(func() { quant.DequantizeLinear(matrix(dst, quantizedWidth), matrix(x, quantizedWidth), q) })
		b.against(1, b.onnx("op.DequantizeLinear(variable(x), "+operands+")"))
	}
}

// dynamicQuantizeLinear has no peer, since a graph here has one result. The operator has three.
func dynamicQuantizeLinear(b *bench) {
	dst := matrix(zeros[uint8](b, "dst", quantizedRowCount, quantizedWidth), quantizedWidth)
	x := matrix(input[float32](b, "x", quantizedRowCount, quantizedWidth), quantizedWidth)
	b.hilo(func() { sinkFloat, _ = quant.DynamicQuantizeLinear(dst, x) })
	b.against(noTarget, b.ourselves("QuantizeLinear", func() { quant.QuantizeLinear(dst, x, imageAffine) }))
}

package nn

import (
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/dense"
	"github.com/hilo/hilo/internal/integer"
	"github.com/hilo/hilo/internal/product"
	"github.com/hilo/hilo/quant"
)

// PackedBytes is linearly quantized weights in the order that [LinearBytes] reads them. It never changes, so goroutines can share it.
type PackedBytes struct{ inner integer.Weights }

// Dims returns the numbers of outputs and inputs.
func (w *PackedBytes) Dims() (out, in int) { return w.inner.Out, w.inner.In }

// PackBytes copies weights of [out, in] for [LinearBytes], at a byte each, with their quantization.
// That is for the tensor or for each output. It panics if q's lengths don't match.
func PackBytes[W quant.Byte](p *Pool, w Matrix[W], q quant.Affine[W]) *PackedBytes {
	const function = "nn.PackBytes"
	right := integer.Right{Codes: checkCodes(function, check.Region{}, "w", w, "q", q, "w.Rows", w.Rows), Layout: product.ByColumns}
	return &PackedBytes{integer.Pack(function, p.open(function), right, 1)}
}

// PackBytesTransposed is [PackBytes] for weights of [in, out], as ONNX's products have them.
func PackBytesTransposed[W quant.Byte](p *Pool, w Matrix[W], q quant.Affine[W]) *PackedBytes {
	const function = "nn.PackBytesTransposed"
	right := integer.Right{Codes: checkCodes(function, check.Region{}, "w", w, "q", q, "w.Cols", w.Cols), Layout: product.ByRows}
	return &PackedBytes{integer.Pack(function, p.open(function), right, 1)}
}

// LinearBytes sets dst to x times the transpose of the weights, each less its zero point. q is for all of x or for each row.
//
// Sums are exact for any bytes: nothing saturates. Up to 33,025 inputs they always fit an int32. One that
// doesn't fit wraps around, alike on every tier.
//
// A dst of int32 gets the sums, as from ONNX's MatMulInteger. The scales are then unused, and o must be empty.
// A dst of float32 gets float32(sum) * (x's scale * the weights' scale), taken through the steps of o.
//
// It panics as [Linear] does, if q's lengths don't match, or if dst overlaps q.
func LinearBytes[D int32 | float32, X quant.Byte](p *Pool, dst Matrix[D], x Matrix[X], q quant.Affine[X], w *PackedBytes, o LinearOptions) {
	const function = "nn.LinearBytes"
	if w == nil {
		panic(check.Message(function, "w is nil"))
	}
	written := dense.Destination(function, &dst)
	job := integer.Product{X: checkCodes(function, written, "x", x, "q", q, "x.Rows", x.Rows), W: w.inner}
	check.Columns(function, "x", x.Cols, w.inner.In, "of w's inputs")
	check.Shape(function, "dst", dst.Rows, dst.Cols, x.Rows, w.inner.Out)
	job.Result = integer.CheckResult(function, dst, o)
	job.Compute(p.open(function))
}

// MatMulBytes is [LinearBytes] for a right side of [in, out] that is used once. It reads b where it lies, and packs a part at a time.
// qa is for all of a or for each row, and qb for all of b or for each column.
func MatMulBytes[D int32 | float32, A, B quant.Byte](
	p *Pool, dst Matrix[D], a Matrix[A], qa quant.Affine[A], b Matrix[B], qb quant.Affine[B], o LinearOptions,
) {
	const function = "nn.MatMulBytes"
	written := dense.Destination(function, &dst)
	left := checkCodes(function, written, "a", a, "qa", qa, "a.Rows", a.Rows)
	right := checkCodes(function, written, "b", b, "qb", qb, "b.Cols", b.Cols)
	check.Shape(function, "b", b.Rows, b.Cols, a.Cols, b.Cols)
	check.Shape(function, "dst", dst.Rows, dst.Cols, a.Rows, b.Cols)
	job := integer.Product{X: left, W: integer.Unpacked(integer.Right{Codes: right, Layout: product.ByRows})}
	job.Result = integer.CheckResult(function, dst, o)
	job.Compute(p.open(function))
}

// checkCodes checks a matrix and its quantization, which may have a value for each of count rows or columns.
func checkCodes[T quant.Byte](
	function string, dst check.Region, name string, m Matrix[T], qName string, q quant.Affine[T], countName string, count int,
) integer.Codes {
	dst.Apart(function, dense.Source(function, name, &m))
	check.Affine(function, dst, qName, q.Scales, q.ZeroPoints, countName, count)
	return integer.NewCodes(m, q.Scales, q.ZeroPoints)
}

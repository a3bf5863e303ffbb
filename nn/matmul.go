package nn

import (
	"github.com/hilo/hilo/internal/activation"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/dense"
	"github.com/hilo/hilo/internal/product"
	"github.com/hilo/hilo/internal/race"
)

// MatMul sets dst to the product a b. Each element is one chain of fused
// multiply-adds from +0, in the order of the shared dimension, so a row has the
// same bits alone as in a batch. It panics if the shapes don't match, or dst overlaps a or b.
func MatMul[W Weight](p *Pool, dst, a Matrix[float32], b Matrix[W]) {
	const function = "nn.MatMul"
	checkProduct(function, &dst, "a", &a, "b", &b)
	check.Shape(function, "b", b.Rows, b.Cols, a.Cols, b.Cols)
	check.Shape(function, "dst", dst.Rows, dst.Cols, a.Rows, b.Cols)
	var job product.Dense[float32, W]
	job.Dst, job.A, job.B = dst, a, product.Right[W]{Data: b.Data, Stride: b.Stride, Layout: product.ByRows}
	job.Compute(p.open(function))
}

// checkProduct builds regions only if the slices meet, since that takes longer than a tiny product.
func checkProduct[W Weight](function string, dst *Matrix[float32], aName string, a *Matrix[float32], bName string, b *Matrix[W]) {
	dst.Stride = check.Stride(function, "dst", len(dst.Data), dst.Rows, dst.Cols, dst.Stride)
	a.Stride = check.Stride(function, aName, len(a.Data), a.Rows, a.Cols, a.Stride)
	b.Stride = check.Stride(function, bName, len(b.Data), b.Rows, b.Cols, b.Stride)
	if race.Enabled || check.Meet(dst.Data, a.Data) || check.Meet(dst.Data, b.Data) {
		dense.Destination(function, dst).Apart(function, dense.Source(function, aName, a), dense.Source(function, bName, b))
	}
}

// MatMulT sets dst to x times the transpose of w, with the bits of [Linear].
// It reads w where it lies, such as in a mapped checkpoint, and pays for that
// with few rows of x. It panics as [MatMul] does.
func MatMulT[W Weight](p *Pool, dst, x Matrix[float32], w Matrix[W]) {
	const function = "nn.MatMulT"
	checkProduct(function, &dst, "x", &x, "w", &w)
	check.Shape(function, "w", w.Rows, w.Cols, w.Rows, x.Cols)
	check.Shape(function, "dst", dst.Rows, dst.Cols, x.Rows, w.Rows)
	var job product.Dense[float32, W]
	job.Dst, job.A, job.B = dst, x, product.Right[W]{Data: w.Data, Stride: w.Stride, Layout: product.ByColumns}
	job.Compute(p.open(function))
}

// LinearOptions are the steps that [Linear] can take after its product.
type LinearOptions struct {
	Bias       []float32  // added to each row of the finished product; nil means none
	Accumulate bool       // last, add the result to dst: a residual connection
	Activation Activation // applied after Bias and before Accumulate
}

// Linear sets dst to x times the transpose of the weights, summed as in
// [MatMul]. It is the fastest product, from one row of x to hundreds. It panics
// if the shapes don't match, dst overlaps x or the bias, or the activation is unknown.
//
// For weights in block formats, it first rounds each block of 32 elements of x
// to multiples of max|x|/127, or to zeros if all are below 2^-119. An output is
// then within the sum over blocks of max|x|/254 * sum|w| of the exact product,
// plus float32 rounding, and a row still has the same bits alone as in a batch.
// A NaN or Inf in a row of x makes that row's outputs NaN.
func Linear(p *Pool, dst, x Matrix[float32], w *Packed, o LinearOptions) {
	const function = "nn.Linear"
	if w == nil {
		panic(check.Message(function, "w is nil"))
	}
	dense.Destination(function, &dst).Apart(function, dense.Source(function, "x", &x), check.Slice("Bias", o.Bias))
	check.Shape(function, "x", x.Rows, x.Cols, x.Rows, w.inner.In)
	check.Shape(function, "dst", dst.Rows, dst.Cols, x.Rows, w.inner.Out)
	if o.Bias != nil {
		check.Length(function, "Bias", len(o.Bias), "dst.Cols", dst.Cols)
	}
	if o.Activation < NoActivation || o.Activation > WithSiLU {
		panic(check.Message(function, "unknown Activation ", int(o.Activation)))
	}
	race.Read(o.Bias)
	job := product.Linear{W: &w.inner}
	job.Dst, job.A = dst, x
	job.Bias, job.Activation, job.Accumulate = o.Bias, activation.Kind(o.Activation), o.Accumulate
	job.Compute(p.open(function))
}

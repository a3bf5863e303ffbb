package nn

import (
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

// LinearOptions are the steps that [Linear] can take after its product, with the bits of separate calls.
// Their order is Bias, Residual, Activation and Accumulate.
type LinearOptions struct {
	Bias       []float32  // added to each row of the finished product; nil means none
	Accumulate bool       // last, add the result to dst, as a transformer's block does
	Activation Activation // applied after Bias and Residual
	// Residual is added before the Activation, as a ResNet's block does. It has the
	// shape of dst, and may be dst itself. The zero Matrix means none.
	Residual Matrix[float32]
	// Slope is for WithLeakyReLU and WithHardSigmoid, and Offset for the latter.
	// If both are 0, the hard sigmoid is PyTorch's, with 1/6 and 1/2.
	Slope, Offset float32
	Min, Max      float32 // for WithClamp
}

// Linear sets dst to x times the transpose of the weights, summed as in
// [MatMul]. It is the fastest product, from one row of x to hundreds. It panics
// if the shapes don't match, the activation is unknown, or dst overlaps x, the bias,
// or a residual that is not dst itself.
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
	dst.Stride = check.Stride(function, "dst", len(dst.Data), dst.Rows, dst.Cols, dst.Stride)
	x.Stride = check.Stride(function, "x", len(x.Data), x.Rows, x.Cols, x.Stride)
	if race.Enabled || check.Meet(dst.Data, x.Data) { // as in checkProduct
		dense.Destination(function, &dst).Apart(function, dense.Source(function, "x", &x))
	}
	check.Columns(function, "x", x.Cols, w.inner.In, "of w's inputs")
	check.Shape(function, "dst", dst.Rows, dst.Cols, x.Rows, w.inner.Out)
	job := product.Linear{W: &w.inner}
	job.Dst, job.A, job.Epilogue = dst, x, product.CheckOptions(function, dst, o)
	job.Compute(p.open(function))
}

package linalg

import (
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/nn"
)

// CumSum sets dst[i] to x[0] + ... + x[i], added strictly in order from +0, and for float32 as
// [nn.CumSum] adds. From a NaN on, all are NaN. dst may be x itself.
func CumSum[T Real](dst, x []T) {
	check.Elementwise("linalg.CumSum", dst, "x", x)
	if format.IsF32[T]() {
		nn.CumSum(format.Cast[float32](dst), format.Cast[float32](x))
		return
	}
	var total T
	dst = dst[:len(x)]
	for i, v := range x {
		total += v
		dst[i] = total
	}
}

// CumProd sets dst[i] to x[0] * ... * x[i], multiplied strictly in order, and rounded to T each time. So its last
// result may differ from [Prod]'s. From a NaN on, or once a zero has met an Inf, all are NaN. dst may be x itself.
func CumProd[T Real](dst, x []T) {
	check.Elementwise("linalg.CumProd", dst, "x", x)
	total := T(1)
	dst = dst[:len(x)]
	for i, v := range x {
		total *= v
		dst[i] = total
	}
}

package nn

import (
	"math"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/pass"
	"github.com/hilo/hilo/internal/poly"
	"github.com/hilo/hilo/internal/scalar"
)

// Exponentials are summed in runs of this many, while they are in the first
// cache. The runs' sums are added in float64.
const softmaxRun = 2048

// Softmax sets dst[i] to exp(x[i]) / sum(exp(x)), for logits of any size. -Inf
// gives exactly 0, also when all of x is -Inf. A NaN or +Inf in x makes all of dst NaN.
func Softmax(dst, x []float32) {
	check.Elementwise("nn.Softmax", dst, "x", x)
	softmax(dst, x, hilo.ReduceFMax(x), 1)
}

// SoftmaxScaled is [Softmax] of x[i]*scale, where scale is 1/temperature. A
// scale of +Inf shares everything among the largest logits, and one of 0 among
// all that aren't -Inf.
func SoftmaxScaled(dst, x []float32, scale float32) {
	check.Elementwise("nn.SoftmaxScaled", dst, "x", x)
	if scale < 0 {
		pass.ScaleBy(dst, x, -1)
		x, scale = dst, -scale
	}
	switch largest := hilo.ReduceFMax(x); {
	case scale == 0: // Two tiny factors make any finite difference count as none, and keep -Inf.
		const tiny = 0x1p-80
		pass.ScaleBy(dst, x, tiny)
		softmax(dst, dst, largest*tiny, tiny)
	case scale > math.MaxFloat32: // Two huge ones do the opposite.
		pass.Standardize(dst, x, pass.CenterOn(largest), math.MaxFloat32, 0)
		softmax(dst, dst, 0, math.MaxFloat32)
	case scale < 1 && largest > 0x1p100: // A difference could overflow before it is scaled.
		pass.ScaleBy(dst, x, 0.5)
		softmax(dst, dst, largest/2, 2*scale)
	default:
		softmax(dst, x, largest, scale)
	}
}

func softmax(dst, x []float32, largest, scale float32) {
	var total float64
	for i := 0; i < len(x); i += softmaxRun {
		j := min(i+softmaxRun, len(x))
		if scale == 1 {
			pass.ExpShifted(dst[i:j], x[i:j], pass.CenterOn(largest))
		} else {
			pass.ExpScaled(dst[i:j], x[i:j], pass.CenterOn(largest), scale)
		}
		total += float64(pass.Sum(dst[i:j]))
	}
	factor := reciprocal(total)
	pass.ScaleDown(dst, dst, factor)
	spreadNaN(dst, factor)
}

func spreadNaN(row []float32, factor float32) {
	if factor != factor {
		pass.ScaleBy(row, row, factor)
	}
}

// liftedOne is the exponential of the largest logit.
const liftedOne = 1 << poly.Lift

// reciprocal takes a sum of lifted exponentials. Without a largest logit, that is of nothing but -Inf.
func reciprocal(total float64) float32 {
	if total < liftedOne {
		return 0
	}
	return float32(liftedOne / total)
}

// LogSoftmax sets dst to the logarithm of [Softmax], without its underflow, and
// without rounding a probability near 1. So -Inf gives -Inf, also when all of x is -Inf.
func LogSoftmax(dst, x []float32) {
	check.Elementwise("nn.LogSoftmax", dst, "x", x)
	if len(x) == 0 {
		return
	}
	var run [softmaxRun / 4]float32
	var others float64 // A sum with the largest's 1 in it would lose them.
	winner := max(hilo.ArgFMax(x), 0)
	center := pass.CenterOn(x[winner])
	for i := 0; i < len(x); i += len(run) {
		exponentials := run[:min(len(run), len(x)-i)]
		pass.ExpShifted(exponentials, x[i:][:len(exponentials)], center)
		if uint(winner-i) < uint(len(exponentials)) {
			exponentials[winner-i] -= liftedOne
		}
		others += float64(pass.Sum(exponentials))
	}
	pass.Standardize(dst, x, center, 1, -scalar.Log1p(max(others/liftedOne, 0)))
}

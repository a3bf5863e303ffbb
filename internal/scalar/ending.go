package scalar

import (
	"math"

	"github.com/hilo/hilo/internal/format"
)

// The forms of a Rectifier. Those up to Ramp end by clamping.
const (
	Unbent = iota // x
	Floor         // max(x, ClampLow)
	Clamp         // min(max(x, ClampLow), ClampHigh)
	Ramp          // Clamp, of x*Slope + Intercept
	Leak          // LeakyReLU(x, Slope)
	Swish         // HardSwish(x)
)

// A Rectifier is an activation that is cheap enough for a kernel to apply to the sums in its registers.
//
// The bounds are in order, and ClampHigh is not -0. Then x86's maximum and minimum are exact but for a -0 that meets a ClampLow
// of +0. Kernels mend that by adding ClampZero first, with the bias if there is one.
// That is +0 in this case, and otherwise -0, which changes nothing.
type Rectifier struct {
	RectifierForm                  int
	ClampLow, ClampHigh, ClampZero float32
	Slope, Intercept               float32
}

// NegativeZero can't be a constant.
func NegativeZero() float32 { return math.Float32frombits(1 << 31) }

// Rectify returns the activation of x.
func (r *Rectifier) Rectify(x float32) float32 {
	switch r.RectifierForm {
	case Floor, Clamp:
		return min(max(x, r.ClampLow), r.ClampHigh)
	case Ramp:
		return HardSigmoid(x, r.Slope, r.Intercept)
	case Leak:
		return LeakyReLU(x, r.Slope)
	case Swish:
		return HardSwish(x)
	}
	return x
}

// Ending is what a kernel does with its finished sums, in the order of the fields. A nil slice is left out.
// The slices start at the place of the kernel's first sum. Float64 has only the last step.
type Ending[T format.Real] struct {
	Bias, Residual []T
	ResidualStride int
	Rectifier
	Accumulate bool // Add the old result.
}

// From returns the ending of the sums from that row and column on.
func (e Ending[T]) From(row, col int) Ending[T] {
	if e.Bias != nil {
		e.Bias = e.Bias[col:]
	}
	if e.Residual != nil {
		e.Residual = e.Residual[row*e.ResidualStride+col:]
	}
	return e
}

// Finish sets dst from the sums of one row, which start at that column.
func (e *Ending[T]) Finish(dst, sums []T, row, col int) {
	for j, sum := range sums[:len(dst)] {
		if e.Bias != nil {
			sum += e.Bias[col+j] + T(e.ClampZero)
		}
		if e.Residual != nil {
			sum += e.Residual[row*e.ResidualStride+col+j]
		}
		if e.RectifierForm != Unbent {
			sum = T(e.Rectify(float32(sum)))
		}
		if e.Accumulate {
			sum += dst[j]
		}
		dst[j] = sum
	}
}

// finishOrScale is Finish if there is no scaling, and otherwise scaleSums.
func (e *Ending[T]) finishOrScale(dst, sums []T, row, col int, scaling []T) {
	if scaling == nil {
		e.Finish(dst, sums, row, col)
		return
	}
	scaleSums(dst, sums, scaling, e.Accumulate)
}

// scaleSums is BLAS's ending. The scaling is a factor for the sums, and one for the old result.
func scaleSums[T format.Real](dst, sums, scaling []T, accumulate bool) {
	for j, sum := range sums[:len(dst)] {
		var old T
		if accumulate {
			old = scaling[1] * dst[j]
		}
		dst[j] = FMA(scaling[0], sum, old)
	}
}

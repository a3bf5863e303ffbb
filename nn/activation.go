package nn

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/activation"
	"github.com/hilo/hilo/internal/check"
)

// ReLU sets dst[i] to the larger of x[i] and +0, as [hilo.MaxScalar] does. NaN gives NaN.
func ReLU(dst, x []float32) {
	check.Elementwise("nn.ReLU", dst, "x", x)
	hilo.MaxScalar(dst, x, 0)
}

// ReLU6 limits x[i] to the range from +0 to 6, as [hilo.Clamp] does. NaN gives NaN.
func ReLU6(dst, x []float32) {
	check.Elementwise("nn.ReLU6", dst, "x", x)
	hilo.Clamp(dst, x, 0, 6)
}

// LeakyReLU sets dst[i] to slope * x[i] where x[i] is below 0, and to x[i] elsewhere. So NaN and -0 stay as they are.
func LeakyReLU(dst, x []float32, slope float32) { activation.LeakyReLU(dst, x, slope) }

// HardSigmoid sets dst[i] to slope*x[i] + offset, rounded once and limited to the range from +0 to 1. NaN gives NaN.
// PyTorch has a slope of 1.0/6 and an offset of 0.5, and ONNX calls them alpha and beta.
func HardSigmoid(dst, x []float32, slope, offset float32) {
	activation.HardSigmoid(dst, x, slope, offset)
}

// HardSwish sets dst[i] to x[i] * ReLU6(x[i] + 3) / 6, within 3 ULP. That is exactly x[i] from 3 up,
// and -0 from -3 down to -Inf. NaN gives NaN.
func HardSwish(dst, x []float32) { activation.HardSwish(dst, x) }

// Sigmoid sets dst[i] to 1 / (1 + exp(-x[i])), within 3 ULP. NaN gives NaN.
func Sigmoid(dst, x []float32) { activation.Sigmoid(dst, x) }

// SiLU sets dst[i] to x[i] * sigmoid(x[i]), within 4 ULP. NaN gives NaN, and -Inf gives -0.
func SiLU(dst, x []float32) { activation.SiLU(dst, x) }

// GELU sets dst[i] to x[i] * Phi(x[i]), where Phi is the normal distribution
// function, within 16 ULP. NaN gives NaN, and -Inf gives -0.
func GELU(dst, x []float32) { activation.GELU(dst, x) }

// GELUTanh is the approximation of [GELU] that GPT-2 uses:
// x/2 * (1 + tanh(sqrt(2/pi) * (x + 0.044715 x^3))). It is within 12 ULP of that
// above -2, and within 256 ULP in the tail below.
func GELUTanh(dst, x []float32) { activation.GELUTanh(dst, x) }

// SwiGLU sets dst[i] to [SiLU] of gate[i], times up[i].
func SwiGLU(dst, gate, up []float32) { activation.SwiGLU(dst, gate, up) }

// Activation is a function that [Linear] applies to its results, with the bits of the separate call.
type Activation int

// The activations. Those without an exponential cost next to nothing, since the sums are still in registers.
const (
	NoActivation Activation = iota
	WithReLU
	WithGELU
	WithGELUTanh
	WithSiLU
	WithReLU6
	WithLeakyReLU // of the options' Slope
	WithHardSwish
	WithHardSigmoid // of the options' Slope and Offset
	WithSigmoid
	WithClamp // [hilo.Clamp], to the options' Min and Max
)

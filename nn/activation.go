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

// The activations.
const (
	NoActivation Activation = iota
	WithReLU
	WithGELU
	WithGELUTanh
	WithSiLU
)

package fallback

import (
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/scalar"
)

// Sigmoid is nn.Sigmoid.
func Sigmoid(dst, x []float32) {
	check.Elementwise("fallback.Sigmoid", dst, "x", x)
	scalar.Sigmoid(dst, x)
}

// SiLU is nn.SiLU.
func SiLU(dst, x []float32) {
	check.Elementwise("fallback.SiLU", dst, "x", x)
	scalar.SiLU(dst, x)
}

// GELU is nn.GELU.
func GELU(dst, x []float32) {
	check.Elementwise("fallback.GELU", dst, "x", x)
	scalar.GELU(dst, x)
}

// GELUTanh is nn.GELUTanh.
func GELUTanh(dst, x []float32) {
	check.Elementwise("fallback.GELUTanh", dst, "x", x)
	scalar.GELUTanh(dst, x)
}

// HardSwish is nn.HardSwish.
func HardSwish(dst, x []float32) { activate("fallback.HardSwish", dst, x, scalar.HardSwish) }

// HardSigmoid is nn.HardSigmoid.
func HardSigmoid(dst, x []float32, slope, offset float32) {
	activate("fallback.HardSigmoid", dst, x, func(v float32) float32 { return scalar.HardSigmoid(v, slope, offset) })
}

// LeakyReLU is nn.LeakyReLU.
func LeakyReLU(dst, x []float32, slope float32) {
	activate("fallback.LeakyReLU", dst, x, func(v float32) float32 { return scalar.LeakyReLU(v, slope) })
}

// SwiGLU is nn.SwiGLU.
func SwiGLU(dst, gate, up []float32) {
	check.Elementwise("fallback.SwiGLU", dst, "gate", gate)
	check.Elementwise("fallback.SwiGLU", dst, "up", up)
	scalar.SwiGLU(dst, gate, up)
}

func activate(function string, dst, x []float32, f func(float32) float32) {
	check.Elementwise(function, dst, "x", x)
	for i, v := range x {
		dst[i] = f(v)
	}
}

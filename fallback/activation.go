package fallback

import (
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/scalar"
)

// Sigmoid is nn.Sigmoid.
func Sigmoid(dst, x []float32) { activate("fallback.Sigmoid", dst, x, scalar.Sigmoid) }

// SiLU is nn.SiLU.
func SiLU(dst, x []float32) { activate("fallback.SiLU", dst, x, scalar.SiLU) }

// GELU is nn.GELU.
func GELU(dst, x []float32) { activate("fallback.GELU", dst, x, scalar.GELU) }

// GELUTanh is nn.GELUTanh.
func GELUTanh(dst, x []float32) { activate("fallback.GELUTanh", dst, x, scalar.GELUTanh) }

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
	for i := range dst {
		dst[i] = scalar.SiLU(gate[i]) * up[i]
	}
}

func activate(function string, dst, x []float32, f func(float32) float32) {
	check.Elementwise(function, dst, "x", x)
	for i, v := range x {
		dst[i] = f(v)
	}
}

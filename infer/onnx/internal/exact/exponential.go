// Package exact has float64 functions that give the same bits on every architecture, which package math's don't.
// Their relative error is about 1e-15, and their special cases are math's. They take tens of nanoseconds each.
//
// Go may fuse x*y + z, so a product that meets a sum is written float64(x*y), or the two as math.FMA.
package exact

import (
	"math"

	"github.com/hilo/hilo/vmath"
)

// Exp returns e to the power x.
func Exp(x float64) float64 {
	v := [1]float64{x}
	vmath.Exp(v[:], v[:])
	return v[0]
}

// Expm1 returns Exp(x) - 1.
func Expm1(x float64) float64 {
	v := [1]float64{x}
	vmath.Expm1(v[:], v[:])
	return v[0]
}

// Log returns the natural logarithm.
func Log(x float64) float64 {
	v := [1]float64{x}
	vmath.Log(v[:], v[:])
	return v[0]
}

// Log1p returns Log(1 + x).
func Log1p(x float64) float64 {
	v := [1]float64{x}
	vmath.Log1p(v[:], v[:])
	return v[0]
}

// Sigmoid returns 1 / (1 + Exp(-x)).
func Sigmoid(x float64) float64 {
	small := Exp(-math.Abs(x))
	if x < 0 {
		return small / (1 + small)
	}
	return 1 / (1 + small)
}

// Softplus returns Log(1 + Exp(x)).
func Softplus(x float64) float64 { return max(x, 0) + Log1p(Exp(-math.Abs(x))) }

// large is past the point where Exp(-x) counts beside Exp(x).
const large = 20

// halfExp returns Exp(x) / 2, which overflows later than Exp does.
func halfExp(x float64) float64 {
	root := Exp(x / 2)
	return root / 2 * root
}

// Sinh returns the hyperbolic sine.
func Sinh(x float64) float64 {
	if math.Abs(x) > large {
		return math.Copysign(halfExp(math.Abs(x)), x)
	}
	e := Expm1(math.Abs(x))
	return math.Copysign((e+e/(e+1))/2, x)
}

// Cosh returns the hyperbolic cosine.
func Cosh(x float64) float64 {
	if math.Abs(x) > large {
		return halfExp(math.Abs(x))
	}
	e := Exp(x)
	return (e + 1/e) / 2
}

// Tanh returns the hyperbolic tangent.
func Tanh(x float64) float64 {
	e := Expm1(2 * min(math.Abs(x), large))
	return math.Copysign(e/(e+2), x)
}

// huge is past the point where 1 counts beside x*x.
const huge = 1 << 28

// Asinh is the inverse of Sinh.
func Asinh(x float64) float64 {
	size := math.Abs(x)
	if size > huge {
		return math.Copysign(Log(size)+math.Ln2, x)
	}
	square := float64(x * x)
	return math.Copysign(Log1p(size+square/(1+math.Sqrt(1+square))), x)
}

// Acosh is the inverse of Cosh.
func Acosh(x float64) float64 {
	switch {
	case x < 1:
		return math.NaN()
	case x > huge:
		return Log(x) + math.Ln2
	}
	return Log1p(x - 1 + math.Sqrt((x-1)*(x+1)))
}

// Atanh is the inverse of Tanh.
func Atanh(x float64) float64 {
	size := math.Abs(x)
	if size > 1 {
		return math.NaN()
	}
	return math.Copysign(Log1p(2*size/(1-size))/2, x)
}

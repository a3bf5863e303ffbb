package half

import "math"

// These work in float64. Package math's last bits differ between CPUs, but no
// half's result lies near enough to a tie for them to matter: the tests try
// every input. Working in float32 would be wrong for a few.

// Sqrt returns the square root of x: -0 for -0, and NaN below zero.
// A NaN stays a NaN.
func Sqrt[H Half](x H) H { return FromFloat64[H](math.Sqrt(ToFloat64(x))) }

// Rsqrt returns 1/√x, rounded once: ±Inf for ±0, and NaN below zero.
// A NaN stays a NaN.
func Rsqrt[H Half](x H) H { return FromFloat64[H](1 / math.Sqrt(ToFloat64(x))) }

// Rcp returns 1/x: ±Inf for ±0, and ±0 for ±Inf.
// A NaN stays a NaN.
func Rcp[H Half](x H) H { return FromFloat64[H](1 / ToFloat64(x)) }

// Sin returns the sine of x radians: ±0 for ±0, and NaN for ±Inf.
// A NaN stays a NaN.
func Sin[H Half](x H) H { return FromFloat64[H](math.Sin(ToFloat64(x))) }

// Cos returns the cosine of x radians, and NaN for ±Inf.
// A NaN stays a NaN.
func Cos[H Half](x H) H { return FromFloat64[H](math.Cos(ToFloat64(x))) }

// Tanh returns the hyperbolic tangent of x: ±0 for ±0, and ±1 for ±Inf.
// A NaN stays a NaN.
func Tanh[H Half](x H) H { return FromFloat64[H](math.Tanh(ToFloat64(x))) }

// Exp returns e to the power x, and +0 for -Inf.
// A NaN stays a NaN.
func Exp[H Half](x H) H { return FromFloat64[H](math.Exp(ToFloat64(x))) }

// Exp2 returns 2 to the power x, and +0 for -Inf.
// A NaN stays a NaN.
func Exp2[H Half](x H) H { return FromFloat64[H](math.Exp2(ToFloat64(x))) }

// Exp10 returns 10 to the power x, and +0 for -Inf.
// A NaN stays a NaN.
func Exp10[H Half](x H) H { return FromFloat64[H](math.Exp(ToFloat64(x) * math.Ln10)) }

// Log returns the natural logarithm of x: -Inf for ±0, and NaN below zero.
// A NaN stays a NaN.
func Log[H Half](x H) H { return FromFloat64[H](math.Log(ToFloat64(x))) }

// Log2 returns the binary logarithm of x: -Inf for ±0, and NaN below zero.
// A NaN stays a NaN.
func Log2[H Half](x H) H { return FromFloat64[H](math.Log2(ToFloat64(x))) }

// Log10 returns the decimal logarithm of x: -Inf for ±0, and NaN below zero.
// A NaN stays a NaN.
func Log10[H Half](x H) H {
	// Not math.Log10, whose s390x version misses the H100's digests.
	return FromFloat64[H](math.Log(ToFloat64(x)) * math.Log10E)
}

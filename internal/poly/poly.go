// Package poly holds the constants of the elementary functions and
// activations. The generator and the scalar tier both read them here, so the
// two can't drift apart. Coefficients run from the lowest power up, and come
// from derive.sollya.
package poly

import "math"

// Rounder, added to a float32 of smaller magnitude than 2^22, rounds it to a
// whole number and leaves that in its low bits. Rounder64 does so in float64.
const (
	Rounder   = 0x1.8p23
	Rounder64 = 0x1.8p52
)

// ln 2, with a high part so short that its product with an exponent is exact.
const (
	Ln2High = 0x1.62e4p-1
	Ln2Low  = math.Ln2 - Ln2High

	log10Of2High = 0x1.3442p-2
	log10Of2Low  = math.Ln2/math.Ln10 - log10Of2High
)

const (
	Ln2High64 = 0x1.62e42fefa38p-1
	Ln2Low64  = math.Ln2 - Ln2High64

	// Up to ExpOrdinary64 in magnitude, float64's exp is a normal number. Beyond ExpLimit64 it is 0 or Inf.
	ExpOrdinary64, ExpLimit64 = 704, 750
	// LogStartBits64 is about the root of 1/2, where float64's logarithm starts its reduced argument.
	LogStartBits64 = 0x3fe6a09e00000000
)

// Power describes base^x = 2^n * P(r), with n = round(x * Log2) and r = (x - n*High)*Scale - n*Low.
type Power struct {
	Log2, High, Scale, Low float32
	Series                 []float32 // of (P(r) - 1)/r, after Lead if that isn't 0
	Lead                   float32
	// Up to Ordinary in magnitude the result is a normal number. Beyond Limit it is 0 or Inf.
	Ordinary, Limit float32
}

var (
	PowerE  = Power{math.Log2E, Ln2High, 1, Ln2Low, Exp, 1, 87, 110}
	Power2  = Power{1, 1, 1, 0, exp2, 0, 125, 160}
	Power10 = Power{math.Ln10 / math.Ln2, log10Of2High, math.Ln10, log10Of2Low * math.Ln10, Exp, 1, 37.5, 48}
)

// Softmax's exponentials are 2^Lift times too large until its last step, and
// their arguments at least LiftedLimit. So none is subnormal, which is slow on many CPUs.
// Attention counts a weight as zero below exp(WeightLimit), for the same reason.
const Lift, LiftedLimit, WeightLimit = 96, -125, -80

// Logarithm describes log(2^e * (1+f)) = e*(High + Low) + f*(Slope + Series(f)),
// with 1+f between 43/64 and twice that.
type Logarithm struct {
	High, Low, Slope float32
	Series           []float32
}

var (
	LogE  = Logarithm{Ln2High, Ln2Low, 1, log}
	Log2  = Logarithm{1, 0, math.Log2E, log2}
	Log10 = Logarithm{log10Of2High, log10Of2Low, math.Log10E, log10}
)

const (
	// LogStartBits is 43/64, where a logarithm's reduced argument starts. With
	// 2/3 or the root of 1/2, Log10 has results just under a power of two that are over 1 ULP off.
	LogStartBits = 0x3f2c0000

	// Below TanhSplit, tanh x = x + x^3 * Tanh(x^2). From TanhLimit on it rounds to 1.
	TanhSplit, TanhLimit = 0.975, 10

	// Up to HugeAngle, subtracting multiples of Pi64 leaves enough correct bits.
	// Then sin r = r * (1 + r^2 * Sin(r^2)). For halves, Pi32 does up to LargeAngle.
	HugeAngle, LargeAngle = 0x1p39, 0x1p16

	// RsqrtSeed, less half the bits of x, is 1/sqrt(x) within 3.5%.
	RsqrtSeed = 0x5f37642f
)

// Pi, as a sum.
var (
	Pi64 = []float64{0x1.921fb54442d18p1, math.Pi - 0x1.921fb54442d18p1}
	Pi32 = []float32{0x1.921fb4p1, 0x1.4442dp-23, math.Pi - 0x1.921fb4p1 - 0x1.4442dp-23}
)

// RsqrtSeries is the Taylor series of ((1-e)^(-1/2) - 1) / e.
var RsqrtSeries = []float32{1. / 2, 3. / 8, 5. / 16}

const (
	// Beyond SigmoidLimit in magnitude, x*sigmoid(x) has reached x or zero.
	SigmoidLimit = 120

	// Beyond GELULimit, so has GELU. Its tail is a polynomial in a/(a + GELUShift).
	GELULimit, GELUShift = 14.6, 4

	// GELU's tanh form is x * sigmoid(x * (GELULinear + GELUCubic*x^2)).
	GELULinear = 2 * math.Sqrt2 / math.SqrtPi
	GELUCubic  = 0.044715 * GELULinear
)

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

	// From TanhLimit on, tanh rounds to 1. Up to it, x * TanhPlacesPerUnit rounds to a place in TanhCenters and
	// TanhAtCenters. Near a center, d / tanh d = 1 + d^2 * OverTanh(d^2).
	TanhLimit, TanhPlacesPerUnit = 9.03125, 0.828125

	// The recurrent gates limit the argument of their own tanh to this.
	GateTanhLimit = 10

	// Up to HugeAngle, subtracting multiples of Pi64 leaves enough correct bits. HalfPi32 does up to
	// LargeAngle and, for halves, Pi32 up to LargeRoughAngle.
	// Over half a turn, sin r = r * (1 + r^2 * Sin(r^2)). Over a quarter, sin r = r + r^3 * QuarterSin(r^2),
	// and cos r = 1 - r^2/2 + r^4 * QuarterCos(r^2).
	HugeAngle, LargeAngle, LargeRoughAngle = 0x1p39, 0x1p20, 0x1p16

	// RsqrtSeed, less half the bits of x, is 1/sqrt(x) within 3.5%.
	RsqrtSeed = 0x5f37642f
)

// Pi, as a sum.
var (
	Pi64 = []float64{0x1.921fb54442d18p1, math.Pi - 0x1.921fb54442d18p1}
	Pi32 = []float32{0x1.921fb4p1, 0x1.4442dp-23, math.Pi - 0x1.921fb4p1 - 0x1.4442dp-23}

	HalfPi32 = []float32{0x1.921fb4p0, 0x1.4442d2p-24, math.Pi/2 - 0x1.921fb4p0 - 0x1.4442d2p-24}
)

// SquareFloor is added within a polynomial of x, where it changes the result by less than x * SquareFloor.
// It keeps the square and the cube of a small x from being subnormal, which is slow on many CPUs.
const SquareFloor = 0x1p-48

// PowerLessOne describes exp(x) - 1 = 2^n * (1 + r + r^2 * Series(r)) - 1, with n = round(x / ln 2) and
// r = x - n*High - n*Low. Below Lowest the result is -1, and above Highest it is Inf. Floor serves as SquareFloor does.
type PowerLessOne[T float32 | float64] struct {
	High, Low, Lowest, Highest, Floor T
	Series                            []T
}

var (
	Expm1     = PowerLessOne[float32]{Ln2High, Ln2Low, -20, 89, SquareFloor, expm1}
	Expm1Wide = PowerLessOne[float64]{Ln2High64, Ln2Low64, -40, 710, SquareFloor * SquareFloor, expm1Wide}
)

const (
	// Below SoftplusLimit softplus is 0, and above SoftplusLinear it is x. Up to 1, log(1 + t) = t + t^2 * Softplus(t).
	SoftplusLimit, SoftplusLinear = -110, 20

	// Below 1, erf x = x + x * Erf(x^2). Above, erfc(1 + d) = erfc(1) * 2^(d * ErfcExponent(d)), and
	// ErfcPower(r) is erfc(1) * 2^r. From ErfLimit on, erf rounds to 1.
	ErfLimit = 4

	// Up to AtanLow, atan t = t + t^3 * Atan(t^2). Beyond it an eighth of a turn is taken off, and beyond AtanHigh
	// two. At AtanLimit the result is that of Inf. Atan2 and FineAtan2 take the place of Atan for any t up to 1.
	AtanLow, AtanHigh, AtanLimit = 0.625, 2, 0x1p40

	// An eighth of a turn, as a sum.
	QuarterPiHigh = 0x1.921fb4p-1
	QuarterPiLow  = math.Pi/4 - QuarterPiHigh
)

// PowSeries describes x^y = 2^(y * log2 x) in float64. With x = 2^e * m and s = (m-1)/(m+1), log2 x is
// e + s * Log(s^2). For an r up to 1/2 in magnitude, 2^r is 1 + r * Exp(r).
type PowSeries struct{ Log, Exp []float64 }

// Pow is for float32. FinePow is for halves, which are correctly rounded.
var (
	Pow     = PowSeries{powLog, powExp}
	FinePow = PowSeries{finePowLog, finePowExp}
)

const (
	// PowStartBits is the root of 1/2, where m starts.
	PowStartBits = 0x3f3504f3
	// LargestExponent is the largest float32 that fits an int32. It is even, and takes any base but 1 to 0 or Inf.
	LargestExponent = 0x1p31 - 0x1p7
	// Beyond PowLimit in magnitude, a power of two is 0 or Inf in float32.
	PowLimit = 200
	// FinePow's results are off by less than half of their last NoisyBits. Rounding those away makes a tie exact.
	NoisyBits = 9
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

package half

import "github.com/hilo/hilo/internal/exact"

// A float32 has at least 2p+2 bits for a half's p, so the four operations may
// round to float32 first without changing the result (Figueroa's theorem).

// Add returns a + b, with IEEE 754's rules for NaN, infinities and zeros.
func Add[H Half](a, b H) H { return FromFloat32[H](ToFloat32(a) + ToFloat32(b)) }

// Sub returns a - b, with IEEE 754's rules for NaN, infinities and zeros.
func Sub[H Half](a, b H) H { return FromFloat32[H](ToFloat32(a) - ToFloat32(b)) }

// Mul returns a * b, with IEEE 754's rules for NaN, infinities and zeros.
func Mul[H Half](a, b H) H { return FromFloat32[H](ToFloat32(a) * ToFloat32(b)) }

// Div returns a / b, with IEEE 754's rules for NaN, infinities and zeros.
func Div[H Half](a, b H) H { return FromFloat32[H](ToFloat32(a) / ToFloat32(b)) }

// FMA returns a*b + c, rounded once, with IEEE 754's rules for NaN, infinities
// and zeros.
func FMA[H Half](a, b, c H) H {
	product := float64(ToFloat64(a) * ToFloat64(b)) // exact
	return FromFloat64[H](exact.AddOdd(product, ToFloat64(c)))
}

// AddSat returns [Add] clamped to [+0, 1]. A NaN result gives +0.
func AddSat[H Half](a, b H) H { return saturate(Add(a, b)) }

// SubSat returns [Sub] clamped to [+0, 1]. A NaN result gives +0.
func SubSat[H Half](a, b H) H { return saturate(Sub(a, b)) }

// MulSat returns [Mul] clamped to [+0, 1]. A NaN result gives +0.
func MulSat[H Half](a, b H) H { return saturate(Mul(a, b)) }

// FMASat returns [FMA] clamped to [+0, 1]. A NaN result gives +0.
func FMASat[H Half](a, b, c H) H { return saturate(FMA(a, b, c)) }

// FMAReLU returns [FMA], or +0 where that is negative or -0. A NaN stays a NaN.
func FMAReLU[H Half](a, b, c H) H { return Max(FMA(a, b, c), 0) }

// Neg returns x with its sign bit flipped, for zeros and NaNs too.
func Neg[H Half](x H) H { return x ^ sign16 }

// Abs returns x with its sign bit cleared, for zeros and NaNs too.
func Abs[H Half](x H) H { return x &^ sign16 }

func saturate[H Half](x H) H {
	if x > infinity[H]() { // the bits of NaNs and of negative values
		return 0
	}
	return min(x, one[H]())
}

package exact

import (
	"math"
	"math/bits"
)

// Sin returns the sine of x radians.
func Sin(x float64) float64 {
	sin, _ := SinCos(x)
	return sin
}

// Cos returns the cosine of x radians.
func Cos(x float64) float64 {
	_, cos := SinCos(x)
	return cos
}

// Tan returns the tangent of x radians.
func Tan(x float64) float64 {
	sin, cos := SinCos(x)
	return sin / cos
}

// SinCos returns both.
func SinCos(x float64) (sin, cos float64) {
	switch {
	case math.IsNaN(x) || math.IsInf(x, 0):
		return math.NaN(), math.NaN()
	case math.Abs(x) <= math.Pi/4:
		return turned(0, x)
	case x < 0:
		sin, cos = turned(reduce(-x))
		return -sin, cos
	}
	return turned(reduce(x))
}

// SinCosOfTurn is SinCos of k/n of a whole turn, for a positive n. It is exact at the quarters.
func SinCosOfTurn(k, n int) (sin, cos float64) {
	whole := int64(n)
	part := (int64(k)%whole + whole) % whole
	quarters := (8*part + whole) / (2 * whole)
	return turned(int(quarters), float64(4*part-quarters*whole)/float64(whole)*(math.Pi/2))
}

// turned returns SinCos of some quarters of a turn plus a small angle, by Taylor's series.
func turned(quarters int, angle float64) (sin, cos float64) {
	square := angle * angle
	sin, cos = 1, 1
	for k := 16.0; k > 0; k -= 2 {
		sin = 1 - float64(square/(k*(k+1))*sin)
		cos = 1 - float64(square/(k*(k-1))*cos)
	}
	sin = float64(sin * angle)
	for range quarters % 4 {
		sin, cos = cos, 0-sin
	}
	return sin, cos
}

// turnsPerRadian is 1 / 2π in binary. The point is after the first word.
var turnsPerRadian = [...]uint64{
	0, 0x28be60db9391054a, 0x7f09d5f47d4d3770, 0x36d8a5664f10e410, 0x7f9458eaf7aef158,
	0x6dc91b8e909374b8, 0x01924bba82746487, 0x3f877ac72c4a69cf, 0xba208d7d4baed121, 0x3a671c09ad17df90,
	0x4e64758e60d4ce7d, 0x272117e2ef7e4a0e, 0xc7fe25fff7816603, 0xfbcbc462d6829b47, 0xdb4d9fb3c9f2c26d,
	0xd3d18fd9a797fa8b, 0x5d49eeb1faf97c5e, 0xcf41ce7de294a4ba, 0x9afed7ec47e35742, 0x1580cc11bf1edaea,
}

// reduce takes the nearest number of quarter turns from a positive angle. As in Payne and Hanek's
// method, it multiplies by only those bits of 1 / 2π that give the fraction of a turn.
func reduce(x float64) (quarters int, rest float64) {
	fraction, exponent := math.Frexp(x)
	significand, firstBit := uint64(fraction*(1<<53)), exponent-53+64
	word := func(i int) uint64 {
		at, shift := firstBit/64+i, firstBit%64
		return turnsPerRadian[at]<<shift | turnsPerRadian[at+1]>>(64-shift)
	}
	carried, _ := bits.Mul64(significand, word(2))
	high, low := bits.Mul64(significand, word(1))
	low, carry := bits.Add64(low, carried, 0)
	high += carry + significand*word(0)

	nearest := (high + 1<<61) >> 62
	high -= nearest << 62
	scale := 2 * math.Pi * 0x1p-64
	if int64(high) < 0 {
		high, low, scale = ^high, ^low, -scale
	}
	return int(nearest), math.FMA(float64(low), 0x1p-64, float64(high)) * scale
}

// Atan returns the arctangent.
func Atan(x float64) float64 {
	switch size := math.Abs(x); {
	case size > math.Sqrt2+1:
		return math.Copysign(math.Pi/2-smallAtan(1/size), x)
	case size > math.Sqrt2-1:
		return math.Copysign(math.Pi/4+smallAtan((size-1)/(size+1)), x)
	}
	return smallAtan(x)
}

// smallAtan sums x - x^3/3 + x^5/5 ...
func smallAtan(x float64) float64 {
	square, sum := x*x, 0.0
	for k := 43.0; k > 0; k -= 2 {
		sum = 1/k - float64(square*sum)
	}
	return float64(x * sum)
}

// Asin returns the arcsine.
func Asin(x float64) float64 { return Atan(x / math.Sqrt((1-x)*(1+x))) }

// Acos returns the arccosine.
func Acos(x float64) float64 { return 2 * Atan(math.Sqrt((1-x)/(1+x))) }

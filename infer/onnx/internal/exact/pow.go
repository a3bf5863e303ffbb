package exact

import "math"

// Pow returns x to the power y. For a whole y, the result is exact if a float64 holds it.
func Pow(x, y float64) float64 {
	isWhole := y == math.Trunc(y)
	switch {
	case x == 0 || x == 1 || y == 0 || math.IsNaN(x) || math.IsNaN(y) || math.IsInf(x, 0) || math.IsInf(y, 0):
		return math.Pow(x, y) // Nothing is rounded in these cases.
	case x < 0 && !isWhole:
		return math.NaN()
	case x < 0 && math.Mod(y, 2) != 0:
		return -Pow(-x, y)
	case y == 0.5:
		return math.Sqrt(x)
	case y == 2:
		return x * x
	}
	x = math.Abs(x)
	if isWhole && math.Abs(y) <= 1074 {
		if power, ok := wholePower(x, int(y)); ok {
			return power
		}
	}
	high, low := longLog(x)
	product := float64(y * high)
	power := Exp(product)
	if power == 0 || math.IsInf(power, 0) {
		return power
	}
	rest := math.FMA(y, high, -product) + float64(y*low)
	return math.FMA(power, rest, power)
}

// wholePower multiplies x's significand for as long as that needs no rounding.
func wholePower(x float64, n int) (power float64, ok bool) {
	fraction, exponent := math.Frexp(x)
	if fraction == 0.5 {
		return math.Ldexp(1, (exponent-1)*n), true
	}
	power = 1
	for range max(n, -n) {
		product := float64(power * fraction)
		if math.FMA(power, fraction, -product) != 0 {
			return 0, false
		}
		power = product
	}
	if n < 0 {
		power = 1 / power
	}
	return math.Ldexp(power, exponent*n), true
}

// longLog returns the logarithm as a sum of two, good to about 60 bits. It takes that of a fraction m
// near 1 as 2 (s + s^3/3 + s^5/5 ...), where s = (m-1) / (m+1).
func longLog(x float64) (high, low float64) {
	m, exponent := math.Frexp(x)
	if m < math.Sqrt2/2 {
		m, exponent = m+m, exponent-1
	}
	sum, sumLow := twoSum(m, 1)
	s := (m - 1) / sum
	sLow := (math.FMA(-s, sum, m-1) - float64(s*sumLow)) / sum
	square, series := float64(s*s), 0.0
	for k := 25.0; k >= 3; k -= 2 {
		series = float64((series + 1/k) * square)
	}
	rest := math.FMA(s, series, math.FMA(sLow, square, sLow))

	const ln2High = 0x1.62e42feep-1 // has few enough bits that its product with an exponent is exact
	high, low = twoSum(float64(float64(exponent)*ln2High), s+s)
	return twoSum(high, low+math.FMA(float64(exponent), math.Ln2-ln2High, rest+rest))
}

// twoSum returns a + b, and what its rounding lost.
func twoSum(a, b float64) (sum, lost float64) {
	sum = a + b
	fromB := sum - a
	return sum, (a - (sum - fromB)) + (b - fromB)
}

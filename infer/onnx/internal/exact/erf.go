package exact

import "math"

// Erf returns the error function.
func Erf(x float64) float64 {
	if math.Abs(x) >= 1 {
		return math.Copysign(1-Erfc(math.Abs(x)), x)
	}
	square, sum := float64(x*x), 1.0
	for k := 41.0; k >= 3; k -= 2 {
		sum = 1 + float64(2*square/k*sum)
	}
	return float64(x * (2 / math.SqrtPi * gaussian(x) * sum))
}

// Erfc returns 1 - Erf(x). From 1 on that is Laplace's continued fraction, which converges faster as x grows.
func Erfc(x float64) float64 {
	switch {
	case x > 28:
		return 0
	case x <= -1:
		return 2 - Erfc(-x)
	case x < 1 || math.IsNaN(x):
		return 1 - Erf(x)
	}
	fraction := x
	for k := math.Floor(16 + 220/(x*x)); k > 0; k-- {
		fraction = x + k/2/fraction
	}
	return gaussian(x) / (math.SqrtPi * fraction)
}

// gaussian returns Exp(-x*x), and makes up for the rounding of the square.
func gaussian(x float64) float64 {
	square := float64(x * x)
	return Exp(-square) * (1 - math.FMA(x, x, -square))
}

package scalar

import "math"

// FrequencyRatio is theta^(-1/n). It avoids math.Pow, Exp and Log, whose last bits differ between architectures.
func FrequencyRatio(theta float64, n int) float64 { return exp64(-log64(theta) / float64(max(n, 1))) }

// CosSin takes an angle with float64's precision.
func CosSin(angle float64) (cos, sin float32) { return sine(angle, 0.5), sine(angle, 0) }

// log64 uses log m = 2 atanh((m-1)/(m+1)).
func log64(x float64) float64 {
	m, e := math.Frexp(x)
	m, e = float64(2*m), e-1 // so that 1 gives exactly 0
	s, series := (m-1)/(m+1), 0.0
	for k := 39.0; k > 0; k -= 2 {
		series = math.FMA(series, s*s, 1/k)
	}
	return math.FMA(float64(e), math.Ln2, 2*s*series)
}

func exp64(x float64) float64 {
	n := math.RoundToEven(x * math.Log2E)
	r, series := math.FMA(-n, math.Ln2, x), 1.0
	for k := 16.0; k > 0; k-- {
		series = math.FMA(series, r/k, 1)
	}
	return math.Ldexp(series, int(n))
}

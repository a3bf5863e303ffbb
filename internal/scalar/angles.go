package scalar

import "math"

// Angles sets cos[i] and sin[i] for the angle position * theta^(-i/len(cos)).
// It avoids math.Pow, Exp and Log, whose last bits differ between architectures.
func Angles(cos, sin []float32, position, theta float64) {
	if len(cos) == 0 {
		return
	}
	ratio := exp64(-log64(theta) / float64(len(cos)))
	for i := range cos {
		cos[i], sin[i] = sine(position, 0.5), sine(position, 0)
		position = float64(position * ratio)
	}
}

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

package scalar

// FrequencyRatio is theta^(-1/n). It avoids math.Pow, Exp and Log, whose last bits differ between architectures.
func FrequencyRatio(theta float64, n int) float64 { return Exp64(-Log64(theta) / float64(max(n, 1))) }

// CosSin takes an angle with float64's precision.
func CosSin(angle float64) (cos, sin float32) { return sine(angle, 0.5), sine(angle, 0) }

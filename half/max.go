package half

import "github.com/hilo/hilo/internal/exact"

// FMax returns the larger of a and b, where -0 < +0. It ignores a NaN, quiet or
// signalling, and returns NaN only if both are. It is CUDA's __hmax.
func FMax[H Half](a, b H) H {
	return exact.Inline(func() H {
		inf := infinity[H]()
		if Abs(a) > inf {
			return b
		}
		if Abs(b) > inf {
			return a
		}
		return larger(a, b)
	})
}

// FMin returns the smaller of a and b, where -0 < +0. It ignores a NaN, quiet or
// signalling, and returns NaN only if both are. It is CUDA's __hmin.
func FMin[H Half](a, b H) H {
	return exact.Inline(func() H {
		inf := infinity[H]()
		if Abs(a) > inf {
			return b
		}
		if Abs(b) > inf {
			return a
		}
		return a ^ b ^ larger(a, b)
	})
}

// Max returns the larger of a and b, where -0 < +0, or NaN if either is NaN.
// It is CUDA's __hmax_nan.
func Max[H Half](a, b H) H {
	return exact.Inline(func() H {
		if inf := infinity[H](); Abs(a) > inf || Abs(b) > inf {
			return sign16 - 1
		}
		return larger(a, b)
	})
}

// Min returns the smaller of a and b, where -0 < +0, or NaN if either is NaN.
// It is CUDA's __hmin_nan.
func Min[H Half](a, b H) H {
	return exact.Inline(func() H {
		if inf := infinity[H](); Abs(a) > inf || Abs(b) > inf {
			return sign16 - 1
		}
		return a ^ b ^ larger(a, b)
	})
}

// larger compares two numbers by their bits, with no branch. As signed
// integers they are in order, or in reverse order if both are negative.
func larger[H Half](a, b H) H {
	reverse := int16(a&b) >> 15
	return H(max(int16(a)^reverse, int16(b)^reverse) ^ reverse)
}

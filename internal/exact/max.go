// Package exact holds the float32 and float64 rules that every tier shares:
// the two NaN rules of max and min, a fused multiply-add with loops of it, and rounding to odd.
// Each result is the same on every GOARCH.
package exact

// Float is any type whose underlying type is float32 or float64.
type Float interface{ ~float32 | ~float64 }

// FMax returns the larger operand, ignoring a NaN. -0 is less than +0.
func FMax[T Float](a, b T) T {
	if m := max(a, b); m == m {
		return m
	}
	if a == a {
		return a
	}
	return b
}

// FMin returns the smaller operand, ignoring a NaN. -0 is less than +0.
func FMin[T Float](a, b T) T {
	if m := min(a, b); m == m {
		return m
	}
	if a == a {
		return a
	}
	return b
}

// Max returns the larger operand, or NaN if either is NaN. -0 is less than +0.
func Max[T Float](a, b T) T { return max(a, b) }

// Min returns the smaller operand, or NaN if either is NaN. -0 is less than +0.
func Min[T Float](a, b T) T { return min(a, b) }

package fallback

import (
	"slices"

	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/format"
)

// CompareScalar is vmath.CompareScalar.
func CompareScalar[T Float](dst []bool, a []T, s float64, p Predicate) {
	if p > GeU {
		panic(check.Message("fallback.CompareScalar", "unknown predicate ", int(p)))
	}
	check.Elementwise("fallback.CompareScalar", dst, "a", a)
	y, ordered := format.Float64(format.Round[T](s)), p%EqU
	answers := [2][2]bool{ // by whether x <= y, and whether x >= y
		{p >= EqU, ordered == Ne || ordered == Gt || ordered == Ge},
		{ordered == Ne || ordered == Lt || ordered == Le, ordered == Eq || ordered == Le || ordered == Ge},
	}
	for i, v := range a {
		x := format.Float64(v)
		dst[i] = answers[bit(x <= y)][bit(x >= y)]
	}
}

func bit(b bool) byte {
	if b {
		return 1
	}
	return 0
}

// Masks are read as bytes, since Go's && and || are branches, which random masks would mispredict.
func bytesOf(mask []bool) []byte { return format.Cast[byte](mask) }

// And is vmath.And.
func And(dst, a, b []bool) {
	check2("fallback.And", dst, a, b)
	to, x, y := bytesOf(dst), bytesOf(a), bytesOf(b)
	for i := range to {
		to[i] = x[i] & y[i]
	}
}

// Or is vmath.Or.
func Or(dst, a, b []bool) {
	check2("fallback.Or", dst, a, b)
	to, x, y := bytesOf(dst), bytesOf(a), bytesOf(b)
	for i := range to {
		to[i] = x[i] | y[i]
	}
}

// Xor is vmath.Xor.
func Xor(dst, a, b []bool) {
	check2("fallback.Xor", dst, a, b)
	to, x, y := bytesOf(dst), bytesOf(a), bytesOf(b)
	for i := range to {
		to[i] = x[i] ^ y[i]
	}
}

// Not is vmath.Not.
func Not(dst, x []bool) {
	check.Elementwise("fallback.Not", dst, "x", x)
	to := bytesOf(dst)
	for i, v := range bytesOf(x) {
		to[i] = v ^ 1
	}
}

// All is vmath.All.
func All(mask []bool) bool { return !slices.Contains(mask, false) }

// Any is vmath.Any.
func Any(mask []bool) bool { return slices.Contains(mask, true) }

// Count is vmath.Count.
func Count(mask []bool) (count int) {
	for _, v := range bytesOf(mask) {
		count += int(v)
	}
	return count
}

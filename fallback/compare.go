package fallback

import (
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/format"
)

// Predicate is vmath.Predicate.
type Predicate uint8

// The first six are false if an operand is NaN, and the six with a U are true.
const (
	Eq Predicate = iota
	Ne
	Lt
	Le
	Gt
	Ge
	EqU
	NeU
	LtU
	LeU
	GtU
	GeU
)

// Compare is vmath.Compare.
func Compare[T Float](dst []bool, a, b []T, p Predicate) {
	if p > GeU {
		panic(check.Message("fallback.Compare", "unknown predicate ", int(p)))
	}
	check2("fallback.Compare", dst, a, b)
	for i := range dst {
		x, y := format.Float64(a[i]), format.Float64(b[i])
		if x != x || y != y {
			dst[i] = p >= EqU
		} else {
			dst[i] = [...]bool{Eq: x == y, Ne: x != y, Lt: x < y, Le: x <= y, Gt: x > y, Ge: x >= y}[p%EqU]
		}
	}
}

// Select is vmath.Select.
func Select[T any](dst []T, mask []bool, yes, no []T) {
	check.Elementwise("fallback.Select", dst, "mask", mask)
	check.Elementwise("fallback.Select", dst, "yes", yes)
	check.Elementwise("fallback.Select", dst, "no", no)
	for i, chosen := range mask {
		if chosen {
			dst[i] = yes[i]
		} else {
			dst[i] = no[i]
		}
	}
}

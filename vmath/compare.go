package vmath

import (
	"unsafe"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/fallback"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/format"
)

// Predicate is one of CUDA's twelve comparisons. For all of them -0 equals +0.
type Predicate = fallback.Predicate

// The ordered predicates are false if an operand is NaN. That includes Ne, unlike Go's !=.
const (
	Eq = fallback.Eq
	Ne = fallback.Ne
	Lt = fallback.Lt
	Le = fallback.Le
	Gt = fallback.Gt
	Ge = fallback.Ge
)

// The unordered predicates are true if an operand is NaN.
const (
	EqU = fallback.EqU
	NeU = fallback.NeU
	LtU = fallback.LtU
	LeU = fallback.LeU
	GtU = fallback.GtU
	GeU = fallback.GeU
)

// opposite pairs each predicate with its negation.
var opposite = [...]Predicate{
	Eq: NeU, Ne: EqU, Lt: GeU, Le: GtU, Gt: LeU, Ge: LtU,
	EqU: Ne, NeU: Eq, LtU: Ge, LeU: Gt, GtU: Le, GeU: Lt,
}

// Compare sets dst[i] to whether p holds between a[i] and b[i]. It also panics on an unknown p.
func Compare[T hilo.Float](dst []bool, a, b []T, p Predicate) {
	const function = "vmath.Compare"
	if p > GeU {
		panic(check.Message(function, "unknown predicate ", int(p)))
	}
	check.Elementwise(function, dst, "a", a)
	check.Elementwise(function, dst, "b", b)
	var negate byte
	if p >= EqU {
		p, negate = opposite[p], 1
	}
	if p >= Gt {
		p, a, b = p-Gt+Lt, b, a
	}
	compare(dst, a, b, int(p), negate)
}

func comparePlainly[T hilo.Float](dst []bool, a, b []T, p int, negate byte) {
	if negate != 0 {
		p = int(opposite[p])
	}
	fallback.Compare(dst, a, b, Predicate(p))
}

// CompareScalar sets dst[i] to whether p holds between a[i] and s, where s is first rounded to T.
// It also panics on an unknown p.
func CompareScalar[T hilo.Float](dst []bool, a []T, s float64, p Predicate) {
	if p > GeU {
		panic(check.Message("vmath.CompareScalar", "unknown predicate ", int(p)))
	}
	var negate byte
	if p >= EqU {
		p, negate = opposite[p], 1
	}
	compareScalar(dst, a, s, int(p), negate)
}

func compareScalarPlainly[T hilo.Float](dst []bool, a []T, s float64, p int, negate byte) {
	if negate != 0 {
		p = int(opposite[p])
	}
	fallback.CompareScalar(dst, a, s, Predicate(p))
}

// Select sets dst[i] to yes[i] where mask[i] is true, and otherwise to no[i], bit for bit.
func Select[T hilo.Plain](dst []T, mask []bool, yes, no []T) {
	switch unsafe.Sizeof(T(0)) {
	case 1:
		selectLanes(format.Cast[uint8](dst), mask, format.Cast[uint8](yes), format.Cast[uint8](no))
	case 2:
		selectLanes(format.Cast[uint16](dst), mask, format.Cast[uint16](yes), format.Cast[uint16](no))
	case 4:
		selectLanes(format.Cast[uint32](dst), mask, format.Cast[uint32](yes), format.Cast[uint32](no))
	default:
		selectLanes(format.Cast[uint64](dst), mask, format.Cast[uint64](yes), format.Cast[uint64](no))
	}
}

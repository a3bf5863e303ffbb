// Package scalar holds the parts of the scalar tier that users have no call
// for: steps of the public kernels, and the twins of the assembly that only
// hilo itself calls. Nothing here checks its arguments.
package scalar

import (
	"math"
	"slices"
	"unsafe"

	"github.com/hilo/hilo/half"
	"github.com/hilo/hilo/internal/exact"
	"github.com/hilo/hilo/internal/format"
)

// Rule is one of the four ways to pick between two floats.
type Rule uint8

const (
	FMax Rule = iota
	FMin
	Max
	Min
)

// IgnoresNaN reports whether a NaN loses under r.
func (r Rule) IgnoresNaN() bool { return r <= FMin }

// High reports whether r is a maximum.
func (r Rule) High() bool { return r == FMax || r == Max }

// Empty is the reduction of no elements.
func Empty[T format.Float](r Rule) T {
	if r.High() {
		return format.Round[T](math.Inf(-1))
	}
	return format.Round[T](math.Inf(1))
}

// Pick applies r to two values.
func Pick[T format.Float](r Rule, a, b T) T {
	return exact.Inline(func() T {
		if format.IsReal[T]() { // The four rules come to these two unless there is a NaN.
			picked := min(a, b)
			if r.High() {
				picked = max(a, b)
			}
			if picked == picked {
				return picked
			}
		}
		return pickAny(r, a, b)
	})
}

func pickAny[T format.Float](r Rule, a, b T) T {
	switch {
	case format.IsF32[T]():
		return T(pickNative(r, float32(a), float32(b)))
	case format.IsF64[T]():
		return T(pickNative(r, float64(a), float64(b)))
	case format.IsF16[T]():
		return T(pickHalf(r, half.Float16(a), half.Float16(b)))
	}
	return T(pickHalf(r, half.BFloat16(a), half.BFloat16(b)))
}

func pickNative[T exact.Float](r Rule, a, b T) T {
	switch r {
	case FMax:
		return exact.FMax(a, b)
	case FMin:
		return exact.FMin(a, b)
	case Max:
		return exact.Max(a, b)
	}
	return exact.Min(a, b)
}

func pickHalf[H half.Half](r Rule, a, b H) H {
	switch r {
	case FMax:
		return half.FMax(a, b)
	case FMin:
		return half.FMin(a, b)
	case Max:
		return half.Max(a, b)
	}
	return half.Min(a, b)
}

// Reduce applies r to all of x.
func Reduce[T format.Float](r Rule, x []T) T {
	if len(x) == 0 {
		return Empty[T](r)
	}
	best, native, high := x[0], format.IsReal[T](), r.High()
	for _, v := range x[1:] {
		if native && (high && v < best || !high && v > best) {
			continue // A plain loser, as nearly all are.
		}
		best = Pick(r, best, v)
	}
	return best
}

// FoldRows applies r to dst and each of the rows.
func FoldRows[T format.Float](r Rule, dst, data []T, rows, stride int) {
	for i := range rows {
		for j, v := range data[i*stride:][:len(dst)] {
			dst[j] = Pick(r, dst[j], v)
		}
	}
}

// IsNaN reports whether x is a NaN.
func IsNaN[T format.Float](x T) bool {
	return x != x || unsafe.Sizeof(x) == 2 && isNaNHalf(x)
}

func isNaNHalf[T format.Float](x T) bool {
	return math.IsNaN(format.Float64(x))
}

// Index returns the first position of value's bits in x, or of any NaN if it is one, or else -1.
func Index[T format.Float](x []T, value T) int {
	if IsNaN(value) {
		return slices.IndexFunc(x, IsNaN)
	}
	for i, v := range x {
		if format.Bits(v) == format.Bits(value) {
			return i
		}
	}
	return -1
}

// IndexOfFlushed is for an extreme that x doesn't hold, because other code has set flush-to-zero
// and the CPU has made a zero of a subnormal. It compares bits, which no setting affects.
func IndexOfFlushed[T format.Float](r Rule, x []T) (best int) {
	key := func(v T) int64 {
		bits := int64(format.Bits(v) << (64 - 8*unsafe.Sizeof(v)))
		if bits ^= int64(uint64(bits>>63) >> 1); r.High() {
			return bits
		}
		return ^bits
	}
	for i, v := range x {
		if IsNaN(x[best]) || !IsNaN(v) && key(v) > key(x[best]) {
			best = i
		}
	}
	return best
}

// Arg returns the first position of Reduce(r, x), or -1 if there is none.
func Arg[T format.Float](r Rule, x []T) int {
	best := Reduce(r, x)
	if len(x) == 0 || r.IgnoresNaN() && IsNaN(best) {
		return -1
	}
	if i := Index(x, best); i >= 0 {
		return i
	}
	return IndexOfFlushed(r, x)
}

package kerneltest

import (
	"math"
	"math/rand/v2"
	"unsafe"

	"github.com/hilo/hilo/half"
	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/internal/tier"
)

// element describes a type, so that the harness can work on bits.
type element struct {
	size      int
	round     func(float64) uint64
	isNaN     func(uint64) bool
	specials  []uint64
	reference tier.Set
}

func describe[T any]() element {
	switch any(*new(T)).(type) {
	case float64:
		return describeFloat[float64]()
	case float32:
		return describeFloat[float32]()
	case half.Float16:
		return describeFloat[half.Float16]()
	case half.BFloat16:
		return describeFloat[half.BFloat16]()
	case half.E4M3:
		return describeFloat[half.E4M3]()
	case half.E5M2:
		return describeFloat[half.E5M2]()
	}
	size := int(unsafe.Sizeof(*new(T)))
	sign := uint64(1) << (8*size - 1)
	return element{
		size: size, specials: []uint64{0, 1, sign - 1, sign, sign + 1, math.MaxUint64},
		round: func(x float64) uint64 { return uint64(int64(1000 * x)) },
		isNaN: func(uint64) bool { return false },
	}
}

func describeFloat[T format.Format]() element {
	e := element{
		size: int(unsafe.Sizeof(T(0))), reference: referenceFor[T](),
		round: func(x float64) uint64 { return format.Bits(format.Round[T](x)) },
		isNaN: func(bits uint64) bool { return math.IsNaN(format.Float64(format.FromBits[T](bits))) },
	}
	sign, largest := uint64(1)<<(8*e.size-1), e.round(format.Largest[T]())
	// Zero, the smallest subnormal, the largest number, Inf, a signalling NaN and a quiet one.
	for _, bits := range []uint64{0, 1, largest, largest + 1, largest + 2, sign - 1} {
		e.specials = append(e.specials, bits, bits|sign)
	}
	return e
}

func (e element) same(a, b uint64) bool { return a == b || e.isNaN(a) && e.isNaN(b) }

// A mix is a kind of input. Reductions need several, since one NaN hides the rest.
type mix func(e element, r *rand.Rand) uint64

func ordinary(e element, r *rand.Rand) uint64 { return e.round(3 * r.NormFloat64()) }
func positive(e element, r *rand.Rand) uint64 { return e.round(r.ExpFloat64()) }
func negative(e element, r *rand.Rand) uint64 { return e.round(-r.ExpFloat64()) }
func special(e element, r *rand.Rand) uint64  { return e.specials[r.IntN(len(e.specials))] }

func wild(e element, r *rand.Rand) uint64 {
	switch r.IntN(5) {
	case 0:
		return special(e, r)
	case 1:
		return r.Uint64()
	case 2: // few bits set, as in a tie
		return r.Uint64()&^(1<<r.IntN(8*e.size)-1) + r.Uint64N(3) - 1
	case 3:
		return e.round(math.Ldexp(r.NormFloat64(), r.IntN(40)-20))
	}
	return ordinary(e, r)
}

func zeros(e element, r *rand.Rand) uint64 { return e.specials[r.IntN(2)] }

var mixes = []mix{wild, ordinary, negative, wild, positive, special, zeros}

// array is a slice of elements whose type is known only by its description.
type array struct {
	element
	bytes []byte
}

func (a array) len() int { return len(a.bytes) / a.size }

func (a array) at(i int) uint64 {
	switch p := unsafe.Pointer(&a.bytes[i*a.size]); a.size {
	case 2:
		return uint64(*(*uint16)(p))
	case 4:
		return uint64(*(*uint32)(p))
	case 8:
		return *(*uint64)(p)
	}
	return uint64(a.bytes[i])
}

func (a array) set(i int, bits uint64) {
	switch p := unsafe.Pointer(&a.bytes[i*a.size]); a.size {
	case 2:
		*(*uint16)(p) = uint16(bits)
	case 4:
		*(*uint32)(p) = uint32(bits)
	case 8:
		*(*uint64)(p) = bits
	default:
		a.bytes[i] = byte(bits)
	}
}

func typed[T any](a array) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(a.bytes))), a.len())
}

func (e element) make(n int) array {
	aligned := make([]uint64, n*e.size/8+1)
	return array{e, unsafe.Slice((*byte)(format.Address(aligned)), n*e.size)}
}

func (e element) draw(m mix, r *rand.Rand, n int) array {
	a := e.make(n)
	for i := range n {
		a.set(i, m(e, r))
	}
	return a
}

// Ordinary returns n seeded values, normally distributed with a deviation of 3.
func Ordinary[T any](r *rand.Rand, n int) []T { return typed[T](describe[T]().draw(ordinary, r, n)) }

// Mixed returns n seeded values of one of the harness's kinds, chosen by any
// number: ordinary ones, zeros, or every sort of special value.
func Mixed[T any](r *rand.Rand, kind, n int) []T {
	return typed[T](describe[T]().draw(mixes[kind%len(mixes)], r, n))
}

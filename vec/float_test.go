package vec_test

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/vec"
)

type float interface{ float32 | float64 }

// A vector is any of the ten float types.
type vector[V any, E float] interface {
	comparable
	Store([]E)
	FMax(V) V
	FMin(V) V
	Max(V) V
	Min(V) V
	FMax3(V, V) V
	FMin3(V, V) V
	Max3(V, V) V
	Min3(V, V) V
	ReduceFMax() E
	ReduceFMin() E
	ReduceMax() E
	ReduceMin() E
	Add(V) V
	Sub(V) V
	Mul(V) V
	Div(V) V
	FMA(V, V) V
}

func panicOf(f func()) (message string) {
	defer func() { message = fmt.Sprint(recover()) }()
	f()
	return ""
}

func fmax[E float](a, b E) E {
	switch {
	case a != a:
		return b
	case b != b:
		return a
	}
	return max(a, b)
}

func fmin[E float](a, b E) E { return -fmax(-a, -b) }

func fma[E float](a, b, c E) E {
	wide := math.FMA(float64(a), float64(b), float64(c))
	if unsafe.Sizeof(a) == 8 || wide == 0 || wide-wide != 0 {
		return E(wide)
	}
	sum := big.NewFloat(float64(a) * float64(b)).SetPrec(600)
	rounded, _ := sum.Add(sum, big.NewFloat(float64(c))).Float32()
	return E(rounded)
}

func same[E float](a, b E) bool {
	return a != a && b != b || math.Float64bits(float64(a)) == math.Float64bits(float64(b))
}

func signallingNaN[E float]() E {
	if unsafe.Sizeof(E(0)) == 4 {
		return E(math.Float32frombits(0xFF800001))
	}
	return E(math.Float64frombits(0xFFF0000000000001))
}

func specials[E float]() []E {
	inf := E(math.Inf(1))
	return []E{0, -1 / inf, 1, -9, 0x1p-149, inf, -inf, E(math.NaN()), signallingNaN[E]()}
}

// inputs returns triples of vectors' lanes: every triple of special values in
// every lane, a sum that two roundings get wrong, and then random mixtures.
func inputs[E float](width int) (all [][3][]E) {
	special, random := specials[E](), rand.New(rand.NewPCG(1, 2))
	n := len(special)
	for k := range n*n*n + 100 {
		var x [3][]E
		for lane := range width {
			j := k + 100*lane
			triple := [3]E{special[j%n], special[j/n%n], special[j/n/n%n]}
			for i := range triple {
				if k == n*n*n {
					triple = [3]E{1.5, 1 + 0x1p-23, -0x1p-90}
				} else if k > n*n*n && random.IntN(8) > 0 {
					triple[i] = E(random.NormFloat64())
				}
				x[i] = append(x[i], triple[i])
			}
		}
		all = append(all, x)
	}
	return all
}

func TestFloatVectors(t *testing.T) {
	kerneltest.Tiers(t, func(t *testing.T) {
		testVector(t, 2, vec.LoadFloat32x2)
		testVector(t, 3, vec.LoadFloat32x3)
		testVector(t, 4, vec.LoadFloat32x4)
		testVector(t, 8, vec.LoadFloat32x8)
		testVector(t, 16, vec.LoadFloat32x16)
		testVector(t, 2, vec.LoadFloat64x2)
		testVector(t, 3, vec.LoadFloat64x3)
		testVector(t, 4, vec.LoadFloat64x4)
		testVector(t, 8, vec.LoadFloat64x8)
		testVector(t, 16, vec.LoadFloat64x16)
	})
}

func testVector[V vector[V, E], E float](t *testing.T, width int, load func([]E) V) {
	t.Run(fmt.Sprintf("%T", *new(V)), func(t *testing.T) {
		if width == 3 {
			load = withPoisonedPad(load)
		}
		testLanewise(t, width, load)
		testReductions(t, width, load)
	})
}

func withPoisonedPad[V any, E float](load func([]E) V) func([]E) V {
	poisons, calls := specials[E](), 0
	return func(s []E) V {
		v := load(s)
		calls++
		(*[4]E)(unsafe.Pointer(&v))[3] = poisons[calls%len(poisons)]
		return v
	}
}

func testLanewise[V vector[V, E], E float](t *testing.T, width int, load func([]E) V) {
	two := func(f func(a, b V) V) func(a, b, c V) V { return func(a, b, _ V) V { return f(a, b) } }
	all, got := inputs[E](width), make([]E, width)
	for name, op := range map[string]struct {
		method func(a, b, c V) V
		lane   func(a, b, c E) E
	}{
		"FMax":  {two(V.FMax), func(a, b, _ E) E { return fmax(a, b) }},
		"FMin":  {two(V.FMin), func(a, b, _ E) E { return fmin(a, b) }},
		"Max":   {two(V.Max), func(a, b, _ E) E { return max(a, b) }},
		"Min":   {two(V.Min), func(a, b, _ E) E { return min(a, b) }},
		"FMax3": {V.FMax3, func(a, b, c E) E { return fmax(a, fmax(b, c)) }},
		"FMin3": {V.FMin3, func(a, b, c E) E { return fmin(a, fmin(b, c)) }},
		"Max3":  {V.Max3, func(a, b, c E) E { return max(a, b, c) }},
		"Min3":  {V.Min3, func(a, b, c E) E { return min(a, b, c) }},
		"Add":   {two(V.Add), func(a, b, _ E) E { return a + b }},
		"Sub":   {two(V.Sub), func(a, b, _ E) E { return a - b }},
		"Mul":   {two(V.Mul), func(a, b, _ E) E { return a * b }},
		"Div":   {two(V.Div), func(a, b, _ E) E { return a / b }},
		"FMA":   {V.FMA, fma[E]},
	} {
		for _, x := range all {
			op.method(load(x[0]), load(x[1]), load(x[2])).Store(got)
			for i := range got {
				if want := op.lane(x[0][i], x[1][i], x[2][i]); !same(got[i], want) {
					t.Fatalf("%s of %v: lane %d is %v, want %v", name, x, i, got[i], want)
				}
			}
		}
		v := load(got)
		if n := testing.AllocsPerRun(2, func() { op.method(v, v, v) }); n != 0 {
			t.Errorf("%s allocates %v times", name, n)
		}
	}
}

// Two special values move through the lanes, among copies of a third.
func testReductions[V vector[V, E], E float](t *testing.T, width int, load func([]E) V) {
	special, x := specials[E](), make([]E, width)
	n := len(special)
	for k := range n * n * n {
		for i := range width {
			if testing.Short() && (i+k)%5 != 0 {
				continue
			}
			for j := range x {
				x[j] = special[k%n]
			}
			x[i], x[(i+k)%width] = special[k/n%n], special[k/n/n]
			want := [4]E{x[0], x[0], slices.Max(x), slices.Min(x)}
			for _, lane := range x {
				want[0], want[1] = fmax(want[0], lane), fmin(want[1], lane)
			}
			v := load(x)
			got := [4]E{v.ReduceFMax(), v.ReduceFMin(), v.ReduceMax(), v.ReduceMin()}
			if !slices.EqualFunc(got[:], want[:], same) {
				t.Fatalf("%v: ReduceFMax, FMin, Max and Min are %v, want %v", x, got, want)
			}
		}
	}
}

// Variables, so that the compiler can't work out the results.
var nearOne32, nearOne64 = float32(1 + 0x1p-13), 1 + 0x1p-27

func TestMulIsNotFusedWithAdd(t *testing.T) {
	a, b := vec.BroadcastFloat32x2(nearOne32), vec.BroadcastFloat64x4(nearOne64)
	if got := a.Mul(a).Add(vec.BroadcastFloat32x2(-1)).Y; got != 0x1p-12 {
		t.Errorf("float32: got %x, want 0x1p-12", got)
	}
	if got := b.Mul(b).Sub(vec.BroadcastFloat64x4(1)).W; got != 0x1p-26 {
		t.Errorf("float64: got %x, want 0x1p-26", got)
	}
}

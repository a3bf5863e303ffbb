package vec_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/hilo/hilo/half"
	"github.com/hilo/hilo/internal/h100"
	"github.com/hilo/hilo/vec"
)

func TestComplexFMAMatchesTheGPU(t *testing.T) {
	for lane, op := range []string{"f16.cmadd_re", "f16.cmadd_im"} {
		t.Run(op, func(t *testing.T) {
			h100.Check(t, op, h100.Each(func(i uint64) uint64 {
				a, b, c := h100.Complexes[half.Float16](i)
				return h100.Narrow(vec.LoadFloat16x2(a[:]).ComplexFMA(vec.LoadFloat16x2(b[:]), vec.LoadFloat16x2(c[:])).Array()[lane])
			}))
		})
	}
}

// beyondCUDA has the methods of a pair that the recording can't cover.
type beyondCUDA[P any, H half.Half] interface {
	FMax3(P, P) P
	FMin3(P, P) P
	Max3(P, P) P
	Min3(P, P) P
	ReduceFMax() H
	ReduceFMin() H
	ReduceMax() H
	ReduceMin() H
	IsInf(int) P
	Float32x2() vec.Float32x2
}

func TestPairsAgreeWithFloat32x2(t *testing.T) {
	testPair(t, vec.Float16x2From)
	testPair(t, vec.BFloat16x2From)
}

func testPair[P beyondCUDA[P, H], H half.Half](t *testing.T, from func(vec.Float32x2) P) {
	for _, in := range inputs[float32](2) {
		a, b, c := from(vec.LoadFloat32x2(in[0])), from(vec.LoadFloat32x2(in[1])), from(vec.LoadFloat32x2(in[2]))
		x, y, z := a.Float32x2(), b.Float32x2(), c.Float32x2()
		isInf := func(x float32) float32 { return float32(h100.Bool(x < -0x1.FFFFFEp127)) }
		got := fmt.Sprint(a.FMax3(b, c).Float32x2(), a.FMin3(b, c).Float32x2(), a.Max3(b, c).Float32x2(), a.Min3(b, c).Float32x2(),
			half.ToFloat32(a.ReduceFMax()), half.ToFloat32(a.ReduceFMin()), half.ToFloat32(a.ReduceMax()), half.ToFloat32(a.ReduceMin()),
			a.IsInf(-1).Float32x2())
		want := fmt.Sprint(x.FMax3(y, z), x.FMin3(y, z), x.Max3(y, z), x.Min3(y, z),
			x.ReduceFMax(), x.ReduceFMin(), x.ReduceMax(), x.ReduceMin(), vec.Float32x2{X: isInf(x.X), Y: isInf(x.Y)})
		if got != want {
			t.Fatalf("%T %v, %v, %v:\n got %s\nwant %s", a, a, b, c, got, want)
		}
	}
}

func TestBits(t *testing.T) {
	a, b := vec.Float16x2{X: 0x1234, Y: 0xABCD}, vec.BFloat16x2{X: 0x1234, Y: 0xABCD}
	if a.Bits() != 0xABCD1234 || b.Bits() != 0xABCD1234 || vec.Float16x2FromBits(a.Bits()) != a || vec.BFloat16x2FromBits(b.Bits()) != b {
		t.Errorf("the bits are %#x and %#x, or don't come back", a.Bits(), b.Bits())
	}
}

// The pairs straddle aligned words, and share them with neighbours in use.
func TestAtomicAddAcrossWords(t *testing.T) {
	var s struct {
		_      [0]uint32
		before half.Float16
		f16    vec.Float16x2
		bf16   vec.BFloat16x2
		after  half.BFloat16
	}
	step := vec.Float32x2{X: 1, Y: -2}
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			for range 64 {
				half.AtomicAdd(&s.before, 0x3C00)
				vec.AtomicAddFloat16x2(&s.f16, vec.Float16x2From(step))
				vec.AtomicAddBFloat16x2(&s.bf16, vec.BFloat16x2From(step))
				half.AtomicAdd(&s.after, 0x3F80)
			}
		})
	}
	wg.Wait()
	if got, want := fmt.Sprint(s.before, s.f16, s.bf16, s.after), "256 {256 -512} {256 -512} 256"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got, want := panicOf(func() { vec.AtomicAddFloat16x2(nil, s.f16) }), "vec.AtomicAddFloat16x2: the pointer is nil"; got != want {
		t.Errorf("panic %q, want %q", got, want)
	}
}

func TestPairsAndShufflesDoNotAllocate(t *testing.T) {
	allocations := testing.AllocsPerRun(2, func() {
		var lanes [vec.WarpSize]vec.BFloat16x2
		a := vec.ShuffleXor(vec.ShuffleUp(vec.ShuffleDown(vec.Shuffle(lanes, 1, 8), 1, 8), 1, 8), 1, 8)[0]
		vec.AtomicAddBFloat16x2(&a, a.ComplexFMA(a.Exp(), a.Lt(a)))
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

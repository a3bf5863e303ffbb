package vmath_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/h100"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/vmath"
)

func TestH100(t *testing.T) {
	kt.Tiers(t, func(t *testing.T) {
		digests[hilo.Float16](t, "f16.")
		digests[hilo.BFloat16](t, "bf16.")
	})
}

func digests[H hilo.Half](t *testing.T, prefix string) {
	unary := map[string]func(dst, x []H){
		"neg": vmath.Neg[H], "abs": vmath.Abs[H], "sqrt": vmath.Sqrt[H], "rcp": vmath.Rcp[H],
		"ceil": vmath.Ceil[H], "floor": vmath.Floor[H], "trunc": vmath.Trunc[H], "rint": vmath.RoundToEven[H],
	}
	maps.Copy(unary, elementary[H]())
	for op, f := range unary {
		h100.Unary(t, prefix+strings.ToLower(op), f, func(i uint64) H { return H(i) })
	}
	for op, f := range map[string]func(dst, a, b []H){
		"add": vmath.Add[H], "sub": vmath.Sub[H], "mul": vmath.Mul[H], "div": vmath.Div[H],
		"add_sat": vmath.AddSat[H], "sub_sat": vmath.SubSat[H], "mul_sat": vmath.MulSat[H],
	} {
		h100.Binary(t, prefix+op, f, h100.Pair[H])
	}
	for op, f := range map[string]func(dst, a, b, c []H){"fma": vmath.FMA[H], "fma_sat": vmath.FMASat[H], "fma_relu": vmath.FMAReLU[H]} {
		h100.Ternary(t, prefix+op, f, h100.Triple[H])
	}
	for p, op := range strings.Fields("eq ne lt le gt ge equ neu ltu leu gtu geu") {
		h100.Binary(t, prefix+op, func(dst []bool, a, b []H) { vmath.Compare(dst, a, b, vmath.Predicate(p)) }, h100.Pair[H])
	}
}

// Random triples rarely put a product on a tie, with an addend too small for float32 to keep.
func TestFMAOnTies(t *testing.T) {
	fmaOnTies[hilo.Float16](t)
	fmaOnTies[hilo.BFloat16](t)
	kt.Tiers(t, func(t *testing.T) {
		got := make([]hilo.Float16, 1)
		vmath.FMA(got, []hilo.Float16{0xef46}, []hilo.Float16{0x4658}, []hilo.Float16{0x33f4})
		kt.Equal(t, "FMA", got, []hilo.Float16{0xf9c5})
	})
}

func fmaOnTies[H hilo.Half](t *testing.T) {
	random, n := kt.Random(), 400000/kt.Stride(20)
	a, b, c := make([]H, n), make([]H, n), make([]H, n)
	for i := range a {
		a[i], b[i] = H(random.Uint32()), H(random.Uint32())&^(1<<random.IntN(10)-1)
		c[i] = H(random.Uint32())>>random.IntN(17) ^ H(i)<<15
	}
	kt.SameOnEveryTier(t, "FMA", func() []H {
		dst := make([]H, n)
		vmath.FMA(dst, a, b, c)
		return dst
	})
}

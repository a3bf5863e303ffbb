package kernels

import (
	"math"
	"sync"

	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
	"github.com/hilo/hilo/half"
	"github.com/hilo/hilo/internal/poly"
	"github.com/hilo/hilo/internal/scalar"
)

// miss is a half whose float32 result rounds to the neighbour of the right answer.
type miss struct {
	input   uint16
	tooHigh bool // in magnitude
}

// findMisses tries every half on a kernel's scalar twin, against the definition.
func findMisses[H half.Half](twin func(float32) float32, definition func(H) H) func() []miss {
	return sync.OnceValue(func() (misses []miss) {
		for i := range math.MaxUint16 + 1 {
			got, want := half.FromFloat32[H](twin(half.ToFloat32(H(i)))), definition(H(i))
			switch {
			case got == want || half.IsNaN(got) && half.IsNaN(want):
			case got == want+1 || got == want-1:
				misses = append(misses, miss{uint16(i), got > want})
			default:
				panic("a float32 function is more than a half's last place off")
			}
		}
		return misses
	})
}

// elementaryFunction runs a float32 formula on every type. On halves it then
// corrects the few results that the second rounding got wrong.
func elementaryFunction(name string, formula func(isa.Vec) isa.Vec, twin func(float32) float32,
	f16 func(half.Float16) half.Float16, bf16 func(half.BFloat16) half.BFloat16) shape.Map {
	misses := map[isa.Type]func() []miss{isa.F16: findMisses(twin, f16), isa.BF16: findMisses(twin, bf16)}
	return exported("vmath."+name, "[T Single](dst, x []T)", shape.Map{Widens: true, Formula: func(x isa.Vec) isa.Vec {
		y := narrow(formula(widen(x)), x.Type, isa.Nearest)
		if x.Type == isa.F32 || len(misses[x.Type]()) == 0 {
			return y
		}
		input := x.Dense().Signed()
		for _, m := range misses[x.Type]() {
			if hit := input.Eq(input.Bits(uint64(m.input))).Lanes(); m.tooHigh {
				y = y.Signed().Add(hit)
			} else {
				y = y.Signed().Sub(hit)
			}
		}
		return y
	}})
}

func elementary() []shape.Function {
	return functions(
		elementaryFunction("Exp", exp, scalar.Exp, half.Exp, half.Exp),
		elementaryFunction("Exp2", power(&poly.Power2), scalar.Exp2, half.Exp2, half.Exp2),
		elementaryFunction("Exp10", power(&poly.Power10), scalar.Exp10, half.Exp10, half.Exp10),
		elementaryFunction("Log", logarithm(&poly.LogE), scalar.Log, half.Log, half.Log),
		elementaryFunction("Log2", logarithm(&poly.Log2), scalar.Log2, half.Log2, half.Log2),
		elementaryFunction("Log10", logarithm(&poly.Log10), scalar.Log10, half.Log10, half.Log10),
		elementaryFunction("Sin", sine(0), scalar.Sin, half.Sin, half.Sin),
		elementaryFunction("Cos", sine(0.5), scalar.Cos, half.Cos, half.Cos),
		elementaryFunction("Tanh", tanh, scalar.Tanh, half.Tanh, half.Tanh),
		elementaryFunction("Rsqrt", rsqrt, scalar.Rsqrt, half.Rsqrt, half.Rsqrt),
	)
}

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

// approximation is a float32 formula, and the scalar function with its bits.
type approximation struct {
	formula func(isa.Vec) isa.Vec
	twin    func(float32) float32
}

// definedBy is elementaryFunction for a function that package half lacks.
func definedBy(name string, definition func(float64) float64, by approximation) shape.Map {
	return elementaryFunction(name, onHalf[half.Float16](definition), onHalf[half.BFloat16](definition), by)
}

func onHalf[H half.Half](f func(float64) float64) func(H) H {
	return func(x H) H { return half.FromFloat64[H](f(half.ToFloat64(x))) }
}

// elementaryFunction takes approximations for float32, Float16 and BFloat16, the
// last standing for any that are left out. On halves it corrects the few
// results that the second rounding gets wrong.
func elementaryFunction(name string, f16 func(half.Float16) half.Float16, bf16 func(half.BFloat16) half.BFloat16,
	by ...approximation) shape.Map {
	for len(by) < 3 {
		by = append(by, by[len(by)-1])
	}
	formulas := map[isa.Type]approximation{isa.F32: by[0], isa.F16: by[1], isa.BF16: by[2]}
	misses := map[isa.Type]func() []miss{isa.F16: findMisses(by[1].twin, f16), isa.BF16: findMisses(by[2].twin, bf16)}
	return exported("vmath."+name, "[T Single](dst, x []T)", mapInFloat32(func(x isa.Vec) isa.Vec {
		y := inFloat32(func(wide ...isa.Vec) isa.Vec { return formulas[x.Type].formula(wide[0]) }, x)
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
	}))
}

// withFloat64 adds a formula for float64 to an elementary function.
func withFloat64(formula func(isa.Vec) isa.Vec, m shape.Map) shape.Map {
	narrower := m.Formula.(func(isa.Vec) isa.Vec)
	m.Signature, m.Formula = "[T Float](dst, x []T)", func(x isa.Vec) isa.Vec {
		if x.Type == isa.F64 {
			return formula(x)
		}
		return narrower(x)
	}
	return m
}

// withRareInLoop sets [shape.Map.RareInLoop].
func withRareInLoop(m shape.Map) shape.Map {
	m.RareInLoop = true
	return m
}

func elementary() []shape.Function {
	fine := approximation{rsqrt(refineRsqrt), scalar.Rsqrt}
	return functions(
		withFloat64(exp64, elementaryFunction("Exp", half.Exp, half.Exp, approximation{exp, scalar.Exp})),
		elementaryFunction("Exp2", half.Exp2, half.Exp2, approximation{power(&poly.Power2), scalar.Exp2}),
		elementaryFunction("Exp10", half.Exp10, half.Exp10, approximation{power(&poly.Power10), scalar.Exp10}),
		withFloat64(log64, elementaryFunction("Log", half.Log, half.Log, approximation{logarithm(&poly.LogE), scalar.Log})),
		elementaryFunction("Log2", half.Log2, half.Log2, approximation{logarithm(&poly.Log2), scalar.Log2}),
		elementaryFunction("Log10", half.Log10, half.Log10, approximation{logarithm(&poly.Log10), scalar.Log10}),
		elementaryFunction("Tanh", half.Tanh, half.Tanh, approximation{tanh, scalar.Tanh}),
		elementaryFunction("Rsqrt", half.Rsqrt, half.Rsqrt, fine, fine, approximation{rsqrt(roughRsqrt), scalar.RoughRsqrt}),
		withFloat64(expm1(&poly.Expm1Wide), definedBy("Expm1", math.Expm1, approximation{expm1(&poly.Expm1), scalar.ExpMinusOne})),
		withRareInLoop(withFloat64(log1p, definedBy("Log1p", math.Log1p, approximation{log1p, scalar.LogOfOnePlus}))),
		definedBy("Softplus", scalar.SoftplusDefinition, approximation{softplus, scalar.Softplus}),
		definedBy("Erf", math.Erf, approximation{erf, scalar.Erf}),
	)
}

// roundingOnce applies a formula to operands of type float32 or a half, which it gets as float32. It computes in
// float64, and ends with the toFloat32 that it is given. For halves that rounds to odd, so that the next rounding is right.
func roundingOnce(formula func(toFloat32 func(isa.Vec) isa.Vec, x ...isa.Vec) isa.Vec, operands ...isa.Vec) isa.Vec {
	toFloat32 := func(x isa.Vec) isa.Vec {
		if operands[0].Type != isa.F32 {
			const kept = 12 // two more than a Float16 has, and so few that a float32 holds them wherever a half isn't zero
			x = x.ByParts(1, func(x isa.Vec) isa.Vec { return roundToOddAt(x, isa.F64.Fraction-kept) })
		}
		return x.Narrow(isa.F32).Dense()
	}
	return inFloat32(func(x ...isa.Vec) isa.Vec { return formula(toFloat32, x...) }, operands...)
}

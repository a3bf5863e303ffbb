package kernels

import (
	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
	"github.com/hilo/hilo/fallback"
)

// compare knows Eq, Ne, Lt and Le. The other eight swap the operands, or negate the answer.
func compare(a, b isa.Vec, p isa.Int, negate isa.Vec) isa.Vec {
	a, b = widen(a), widen(b)
	holds := a.Builder().Choose("predicate", p, int(fallback.Le), func(p int) isa.Vec {
		switch fallback.Predicate(p) {
		case fallback.Eq:
			return a.Eq(b).Lanes()
		case fallback.Ne:
			return a.Lt(b).Or(a.Gt(b)).Lanes()
		case fallback.Lt:
			return a.Lt(b).Lanes()
		}
		return a.Le(b).Lanes()
	})
	return holds.Narrow(isa.I8).And(1).Xor(negate)
}

// selectLanes makes all ones of a true, which is 1.
func selectLanes(mask, yes, no isa.Vec) isa.Vec {
	return no.Xor(yes.Xor(no).And(yes.Const(0).Sub(mask.Widen(yes.Type))))
}

func comparisons() []shape.Function {
	return functions(shape.Map{
		Name: "compare", Signature: "[T Float](dst []bool, a, b []T, p int, negate byte)", Twin: "comparePlainly",
		Formula: compare, Widens: true,
	}, shape.Map{
		Name: "selectLanes", Public: "vmath.Select", Signature: "[U Unsigned](dst []U, mask []bool, yes, no []U)", Twin: "fallback.Select", Formula: selectLanes,
	})
}

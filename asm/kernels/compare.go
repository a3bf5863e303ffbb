package kernels

import (
	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
	"github.com/hilo/hilo/fallback"
)

// differ is the ordered Ne. It takes a register at a time, or its two masks would shorten every loop.
func differ(x isa.Vec, y any) isa.Mask {
	return inStep(1, func(v ...isa.Vec) isa.Vec { return v[0].Lt(v[1]).Or(v[0].Gt(v[1])).Lanes() }, x, y.(isa.Vec)).Lt(0)
}

var orderedPredicates = []func(isa.Vec, any) isa.Mask{
	fallback.Eq: isa.Vec.Eq, fallback.Ne: differ, fallback.Lt: isa.Vec.Lt,
	fallback.Le: isa.Vec.Le, fallback.Gt: isa.Vec.Gt, fallback.Ge: isa.Vec.Ge,
}

// compareWith compares a with what other gives, by the predicate p, which is at most last, and may negate the answer.
// Each predicate has a loop of its own, since choosing would cost as much as a step. The loop advances the further pointers too.
func compareWith(b *isa.Builder, last fallback.Predicate, other func(isa.Span) isa.Vec, further ...isa.Int) {
	dst, a, n, negate := b.Arg("dst"), b.Arg("a"), b.Arg("n"), b.Scalar("negate")
	wide := isa.F32
	if a.Elem == isa.F64 {
		wide = isa.F64
	}
	for p, holds := range orderedPredicates[:last+1] {
		b.If("predicate", b.Arg("p").Eq(p), func() {
			parts := wide.Size // They fill a register with bytes.
			if fallback.Predicate(p) == fallback.Ne && len(further) > 0 {
				parts = 4 // It reads both operands twice, so both take registers.
			}
			shape.Sweep(b, n, b.Whole(wide, b.Unroll(parts)), append([]isa.Int{dst, a}, further...), func(span isa.Span) {
				dst.Store(0, span, holds(widen(a.Load(0, span)), other(span)).Bytes().And(1).Xor(negate))
			})
			b.Return()
		})
	}
}

// compare knows Eq, Ne, Lt and Le. The other eight swap the operands, or negate the answer.
func compare(b *isa.Builder) {
	other := b.Arg("b")
	compareWith(b, fallback.Le, func(span isa.Span) isa.Vec { return widen(other.Load(0, span)) }, other)
}

// selectLanes makes all ones of a true, which is 1.
func selectLanes(mask, yes, no isa.Vec) isa.Vec {
	return no.Xor(yes.Xor(no).And(yes.Const(0).Sub(mask.Widen(yes.Type))))
}

func comparisons() []shape.Function {
	return []shape.Function{
		{
			Name: "compare", Signature: "[T Float](dst []bool, a, b []T, p int, negate byte)", Twin: "comparePlainly",
			Pieces: shape.Independent, Body: compare,
		},
		shape.Map{
			Name: "selectLanes", Public: "vmath.Select", Signature: "[U Unsigned](dst []U, mask []bool, yes, no []U)",
			Twin: "fallback.Select", Formula: selectLanes,
		}.Function(),
	}
}

package kernels

import (
	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
	"github.com/hilo/hilo/fallback"
)

// compareScalar knows the six ordered predicates. The others negate the answer.
func compareScalar(b *isa.Builder) {
	s := b.Scalar("s")
	if s.Type == isa.BF16 {
		s = splitBF16(s, true)
	}
	s = widen(s)
	compareWith(b, fallback.Ge, func(isa.Span) isa.Vec { return s })
}

// countTrue adds up bytes in 16-bit lanes, which hold a piece's count.
func countTrue(b *isa.Builder) {
	mask, counts := b.Arg("mask"), b.Const(isa.U16, 0).Repeat(1)
	shape.Sweep(b, b.Arg("n"), b.Whole(isa.U8, 8), []isa.Int{mask}, func(s isa.Span) {
		pairs := mask.Load(0, s).FoldParts(addLanes).Regroup(isa.U16)
		counts.Set(counts.Add(pairs.And(0xff).Add(pairs.ShiftRight(8))))
	})
	b.SetResult("count", counts.Fold(addLanes).Regroup(isa.U64).And(0xffff))
}

// search returns the function that gives 1 as soon as it meets the wanted value, and otherwise 0.
func search(name, twin string, wanted bool) shape.Function {
	body := func(b *isa.Builder) {
		mask, found := b.Arg("mask"), b.Label("found")
		matches := func(s isa.Span) isa.Vec {
			v := mask.Load(0, s)
			switch {
			case wanted:
				return v.FoldParts(orLanes)
			case s.Count != nil: // What lies past the end loads as false.
				return b.FirstLanes(isa.U8, *s.Count).Lanes().And(1).AndNot(v)
			}
			return v.FoldParts(func(lo, hi isa.Vec) isa.Vec { return lo.And(hi) }).Xor(1)
		}
		shape.Sweep(b, b.Arg("n"), b.Whole(isa.U8, 8), []isa.Int{mask}, func(s isa.Span) {
			b.JumpIfAny(matches(s).Regroup(isa.I32).Gt(0), found)
		})
		b.SetIntResult("met", b.Int(0))
		b.Rarely(func() {
			b.Mark(found)
			b.SetIntResult("met", b.Int(1))
			b.Return()
		})
	}
	return shape.Function{Name: name, Signature: "(mask []bool) (met int)", Twin: twin, Body: body}
}

func masks() []shape.Function {
	always := func(_, _ isa.Type) bool { return true }
	logic := func(public string, op func(isa.Vec, any) isa.Vec) shape.Map {
		formula := func(a, b isa.Vec) isa.Vec { return op(a, b) }
		return exported(public, "(dst, a, b []bool)", shape.Map{Formula: formula, Brief: always})
	}
	return append(functions(
		logic("vmath.And", isa.Vec.And), logic("vmath.Or", isa.Vec.Or), logic("vmath.Xor", isa.Vec.Xor),
		exported("vmath.Not", "(dst, x []bool)", shape.Map{Formula: func(x isa.Vec) isa.Vec { return x.Xor(1) }, Brief: always})),
		shape.Function{
			Name: "compareScalar", Public: "vmath.CompareScalar", Twin: "compareScalarPlainly", Pieces: shape.Independent,
			Signature: "[T Float](dst []bool, a []T, s float64, p int, negate byte)", Body: compareScalar,
		},
		shape.Function{
			Name: "countTrue", Signature: "(mask []bool) (count int)", Twin: "fallback.Count", Pieces: shape.Counted, Body: countTrue,
		},
		search("searchTrue", "searchPlainly(mask, true)", true),
		search("searchFalse", "searchPlainly(mask, false)", false),
	)
}

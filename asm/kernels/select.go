package kernels

import (
	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
)

// countAbove counts, for each element of x, those that are greater.
func countAbove(b *isa.Builder) {
	counts, x := b.Arg("counts"), b.Arg("x")
	shape.Sweep(b, b.Arg("n"), b.Whole(isa.I32, 4), []isa.Int{counts, x}, func(s isa.Span) {
		own, count, other, left := x.Load(0, s), b.Bits(isa.I32, 0).Repeat(s.Parts), b.Arg("x"), b.Arg("n")
		b.DoWhile("others", left.Ne(0), func() {
			count.Set(count.Sub(own.Lt(other.Broadcast(0)).Lanes()))
			other.IncElements(1)
			left.Inc(-1)
		})
		counts.Store(0, s, count)
	})
}

// selections lets a selection pass over what can't get in, and rank what is left.
func selections() []shape.Function {
	const floats, integers = "(x []float32, value float32) (skipped uint32)", "(x []int32, value int32) (skipped uint32)"
	return []shape.Function{
		shape.SkipToLane("skipBelow", floats, func(x, value isa.Vec) isa.Mask { return x.Ge(value) }),
		shape.SkipToLane("skipAbove", floats, func(x, value isa.Vec) isa.Mask { return x.Le(value) }),
		shape.SkipToLane("skipIntegersBelow", integers, func(x, value isa.Vec) isa.Mask { return x.Max(value).Eq(x) }),
		shape.SkipToLane("skipIntegersAbove", integers, func(x, value isa.Vec) isa.Mask { return x.Min(value).Eq(x) }),
		{Name: "countAbove", Signature: "(counts, x []int32)", Twin: "countBySorting", Body: countAbove},
	}
}

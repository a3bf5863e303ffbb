package kernels

import (
	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
)

// indexBound is scalar.IndexBound. AVX2 and NEON have no maximum of 64-bit lanes.
func indexBound(b *isa.Builder) {
	indices, largest := b.Arg("indices"), b.Const(isa.U32, 0).Repeat(1)
	larger := func(lo, hi isa.Vec) isa.Vec { return lo.Max(hi) }
	shape.Sweep(b, b.Arg("n"), b.Whole(isa.I64, 8), []isa.Int{indices}, func(s isa.Span) {
		largest.Set(largest.Max(indices.Load(0, s).Regroup(isa.U32).FoldParts(larger)))
	})
	b.SetResult("bound", largest.FoldTo(2, larger))
}

func indexChecks() []shape.Function {
	return []shape.Function{{Name: "indexBound", Signature: "(indices []int) (bound uint64)", Twin: "scalar.IndexBound", Body: indexBound}}
}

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

// gather takes a multiple of eight elements. It stores 16 bytes at once, since loads and stores bound it. The
// instructions that gather are slower than plain loads on AMD's CPUs, and on Intel's with the microcode against Downfall.
func gather(b *isa.Builder) {
	const step = 8
	dst, src, indices, n := b.Arg("dst"), b.Arg("src"), b.Arg("indices"), b.Arg("n")
	stored := isa.Span{Parts: 1, Lanes: 16 / dst.Elem.Size}
	var pick func(first, count int) isa.Vec
	pick = func(first, count int) isa.Vec {
		if count == 1 {
			return src.LoadAt(indices.LoadInt(first))
		}
		return pick(first, count/2).Join(pick(first+count/2, count/2), count/2)
	}
	end := dst.AddElements(n)
	b.HotWhile("blocks", dst.Lt(end), func() {
		for first := 0; first < step; first += stored.Lanes {
			dst.Store(first, stored, pick(first, stored.Lanes))
		}
		dst.IncElements(step)
		indices.IncElements(step)
	})
}

func gatherSteps() []shape.Function {
	return []shape.Function{
		{Name: "indexBound", Signature: "(indices []int) (bound uint64)", Twin: "scalar.IndexBound", Body: indexBound},
		{Name: "gather32", Signature: "(dst, src []uint32, indices []int)", Body: gather},
		{Name: "gather64", Signature: "(dst, src []uint64, indices []int)", Body: gather},
	}
}

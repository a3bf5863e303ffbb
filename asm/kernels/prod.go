package kernels

import (
	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
	"github.com/hilo/hilo/internal/layout"
)

// prod is scalar.Prod. The fold gives the same result however the running products are rotated. So the
// registers that don't make a whole block go first, into the last products, and the elements left over meet the first.
func prod(b *isa.Builder) {
	x, n := b.Arg("x"), b.Arg("n")
	one, block := b.Whole(x.Elem, 1), layout.Sums*isa.F32.Size/x.Elem.Size
	parts := block / one.Lanes
	products := b.Const(x.Elem, 1).Repeat(parts)
	multiply := func(part int, factors isa.Vec) { products.Part(part).Set(products.Part(part).Mul(factors)) }

	head, blocks := n.And(block-one.Lanes), b.Label("whole_blocks")
	x.IncElements(head)
	for back := 1; back < parts; back++ {
		b.JumpIf(head.Lt(back*one.Lanes), blocks)
		multiply(parts-back, x.Load(-back*one.Lanes, one))
	}
	b.Mark(blocks)
	b.HotWhile("blocks", n.Ge(block), func() {
		for part := range parts {
			multiply(part, x.Load(part*one.Lanes, one))
		}
		x.IncElements(block)
		n.Inc(-block)
	})
	rest := n.And(one.Lanes - 1)
	b.If("tail", rest.Ne(0), func() {
		last := x.Load(0, isa.Span{Parts: 1, Lanes: one.Lanes, Count: &rest})
		multiply(0, b.FirstLanes(x.Elem, rest).Select(last, last.Const(1)))
	})
	b.SetResult("total", products.Fold(func(lo, hi isa.Vec) isa.Vec { return lo.Mul(hi) }))
}

// realReductions lists those of package linalg that BLAS lacks.
func realReductions() []shape.Function {
	return []shape.Function{
		{Name: "prod", Signature: "[T Real](x []T) (total T)", Twin: "scalar.Prod", Body: prod},
		shape.Sums{
			Name: "l1Distance", Public: "linalg.L1Distance", Signature: "[T Real](a, b []T) (total T)", Twin: "scalar.AbsDifferences",
			Step: addDistance, Widen: asIs,
		}.Function(),
	}
}

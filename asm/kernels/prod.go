package kernels

import (
	"math"

	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/scalar"
)

// prod is scalar.Prod.
func prod(b *isa.Builder) {
	t := b.TypeOf("x")
	products := runningProducts(b)
	total, again, scaled := products.FoldWith(isa.Mul), b.Label("not_finite"), b.Label("scaled")
	b.SetResult("total", total)
	b.SetResult("exponent", b.Const(isa.I32, 0))
	b.JumpIfAny(total.SplatFirst().Abs().Signed().Gt(total.Const(t.Largest())), again)
	b.Return()

	b.Mark(again)
	b.Comment("If only the fold overflowed, the running products stand for the elements.")
	one, block := b.Whole(t, 1), products.Span().Elements()
	x, n, spoiled := b.Local(t, block)(), b.Int(block), b.Label("spoiled")
	for i := range products.Parts() { // This undoes their rotation.
		x.AddElements(b.Arg("n").Add(i*one.Lanes).And(block-one.Lanes)).Store(0, one, products.Part(i))
	}
	for i := range products.Parts() {
		b.JumpIfAny(extremeSize(products.Part(i)), spoiled)
	}
	b.Jump(scaled)
	b.Mark(spoiled)
	returnAnyNaN(b, x, block)
	x.Set(b.Arg("x"))
	n.Set(b.Arg("n"))
	b.Mark(scaled)
	scaledProd(b, x, n)
}

// runningProducts may rotate them, which changes no fold. So the registers that don't make
// a whole block go first, into the last products, and the elements left over meet the first.
func runningProducts(b *isa.Builder) isa.Vec {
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
	b.If("tail", rest.Ne(0), func() { multiply(0, loadFactors(x, isa.Span{Parts: 1, Lanes: one.Lanes, Count: &rest})) })
	return products
}

// loadFactors gives 1 for the lanes past the end.
func loadFactors(x isa.Int, s isa.Span) isa.Vec {
	v := x.Load(0, s)
	if s.Count == nil {
		return v
	}
	return v.Builder().FirstLanes(x.Elem, *s.Count).Select(v, v.Const(1))
}

// returnAnyNaN is a shortcut, for a total that is set to NaN already. It returns if it finds a NaN among the elements, and
// looks only at the whole registers that went into a running product which is NaN.
func returnAnyNaN(b *isa.Builder, products isa.Int, block int) {
	one, found, column := b.Whole(products.Elem, 1), b.Label("found"), b.Int(0)
	last := b.Arg("x").AddElements(b.Arg("n").Sub(one.Lanes))
	b.DoWhile("columns", column.Lt(block), func() {
		search, next := b.Label("search"), b.Label("next_column")
		b.JumpIfAny(products.AddElements(column).Load(0, one).IsNaN(), search)
		b.Jump(next)
		b.Mark(search)
		p := b.Arg("x").AddElements(column)
		b.While("registers", p.Le(last), func() {
			b.JumpIfAny(p.Load(0, one).IsNaN(), found)
			p.IncElements(block)
		})
		b.Mark(next)
		column.Inc(one.Lanes)
	})
	b.Rarely(func() {
		b.Mark(found)
		b.Return()
	})
}

// extremeSize is set where x is NaN, Inf, or below twice the smallest normal number in magnitude.
func extremeSize(x isa.Vec) isa.Mask {
	smallestNormal := uint64(1) << x.Type.Fraction // Adding it carries Inf and NaN into the sign.
	return x.Signed().Abs().Add(x.Bits(smallestNormal)).Lt(x.Bits(3 * smallestNormal))
}

// splitNormal returns a fraction from 1 to 2 in magnitude, and an exponent.
func splitNormal(x isa.Vec) (fraction, exponent isa.Vec) {
	bits, t := x.Unsigned(), x.Type
	fraction = bits.And(x.Bits(t.SignBit() | t.FractionMask())).Or(x.Const(1)).As(t)
	return fraction, bits.Abs().ShiftRight(t.Fraction).Signed().Sub(t.Bias())
}

// splitAny is splitNormal for any value. A zero, an Inf or a NaN is its own fraction, with any exponent.
func splitAny(x isa.Vec) (fraction, exponent isa.Vec) {
	t, size := x.Type, x.Abs()
	subnormal := size.Lt(x.Bits(1 << t.Fraction))
	fraction, exponent = splitNormal(subnormal.Select(x.Mul(math.Ldexp(1, t.Fraction)), x))
	ordinary := size.Gt(0).And(size.Le(t.Largest()))
	return ordinary.Select(fraction, x), exponent.Sub(subnormal.Lanes().And(t.Fraction))
}

// scaledProd is scalar.ScaledProd. Its running products take turns as the first, which only rotates them.
func scaledProd(b *isa.Builder, x, n isa.Int) {
	one := b.Whole(x.Elem, 1)
	products := b.Const(x.Elem, 1).Repeat(scalar.ScaledProductBytes / b.Width())
	exponents := b.Const(x.Elem, 0).Signed().Repeat(1)
	shape.Sweep(b, n, one, []isa.Int{x}, func(s isa.Span) {
		factors, first := loadFactors(x, s), products.Part(0)
		product := first.Mul(factors)
		next := eitherOfSeveral(b, "extreme", extremeSize(product), func() []isa.Vec {
			fraction, exponent := splitNormal(product)
			return []isa.Vec{fraction, exponent}
		}, func() []isa.Vec {
			fraction, exponent := splitAny(factors)
			fraction, carry := splitAny(first.Mul(fraction))
			return []isa.Vec{fraction, exponent.Add(carry)}
		})
		products.Set(isa.Concat(products.Slice(1, products.Parts()), next[0]))
		exponents.Set(exponents.Add(next[1]))
	})
	b.SetResult("total", products.FoldWith(isa.Mul))
	b.SetResult("exponent", exponents.FoldWith(isa.Add))
}

// realReductions lists those of package linalg that BLAS lacks.
func realReductions() []shape.Function {
	const product = "[T Real](x []T) (total T, exponent int32)"
	allScaled := func(b *isa.Builder) { scaledProd(b, b.Arg("x"), b.Arg("n")) }
	return []shape.Function{
		{Name: "prod", Signature: product, Twin: "scalar.Prod", Body: prod},
		{Name: "scaledProd", Signature: product, Twin: "scalar.ScaledProd", Body: allScaled},
		shape.Sums{
			Name: "l1Distance", Public: "linalg.L1Distance", Signature: "[T Real](a, b []T) (total T)", Twin: "scalar.AbsDifferences",
			Step: addDistance, Widen: asIs,
		}.Function(),
	}
}

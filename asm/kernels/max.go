package kernels

import (
	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
)

// rule is one of the four ways to pick between two floats.
type rule struct {
	name       string
	side       isa.Side
	ignoresNaN bool
}

var rules = []rule{{"FMax", isa.High, true}, {"FMin", isa.Low, true}, {"Max", isa.High, false}, {"Min", isa.Low, false}}

func (r rule) pick(a, b isa.Vec) isa.Vec {
	if r.ignoresNaN {
		return a.ExtremeNumber(r.side, b)
	}
	return a.Extreme(r.side, b)
}

// pickAmong is pick, for a map. A step that is right unless it gives a NaN is
// quicker, if one comparison then tests two registers and branches.
func (r rule) pickAmong(x ...isa.Vec) isa.Vec {
	exactly := func() isa.Vec {
		best := x[0]
		for _, v := range x[1:] {
			best = r.pick(best, v)
		}
		return best
	}
	b := x[0].Builder()
	if !r.ignoresNaN || !b.Has(isa.MaxNumber, x[0].Type) || b.Has(isa.Max, x[0].Type) {
		return exactly()
	}
	best, steps := x[0], x[0].Slice(0, 0)
	for _, v := range x[1:] {
		best = best.ExtremeQuiet(r.side, v)
		steps = isa.Concat(steps, best)
	}
	if steps.Parts() == 1 {
		steps = isa.Concat(steps, steps)
	}
	return b.Either("nan", isa.Vec.Unordered(steps.Halves()), func() isa.Vec { return best }, exactly)
}

func (r rule) pick2(a, b isa.Vec) isa.Vec    { return r.pickAmong(a, b) }
func (r rule) pick3(a, b, c isa.Vec) isa.Vec { return r.pickAmong(a, b, c) }

// Flushing keeps the order, so flushing the result is flushing the operands.
func (r rule) pick3FTZ(a, b, c isa.Vec) isa.Vec {
	x := r.pick3(a, b, c)
	return x.Signed().And(x.Bits(x.Type.InfBits())).Eq(0).Select(x.Sign(), x)
}

// A NaN in x survives both steps, as Clamp promises.
func clamp(x, lo, hi isa.Vec) isa.Vec { return x.Max(lo).Min(hi) }

func elementwiseExtremes() []shape.Function {
	maps := []shape.Map{exported("hilo.Clamp", "[T Float](dst, x []T, lo, hi float64)", shape.Map{Formula: clamp})}
	for _, r := range rules {
		name := "hilo." + r.name
		maps = append(maps,
			exported(name, "[T Float](dst, a, b []T)", shape.Map{Formula: r.pick2}),
			exported(name+"3", "[T Float](dst, a, b, c []T)", shape.Map{Formula: r.pick3}),
			exported(name+"Scalar", "[T Float](dst, a []T, s float64)", shape.Map{Formula: r.pick2}))
		if r.ignoresNaN {
			maps = append(maps, exported(name+"3FTZ", "(dst, a, b, c []float32)", shape.Map{Formula: r.pick3FTZ}))
		}
	}
	return functions(maps...)
}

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

func (r rule) pick3(a, b, c isa.Vec) isa.Vec { return r.pick(r.pick(a, b), c) }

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
			exported(name, "[T Float](dst, a, b []T)", shape.Map{Formula: r.pick}),
			exported(name+"3", "[T Float](dst, a, b, c []T)", shape.Map{Formula: r.pick3}),
			exported(name+"Scalar", "[T Float](dst, a []T, s float64)", shape.Map{Formula: r.pick}))
		if r.ignoresNaN {
			maps = append(maps, exported(name+"3FTZ", "(dst, a, b, c []float32)", shape.Map{Formula: r.pick3FTZ}))
		}
	}
	return functions(maps...)
}

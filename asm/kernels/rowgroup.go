package kernels

import (
	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/internal/layout"
)

// A rowGroup is those of attention's queries whose sums are in registers together.
//
// AVX2 has room for eight rows only if each has one register, and then every fma needs a broadcast of its own.
// So it takes a tall tile in two groups, each two registers wide.
type rowGroup struct {
	first, count int
	last         bool
}

// rowGroups cuts the rows in two if they are more than fit.
func rowGroups(rows, fit int) []rowGroup {
	if rows <= fit {
		return []rowGroup{{0, rows, true}}
	}
	half := layout.CeilDiv(rows, 2)
	return []rowGroup{{0, half, false}, {half, rows - half, true}}
}

func (g rowGroup) load(p isa.Int, stride int, width isa.Span) []isa.Vec {
	sums := make([]isa.Vec, g.count)
	for i := range sums {
		sums[i] = p.Load((g.first+i)*stride, width).Copy()
	}
	return sums
}

func (g rowGroup) store(p isa.Int, stride int, sums []isa.Vec) {
	for i, sum := range sums {
		p.Store((g.first+i)*stride, sum.Span(), sum)
	}
}

// A relay spares the second group the widening of halves: the first writes them to Widened as float32, and the second reads them there.
type relay struct {
	b             *isa.Builder
	widened       isa.Int
	writes, reads bool
}

func (g rowGroup) relay(b *isa.Builder) relay {
	alone := g.first == 0 && g.last
	if alone || b.TypeOf("cache") == isa.F32 {
		return relay{}
	}
	return relay{b, b.Arg("Widened"), !g.last, g.last}
}

// register returns what source gives, or else what it gave the first group for the same index.
func (r relay) register(index int, source func() isa.Vec) isa.Vec {
	if r.reads {
		return r.widened.Load(index*r.b.Lanes(isa.F32), r.b.Whole(isa.F32, 1))
	}
	v := source()
	if r.writes {
		r.widened.Store(index*r.b.Lanes(isa.F32), v.Span(), v)
	}
	return v
}

// advance moves on by that many registers.
func (r relay) advance(registers int) {
	if r.reads || r.writes {
		r.widened.Inc(registers * r.b.Width())
	}
}

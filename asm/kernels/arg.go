package kernels

import (
	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
	"github.com/hilo/hilo/internal/layout"
)

// locate finds the bare instruction's extreme of at least layout.Chunk elements, in one pass. It is first held
// some steps after from or, if step is 0, within a register before from and a chunk after. A result of NaN or zero may be wrong.
func (r rule) locate() shape.Function {
	body := func(b *isa.Builder) {
		const chains = 8
		x := b.Arg("x")
		one, integer := b.Whole(x.Elem, 1), isa.Integer(isa.Signed, x.Elem.Size)
		pick := func(best, v isa.Vec) isa.Vec { return v.Quick(r.side, best) }
		running, best := x.Broadcast(0).Repeat(chains), x.Broadcast(0).Repeat(1)
		starts := b.Bits(integer, 0).Repeat(1) // of the chunk in which each lane last changed
		overlapping(b, "n", layout.Chunk, func(at isa.Int) {
			p := x.AddElements(at)
			for i := range layout.Chunk / one.Lanes {
				chain := running.Part(i % chains)
				chain.Set(pick(chain, p.Load(i*one.Lanes, one)))
			}
			next := running.FoldParts(pick)
			starts.Set(next.Signed().Eq(best).Select(starts, at.Splat(integer)))
			best.Set(next)
		})
		winner := best.Fold(pick)
		b.SetResult("best", winner)
		// A lane that alone holds the extreme leaves one element of each register to look at.
		holds := best.Signed().Eq(winner.SplatFirst())
		firsts := starts.Add(b.Sequence(integer, one.Lanes, func(lane int) uint64 { return uint64(lane) }))
		first := holds.Select(firsts, firsts.Const(2*layout.Piece)).Fold(extreme(isa.Low))
		alone := holds.Lanes().Fold(addLanes).Eq(-1)
		b.SetResult("from", first)
		b.SetResult("step", alone.Select(first.Const(float64(one.Lanes)), first.Const(0)))
	}
	return shape.Function{
		Name: "locate" + r.name, Signature: "[T Float](x []T) (best T, from, step uint32)", Twin: "T(0), uint32(0), uint32(0)",
		Only: func(t ...isa.Type) bool { return t[0].Native() }, Body: body,
	}
}

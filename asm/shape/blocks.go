package shape

import (
	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/internal/block"
)

// Group is as many blocks of float32 as a register has lanes, or the rest. Its
// passes reduce each block to a lane, so one fold and one division serve them all.
type Group struct {
	b           *isa.Builder
	x, count    isa.Int
	slots, kept isa.Int
	one         isa.Span
	keptCount   int
}

// The most that one pass reduces to, and that one group keeps.
const mostReduced, mostKept = 2, 6

// Groups calls body for each group of the n elements at x, and uses both up.
func Groups(b *isa.Builder, x, n isa.Int, body func(*Group)) {
	g := Group{b: b, x: x, one: b.Whole(isa.I32, 1)}
	lanes := g.one.Lanes
	g.slots = b.AlignedLocal(isa.I32, (mostReduced*lanes+mostKept)*lanes)
	g.kept = g.slots.AddElements(mostReduced * lanes * lanes)
	b.While("groups", n.Gt(0), func() {
		g.count = n.Div(block.Size)
		b.If("whole", g.count.Gt(lanes), func() { g.count.Set(b.Int(lanes)) })
		body(&g)
		x.IncElements(lanes * block.Size)
		n.Inc(-lanes * block.Size)
	})
}

// Kept is a vector with a 32-bit lane for each block, which a later pass can read.
type Kept struct {
	index int
	t     isa.Type
}

func (g *Group) Keep(v isa.Vec) Kept {
	if g.keptCount == mostKept {
		panic("a group keeps too many vectors")
	}
	k := Kept{g.keptCount * g.one.Lanes, v.Type}
	g.kept.Store(k.index, g.one, v)
	g.keptCount++
	return k
}

// Block is one block in a pass.
type Block struct{ x, kept isa.Int }

// Load returns the block's elements.
func (c Block) Load() isa.Vec { return c.x.Load(0, c.x.Lanes(isa.F32, block.Size)) }

// Own returns the block's lane of k in every lane.
func (c Block) Own(k Kept) isa.Vec { return c.kept.To(k.t).Broadcast(k.index) }

// Copy writes the low bytes of the block's lane of k to element index of dst.
func (c Block) Copy(dst isa.Int, index int, k Kept) {
	single := isa.Span{Parts: 1, Lanes: 1}
	dst.Store(index, single, c.kept.To(dst.Elem).Load(k.index*4/dst.Elem.Size, single))
}

// Pass calls body for each block. It folds the lanes of each I32 vector that
// body returns with op, into the block's lane of a result. Spare lanes are arbitrary.
func (g *Group) Pass(name string, op func(lo, hi isa.Vec) isa.Vec, body func(Block) []isa.Vec) (results []isa.Vec) {
	c, slot, left, lanes := Block{g.x.Copy(), g.kept.Copy()}, g.slots.Copy(), g.count.Copy(), g.one.Lanes
	g.b.DoWhile(name, left.Ne(0), func() {
		if results = body(c); len(results) > mostReduced {
			panic("a pass reduces too many vectors")
		}
		for i, v := range results {
			slot.Store(i*lanes*lanes, g.one, v.FoldParts(op))
		}
		c.x.IncElements(block.Size)
		c.kept.IncElements(1)
		slot.IncElements(lanes)
		left.Inc(-1)
	})
	for i := range results {
		results[i] = g.b.FoldEach(isa.I32, func(j int) isa.Vec { return g.slots.Load((i*lanes+j)*lanes, g.one) }, op)
	}
	return results
}

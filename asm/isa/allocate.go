package isa

import (
	"fmt"
	"math/big"
	"math/bits"
	"slices"
)

// allocate assigns physical registers by colouring the interference graph. It
// never spills: a kernel that doesn't fit is an error.
func (p *Program) allocate(available func(Class) int) error {
	g, err := p.interference()
	if err != nil {
		return err
	}
	for _, inst := range p.Insts {
		if inst.Flow == Copy {
			g.coalesce(inst.Defs[0].ID, inst.Uses[0].ID)
		}
	}
	// Program order is optimal for straight-line code; the other copes with more.
	if p.colour(g, g.nodes(), available) || p.colour(g, g.smallestLast(), available) {
		p.Insts = slices.DeleteFunc(p.Insts, func(inst *Inst) bool {
			return inst.Flow == Copy && p.Physical[inst.Defs[0].ID] == p.Physical[inst.Uses[0].ID]
		})
		return nil
	}
	return fmt.Errorf("needs more than %d vector and %d general registers", available(Vector), available(General))
}

func (p *Program) colour(g *graph, order []int, available func(Class) int) bool {
	preferred := map[int][]int{}
	for _, inst := range p.Insts {
		if inst.Reuse {
			for _, use := range inst.Uses {
				def := g.find(inst.Defs[0].ID)
				preferred[def] = append(preferred[def], g.find(use.ID))
			}
		}
	}
	const none = 64 // shifts out of any set of colours
	colours := slices.Repeat([]int{none}, len(p.registers)+1)
	for _, node := range order {
		class := p.registers[node-1].Class
		free := uint64(1)<<available(class) - 1
		for _, other := range g.edges[node] {
			free &^= 1 << colours[other]
		}
		if free == 0 {
			return false
		}
		colours[node] = bits.TrailingZeros64(free)
		for _, other := range preferred[node] {
			if c := colours[other]; other != node && free>>c&1 != 0 && p.registers[other-1].Class == class {
				colours[node] = c
				break
			}
		}
	}
	p.Physical = make([]int, len(p.registers)+1)
	for _, r := range p.registers {
		p.Physical[r.ID] = colours[g.find(r.ID)]
	}
	return true
}

// liveAfter returns, for each instruction, the set of registers still to be read.
func (p *Program) liveAfter() (after []big.Int, atEntry *big.Int) {
	labels := map[string]int{}
	for i, inst := range p.Insts {
		if inst.Flow == Mark {
			labels[inst.Text] = i
		}
	}
	before := make([]big.Int, len(p.Insts)+1)
	after = make([]big.Int, len(p.Insts))
	for changed := true; changed; {
		changed = false
		var live big.Int
		for i, inst := range slices.Backward(p.Insts) {
			if inst.Flow != Goto && inst.Flow != Finish {
				after[i].Set(&before[i+1])
			}
			if inst.Flow == Goto || inst.Flow == Fork {
				after[i].Or(&after[i], &before[labels[inst.Text]])
			}
			live.Set(&after[i])
			for _, r := range inst.Defs {
				live.SetBit(&live, r.ID, 0)
			}
			for _, r := range inst.Uses {
				live.SetBit(&live, r.ID, 1)
			}
			if live.Cmp(&before[i]) != 0 {
				before[i].Set(&live)
				changed = true
			}
		}
	}
	return after, &before[0]
}

func (p *Program) interference() (*graph, error) {
	after, atEntry := p.liveAfter()
	if atEntry.Sign() != 0 {
		return nil, fmt.Errorf("reads virtual register %d before setting it", atEntry.BitLen()-1)
	}
	g := &graph{edges: make([][]int, len(p.registers)+1), merged: make([]int, len(p.registers)+1)}
	for i, inst := range p.Insts {
		for _, def := range inst.Defs {
			for w, word := range after[i].Bits() {
				for ; word != 0; word &= word - 1 {
					other := p.registers[w*bits.UintSize+bits.TrailingZeros(uint(word))-1]
					sameValue := other == def || inst.Flow == Copy && other == inst.Uses[0]
					if other.Class == def.Class && !sameValue {
						g.edges[def.ID] = append(g.edges[def.ID], other.ID)
						g.edges[other.ID] = append(g.edges[other.ID], def.ID)
					}
				}
			}
		}
	}
	return g, nil
}

// graph joins the registers that can't share a physical one.
type graph struct {
	edges  [][]int // by Reg.ID; until nodes is called, they repeat and may name merged registers
	merged []int
}

func (g *graph) find(id int) int {
	for g.merged[id] != 0 {
		id = g.merged[id]
	}
	return id
}

func (g *graph) coalesce(a, b int) {
	a, b = g.find(a), g.find(b)
	if a == b || slices.ContainsFunc(g.edges[a], func(other int) bool { return g.find(other) == b }) {
		return
	}
	a, b = min(a, b), max(a, b)
	g.edges[a] = append(g.edges[a], g.edges[b]...)
	g.merged[b] = a
}

// nodes tidies the edges, and lists the registers that remain in the order of their making.
func (g *graph) nodes() (list []int) {
	for node := 1; node < len(g.edges); node++ {
		if g.merged[node] != 0 {
			continue
		}
		for i, other := range g.edges[node] {
			g.edges[node][i] = g.find(other)
		}
		slices.Sort(g.edges[node])
		g.edges[node] = slices.Compact(g.edges[node])
		list = append(list, node)
	}
	return list
}

// smallestLast orders the nodes so that each has few neighbours before it.
func (g *graph) smallestLast() []int {
	nodes := g.nodes()
	degree := make([]int, slices.Max(nodes)+1)
	for _, node := range nodes {
		degree[node] = len(g.edges[node])
	}
	for last := len(nodes) - 1; last > 0; last-- {
		best := last
		for i, node := range nodes[:last] {
			if degree[node] < degree[nodes[best]] {
				best = i
			}
		}
		nodes[best], nodes[last] = nodes[last], nodes[best]
		for _, other := range g.edges[nodes[last]] {
			degree[other]--
		}
	}
	return nodes
}

package isa

import "strconv"

// Span is the shape of a load: that many registers, with that many lanes in each.
type Span struct {
	Parts, Lanes int
	// Count, if set, limits an access of one part to fewer lanes. The others load as zero.
	Count *Int
}

// Elements is the number of lanes in all parts.
func (s Span) Elements() int { return s.Parts * s.Lanes }

// Whole is the span of that many full registers of t.
func (b *Builder) Whole(t Type, parts int) Span { return Span{Parts: parts, Lanes: b.Lanes(t)} }

// Lanes is the span of count elements, in as many parts as they fill once they have the type t.
func (x Int) Lanes(t Type, count int) Span { return x.b.Whole(t, count/x.b.Lanes(t)) }

// Span is the shape of v.
func (v Vec) Span() Span { return Span{Parts: len(v.parts), Lanes: v.per} }

func (x Int) at(index int) Mem { return Mem{Base: x.reg, Offset: index * x.Elem.Size} }

// Load reads from element index of the pointer x on.
func (x Int) Load(index int, s Span) Vec {
	v := Vec{b: x.b, Type: x.Elem, per: s.Lanes}
	if s.Count != nil {
		v.parts = []Reg{x.loadSome(index, s)}
		return v
	}
	for i := range s.Parts {
		v.parts = append(v.parts, x.b.machine.Load(x.at(index+i*s.Lanes), s.Lanes*x.Elem.Size))
	}
	return v
}

// Store writes v from element index of the pointer x on.
func (x Int) Store(index int, s Span, v Vec) {
	if v.per*len(v.parts) != s.Elements() || v.Type.Size != x.Elem.Size {
		panic("the vector doesn't match the store")
	}
	if s.Count != nil {
		x.storeSome(index, s, v.Dense().parts[0])
		return
	}
	for i, part := range v.parts {
		x.b.machine.Store(x.at(index+i*v.per), part, v.per*x.Elem.Size)
	}
}

// StoreLane writes the first lane of v to element index.
func (x Int) StoreLane(index int, v Vec) { x.b.machine.Store(x.at(index), v.parts[0], x.Elem.Size) }

// LoadFirst reads count lanes, from 1 to all, of one register.
func (x Int) LoadFirst(count Int, lanes int) (v Vec) {
	x.b.IfElse("whole", count.Eq(lanes),
		func() { v = x.Load(0, Span{Parts: 1, Lanes: lanes}).Copy() },
		func() { v.Set(x.Load(0, Span{Parts: 1, Lanes: lanes, Count: &count})) })
	return v
}

// StoreFirst writes count lanes, from 1 to all, of one register.
func (x Int) StoreFirst(count Int, v Vec) {
	s := Span{Parts: 1, Lanes: v.Span().Elements()}
	x.b.IfElse("whole", count.Eq(s.Lanes),
		func() { x.Store(0, s, v) },
		func() { x.Store(0, Span{Parts: 1, Lanes: s.Lanes, Count: &count}, v) })
}

// loadSome reads a count of elements as its powers of two, the last elements first.
func (x Int) loadSome(index int, s Span) Reg {
	b, m := x.b, x.b.machine
	if masker, ok := m.(Masker); ok {
		return masker.LoadMasked(x.at(index), s.Count.Mul(x.Elem.Size).reg)
	}
	result := b.Bits(x.Elem, 0).Repeat(1).parts[0]
	end := x.AddElements(*s.Count)
	for count := 1; count < s.Lanes; count *= 2 {
		b.unless("load"+strconv.Itoa(count), Condition{*s.Count, BitClear, count}, func() {
			end.IncElements(-count)
			m.Move(result, m.Join(m.Load(end.at(index), count*x.Elem.Size), result, count*x.Elem.Size))
		})
	}
	return result
}

func (x Int) storeSome(index int, s Span, value Reg) {
	b, m := x.b, x.b.machine
	if masker, ok := m.(Masker); ok {
		masker.StoreMasked(x.at(index), value, s.Count.Mul(x.Elem.Size).reg)
		return
	}
	next, rest := x.Copy(), b.program.New(Vector)
	m.Move(rest, value)
	for count := s.Lanes / 2; count > 0; count /= 2 {
		b.unless("store"+strconv.Itoa(count), Condition{*s.Count, BitClear, count}, func() {
			m.Store(next.at(index), rest, count*x.Elem.Size)
			if count > 1 {
				m.Move(rest, m.Upper(rest, count*x.Elem.Size))
				next.IncElements(count)
			}
		})
	}
}

// LoadInt reads one integer, which isn't negative unless it has 64 bits.
func (x Int) LoadInt(index int) Int {
	return Int{x.b, x.b.machine.LoadInt(x.at(index), x.Elem.Size), I64}
}

// LoadAt reads one element of 4 or 8 bytes into the first lane.
func (x Int) LoadAt(index Int) Vec {
	return Vec{b: x.b, Type: x.Elem, per: 1, parts: []Reg{x.b.machine.LoadIndexed(x.reg, index.reg, x.Elem.Size)}}
}

// Broadcast loads one element into every lane.
func (x Int) Broadcast(index int) Vec {
	return Vec{b: x.b, Type: x.Elem, parts: []Reg{x.b.machine.Broadcast(x.Elem, x.at(index))}}
}

// A Multiplier gives v*element + c.
type Multiplier func(v, c Vec) Vec

// Multiplier loads one element.
func (x Int) Multiplier(index int) Multiplier {
	if !x.b.Has(MulAddLane, x.Elem) {
		factor := x.Broadcast(index)
		return func(v, c Vec) Vec { return v.MulAdd(factor, c) }
	}
	return x.Load(index, Span{Parts: 1, Lanes: 1}).Multiplier(0)
}

// Multiplier uses one lane, on a machine that has MulAddLane.
func (v Vec) Multiplier(lane int) Multiplier {
	return func(w, c Vec) Vec { return w.applyLane(w.Type, MulAddLane, v, lane, c) }
}

// Prefetch asks for the cache line that many bytes on. It never faults.
func (x Int) Prefetch(bytes int) { x.b.machine.Prefetch(Mem{Base: x.reg, Offset: bytes}, 1) }

// PrefetchStream is Prefetch, into the second cache, for what streams from memory. On AMD's
// CPUs a line on its way to the first holds a buffer that the loads need, and the stream slows.
func (x Int) PrefetchStream(bytes int) { x.b.machine.Prefetch(Mem{Base: x.reg, Offset: bytes}, 2) }

// StoreStreaming writes full registers to an aligned address, past the cache.
// A kernel that uses it ends with FenceStores.
func (x Int) StoreStreaming(v Vec) {
	if v.per != x.b.Lanes(v.Type) {
		panic("a streaming store takes full registers")
	}
	for i, part := range v.parts {
		x.b.machine.StoreStreaming(x.at(i*v.per), part)
	}
}

// FenceStores orders streaming stores before later ones.
func (b *Builder) FenceStores() { b.machine.FenceStores() }

package shape

import "github.com/hilo/hilo/asm/isa"

// Reducer finds a value that depends neither on the order of the elements nor
// on how often one is seen, such as a maximum. That lets a loop start every
// lane from the first element, and end on a vector that overlaps the one before.
//
// Kernels take a list of reducers, the fastest first, and go on to the next
// only if the result is in doubt.
type Reducer struct {
	Name   string
	Tracks []Track
	// Lanes merges the tracks, and Fold the lanes. With one track, both may be nil.
	Lanes func(tracks []isa.Vec) isa.Vec
	Fold  func(lo, hi isa.Vec) isa.Vec
	// Finish, if set, turns what Fold left into the result.
	Finish func(isa.Vec) isa.Vec
	// Doubt marks the results that may be wrong. It is nil if none is.
	Doubt func(isa.Vec) isa.Mask
}

// Track is a running value: Step(track, Lift(x)). Lift may be nil.
type Track struct {
	Lift func(x isa.Vec) isa.Vec
	Step func(track, x isa.Vec) isa.Vec
}

func (t Track) lift(x isa.Vec) isa.Vec {
	if t.Lift == nil {
		return x
	}
	return t.Lift(x)
}

// state holds a reducer's tracks in registers.
type state struct {
	Reducer
	tracks []isa.Vec
}

func (r Reducer) start(first isa.Vec, parts int) state {
	s := state{Reducer: r}
	for _, t := range r.Tracks {
		s.tracks = append(s.tracks, t.lift(first).Repeat(parts))
	}
	return s
}

// take steps over as many registers as the state has, each from its own load.
func (s state) take(load func(part int) isa.Vec) {
	for part := range s.tracks[0].Parts() {
		x := load(part)
		for i, t := range s.Tracks {
			track := s.tracks[i].Part(part)
			track.Set(t.Step(track, t.lift(x)))
		}
	}
}

func (s state) merge(wide state) {
	for i, t := range s.Tracks {
		s.tracks[i].Set(t.Step(s.tracks[i], wide.tracks[i].FoldParts(t.Step)))
	}
}

func (s state) lanes() isa.Vec {
	if s.Lanes == nil {
		return s.tracks[0]
	}
	return s.Lanes(s.tracks)
}

func (r Reducer) fold(lo, hi isa.Vec) isa.Vec {
	if r.Fold == nil {
		return r.Tracks[0].Step(lo, hi)
	}
	return r.Fold(lo, hi)
}

func (r Reducer) finish(x isa.Vec) isa.Vec {
	if r.Finish == nil {
		return x
	}
	return r.Finish(x)
}

// overAny reduces n > 0 elements to one register. It uses x and n up.
func (r Reducer) overAny(b *isa.Builder, x, n isa.Int, unroll int) isa.Vec {
	one, first := b.Whole(x.Elem, 1), x.Broadcast(0)
	s := r.start(first, 1)
	takeAt := func(s state, p isa.Int) {
		s.take(func(part int) isa.Vec { return p.Load(part*one.Lanes, one) })
		p.Advance(s.tracks[0].Parts() * one.Lanes)
	}
	b.IfElse("vectors", n.Ge(one.Lanes), func() {
		n.Inc(-one.Lanes)
		s.take(func(int) isa.Vec { return x.Plus(n).Load(0, one) })
		b.If("long", n.Ge((unroll-1)*one.Lanes), func() {
			wide := r.start(first, unroll)
			b.HotWhile("blocks", n.Ge((unroll-1)*one.Lanes), func() {
				takeAt(wide, x)
				n.Inc(-unroll * one.Lanes)
			})
			s.merge(wide)
		})
		b.While("singles", n.Gt(0), func() {
			takeAt(s, x)
			n.Inc(-one.Lanes)
		})
	}, func() {
		s.take(func(int) isa.Vec {
			return b.FirstLanes(x.Elem, n).Select(x.Load(0, isa.Span{Parts: 1, Lanes: one.Lanes, Count: &n}), first)
		})
	})
	return s.lanes()
}

// overFixed reduces a known number of elements, a multiple of a register's, to one register.
func (r Reducer) overFixed(b *isa.Builder, x isa.Int, n int) isa.Vec {
	one := b.Whole(x.Elem, 1)
	s := r.start(x.Broadcast(0), 1)
	for i := 0; i < n; i += one.Lanes {
		s.take(func(int) isa.Vec { return x.Load(i, one) })
	}
	return s.lanes()
}

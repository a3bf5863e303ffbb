package shape

import (
	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/internal/tuning"
)

// Reducer finds a value that depends neither on the order of the elements nor
// on how often one is seen, such as a maximum. That lets a loop start every
// lane from the first element, and end on a vector that overlaps the one before.
//
// Kernels take a list of reducers, the fastest first, and go on to the next
// only if the result is in doubt.
type Reducer struct {
	Name   string
	Tracks []Track
	// WatchesNaN gives the only track a NaN where an [isa.NaNWatch] sees one. Its Step must keep that.
	WatchesNaN bool
	// Brief says that a register costs only a load and one instruction. The loop over a
	// long input is then twice as long, or a CPU that issues four a cycle would wait for the loop's own.
	Brief bool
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

// take steps over that many registers, dealing them out to the state's parts in turn.
func (s state) take(count int, load func(i int) isa.Vec) {
	var watch isa.NaNWatch
	for i := range count {
		x := load(i)
		for j, t := range s.Tracks {
			track := s.tracks[j].Part(i % s.tracks[j].Parts())
			track.Set(t.Step(track, t.lift(x)))
		}
		if s.WatchesNaN {
			watch.See(x)
		}
	}
	if first := s.tracks[0].Part(0); s.WatchesNaN {
		first.Set(watch.Spoil(first))
	}
}

func (s state) merge(wide state) {
	if s.WatchesNaN {
		s.take(1, func(int) isa.Vec { return wide.tracks[0].FoldParts(s.Tracks[0].Step) })
		return
	}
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

// overAny reduces n > 0 elements to one register, and uses x and n up. bulk
// takes as many whole steps of that many registers as there are.
func (r Reducer) overAny(b *isa.Builder, x, n isa.Int, step int, bulk func(first isa.Vec, x, count isa.Int) state) isa.Vec {
	one, first := b.Whole(x.Elem, 1), x.Broadcast(0)
	s := r.start(first, 1)
	b.IfElse("vectors", n.Ge(one.Lanes), func() {
		s.take(1, func(int) isa.Vec { return x.AddElements(n).Load(-one.Lanes, one) })
		b.If("long", n.Ge(step*one.Lanes), func() {
			count := n.And(-step * one.Lanes)
			s.merge(bulk(first, x, count))
			x.IncElements(count)
			n.Set(n.Sub(count))
		})
		b.While("singles", n.Gt(one.Lanes), func() {
			s.take(1, func(int) isa.Vec { return x.Load(0, one) })
			x.IncElements(one.Lanes)
			n.Inc(-one.Lanes)
		})
	}, func() {
		s.take(1, func(int) isa.Vec {
			return b.FirstLanes(x.Elem, n).Select(x.Load(0, isa.Span{Parts: 1, Lanes: one.Lanes, Count: &n}), first)
		})
	})
	return s.lanes()
}

// overShort is overAny for a row, with four registers to a step.
func (r Reducer) overShort(b *isa.Builder, x, n isa.Int) isa.Vec {
	const step = 4
	return r.overAny(b, x, n, step, func(first isa.Vec, x, count isa.Int) state {
		one, s, p, end := b.Whole(x.Elem, 1), r.start(first, step), x.Copy(), x.AddElements(count)
		b.DoWhile("blocks", p.Lt(end), func() {
			s.take(step, func(part int) isa.Vec { return p.Load(part*one.Lanes, one) })
			p.IncElements(step * one.Lanes)
		})
		return s
	})
}

// overLong is overAny for a whole piece. It reads the four quarters side by
// side, because one core draws more from memory through four streams than through one.
// A whole piece may have a gap after each quarter.
func (r Reducer) overLong(b *isa.Builder, x, n isa.Int) isa.Vec {
	const streams, step = tuning.Streams, 16
	chains := min(8, 12/len(r.Tracks)) // Eight hide a latency of 4 on two ports, where the registers allow.
	return r.overAny(b, x, n, step, func(first isa.Vec, x, count isa.Int) state {
		one, s, quarter := b.Whole(x.Elem, 1), r.start(first, chains), count.Div(streams)
		p, apart := []isa.Int{x.Copy()}, quarter.Add(b.Arg("gap")).Mul(x.Elem.Size)
		for len(p) < streams {
			p = append(p, p[len(p)-1].Add(apart))
		}
		const run = step / streams
		takeSteps := func(steps int) {
			for first := 0; first < steps*run; first += run {
				s.take(step, func(i int) isa.Vec { return p[i/run].Load((first+i%run)*one.Lanes, one) })
			}
			for _, stream := range p {
				stream.IncElements(steps * run * one.Lanes)
			}
		}
		steps, end := 1, x.AddElements(quarter)
		if r.Brief {
			steps = 2
			b.If("odd", count.And(step*one.Lanes).Ne(0), func() { takeSteps(1) })
		}
		b.HotWhile("blocks", p[0].Lt(end), func() { takeSteps(steps) })
		return s
	})
}

// overFixed reduces a known number of elements, a multiple of a register's, to one register.
func (r Reducer) overFixed(b *isa.Builder, x isa.Int, n int) isa.Vec {
	one := b.Whole(x.Elem, 1)
	s := r.start(x.Broadcast(0), 1)
	s.take(n/one.Lanes, func(i int) isa.Vec { return x.Load(i*one.Lanes, one) })
	return s.lanes()
}

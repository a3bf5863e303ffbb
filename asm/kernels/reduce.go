package kernels

import (
	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
)

func extreme(side isa.Side) func(a, b isa.Vec) isa.Vec {
	return func(a, b isa.Vec) isa.Vec { return a.Extreme(side, b) }
}

// byInstruction runs at the speed of the bare instruction, which is right
// unless it ends on the losing zero. A NaN gets in only as the first element,
// or on a machine whose instruction lets it win.
func (r rule) byInstruction(b *isa.Builder, t isa.Type) shape.Reducer {
	best := shape.Track{Step: func(best, x isa.Vec) isa.Vec { return x.Quick(r.side, best) }}
	reducer := shape.Reducer{Name: "The bare instruction", Tracks: []shape.Track{best}}
	if b.Has(isa.Max, t) {
		if r.ignoresNaN {
			reducer.Doubt = isa.Vec.IsNaN
		}
		return reducer
	}
	losingZero := map[isa.Side]uint64{isa.High: t.SignBit(), isa.Low: 0}[r.side]
	reducer.Doubt = func(x isa.Vec) isa.Mask { return x.IsNaN().Or(x.Signed().Eq(x.Bits(losingZero))) }
	reducer.Brief = r.ignoresNaN
	if !r.ignoresNaN {
		reducer.WatchesNaN, reducer.Fold = true, r.pick
	}
	return reducer
}

// mirror flips the magnitude of negative floats, which makes their order that
// of signed integers. It is its own inverse.
func mirror(x isa.Vec) isa.Vec { return x.Signed().Xor(x.SignMask().Unsigned().ShiftRight(1)) }

// byKey is exact. It orders the elements as integers, turned round so that
// the NaNs of both signs lie at one end: the losing one, or the winning one.
func (r rule) byKey(t isa.Type) shape.Reducer {
	turn := t.FractionMask()
	if r.ignoresNaN != (r.side == isa.High) {
		turn = -turn
	}
	return shape.Reducer{
		Name:   "Integer keys",
		Tracks: []shape.Track{{Lift: func(x isa.Vec) isa.Vec { return mirror(x).Add(x.Bits(turn)) }, Step: extreme(r.side)}},
		Finish: func(key isa.Vec) isa.Vec { return mirror(key.Sub(key.Bits(turn))).As(t) },
	}
}

// byCandidates costs two or three instructions where byKey costs five. As integers, the
// winner is the largest of one kind if it has the winning sign, and otherwise the
// smallest of the other kind. The other kind's largest shows a NaN of the losing sign.
func (r rule) byCandidates(t isa.Type) shape.Reducer {
	keys := rule{side: r.side}.byKey(t)
	key, one, other := keys.Tracks[0], isa.Vec.Signed, isa.Vec.Unsigned
	if r.side == isa.Low {
		one, other = other, one
	}
	reducer := shape.Reducer{
		Name:   "Integer extremes",
		Tracks: []shape.Track{{Lift: one, Step: extreme(isa.High)}, {Lift: other, Step: extreme(isa.Low)}},
		Lanes: func(candidates []isa.Vec) isa.Vec {
			best := key.Lift(candidates[0])
			for _, c := range candidates[1:] {
				best = key.Step(best, key.Lift(c))
			}
			return best
		},
		Fold: key.Step, Finish: keys.Finish,
	}
	if r.ignoresNaN {
		reducer.Doubt = isa.Vec.IsNaN
	} else {
		reducer.Tracks = append(reducer.Tracks, shape.Track{Lift: other, Step: extreme(isa.High)})
	}
	return reducer
}

// reducers lists the ways to reduce under r, up to the first that is always
// right. byCandidates only pays on long inputs.
func (r rule) reducers(long bool) shape.Reducers {
	return func(b *isa.Builder, t isa.Type) (list []shape.Reducer) {
		candidates := long && !b.Has(isa.Max, t) && b.Has(isa.Max, isa.Integer(isa.Signed, t.Size))
		if t.Native() {
			list = append(list, r.byInstruction(b, t))
		}
		if candidates {
			list = append(list, r.byCandidates(t))
		}
		if len(list) == 0 || list[len(list)-1].Doubt != nil {
			list = append(list, r.byKey(t))
		}
		return list
	}
}

// Magnitudes have the order of integers, with the NaNs on top.
func absMax(*isa.Builder, isa.Type) []shape.Reducer {
	magnitude := func(x isa.Vec) isa.Vec { return x.Signed().Abs() }
	return []shape.Reducer{{Name: "Magnitudes as integers", Tracks: []shape.Track{{Lift: magnitude, Step: extreme(isa.High)}}}}
}

func reductions() []shape.Function {
	const skip = "[T Float](x []T, value T) (skipped int)"
	list := []shape.Function{
		shape.Reduce("reduceAbsMax", "fallback.ReduceAbsMax", absMax),
		shape.Skip("skipToBits", skip, func(x, value isa.Vec) isa.Mask { return x.Signed().Eq(value) }),
		shape.Skip("skipToNaN", skip, func(x, _ isa.Vec) isa.Mask { return x.IsNaN() }),
	}
	for _, r := range rules {
		list = append(list, shape.Reduce("reduce"+r.name, "fallback.Reduce"+r.name, r.reducers(true)))
		if r.ignoresNaN {
			list = append(list, r.locate())
		}
	}
	return list
}

func rowsAndColumns() (list []shape.Function) {
	for _, r := range rules {
		list = append(list,
			shape.Rows("row"+r.name, "fallback.Row"+r.name, r.reducers(false)),
			shape.Columns("col"+r.name, "[T Float](dst, data []T, rows, stride int)", "scalar.FoldRows(scalar."+r.name+", dst, data, rows, stride)", r.pick))
	}
	return list
}

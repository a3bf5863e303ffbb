package kernels

import (
	"unsafe"

	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/scalar"
)

// The gated delta rule and the causal convolution. Package internal/recurrent explains the method,
// and internal/scalar/delta.go takes the same steps.

// A deltaStrip walks down a strip of a state. A lane is a value column, so no sum crosses lanes.
type deltaStrip struct {
	b               *isa.Builder
	row             isa.Span
	recalled, shown isa.Vec // what a token's key and its query read from the strip
}

const stripRowBytes = 4 * scalar.StripColumns

// after returns the address that is so many keys and queries on.
func (s deltaStrip) after(key isa.Int, vectors int) isa.Int {
	return key.AddElements(s.b.Arg("Pitch").Mul(vectors))
}

// walk calls body for each row, with its place and a multiplier for the row's element of each of the vectors.
// It moves the other pointers along with the row.
func (s deltaStrip) walk(name string, vectors, others []isa.Int, body func(row isa.Int, at int, by []isa.Multiplier)) {
	b, row := s.b, s.b.Arg("state")
	end := row.Add(b.Arg("Rows").Mul(stripRowBytes))
	b.HotWhile(name, row.Ne(end), func() {
		var groups []isa.Vec
		if b.Has(isa.MulAddLane, isa.F32) {
			for _, v := range vectors {
				groups = append(groups, v.Load(0, isa.Span{Parts: 1, Lanes: scalar.StripRowGroup}))
			}
		}
		for i := range scalar.StripRowGroup {
			by := make([]isa.Multiplier, len(vectors))
			for j, v := range vectors {
				if groups != nil {
					by[j] = groups[j].Multiplier(i)
				} else {
					by[j] = v.Multiplier(i)
				}
			}
			body(row, i*scalar.StripColumns, by)
		}
		for _, v := range vectors {
			v.IncElements(scalar.StripRowGroup)
		}
		for _, p := range append(others, row) {
			p.Inc(scalar.StripRowGroup * stripRowBytes)
		}
	})
}

// eachPart cuts a row into the steps that the registers allow. AVX2 has one to spare. Elsewhere, a step is a pair.
func (s deltaStrip) eachPart(at int, step func(at int, span isa.Span, of func(isa.Vec) isa.Vec)) {
	span := s.b.Whole(isa.F32, s.b.Registers()/16)
	for first := 0; first < s.row.Parts; first += span.Parts {
		step(at+first*span.Lanes, span, func(v isa.Vec) isa.Vec { return v.Slice(first, first+span.Parts) })
	}
}

// read adds part of a row to the sums of the key and of the query.
func (s deltaStrip) read(part isa.Vec, of func(isa.Vec) isa.Vec, key, query isa.Multiplier) {
	of(s.recalled).Set(key(part, of(s.recalled)))
	of(s.shown).Set(query(part, of(s.shown)))
}

func (s deltaStrip) clearSums() {
	s.recalled.Set(s.recalled.Const(0))
	s.shown.Set(s.shown.Const(0))
}

func prefetchStripRow(p isa.Int, at int) {
	p.PrefetchStream(4 * at)
	p.PrefetchStream(4*at + layout.CacheLine)
}

// readFirst takes the first token's sums.
func (s deltaStrip) readFirst() {
	key, ahead := s.b.Arg("Keys"), s.b.Arg("Prefetch")
	s.walk("read", []isa.Int{key, s.after(key, 1)}, []isa.Int{ahead}, func(row isa.Int, at int, by []isa.Multiplier) {
		prefetchStripRow(ahead, at)
		s.eachPart(at, func(at int, span isa.Span, of func(isa.Vec) isa.Vec) { s.read(row.Load(at, span), of, by[0], by[1]) })
	})
}

// update adds the key times the corrections to the strip, and takes the next token's sums from the new rows.
func (s deltaStrip) update(key isa.Int, corrections isa.Vec) {
	s.clearSums()
	s.walk("update", []isa.Int{key.Copy(), s.after(key, 2), s.after(key, 3)}, nil, func(row isa.Int, at int, by []isa.Multiplier) {
		s.eachPart(at, func(at int, span isa.Span, of func(isa.Vec) isa.Vec) {
			updated := by[0](of(corrections), row.Load(at, span))
			row.Store(at, span, updated)
			s.read(updated, of, by[1], by[2])
		})
	})
}

// updateAndReadAhead is update, but takes the first token's sums from the following strip.
// That keeps the loads from memory and the stores going side by side.
func (s deltaStrip) updateAndReadAhead(key isa.Int, corrections isa.Vec) {
	s.clearSums()
	first, following, ahead := s.b.Arg("Keys"), s.b.Arg("Following"), s.b.Arg("FollowingPrefetch")
	vectors := []isa.Int{key, first, s.after(first, 1)}
	s.walk("read_ahead", vectors, []isa.Int{following, ahead}, func(row isa.Int, at int, by []isa.Multiplier) {
		prefetchStripRow(ahead, at)
		s.eachPart(at, func(at int, span isa.Span, of func(isa.Vec) isa.Vec) {
			row.Store(at, span, by[0](of(corrections), row.Load(at, span)))
			s.read(following.Load(at, span), of, by[1], by[2])
		})
	})
	s.b.Arg("Reads").Store(0, s.row, s.recalled)
	s.b.Arg("Reads").Store(scalar.StripColumns, s.row, s.shown)
}

func (s deltaStrip) updateOnly(key isa.Int, corrections isa.Vec) {
	s.walk("update_only", []isa.Int{key}, nil, func(row isa.Int, at int, by []isa.Multiplier) {
		row.Store(at, s.row, by[0](corrections, row.Load(at, s.row)))
	})
}

func (s deltaStrip) rescale(factor isa.Vec) {
	rounder := factor.Const(scalar.StateRounder).InRegister()
	s.walk("rescale", nil, nil, func(row isa.Int, at int, _ []isa.Multiplier) {
		row.Store(at, s.row, row.Load(at, s.row).MulAdd(factor, rounder).Sub(rounder))
	})
}

// runStrip is scalar.RunStrip.
func runStrip(b *isa.Builder) {
	row, zero := b.Whole(isa.F32, scalar.StripColumns/b.Lanes(isa.F32)), b.Const(isa.F32, 0)
	s := deltaStrip{b, row, zero.Repeat(row.Parts), zero.Repeat(row.Parts)}
	b.IfElse("unread", b.Arg("IsRead").Eq(0), s.readFirst, func() {
		s.recalled.Set(b.Arg("Reads").Load(0, row))
		s.shown.Set(b.Arg("Reads").Load(scalar.StripColumns, row))
	})

	var fields scalar.DeltaGates
	key, gates, values, results := b.Arg("Keys"), b.Arg("Gates").To(isa.F32), b.Arg("Values"), b.Arg("Results")
	gate := func(offset uintptr) isa.Vec { return gates.Broadcast(int(offset) / 4) }
	left, token, last := b.Arg("Tokens"), b.Label("token"), b.Label("last_token")
	b.Mark(token)
	misses := s.recalled.NegMulAdd(gate(unsafe.Offsetof(fields.Decayed)), values.Load(0, s.row))
	corrections := misses.Mul(gate(unsafe.Offsetof(fields.Write))).ByParts(1, func(c isa.Vec) isa.Vec {
		return c.AndNot(c.Abs().Lt(scalar.SmallestCorrection).Lanes())
	})
	fresh := corrections.Mul(gate(unsafe.Offsetof(fields.ShowNew)))
	results.Store(0, s.row, s.shown.MulAdd(gate(unsafe.Offsetof(fields.ShowOld)), fresh))
	rescales := gates.To(isa.U32).LoadInt(int(unsafe.Offsetof(fields.Rescales)) / 4)
	b.If("rescales", rescales.Ne(0), func() { s.rescale(gate(unsafe.Offsetof(fields.Decayed))) })
	b.JumpIf(left.Eq(1), last)

	values.IncElements(b.Arg("ValueStride"))
	results.IncElements(b.Arg("ResultStride"))
	for _, p := range []isa.Int{values, results} { // Rows are too far apart for the CPU to foresee.
		p.Prefetch(0)
		p.Prefetch(stripRowBytes / 2)
		p.Prefetch(stripRowBytes - 1)
	}
	s.update(key, corrections)
	key.Set(s.after(key, 2))
	gates.Inc(int(unsafe.Sizeof(fields)))
	left.Inc(-1)
	b.Jump(token)

	b.Mark(last)
	b.IfElse("reads_ahead", b.Arg("ReadsAhead").Ne(0),
		func() { s.updateAndReadAhead(key, corrections) },
		func() { s.updateOnly(key, corrections) })
}

// pairKeys is scalar.PairKeys.
func pairKeys(b *isa.Builder) {
	panel := b.Whole(isa.F32, layout.Panel/b.Lanes(isa.F32))
	overlaps, key, left := b.Arg("overlaps"), b.Arg("pairs"), b.Arg("n")
	zeros := func() isa.Vec { return b.Const(isa.F32, 0).Repeat(panel.Parts) }
	eachPanel := func(name string, body func(k, q isa.Int)) {
		end := key.AddElements(b.Arg("pitch"))
		k, q := key.Copy(), end.Copy()
		b.DoWhile(name, k.Ne(end), func() {
			body(k, q)
			k.IncElements(layout.Panel)
			q.IncElements(layout.Panel)
		})
	}
	inverseLength := func(squares isa.Vec) isa.Vec {
		return squares.Const(1).Div(squares.Fold(addLanes).SplatFirst().Add(b.Scalar("eps")).Sqrt())
	}
	b.While("tokens", left.Ne(0), func() {
		products, keySquares, querySquares := zeros(), zeros(), zeros()
		eachPanel("sums", func(k, q isa.Int) {
			x, y := k.Load(0, panel), q.Load(0, panel)
			products.Set(x.MulAdd(y, products))
			keySquares.Set(x.MulAdd(x, keySquares))
			querySquares.Set(y.MulAdd(y, querySquares))
		})
		overlap := products.Fold(addLanes).SplatFirst().Repeat(1)
		b.If("normalize", b.Arg("normalize").Ne(0), func() {
			keyFactor, queryFactor := inverseLength(keySquares), inverseLength(querySquares)
			overlap.Set(overlap.Mul(keyFactor).Mul(queryFactor))
			eachPanel("scale", func(k, q isa.Int) {
				k.Store(0, panel, k.Load(0, panel).Mul(keyFactor))
				q.Store(0, panel, q.Load(0, panel).Mul(queryFactor))
			})
		})
		overlaps.StoreLane(0, overlap)
		overlaps.IncElements(1)
		key.IncElements(b.Arg("pitch").Mul(2))
		left.Inc(-1)
	})
}

// sumTaps is scalar.SumTaps.
func sumTaps(b *isa.Builder) {
	dst, bias, weights, state, x := b.Arg("dst"), b.Arg("Bias"), b.Arg("Weights"), b.Arg("State"), b.Arg("X")
	shape.Sweep(b, b.Arg("n"), b.Whole(isa.F32, b.Unroll(8)), []isa.Int{dst, bias, weights, state, x}, func(s isa.Span) {
		sums, w := b.Const(isa.F32, 0).Repeat(s.Parts), weights.Copy()
		b.If("biased", b.Arg("Biased").Ne(0), func() { sums.Set(bias.Load(0, s)) })
		add := func(name string, first isa.Int, count, stride string) {
			row, left := first.Copy(), b.Arg(count)
			b.While(name, left.Ne(0), func() {
				for i := range s.Parts {
					part := isa.Span{Parts: 1, Lanes: s.Lanes, Count: s.Count}
					sums.Part(i).Set(row.Load(i*s.Lanes, part).MulAdd(w.Load(i*s.Lanes, part), sums.Part(i)))
				}
				row.IncElements(b.Arg(stride))
				w.IncElements(b.Arg("WeightStride"))
				left.Inc(-1)
			})
		}
		add("old", state, "Old", "StateStride")
		add("new", x, "New", "XStride")
		dst.Store(0, s, sums)
	})
}

func recurrentKernels() []shape.Function {
	return []shape.Function{
		{
			Name: "runStrip", Struct: scalar.DeltaStrip{}, Twin: "scalar.RunStrip", Body: runStrip,
			Signature: "(state []float32, s *scalar.DeltaStrip)",
		},
		{
			Name: "pairKeys", Twin: "scalar.PairKeys", Body: pairKeys,
			Signature: "(overlaps, pairs []float32, pitch int, eps float32, normalize bool)",
		},
		{
			Name: "sumTaps", Struct: scalar.CausalTaps{}, Twin: "scalar.SumTaps", Body: sumTaps,
			Signature: "(dst []float32, c *scalar.CausalTaps)",
		},
	}
}

package shape

import (
	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/scalar"
	"github.com/hilo/hilo/internal/tuning"
)

// A Tally counts exactly, in lanes of I32 that may wrap on the way, over a row and a vector x. Zeros in both add nothing.
type Tally struct {
	Sums int
	// Against takes a register of x, and returns what adds the same register of a row to the row's sums.
	Against func(x isa.Vec) func(sums []isa.Vec, row isa.Vec) []isa.Vec
	// Excess, if set, adds up what Against counts too much, whatever the row.
	Excess func(sum, x isa.Vec) isa.Vec
	// Results, if set, turns the sums into fewer results.
	Results func(sums []isa.Vec) []isa.Vec
	// Product says that zeros in x add nothing, whatever the row.
	Product bool
}

// Tallies gives the Tally for the element types of a row and a vector.
type Tallies func(b *isa.Builder, row, x isa.Type) Tally

func (t Tally) results(sums []isa.Vec) []isa.Vec {
	if t.Results == nil {
		return sums
	}
	return t.Results(sums)
}

func zeroCounts(b *isa.Builder, count int) (sums []isa.Vec) {
	for range count {
		sums = append(sums, b.Const(isa.I32, 0).Repeat(1))
	}
	return sums
}

func setAll(variables, values []isa.Vec) {
	for i, v := range values {
		variables[i].Set(v)
	}
}

// Count returns the function of two slices, a and b, with a 64-bit integer for each result.
func Count(name, public, signature, twin string, tallies Tallies) Function {
	f := Function{Name: name, Public: public, Signature: signature, Twin: twin, Pieces: Counted}
	_, _, results := f.Fields()
	f.Body = func(b *isa.Builder) {
		row, x, n := b.Arg("a"), b.Arg("b"), b.Arg("n")
		t, one := tallies(b, row.Elem, x.Elem), b.Whole(x.Elem, 1)
		tracks := t.Sums
		if t.Excess != nil {
			tracks++
		}
		step := func(sums []isa.Vec, first int, s isa.Span) {
			v := x.Load(first, s)
			if setAll(sums, t.Against(v)(sums[:t.Sums], row.Load(first, s))); t.Excess != nil {
				sums[t.Sums].Set(t.Excess(sums[t.Sums], v))
			}
		}
		// Further chains hide the latency, and are set up only for a length that repays it.
		chains, sums := b.Unroll(4), zeroCounts(b, tracks)
		b.If("long", n.Ge(chains*one.Lanes), func() {
			all := append(sums, zeroCounts(b, (chains-1)*tracks)...)
			b.HotWhile("blocks", n.Ge(chains*one.Lanes), func() {
				for i := range chains {
					step(all[i*tracks:], i*one.Lanes, one)
				}
				row.IncElements(chains * one.Lanes)
				x.IncElements(chains * one.Lanes)
				n.Inc(-chains * one.Lanes)
			})
			for i, sum := range all[tracks:] {
				sums[i%tracks].Set(sums[i%tracks].Add(sum))
			}
		})
		Sweep(b, n, one, []isa.Int{row, x}, func(s isa.Span) { step(sums, 0, s) })
		for i, total := range t.results(sums[:t.Sums]) {
			if t.Excess != nil {
				total = total.Sub(sums[t.Sums])
			}
			b.SetResult(results[i].Name, total.Fold(add).Half(0).Widen(isa.I64))
		}
	}
	return f
}

// CountRows returns Count for the rows of a scalar.RowStreams, which writes int32. With planes, x has
// several rows, each of which counts twice as much as the one before.
func CountRows(name, generics, slices string, planes bool, tallies Tallies) Function {
	return Function{
		Name: name, Signature: generics + "(dst []int32, " + slices + ", w *scalar.RowStreams)", Struct: scalar.RowStreams{},
		Body: func(b *isa.Builder) { newRowCounter(b, tallies).run(planes) },
	}
}

type rowCounter struct {
	Tally
	b       *isa.Builder
	one     isa.Span
	counted isa.Vec // the lanes of a row's last register that the one before has too
}

func newRowCounter(b *isa.Builder, tallies Tallies) rowCounter {
	t := b.TypeOf("x")
	c := rowCounter{Tally: tallies(b, b.TypeOf("m"), t), b: b, one: b.Whole(t, 1)}
	c.counted = b.FirstLanes(t, b.Int(0).Sub(b.Arg("Cols")).And(c.one.Lanes-1)).Lanes().Copy()
	return c
}

// sweep calls step for each register of a row, with a function that loads it. Past the row's end it gives zeros, if asked to.
func (c rowCounter) sweep(step func(load func(row isa.Int, zeroed bool) isa.Vec)) {
	b, size := c.b, c.b.TypeOf("x").Size
	at, last := b.Int(0), b.Arg("Cols").Mul(size).Sub(b.Width())
	b.IfElse("short", last.Lt(0), func() {
		cols := b.Arg("Cols")
		step(func(row isa.Int, _ bool) isa.Vec {
			return row.Load(0, isa.Span{Parts: 1, Lanes: c.one.Lanes, Count: &cols})
		})
	}, func() {
		b.While("registers", at.Lt(last), func() {
			step(func(row isa.Int, _ bool) isa.Vec { return row.Add(at).Load(0, c.one) })
			at.Inc(b.Width())
		})
		step(func(row isa.Int, zeroed bool) isa.Vec {
			v := row.Add(last).Load(0, c.one)
			if zeroed {
				return v.AndNot(c.counted)
			}
			return v
		})
	})
}

func (c rowCounter) run(planes bool) {
	b, start := c.b, c.b.Const(isa.I32, 0)
	if c.Excess != nil {
		excess := start.Repeat(1)
		c.sweep(func(load func(isa.Int, bool) isa.Vec) { excess.Set(c.Excess(excess, load(b.Arg("x"), true))) })
		start = start.Sub(excess)
	}
	done := b.Int(0)
	b.DoWhile("rows", done.Lt(b.Arg("Count")), func() {
		rows, sums := c.locate(done), make([][]isa.Vec, tuning.Streams)
		for i := range sums {
			sums[i] = append([]isa.Vec{start.Repeat(1)}, zeroCounts(b, c.Sums-1)...)
		}
		against := func(x isa.Int, first func()) {
			c.sweep(func(load func(isa.Int, bool) isa.Vec) {
				first()
				addRow := c.Against(load(x, true))
				for i, row := range rows {
					setAll(sums[i], addRow(sums[i], load(row, !c.Product)))
				}
			})
		}
		if x := b.Arg("x"); !planes {
			b.IfElse("near", b.Arg("Ahead").Eq(0), func() { against(x, func() {}) }, func() {
				b.IfElse("apart", b.Arg("Step").Eq(1),
					func() { against(x, c.prefetchEach(rows)) }, func() { against(x, c.prefetchInOrder(rows[0])) })
			})
		} else {
			c.prefetchWhole(rows)
			x.IncElements(b.Arg("LastPlane"))
			b.DoWhile("planes", x.Ge(b.Arg("x")), func() {
				for _, sum := range sums {
					sum[0].Set(sum[0].Add(sum[0]))
				}
				against(x, func() {})
				x.Set(x.Sub(b.Arg("PlaneStride").Mul(x.Elem.Size)))
			})
		}
		c.store(done, sums)
		done.Inc(b.Arg("Step"))
	})
}

// locate returns the next row of each stream.
func (c rowCounter) locate(done isa.Int) (rows []isa.Int) {
	b, starts := c.b, c.b.Arg("Starts")
	for i := range tuning.Streams {
		rows = append(rows, starts.LoadInt(i).Add(done))
	}
	picks := b.Arg("Picks")
	b.If("picked", picks.Ne(0), func() {
		for _, row := range rows {
			row.Set(picks.AddElements(row).LoadInt(0))
		}
	})
	m := b.Arg("m")
	step := b.Arg("Stride").Mul(m.Elem.Size)
	for i, row := range rows {
		rows[i] = row.Mul(step).Add(m).To(m.Elem)
	}
	return rows
}

// prefetchWhole asks for later rows in a burst. That suits planes, which read each row several times.
func (c rowCounter) prefetchWhole(rows []isa.Int) {
	b := c.b
	at := b.Arg("Ahead")
	b.If("far", at.Ne(0), func() {
		end := b.Arg("Stride").Mul(rows[0].Elem.Size).Add(at)
		b.DoWhile("lines", at.Lt(end), func() { prefetchAndAdvance(rows, at, layout.CacheLine) })
	})
}

// prefetchEach returns what keeps each stream's prefetches a register further on. A burst for whole rows would be slower.
func (c rowCounter) prefetchEach(rows []isa.Int) func() {
	at := c.b.Arg("Ahead")
	return func() { prefetchAndAdvance(rows, at, c.b.Width()) }
}

func prefetchAndAdvance(rows []isa.Int, at isa.Int, bytes int) {
	for _, row := range rows {
		row.Add(at).PrefetchStream(0)
	}
	at.Inc(bytes)
}

// prefetchInOrder is prefetchEach for neighbouring rows, which are one stream.
func (c rowCounter) prefetchInOrder(firstRow isa.Int) func() {
	ahead, bytes := firstRow.Add(c.b.Arg("Ahead")), tuning.Streams*c.b.Width()
	return func() {
		for line := 0; line < bytes; line += layout.CacheLine {
			ahead.PrefetchStream(line)
		}
		ahead.Inc(bytes)
	}
}

// store folds the four rows together, which leaves one in each of the first lanes.
func (c rowCounter) store(done isa.Int, sums [][]isa.Vec) {
	total := func(i int) isa.Vec { return c.results(sums[i])[0] }
	v := add(isa.Transpose(add(isa.Transpose(total(0), total(1), 1)), add(isa.Transpose(total(2), total(3), 1)), 2))
	v = v.FoldTo(tuning.Streams, add)
	dst, starts, upper := c.b.Arg("dst").AddElements(done), c.b.Arg("Starts"), v.Upper(2)
	for i, lane := range []isa.Vec{v, v.Upper(1), upper, upper.Upper(1)} {
		dst.AddElements(starts.LoadInt(i)).StoreLane(0, lane)
	}
}

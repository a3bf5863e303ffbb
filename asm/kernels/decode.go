package kernels

import (
	"fmt"
	"slices"

	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/tuning"
)

// The two products of attention for a few queries, on a scalar.CachePanel. They
// take the tile kernel's chains of fmas, without a copy of the cache.

// byHeight emits a body for each value of the argument Rows, up to most.
func byHeight(most int, body func(b *isa.Builder, rows int)) func(*isa.Builder) {
	return func(b *isa.Builder) {
		done := b.Label("done")
		for rows := 1; rows <= most; rows++ {
			b.If(fmt.Sprint("rows", rows), b.Arg("Rows").Eq(rows), func() {
				body(b, rows)
				b.Jump(done)
			})
		}
		b.Mark(done)
	}
}

func zeroSums(b *isa.Builder, t isa.Type, rows, parts int) []isa.Vec {
	sums := make([]isa.Vec, rows)
	for i := range sums {
		sums[i] = b.Const(t, 0).Repeat(parts)
	}
	return sums
}

// lookAhead prefetches the panel of rows that Ahead lists. The kernels read a panel column by
// column, but memory gives more when it is read as a few streams, each in the order of its addresses.
type lookAhead struct {
	b            *isa.Builder
	rows, column isa.Int
}

const lookAheadStep = tuning.Streams * layout.CacheLine // bytes

func newLookAhead(b *isa.Builder) lookAhead { return lookAhead{b, b.Arg("Ahead"), b.Int(0)} }

func (l lookAhead) step() {
	next := l.b.Arg("next").Add(l.column)
	for stream := range tuning.Streams {
		l.rows.LoadInt(stream * layout.Panel / tuning.Streams).Add(next).PrefetchStream(0)
	}
	l.column.Inc(layout.CacheLine)
	l.b.Seldom("next_rows", l.column.Ge(l.b.Arg("RowBytes")), func() {
		l.column.Set(l.b.Int(0))
		l.rows.IncElements(1)
	})
}

// keepUp prefetches as much as a loop reads, which is that many bytes while its counter moves by one stride.
func (l lookAhead) keepUp(bytes int, counter isa.Int, stride int) {
	if bytes < lookAheadStep {
		l.b.If("prefetch", counter.And((lookAheadStep/bytes-1)*stride).Eq(0), l.step)
	}
	for range bytes / lookAheadStep {
		l.step()
	}
}

// scoreKeys gives each key a lane, and transposes the keys in registers. Dim is a multiple of a panel.
func scoreKeys(b *isa.Builder) {
	var stage func() isa.Int
	if t := b.TypeOf("cache"); t.Size == 2 && 2*b.Lanes(isa.F32) == layout.Panel {
		stage = b.Local(t, (layout.Panel/2*layout.CacheLine+b.Width())/t.Size)
	}
	byHeight(layout.ScoredRows, func(b *isa.Builder, rows int) { scoreRows(b, rows, stage) })(b)
}

// scoreRows is scoreKeys for one number of rows. The stage is only for keyColumns.ofTwoParts.
func scoreRows(b *isa.Builder, rows int, stage func() isa.Int) {
	t, lanes := b.TypeOf("cache"), b.Lanes(isa.F32)
	// One register of sums would wait for its own last fma.
	parts := layout.Panel / lanes
	for parts > 1 && parts*rows > (b.Registers()-lanes)*3/4 {
		parts /= 2
	}
	steps, partsAtOnce, columns := slices.Compact([]int{b.Lanes(t), min(b.Lanes(t), layout.Panel)}), 1, keyColumns.ofOnePart
	switch {
	case stage != nil && rows <= 2:
		// With few rows, that wait sets the pace unless the two parts take turns at every column.
		steps, partsAtOnce, columns = []int{layout.CacheLine / t.Size, layout.Panel}, 2, keyColumns.ofTwoParts
	case rows+lanes+2 > b.Registers():
		steps, columns = []int{b.Lanes(t) / 2}, keyColumns.inFewRegisters
	}
	keys, first, ahead := parts*lanes, b.Int(0), newLookAhead(b)
	b.DoWhile("keys", first.Lt(layout.Panel), func() {
		offsets, scores, queries := b.Arg("Offsets").AddElements(first), b.Arg("Scores").AddElements(first), b.Arg("Vectors")
		cache, heads := b.Arg("cache"), b.Arg("Heads")
		b.DoWhile("heads", heads.Ne(0), func() {
			sums, q, left := zeroSums(b, isa.F32, rows, parts), queries.Copy(), b.Arg("Dim")
			for _, dims := range steps {
				b.While(fmt.Sprint("dims", dims), left.Ge(dims), func() {
					ahead.keepUp(keys*dims*t.Size, left, dims)
					for part := 0; part < parts; part += partsAtOnce {
						addColumns(sums, part, q, dims, columns(keyColumns{b, cache, offsets, part * lanes, dims, stage}))
					}
					q.IncElements(dims)
					cache.IncElements(dims)
					left.Inc(-dims)
				})
			}
			for i, sum := range sums {
				scores.Store(i*layout.KeyBlock, sum.Span(), sum)
			}
			scores.IncElements(b.Arg("HeadRows").Mul(layout.KeyBlock))
			queries.IncElements(b.Arg("HeadRows").Mul(layout.HeadStride))
			heads.Inc(-1)
		})
		first.Inc(keys)
	})
}

// addColumns adds each column times its element of each query to the sums, from one of their parts on.
func addColumns(sums []isa.Vec, firstPart int, queries isa.Int, count int, columns func(int) isa.Vec) {
	b := sums[0].Builder()
	one, loaded := b.Whole(isa.F32, 1), make([]isa.Vec, len(sums))
	element := func(i, k int) isa.Multiplier {
		if !b.Has(isa.MulAddLane, isa.F32) {
			return queries.Multiplier(i*layout.HeadStride + k)
		}
		if k%one.Lanes == 0 {
			loaded[i] = queries.Load(i*layout.HeadStride+k, one)
		}
		return loaded[i].Multiplier(k % one.Lanes)
	}
	for k := range count {
		column := columns(k)
		for i := range sums {
			times := element(i, k)
			for part := range column.Parts() {
				sum := sums[i].Part(firstPart + part)
				sum.Set(times(column.Part(part), sum))
			}
		}
	}
}

// sumValues adds the weighted values of at least one key to the sums. Dim is a multiple of a panel.
func sumValues(b *isa.Builder, rows int) {
	scores, vectors, cache, heads, ahead := b.Arg("Scores"), b.Arg("Vectors"), b.Arg("cache"), b.Arg("Heads"), newLookAhead(b)
	b.DoWhile("heads", heads.Ne(0), func() {
		left, at := b.Arg("Dim"), vectors.Copy()
		// Counting keys one by one would take a third of the instructions. The narrower tiles are only for what is left over.
		steps := []int{tuning.Streams, 1}
		for panels := widestTile(b, rows); panels > 0; panels /= 2 {
			width := at.Lanes(isa.F32, panels*layout.Panel)
			b.While(fmt.Sprint("cols", width.Elements()), left.Ge(width.Elements()), func() {
				sums := make([]isa.Vec, rows)
				for i := range sums {
					sums[i] = at.Load(i*layout.HeadStride, width).Copy()
				}
				offsets, weights, keys := b.Arg("Offsets"), scores.Copy(), b.Arg("Keys")
				for _, step := range steps {
					b.While(fmt.Sprint("keys", step), keys.Ge(step), func() {
						ahead.keepUp(step*width.Elements()*cache.Elem.Size, keys, step)
						addWeighted(sums, cache, offsets, weights, step)
						offsets.IncElements(step)
						weights.IncElements(step)
						keys.Inc(-step)
					})
				}
				for i, sum := range sums {
					at.Store(i*layout.HeadStride, width, sum)
				}
				at.IncElements(width.Elements())
				cache.IncElements(width.Elements())
				left.Inc(-width.Elements())
			})
			steps = []int{1}
		}
		scores.IncElements(b.Arg("HeadRows").Mul(layout.KeyBlock))
		vectors.IncElements(b.Arg("HeadRows").Mul(layout.HeadStride))
		heads.Inc(-1)
	})
}

// addWeighted adds the values of that many keys, times each row's weights, to the sums.
func addWeighted(sums []isa.Vec, cache, offsets, weights isa.Int, keys int) {
	b := sums[0].Builder()
	one, loaded := b.Whole(isa.F32, 1), make([]isa.Vec, len(sums))
	// A whole tile leaves no register to hold each row's weights.
	inLanes := b.Has(isa.MulAddLane, isa.F32) && keys == one.Lanes && len(sums) < layout.TileRows
	for key := range keys {
		weight := func(i int) isa.Multiplier {
			if !inLanes {
				return weights.Multiplier(i*layout.KeyBlock + key)
			}
			if key == 0 {
				loaded[i] = weights.Load(i*layout.KeyBlock, one)
			}
			return loaded[i].Multiplier(key)
		}
		outerProduct(sums, false, weight, wideParts(b, offsets.LoadInt(key).Add(cache).To(cache.Elem)))
	}
}

// wideParts returns a function that gives a row as float32, a register at a time and in order.
func wideParts(b *isa.Builder, row isa.Int) func(part int) isa.Vec {
	one := b.Whole(isa.F32, 1)
	if row.Elem.Size != 2 || !b.Has(isa.WidenUpper, isa.F16) {
		return func(part int) isa.Vec { return widen(row.Load(part*one.Lanes, one)) }
	}
	var pair isa.Vec
	return func(part int) isa.Vec {
		if part%2 == 0 {
			pair = widen(row.Load(part*one.Lanes, b.Whole(row.Elem, 1)))
		}
		return pair.Part(part % 2)
	}
}

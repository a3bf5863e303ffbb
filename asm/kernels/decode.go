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

// byHeight emits a body for each value of the argument Rows.
func byHeight(body func(b *isa.Builder, rows int)) func(*isa.Builder) {
	return func(b *isa.Builder) {
		done := b.Label("done")
		for rows := 1; rows <= layout.TileRows; rows++ {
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
	l.b.If("next_rows", l.column.Ge(l.b.Arg("RowBytes")), func() {
		l.column.Set(l.b.Int(0))
		l.rows.IncElements(1)
	})
}

// scoreKeys gives each key a lane, and transposes the keys in registers. Dim is a multiple of a panel.
func scoreKeys(b *isa.Builder, rows int) {
	t, lanes := b.TypeOf("cache"), b.Lanes(isa.F32)
	// One register of sums would wait for its own last fma.
	parts := layout.Panel / lanes
	for parts > 1 && parts*rows > (b.Registers()-lanes)*3/4 {
		parts /= 2
	}
	keys, first, ahead := parts*lanes, b.Int(0), newLookAhead(b)
	b.DoWhile("keys", first.Lt(layout.Panel), func() {
		offsets, scores, queries := b.Arg("Offsets").AddElements(first), b.Arg("Scores").AddElements(first), b.Arg("Vectors")
		cache, heads := b.Arg("cache"), b.Arg("Heads")
		b.DoWhile("heads", heads.Ne(0), func() {
			sums, q, left := zeroSums(b, isa.F32, rows, parts), queries.Copy(), b.Arg("Dim")
			for _, dims := range slices.Compact([]int{b.Lanes(t), min(b.Lanes(t), layout.Panel)}) {
				b.While(fmt.Sprint("dims", dims), left.Ge(dims), func() {
					ahead.keepUp(keys*dims*t.Size, left, dims)
					for part := range parts {
						addColumns(sums, part, q, dims, wideColumns(lanes, func(key int) isa.Vec {
							return offsets.LoadInt(part*lanes+key).Add(cache).To(t).Load(0, isa.Span{Parts: 1, Lanes: dims})
						}))
					}
					q.IncElements(dims)
					cache.IncElements(dims)
					left.Inc(-dims)
				})
			}
			for i, sum := range sums {
				scores.Store(i*layout.KeyBlock, sum.Span(), sum)
			}
			scores.IncElements(rows * layout.KeyBlock)
			queries.IncElements(rows * layout.HeadStride)
			heads.Inc(-1)
		})
		first.Inc(keys)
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

// wideColumns returns a function that gives each column of the rows, in order, as float32.
// Full registers of halves are transposed before they are widened, which takes half the shuffles.
func wideColumns(lanes int, load func(row int) isa.Vec) func(column int) isa.Vec {
	rows := make([]isa.Vec, lanes)
	for i := range rows {
		if rows[i] = load(i); rows[i].Span().Lanes == lanes {
			rows[i] = widen(rows[i])
		} else if rows[i].Type == isa.BF16 {
			rows[i] = rows[i].Regroup(isa.U32)
		}
	}
	transposeSquares(rows)
	return func(column int) isa.Vec {
		switch rows[0].Type {
		case isa.U32:
			return splitBF16(rows[column/2], column%2 == 1)
		case isa.F16:
			return widen(rows[column%lanes].Half(column / lanes))
		}
		return rows[column]
	}
}

// addColumns adds each column times its element of each query to one part of the sums.
func addColumns(sums []isa.Vec, part int, queries isa.Int, count int, columns func(int) isa.Vec) {
	b := sums[0].Builder()
	one, loaded := b.Whole(isa.F32, 1), make([]isa.Vec, len(sums))
	for k := range count {
		column := columns(k)
		for i := range sums {
			sum := sums[i].Part(part)
			if !b.Has(isa.MulAddLane, isa.F32) {
				sum.Set(queries.Multiplier(i*layout.HeadStride+k)(column, sum))
				continue
			}
			if k%one.Lanes == 0 {
				loaded[i] = queries.Load(i*layout.HeadStride+k, one)
			}
			sum.Set(loaded[i].Multiplier(k%one.Lanes)(column, sum))
		}
	}
}

// sumValues adds the weighted values of at least one key to the sums. Dim is a multiple of a panel.
func sumValues(b *isa.Builder, rows int) {
	one, size := b.Whole(isa.F32, 1), b.TypeOf("cache").Size
	scores, vectors, cache, heads, ahead := b.Arg("Scores"), b.Arg("Vectors"), b.Arg("cache"), b.Arg("Heads"), newLookAhead(b)
	b.DoWhile("heads", heads.Ne(0), func() {
		left, at := b.Arg("Dim"), vectors.Copy()
		for panels := widestTile(b, rows); panels > 0; panels /= 2 {
			width := at.Lanes(isa.F32, panels*layout.Panel)
			b.While(fmt.Sprint("cols", width.Elements()), left.Ge(width.Elements()), func() {
				sums := make([]isa.Vec, rows)
				for i := range sums {
					sums[i] = at.Load(i*layout.HeadStride, width).Copy()
				}
				offsets, weights, end := b.Arg("Offsets"), scores.Copy(), scores.AddElements(b.Arg("Keys"))
				b.DoWhile("keys", weights.Lt(end), func() {
					ahead.keepUp(width.Elements()*size, weights, isa.F32.Size)
					row := offsets.LoadInt(0).Add(cache).To(cache.Elem)
					outerProduct(sums, false,
						func(i int) isa.Multiplier { return weights.Multiplier(i * layout.KeyBlock) },
						func(part int) isa.Vec { return widen(row.Load(part*one.Lanes, one)) })
					offsets.IncElements(1)
					weights.IncElements(1)
				})
				for i, sum := range sums {
					at.Store(i*layout.HeadStride, width, sum)
				}
				at.IncElements(width.Elements())
				cache.IncElements(width.Elements())
				left.Inc(-width.Elements())
			})
		}
		scores.IncElements(rows * layout.KeyBlock)
		vectors.IncElements(rows * layout.HeadStride)
		heads.Inc(-1)
	})
}

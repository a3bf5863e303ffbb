package kernels

import (
	"fmt"

	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/internal/tier"
)

// The two products of attention for a few queries, on a scalar.CachePanel. They
// take the tile kernel's chains of fmas, without a copy of the cache.

// byHeight emits a body for each value of the argument Rows.
func byHeight(body func(b *isa.Builder, rows int)) func(*isa.Builder) {
	return func(b *isa.Builder) {
		done := b.Label("done")
		for rows := 1; rows <= tier.TileRows; rows++ {
			b.If(fmt.Sprint("rows", rows), b.Arg("Rows").Eq(rows), func() {
				body(b, rows)
				b.Jump(done)
			})
		}
		b.Mark(done)
	}
}

func zeroSums(b *isa.Builder, rows, parts int) []isa.Vec {
	sums := make([]isa.Vec, rows)
	for i := range sums {
		sums[i] = b.Const(isa.F32, 0).Repeat(parts)
	}
	return sums
}

// scoreKeys gives each key a lane, and transposes the keys in registers. Dim is a multiple of a panel.
func scoreKeys(b *isa.Builder, rows int) {
	one, size := b.Whole(isa.F32, 1), b.TypeOf("cache").Size
	// One register of sums would wait for its own last fma.
	parts := tier.Panel / one.Lanes
	for parts > 1 && parts*rows > (b.Registers()-one.Lanes)*3/4 {
		parts /= 2
	}
	keys, first := parts*one.Lanes, b.Int(0)
	b.DoWhile("keys", first.Lt(tier.Panel), func() {
		offsets, scores, queries := b.Arg("Offsets").Plus(first), b.Arg("Scores").Plus(first), b.Arg("Vectors")
		column, heads := b.Int(0), b.Arg("Heads")
		b.DoWhile("heads", heads.Ne(0), func() {
			sums, q, end := zeroSums(b, rows, parts), queries.Copy(), column.Add(b.Arg("Dim").Mul(size))
			b.DoWhile("dims", column.Lt(end), func() {
				// A step that takes part of a cache line from each key prefetches a line for part of the keys.
				ahead := b.Arg("Ahead").Plus(first.Add(column.And(tier.CacheLine - 1).Div(tier.CacheLine / keys)))
				next, cache := b.Arg("next").Add(column.And(-tier.CacheLine)), b.Arg("cache").Add(column)
				for i := range keys * one.Lanes * size / tier.CacheLine {
					ahead.LoadInt(i).Add(next).Prefetch(0)
				}
				for part := range parts {
					square := make([]isa.Vec, one.Lanes)
					for i := range square {
						square[i] = widen(offsets.LoadInt(part*one.Lanes+i).Add(cache).To(cache.Elem).Load(0, one))
					}
					transposeSquares(square)
					addColumns(sums, part, square, q)
				}
				q.Advance(one.Lanes)
				column.Inc(one.Lanes * size)
			})
			for i, sum := range sums {
				scores.Store(i*tier.KeyBlock, sum.Span(), sum)
			}
			scores.Advance(rows * tier.KeyBlock)
			queries.Advance(rows * tier.HeadStride)
			heads.Inc(-1)
		})
		first.Inc(keys)
	})
}

// addColumns adds each column times its element of each query to one part of the sums.
func addColumns(sums []isa.Vec, part int, columns []isa.Vec, queries isa.Int) {
	b := columns[0].Builder()
	var loaded []isa.Vec
	for i := 0; i < len(sums) && b.Has(isa.MulAddLane, isa.F32); i++ {
		loaded = append(loaded, queries.Load(i*tier.HeadStride, b.Whole(isa.F32, 1)))
	}
	for k, column := range columns {
		for i := range sums {
			if sum := sums[i].Part(part); loaded != nil {
				sum.Set(loaded[i].Multiplier(k)(column, sum))
			} else {
				sum.Set(queries.Multiplier(i*tier.HeadStride+k)(column, sum))
			}
		}
	}
}

// sumValues adds the weighted values of at least one key to the sums. Dim is a multiple of a panel.
func sumValues(b *isa.Builder, rows int) {
	one, size := b.Whole(isa.F32, 1), b.TypeOf("cache").Size
	scores, vectors, column, heads := b.Arg("Scores"), b.Arg("Vectors"), b.Int(0), b.Arg("Heads")
	b.DoWhile("heads", heads.Ne(0), func() {
		left, at := b.Arg("Dim"), vectors.Copy()
		for panels := widestTile(b, rows); panels > 0; panels /= 2 {
			width := at.Lanes(isa.F32, panels*tier.Panel)
			b.While(fmt.Sprint("cols", width.Elements()), left.Ge(width.Elements()), func() {
				sums := make([]isa.Vec, rows)
				for i := range sums {
					sums[i] = at.Load(i*tier.HeadStride, width).Copy()
				}
				offsets, ahead, weights := b.Arg("Offsets"), b.Arg("Ahead"), scores.Copy()
				cache, next, end := b.Arg("cache").Add(column), b.Arg("next").Add(column), weights.Plus(b.Arg("Keys"))
				b.DoWhile("keys", weights.Lt(end), func() {
					soon, row := ahead.LoadInt(0).Add(next), offsets.LoadInt(0).Add(cache).To(cache.Elem)
					for i := 0; i < width.Elements()*size; i += tier.CacheLine {
						soon.Prefetch(i)
					}
					outerProduct(sums, false,
						func(i int) isa.Multiplier { return weights.Multiplier(i * tier.KeyBlock) },
						func(part int) isa.Vec { return widen(row.Load(part*one.Lanes, one)) })
					offsets.Advance(1)
					ahead.Advance(1)
					weights.Advance(1)
				})
				for i, sum := range sums {
					at.Store(i*tier.HeadStride, width, sum)
				}
				at.Advance(width.Elements())
				column.Inc(width.Elements() * size)
				left.Inc(-width.Elements())
			})
		}
		scores.Advance(rows * tier.KeyBlock)
		vectors.Advance(rows * tier.HeadStride)
		heads.Inc(-1)
	})
}

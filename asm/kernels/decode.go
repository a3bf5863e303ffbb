package kernels

import (
	"fmt"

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

// loadWide loads one register of float32 from a cache of any format.
func loadWide(b *isa.Builder, p isa.Int, index int) isa.Vec {
	if p.Elem == isa.BF16 {
		return p.To(isa.U16).LoadToTop(index).As(isa.F32)
	}
	return widen(p.Load(index, b.Whole(isa.F32, 1)))
}

// scoreKeys gives each key a lane, and takes a panel of them or two registers, whichever is more. Dim is a multiple of a panel.
func scoreKeys(b *isa.Builder, rows int) {
	keys := cachedKeys{b, b.Arg("cache"), b.Arg("Offsets")}
	// Float32 has twice the bytes to stage, and few rows leave too few fmas to hide that.
	if zips(b) && (rows > 2 || keys.cache.Elem != isa.F32) {
		scoreStagedKeys(keys, rows)
	} else {
		scoreKeysInRegisters(keys, rows)
	}
}

// eachHead runs body on each head's scores and vectors. It must move the vectors along by Dim.
func eachHead(b *isa.Builder, scores isa.Int, body func(scores, vectors isa.Int)) {
	vectors, heads := b.Arg("Vectors"), b.Arg("Heads")
	b.DoWhile("heads", heads.Ne(0), func() {
		body(scores, vectors)
		scores.IncElements(b.Arg("HeadRows").Mul(layout.KeyBlock))
		vectors.IncElements(b.Arg("HeadRows").Mul(layout.HeadStride).Sub(b.Arg("Dim")))
		heads.Inc(-1)
	})
}

// scoreKeysInRegisters uses some keys as soon as they are transposed. That takes the fewest instructions,
// which is what counts where shuffles and fmas share their pipes, as on NEON.
func scoreKeysInRegisters(keys cachedKeys, rows int) {
	b, t := keys.b, keys.cache.Elem
	lanes, dims := b.Lanes(isa.F32), b.Lanes(t)
	// As many keys as fit go together, since one register of sums would wait for its own last fma.
	count := max(layout.Panel, stagedParts*lanes)
	parts := count / lanes
	for parts*rows > (b.Registers()-lanes)*3/4 {
		parts /= 2
	}
	first, ahead, all := b.Int(0), newLookAhead(b), rowGroup{0, rows, true}
	b.DoWhile("keys", first.Lt(count), func() {
		eachHead(b, b.Arg("Scores").AddElements(first), func(scores, queries isa.Int) {
			sums, left := zeroSums(b, isa.F32, rows, parts), b.Arg("Dim")
			b.While("dims", left.Ne(0), func() {
				ahead.keepUp(parts*lanes*b.Width(), left, dims)
				for part := range parts {
					addColumns(sums, part, queries, 0, dims, keys.columnsInRegisters(part))
				}
				keys.cache.IncElements(dims)
				queries.IncElements(dims)
				left.Inc(-dims)
			})
			all.store(scores, layout.KeyBlock, sums)
		})
		keys.cache.Set(b.Arg("cache"))
		keys.offsets.IncElements(parts * lanes)
		first.Inc(parts * lanes)
	})
}

// scoreStagedKeys multiplies 16 dimensions of the keys while it transposes the next 16. On x86 the two use different ports.
// It takes two registers of keys, since one register of sums would wait for its own last fma.
func scoreStagedKeys(keys cachedKeys, rows int) {
	b, width := keys.b, keys.b.Whole(isa.F32, stagedParts)
	groups := rowGroups(rows, b.Registers()/2/stagedParts)
	stage, ahead := newKeyStage(keys), newLookAhead(b)
	multiply := func(g rowGroup, queries isa.Int, sums []isa.Vec) {
		relay := g.relay(b)
		column := func(k int) isa.Vec {
			var parts [stagedParts]isa.Vec
			for part := range parts {
				parts[part] = relay.register(k*stagedParts+part, func() isa.Vec { return stage.column(k, part) })
			}
			return isa.Concat(parts[:]...)
		}
		add := func() { addColumns(sums, 0, queries, g.first, layout.Panel, column) }
		if g.last {
			stage.refillDuring(add)
		} else {
			add()
		}
	}
	eachHead(b, b.Arg("Scores"), func(scores, queries isa.Int) {
		// One group's sums stay in registers. Two groups take turns, and theirs wait in the scores.
		sums, left := zeroSums(b, isa.F32, groups[0].count, stagedParts), b.Arg("Dim")
		for _, g := range groups[1:] {
			g.store(scores, layout.KeyBlock, sums[:g.count])
		}
		b.While("dims", left.Ne(0), func() {
			ahead.keepUp(width.Elements()*layout.Panel*keys.cache.Elem.Size, left, layout.Panel)
			multiply(groups[0], queries, sums)
			for _, g := range groups[1:] {
				groups[0].store(scores, layout.KeyBlock, sums)
				others := g.load(scores, layout.KeyBlock, width)
				multiply(g, queries, others)
				g.store(scores, layout.KeyBlock, others)
				for i, sum := range groups[0].load(scores, layout.KeyBlock, width) {
					sums[i].Set(sum)
				}
			}
			queries.IncElements(layout.Panel)
			left.Inc(-layout.Panel)
		})
		groups[0].store(scores, layout.KeyBlock, sums)
	})
}

// addColumns adds each column times its element of each query to the sums, from one of their parts on.
func addColumns(sums []isa.Vec, firstPart int, queries isa.Int, firstRow, count int, columns func(int) isa.Vec) {
	b := sums[0].Builder()
	one, loaded := b.Whole(isa.F32, 1), make([]isa.Vec, len(sums))
	element := func(i, k int) isa.Multiplier {
		index := (firstRow+i)*layout.HeadStride + k
		if !b.Has(isa.MulAddLane, isa.F32) {
			return queries.Multiplier(index)
		}
		if k%one.Lanes == 0 {
			loaded[i] = queries.Load(index, one)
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
	const fewestParts = 2
	groups := rowGroups(rows, b.Registers()*3/4/fewestParts)
	cache, ahead := b.Arg("cache"), newLookAhead(b)
	eachHead(b, b.Arg("Scores"), func(weights, vectors isa.Int) {
		// Counting keys one by one would take a third of the instructions. The narrower tiles are only for what is left over.
		left, steps := b.Arg("Dim"), []int{tuning.Streams, 1}
		for _, cols := range valueTiles(b, groups[0].count) {
			b.While(fmt.Sprint("cols", cols), left.Ge(cols), func() {
				for _, g := range groups {
					sums := g.load(vectors, layout.HeadStride, vectors.Lanes(isa.F32, cols))
					addValues(g, sums, cache, weights.Copy(), steps, ahead)
					g.store(vectors, layout.HeadStride, sums)
				}
				vectors.IncElements(cols)
				cache.IncElements(cols)
				left.Inc(-cols)
			})
			steps = []int{1}
		}
	})
}

// valueTiles lists the widths of the tiles for that many rows, from the widest down to one that divides every head.
func valueTiles(b *isa.Builder, rows int) []int {
	cols := layout.Group * layout.Panel
	for rows*cols/b.Lanes(isa.F32) > b.Registers()*3/4 {
		cols /= 2
	}
	widths := []int{cols}
	for ; cols > layout.Panel; cols /= 2 {
		widths = append(widths, cols/2)
	}
	return widths
}

// addValues takes a tile through all the keys, so many at a time.
func addValues(g rowGroup, sums []isa.Vec, cache, weights isa.Int, steps []int, ahead lookAhead) {
	b, parts := sums[0].Builder(), sums[0].Parts()
	offsets, keys, relay := b.Arg("Offsets"), b.Arg("Keys"), g.relay(b)
	for _, step := range steps {
		b.While(fmt.Sprint("keys", step), keys.Ge(step), func() {
			if g.last {
				ahead.keepUp(step*parts*b.Lanes(isa.F32)*cache.Elem.Size, keys, step)
			}
			weight := weightsOf(b, g, weights, step)
			for key := range step {
				var values func(part int) isa.Vec
				if !relay.reads {
					values = wideParts(b, offsets.LoadInt(key).Add(cache).To(cache.Elem))
				}
				outerProduct(sums, false, func(row int) isa.Multiplier { return weight(row, key) }, func(part int) isa.Vec {
					return relay.register(key*parts+part, func() isa.Vec { return values(part) })
				})
			}
			relay.advance(step * parts)
			offsets.IncElements(step)
			weights.IncElements(step)
			keys.Inc(-step)
		})
	}
}

// weightsOf returns a function that gives a row's weight for each of that many keys, in order.
func weightsOf(b *isa.Builder, g rowGroup, weights isa.Int, keys int) func(row, key int) isa.Multiplier {
	one, loaded := b.Whole(isa.F32, 1), make([]isa.Vec, g.count)
	// Six rows have a tile that leaves no register to hold each row's weights.
	inLanes := b.Has(isa.MulAddLane, isa.F32) && keys == one.Lanes && g.count != layout.TileRows
	return func(row, key int) isa.Multiplier {
		index := (g.first+row)*layout.KeyBlock + key
		if !inLanes {
			return weights.Multiplier(index)
		}
		if key == 0 {
			loaded[row] = weights.Load(index, one)
		}
		return loaded[row].Multiplier(key)
	}
}

// wideParts returns a function that gives a row of the cache as float32, a register at a time and in order.
func wideParts(b *isa.Builder, row isa.Int) func(part int) isa.Vec {
	lanes := b.Lanes(isa.F32)
	if row.Elem.Size != 2 || !b.Has(isa.WidenUpper, isa.F16) {
		return func(part int) isa.Vec { return loadWide(b, row, part*lanes) }
	}
	var pair isa.Vec
	return func(part int) isa.Vec {
		if part%2 == 0 {
			pair = widen(row.Load(part*lanes, b.Whole(row.Elem, 1)))
		}
		return pair.Part(part % 2)
	}
}

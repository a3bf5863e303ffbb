package kernels

import (
	"slices"

	"github.com/hilo/hilo/asm/isa"
)

// keyColumns reads a few dimensions of some keys in attention's cache, and transposes them so that each key has a lane.
// Its methods return a function that gives each dimension's column as float32. They must be asked for in order.
//
// Halves are transposed before they are widened, which takes half the shuffles.
// BFloat16 is moved in pairs, since splitting a pair widens it.
type keyColumns struct {
	b              *isa.Builder
	cache, offsets isa.Int // A key starts so many bytes into the cache.
	first, dims    int
	stage          func() isa.Int // room for a cache line of each key in a part, and to align that
}

// zipBytes is the part of a register within which x86 shuffles cheaply.
const zipBytes = 16

func (c keyColumns) key(i int) isa.Int {
	return c.offsets.LoadInt(c.first + i).Add(c.cache).To(c.cache.Elem)
}

// sideBySide fills a register with a stretch of each of two keys.
func (c keyColumns) sideBySide(low, high isa.Int, first int) isa.Vec {
	half := isa.Span{Parts: 1, Lanes: c.b.Lanes(low.Elem) / 2}
	return pairBF16(isa.Concat(low.Load(first, half), high.Load(first, half)).Dense())
}

func pairBF16(v isa.Vec) isa.Vec {
	if v.Type == isa.BF16 {
		return v.Regroup(isa.U32)
	}
	return v
}

// ofOnePart takes as many keys as a register has float32s.
func (c keyColumns) ofOnePart() func(int) isa.Vec {
	rows := c.transposed(0, 0)
	return func(k int) isa.Vec { return wideColumn(rows, k) }
}

// transposed reads up to a register of each key in one part, from a dimension on.
func (c keyColumns) transposed(part, dim int) []isa.Vec {
	t, lanes := c.cache.Elem, c.b.Lanes(isa.F32)
	first, rows, full := part*lanes, make([]isa.Vec, lanes), c.dims >= c.b.Lanes(t)
	if full && t != isa.F16 && c.b.Width() > zipBytes {
		// The loads do the first step of the transposition, which is the slowest.
		for i := range lanes / 2 {
			low, high := c.key(first+i), c.key(first+i+lanes/2)
			rows[i], rows[i+lanes/2] = c.sideBySide(low, high, dim), c.sideBySide(low, high, dim+c.b.Lanes(t)/2)
		}
		transposeByZips(rows[:lanes/2])
		transposeByZips(rows[lanes/2:])
		return rows
	}
	for i := range rows {
		if key := c.key(first + i); full {
			rows[i] = pairBF16(key.Load(dim, c.b.Whole(t, 1)))
		} else {
			rows[i] = widen(key.Load(dim, isa.Span{Parts: 1, Lanes: c.dims}))
		}
	}
	transposeByZips(rows)
	return rows
}

// ofTwoParts takes twice as many keys, of halves. The first part's columns wait in the stage while the second's are in registers.
// So one part is done with its cache lines before the other starts: keys that are 4 KiB apart all share one set of the first cache.
func (c keyColumns) ofTwoParts() func(int) isa.Vec {
	lanes, perStep := c.b.Lanes(isa.F32), c.b.Lanes(c.cache.Elem)
	stage := c.stage().Add(c.b.Width() - 1).And(-c.b.Width())
	for dim := 0; dim < c.dims; dim += perStep {
		for i, row := range c.transposed(0, dim) {
			stage.To(row.Type).Store((dim/perStep*lanes+i)*row.Span().Lanes, row.Span(), row)
		}
	}
	var rows []isa.Vec
	return func(k int) isa.Vec {
		step, column := k/perStep, k%perStep
		if column == 0 {
			rows = c.transposed(1, k)
		}
		one := c.b.Whole(isa.F32, 1)
		if c.cache.Elem == isa.BF16 {
			pair := stage.To(isa.U32).Load((step*lanes+column/2)*lanes, one)
			return isa.Concat(splitBF16(pair, column%2 == 1), wideColumn(rows, column))
		}
		staged := stage.Load((step*lanes+column%lanes)*perStep+column/lanes*lanes, one)
		return isa.Concat(widen(staged), wideColumn(rows, column))
	}
}

// inFewRegisters is ofOnePart on half a register of each key, which leaves AVX2 room for more sums.
func (c keyColumns) inFewRegisters() func(int) isa.Vec {
	rows := make([]isa.Vec, c.b.Lanes(isa.F32)/2)
	for i := range rows {
		rows[i] = c.sideBySide(c.key(i), c.key(len(rows)+i), 0)
	}
	transposeByZips(rows)
	if c.cache.Elem != isa.F16 {
		return func(k int) isa.Vec { return wideColumn(rows, k) }
	}
	// A register has two columns of the first four keys, and then the same two of the other four.
	var pair [2]isa.Vec
	return func(k int) isa.Vec {
		if k%2 == 0 {
			fours := rows[k/2].Regroup(isa.U64)
			pair[0], pair[1] = fours.Half(0).Interleave(fours.Half(1))
		}
		return widen(pair[k%2].Regroup(isa.F16))
	}
}

// wideColumn picks column k from transposed registers.
func wideColumn(rows []isa.Vec, k int) isa.Vec {
	switch rows[0].Type {
	case isa.U32:
		return splitBF16(rows[k/2], k%2 == 1)
	case isa.F16:
		return rows[k%len(rows)].WidenHalf(k / len(rows))
	}
	return rows[k]
}

// transposeByZips is transposeSquares in fewer instructions on x86. With too few rows to fill
// zipBytes, as many columns as it takes lie one after the other there.
func transposeByZips(rows []isa.Vec) {
	if !rows[0].Builder().Has(isa.ZipLow, isa.U32) {
		transposeSquares(rows)
		return
	}
	side := zipBytes / rows[0].Type.Size
	for distance := 1; distance < min(side, len(rows)); distance *= 2 {
		for group := range slices.Chunk(rows, 2*distance) {
			old := slices.Clone(group)
			for i := range distance {
				group[2*i], group[2*i+1] = isa.Zip(old[i], old[i+distance], distance)
			}
		}
	}
	for distance := side; distance < len(rows); distance *= 2 {
		for i := range rows {
			if i&distance == 0 {
				rows[i], rows[i+distance] = isa.Transpose(rows[i], rows[i+distance], distance)
			}
		}
	}
}

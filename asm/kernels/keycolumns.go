package kernels

import (
	"slices"

	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/internal/layout"
)

// A score is one chain of fmas over a key's dimensions, so each key needs a lane of its own. This file transposes the rows
// of attention's cache to get there. A column is one dimension of some keys, and a part is as many keys as a register has float32s.
//
// Halves are transposed before they are widened, which takes half the shuffles.
// BFloat16 is moved in pairs, since splitting a pair widens it.

// cachedKeys is a place in the rows of some keys.
type cachedKeys struct {
	b              *isa.Builder
	cache, offsets isa.Int // A key starts so many bytes into the cache.
}

func (c cachedKeys) key(i int) isa.Int { return c.offsets.LoadInt(i).Add(c.cache).To(c.cache.Elem) }

// columnsInRegisters transposes a register of each key in a part, and returns a function that gives each column as float32.
func (c cachedKeys) columnsInRegisters(part int) func(k int) isa.Vec {
	rows := make([]isa.Vec, c.b.Lanes(isa.F32))
	if zips(c.b) && c.cache.Elem == isa.F32 {
		half := len(rows) / 2
		for i := range half {
			load := c.sideBySide(part*len(rows) + i)
			rows[i], rows[half+i] = load(0), load(half)
		}
		for square := range slices.Chunk(rows, half) {
			transposeByZips(slices.Clone(square), func(i int, v isa.Vec) { square[i] = v })
		}
		return func(k int) isa.Vec { return rows[k] }
	}
	for i := range rows {
		rows[i] = pairBF16(c.key(part*len(rows)+i).Load(0, c.b.Whole(c.cache.Elem, 1)))
	}
	transposeSquares(rows)
	return func(k int) isa.Vec {
		switch c.cache.Elem {
		case isa.BF16:
			return splitBF16(rows[k/2], k%2 == 1)
		case isa.F16:
			return rows[k%len(rows)].WidenHalf(k / len(rows))
		}
		return rows[k]
	}
}

func pairBF16(v isa.Vec) isa.Vec {
	if v.Type == isa.BF16 {
		return v.Regroup(isa.U32)
	}
	return v
}

// packKeys sets dst to the columns of a panel of keys, as float32. dim is a multiple of a panel.
func packKeys(b *isa.Builder) {
	one, dims := b.Whole(isa.F32, 1), layout.Panel
	keys, dst, left := cachedKeys{b, b.Arg("cache"), b.Arg("offsets")}, b.Arg("dst"), b.Arg("dim")
	if !zips(b) {
		dims = b.Lanes(keys.cache.Elem)
	}
	b.DoWhile("dims", left.Ne(0), func() {
		for part := range layout.Panel / one.Lanes {
			keys.eachColumn(part, func(k int, column isa.Vec) { dst.Store(k*layout.Panel+part*one.Lanes, one, column) })
		}
		keys.cache.IncElements(dims)
		dst.IncElements(dims * layout.Panel)
		left.Inc(-dims)
	})
}

// eachColumn gives emit a part's columns as float32, in any order: a panel of them on x86, and elsewhere those of one register.
func (c cachedKeys) eachColumn(part int, emit func(k int, column isa.Vec)) {
	t := c.cache.Elem
	if !zips(c.b) {
		columns := c.columnsInRegisters(part)
		for k := range c.b.Lanes(t) {
			emit(k, columns(k))
		}
		return
	}
	c.transposePart(part, func(i int, v isa.Vec) {
		switch t {
		case isa.BF16:
			emit(2*i, splitBF16(v, false))
			emit(2*i+1, splitBF16(v, true))
		case isa.F16:
			emit(i, v.Regroup(t).WidenHalf(0))
			emit(i+halvesPerZip, v.Regroup(t).WidenHalf(1))
		default:
			emit(i, v)
		}
	})
}

// zips reports whether the machine shuffles as x86 does.
func zips(b *isa.Builder) bool { return b.Has(isa.ZipLow, isa.U32) }

const stagedParts = 2

// A keyStage holds two transposed slabs of 16 dimensions of some keys: one that is ready, and the next, which is being filled.
// It walks along the keys' rows, through all their heads. Filling takes only five registers on AVX2, and leaves room for eight of sums.
type keyStage struct {
	cachedKeys
	ready, filling isa.Int
}

func newKeyStage(c cachedKeys) keyStage {
	stage := c.b.Arg("Stage")
	s := keyStage{c, stage, stage.AddElements(stagedParts * c.b.Lanes(isa.F32) * layout.Panel)}
	s.fill(s.ready)
	return s
}

// refillDuring mixes the filling of the next slab into code that uses the ready one.
func (s keyStage) refillDuring(use func()) {
	// The last slab has no next one, and is transposed again.
	next := s.cache.AddElements(layout.Panel)
	s.b.If("advance", next.Ne(s.b.Arg("cache").Add(s.b.Arg("RowBytes"))), func() { s.cache.Set(next) })
	s.b.Interleave(use, func() { s.fill(s.filling) })
	used := s.ready.Copy()
	s.ready.Set(s.filling)
	s.filling.Set(used)
}

// partBytes is the room that a part takes in a slab.
func (s keyStage) partBytes() int { return s.b.Lanes(isa.F32) * layout.Panel * s.cache.Elem.Size }

func (s keyStage) fill(slab isa.Int) {
	for part := range stagedParts {
		s.transposePart(part, func(i int, v isa.Vec) {
			slab.To(v.Type).Store((part*s.partBytes()+i*s.b.Width())/v.Type.Size, v.Span(), v)
		})
	}
}

// column returns a part of the ready slab's column k as float32.
func (s keyStage) column(k, part int) isa.Vec {
	t, one := s.cache.Elem, s.b.Whole(isa.F32, 1)
	switch t {
	case isa.BF16:
		return splitBF16(s.ready.To(isa.U32).Load(part*s.partBytes()/4+k/2*one.Lanes, one), k%2 == 1)
	case isa.F16:
		k = k%halvesPerZip*2 + k/halvesPerZip
	}
	return loadWide(s.b, s.ready.To(t), part*s.partBytes()/t.Size+k*one.Lanes)
}

// zipBytes is the part of a register within which x86 shuffles cheaply.
const (
	zipBytes     = 16
	halvesPerZip = zipBytes / 2
)

// transposePart transposes a panel of dimensions on x86, and gives emit each register with its number. Register i has column i
// of float32, columns 2i and 2i+1 of BFloat16 in pairs, or columns i and i+8 of Float16 one after the other.
func (c cachedKeys) transposePart(part int, emit func(i int, v isa.Vec)) {
	if c.cache.Elem == isa.F16 {
		c.transposeF16(part*c.b.Lanes(isa.F32), emit)
	} else {
		c.transposeWords(part, emit)
	}
}

// transposeWords takes float32 or BFloat16, half a register of each key at a time.
func (c cachedKeys) transposeWords(part int, emit func(i int, v isa.Vec)) {
	lanes, step := c.b.Lanes(isa.F32), c.b.Lanes(c.cache.Elem)/2
	rows := make([]isa.Vec, lanes/2)
	for square := range layout.Panel / step {
		for i := range rows {
			rows[i] = pairBF16(c.sideBySide(part*lanes + i)(square * step))
		}
		transposeByZips(rows, func(i int, v isa.Vec) { emit(square*len(rows)+i, v) })
	}
}

// sideBySide returns a function that fills a register with a stretch of a key, and of the key half a part later.
// So the loads do the step of the transposition that is slowest as a shuffle.
func (c cachedKeys) sideBySide(key int) func(dim int) isa.Vec {
	half := isa.Span{Parts: 1, Lanes: c.b.Lanes(c.cache.Elem) / 2}
	low, high := c.key(key), c.key(key+c.b.Lanes(isa.F32)/2)
	return func(dim int) isa.Vec { return isa.Concat(low.Load(dim, half), high.Load(dim, half)).Dense() }
}

// transposeF16 zips pairs of keys, which leaves two squares of 4 x 4 pairs to transpose.
func (c cachedKeys) transposeF16(first int, emit func(i int, v isa.Vec)) {
	const side = halvesPerZip / 2
	whole := c.b.Whole(isa.F16, 1)
	if whole.Lanes == layout.Panel {
		// AVX2 has room for only one square, so it loads the keys twice.
		for square := range 2 {
			var pairs [side]isa.Vec
			for i := range pairs {
				even, odd := c.key(first+2*i).Load(0, whole), c.key(first+2*i+1).Load(0, whole)
				pairs[i] = isa.ZipHalf(even, odd, 1, square).Regroup(isa.U32)
			}
			transposeByZips(pairs[:], func(i int, v isa.Vec) { emit(square*side+i, v) })
		}
		return
	}
	var squares [2][side]isa.Vec
	for i := range side {
		low, high := isa.Zip(c.sideBySide(first+2*i)(0), c.sideBySide(first+2*i+1)(0), 1)
		squares[0][i], squares[1][i] = low.Regroup(isa.U32), high.Regroup(isa.U32)
	}
	// A register comes out with two columns of the first eight keys, and then the same two of the other eight.
	swapMiddleQuarters := func(lane int) uint64 { return uint64([]int{0, 8, 4, 12}[lane/4] + lane%4) }
	order := c.b.Sequence(isa.I32, layout.Panel, swapMiddleQuarters).AsOrder()
	for square, pairs := range squares {
		transposeByZips(pairs[:], func(i int, v isa.Vec) { emit(square*side+i, order.Apply(v)) })
	}
}

// transposeByZips transposes squares of 4 x 4 or 8 x 8 lanes of 32 bits, in fewer instructions on x86 than transposeSquares.
// It gives emit each register as soon as it is done.
func transposeByZips(rows []isa.Vec, emit func(i int, v isa.Vec)) {
	const side = zipBytes / 4
	if len(rows) > side {
		var left [side]isa.Vec
		transposeByZips(rows[:side], func(i int, v isa.Vec) { left[i] = v })
		transposeByZips(rows[side:], func(i int, right isa.Vec) {
			low, high := isa.Transpose(left[i], right, side)
			emit(i, low)
			emit(i+side, high)
		})
		return
	}
	var top, bottom [2]isa.Vec
	top[0], top[1] = isa.Zip(rows[0], rows[1], 1)
	bottom[0], bottom[1] = isa.Zip(rows[2], rows[3], 1)
	for i := range side {
		emit(i, isa.ZipHalf(top[i/2], bottom[i/2], 2, i%2))
	}
}

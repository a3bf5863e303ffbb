package kernels

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/scalar"
)

// This file multiplies prepared rows by panels of bytes. The tiles multiply codes, and the zero points go into the sums' starts:
//
//	Σ (x - xZero)(w - wZero) = Σ x w - wZero Σ x - xZero Σ (w - wZero)
//
// A left side that is widened to 16 bits loses its zero point on the way, so it has no last term.

// The fields of a scalar.PanelHead, in int32s.
const (
	headSums = iota * layout.Panel
	headMinusZero
	headScales
)

// byteShape is the height of some tiles, and their kind.
type byteShape struct {
	rows int
	// A crossed tile reads weights that were widened beforehand, and uses AddCrossed.
	crossed bool
}

// fewestCrossedRows is the height from which widening the weights once pays on every CPU.
const fewestCrossedRows = 12

// byteShapes lists the tallest first. The others take the rows that are left.
func byteShapes(b *isa.Builder) []byteShape {
	switch {
	case b.LeftType() == isa.I16: // On AVX2, 2 x 32 is quicker than 4 x 16, which broadcasts twice as much.
		return []byteShape{{b.Registers() / 8, true}, {rows: 4}, {rows: 2}, {rows: 1}}
	case b.ByteSumRegisters() == 2:
		return []byteShape{{rows: 3}, {rows: 1}}
	}
	return []byteShape{{rows: 6}, {rows: 4}, {rows: 2}, {rows: 1}}
}

// widths lists the tiles' numbers of panels, from the most that fit down.
func (s byteShape) widths(b *isa.Builder) []int {
	room := b.Registers() * 3 / 4
	if b.LeftType() == isa.I16 { // Its operands take twice the registers.
		room = b.Registers() / 2
	}
	widest := layout.Group
	for widest*s.rows*layout.Panel/b.Lanes(isa.I32)*b.ByteSumRegisters() > room {
		widest /= 2
	}
	if s == byteShapes(b)[0] && widest == layout.Group {
		return []int{widest, 2, 1}
	}
	return slices.Compact([]int{widest, 1})
}

// multiplyBytes is scalar.MultiplyBytes. Some columns' weights stay in the cache while all the rows pass them.
func multiplyBytes(b *isa.Builder) {
	b.Hold("t")
	first := b.Int(0) // of the rows that are left
	for _, s := range byteShapes(b) {
		name, fewest := fmt.Sprint("tile", s.rows), s.rows
		if s.crossed {
			name, fewest = fmt.Sprint("crossed", s.rows), fewestCrossedRows
		}
		b.If(name, b.Arg("Rows").Sub(first).Ge(fewest), func() {
			t := byteTile{b: b, byteShape: s, row: first.Copy(), panel: b.Int(0)}
			for _, t.panels = range s.widths(b) {
				t.sweep(fmt.Sprint(name, "x", t.panels*layout.Panel), first)
			}
			first.Set(t.row)
		})
	}
}

// A byteTile is a tile at some row and panel.
type byteTile struct {
	b *isa.Builder
	byteShape
	panels     int
	row, panel isa.Int
}

// sweep takes all the tiles of t's size, from a row on.
func (t byteTile) sweep(name string, firstRow isa.Int) {
	b := t.b
	b.Comment("Tiles of %d x %d.", t.rows, t.panels*layout.Panel)
	lastRow, lastPanel := b.Arg("Rows").Sub(t.rows), b.Arg("Panels").Sub(t.panels)
	b.While(name, t.panel.Le(lastPanel), func() {
		if t.crossed {
			t.widen()
		}
		ahead := t.heads()[0].Add(b.Arg("PanelStride").Mul(t.panels))
		t.row.Set(firstRow)
		b.DoWhile("rows", t.row.Le(lastRow), func() {
			if t.prefetches() {
				t.prefetch("Dst")
				b.If("earlier", b.Arg("Earlier").Ne(0), func() { t.prefetch("Earlier") })
				t.keepWithinWeights(ahead)
			}
			t.finish(t.accumulate(t.starts(), ahead))
			t.row.Inc(t.rows)
		})
		t.panel.Inc(t.panels)
	})
}

func (t byteTile) span() isa.Span { return t.b.Whole(isa.I32, t.panels*t.perPanel()) }
func (t byteTile) perPanel() int  { return layout.Panel / t.b.Lanes(isa.I32) }

// heads points to each of the tile's panels.
func (t byteTile) heads() []isa.Int {
	stride := t.b.Arg("PanelStride")
	heads := []isa.Int{t.b.Arg("weights").Add(t.panel.Mul(stride)).To(isa.I32)}
	for len(heads) < t.panels {
		heads = append(heads, heads[len(heads)-1].Add(stride))
	}
	return heads
}

// load reads one register of the tile's columns, that many int32s into the panels.
func (t byteTile) load(panels []isa.Int, offset, part int) isa.Vec {
	one := t.b.Whole(isa.I32, 1)
	return panels[part/t.perPanel()].Load(offset+part%t.perPanel()*one.Lanes, one)
}

// weights reads one register of a group.
func (t byteTile) weights(panels []isa.Int, group, part int) isa.Vec {
	return t.load(panels, (scalar.PanelHeadBytes+group*scalar.GroupBytes)/4, part)
}

// prepared points to the tile's first row, and note reads what prepareRows has noted of a row.
func (t byteTile) prepared() isa.Int {
	return t.b.Arg("Prepared").Add(t.row.Mul(preparedRowBytes(t.b))).To(isa.I32)
}

func (t byteTile) note(prepared isa.Int, row, field int) isa.Vec {
	return prepared.Broadcast(row*preparedRowBytes(t.b)/4 + field)
}

// widen writes the tile's weights, less their zero points, as the even and the odd elements of each register of each group.
// Before them go the columns' starts, which take out what AddCrossed adds.
func (t byteTile) widen() {
	b, heads, parts, one := t.b, t.heads(), t.span().Parts, t.b.Whole(isa.I32, 1)
	starts, minusZeros := b.Const(isa.I32, 0).Repeat(parts), make([]isa.Vec, parts)
	for part := range minusZeros {
		zero := t.load(heads, headMinusZero, part)
		minusZeros[part] = zero.And(0xffff).Or(zero.ShiftLeft(16)).Regroup(isa.I16)
	}
	to, groups := b.Arg("Widened").To(isa.I32).AddElements(t.span().Elements()), b.Arg("Groups")
	b.While("widen", groups.Ne(0), func() {
		for part, minusZero := range minusZeros {
			even, odd := t.weights(heads, 0, part).EvenAndOdd()
			even, odd = minusZero.Add(even.Regroup(isa.I16)).Regroup(isa.I32), minusZero.Add(odd.Regroup(isa.I16)).Regroup(isa.I32)
			to.Store(2*part*one.Lanes, b.Whole(isa.I32, 2), isa.Concat(even, odd))
			starts.Part(part).Set(starts.Part(part).Sub(even.MulPairs(odd)))
		}
		for _, head := range heads {
			head.Inc(scalar.GroupBytes)
		}
		to.IncElements(2 * t.span().Elements())
		groups.Inc(-1)
	})
	b.Arg("Widened").To(isa.I32).Store(0, t.span(), starts)
}

// starts returns a variable for each row.
func (t byteTile) starts() []isa.Vec {
	b, prepared := t.b, t.prepared()
	sums := make([]isa.Vec, t.rows)
	if t.crossed {
		columns := b.Arg("Widened").To(isa.I32).Load(0, t.span())
		for row := range sums {
			sums[row] = columns.Add(t.note(prepared, row, noteCrossed))
		}
	} else {
		t.takeOutZeros(sums, prepared)
	}
	return sums
}

// takeOutZeros starts the sums. Multiplying 32-bit integers is slow, so shared zero points don't do it for each sum.
func (t byteTile) takeOutZeros(sums []isa.Vec, prepared isa.Int) {
	b, heads, hasZero := t.b, t.heads(), t.b.LeftType() != isa.I16
	for row := range sums {
		sums[row] = t.note(prepared, row, noteSum).Repeat(t.span().Parts)
	}
	update := func(row, part int, f func(sum isa.Vec) isa.Vec) { sums[row].Part(part).Set(f(sums[row].Part(part))) }
	columnTerm := func(row, part int) isa.Vec {
		return t.load(heads, headSums, part).Mul(t.note(prepared, row, noteMinusZero))
	}
	b.IfElse("shared_zeros", b.Arg("SharedZeros").Ne(0), func() {
		for part := 0; part < t.span().Parts && hasZero; part++ {
			term := columnTerm(0, part)
			for row := range sums {
				update(row, part, func(sum isa.Vec) isa.Vec { return sum.Add(term) })
			}
		}
	}, func() {
		for part := range t.span().Parts {
			minusZero := t.load(heads, headMinusZero, part)
			for row := range sums {
				update(row, part, func(sum isa.Vec) isa.Vec { return sum.Mul(minusZero) })
				if hasZero {
					update(row, part, func(sum isa.Vec) isa.Vec { return sum.Add(columnTerm(row, part)) })
				}
			}
		}
	})
}

// accumulate adds the products. The tallest tiles share the prefetching of the next columns' weights, from ahead on.
func (t byteTile) accumulate(starts []isa.Vec, ahead isa.Int) []isa.Vec {
	b, one := t.b, t.b.Whole(isa.I32, 1)
	tile := b.ByteTile(starts)
	left := isa.Left{At: t.prepared().Add(layout.CacheLine), RowBytes: preparedRowBytes(b)}
	var right []isa.Int
	groupBytes := scalar.GroupBytes
	if t.crossed {
		right, groupBytes = []isa.Int{b.Arg("Widened").To(isa.I32).AddElements(t.span().Elements())}, 2*t.panels*scalar.GroupBytes
	} else {
		right = t.heads()
	}
	groups := b.Arg("Groups")
	steps := func(count int) {
		for g := 0; g < count && t.crossed; g++ {
			tile.AddCrossed(left, g, func(part, parity int) isa.Vec { return right[0].Load(g*groupBytes/4+(2*part+parity)*one.Lanes, one) })
		}
		if !t.crossed {
			tile.Add(count, left, func(g, part int) isa.Vec { return t.weights(right, g, part) })
		}
		for _, p := range right {
			p.Inc(count * groupBytes)
		}
		left.At.Inc(count * 4 * b.LeftType().Size)
		groups.Inc(-count)
	}
	const unroll = 4
	b.HotWhile("steps", groups.Ge(unroll), func() {
		if t.prefetches() {
			const sharers = 16
			ahead.PrefetchStream(0)
			ahead.Inc(unroll * t.panels * scalar.GroupBytes / sharers)
		}
		steps(unroll)
	})
	b.While("step", groups.Ne(0), func() { steps(1) })
	return tile.Sums()
}

func (t byteTile) prefetches() bool { return t.byteShape == byteShapes(t.b)[0] }

// keepWithinWeights turns the prefetching back before their end. A page that isn't mapped costs a walk of the page table each time.
func (t byteTile) keepWithinWeights(ahead isa.Int) {
	b := t.b
	lastPanel := b.Arg("weights").Add(b.Arg("n")).Sub(b.Arg("PanelStride"))
	b.If("turn_back", ahead.Gt(lastPanel), func() { ahead.Set(lastPanel) })
}

// prefetch asks for the tile's part of a matrix, which it needs when it ends. Hardware doesn't follow tiles down a matrix.
func (t byteTile) prefetch(matrix string) {
	row, step := t.ending(nil).start(matrix), t.b.Arg(matrix+"Stride").Mul(4)
	for range t.rows {
		for panel := range t.panels {
			row.Prefetch(panel * layout.CacheLine)
		}
		row.Inc(step)
	}
}

func (t byteTile) ending(sums []isa.Vec) ending {
	return ending{b: t.b, span: t.span(), sums: sums, start: func(matrix string) isa.Int {
		offset := t.panel.Mul(layout.Panel)
		if matrix != "Bias" {
			offset = offset.Add(t.row.Mul(t.b.Arg(matrix + "Stride")))
		}
		return t.b.Arg(matrix).AddElements(offset)
	}}
}

func (t byteTile) finish(sums []isa.Vec) {
	t.b.If("earlier", t.b.Arg("Earlier").Ne(0), func() { t.ending(sums).add("Earlier") })
	finishIntegers(t.ending(sums), func() {
		heads, prepared := t.heads(), t.prepared()
		for row, sum := range sums {
			rowScale := t.note(prepared, row, noteScale).As(isa.F32)
			for part := range t.span().Parts {
				scale := rowScale.Mul(t.load(heads, headScales, part))
				sum.Part(part).Set(sum.Part(part).ToFloat32().Mul(scale))
			}
		}
	})
}

// finishIntegers is scalar.IntegerEnding, for sums of I32. scale converts and scales them in place.
func finishIntegers(e ending, scale func()) {
	floats := e
	floats.sums = nil
	for _, sum := range e.sums {
		floats.sums = append(floats.sums, sum.As(isa.F32))
	}
	e.b.If("scaled", e.b.Arg("Scaled").Ne(0), func() {
		scale()
		floats.compute()
	})
	floats.store()
}

func integerProducts() []shape.Function {
	list := []shape.Function{
		{Name: "multiplyBytes", Signature: "(weights []byte, t *scalar.ByteTiles)", Struct: scalar.ByteTiles{}, Body: multiplyBytes},
		{Name: "prepareRows", Signature: "(x []byte, p *scalar.Preparation)", Struct: scalar.Preparation{}, Body: prepareRows},
		{Name: "interleaveRows", Signature: "(dst, src []byte, groups, cols, stride, panelStride int)", Body: interleaveRows},
		{Name: "settlePanel", Signature: "(panel []byte, groups int, flip byte)", Body: settlePanel},
		{Name: "copyRows", Signature: "(dst, src []byte, rows, cols, dstStride, srcStride int)", Body: copyRows},
		{
			Name: "convolveDepthwise", Signature: "[X Byte](x []X, d *scalar.DepthwiseBytes)",
			Struct: scalar.DepthwiseBytes{}, Body: convolveDepthwiseBytes,
		},
	}
	for i, f := range list {
		list[i].Twin = "scalar." + strings.ToUpper(f.Name[:1]) + f.Name[1:]
	}
	return list
}

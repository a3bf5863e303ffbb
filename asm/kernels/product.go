package kernels

import (
	"fmt"

	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
	"github.com/hilo/hilo/internal/scalar"
	"github.com/hilo/hilo/internal/tier"
)

// widestTile is the most panels whose sums, for that many rows, fit three
// quarters of the registers. Few rows need a wide tile to hide the fma's latency.
func widestTile(b *isa.Builder, rows int) int {
	panels := tier.Group
	for panels*rows*tier.Panel/b.Lanes(isa.F32) > b.Registers()*3/4 {
		panels /= 2
	}
	return panels
}

// multiply is scalar.Multiply, as a row of tiles. Each tile keeps its sums in
// registers for the whole depth, so every output is one chain of fmas.
func multiply(b *isa.Builder) {
	done, next, ahead := b.Label("done"), b.Int(0), b.Arg("b").Plus(b.Arg("Ahead"))
	for rows := tier.TileRows; rows > 0; rows-- {
		b.If(fmt.Sprint("rows", rows), b.Arg("Rows").Eq(rows), func() {
			for _, panels := range []int{widestTile(b, rows), 1}[:min(2, widestTile(b, rows))] {
				b.Comment("Tiles of %d x %d.", rows, panels*tier.Panel)
				name := fmt.Sprintf("tile%dx%d", rows, panels*tier.Panel)
				top, end := b.Label(name), b.Label("after_"+name)
				b.Mark(top)
				b.JumpIf(next.Add(panels).Gt(b.Arg("Panels")), end)
				tile(b, rows, panels, next, ahead)
				next.Inc(panels)
				b.Jump(top)
				b.Mark(end)
			}
			b.Jump(done)
		})
	}
	b.Mark(done)
}

func tile(b *isa.Builder, rows, panels int, firstPanel, ahead isa.Int) {
	width := b.Whole(isa.F32, panels*tier.Panel/b.Lanes(isa.F32))
	sums := zeroSums(b, rows, width.Parts)
	// eachRow walks down the tile's part of a matrix. A stride of "" stays on one row.
	eachRow := func(matrix, stride string, f func(sum isa.Vec, row isa.Int)) {
		row := b.Arg(matrix).Plus(firstPanel.Mul(tier.Panel))
		for i, sum := range sums {
			if i > 0 && stride != "" {
				row.Advance(b.Arg(stride))
			}
			f(sum, row)
		}
	}
	addRow := func(sum isa.Vec, row isa.Int) { sum.Set(sum.Add(row.Load(0, width))) }
	b.If("start", b.Arg("Start").Ne(0), func() {
		eachRow("Start", "StartStride", func(sum isa.Vec, row isa.Int) { sum.Set(row.Load(0, width)) })
	})
	accumulateTile(b, sums, panels, firstPanel, ahead)
	b.If("bias", b.Arg("Bias").Ne(0), func() { eachRow("Bias", "", addRow) })
	b.If("accumulate", b.Arg("Accumulate").Ne(0), func() { eachRow("Dst", "DstStride", addRow) })
	eachRow("Dst", "DstStride", func(sum isa.Vec, row isa.Int) { row.Store(0, width, sum) })
}

func accumulateTile(b *isa.Builder, sums []isa.Vec, panels int, firstPanel, ahead isa.Int) {
	one := b.Whole(isa.F32, 1)
	perPanel := tier.Panel / one.Lanes
	left := []isa.Int{b.Arg("A")}
	for len(left) < len(sums) {
		left = append(left, left[len(left)-1].Plus(b.Arg("AStride")))
	}
	group := b.Arg("b").Plus(firstPanel.Div(tier.Group).Mul(b.Arg("GroupStride")))
	right := []isa.Int{group.Plus(firstPanel.And(tier.Group - 1).Mul(b.Arg("PanelStride")))}
	for len(right) < panels {
		right = append(right, right[len(right)-1].Plus(b.Arg("PanelStride")))
	}
	// Where the upper half of a register widens as cheaply as the lower, halves are loaded a whole register at a time.
	perLoad := 1
	if b.Has(isa.WidenUpper, isa.F16) {
		perLoad = isa.F32.Size / right[0].Elem.Size
	}
	var loaded isa.Vec
	column := func(part int) isa.Vec {
		if part%perLoad == 0 {
			loaded = widen(right[part/perPanel].Load(part%perPanel*one.Lanes, isa.Span{Parts: 1, Lanes: perLoad * one.Lanes}))
		}
		return loaded.Part(part % perLoad)
	}
	rightStep := b.Arg("BStride").Mul(right[0].Elem.Size)
	outer := func(factor func(row int) isa.Multiplier, leftIsLoaded bool) {
		outerProduct(sums, leftIsLoaded, factor, column)
		for _, p := range right {
			p.Inc(rightStep)
		}
	}
	depth := b.Arg("Depth")
	steps := func(count int) func() {
		return func() {
			var lanes []isa.Vec // each row's next factors, where one can be picked from a register
			for i := 0; i < len(left) && count == one.Lanes && b.Has(isa.MulAddLane, isa.F32); i++ {
				lanes = append(lanes, left[i].Load(0, one))
			}
			for k := range count {
				if lanes != nil {
					outer(func(row int) isa.Multiplier { return lanes[row].Multiplier(k) }, true)
				} else {
					outer(func(row int) isa.Multiplier { return left[row].Multiplier(k) }, false)
				}
			}
			for _, p := range left {
				p.Advance(count)
			}
			depth.Inc(-count)
		}
	}
	const unroll = 4 // shares the cost of moving six row pointers
	b.HotWhile("steps", depth.Ge(unroll), func() {
		// A low tile already waits for memory, and prefetching would only slow it.
		if len(sums) > tier.TileRows/2 {
			ahead.Prefetch(0)
			ahead.Inc(tier.CacheLine)
		}
		steps(unroll)()
	})
	b.While("step", depth.Ne(0), steps(1))
}

// outerProduct is one step of a tile. One of its sides stays in registers: the shorter, or the left if that is there already.
func outerProduct(sums []isa.Vec, leftIsLoaded bool, factor func(row int) isa.Multiplier, column func(part int) isa.Vec) {
	update := func(i, part int, times isa.Multiplier, v isa.Vec) {
		sum := sums[i].Part(part)
		sum.Set(times(v, sum))
	}
	parts := sums[0].Parts()
	if parts <= len(sums) && !leftIsLoaded {
		columns := make([]isa.Vec, parts)
		for part := range columns {
			columns[part] = column(part)
		}
		for i := range sums {
			times := factor(i)
			for part, v := range columns {
				update(i, part, times, v)
			}
		}
		return
	}
	factors := make([]isa.Multiplier, len(sums))
	for i := range factors {
		factors[i] = factor(i)
	}
	for part := range parts {
		v := column(part)
		for i, times := range factors {
			update(i, part, times, v)
		}
	}
}

// multiplyTiny takes multiply's chains for at least one row and step, on any width, with nothing packed.
func multiplyTiny(b *isa.Builder) {
	dst, right := b.Arg("dst"), b.Arg("b")
	shape.Sweep(b, b.Arg("n"), b.Whole(isa.F32, 1), []isa.Int{dst, right}, func(s isa.Span) {
		to, left, rows := dst.Copy(), b.Arg("a"), b.Arg("rows")
		b.DoWhile("rows", rows.Ne(0), func() {
			sum, factor, from, end := b.Const(isa.F32, 0).Repeat(1), left.Copy(), right.Copy(), left.Plus(b.Arg("depth"))
			b.DoWhile("steps", factor.Lt(end), func() {
				sum.Set(factor.Multiplier(0)(widen(from.Load(0, s)), sum))
				factor.Advance(1)
				from.Advance(b.Arg("bStride"))
			})
			to.Store(0, s, sum)
			to.Advance(b.Arg("dstStride"))
			left.Advance(b.Arg("aStride"))
			rows.Inc(-1)
		})
	})
}

// packRows is scalar.PackRows.
func packRows(b *isa.Builder) {
	dst, src, rows := b.Arg("dst"), b.Arg("src"), b.Arg("rows")
	panel := b.Whole(isa.F32, tier.Panel/b.Lanes(isa.F32))
	panelBytes, rowBytes := b.Arg("panelStride").Mul(dst.Elem.Size), b.Arg("stride").Mul(src.Elem.Size)
	b.While("rows", rows.Ne(0), func() {
		to, from, cols := dst.Copy(), src.Copy(), b.Arg("cols")
		ahead := src.Add(rowBytes.Mul(rowsAhead))
		b.While("panels", cols.Ge(tier.Panel), func() {
			ahead.Prefetch(0)
			to.Store(0, panel, widen(from.Load(0, panel)))
			to.Inc(panelBytes)
			from.Advance(tier.Panel)
			ahead.Advance(tier.Panel)
			cols.Inc(-tier.Panel)
		})
		shape.Sweep(b, cols, b.Whole(isa.F32, 1), []isa.Int{to, from}, func(s isa.Span) {
			to.Store(0, b.Whole(isa.F32, 1), widen(from.Load(0, s)))
		})
		dst.Advance(tier.Panel)
		src.Inc(rowBytes)
		rows.Inc(-1)
	})
}

// rowsAhead is how many rows ahead packing prefetches. Hardware doesn't follow long strides.
const rowsAhead = 8

// packColumns is scalar.PackColumns, in square blocks, for cols of at least a
// panel. Past the last row it repeats that row, and its last block of columns
// overlaps the one before.
func packColumns(b *isa.Builder) {
	one, t := b.Whole(isa.F32, 1), b.TypeOf("src")
	rowBytes := b.Arg("stride").Mul(t.Size)
	lastRow, lastBlock := b.Arg("rows").Sub(1).Mul(rowBytes), b.Arg("cols").Sub(one.Lanes)
	column := b.Int(0)
	b.DoWhile("blocks", column.Lt(lastBlock.Add(one.Lanes)), func() {
		b.If("overlap", column.Gt(lastBlock), func() { column.Set(lastBlock) })
		from, to := b.Arg("src").Plus(column), b.Arg("dst").Plus(column.Mul(tier.Panel))
		last, width := from.Add(lastRow), b.Arg("cols").Mul(t.Size)
		for first := 0; first < tier.Panel; first += one.Lanes {
			block := make([]isa.Vec, one.Lanes)
			for i := range block {
				block[i] = widen(from.Load(0, one))
				from.Add(width).Prefetch(0) // Callers go on to the columns on the right.
				b.If("row", from.Ne(last), func() { from.Inc(rowBytes) })
			}
			transposeSquares(block)
			for i, v := range block {
				to.Store(i*tier.Panel+first, one, v)
			}
		}
		column.Inc(one.Lanes)
	})
}

// transposeSquares transposes each square of len(rows) lanes, in place.
func transposeSquares(rows []isa.Vec) {
	for distance := len(rows) / 2; distance > 0; distance /= 2 {
		for i := range rows {
			if i&distance == 0 {
				rows[i], rows[i+distance] = isa.Transpose(rows[i], rows[i+distance], distance)
			}
		}
	}
}

func products() []shape.Function {
	return []shape.Function{
		{Name: "multiplyTiny", Signature: "[W Single](dst, a []float32, b []W, rows, depth, dstStride, aStride, bStride int)", Body: multiplyTiny},
		{
			Name: "multiply", Twin: "scalar.Multiply", Body: multiply,
			Signature: "[W Single](b []W, t *scalar.Tiles)", Struct: scalar.Tiles{},
		},
		{
			Name: "packRows", Twin: "scalar.PackRows", Body: packRows,
			Signature: "[W Single](dst []float32, src []W, rows, cols, stride, panelStride int)",
		},
		{
			Name: "packColumns", Twin: "scalar.PackColumns", Body: packColumns,
			Signature: "[W Single](dst []float32, src []W, rows, cols, stride int)",
			Least:     shape.Bound{Argument: "cols", Value: tier.Panel},
		},
	}
}

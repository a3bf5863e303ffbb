package kernels

import (
	"fmt"

	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/scalar"
)

// panelOf is scalar.PanelOf.
func panelOf(t isa.Type) int { return layout.CacheLine / t.Size }

// widestTile is the most panels whose sums, for that many rows, fit three
// quarters of the registers. Few rows need a wide tile to hide the fma's latency.
func widestTile(b *isa.Builder, rows int) int {
	panels := layout.Group
	for panels*rows*layout.Panel/b.Lanes(isa.F32) > b.Registers()*3/4 {
		panels /= 2
	}
	return panels
}

// tileWidths lists the tiles for that many rows, in panels, from the widest down. Where a panel
// is one register, a tile of one is bound by its loads, so heads of 32 get a tile of two.
func tileWidths(b *isa.Builder, rows int) []int {
	switch widest := widestTile(b, rows); {
	case widest == 1:
		return []int{1}
	case widest > 2 && b.Lanes(isa.F32) == layout.Panel:
		return []int{widest, 2, 1}
	default:
		return []int{widest, 1}
	}
}

// fetchesLeft says that each tile prefetches a later row of A, and not what is Ahead.
// A float64 block has few columns, so a row's first tile would wait for A too often.
func fetchesLeft(b *isa.Builder) bool { return b.TypeOf("Dst") == isa.F64 }

// multiply is scalar.Multiply, as a row of tiles. Each tile keeps its sums in
// registers for the whole depth, so every output is one chain of fmas.
func multiply(b *isa.Builder) {
	done, next, ahead := b.Label("done"), b.Int(0), b.Arg("b").AddElements(b.Arg("Ahead"))
	if fetchesLeft(b) {
		firstRow := b.Arg("A").AddElements(b.Arg("RowStarts").LoadInt(0))
		ahead = firstRow.AddElements(b.Arg("AheadStride").Mul(layout.TileRows))
	}
	for rows := layout.TileRows; rows > 0; rows-- {
		b.If(fmt.Sprint("rows", rows), b.Arg("Rows").Eq(rows), func() {
			for _, panels := range tileWidths(b, rows) {
				cols := panels * panelOf(b.TypeOf("Dst"))
				b.Comment("Tiles of %d x %d.", rows, cols)
				name := fmt.Sprintf("tile%dx%d", rows, cols)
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
	t := b.TypeOf("Dst")
	width := b.Whole(t, panels*panelOf(t)/b.Lanes(t))
	sums := zeroSums(b, t, rows, width.Parts)
	start := func(matrix string) isa.Int { return b.Arg(matrix).AddElements(firstPanel.Mul(panelOf(t))) }
	e := ending{b: b, span: width, sums: sums, start: start}
	b.If("start", b.Arg("Start").Ne(0), func() { e.combine("Start", func(_, old isa.Vec) isa.Vec { return old }) })
	accumulateTile(b, sums, panels, firstPanel, ahead)
	if b.TypeOf("b") == t {
		finishOrScale(e)
	} else {
		e.finish()
	}
}

func finishOrScale(e ending) {
	scaling := e.b.Arg("Scaling")
	e.b.IfElse("unscaled", scaling.Eq(0), e.compute, func() { e.scale(scaling) })
	e.store()
}

func accumulateTile(b *isa.Builder, sums []isa.Vec, panels int, firstPanel, ahead isa.Int) {
	t := b.TypeOf("Dst")
	one := b.Whole(t, 1)
	perPanel := panelOf(t) / one.Lanes
	left, a, rowStarts := make([]isa.Int, len(sums)), b.Arg("A"), b.Arg("RowStarts")
	for i := range left {
		left[i] = a.AddElements(rowStarts.LoadInt(i))
	}
	group := b.Arg("b").AddElements(firstPanel.Div(layout.Group).Mul(b.Arg("GroupStride")))
	right := []isa.Int{group.AddElements(firstPanel.And(layout.Group - 1).Mul(b.Arg("PanelStride")))}
	for len(right) < panels {
		right = append(right, right[len(right)-1].AddElements(b.Arg("PanelStride")))
	}
	// Where the upper half of a register widens as cheaply as the lower, halves are loaded a whole register at a time.
	perLoad := 1
	if b.Has(isa.WidenUpper, isa.F16) {
		perLoad = t.Size / right[0].Elem.Size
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
			lanes := make([]isa.Vec, len(left)) // each row's next factors, where one can be picked from a register
			for k := range count {
				if count < one.Lanes || !b.Has(isa.MulAddLane, t) {
					outer(func(row int) isa.Multiplier { return left[row].Multiplier(k) }, false)
					continue
				}
				for i := 0; i < len(left) && k%one.Lanes == 0; i++ {
					lanes[i] = left[i].Load(k, one)
				}
				outer(func(row int) isa.Multiplier { return lanes[row].Multiplier(k % one.Lanes) }, true)
			}
			for _, p := range left {
				p.IncElements(count)
			}
			depth.Inc(-count)
		}
	}
	const unroll = 4 // shares the cost of moving six row pointers
	b.HotWhile("steps", depth.Ge(unroll), func() {
		// A low tile doesn't prefetch: on Intel that gains 5% from memory and loses 10 to 40% in the caches. AMD loses too.
		if len(sums) > layout.TileRows/2 {
			ahead.Prefetch(0)
			if fetchesLeft(b) {
				ahead.IncElements(unroll)
			} else {
				ahead.Inc(layout.CacheLine)
			}
		}
		steps(unroll)()
	})
	b.While("step", depth.Ne(0), steps(1))
	if fetchesLeft(b) {
		ahead.IncElements(b.Arg("AheadStride").Sub(b.Arg("Depth").And(-unroll)))
	}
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

// multiplyDirectly is scalar.MultiplyDirectly.
func multiplyDirectly(b *isa.Builder) {
	t, dst, right := b.TypeOf("Dst"), b.Arg("Dst"), b.Arg("b")
	step, rightStep := b.Arg("AStep").Mul(t.Size), b.Arg("BStride").Mul(right.Elem.Size)
	shape.Sweep(b, b.Arg("Cols"), b.Whole(t, 4), []isa.Int{dst, right}, func(s isa.Span) {
		to, left, rows := dst.Copy(), b.Arg("A"), b.Arg("Rows")
		b.DoWhile("rows", rows.Ne(0), func() {
			sum, factor, from, depth := b.Const(t, 0).Repeat(s.Parts), left.Copy(), right.Copy(), b.Arg("Depth")
			b.DoWhile("steps", depth.Ne(0), func() {
				sum.Set(factor.Multiplier(0)(widen(from.Load(0, s)), sum))
				factor.Inc(step)
				from.Inc(rightStep)
				depth.Inc(-1)
			})
			e := ending{b: b, span: s, sums: []isa.Vec{sum}, start: func(string) isa.Int { return to }}
			if right.Elem == t {
				scaling := b.Arg("Scaling")
				b.If("scaled", scaling.Ne(0), func() { e.scale(scaling) })
			}
			e.store()
			to.IncElements(b.Arg("DstStride"))
			left.IncElements(b.Arg("AStride"))
			rows.Inc(-1)
		})
	})
}

// finishSums is scalar.FinishSums.
func finishSums(b *isa.Builder) {
	t, panels, firstCol := b.TypeOf("Dst"), b.Arg("Panels"), b.Int(0).To(b.TypeOf("Dst"))
	firstDst, firstSum := b.Arg("Dst"), b.Arg("sums")
	b.DoWhile("panels", panels.Ne(0), func() {
		dst, sums, col := firstDst.Copy(), firstSum.Copy(), firstCol.Copy() // col counts bytes
		shape.Sweep(b, b.Arg("Cols"), sums.Lanes(t, 2*panelOf(t)), []isa.Int{dst, sums, col}, func(s isa.Span) {
			to, from, residual, rows := dst.Copy(), sums.Copy(), b.Arg("Residual").Add(col), b.Arg("Rows")
			start := func(matrix string) isa.Int {
				if matrix == "Bias" {
					return b.Arg("Bias").Add(col)
				}
				return map[string]isa.Int{"Residual": residual, "Dst": to}[matrix]
			}
			b.DoWhile("rows", rows.Ne(0), func() {
				finishOrScale(ending{b: b, span: s, sums: []isa.Vec{from.Load(0, s).Copy()}, start: start})
				to.IncElements(b.Arg("DstStride"))
				from.IncElements(b.Arg("SumStride"))
				residual.IncElements(b.Arg("ResidualStride"))
				rows.Inc(-1)
			})
		})
		firstDst.IncElements(b.Arg("DstPanelStride"))
		firstSum.IncElements(b.Arg("SumPanelStride"))
		firstCol.IncElements(b.Arg("Cols"))
		panels.Inc(-1)
	})
}

func products() []shape.Function {
	const types, packing = "[T Real, W Float]", "(dst []T, src []W, rows, cols, stride"
	list := []shape.Function{
		{Name: "Multiply", Signature: types + "(b []W, t *scalar.Tiles[T])", Struct: scalar.Tiles[float32]{}, Body: multiply},
		{Name: "MultiplyDirectly", Signature: types + "(b []W, d *scalar.Direct[T])", Struct: scalar.Direct[float32]{}, Body: multiplyDirectly},
		{Name: "PackRows", Signature: types + packing + ", panelStride int)", Body: packRows},
		{
			Name: "PackColumns", Signature: types + packing + " int)", Body: packColumns,
			Least: shape.Bound{Argument: "cols", Value: "scalar.PanelOf[T]()"},
		},
	}
	for i := range list {
		list[i].Twin = "scalar." + list[i].Name
		list[i].Only = func(t ...isa.Type) bool { return (t[0] == isa.F64) == (t[1] == isa.F64) }
	}
	return append(list, shape.Function{
		Name: "finishSums", Signature: "[T Real](sums []T, f *scalar.Finishing[T])", Twin: "scalar.FinishSums",
		Struct: scalar.Finishing[float32]{}, Body: finishSums,
	})
}

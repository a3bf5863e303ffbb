package kernels

import (
	"fmt"
	"reflect"

	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/scalar"
)

// A tableEntry is a pointer into a table of T.
type tableEntry[T any] struct{ isa.Int }

// field loads an int of the i-th entry.
func (r tableEntry[T]) field(i int, name string) isa.Int {
	return r.LoadInt((i*r.size() + r.offset(name)) / 8)
}
func (r tableEntry[T]) size() int { return int(reflect.TypeFor[T]().Size()) }

func (r tableEntry[T]) offset(name string) int {
	f, ok := reflect.TypeFor[T]().FieldByName(name)
	if !ok {
		panic("there is no field " + name)
	}
	return int(f.Offset)
}

// A directKernel is scalar.ConvolveTiles or ConvolveGroups. Its loops are over tiles of rows, strips, and tiles of a strip's columns.
// Their variables are on the stack, since a tile's pointers can fill the registers.
type directKernel struct {
	b      *isa.Builder
	groups bool

	pixels, tilesLeft, strip, stripsLeft isa.Cell
	weights, col, colsLeft               isa.Cell // of the next tile; col counts bytes
	partial                              isa.Cell
}

func convolveDirectly(groups bool) func(*isa.Builder) {
	return func(b *isa.Builder) {
		k := directKernel{b: b, groups: groups}
		k.pixels, k.tilesLeft, k.partial = b.Cell(b.Arg("Pixels")), b.Cell(b.Arg("Tiles")), b.Cell(b.Arg("Partial"))
		k.strip, k.stripsLeft, k.weights = b.Cell(b.Arg("Strips")), b.Cell(b.Int(0)), b.Cell(b.Arg("weights"))
		k.col, k.colsLeft = b.Cell(b.Int(0)), b.Cell(b.Int(0))
		for rows := layout.TileRows; rows > 0; rows-- {
			b.If(fmt.Sprint("rows", rows), b.Arg("Rows").Eq(rows), func() {
				k.walk(rows)
				b.Return()
			})
		}
	}
}

// walk takes every tile, when they have that many rows.
func (k *directKernel) walk(rows int) {
	b := k.b
	nextRows, nextStrip := b.Label("next_rows"), b.Label("next_strip")
	nextCols, stripDone := b.Label("next_columns"), b.Label("strip_done")
	b.Mark(nextRows)
	k.strip.Set(b.Arg("Strips"))
	k.stripsLeft.Set(b.Arg("StripCount"))

	b.Mark(nextStrip)
	strip := tableEntry[scalar.Strip]{k.strip.Get()}
	k.weights.Set(b.Arg("weights").Add(strip.field(0, "Weights")))
	k.col.Set(strip.field(0, "Dst"))
	left := strip.field(0, "Cols")

	b.Mark(nextCols)
	k.colsLeft.Set(left)
	for _, parts := range k.widths(rows) {
		cols, skip := parts*b.Lanes(isa.F32), b.Label("narrower")
		if k.mayBeRagged(parts) {
			b.JumpIf(left.Le(cols-b.Lanes(isa.F32)), skip)
		} else {
			b.JumpIf(left.Lt(cols), skip)
		}
		if cols > layout.Panel && cols%layout.Panel != 0 { // The next tile would start inside a panel, so it must be the last.
			b.JumpIf(left.Ge(layout.RoundUp(cols, layout.Panel)), skip)
		}
		b.Comment("A tile of %d x %d.", rows, cols)
		k.tile(rows, parts)
		left.Set(k.colsLeft.Get().Sub(cols))
		b.JumpIf(left.Le(0), stripDone)
		k.col.Inc(cols * isa.F32.Size)
		k.weights.Inc(b.Arg("PanelStride").Mul(cols / layout.Panel).Add(cols % layout.Panel * isa.F32.Size))
		b.Jump(nextCols)
		b.Mark(skip)
	}

	b.Mark(stripDone)
	k.strip.Inc(strip.size())
	b.JumpIf(k.stripsLeft.Inc(-1).Ne(0), nextStrip)
	k.pixels.Inc(rows * tableEntry[scalar.OutputPixel]{}.size())
	b.JumpIf(k.tilesLeft.Inc(-1).Ne(0), nextRows)
}

// widths lists the tiles for that many rows, in registers, from the widest down. Few rows need a wide tile to hide the fma's latency.
func (k *directKernel) widths(rows int) (list []int) {
	if k.groups {
		return []int{1}
	}
	for _, parts := range []int{8, 4, 3, 2, 1} {
		fits := rows*parts <= k.b.Registers()*3/4 && parts*k.b.Lanes(isa.F32) <= layout.Group*layout.Panel
		tall := rows > layout.TileRows/2
		// Three registers serve 24 columns on AVX2, and 48 on AVX-512.
		if fits && (parts != 3 || tall && k.b.Width() > 16) && (parts != 8 || rows == 1) {
			list = append(list, parts)
		}
	}
	return list
}

// mayBeRagged reports whether a tile's last register may be partly used. That takes much code where there are no masks.
func (k *directKernel) mayBeRagged(parts int) bool {
	return parts == 1 || parts == 2 && k.b.Lanes(isa.F32) == layout.Panel
}

func (k *directKernel) tile(rows, parts int) {
	b, span := k.b, k.b.Whole(isa.F32, parts)
	sums := zeroSums(b, isa.F32, rows, parts)
	b.If("resume", b.Arg("Resumes").Ne(0), func() {
		partial := k.partial.Get()
		for i, sum := range sums {
			sum.Set(partial.Load(i*span.Elements(), span))
		}
	})
	k.addRuns(sums)
	b.IfElse("finish", b.Arg("Pauses").Eq(0), func() { k.finish(sums) }, func() {
		partial := k.partial.Get()
		for i, sum := range sums {
			partial.Store(i*span.Elements(), span, sum)
		}
	})
	k.partial.Inc(rows * span.Elements() * isa.F32.Size)
}

func (k *directKernel) addRuns(sums []isa.Vec) {
	b, t := k.b, k.startTile(sums)
	run, ahead := tableEntry[scalar.TapRun]{b.Arg("Runs")}, k.startLookahead()
	steps := run.field(0, "Steps")
	b.While("runs", steps.Ne(0), func() {
		t.move(run.field(0, "Src"), t.left)
		t.move(run.field(0, "Weights"), t.right)
		b.HotWhile("steps", steps.Ge(scalar.RunUnroll), func() {
			// At this rate, four to eight rows of tiles fetch as many weights as they use.
			lines := layout.CeilDiv(len(t.right), 2)
			for line := range lines {
				ahead.PrefetchStream(line * layout.CacheLine)
			}
			ahead.Inc(lines * layout.CacheLine)
			t.steps()
			steps.Inc(-scalar.RunUnroll)
		})
		done := b.Label("run_done")
		for step := range scalar.RunUnroll - 1 {
			b.JumpIf(steps.Eq(step), done)
			t.step(step)
		}
		b.Mark(done)
		run.Inc(run.size())
		steps.Set(run.field(0, "Steps"))
	})
	b.SetIntResult("Ahead", ahead)
}

// startLookahead returns where a tile starts to prefetch: in a piece or, once those are done, in its own weights.
func (k *directKernel) startLookahead() isa.Int {
	b := k.b
	ahead, end := b.Arg("Ahead"), b.Arg("PieceEnd")
	b.IfElse("looked_ahead", end.Gt(b.Arg("LastPieceEnd")), func() { ahead.Set(k.weights.Get()) }, func() {
		b.If("next_piece", ahead.Ge(end), func() {
			end.Inc(b.Arg("PieceStride"))
			b.SetIntResult("PieceEnd", end)
			ahead.Set(end.Sub(b.Arg("PieceSize")))
		})
	})
	return ahead
}

// A directTile is a tile's sums, and its pointers into each pixel's window and each panel of weights.
type directTile struct {
	b           *isa.Builder
	sums        []isa.Vec
	left, right []isa.Int
	inputs      *isa.Order // for narrow groups
}

func (k *directKernel) startTile(sums []isa.Vec) *directTile {
	b, t := k.b, &directTile{b: k.b, sums: sums}
	strip, pixels := tableEntry[scalar.Strip]{k.strip.Get()}, tableEntry[scalar.OutputPixel]{k.pixels.Get()}
	if k.groups {
		t.inputs = new(strip.To(isa.I32).Load(strip.offset("Inputs")/4, b.Whole(isa.I32, 1)).AsOrder())
	}
	src := b.Arg("Src").Add(strip.field(0, "Src"))
	for i := range sums {
		t.left = append(t.left, pixels.field(i, "Src").Add(src).To(isa.F32))
	}
	t.right = []isa.Int{k.weights.Get()}
	for len(t.right)*layout.Panel < sums[0].Span().Elements() {
		t.right = append(t.right, b.Arg("PanelStride").Add(t.right[len(t.right)-1]).To(isa.F32))
	}
	return t
}

func (t *directTile) move(bytes any, pointers []isa.Int) {
	for _, p := range pointers {
		p.Inc(bytes)
	}
}

// weights loads a step's weights, a register at a time.
func (t *directTile) weights(step int) func(part int) isa.Vec {
	return func(part int) isa.Vec {
		col := part * t.b.Lanes(isa.F32)
		return t.right[col/layout.Panel].Load(step*layout.Panel+col%layout.Panel, t.b.Whole(isa.F32, 1))
	}
}

// step adds the products that are so many steps past the pointers.
func (t *directTile) step(step int) {
	outerProduct(t.sums, false, func(row int) isa.Multiplier {
		if t.inputs == nil {
			return t.left[row].Multiplier(step)
		}
		return t.inputs.Apply(t.left[row].Load(step, t.b.Whole(isa.F32, 1))).Times
	}, t.weights(step))
}

// steps takes RunUnroll steps, and moves the pointers.
func (t *directTile) steps() {
	var factors []isa.Vec // each row's next, where one can be picked from a register
	if t.inputs == nil && t.b.Has(isa.MulAddLane, isa.F32) {
		for _, p := range t.left {
			factors = append(factors, p.Load(0, isa.Span{Parts: 1, Lanes: scalar.RunUnroll}))
		}
	}
	for step := range scalar.RunUnroll {
		if factors == nil {
			t.step(step)
		} else {
			outerProduct(t.sums, true, func(row int) isa.Multiplier { return factors[row].Multiplier(step) }, t.weights(step))
		}
	}
	t.move(scalar.RunUnroll*isa.F32.Size, t.left)
	t.move(scalar.RunUnroll*layout.Panel*isa.F32.Size, t.right)
}

func (k *directKernel) finish(sums []isa.Vec) {
	b, parts, lanes := k.b, sums[0].Parts(), k.b.Lanes(isa.F32)
	whole := func() { k.finishParts(sums, 0, b.Whole(isa.F32, parts)) }
	if !k.mayBeRagged(parts) {
		whole()
		return
	}
	count := k.colsLeft.Get().Sub((parts - 1) * lanes)
	b.IfElse("whole", count.Ge(lanes), whole, func() {
		if parts > 1 {
			k.finishParts(sums, 0, b.Whole(isa.F32, parts-1))
		}
		k.finishParts(sums, parts-1, isa.Span{Parts: 1, Lanes: lanes, Count: &count})
	})
}

// finishParts takes the ending of a span of each row's sums, from one register on.
func (k *directKernel) finishParts(sums []isa.Vec, first int, span isa.Span) {
	e := ending{b: k.b, span: span}
	for _, sum := range sums {
		e.sums = append(e.sums, sum.Slice(first, first+span.Parts))
	}
	pixels, col := tableEntry[scalar.OutputPixel]{k.pixels.Get()}, k.col.Get()
	if first > 0 {
		col.Inc(first * k.b.Width())
	}
	var start isa.Int
	e.start = func(matrix string) isa.Int { return k.b.Arg(matrix).Add(col) }
	e.place = func(matrix string, row int) isa.Int {
		if row == 0 {
			start = e.start(matrix)
		}
		return pixels.field(row, matrix).Add(start).To(isa.F32)
	}
	e.finish()
}

func directConvolutions() []shape.Function {
	const signature = "(weights []float32, c *scalar.Convolving)"
	return []shape.Function{
		{Name: "convolveTiles", Signature: signature, Twin: "scalar.ConvolveTiles", Struct: scalar.Convolving{}, Body: convolveDirectly(false)},
		{Name: "convolveGroups", Signature: signature, Twin: "scalar.ConvolveGroups", Struct: scalar.Convolving{}, Body: convolveDirectly(true)},
	}
}

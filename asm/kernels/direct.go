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
func (e tableEntry[T]) field(i int, name string) isa.Int {
	return e.LoadInt((i*e.size() + e.offset(name)) / isa.I64.Size)
}

func (e tableEntry[T]) size() int { return int(reflect.TypeFor[T]().Size()) }

func (e tableEntry[T]) offset(name string) int {
	f, ok := reflect.TypeFor[T]().FieldByName(name)
	if !ok {
		panic("there is no field " + name)
	}
	return int(f.Offset)
}

// A directKernel is scalar.Convolve for one kind of strip. Its loops are over tiles of pixels, strips, and tiles of a strip's
// columns. Their variables are in the scalar.Cursor, since a tile's pointers can fill the registers.
//
// A shallow tile takes only a hundred cycles, so whatever it doesn't need is out of line.
type directKernel struct {
	b      *isa.Builder
	strips scalar.StripKind
}

func (k directKernel) set(name string, x isa.Int) { k.b.SetIntResult(name, x) }

// advance adds to a variable, and returns the sum.
func (k directKernel) advance(name string, amount any) isa.Int {
	sum := k.b.Arg(name).Add(amount)
	k.set(name, sum)
	return sum
}

func (k directKernel) strip() tableEntry[scalar.Strip] {
	return tableEntry[scalar.Strip]{k.b.Arg("StripAt")}
}

func (k directKernel) pixels() tableEntry[scalar.OutputPixel] {
	return tableEntry[scalar.OutputPixel]{k.b.Arg("PixelsAt")}
}

func (k directKernel) walk() {
	b := k.b
	b.Hold("c")
	k.set("PixelsAt", b.Arg("Pixels"))
	k.set("TilesLeft", b.Arg("Tiles"))
	k.set("PartialAt", b.Arg("Partial"))
	nextPixels, nextStrip := b.Label("next_pixels"), b.Label("next_strip")
	nextCols, stripDone := b.Label("next_columns"), b.Label("strip_done")
	b.Mark(nextPixels)
	b.Seldom("look_at_source", b.Arg("SrcAhead").Ne(0), k.lookAtSource)
	strip := tableEntry[scalar.Strip]{b.Arg("Strips")}
	k.set("StripsLeft", b.Arg("StripCount"))

	b.Mark(nextStrip)
	k.set("StripAt", strip.Int)
	k.set("WeightsAt", b.Arg("weights").Add(strip.field(0, "Weights")))
	k.set("ColumnAt", strip.field(0, "Dst"))
	left := strip.field(0, "Cols")
	k.set("ColsLeft", left)

	b.Mark(nextCols)
	for _, s := range k.tileShapes() {
		cols, again, other := s.parts*b.Lanes(isa.F32), b.Label("same_width"), b.Label("other_width")
		k.jumpUnlessFits(s, left, other)
		b.Comment("Tiles of %d columns.", cols)
		b.Mark(again)
		k.tile(s)
		left.Set(k.advance("ColsLeft", -cols))
		b.JumpIf(left.Le(0), stripDone)
		k.advance("ColumnAt", cols*isa.F32.Size)
		if cols >= layout.Panel {
			k.advance("WeightsAt", b.Arg("PanelStride").Mul(cols/layout.Panel))
		}
		if cols%layout.Panel != 0 {
			k.advance("WeightsAt", cols%layout.Panel*isa.F32.Size)
		}
		b.JumpIf(left.Ge(2*cols), again)
		b.Jump(nextCols)
		b.Mark(other)
	}

	b.Mark(stripDone)
	strip.Set(k.strip().Add(strip.size()))
	b.JumpIf(k.advance("StripsLeft", -1).Ne(0), nextStrip)
	k.advance("PixelsAt", b.Arg("Rows").Mul(tableEntry[scalar.OutputPixel]{}.size()))
	b.JumpIf(k.advance("TilesLeft", -1).Ne(0), nextPixels)
}

// A tileShape is the tiles of one width, in registers. They share an ending, which is most of a tile's code.
type tileShape struct{ parts, lowest, tallest int }

// tileShapes goes from the widest down. Few rows need a wide tile to hide the fma's latency.
func (k directKernel) tileShapes() (list []tileShape) {
	for _, parts := range []int{8, 4, 3, 2, 1} {
		s, cols := tileShape{parts, 1, min(k.b.Registers()*3/4/parts, layout.TileRows)}, parts*k.b.Lanes(isa.F32)
		if parts == 3 { // This is for 24 columns on AVX2, and 48 on AVX-512.
			s.lowest = layout.TileRows/2 + 1
		}
		if k.strips != scalar.OneGroup && parts > 1 || cols > layout.Group*layout.Panel || parts == 3 && cols < layout.Panel {
			continue
		}
		list = append(list, s)
	}
	return list
}

func (k directKernel) jumpUnlessFits(s tileShape, colsLeft isa.Int, other isa.Label) {
	b, lanes := k.b, k.b.Lanes(isa.F32)
	cols := s.parts * lanes
	if s.tallest < layout.TileRows {
		b.JumpIf(b.Arg("Rows").Gt(s.tallest), other)
	}
	if s.lowest > 1 {
		b.JumpIf(b.Arg("Rows").Lt(s.lowest), other)
	}
	if !k.mayBeRagged(s.parts) && s.parts > 1 {
		b.JumpIf(colsLeft.Lt(cols), other)
	} else if s.parts > 1 {
		b.JumpIf(colsLeft.Le(cols-lanes), other)
	}
	if cols > layout.Panel && cols%layout.Panel != 0 { // It ends inside a panel, where no wide tile can start.
		b.JumpIf(colsLeft.Ge(layout.RoundUp(cols, layout.Panel)), other)
	}
}

// mayBeRagged reports whether a tile's last register may be partly used. That takes much code where there are no masks.
func (k directKernel) mayBeRagged(parts int) bool {
	return k.strips != scalar.Fours && (parts == 1 || k.b.Lanes(isa.F32) == layout.Panel)
}

// tile has sums for the tallest tile of its shape. A lower one leaves the last of them at zero, and doesn't store them.
func (k directKernel) tile(s tileShape) {
	b, span := k.b, k.b.Whole(isa.F32, s.parts)
	sums := zeroSums(b, isa.F32, s.tallest, s.parts)
	eachPartial := func(f func(sum isa.Vec, place isa.Int)) {
		partial, rows := b.Arg("PartialAt").To(isa.F32), b.Arg("Rows")
		e := ending{b: b, sums: sums, rows: &rows, place: func(string, int) isa.Int { return partial }}
		e.eachRow("Partial", func(sum isa.Vec, place isa.Int) {
			f(sum, place)
			place.IncElements(span.Elements())
		})
	}
	passPartial := func() { k.advance("PartialAt", b.Arg("Rows").Mul(span.Elements()*isa.F32.Size)) }
	summed, done := b.Label("summed"), b.Label("tile_done")

	b.Seldom("resume", b.Arg("Resumes").Ne(0), func() {
		eachPartial(func(sum isa.Vec, place isa.Int) { sum.Set(place.Load(0, span)) })
		b.If("last", b.Arg("Pauses").Eq(0), passPartial)
	})
	ahead := k.startLookahead()
	if s.lowest < s.tallest {
		b.Seldom("lower", b.Arg("Rows").Ne(s.tallest), func() {
			for height := s.tallest - 1; height >= s.lowest; height-- {
				b.If(fmt.Sprint("rows", height), b.Arg("Rows").Eq(height), func() {
					k.addRuns(sums[:height], ahead)
					b.Jump(summed)
				})
			}
		})
	}
	k.addRuns(sums, ahead)
	b.Mark(summed)
	k.set("Ahead", ahead)
	b.Seldom("pause", b.Arg("Pauses").Ne(0), func() {
		eachPartial(func(sum isa.Vec, place isa.Int) { place.Store(0, span, sum) })
		passPartial()
		b.Jump(done)
	})
	k.finish(sums, done)
	b.Mark(done)
}

// lookAtSource makes the next pixels' inputs the piece to prefetch, unless there is one already.
func (k directKernel) lookAtSource() {
	b := k.b
	b.If("idle", b.Arg("Pieces").Eq(0), func() {
		ahead := b.Arg("Src").Add(k.pixels().field(0, "Src")).Add(b.Arg("SrcAhead"))
		k.set("Pieces", b.Int(1))
		k.set("Ahead", ahead)
		k.set("PieceEnd", ahead.Add(b.Arg("SrcAhead")))
	})
}

// startLookahead returns where a tile starts to prefetch: in a piece or, if there is none, in its own weights.
func (k directKernel) startLookahead() isa.Int {
	b := k.b
	ahead := b.Arg("WeightsAt")
	b.Seldom("look_ahead", b.Arg("Pieces").Ne(0), func() {
		ahead.Set(b.Arg("Ahead"))
		b.If("next_piece", ahead.Ge(b.Arg("PieceEnd")), func() {
			ahead.Set(k.advance("PieceEnd", b.Arg("PieceStride")).Sub(b.Arg("PieceSize")))
			b.If("no_piece", k.advance("Pieces", -1).Eq(0), func() { ahead.Set(b.Arg("WeightsAt")) })
		})
	})
	return ahead
}

func (k directKernel) addRuns(sums []isa.Vec, ahead isa.Int) {
	b, t := k.b, k.startTile(sums)
	run, name := tableEntry[scalar.TapRun]{b.Arg("Runs")}, fmt.Sprintf("runs%dx%d", len(sums), sums[0].Span().Elements())
	next, done := b.Label(name), b.Label("after_"+name)
	b.JumpIf(run.field(0, "Steps").Eq(0), done)
	b.Mark(next)
	t.move(run.field(0, "Src"), t.left)
	t.move(run.field(0, "Weights"), t.right)
	if k.strips == scalar.Fours {
		t.fours()
	} else {
		t.anySteps(run.field(0, "Steps"), ahead)
	}
	run.Inc(run.size())
	b.JumpIf(run.field(0, "Steps").Ne(0), next)
	b.Mark(done)
}

// A directTile is a tile's sums, and its pointers into each pixel's window and each panel of weights.
type directTile struct {
	b           *isa.Builder
	sums        []isa.Vec
	left, right []isa.Int
	inputs      *isa.Order // for narrow groups
}

func (k directKernel) startTile(sums []isa.Vec) *directTile {
	b, t := k.b, &directTile{b: k.b, sums: sums}
	strip, pixels := k.strip(), k.pixels()
	if k.strips == scalar.NarrowGroups {
		inputs := strip.To(isa.I32).Load(strip.offset("Inputs")/isa.I32.Size, b.Whole(isa.I32, 1))
		t.inputs = new(inputs.AsOrder())
	}
	src := b.Arg("Src").Add(strip.field(0, "Src"))
	for i := range sums {
		t.left = append(t.left, pixels.field(i, "Src").Add(src).To(isa.F32))
	}
	t.right = []isa.Int{b.Arg("WeightsAt").To(isa.F32)}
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

// anySteps takes a run, and uses its count up.
func (t *directTile) anySteps(count, ahead isa.Int) {
	b := t.b
	b.While(fmt.Sprintf("steps%dx%d", len(t.sums), t.sums[0].Span().Elements()), count.Ge(scalar.RunUnroll), func() {
		// At this rate, four to eight rows of tiles fetch as many weights as they use.
		lines := layout.CeilDiv(len(t.right), 2)
		for line := range lines {
			ahead.PrefetchStream(line * layout.CacheLine)
		}
		ahead.Inc(lines * layout.CacheLine)
		t.steps()
		count.Inc(-scalar.RunUnroll)
	})
	done := b.Label("run_done")
	for step := range scalar.RunUnroll - 1 {
		b.JumpIf(count.Eq(step), done)
		t.step(step)
	}
	b.Mark(done)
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

// steps takes RunUnroll steps, and passes them.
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
	t.pass()
}

// fours takes a run of scalar.Fours. One load has all its inputs, each group's beside that group's sums.
func (t *directTile) fours() {
	var inputs []isa.Vec
	for _, p := range t.left {
		inputs = append(inputs, p.Load(0, t.b.Whole(isa.F32, 1)))
	}
	for step := range scalar.RunUnroll {
		splat := t.b.SplatInFours(step)
		outerProduct(t.sums, false, func(row int) isa.Multiplier { return splat(inputs[row]) }, t.weights(step))
	}
	t.pass()
}

func (t *directTile) pass() {
	t.move(scalar.RunUnroll*isa.F32.Size, t.left)
	t.move(scalar.RunUnroll*layout.Panel*isa.F32.Size, t.right)
}

// finish takes the sums through the ending. It goes on at done, or else at its end.
func (k directKernel) finish(sums []isa.Vec, done isa.Label) {
	b, parts, lanes := k.b, sums[0].Parts(), k.b.Lanes(isa.F32)
	if k.mayBeRagged(parts) {
		left := b.Arg("ColsLeft")
		b.Seldom("ragged", left.Lt(parts*lanes), func() {
			if parts > 1 {
				k.finishParts(sums, 0, b.Whole(isa.F32, parts-1))
			}
			k.finishParts(sums, parts-1, isa.Span{Parts: 1, Lanes: lanes, Count: new(left.Sub((parts - 1) * lanes))})
			b.Jump(done)
		})
	}
	k.finishParts(sums, 0, b.Whole(isa.F32, parts))
}

// finishParts takes the ending of a span of each row's sums, from one register on.
func (k directKernel) finishParts(sums []isa.Vec, first int, span isa.Span) {
	b, pixels, col := k.b, k.pixels(), k.b.Arg("ColumnAt")
	if first > 0 {
		col.Inc(first * b.Width())
	}
	e := ending{b: b, span: span, rows: new(b.Arg("Rows"))}
	for _, sum := range sums {
		e.sums = append(e.sums, sum.Slice(first, first+span.Parts))
	}
	var start, ahead isa.Int
	e.start = func(matrix string) isa.Int { return b.Arg(matrix).Add(col) }
	e.place = func(matrix string, row int) isa.Int {
		if row == 0 {
			start, ahead = e.start(matrix), b.Arg(matrix+"Ahead")
		}
		return pixels.field(row, matrix).Add(start).To(isa.F32)
	}
	e.leave = func(place isa.Int) {
		place.Inc(ahead)
		for line := range layout.CeilDiv(span.Elements(), layout.Panel) {
			place.Prefetch(line * layout.CacheLine)
		}
	}
	e.finish()
}

func directConvolutions() []shape.Function {
	f := shape.Function{
		Name: "convolve", Signature: "(weights []float32, c *scalar.Convolving, kind scalar.StripKind)", Twin: "scalar.Convolve",
		Struct: scalar.Convolving{}, Selector: "kind",
	}
	for kind, name := range []string{scalar.OneGroup: "OneGroup", scalar.NarrowGroups: "NarrowGroups", scalar.Fours: "Fours"} {
		body := func(b *isa.Builder) { directKernel{b, scalar.StripKind(kind)}.walk() }
		f.Cases = append(f.Cases, shape.Case{Name: name, Values: []string{"scalar." + name}, Body: body})
	}
	return []shape.Function{f}
}

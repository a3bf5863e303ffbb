package shape

import (
	"fmt"

	"github.com/hilo/hilo/asm/isa"
)

// Reducers lists the reducers for an element type, the fastest first.
type Reducers func(*isa.Builder, isa.Type) []Reducer

// inTurn runs attempt with each reducer until one gives no result in
// doubt. If that isn't the last, it leaves through settle.
func inTurn(b *isa.Builder, reducers []Reducer, settle func(), attempt func(Reducer) isa.Vec) {
	for i, r := range reducers {
		b.Comment("%s.", r.Name)
		result := attempt(r)
		if i == len(reducers)-1 {
			break
		}
		again := b.Label("in_doubt")
		b.JumpIfAny(r.Doubt(result), again)
		settle()
		b.Mark(again)
	}
}

// Reduce returns func(x []T, gap int) T, whose callers give a gap of 0.
func Reduce(name, twin string, reducers Reducers) Function {
	return Function{
		Name: name, Signature: "[T Float](x []T, gap int) (result T)", Twin: twin + "(x)", Pieces: JoinedByTwin,
		Body: func(b *isa.Builder) {
			inTurn(b, reducers(b, b.TypeOf("x")), b.Return, func(r Reducer) isa.Vec {
				result := r.finish(r.overLong(b, b.Arg("x"), b.Arg("n")).Fold(r.fold))
				b.SetResult("result", result)
				if r.Doubt == nil {
					return result
				}
				return result.SplatFirst()
			})
		},
	}
}

// The row widths of attention, which get a loop of their own with no branch inside a row.
var fastWidths = []int{32, 64, 128}

// Rows returns the function that reduces each of len(dst) rows of cols > 0
// elements. It takes as many rows at a time as a register has lanes, reduces
// each to a register, and folds those together.
func Rows(name, twin string, reducers Reducers) Function {
	return Function{
		Name: name, Signature: "[T Float](dst, data []T, cols, stride int)", Twin: twin,
		Body: func(b *isa.Builder) {
			dst, data, n := b.Arg("dst"), b.Arg("data"), b.Arg("n")
			t, one := dst.Elem, b.Whole(dst.Elem, 1)
			step, reduced := b.Arg("stride").Mul(t.Size), b.Local(t, one.Lanes*one.Lanes)
			list := reducers(b, t)
			b.While("groups", n.Gt(0), func() {
				rows := b.Int(one.Lanes)
				b.If("last", n.Lt(rows), func() { rows.Set(n) })
				results := b.Bits(t, 0).Repeat(1)
				settled := b.Label("settled")
				inTurn(b, list, func() { b.Jump(settled) }, func(r Reducer) isa.Vec {
					row, slot, left := data.Copy(), reduced(), rows.Copy()
					var lanes isa.Type
					eachRow := func(name string, reduce func() isa.Vec) {
						b.DoWhile(name, left.Ne(0), func() {
							v := reduce()
							slot.Store(0, one, v)
							lanes = v.Type
							row.Inc(step)
							slot.IncElements(one.Lanes)
							left.Inc(-1)
						})
					}
					fold := b.Label("fold")
					for _, width := range fastWidths {
						if r.Name == list[0].Name {
							b.If(fmt.Sprint("width", width), b.Arg("cols").Eq(width), func() {
								eachRow(fmt.Sprint("rows", width), func() isa.Vec { return r.overFixed(b, row, width) })
								b.Jump(fold)
							})
						}
					}
					eachRow("rows", func() isa.Vec { return r.overShort(b, row.Copy(), b.Arg("cols")) })
					b.Mark(fold)
					// Stale slots could raise a false doubt, so they repeat the first row.
					first := reduced()
					left.Set(rows)
					b.While("pad", left.Lt(one.Lanes), func() {
						slot.Store(0, one, first.Load(0, one))
						slot.IncElements(one.Lanes)
						left.Inc(1)
					})
					load := func(i int) isa.Vec { return first.Load(i*one.Lanes, one).As(lanes) }
					results.Set(r.finish(b.FoldEach(t, load, r.fold)))
					return results
				})
				b.Mark(settled)
				dst.StoreFirst(rows, results)
				dst.IncElements(one.Lanes)
				data.Inc(step.Mul(one.Lanes))
				n.Inc(-one.Lanes)
			})
		},
	}
}

// Columns returns the function that folds rows > 0 rows into dst, in order, with op.
func Columns(name, signature, twin string, op func(dst, row isa.Vec) isa.Vec) Function {
	return Function{
		Name: name, Signature: signature, Twin: twin,
		Body: func(b *isa.Builder) {
			dst, data := b.Arg("dst"), b.Arg("data")
			step := b.Arg("stride").Mul(dst.Elem.Size)
			Sweep(b, b.Arg("n"), b.Whole(dst.Elem, 4), []isa.Int{dst, data}, func(s isa.Span) {
				result, row, left := dst.Load(0, s).Copy(), data.Copy(), b.Arg("rows")
				b.DoWhile("rows", left.Ne(0), func() {
					for i := range s.Parts {
						part := result.Part(i)
						part.Set(op(part, row.Load(i*s.Lanes, isa.Span{Parts: 1, Lanes: s.Lanes, Count: s.Count})))
					}
					row.Inc(step)
					left.Inc(-1)
				})
				dst.Store(0, s, result)
			})
		},
	}
}

package shape

import (
	"reflect"
	"slices"

	"github.com/hilo/hilo/asm/isa"
)

// Map sets each element of its first argument, dst, to a formula of the others.
type Map struct {
	Name, Signature, Twin string
	Only                  func(...isa.Type) bool
	// Public is the exported function that panics name. Without one, the
	// caller has checked the lengths and overlaps.
	Public string
	// Formula is a function that returns an isa.Vec. It takes the element type
	// of dst, if it wants it, and then the other arguments: an isa.Int for an
	// integer, and an isa.Vec for a slice or a float.
	Formula any
	// TwoResults says that the formula returns a second isa.Vec, for the second argument.
	TwoResults bool
	// RareInLoop gives each step its own copy of the formula's rare path, where otherwise the step is done
	// again, a register at a time. That is quicker, and suits a rare path that is short or not so rare.
	RareInLoop bool
	// Widens says that the formula starts by widening narrow elements to 32
	// bits, so that loads should bring no more than fit a register after that.
	Widens bool
	// SplitsBF16 says that it takes full registers of BFloat16 all the same.
	SplitsBF16 bool
	// Brief, if set, picks the types whose formula is one instruction. Their loop is twice as long, or its own cost would show.
	Brief func(dst, src isa.Type) bool
	// Streams makes the stores bypass the cache. dst must start on a cache line.
	Streams bool
}

func (m Map) Function() Function {
	f := Function{Name: m.Name, Signature: m.Signature, Twin: m.Twin, Only: m.Only, Public: m.Public, Pieces: Independent}
	_, args, _ := f.Fields()
	f.Body = func(b *isa.Builder) { m.loop(b, args) }
	if m.Streams { // Each piece ends by waiting for its stores, and these kernels are quick.
		f.PieceFactor = 4
	}
	return f
}

func (m Map) loop(b *isa.Builder, args []Field) {
	dst := b.Arg(args[0].Name)
	results := []isa.Int{dst}
	if m.TwoResults {
		results = append(results, b.Arg(args[1].Name))
	}
	sources := args[len(results):]
	pointers, widest := slices.Clone(results), dst.Elem.Size
	if m.Widens && !(m.SplitsBF16 && dst.Elem == isa.BF16) {
		widest = max(widest, 4)
	}
	operands := make([]func(load func(isa.Int) isa.Vec) any, len(sources))
	for i, source := range sources {
		var value any
		switch {
		case source.Slice:
			p := b.Arg(source.Name)
			pointers, widest = append(pointers, p), max(widest, p.Elem.Size)
			operands[i] = func(load func(isa.Int) isa.Vec) any { return load(p) }
			continue
		case basicTypes[source.Type] == isa.I64:
			value = b.Arg(source.Name)
		default:
			value = b.Scalar(source.Name)
		}
		operands[i] = func(func(isa.Int) isa.Vec) any { return value }
	}
	compute := func(load func(isa.Int) isa.Vec) (values []isa.Vec) {
		var args []reflect.Value
		formula := reflect.ValueOf(m.Formula)
		if formula.Type().NumIn() > len(operands) {
			args = append(args, reflect.ValueOf(dst.Elem))
		}
		for _, operand := range operands {
			args = append(args, reflect.ValueOf(operand(load)))
		}
		for _, value := range formula.Call(args) {
			values = append(values, value.Interface().(isa.Vec))
		}
		return values
	}
	// Four registers a step keep two ports busy with a latency of 4, given the
	// overlap between steps that the CPU finds itself.
	unroll := 4
	if m.Brief != nil && m.Brief(dst.Elem, pointers[1].Elem) {
		unroll = 8
	}
	n, span := b.Arg("n"), isa.Span{Parts: b.Unroll(unroll), Lanes: b.Width() / widest}
	start, unusual := b.Label("start"), b.Label("unusual")
	b.Mark(start)
	sweep := func() {
		Sweep(b, n, span, pointers, func(s isa.Span) {
			for i, value := range compute(func(p isa.Int) isa.Vec { return p.Load(0, s) }) {
				if m.Streams && s.Parts == span.Parts {
					results[i].StoreStreaming(value.Dense())
				} else {
					results[i].Store(0, s, value)
				}
			}
		})
	}
	hasRarePath := false
	if m.RareInLoop {
		sweep()
	} else {
		hasRarePath = b.Hastily(unusual, sweep)
	}
	if m.Streams {
		b.FenceStores()
	}
	if !hasRarePath {
		return
	}
	b.Rarely(func() {
		b.Mark(unusual)
		b.Comment("One step again, a register at a time, for any values.")
		end := n.Sub(span.Elements())
		b.If("short", end.Lt(0), func() { end.Set(b.Int(0)) })
		b.DoWhile("carefully", n.Gt(end), func() {
			count := b.Int(span.Lanes)
			b.If("last", n.Lt(count), func() { count.Set(n) })
			b.Carefully(func() {
				for i, value := range compute(func(p isa.Int) isa.Vec { return p.LoadFirst(count, span.Lanes) }) {
					results[i].StoreFirst(count, value)
				}
			})
			for _, p := range pointers {
				p.IncElements(span.Lanes)
			}
			n.Set(n.Sub(count))
		})
		b.Jump(start)
	})
}

// Sweep covers n elements with steps of the span given, then of one register,
// then of part of one. It advances the pointers over all but that last step,
// and uses n up. No step touches an element twice, so a kernel can work in place.
func Sweep(b *isa.Builder, n isa.Int, widest isa.Span, pointers []isa.Int, step func(isa.Span)) {
	advancing := func(s isa.Span) func() {
		return func() {
			step(s)
			for _, p := range pointers {
				p.IncElements(s.Elements())
			}
			n.Inc(-s.Elements())
		}
	}
	single := isa.Span{Parts: 1, Lanes: widest.Lanes}
	if widest.Parts > 1 {
		b.Comment("%d elements at a time.", widest.Elements())
		b.HotWhile("blocks", n.Ge(widest.Elements()), advancing(widest))
	}
	b.Comment("%d elements at a time.", single.Lanes)
	b.While("vectors", n.Ge(single.Lanes), advancing(single))
	b.Comment("The rest.")
	single.Count = &n
	b.If("tail", n.Ne(0), func() { step(single) })
}

// MapRows returns the function that applies a formula to len(values) rows of a
// matrix, each with its own value. For short rows that saves a call each.
func MapRows(name, twin string, formula func(x, value isa.Vec) isa.Vec) Function {
	return Function{
		Name: name, Signature: "(values, dst, x []float32, cols, dstStride, xStride int)", Twin: twin,
		Body: func(b *isa.Builder) {
			values, dst, x, rows := b.Arg("values"), b.Arg("dst"), b.Arg("x"), b.Arg("n")
			b.While("rows", rows.Ne(0), func() {
				value, to, from := values.Broadcast(0), dst.Copy(), x.Copy()
				Sweep(b, b.Arg("cols"), b.Whole(isa.F32, 4), []isa.Int{to, from}, func(s isa.Span) {
					to.Store(0, s, formula(from.Load(0, s), value))
				})
				values.IncElements(1)
				dst.IncElements(b.Arg("dstStride"))
				x.IncElements(b.Arg("xStride"))
				rows.Inc(-1)
			})
		},
	}
}

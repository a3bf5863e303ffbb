package shape

import (
	"slices"

	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/scalar"
	"github.com/hilo/hilo/internal/tuning"
)

// Sums takes one or more float32 sums over slices, in hilo's fixed order:
// element i goes to running sum i mod 64, and those fold hi onto lo. Float64 has 32 sums of its own type.
type Sums struct {
	Name, Signature, Twin string
	// Public, if set, is the exported function that panics if a and b differ in length.
	Public string
	// Widen converts elements to float32, and Split whole registers of BFloat16, to the even ones and the odd.
	Widen func(isa.Vec) isa.Vec
	Split func(x isa.Vec, odd bool) isa.Vec
	// Step returns the sums with one more term each.
	Step func(sums, x []isa.Vec) []isa.Vec
}

// Function has a result for each sum, and gives Step its arguments. A scalar comes last, and an element equal to it must add nothing.
func (s Sums) Function() Function {
	f := Function{Name: s.Name, Signature: s.Signature, Twin: s.Twin, Public: s.Public, Pieces: Added}
	_, args, results := f.Fields()
	f.Body = func(b *isa.Builder) {
		k := s.plan(b, args, len(results))
		for j, parts := range k.run(b.Arg, "n", nil) {
			b.SetResult(results[j].Name, total(len(parts), func(i int) isa.Vec { return parts[i].FoldWith(isa.Add) }))
		}
	}
	return f
}

// Rows is Function for each row of a matrix m and a vector x, with a slice for
// each sum. Its signature ends "m []W, x []X, w *scalar.RowWalk".
// It takes as many rows at a time as a register has lanes, and folds them together.
func (s Sums) Rows() Function {
	f := Function{Name: s.Name, Signature: s.Signature, Struct: scalar.RowWalk{}}
	_, args, _ := f.Fields()
	outputs, operands := args[:len(args)-3], args[len(args)-3:][:2]
	f.Body = func(b *isa.Builder) {
		k := s.plan(b, operands, len(outputs))
		one, m, done, prefetch := k.one, b.Arg("m"), b.Int(0), b.Arg("Prefetch")
		slotAt := func(output, part, row int) int { return ((output*k.unit+part)*one.Lanes + row) * one.Lanes }
		slots := b.AlignedLocal(k.t, slotAt(len(outputs), 0, 0))
		b.While("groups", done.Lt(b.Arg("n").Copy()), func() {
			rows := b.Arg("n").Sub(done)
			b.If("whole", rows.Gt(one.Lanes), func() { rows.Set(b.Int(one.Lanes)) })
			slot, end := slots.Copy(), slots.AddElements(rows.Mul(one.Lanes))
			b.DoWhile("rows", slot.Lt(end), func() {
				pointer := func(name string) isa.Int {
					if name == "m" {
						return m.Copy()
					}
					return b.Arg(name)
				}
				for j, parts := range k.run(pointer, "Cols", &rowPrefetch{b, k.block, m, prefetch}) {
					for i, part := range parts {
						slot.Store(slotAt(j, i, 0), one, part)
					}
				}
				m.IncElements(b.Arg("Stride"))
				slot.IncElements(one.Lanes)
				b.If("in_turn", b.Arg("Rewind").Ne(0), func() {
					prefetch.Set(prefetch.Sub(b.Arg("Back")))
					b.If("rewind", slot.Sub(slots).And(tuning.Streams*b.Width()-1).Eq(0), func() {
						m.Set(m.Sub(b.Arg("Rewind").Mul(m.Elem.Size)))
						prefetch.Set(b.Arg("Prefetch"))
					})
				})
			})
			rows = slot.Sub(slots).Div(b.Width()) // The loop has no register to keep that in.
			for j, output := range outputs {
				b.Arg(output.Name).AddElements(done).StoreFirst(rows, total(k.unit, func(i int) isa.Vec {
					return b.FoldEach(k.t, func(row int) isa.Vec { return slots.Load(slotAt(j, i, row), one) }, add)
				}))
			}
			done.Inc(one.Lanes)
		})
	}
	return f
}

func add(lo, hi isa.Vec) isa.Vec { return lo.Add(hi) }

func total(count int, term func(i int) isa.Vec) isa.Vec {
	sum := term(0)
	for i := 1; i < count; i++ {
		sum = sum.Add(term(i))
	}
	return sum
}

// summation emits the sums over one length. If the running sums don't fit the
// registers, it sweeps the elements once for each of two strips of them.
//
// The fold gives the same result however the 64 sums are rotated. So the
// registers that don't make a whole block go first, into the last sums, and the
// elements that don't fill a register always meet the first.
type summation struct {
	Sums
	b       *isa.Builder
	args    []Field
	count   int // of results
	t       isa.Type
	block   int // the number of running sums
	one     isa.Span
	parts   int // registers that they fill
	unit    int // registers that one load fills: 2 if BFloat16 is split
	strips  int
	scratch func() isa.Int
}

func (s Sums) plan(b *isa.Builder, args []Field, count int) summation {
	k := summation{Sums: s, b: b, args: args, count: count, t: isa.F32, block: layout.Sums, unit: 2, strips: 1}
	if b.TypeOf(args[0].Name) == isa.F64 {
		k.t, k.block = isa.F64, layout.Sums/2
	}
	k.one = b.Whole(k.t, 1)
	k.parts = k.block / k.one.Lanes
	if slices.ContainsFunc(args, func(arg Field) bool { return b.TypeOf(arg.Name) != isa.BF16 }) {
		k.unit = 1
	}
	if count*k.parts > b.Registers()*3/4 {
		k.strips, k.scratch = 2, b.Local(k.t, count*k.block/4)
	}
	return k
}

// partsOf lists a strip's registers, in order. With each it has the one that folds onto it.
func (k summation) partsOf(strip int) (parts []int) {
	count := k.parts / k.strips / 2
	for i := range 2 * count {
		parts = append(parts, i/count*k.parts/2+strip*count+i%count)
	}
	return parts
}

// run returns, for each result, registers whose folds add up to it. It prefetches for the first pointer, unless ahead is nil.
func (k summation) run(pointer func(name string) isa.Int, length string, ahead *rowPrefetch) (results [][]isa.Vec) {
	half := k.b.Whole(k.t, k.parts/k.strips/2)
	for strip := range k.strips {
		if strip > 0 {
			ahead = nil
		}
		for j, sum := range k.sweep(k.partsOf(strip), pointer, k.b.Arg(length), ahead) {
			if sum = add(sum.Halves()); strip < k.strips-1 {
				k.scratch().Store(j*half.Elements(), half, sum)
				continue
			}
			if k.strips > 1 {
				sum = isa.Concat(k.scratch().Load(j*half.Elements(), half), sum)
			}
			for sum.Parts() > k.unit {
				sum = add(sum.Halves())
			}
			results = append(results, nil)
			for i := range k.unit {
				results[j] = append(results[j], sum.Part(i))
			}
		}
	}
	return results
}

// sweep returns a strip's running sums.
func (k summation) sweep(parts []int, pointer func(name string) isa.Int, n isa.Int, ahead *rowPrefetch) (sums []isa.Vec) {
	b, unit := k.b, isa.Span{Parts: 1, Lanes: k.unit * k.one.Lanes}
	for range k.count {
		sums = append(sums, b.Const(k.t, 0).Repeat(len(parts)))
	}
	var pointers []isa.Int
	var scalars []isa.Vec
	for _, arg := range k.args {
		if arg.Slice {
			pointers = append(pointers, pointer(arg.Name))
		} else {
			scalars = append(scalars, b.Scalar(arg.Name))
		}
	}
	// step adds the elements from first on to the unit that starts with the strip's register i.
	step := func(i, first int, s isa.Span) {
		var loaded []isa.Vec
		for _, p := range pointers {
			v := p.Load(first, s)
			if k.unit == 1 {
				v = k.Widen(v)
			}
			// Past the end, the first operand adds nothing: it is the scalar, or makes a product of -0.
			if s.Count != nil && loaded == nil && len(k.args) > 1 {
				v = b.FirstLanes(v.Type, *s.Count).Select(v, append(scalars, v.Bits(v.Type.SignBit()))[0])
			}
			loaded = append(loaded, v)
		}
		for u := range k.unit {
			var running []isa.Vec
			for _, sum := range sums {
				running = append(running, sum.Part(i+u))
			}
			x := slices.Clone(loaded)
			for a := 0; a < len(x) && k.unit == 2; a++ {
				x[a] = k.Split(x[a], u == 1)
			}
			for j, next := range k.Step(running, append(x, scalars...)) {
				running[j].Set(next)
			}
		}
	}
	advance := func(count any) {
		for _, p := range pointers {
			p.IncElements(count)
		}
	}

	head, blocks := n.And(k.block-unit.Lanes), b.Label("whole_blocks")
	b.JumpIf(head.Eq(0), blocks)
	b.Comment("Whole registers.")
	if ahead != nil {
		ahead.eachWay(pointers[0], func(prefetch func()) { prefetch() })
	}
	advance(head)
	for i := len(parts) - k.unit; i >= 0 && parts[i] > 0; i -= k.unit {
		back := k.block - parts[i]*k.one.Lanes
		if back > unit.Lanes {
			b.JumpIf(head.Lt(back), blocks)
		}
		step(i, -back, unit)
	}
	b.Mark(blocks)
	loop := func(prefetch func()) {
		b.HotWhile("blocks", n.Ge(k.block), func() {
			prefetch()
			for i := 0; i < len(parts); i += k.unit {
				step(i, parts[i]*k.one.Lanes, unit)
			}
			advance(k.block)
			n.Inc(-k.block)
		})
	}
	if ahead == nil {
		loop(func() {})
	} else {
		b.If("some_blocks", n.Ge(k.block), func() { ahead.eachWay(pointers[0], loop) })
	}
	if parts[0] == 0 {
		rest := n.And(unit.Lanes - 1)
		b.Seldom("tail", rest.Ne(0), func() { step(0, 0, isa.Span{Parts: 1, Lanes: unit.Lanes, Count: &rest}) })
	}
	return sums
}

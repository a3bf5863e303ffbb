package shape

import (
	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/internal/tier"
)

// Sums takes one or more float32 sums over slices, in hilo's fixed order:
// element i goes to running sum i mod 64, and those fold hi onto lo.
//
// The signature ends with "carry []float32", which callers leave nil. It holds
// the running sums from one piece to the next. Each result is one sum.
type Sums struct {
	Name, Signature, Twin string
	// Public, if set, is the exported function that panics if a and b differ in length.
	Public string
	// Widen converts elements to float32.
	Widen func(isa.Vec) isa.Vec
	// Step returns the sums with one more term each, given the arguments before carry.
	Step func(sums, x []isa.Vec) []isa.Vec
}

func (s Sums) Function() Function {
	f := Function{Name: s.Name, Signature: s.Signature, Twin: s.Twin, Public: s.Public, Pieces: Carried}
	_, args, results := f.Fields()
	args = args[:len(args)-1]
	var names []string
	for _, result := range results {
		names = append(names, result.Name)
	}
	f.Body = func(b *isa.Builder) {
		k := summation{Sums: s, b: b, args: args, results: names, one: b.Whole(isa.F32, 1), strips: 1}
		k.parts = tier.Sums / k.one.Lanes
		if len(results)*k.parts > b.Registers()*3/4 {
			k.strips = 2
		}
		k.scratch = b.Local(isa.F32, len(results)*tier.Sums)
		general := b.Label("general")
		b.JumpIf(b.Arg("n").And(tier.Sums-1).Ne(0), general)
		b.JumpIf(b.Arg(Carry).Ne(0), general)
		k.inRegisters()
		b.Return()
		b.Mark(general)
		k.inMemory()
	}
	return f
}

// summation emits one kernel. If the running sums don't fit the registers, it
// sweeps the piece once for each of two strips of them.
type summation struct {
	Sums
	b       *isa.Builder
	args    []Field
	results []string
	one     isa.Span
	parts   int // registers in 64 sums
	strips  int
	scratch func() isa.Int
}

// partsOf lists a strip's registers. With each it has the one that folds onto it.
func (k summation) partsOf(strip int) (parts []int) {
	count := k.parts / k.strips / 2
	for i := range 2 * count {
		parts = append(parts, i/count*k.parts/2+strip*count+i%count)
	}
	return parts
}

// operands returns the slices' pointers, and a function that gives the arguments of Step.
func (k summation) operands() (pointers []isa.Int, get func(load func(isa.Int) isa.Vec) []isa.Vec) {
	var loaders []func(func(isa.Int) isa.Vec) isa.Vec
	for _, arg := range k.args {
		if arg.Slice {
			p := k.b.Arg(arg.Name)
			pointers = append(pointers, p)
			loaders = append(loaders, func(load func(isa.Int) isa.Vec) isa.Vec { return load(p) })
		} else {
			value := k.b.Scalar(arg.Name)
			loaders = append(loaders, func(func(isa.Int) isa.Vec) isa.Vec { return value })
		}
	}
	return pointers, func(load func(isa.Int) isa.Vec) (x []isa.Vec) {
		for _, loader := range loaders {
			x = append(x, loader(load))
		}
		return x
	}
}

// sweep adds every whole block of 64 elements to a strip's sums.
func (k summation) sweep(strip int, sums []isa.Vec, load func(p isa.Int, part int) isa.Vec) {
	pointers, operands := k.operands()
	n := k.b.Arg("n")
	k.b.HotWhile("blocks", n.Ge(tier.Sums), func() {
		for i, part := range k.partsOf(strip) {
			var running []isa.Vec
			for _, sum := range sums {
				running = append(running, sum.Part(i))
			}
			for j, next := range k.Step(running, operands(func(p isa.Int) isa.Vec { return load(p, part) })) {
				running[j].Set(next)
			}
		}
		for _, p := range pointers {
			p.Advance(tier.Sums)
		}
		n.Inc(-tier.Sums)
	})
}

func (k summation) inOrder(p isa.Int, part int) isa.Vec {
	return k.Widen(p.Load(part*k.one.Lanes, k.one))
}

// byParity widens BFloat16 with one instruction instead of two, by putting
// the even elements in one register and the odd ones in the next.
func (k summation) byParity(p isa.Int, part int) isa.Vec {
	pairs := p.To(isa.U32).Load(part/2*k.one.Lanes, k.one)
	if part%2 == 0 {
		return pairs.ShiftLeft(16).As(isa.F32)
	}
	return pairs.And(pairs.Bits(0xffff0000)).As(isa.F32)
}

func add(lo, hi isa.Vec) isa.Vec { return lo.Add(hi) }

func (k summation) inRegisters() {
	k.b.Comment("Whole blocks, with nothing carried.")
	paired := true
	for _, arg := range k.args {
		paired = paired && k.b.TypeOf(arg.Name) == isa.BF16
	}
	load := k.inOrder
	if paired {
		load = k.byParity
	}
	half := k.b.Whole(isa.F32, k.parts/k.strips/2)
	sums := make([]isa.Vec, len(k.results))
	for strip := range k.strips {
		for j := range sums {
			sums[j] = k.b.Const(isa.F32, 0).Repeat(2 * half.Parts)
		}
		k.sweep(strip, sums, load)
		for j, sum := range sums {
			if sums[j] = sum.Slice(0, half.Parts).Add(sum.Slice(half.Parts, 2*half.Parts)); strip < k.strips-1 {
				k.scratch().Store(j*tier.Sums, half, sums[j])
			}
		}
	}
	for j, sum := range sums {
		if k.strips > 1 {
			sum = isa.Concat(k.scratch().Load(j*tier.Sums, half), sum)
		}
		if !paired {
			k.b.SetResult(k.results[j], sum.Fold(add))
			continue
		}
		var parity [2][]isa.Vec
		for i := range sum.Parts() {
			parity[i%2] = append(parity[i%2], sum.Part(i))
		}
		k.b.SetResult(k.results[j], isa.Concat(parity[0]...).Fold(add).Add(isa.Concat(parity[1]...).Fold(add)))
	}
}

func (k summation) inMemory() {
	b := k.b
	b.Comment("Any length: the sums pass through memory.")
	state := b.Arg(Carry)
	b.If("fresh", state.Eq(0), func() {
		state.Set(k.scratch())
		zero := b.Const(isa.F32, 0).Repeat(1)
		for i := range len(k.results) * k.parts {
			state.Store(i*k.one.Lanes, k.one, zero)
		}
	})
	for strip := range k.strips {
		var sums []isa.Vec
		for j := range k.results {
			var parts []isa.Vec
			for _, part := range k.partsOf(strip) {
				parts = append(parts, state.Load(j*tier.Sums+part*k.one.Lanes, k.one).Copy())
			}
			sums = append(sums, isa.Concat(parts...))
		}
		k.sweep(strip, sums, k.inOrder)
		for j, sum := range sums {
			for i, part := range k.partsOf(strip) {
				state.Store(j*tier.Sums+part*k.one.Lanes, k.one, sum.Part(i))
			}
		}
	}
	pointers, operands := k.operands()
	for _, p := range pointers {
		p.Advance(b.Arg("n").And(-tier.Sums))
	}
	next := state.Copy()
	Sweep(b, b.Arg("n").And(tier.Sums-1), k.one, append(pointers, next), func(s isa.Span) {
		var running []isa.Vec
		for j := range k.results {
			running = append(running, next.Load(j*tier.Sums, k.one))
		}
		for j, sum := range k.Step(running, operands(func(p isa.Int) isa.Vec { return k.Widen(p.Load(0, s)) })) {
			if s.Count != nil {
				sum = b.FirstLanes(isa.F32, *s.Count).Select(sum, running[j])
			}
			next.Store(j*tier.Sums, k.one, sum)
		}
	})
	for j, result := range k.results {
		b.SetResult(result, state.Load(j*tier.Sums, b.Whole(isa.F32, k.parts)).Fold(add))
	}
}

package kernels

import (
	"fmt"
	"slices"

	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
	"github.com/hilo/hilo/internal/block"
	"github.com/hilo/hilo/internal/scalar"
)

// record is how one target lays out a rounded block of activations for one
// format: the codes' digits, the float32 scale, and then the sums of codes.
type record struct {
	isa.Dot
	// A sum is what a minimum multiplies: a float32, or an int16 for each half of the block.
	// Without a minimum, it is the start of a section's dot product.
	sums    int
	minimum bool
}

func recordFor(b *isa.Builder, l *block.Layout) record {
	d := isa.Dot{Groups: block.Groups, Sections: 1, Largest: 1<<l.Bits - 1, Center: l.Center}
	if l.Table != nil {
		d.Largest = int(slices.Max(l.Table[:])) + l.Center
	}
	switch {
	case l.Interleaved():
		d.Interleaved = true
	case l.InHalves():
		d.Groups, d.Sections = block.Groups/2, 2
	}
	r := record{Dot: b.Dot(d), minimum: l.HasMinimum()}
	if r.minimum || r.HasStarts() {
		r.sums = r.Sections
	}
	if r.bytes() > scalar.RecordBytes(l) {
		panic("a record is larger than scalar.RecordBytes")
	}
	return r
}

func (r record) scaleAt() int    { return r.Digits() * block.Size }
func (r record) sumAt(i int) int { return r.scaleAt() + 4 + 4*i }
func (r record) bytes() int      { return r.sumAt(r.sums) }

// roundBlocks is scalar.RoundBlocks.
func roundBlocks(b *isa.Builder, f block.Format) {
	l := f.Layout()
	r := recordFor(b, l)
	if r.Crosses() {
		b.If("wide", b.Arg("stride").Ge(fewestStagedRows), func() { // The stride is the number of rows.
			store := func(record isa.Int, codes isa.Vec) []isa.Vec { return []isa.Vec{storeCrossed(record, codes, r.Center)} }
			r.fill(b, store, func(sum isa.Vec) isa.Vec { return sum.Const(0).Sub(sum) })
			b.Return()
		})
	}
	store := func(record isa.Int, codes isa.Vec) []isa.Vec {
		ordered := codes
		if l.Interleaved() {
			ordered = interleaved(codes, 2)
		}
		for i, digit := range r.Split(ordered.Narrow(isa.I16)) {
			storeBytes(record, i*block.Size, digit)
		}
		if !r.minimum {
			codes = r.StartTerms(ordered)
		}
		first, second := codes.Halves()
		if l.Scaling == block.ShiftedHalves {
			return []isa.Vec{first.Add(second.ShiftLeft(16))}
		}
		return [][]isa.Vec{nil, {codes}, {first, second}}[r.sums]
	}
	r.fill(b, store, func(sum isa.Vec) isa.Vec {
		switch {
		case l.Scaling == block.ShiftedHalves:
			return sum.Add(0x8000).Xor(0x8000) // returns what a negative low half borrowed
		case l.Scaling == block.SubShifted: // This saves negating each minimum.
			return sum.ToFloat32().Neg()
		case r.minimum:
			return sum.ToFloat32()
		}
		return r.Start(sum)
	})
}

// fill rounds x, and writes its records. store writes a block's codes, and returns the terms of each sum. finish turns a sum into its word.
func (r record) fill(b *isa.Builder, store func(record isa.Int, codes isa.Vec) []isa.Vec, finish func(sum isa.Vec) isa.Vec) {
	records, step := b.Arg("records").Add(b.Arg("first").Mul(r.bytes())), b.Arg("stride").Mul(r.bytes())
	shape.Groups(b, b.Arg("x"), b.Arg("n"), func(g *shape.Group) {
		largest := magnitudes(g)
		tiny := largest.Lt(scalar.SmallestRounded).Lanes()
		scale := g.Keep(largest.Div(127).Add(largest.Sub(largest)).AndNot(tiny))
		inverse := g.Keep(largest.Const(127).Div(largest).AndNot(tiny))
		again := records.Copy()
		sums := g.Pass("codes", addLanes, func(c shape.Block) []isa.Vec {
			terms := store(records, c.Load().Mul(c.Own(inverse)).RoundToInt32())
			c.Copy(records.To(isa.F32), r.scaleAt()/4, scale)
			records.Inc(step)
			return terms
		})
		var kept []shape.Kept
		for _, sum := range sums {
			kept = append(kept, g.Keep(finish(sum)))
		}
		if kept == nil {
			return
		}
		g.Pass("sums", nil, func(c shape.Block) []isa.Vec {
			for i, k := range kept {
				c.Copy(again.To(isa.I32), r.sumAt(i)/4, k)
			}
			again.Inc(step)
			return nil
		})
	})
}

// roundingCases gives the formats whose records are alike one kernel.
func roundingCases() (cases []shape.Case) {
	for _, c := range eachFormat(roundBlocks) {
		l := block.Layouts[slices.IndexFunc(block.Layouts[:], func(l block.Layout) bool { return l.Name == c.Name })]
		c.Name = fmt.Sprint("Around", l.Center)
		switch {
		case l.Scaling == block.SubShifted:
			c.Name = "LessSum"
		case l.HasMinimum():
			c.Name = "WithSum"
		}
		if l.InHalves() {
			c.Name += "InHalves"
		}
		if i := slices.IndexFunc(cases, func(old shape.Case) bool { return old.Name == c.Name }); i >= 0 {
			cases[i].Values = append(cases[i].Values, c.Values...)
		} else {
			cases = append(cases, c)
		}
	}
	return cases
}

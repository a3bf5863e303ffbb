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
	// A sum is a float32 for a minimum to multiply, or else the start of a section's dot product.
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
	switch {
	case r.minimum && l.InHalves():
		r.sums = 2
	case r.minimum || r.HasStarts():
		r.sums = r.Sections
	}
	if r.bytes() > scalar.RecordBytes(l) {
		panic("a record is larger than scalar.RecordBytes")
	}
	return r
}

// subtractsMinimum reports whether a format's records hold their sums negated, which saves negating each minimum.
func subtractsMinimum(l *block.Layout) bool { return l.HasMinimum() && l.Scaling != block.Shifted }

func (r record) scaleAt() int    { return r.Digits() * block.Size }
func (r record) sumAt(i int) int { return r.scaleAt() + 4 + 4*i }
func (r record) bytes() int      { return r.sumAt(r.sums) }

// roundBlocks is scalar.RoundBlocks.
func roundBlocks(b *isa.Builder, f block.Format) {
	l := f.Layout()
	r := recordFor(b, l)
	records, step := b.Arg("records").Add(b.Arg("first").Mul(r.bytes())), b.Arg("stride").Mul(r.bytes())
	shape.Groups(b, b.Arg("x"), b.Arg("n"), func(g *shape.Group) {
		largest := magnitudes(g)
		tiny := largest.Lt(scalar.SmallestRounded).Lanes()
		scale := g.Keep(largest.Div(127).Add(largest.Sub(largest)).AndNot(tiny))
		inverse := g.Keep(largest.Const(127).Div(largest).AndNot(tiny))
		again := records.Copy()
		sums := g.Pass("codes", addLanes, func(c shape.Block) []isa.Vec {
			codes := c.Load().Mul(c.Own(inverse)).RoundToInt32()
			ordered := codes
			if l.Interleaved() {
				ordered = interleaved(codes, 2)
			}
			for i, digit := range r.Split(ordered.Narrow(isa.I16)) {
				storeBytes(records, i*block.Size, digit)
			}
			c.Copy(records.To(isa.F32), r.scaleAt()/4, scale)
			records.Inc(step)
			terms := codes
			if !r.minimum {
				terms = r.StartTerms(ordered)
			}
			first, second := terms.Halves()
			return [][]isa.Vec{nil, {terms}, {first, second}}[r.sums]
		})
		var kept []shape.Kept
		for _, sum := range sums {
			switch {
			case subtractsMinimum(l):
				kept = append(kept, g.Keep(sum.ToFloat32().Neg()))
			case r.minimum:
				kept = append(kept, g.Keep(sum.ToFloat32()))
			default:
				kept = append(kept, g.Keep(r.Start(sum)))
			}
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
		case subtractsMinimum(&l):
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

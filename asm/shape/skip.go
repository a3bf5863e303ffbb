package shape

import "github.com/hilo/hilo/asm/isa"

// A Matcher says which lanes of x a search stops at.
type Matcher func(x, value isa.Vec) isa.Mask

// Skip returns the function that counts elements at the start of x, in whole
// registers, of which none matches. The caller scans on from there.
func Skip(name, signature string, matches Matcher) Function {
	return Function{
		Name: name, Signature: signature, Twin: "int(0)",
		Body: func(b *isa.Builder) {
			x, n, value := b.Arg("x"), b.Arg("n"), b.Scalar("value")
			skipRegisters(b, x, n, value, matches, func(found isa.Label, _ isa.Span) { b.Mark(found) })
			b.SetIntResult("skipped", b.Arg("n").Sub(n))
		},
	}
}

// SkipToLane is Skip for 32-bit elements, which goes on to the match itself without a branch, since
// one would be mispredicted. It leaves the elements after the last whole register to the caller.
func SkipToLane(name, signature string, matches Matcher) Function {
	return Function{
		Name: name, Signature: signature, Twin: "uint32(0)",
		Body: func(b *isa.Builder) {
			x, n, value := b.Arg("x"), b.Arg("n"), b.Scalar("value")
			passed := func() isa.Vec { return b.Arg("n").Sub(n).Splat(isa.I32).Repeat(1) }
			skipRegisters(b, x, n, value, matches, func(found isa.Label, s isa.Span) {
				b.Rarely(func() {
					b.Mark(found)
					lanes, first := b.Sequence(isa.I32, s.Lanes, func(lane int) uint64 { return uint64(lane) }), b.Bits(isa.I32, uint64(s.Elements())).Repeat(1)
					for i := s.Parts - 1; i >= 0; i-- {
						first = matches(x.Load(i*s.Lanes, b.Whole(x.Elem, 1)), value).Select(lanes.Add(i*s.Lanes), first)
					}
					b.SetResult("skipped", first.Add(passed()).Fold(func(a, b isa.Vec) isa.Vec { return a.Min(b) }))
					b.Return()
				})
			})
			b.SetResult("skipped", passed())
		},
	}
}

// skipRegisters advances x, four registers at a time and then one. After each loop, place must mark where a match jumps to.
func skipRegisters(b *isa.Builder, x, n isa.Int, value isa.Vec, matches Matcher, place func(found isa.Label, s isa.Span)) {
	for _, s := range []isa.Span{b.Whole(x.Elem, 4), b.Whole(x.Elem, 1)} {
		found := b.Label("found")
		b.While("skip", n.Ge(s.Elements()), func() {
			b.JumpIfAny(matches(x.Load(0, s), value), found)
			x.IncElements(s.Elements())
			n.Inc(-s.Elements())
		})
		place(found, s)
	}
}

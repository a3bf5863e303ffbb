package isa

import "math"

// This file has the two ends of a [Dot] on a machine with DotBytesLane. There the vector pipes are the limit, and the load pipes
// have time to spare. So a sum starts as a load, not as a copy, and what it loads lets a subtraction do a conversion's work.

// origin is a float32 whose last place is 1. An integer below 2^22 in size that is added to its bits is added to its value.
// Subtracting origin then takes one turn of any pipe, where a conversion takes two of a particular one.
const origin = 3 << 22

// The seeds are a pair of registers for each section, which is what one instruction loads. Then come those of [Dot.ForMany].
const seedParts = 2

// Seeded reports whether the sums start from seeds. [Products.Sums] then returns F32.
func (d Dot) Seeded() bool { return d.b.Has(DotBytesLane, I32) }

// WithSeeds puts the seeds on the stack, if the machine uses them.
func (d Dot) WithSeeds() Dot {
	if !d.Seeded() {
		return d
	}
	d.seeds = d.b.AlignedLocal(I32, (d.Sections+1)*seedParts*d.b.Lanes(I32))
	for section := range d.Sections {
		d.setSeed(section, d.b.Const(F32, origin).InRegister())
	}
	return d
}

func (d Dot) setSeed(section int, v Vec) {
	span := d.b.Whole(I32, 1)
	for i := range seedParts {
		d.seeds.Store((section*seedParts+i)*span.Lanes, span, Vec{b: d.b, Type: I32, per: span.Lanes, parts: []Reg{v.part(i)}})
	}
}

func (d Dot) seed(section, parts int) Vec {
	var pairs []Vec
	for ; parts > 0; parts -= seedParts {
		pairs = append(pairs, d.seeds.Load(section*seedParts*d.b.Lanes(I32), d.b.Whole(I32, min(parts, seedParts))))
	}
	return Concat(pairs...)
}

// fetch loads what all chains need for group g before any uses it, since a core that runs in order would wait for each load.
func (p *Products) fetch(g, parts int) {
	section := g / p.dot.Groups
	chains := p.chains[section]
	for i := range chains {
		if p.added[section] == 0 {
			chains[i].sum = p.dot.seed(section, parts)
		}
	}
	for i := range chains {
		chains[i].group(g)
	}
}

// seedStarts makes one row's starts the seeds. Two sections are joined as integers, so they go without the origin.
func (d Dot) seedStarts(c chain) {
	for section := range d.Sections {
		start := c.start(section)
		if d.Sections == 1 {
			start = start.Add(d.b.Const(F32, origin).As(I32))
		}
		d.setSeed(section, start)
	}
}

// ForMany returns the factors of two sections in the form that is quickest if many rows use them. They have up to seedParts parts.
func (d Dot) ForMany(f Factors) Factors {
	if !d.Seeded() || d.Sections == 1 {
		return f
	}
	f = Factors{f[0].ToFloat32(), f[1].ToFloat32()}
	d.setSeed(d.Sections, f[0].Mul(-origin))
	return f
}

// seededSum converts one dot product, given its sections. Every step is exact, and a zero is positive, as a conversion's is.
func (d Dot) seededSum(f Factors, sections ...Vec) Vec {
	first := sections[0]
	switch {
	case len(sections) == 1:
		return first.As(F32).Sub(origin)
	case f[0].Type == F32:
		scaled := first.As(F32).MulAdd(f[0], d.seed(d.Sections, first.Parts()).As(F32))
		return sections[1].As(F32).Sub(origin).MulAdd(f[1], scaled)
	}
	return sections[1].MulAdd(f[1], first.Mul(f[0])).ToFloat32()
}

// SmallToFloat32 converts full registers of U16, on a machine with InterleaveLow. They become the low halves of the origin.
func (v Vec) SmallToFloat32() Vec {
	top := v.Bits(uint64(math.Float32bits(origin) >> 16))
	var parts []Vec
	for i := range v.Parts() {
		parts = append(parts, v.Part(i).apply(InterleaveLow, top), v.Part(i).apply(InterleaveHigh, top))
	}
	return Concat(parts...).Regroup(F32).Sub(origin)
}

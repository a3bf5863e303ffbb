package isa

import (
	"math"
	"slices"
)

// Dot takes exact dot products of bytes. A 32-bit lane has codes of its own,
// four to a register, and all lanes share the signed bytes that multiply them,
// which are never -128. Nothing outside this file knows which instructions do that.
type Dot struct {
	Groups   int // of four codes in a section
	Sections int // If there are several, each has a factor.
	// Codes are unsigned, up to Largest, and stand for code - Center. A Center
	// other than 0 is over half of Largest.
	Largest, Center int

	b *Builder
}

// Dot adapts d to the machine. One that multiplies signed bytes wants codes past 127 signed, with a Center of 0.
func (b *Builder) Dot(d Dot) Dot {
	if d.b = b; d.Largest > math.MaxInt8 && d.signedCodes() {
		d.Largest, d.Center = d.Center, 0
	}
	return d
}

func (d Dot) signedCodes() bool { return d.b.Has(MulLow, I16) }
func (d Dot) inOneStep() bool   { return d.b.Has(DotBytes, I32) || d.b.Has(DotBytesLane, I32) }
func (d Dot) inPairs() bool     { return !d.inOneStep() && !d.signedCodes() }

// pairsThatFit counts the pairs of such products whose sum fits 16 bits.
func pairsThatFit(a, b int) int { return math.MaxInt16 / (2 * a * b) }

// wraps reports whether a section adds up in 16 bits. With Center taken out
// from the start its result fits, so an overflow on the way does no harm.
func (d Dot) wraps() bool {
	return d.inPairs() && d.Center != 0 && pairsThatFit(d.Center, math.MaxInt8) >= d.Groups
}

const digitBits = 4

// Digits counts the bytes that stand for each shared one. Where one pair of
// products could saturate, it takes two, from -8 to 8.
func (d Dot) Digits() int {
	if d.inPairs() && pairsThatFit(d.Largest, math.MaxInt8) == 0 {
		return 2
	}
	return 1
}

// Split returns the digits of shared integers, the low one first.
func (d Dot) Split(v Vec) []Vec {
	if d.Digits() == 1 {
		return []Vec{v}
	}
	high := v.Add(1 << (digitBits - 1)).ShiftRight(digitBits)
	return []Vec{v.Sub(high.ShiftLeft(digitBits)), high}
}

// StartTerms takes a section's shared integers as I32. Start turns the sum of
// what it returns into the word that takes Center out of that section's products.
func (d Dot) StartTerms(v Vec) Vec {
	if !d.wraps() {
		return v
	}
	secondPair := d.b.Sequence(I32, v.Span().Elements(), func(i int) uint64 { return uint64(i / 2 % 2) })
	return secondPair.Eq(0).Select(v, v.ShiftLeft(16))
}

func (d Dot) Start(sum Vec) Vec {
	if sum = sum.Mul(-d.Center); d.wraps() {
		return sum.Add(0x8000).Xor(0x8000) // returns what a negative low half borrowed
	}
	return sum
}

// Factor prepares a section's factor, an I32 that fits a byte.
func (d Dot) Factor(v Vec) Vec {
	if d.wraps() {
		return v.And(0xffff).Or(v.ShiftLeft(16))
	}
	return v
}

// Shared says where the shared bytes of one dot product are: each digit's for
// all sections, and at Starts, unless Center is 0, a word for each section.
type Shared struct {
	At             Int
	Digits, Starts int
}

// A chain is one section of one dot product. Chains advance side by side, so that none waits for a latency.
type chain struct {
	at                  Int
	codes               []Vec
	factor              Vec
	bytes, start        int // offsets in words
	sum, narrow, loaded Vec
}

func (c *chain) word(offset int) Vec { return c.at.Broadcast(offset) }

// lane returns a register and the lane of it that hold group g's shared bytes.
func (c *chain) lane(g int) (Vec, int) {
	if g%4 == 0 {
		c.loaded = c.at.Load(c.bytes+g, Span{Parts: 1, Lanes: 4})
	}
	return c.loaded, g % 4
}

// Of returns the I32 dot product of the codes with each of the shared ones.
func (d Dot) Of(codes, factors []Vec, shared ...Shared) []Vec {
	var chains []*chain
	for section := range d.Sections {
		for _, s := range shared {
			c := &chain{at: s.At.To(I32), codes: codes[section*d.Groups:][:d.Groups], bytes: s.Digits/4 + section*d.Groups, start: s.Starts/4 + section}
			if chains = append(chains, c); d.Sections > 1 {
				c.factor = factors[section]
			}
		}
	}
	switch {
	case d.inOneStep():
		d.oneStep(chains)
	case d.inPairs():
		for section := range slices.Chunk(chains, len(shared)) {
			d.pairs(section)
		}
	default:
		for _, c := range chains {
			d.widening(c)
		}
	}
	sums := make([]Vec, len(shared))
	for i, c := range chains {
		if c.sum = c.sum.As(I32); d.Center != 0 && !d.inOneStep() && !d.wraps() {
			c.sum = c.sum.Add(c.word(c.start))
		}
		if d.Sections > 1 && !d.wraps() {
			c.sum = c.sum.Mul(c.factor)
		}
		sums[i%len(sums)] = plus(I32, sums[i%len(sums)], c.sum)
	}
	return sums
}

// plus is sum + term in lanes of type t, or term alone while there is no sum.
func plus(t Type, sum, term Vec) Vec {
	if sum.b == nil {
		return term
	}
	return term.applyTo(t, Add, sum)
}

func (d Dot) oneStep(chains []*chain) {
	for _, c := range chains {
		if c.sum = d.b.Const(I32, 0); d.Center != 0 {
			c.sum = c.word(c.start)
		}
		c.sum = c.sum.Repeat(c.codes[0].Parts())
	}
	for g := range d.Groups {
		for _, c := range chains {
			if d.b.Has(DotBytes, I32) {
				c.sum = c.codes[g].applyTo(I32, DotBytes, c.word(c.bytes+g), c.sum)
				continue
			}
			loaded, lane := c.lane(g)
			c.sum = c.codes[g].applyLane(I32, DotBytesLane, loaded, lane, c.sum)
		}
	}
}

// pairs adds products in 16 bits for as long as they are sure to fit.
func (d Dot) pairs(chains []*chain) {
	run := pairsThatFit(d.Largest, math.MaxInt8)
	if d.wraps() {
		run = d.Groups
	} else if d.Digits() > 1 {
		run = pairsThatFit(d.Largest, 1<<(digitBits-1))
	}
	for digit := range d.Digits() {
		place := d.b.Const(I16, float64(int(1)<<(digitBits*digit))).Regroup(I32)
		for g := range d.Groups {
			for _, c := range chains {
				if g == 0 && d.wraps() {
					c.narrow = c.word(c.start)
				}
				c.narrow = plus(I16, c.narrow, c.codes[g].applyTo(I16, MulPairs, c.word(c.bytes+digit*d.Sections*d.Groups+g)))
				if (g+1)%run != 0 && g+1 < d.Groups {
					continue
				}
				if d.Sections > 1 && d.wraps() {
					place = c.factor
				}
				c.sum, c.narrow = plus(I32, c.sum, c.narrow.applyTo(I32, MulPairs, place)), Vec{}
			}
		}
	}
}

// widening gives each product a 16-bit lane, so a register of codes has two of sums.
func (d Dot) widening(c *chain) {
	run := math.MaxInt16 / (d.Largest * math.MaxInt8)
	var narrow, wide [2]Vec
	for g, codes := range c.codes {
		loaded, lane := c.lane(g)
		shared := loaded.SplatLane(lane)
		for h, ops := range [][2]Op{{MulLow, MulAddLow}, {MulHigh, MulAddHigh}} {
			if g%run == 0 {
				narrow[h] = codes.applyTo(I16, ops[0], shared)
			} else {
				narrow[h] = codes.applyTo(I16, ops[1], shared, narrow[h])
			}
			switch {
			case (g+1)%run != 0 && g+1 < d.Groups:
			case g < run:
				wide[h] = narrow[h].applyTo(I32, WidenPairs)
			default:
				wide[h] = narrow[h].applyTo(I32, WidenAddPairs, wide[h])
			}
		}
	}
	c.sum = wide[0].applyTo(I32, AddPairs, wide[1])
}

package isa

import "math"

// Dot takes exact dot products of bytes. A 32-bit lane has codes of its own,
// four to a register, and all lanes share the signed bytes that multiply them,
// which are never -128. Nothing outside this package knows which instructions do that.
type Dot struct {
	Groups   int // of four codes in a section
	Sections int // If there are two, each has a factor.
	// Interleaved gives one section two factors: for the first two codes of each group, and for the last two. A factor
	// times what a code stands for is at most 63 if Center is 0. Otherwise it is from -127 to 128.
	Interleaved bool
	// Codes are unsigned, up to Largest, and stand for code - Center. A Center
	// other than 0 is over half of Largest.
	Largest, Center int

	b     *Builder
	seeds Int // see WithSeeds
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

// scalesCodes reports whether Prepare multiplies the codes by their factors.
func (d Dot) scalesCodes() bool { return d.Interleaved && !d.inPairs() }

// negates reports whether both sides are negated, since a scaled code may be 128, and only -128 fits a byte.
func (d Dot) negates() bool { return d.scalesCodes() && d.Center != 0 }

// prepared describes the codes that Prepare returns.
func (d Dot) prepared() Dot {
	if !d.scalesCodes() {
		return d
	}
	scaled := Dot{Groups: d.Groups, Sections: 1, Largest: 63, seeds: d.seeds}
	if d.negates() {
		scaled.Largest, scaled.Center = math.MaxUint8, 128
	}
	return d.b.Dot(scaled)
}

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

// Crosses reports whether many dot products are quicker through [ByteTile.AddCrossed], which needs half the multiplications of two
// digits. CPUs with 512-bit registers multiply as fast as they add, so they would gain nothing.
func (d Dot) Crosses() bool { return d.Digits() > 1 && d.b.Width() < 64 }

// Split returns the digits of shared integers, the low one first.
func (d Dot) Split(v Vec) []Vec {
	switch {
	case d.negates():
		return []Vec{v.Const(0).Sub(v)}
	case d.Digits() == 1:
		return []Vec{v}
	}
	high := v.Add(1 << (digitBits - 1)).ShiftRight(digitBits)
	return []Vec{v.Sub(high.ShiftLeft(digitBits)), high}
}

// HasStarts reports whether each section needs a word from Start.
func (d Dot) HasStarts() bool { return d.prepared().Center != 0 }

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
	if d.negates() {
		return sum.Mul(d.prepared().Center)
	}
	if sum = sum.Mul(-d.Center); d.wraps() {
		return sum.Add(0x8000).Xor(0x8000) // returns what a negative low half borrowed
	}
	return sum
}

// Factors is each lane's two factors, in the form that the machine uses.
type Factors []Vec

// Factors takes them as the 16-bit halves of each lane. They fit a signed byte.
func (d Dot) Factors(pairs Vec) Factors {
	pick := func(a, b, c, e byte) Vec { // bytes of each lane
		var order []byte
		for lane := byte(0); lane < 16; lane += 4 {
			order = append(order, lane+a, lane+b, lane+c, lane+e)
		}
		return pairs.applyTo(U8, LookUp, Vec{b: d.b, Type: pairs.Type, pattern: string(order)})
	}
	pairs = pairs.As(I32)
	switch {
	case d.negates() && d.signedCodes():
		return Factors{pick(0, 0, 2, 2)}
	case d.negates():
		// In each byte, 128 - (code - Center) * factor. No byte overflows, so two can be worked out as one 16-bit number.
		const bothBytes = 0x0101
		factors := pairs.Regroup(I16)
		offsets := factors.Mul(d.Center * bothBytes).Add(factors.Bits(128 * bothBytes))
		return Factors{pairs, offsets.Regroup(I32)}
	case d.Interleaved:
		return Factors{pairs}
	case d.wraps():
		return Factors{pick(0, 1, 0, 1), pick(2, 3, 2, 3)}
	}
	return Factors{pairs.ShiftLeft(16).ShiftRight(16), pairs.ShiftRight(16)}
}

// Prepare does the work on a group of codes that all their dot products share. It asks for the factors only if it needs them.
func (d Dot) Prepare(codes Vec, factors func() Factors) Vec {
	if !d.scalesCodes() {
		return codes
	}
	f := factors()
	switch {
	case d.negates() && d.signedCodes():
		return codes.Const(float64(d.Center*0x01010101)).applyTo(I8, Sub, codes).applyTo(I8, Mul, f[0])
	case d.negates():
		return f[1].applyTo(I16, Sub, codes.applyTo(I16, Mul, f[0]))
	}
	return codes.applyTo(I16, Mul, f[0])
}

// MulSmallPairs is [Vec.MulPairs] on any machine, for products that fit 16 bits.
func (v Vec) MulSmallPairs(w Vec) Vec {
	if v.b.Has(MulPairs, I32) {
		return v.MulPairs(w)
	}
	return v.applyTo(I16, Mul, w).applyTo(I32, WidenPairs)
}

// Shared says where the shared bytes of one dot product are: each digit's for
// all sections, and at Starts, if it has them, a word for each section.
type Shared struct {
	At             Int
	Digits, Starts int

	held []Vec // what chain.group returns
}

// Hold loads the shared bytes into registers, for many dot products. If d is Seeded, only bytes that are held can have starts.
func (d Dot) Hold(s Shared) Shared {
	c := chain{Shared: s}
	for g := range d.Sections * d.Groups {
		s.held = append(s.held, c.group(g))
	}
	if d.Seeded() && d.HasStarts() {
		d.seedStarts(c)
	}
	return s
}

// A chain is one section of one dot product. Chains advance side by side, so that none waits for a latency.
type chain struct {
	Shared
	sum, shifted Vec
	narrow, wide [2]Vec
	fours        [2]Vec // of groups, on a LanePicker
}

// group returns the shared bytes of group g, which counts on through sections and digits. They
// are in every lane, or in lane g % 4 if the machine's dot product picks a lane.
func (c *chain) group(g int) Vec {
	b, words := c.At.b, c.At.To(I32)
	switch {
	case g < len(c.held):
		return c.held[g]
	case !b.Has(MulLow, I16):
		return words.Broadcast(c.Digits/4 + g)
	case c.fours[g/4].b == nil:
		c.fours[g/4] = words.Load(c.Digits/4+g/4*4, Span{Parts: 1, Lanes: 4})
	}
	if b.Has(DotBytesLane, I32) {
		return c.fours[g/4]
	}
	return c.fours[g/4].SplatLane(g % 4)
}

func (c *chain) start(section int) Vec { return c.At.To(I32).Broadcast(c.Starts/4 + section) }

// Products is the dot products of some codes with each of several shared bytes, under way.
type Products struct {
	dot    Dot
	chains [][]chain // by section
	added  []int     // groups, by section
}

// Begin starts the products. Each group is then added once, in any order.
func (d Dot) Begin(shared ...Shared) *Products {
	p := &Products{dot: d.prepared(), chains: make([][]chain, d.Sections), added: make([]int, d.Sections)}
	for section := range p.chains {
		for _, s := range shared {
			p.chains[section] = append(p.chains[section], chain{Shared: s})
		}
	}
	return p
}

// Of returns the dot product of all groups of prepared codes with each of the shared ones, as [Products.Sums] does.
func (d Dot) Of(codes []Vec, f Factors, shared ...Shared) []Vec {
	if len(shared) > 1 && !d.inOneStep() && !d.inPairs() { // A widening chain takes too many registers to run beside another.
		return append(d.Of(codes, f, shared[0]), d.Of(codes, f, shared[1:]...)...)
	}
	p := d.Begin(shared...)
	for g := range codes {
		if d.inOneStep() { // Its latency is long, so the sections take turns.
			g = g%d.Sections*d.Groups + g/d.Sections
		}
		p.Add(g, 0, codes[g])
	}
	return p.Sums(f)
}

// SpareBits is how far left [Products.Add] lets codes be shifted, which saves shifting each group into place. It is 0 unless they are tiny.
func (d Dot) SpareBits() int {
	const spare = 2
	if d.inPairs() && d.Center == 0 && pairsThatFit(d.Largest<<spare, math.MaxInt8) >= d.Groups {
		return spare
	}
	return 0
}

// Add takes the prepared codes of group g, which counts on through the sections. They are shifted left by 0 or by SpareBits.
func (p *Products) Add(g, shift int, codes Vec) {
	section := g / p.dot.Groups
	if p.dot.Seeded() {
		p.fetch(g, codes.Parts())
	}
	for i := range p.chains[section] {
		switch c := &p.chains[section][i]; {
		case p.dot.inOneStep():
			p.oneStep(c, g, codes)
		case p.dot.inPairs():
			p.pairs(c, g, shift, codes)
		default:
			p.widening(c, g, codes)
		}
	}
	p.added[section]++
}

// Sums returns each dot product, as I32 unless it is [Dot.Seeded].
func (p *Products) Sums(f Factors) []Vec {
	d, sums := p.dot, make([]Vec, len(p.chains[0]))
	if d.Seeded() {
		for i := range sums {
			var sections []Vec
			for _, chains := range p.chains {
				sections = append(sections, chains[i].sum.As(I32))
			}
			sums[i] = d.seededSum(f, sections...)
		}
		return sums
	}
	factorsWiden := d.Interleaved || d.Sections > 1 && d.wraps() // A section is then one run.
	for section, chains := range p.chains {
		for i, c := range chains {
			if c.shifted.b != nil {
				c.narrow[0] = plus(I16, c.narrow[0], c.shifted.Regroup(I16).ShiftRight(d.SpareBits()).Regroup(I32))
			}
			if factorsWiden {
				c.sum = c.narrow[0].MulPairs(f[section])
			} else if d.inPairs() {
				p.endRun(&c)
			}
			sum := c.sum.As(I32)
			if d.Center != 0 && !d.inOneStep() && !d.wraps() {
				sum = sum.Add(c.start(section))
			}
			if d.Sections > 1 && !factorsWiden {
				sum = sum.Mul(f[section])
			}
			sums[i] = plus(I32, sums[i], sum)
		}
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

func (p *Products) oneStep(c *chain, g int, codes Vec) {
	d := p.dot
	if c.sum.b == nil {
		start := d.b.Const(I32, 0)
		if d.Center != 0 {
			start = c.start(g / d.Groups)
		}
		c.sum = start.Repeat(codes.Parts())
	}
	if d.b.Has(DotBytes, I32) {
		c.sum = codes.applyTo(I32, DotBytes, c.group(g), c.sum)
	} else {
		c.sum = codes.applyLane(I32, DotBytesLane, c.group(g), g%4, c.sum)
	}
}

// run counts the groups whose products are sure to add up in 16 bits.
func (d Dot) run() int {
	switch {
	case d.wraps():
		return d.Groups
	case d.Digits() > 1:
		return pairsThatFit(d.Largest, 1<<(digitBits-1))
	}
	return pairsThatFit(d.Largest, math.MaxInt8)
}

// pairs adds products in 16 bits for as long as they are sure to fit.
func (p *Products) pairs(c *chain, g, shift int, codes Vec) {
	d, added := p.dot, p.added[g/p.dot.Groups]
	switch {
	case added == 0 && d.wraps():
		c.narrow[0] = c.start(g / d.Groups)
	case added > 0 && added%d.run() == 0:
		p.endRun(c)
	}
	for digit := range d.Digits() {
		sum := &c.narrow[digit]
		if shift > 0 {
			sum = &c.shifted
		}
		*sum = plus(I16, *sum, codes.applyTo(I16, MulPairs, c.group(digit*d.Sections*d.Groups+g)))
	}
}

// endRun moves the 16-bit sums into the 32-bit one.
func (p *Products) endRun(c *chain) {
	for digit := range p.dot.Digits() {
		place := p.dot.b.Const(I16, float64(int(1)<<(digitBits*digit))).Regroup(I32)
		c.sum, c.narrow[digit] = plus(I32, c.sum, c.narrow[digit].MulPairs(place)), Vec{}
	}
}

// widening gives each product a 16-bit lane, so a register of codes has two of sums.
func (p *Products) widening(c *chain, g int, codes Vec) {
	d, shared := p.dot, c.group(g)
	run, count := math.MaxInt16/(d.Largest*math.MaxInt8), p.added[g/d.Groups]+1
	for h, ops := range [][2]Op{{MulLow, MulAddLow}, {MulHigh, MulAddHigh}} {
		if c.narrow[h].b == nil {
			c.narrow[h] = codes.applyTo(I16, ops[0], shared)
		} else {
			c.narrow[h] = codes.applyTo(I16, ops[1], shared, c.narrow[h])
		}
		if count%run != 0 && count < d.Groups {
			continue
		}
		if c.wide[h].b == nil {
			c.wide[h] = c.narrow[h].applyTo(I32, WidenPairs)
		} else {
			c.wide[h] = c.narrow[h].applyTo(I32, WidenAddPairs, c.wide[h])
		}
		c.narrow[h] = Vec{}
	}
	if count == d.Groups {
		c.sum = c.wide[0].applyTo(I32, AddPairs, c.wide[1])
	}
}

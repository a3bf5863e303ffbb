package isa

import "math"

// This file takes exact dot products of bytes. A 32-bit lane holds four codes of
// its own, and all lanes share the four signed bytes that multiply them, which
// are never -128. Nothing outside it knows which instructions do that.

// Codes is vectors of bytes, four to a lane.
type Codes struct {
	Groups []Vec // each for the next four shared bytes
	// Largest bounds the magnitudes. Codes are unsigned, or signed if [Builder.SignedCodes] holds.
	Largest int
}

// SignedCodes reports whether the machine reads codes as signed. Below 128 that makes no difference.
func (b *Builder) SignedCodes() bool { return b.Has(MulLow, I16) }

// DotsInOneStep reports whether one instruction adds four products to a lane. It
// has a multiply's latency, so it needs several sums in flight.
func (b *Builder) DotsInOneStep() bool { return b.Has(DotBytes, I32) || b.Has(DotBytesLane, I32) }

const digitBits = 4

// Digits counts the bytes that stand for each shared one. Where a pair of
// products could saturate, it takes two, from -8 to 8.
func (b *Builder) Digits(largest int) int {
	if b.DotsInOneStep() || b.SignedCodes() || 2*largest*math.MaxInt8 <= math.MaxInt16 {
		return 1
	}
	return 2
}

// SplitDigits returns the digits of the integers v, the low one first.
func (v Vec) SplitDigits(largest int) []Vec {
	if v.b.Digits(largest) == 1 {
		return []Vec{v}
	}
	high := v.Add(1 << (digitBits - 1)).ShiftRight(digitBits)
	return []Vec{v.Sub(high.ShiftLeft(digitBits)), high}
}

// Shared says where the shared bytes of one dot product are.
type Shared struct {
	At     Int
	Digits []int // the offset of each digit's bytes
	Start  *int  // if set, the offset of an int32 that the sum starts from
}

func (s Shared) word(offset int) Vec { return s.At.To(I32).Broadcast(offset / 4) }

func (s Shared) start(parts int) Vec {
	if s.Start == nil {
		return s.At.b.Const(I32, 0).Repeat(parts)
	}
	return s.word(*s.Start).Repeat(parts)
}

func (s Shared) plusStart(sum Vec) Vec {
	if s.Start == nil {
		return sum
	}
	return sum.Add(s.word(*s.Start))
}

// sixteen loads the bytes of four groups, for a machine that picks lanes.
func (s Shared) sixteen(group int) Vec {
	return s.At.To(I32).Load(s.Digits[0]/4+group, Span{Parts: 1, Lanes: 4})
}

// Dot returns the I32 dot products of c with each of the shared ones.
func (c Codes) Dot(shared ...Shared) (sums []Vec) {
	b := c.Groups[0].b
	if b.DotsInOneStep() {
		return c.dotInOneStep(shared)
	}
	for _, s := range shared {
		if b.SignedCodes() {
			sums = append(sums, s.plusStart(c.dotByWidening(s)))
		} else {
			sums = append(sums, s.plusStart(c.dotByPairs(s)))
		}
	}
	return sums
}

func (c Codes) dotInOneStep(shared []Shared) (sums []Vec) {
	for _, s := range shared {
		sums = append(sums, s.start(c.Groups[0].Parts()))
	}
	loaded := make([]Vec, len(shared))
	for g, codes := range c.Groups {
		for i, s := range shared {
			if !codes.b.Has(DotBytesLane, I32) {
				sums[i] = codes.applyTo(I32, DotBytes, s.word(s.Digits[0]+4*g), sums[i])
				continue
			}
			if g%4 == 0 {
				loaded[i] = s.sixteen(g)
			}
			sums[i] = codes.applyLane(I32, DotBytesLane, loaded[i], g%4, sums[i])
		}
	}
	return sums
}

// total adds up terms, the first of which needs no addition.
type total struct {
	Vec
	lanes Type
}

func (t *total) add(term Vec) {
	if t.b != nil {
		term = t.applyTo(t.lanes, Add, term)
	}
	t.Vec = term
}

// dotByPairs adds products in 16 bits for as long as they are sure to fit.
func (c Codes) dotByPairs(s Shared) Vec {
	largestShared := math.MaxInt8
	if len(s.Digits) > 1 {
		largestShared = 1 << (digitBits - 1)
	}
	run, wide := math.MaxInt16/(2*c.Largest*largestShared), total{lanes: I32}
	for digit, offset := range s.Digits {
		place := s.At.b.Const(I16, float64(int(1)<<(digitBits*digit))).Regroup(I32)
		for first := 0; first < len(c.Groups); first += run {
			narrow := total{lanes: I16}
			for g := first; g < min(first+run, len(c.Groups)); g++ {
				narrow.add(c.Groups[g].applyTo(I16, MulPairs, s.word(offset+4*g)))
			}
			wide.add(narrow.applyTo(I32, MulPairs, place))
		}
	}
	return wide.As(I32)
}

// dotByWidening gives each product a 16-bit lane, so a register of codes has two of sums.
func (c Codes) dotByWidening(s Shared) Vec {
	run := math.MaxInt16 / (c.Largest * math.MaxInt8)
	var narrow, wide [2]Vec
	var loaded Vec
	for g, codes := range c.Groups {
		if g%4 == 0 {
			loaded = s.sixteen(g)
		}
		shared := loaded.SplatLane(g % 4)
		for h, ops := range [][2]Op{{MulLow, MulAddLow}, {MulHigh, MulAddHigh}} {
			if g%run == 0 {
				narrow[h] = codes.applyTo(I16, ops[0], shared)
			} else {
				narrow[h] = codes.applyTo(I16, ops[1], shared, narrow[h])
			}
			switch {
			case (g+1)%run != 0 && g+1 < len(c.Groups):
			case g < run:
				wide[h] = narrow[h].applyTo(I32, WidenPairs)
			default:
				wide[h] = narrow[h].applyTo(I32, WidenAddPairs, wide[h])
			}
		}
	}
	return wide[0].applyTo(I32, AddPairs, wide[1]).As(I32)
}

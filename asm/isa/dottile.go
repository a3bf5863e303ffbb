package isa

// This file takes a [Dot]'s products in tiles, with the codes in memory. A register of codes then serves several rows of shared
// bytes, and a broadcast several registers of codes. With 16 registers, that takes fewer instructions than to hold the codes.

// Tiles reports whether the machine has [Dot.Tile], and gains by it.
func (d Dot) Tiles() bool { return d.inPairs() && d.Digits() == 1 && d.b.Registers() <= 16 }

// TileCodes is how a tile loads its codes, which are so many registers wide.
type TileCodes struct {
	Parts  int
	Group  func(g, part int) Vec // g counts on through the sections
	Factor func(section int) Vec // one of the Factors, for all the parts
	// Spare has room for the tile's sums, from element SpareAt on. They wait there while the registers hold 16-bit ones.
	Spare   Int
	SpareAt int
}

// Tile returns what [Dot.Of] does.
func (d Dot) Tile(codes TileCodes, shared ...Shared) []Vec {
	if d.Center != 0 && !d.wraps() {
		panic("isa: a tile takes Center out only in 16 bits")
	}
	sums, span := make([]Vec, len(shared)), d.b.Whole(I32, codes.Parts)
	run, groups := min(d.run(), d.Groups), d.Sections*d.Groups
	for first := 0; first < groups; first += run {
		for i, narrow := range d.tileRun(codes, shared, first, first+run) {
			if d.Interleaved || d.Sections > 1 {
				sums[i] = narrow.MulPairs(codes.Factor(first / d.Groups))
			} else {
				sums[i] = narrow.MulPairs(d.b.Const(I16, 1).Regroup(I32))
			}
			at := codes.SpareAt + i*span.Elements()
			if first > 0 {
				sums[i] = sums[i].Add(codes.Spare.Load(at, span))
			}
			if first+run < groups {
				codes.Spare.Store(at, span, sums[i])
			}
		}
	}
	return sums
}

// tileRun adds the products of the groups from first to end, in 16 bits.
func (d Dot) tileRun(codes TileCodes, shared []Shared, first, end int) (narrow []Vec) {
	chains, sums := make([]chain, len(shared)), make([][]Vec, len(shared))
	for i := range shared {
		chains[i].Shared, sums[i] = shared[i], make([]Vec, codes.Parts)
	}
	for g := first; g < end; g++ {
		x := make([]Vec, len(shared))
		for i := range chains {
			x[i] = chains[i].group(g)
			if g == first && d.wraps() {
				start := chains[i].start(g / d.Groups)
				for part := range sums[i] {
					sums[i][part] = start
				}
			}
		}
		for part := range codes.Parts {
			group := codes.Group(g, part)
			for i := range sums {
				sums[i][part] = plus(I16, sums[i][part], group.applyTo(I16, MulPairs, x[i]))
			}
		}
	}
	for _, parts := range sums {
		narrow = append(narrow, Concat(parts...).As(I32))
	}
	return narrow
}

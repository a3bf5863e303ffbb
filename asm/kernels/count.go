package kernels

import (
	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
)

// flippedZero is what FlipSign makes of zeros of type t, and so what it adds to each.
func flippedZero(b *isa.Builder, t isa.Type) isa.Factor { return b.Bits(t.OtherSign(), 0x80).Factor() }

// byteProducts flips the row's sign if the machine can't multiply it as it is.
func byteProducts(b *isa.Builder, rowType, xType isa.Type) shape.Tally {
	t, prepare := shape.Tally{Sums: 1, Product: true}, asIs
	if !b.MultipliesBytes(rowType, xType) {
		prepare = isa.Vec.FlipSign
		t.Excess = func(sum, x isa.Vec) isa.Vec { return flippedZero(b, rowType).AddProducts(x.Factor(), sum) }
	}
	t.Against = func(x isa.Vec) func(terms, isa.Vec) terms {
		factor := x.Factor()
		return func(s terms, row isa.Vec) terms { return terms{prepare(row).Factor().AddProducts(factor, s[0])} }
	}
	return t
}

func byteDistances(b *isa.Builder, _, _ isa.Type) shape.Tally {
	if b.MultipliesBytes(isa.U8, isa.U8) {
		return tally(1, func(s terms, row, x isa.Vec) terms {
			d := row.Distance(x).Factor()
			return terms{d.AddProducts(d, s[0])}
		})
	}
	t := tally(2, func(s terms, row, x isa.Vec) terms {
		d := row.Distance(x)
		return terms{d.FlipSign().Factor().AddProducts(d.Factor(), s[0]), flippedZero(b, isa.U8).AddProducts(d.Factor(), s[1])}
	})
	t.Results = func(s terms) terms { return terms{s[0].Sub(s[1])} }
	return t
}

func tally(sums int, step func(s terms, row, x isa.Vec) terms) shape.Tally {
	return shape.Tally{Sums: sums, Against: func(x isa.Vec) func(terms, isa.Vec) terms {
		return func(s terms, row isa.Vec) terms { return step(s, row, x) }
	}}
}

// bitCounts has a sum for each way to combine a row with x.
func bitCounts(product bool, combinations ...func(isa.Vec, any) isa.Vec) shape.Tallies {
	t := tally(len(combinations), func(s terms, row, x isa.Vec) (next terms) {
		for i, combine := range combinations {
			next = append(next, combine(row, x).AddBitCount(s[i]))
		}
		return next
	})
	t.Product = product
	return func(*isa.Builder, isa.Type, isa.Type) shape.Tally { return t }
}

func counts() []shape.Function {
	const total = " (total int64)"
	differing, shared := bitCounts(false, isa.Vec.Xor), bitCounts(false, isa.Vec.And, isa.Vec.Or)
	return []shape.Function{
		shape.Count("ByteDot", "ann.Dot", "[A, B Byte](a []A, b []B)"+total, "scalar.DotBytes", byteProducts),
		shape.Count("ByteDistance", "ann.SquaredDistance", "[B Byte](a, b []B)"+total, "scalar.SquaredDistanceOfBytes", byteDistances),
		shape.Count("Hamming", "ann.Hamming", "(a, b []uint64) (total int)", "scalar.Hamming", differing),
		shape.Count("Overlap", "ann.Jaccard", "(a, b []uint64) (both, either int64)", "scalar.Overlap", shared),
		// The scalar tier takes a row at a time instead of these.
		shape.CountRows("byteDotRows", "[A, B Byte]", "m []A, x []B", false, byteProducts),
		shape.CountRows("byteDistanceRows", "[B Byte]", "m, x []B", false, byteDistances),
		shape.CountRows("hammingRows", "", "m, x []uint64", false, differing),
		shape.CountRows("planeRows", "", "m, x []uint64", true, bitCounts(true, isa.Vec.And)),
	}
}

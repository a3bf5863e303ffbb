package kernels

import (
	"math"

	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
	"github.com/hilo/hilo/internal/block"
)

func addLanes(lo, hi isa.Vec) isa.Vec { return lo.Add(hi) }
func orLanes(lo, hi isa.Vec) isa.Vec  { return lo.Or(hi) }

// magnitudes returns each block's largest. As integers, NaNs are above the rest.
func magnitudes(g *shape.Group) isa.Vec {
	return g.Pass("magnitudes", extreme(isa.High), func(c shape.Block) []isa.Vec {
		return []isa.Vec{c.Load().Signed().Abs()}
	})[0].As(isa.F32)
}

// blockScales is scalar.BlockScales.
func blockScales(g *shape.Group, l *block.Layout) (scale, minimum isa.Vec) {
	if l.HasMinimum() {
		keys := g.Pass("ends", extreme(isa.High), func(c shape.Block) []isa.Vec {
			key := mirror(c.Load())
			return []isa.Vec{key, key.Xor(-1)}
		})
		highest, lowest := mirror(keys[0]).As(isa.F32), mirror(keys[1].Xor(-1)).As(isa.F32)
		return highest.Sub(lowest).Div(1<<l.Bits - 1), lowest
	}
	largest := magnitudes(g)
	if l.Bits == 8 {
		return largest.Div(127), minimum
	}
	// The first element of that magnitude gives the sign, which rides under its index.
	kept := g.Keep(largest)
	first := g.Pass("signs", extreme(isa.Low), func(c shape.Block) []isa.Vec {
		x := c.Load()
		place := x.Builder().Sequence(isa.I32, block.Size, func(i int) uint64 { return uint64(2 * i) })
		return []isa.Vec{x.Signed().Abs().Eq(c.Own(kept)).Select(place.Sub(x.SignMask()), place.Const(2*block.Size))}
	})[0]
	return largest.Or(first.ShiftLeft(31)).Div(-l.Center), minimum
}

// quantize is scalar.Quantize.
func quantize(b *isa.Builder, l *block.Layout) {
	dst := b.Arg("dst")
	shape.Groups(b, b.Arg("src"), b.Arg("n"), func(g *shape.Group) {
		scale, minimum := blockScales(g, l)
		asHalf := func(v isa.Vec) shape.Kept { return g.Keep(v.Narrow(isa.F16).Unsigned().Widen(isa.U32)) }
		header := []shape.Kept{asHalf(scale)}
		var lowest shape.Kept
		if l.HasMinimum() {
			header, lowest = append(header, asHalf(minimum)), g.Keep(minimum)
		}
		quotient := scale.Const(1).Div(scale)
		infinite := quotient.Abs().Gt(math.MaxFloat32).Lanes()
		inverse := g.Keep(quotient.AndNot(infinite))
		bias := g.Keep(scale.Const(float64(l.Center) + 0.5).AndNot(infinite.AndNot(scale.Eq(0).Lanes())))

		out, codesAt := dst.Copy(), l.Bytes-max(block.Size*(l.Bits&^1)/8, block.Size/2)
		fifthBits := g.Pass("codes", orLanes, func(c shape.Block) []isa.Vec {
			defer dst.Inc(l.Bytes)
			for i, k := range header {
				c.Copy(dst.To(isa.U16), i, k)
			}
			x := c.Load()
			if l.HasMinimum() {
				x = x.Sub(c.Own(lowest))
			}
			if x = x.Mul(c.Own(inverse)); l.Bits == 8 {
				const belowHalf = 0.5 - 0x1p-25 // Truncating after it rounds ties away from zero.
				storeBytes(dst, codesAt, x.Add(x.Sign().Or(belowHalf)).ToInt32())
				return nil
			}
			codes := x.Add(c.Own(bias)).ToInt32().Min(1<<l.Bits - 1)
			first, second := codes.And(15).Halves()
			storeBytes(dst, codesAt, first.Or(second.ShiftLeft(4)).Unsigned())
			if l.Bits == 4 {
				return nil
			}
			return []isa.Vec{codes.Gt(15).Lanes().And(ownBits(b, 0, block.Size))}
		})
		for _, bits := range fifthBits {
			kept := g.Keep(bits)
			g.Pass("fifth_bits", nil, func(c shape.Block) []isa.Vec {
				c.Copy(out.Add(codesAt-4).To(isa.U32), 0, kept)
				out.Inc(l.Bytes)
				return nil
			})
		}
	})
}

// ownBits has bit first+i set in lane i.
func ownBits(b *isa.Builder, first, count int) isa.Vec {
	return b.Sequence(isa.I32, count, func(i int) uint64 { return 1 << (first + i) })
}

// storeBytes writes integers that each fit a byte.
func storeBytes(dst isa.Int, offset int, v isa.Vec) {
	v = v.Narrow(isa.Integer(v.Type.Kind, 1))
	dst.To(v.Type).Store(offset, v.Span(), v)
}

// eachFormat returns a case for each of the formats or, given none, for every block format.
func eachFormat(body func(*isa.Builder, block.Format), formats ...block.Format) (cases []shape.Case) {
	if formats == nil {
		for f, l := range block.Layouts {
			if l.Scaling != block.Unscaled {
				formats = append(formats, block.Format(f))
			}
		}
	}
	for _, f := range formats {
		cases = append(cases, shape.Case{Name: f.String(), Values: []string{"block." + f.String()}, Body: func(b *isa.Builder) { body(b, f) }})
	}
	return cases
}

func blockConversions() []shape.Function {
	return []shape.Function{
		{
			Name: "quantize", Signature: "(f block.Format, src []float32, dst []byte)", Twin: "scalar.Quantize", Selector: "f",
			Cases: eachFormat(func(b *isa.Builder, f block.Format) { quantize(b, f.Layout()) }, block.Q4_0, block.Q4_1, block.Q5_0, block.Q5_1, block.Q8_0),
		},
		{
			Name: "dequantize", Signature: "(f block.Format, dst []float32, src []byte)", Twin: "scalar.Dequantize", Selector: "f",
			Cases: eachFormat(dequantize),
		},
	}
}

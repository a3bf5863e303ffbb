package kernels

import (
	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/internal/block"
)

// inOrder is a unit whose codes each get a lane.
type inOrder struct {
	isa.Int
	b *isa.Builder
}

func (u inOrder) field(offset, from, to, width int) isa.Vec {
	return moveBits(u.Load(offset, u.Lanes(isa.U32, runLength)).Widen(isa.U32), from, to, width)
}

func (u inOrder) fifthBits(offset, run int) isa.Vec {
	unset := ownBits(u.b, run*runLength, runLength).And(u.Add(offset).To(isa.I32).Broadcast(0)).Eq(0)
	return u.b.Const(isa.U32, 16).AndNot(unset.Lanes())
}

func (u inOrder) eachCode(value int) int  { return value }
func (u inOrder) byte(offset int) isa.Vec { return u.Broadcast(offset).Widen(isa.U32) }
func (u inOrder) twoBytes(offset int) isa.Vec {
	return u.To(isa.U16).Broadcast(offset / 2).Widen(isa.U32)
}

// dequantize is scalar.Dequantize.
func dequantize(b *isa.Builder, f block.Format) {
	l, s := f.Layout(), storedFormats[f]
	dst, u, n := b.Arg("dst"), inOrder{b.Arg("src"), b}, b.Arg("n")
	b.HotWhile("units", n.Ne(0), func() {
		var unitScale, unitMinimum isa.Vec
		if l.Scaling == block.PowerOfTwo {
			unitScale = powerOfTwo(u.byte(s.scale))
		} else {
			unitScale = widen(u.To(isa.F16).Broadcast(s.scale / 2))
		}
		if l.HasMinimum() {
			unitMinimum = widen(u.To(isa.F16).Broadcast(s.scale/2 + 1))
		}
		scale, minimum := unitScale, unitMinimum
		var subs isa.Vec
		for run := range l.Elements / runLength {
			half := run % 2
			if s.subs != nil && half == 0 {
				subs = s.subs(u, run/2)
			}
			switch {
			case l.Scaling == block.ScaledHalves, l.Scaling == block.SubScaled && half == 0:
				scale = unitScale.Mul(signedByte(subs, half).ToFloat32())
			case l.Scaling == block.SubShifted && half == 0:
				scale, minimum = unitScale.Mul(subs.And(0xff).ToFloat32()), unitMinimum.Mul(subs.ShiftRight(8).ToFloat32()).Neg()
			case l.Scaling == block.ShiftedHalves:
				nibble := func(i int) isa.Vec { return subs.ShiftLeft(28 - 4*i).ShiftRight(28).ToFloat32() }
				scale, minimum = unitScale.Mul(nibble(2*half)), unitMinimum.Mul(nibble(2*half+1)).Neg()
			}
			codes := s.codes(u, run)
			if l.Table != nil {
				codes = codes.LookUp(tableOf(l, l.Center)).And(0xff)
			}
			if l.Center != 0 {
				codes = codes.Sub(l.Center)
			}
			weights := codes.ToFloat32().Mul(scale)
			if l.HasMinimum() {
				weights = weights.Add(minimum)
			}
			dst.Store(run*runLength, weights.Span(), weights)
		}
		dst.IncElements(l.Elements)
		u.Inc(l.Bytes)
		n.Inc(-l.Elements)
	})
}

package kernels

import (
	"fmt"

	"github.com/hilo/hilo/asm/isa"
)

// convolveDepthwiseBytes is scalar.ConvolveDepthwise. It takes a pixel's channels as many registers at a time as are left.
func convolveDepthwiseBytes(b *isa.Builder) {
	pixel, x, offsets := b.Int(0), b.Arg("x"), b.Arg("Offsets")
	pixels, pairBytes := b.Arg("Pixels"), b.Arg("PairStride").Mul(4)
	b.DoWhile("pixels", pixel.Lt(pixels), func() {
		channel, left := b.Int(0), b.Arg("Channels")
		step := func(s isa.Span) {
			sums := b.Arg("Starts").AddElements(channel).Load(0, s).Copy().LaneSums()
			from, next, weights := x.Add(channel), offsets.Copy(), b.Arg("Weights").AddElements(channel)
			pairs := b.Arg("Pairs")
			b.While("pairs", pairs.Ne(0), func() {
				tap := func(i int) isa.Int { return next.LoadInt(i).Add(from).To(x.Elem) }
				sums.Add(s, tap(0), tap(1), weights)
				next.IncElements(2)
				weights.Inc(pairBytes)
				pairs.Inc(-1)
			})
			finishChannels(b, s, sums.Sums(), pixel, channel)
		}
		for parts := 8; parts > 0; parts /= 2 {
			s := b.Whole(isa.I32, parts)
			b.While(fmt.Sprint("channels", s.Elements()), left.Ge(s.Elements()), func() {
				step(s)
				channel.Inc(s.Elements())
				left.Inc(-s.Elements())
			})
		}
		b.If("tail", left.Ne(0), func() { step(isa.Span{Parts: 1, Lanes: b.Lanes(isa.I32), Count: &left}) })
		x.Inc(b.Arg("PixelStep"))
		offsets.IncElements(b.Arg("OffsetStep"))
		pixel.Inc(1)
	})
}

func finishChannels(b *isa.Builder, s isa.Span, sums isa.Vec, pixel, channel isa.Int) {
	e := ending{b: b, span: s, sums: []isa.Vec{sums}, start: func(matrix string) isa.Int {
		if matrix == "Bias" {
			return b.Arg(matrix).AddElements(channel)
		}
		return b.Arg(matrix).AddElements(pixel.Mul(b.Arg(matrix + "Stride")).Add(channel))
	}}
	finishIntegers(e, func() {
		scales := b.Arg("Scales").AddElements(channel)
		for part := range s.Parts {
			sums.Part(part).Set(sums.Part(part).ToFloat32().Mul(e.load(scales, part)))
		}
	})
}

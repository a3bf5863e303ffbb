package kernels

import (
	"fmt"

	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/scalar"
)

func depthwiseKernels() []shape.Function {
	return []shape.Function{{
		Name: "convolve", Signature: "(x []float32, d *scalar.Depthwise)", Twin: "scalar.ConvolveChannels",
		Struct: scalar.Depthwise{}, Body: convolveChannels,
	}}
}

// convolveChannels is scalar.ConvolveChannels. A lane is a channel.
func convolveChannels(b *isa.Builder) {
	b.Hold("d")
	for _, width := range scalar.TileWidths() {
		b.If(fmt.Sprint("width", width), b.Arg("Width").Eq(width), func() {
			b.Comment("Tiles of %d outputs.", width)
			depthwiseTiles(b, width)
			b.Return()
		})
	}
}

// A depthwiseTile is the sums of neighbouring outputs, for one span of channels.
type depthwiseTile struct {
	b                     *isa.Builder
	span                  isa.Span
	sums                  []isa.Vec
	pixelStep, weightStep isa.Int // in bytes
}

func depthwiseTiles(b *isa.Builder, width int) {
	// For each register of channels, a tile holds its sums, all but one of a tap's pixels, and a weight.
	parts := min(b.Registers()/(2*width), 2)
	pixelStep, weightStep := b.Arg("PixelStep").Mul(isa.F32.Size), b.Arg("WeightStep").Mul(isa.F32.Size)
	b.SetIntResult("Tile", b.Int(0))
	next := b.Label("tiles")
	b.Mark(next)
	for _, matrix := range []string{"Dst", "Residual"} {
		b.SetIntResult(matrix+"End", b.Arg("Tile").Mul(b.Arg(matrix+"TileStep")).Add(b.Arg("Channels")))
	}
	x := b.Arg("x").AddElements(b.Arg("Tile").Mul(b.Arg("TileStep")).Add(b.Arg("First")))
	weights, left := b.Arg("Weights"), b.Arg("Channels")
	place := func(matrix string) isa.Int {
		end := map[string]string{"Bias": "Channels", "Dst": "DstEnd", "Residual": "ResidualEnd"}[matrix]
		return b.Arg(matrix).AddElements(b.Arg(end).Sub(left))
	}
	shape.Sweep(b, left, b.Whole(isa.F32, parts), []isa.Int{x, weights}, func(s isa.Span) {
		t := depthwiseTile{b, s, zeroSums(b, isa.F32, width, s.Parts), pixelStep, weightStep}
		b.Seldom("prefetch", b.Arg("AheadCount").Ne(0), func() { t.prefetch(x, place("Dst"), left) })
		t.accumulate(x, weights)
		ending{b: b, span: s, sums: t.sums, start: place}.finish()
	})
	tile := b.Arg("Tile").Add(1)
	b.SetIntResult("Tile", tile)
	b.JumpIf(tile.Lt(b.Arg("Tiles")), next)
}

// prefetch asks for the next share of each stretch. A tile's own order of loads is too scattered for the CPU to foresee.
func (t depthwiseTile) prefetch(x, dst, left isa.Int) {
	b, width := t.b, len(t.sums)
	// The pointers have moved on by one channel for each that is done, and a stretch has one for each output.
	further := b.Arg("Channels").Sub(left).Mul((width - 1) * isa.F32.Size)
	fetch := func(p isa.Int) {
		for line := 0; line < width*t.span.Elements()*isa.F32.Size; line += layout.CacheLine {
			p.PrefetchStream(line)
		}
	}
	fetch(dst.AddElements(b.Arg("DstAhead")).Add(further))
	from, ahead, count := further.Add(x), b.Arg("Ahead"), b.Arg("AheadCount")
	b.DoWhile("ahead", count.Ne(0), func() {
		fetch(ahead.LoadInt(0).Mul(isa.F32.Size).Add(from))
		ahead.IncElements(1)
		count.Inc(-1)
	})
}

func (t depthwiseTile) accumulate(x, weights isa.Int) {
	b := t.b
	pass := tableEntry[scalar.Pass]{b.Arg("Passes")}
	end := pass.Add(b.Arg("PassCount").Mul(pass.size()))
	b.While("passes", pass.Ne(end), func() {
		pixel := pass.field(0, "Pixel").Mul(isa.F32.Size).Add(x).To(isa.F32)
		weight := pass.field(0, "Weight").Mul(isa.F32.Size).Add(weights).To(isa.F32)
		taps, inside := pass.field(0, "Taps"), pass.field(0, "Inside")
		pass.Inc(pass.size())
		done := b.Label("after_pass")
		if t.span.Count == nil {
			b.If("inside", inside.Eq(scalar.AllInside), func() {
				t.pass(pixel, weight, taps, done, func(int) isa.Vec { return pixel.Load(0, t.span) })
				b.Jump(done)
			})
		}
		t.pass(pixel, weight, taps, done, func(i int) isa.Vec {
			v, outside := b.Const(isa.F32, 0).Repeat(t.span.Parts), b.Label("padding")
			b.JumpIf(inside.Lacks(i), outside)
			v.Set(pixel.Load(0, t.span))
			b.Mark(outside)
			return v
		})
		b.Mark(done)
	})
}

// pass slides the tile along a row. Each tap loads one weight and one more pixel, for a multiply-add into every sum.
func (t depthwiseTile) pass(pixel, weight, taps isa.Int, done isa.Label, load func(i int) isa.Vec) {
	var pixels []isa.Vec
	whole := t.b.Whole(isa.F32, t.span.Parts)
	for k := range scalar.LongestPass {
		if k > 0 {
			t.b.JumpIf(taps.Eq(k), done)
			weight.Inc(t.weightStep)
		}
		w := weight.Load(0, whole)
		for i, sum := range t.sums {
			if i+k == len(pixels) {
				if i+k > 0 {
					pixel.Inc(t.pixelStep)
				}
				pixels = append(pixels, load(i+k))
				if t.span.Count != nil && 2*len(t.sums) == t.b.Registers() { // A partial load needs the weight's register.
					w = weight.Load(0, whole)
				}
			}
			sum.Set(pixels[i+k].MulAdd(w, sum))
		}
	}
}

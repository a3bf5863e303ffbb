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
	b.SetIntResult("Tile", b.Int(0))
	pixelStep, weightStep := b.Arg("PixelStep").Mul(isa.F32.Size), b.Arg("WeightStep").Mul(isa.F32.Size)
	next := b.Label("tiles")
	b.Mark(next)
	x := b.Arg("x").AddElements(b.Arg("First").Add(b.Arg("Tile").Mul(b.Arg("TileStep"))))
	weights, left := b.Arg("Weights"), b.Arg("Channels")
	place := func(matrix string) isa.Int {
		at := b.Arg("Channels").Sub(left)
		if matrix != "Bias" {
			at = at.Add(b.Arg("Tile").Mul(b.Arg(matrix + "TileStep")))
		}
		return b.Arg(matrix).AddElements(at)
	}
	shape.Sweep(b, left, b.Whole(isa.F32, parts), []isa.Int{x, weights}, func(s isa.Span) {
		t := depthwiseTile{b, s, zeroSums(b, isa.F32, width, s.Parts), pixelStep, weightStep}
		t.prefetch(x, place)
		t.accumulate(x, weights)
		ending{b: b, span: s, sums: t.sums, start: place}.finish()
	})
	tile := b.Arg("Tile").Add(1)
	b.SetIntResult("Tile", tile)
	b.JumpIf(tile.Lt(b.Arg("Tiles")), next)
}

// prefetch asks for these channels of a later tile. Neighbouring pixels are too far apart for the CPU to foresee.
func (t depthwiseTile) prefetch(x isa.Int, place func(matrix string) isa.Int) {
	b, bytes := t.b, t.span.Elements()*isa.F32.Size
	fetch := func(p, step isa.Int) {
		for i := range t.sums {
			if i > 0 {
				p.Inc(step)
			}
			for line := 0; line < bytes; line += layout.CacheLine {
				p.Prefetch(line)
			}
		}
	}
	done, count := b.Label("prefetched"), b.Arg("AheadCount")
	b.JumpIf(count.Eq(0), done)
	if bytes < layout.CacheLine { // One step in each line does it.
		b.JumpIf(x.And(layout.CacheLine-bytes).Ne(0), done)
	}
	ahead := b.Arg("Ahead")
	b.DoWhile("ahead", count.Ne(0), func() {
		fetch(x.AddElements(ahead.LoadInt(0)), t.pixelStep)
		ahead.IncElements(1)
		count.Inc(-1)
	})
	fetch(place("Dst").AddElements(b.Arg("DstAhead")), b.Arg("DstStride").Mul(isa.F32.Size))
	b.Mark(done)
}

func (t depthwiseTile) accumulate(x, weights isa.Int) {
	b := t.b
	pass := tableEntry[scalar.Pass]{b.Arg("Passes")}
	end := pass.Add(b.Arg("PassCount").Mul(pass.size()))
	b.While("passes", pass.Ne(end), func() {
		pixel, weight := x.AddElements(pass.field(0, "Pixel")), weights.AddElements(pass.field(0, "Weight"))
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

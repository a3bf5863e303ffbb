package kernels

import (
	"fmt"

	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/scalar"
)

func resizeKernels() []shape.Function {
	kernel := func(name, twin string, r resampling) shape.Function {
		return shape.Function{
			Name: name, Signature: "(dst, x []float32, p *scalar.Pixels)", Twin: twin, Struct: scalar.Pixels{}, Body: r.body,
		}
	}
	return []shape.Function{
		kernel("pickPixels", "scalar.PickPixels", resampling{sources: 1}),
		kernel("PickEvenly", "scalar.PickEvenly", resampling{sources: 1, even: true}),
		kernel("blendPixels", "scalar.BlendPixels", resampling{sources: 2}),
		kernel("blendEvenly", "scalar.BlendEvenly", resampling{sources: 2, even: true}),
		kernel("blendSquares", "scalar.BlendSquares", resampling{sources: 2, twoRows: true}),
		{
			Name: "stretch", Signature: "(dst, x []float32, s *scalar.Stretching)", Twin: "scalar.Stretch",
			Struct: scalar.Stretching{}, Body: stretch,
		},
		{
			Name: "double", Signature: "(dst, x []float32, d *scalar.Doubling)", Twin: "scalar.Double",
			Struct: scalar.Doubling{}, Body: doublePixels,
		},
	}
}

// A resampling makes the outputs of scalar.Pixels from so many pixels each.
type resampling struct {
	sources int
	even    bool
	twoRows bool // It takes as many from the row below.
}

// A sample is one output's place, and those of its pixels with their weights.
type sample struct {
	dst     isa.Int
	pixels  []isa.Int
	weights []isa.Vec
}

// write does a span of channels, from that index on. Each two pixels are blended, and then the two results.
func (s sample) write(index int, span isa.Span) {
	var blended func(pixels []isa.Int) isa.Vec
	blended = func(pixels []isa.Int) isa.Vec {
		half := len(pixels) / 2
		if half == 0 {
			return pixels[0].Load(index, span)
		}
		weights := s.weights[2*(half-1):]
		first := blended(pixels[:half]).Mul(weights[0])
		return blended(pixels[half:]).MulAdd(weights[1], first)
	}
	s.dst.Store(index, span, blended(s.pixels))
}

// moved is s, so many bytes further along its channels.
func (s sample) moved(bytes isa.Int) sample {
	m := sample{dst: s.dst.Add(bytes), weights: s.weights}
	for _, pixel := range s.pixels {
		m.pixels = append(m.pixels, pixel.Add(bytes))
	}
	return m
}

// body needs no partial loads or stores. Since dst is apart from x, a pixel's last piece can overlap the one before it.
func (r resampling) body(b *isa.Builder) {
	b.Hold("p")
	channels := b.Arg("Channels")
	lastPiece := func(lanes int) isa.Int { return channels.Sub(lanes).Mul(isa.F32.Size) }
	for lanes := 1; lanes <= b.Lanes(isa.F32); lanes *= 2 {
		piece := isa.Span{Parts: 1, Lanes: lanes}
		b.If(fmt.Sprint("exactly", lanes), channels.Eq(lanes), func() {
			r.eachSample(b, 4, func(s sample) { s.write(0, piece) })
			b.Return()
		})
		if lanes == 1 {
			continue
		}
		b.If(fmt.Sprint("above", lanes), channels.Lt(2*lanes), func() {
			last := lastPiece(lanes)
			r.eachSample(b, 2, func(s sample) {
				s.write(0, piece)
				if lanes == 2 {
					s.write(1, piece)
				} else {
					s.moved(last).write(0, piece)
				}
			})
			b.Return()
		})
	}
	r.eachSample(b, 1, func(s sample) {
		start := s.moved(b.Int(0))
		left := b.Arg("Channels")
		shape.Sweep(b, left, b.Whole(isa.F32, 4), append([]isa.Int{start.dst}, start.pixels...), func(span isa.Span) {
			if r.sources == 1 && span.Parts > 1 { // A copy waits for little but the lines that it writes.
				const ahead = 4096
				for line := 0; line < span.Elements()*isa.F32.Size; line += layout.CacheLine {
					start.dst.Prefetch(ahead + line)
				}
			}
			if span.Count == nil {
				start.write(0, span)
				return
			}
			start.moved(left.Sub(span.Lanes).Mul(isa.F32.Size)).write(0, b.Whole(isa.F32, 1))
		})
	})
}

// eachSample is the loop over the outputs.
func (r resampling) eachSample(b *isa.Builder, unroll int, write func(sample)) {
	x, places, weights, count := b.Arg("x"), b.Arg("Places"), b.Arg("Weights"), b.Arg("Count")
	dst, dstStep := b.Arg("dst"), argBytes(b, "DstStride")
	var below isa.Int
	var rowWeights []isa.Vec
	if r.twoRows {
		below, rowWeights = argBytes(b, "Step"), []isa.Vec{b.Scalar("UpperWeight"), b.Scalar("LowerWeight")}
	}
	read := func(i int) sample {
		s := sample{dst: dst}
		for j := range r.sources {
			s.pixels = append(s.pixels, x.AddElements(places.LoadInt(2*i+j)))
			if r.sources > 1 {
				s.weights = append(s.weights, weights.Broadcast(2*i+j))
			}
		}
		if r.twoRows {
			s.pixels, s.weights = append(s.pixels, s.pixels[0].Add(below), s.pixels[1].Add(below)), append(s.weights, rowWeights...)
		}
		return s
	}
	var s sample
	var step isa.Int
	if r.even {
		s, step = read(0), argBytes(b, "Step")
	}
	outputs := func(n int) func() {
		return func() {
			for i := range n {
				if r.even {
					write(s)
					for _, pixel := range s.pixels {
						pixel.Inc(step)
					}
				} else {
					write(read(i))
				}
				dst.Inc(dstStep)
			}
			if !r.even {
				places.IncElements(2 * n)
				weights.IncElements(2 * n)
			}
			count.Inc(-n)
		}
	}
	if unroll > 1 {
		b.HotWhile("pixels", count.Ge(unroll), outputs(unroll))
	}
	b.While("pixel", count.Ne(0), outputs(1))
}

// stretch is scalar.Stretch. A lane is an output, and one load holds the pixels of a whole register.
func stretch(b *isa.Builder) {
	one, dst, x, count := b.Whole(isa.F32, 1), b.Arg("dst"), b.Arg("x"), b.Arg("n")
	left, right, leftWeights, rightWeights := b.Arg("Left"), b.Arg("Right"), b.Arg("LeftWeights"), b.Arg("RightWeights")
	gather := func(pixels isa.Int, i int) isa.Vec {
		order := pixels.Load(i, one).Sub(pixels.Broadcast(i)).AsOrder()
		return order.Apply(x.AddElements(pixels.LoadInt(i)).Load(0, one))
	}
	loop := func(name string, tables []isa.Int, outputs func(i int) isa.Vec) {
		b.HotWhile(name, count.Ne(0), func() {
			for i := 0; i < scalar.StretchStep; i += one.Lanes {
				dst.Store(i, one, outputs(i))
			}
			for _, p := range append(tables, dst) {
				p.IncElements(scalar.StretchStep)
			}
			count.Inc(-scalar.StretchStep)
		})
	}
	b.IfElse("blends", b.Arg("Blends").Ne(0), func() {
		loop("blended", []isa.Int{left, right, leftWeights, rightWeights}, func(i int) isa.Vec {
			return gather(right, i).MulAdd(rightWeights.Load(i, one), gather(left, i).Mul(leftWeights.Load(i, one)))
		})
	}, func() {
		again := dst.AddElements(b.Arg("Again"))
		loop("picked", []isa.Int{left, again}, func(i int) isa.Vec {
			picked := gather(left, i)
			again.Store(i, one, picked)
			return picked
		})
	})
}

// doublePixels is scalar.Double. It writes both copies together, and a row's last step overlaps the one before.
func doublePixels(b *isa.Builder) {
	b.Hold("d")
	one, width := b.Whole(isa.F32, 1), b.Arg("Width")
	halves := b.Arg("Halves")
	lower, upper := halves.Load(0, one).AsOrder(), halves.Load(one.Lanes, one).AsOrder()
	dst, x, rows := b.Arg("dst"), b.Arg("x"), b.Arg("Rows")
	toCopy := argBytes(b, "Width").Mul(2).Mul(b.Arg("Copies").Sub(1))
	step := func() {
		copies := []isa.Int{dst, dst.Add(toCopy)}
		for i := 0; i < scalar.StretchStep; i += one.Lanes {
			pixels := x.Load(i, one)
			first, second := lower.Apply(pixels), upper.Apply(pixels)
			for _, row := range copies {
				row.Store(2*i, one, first)
				row.Store(2*i+one.Lanes, one, second)
			}
		}
		x.IncElements(scalar.StretchStep)
		dst.IncElements(2 * scalar.StretchStep)
	}
	b.DoWhile("rows", rows.Ne(0), func() {
		left := width.Copy()
		b.HotWhile("steps", left.Ge(scalar.StretchStep), func() {
			step()
			left.Inc(-scalar.StretchStep)
		})
		b.If("last", left.Ne(0), func() {
			back := left.Sub(scalar.StretchStep).Mul(isa.F32.Size)
			x.Inc(back)
			dst.Inc(back.Mul(2))
			step()
		})
		dst.Inc(toCopy)
		rows.Inc(-1)
	})
}

package kernels

import (
	"fmt"

	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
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
	}
}

// A resampling makes the outputs of scalar.Pixels from so many pixels each.
type resampling struct {
	sources int
	even    bool
}

// A sample is one output's place, and those of its pixels with their weights.
type sample struct {
	dst     isa.Int
	pixels  []isa.Int
	weights []isa.Vec
}

// write does a span of channels, from that index on.
func (s sample) write(index int, span isa.Span) {
	v := s.pixels[0].Load(index, span)
	if len(s.pixels) == 2 {
		v = s.pixels[1].Load(index, span).MulAdd(s.weights[1], v.Mul(s.weights[0]))
	}
	s.dst.Store(index, span, v)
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
	dst, dstStep := b.Arg("dst"), b.Arg("DstStride").Mul(isa.F32.Size)
	read := func(i int) sample {
		s := sample{dst: dst}
		for j := range r.sources {
			s.pixels = append(s.pixels, x.AddElements(places.LoadInt(2*i+j)))
			if r.sources > 1 {
				s.weights = append(s.weights, weights.Broadcast(2*i+j))
			}
		}
		return s
	}
	var s sample
	var step isa.Int
	if r.even {
		s, step = read(0), b.Arg("Step").Mul(isa.F32.Size)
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

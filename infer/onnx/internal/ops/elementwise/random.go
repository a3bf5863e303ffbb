package elementwise

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/exact"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
	"github.com/hilo/hilo/vmath"
)

// A stream is SplitMix64's sequence, any part of which can be made alone. So the values don't depend on how the work is shared.
type stream uint64

func (s stream) bits(i int) uint64 {
	z := uint64(s) + uint64(i+1)*0x9e3779b97f4a7c15
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

// fraction is from 0 up to 1.
func (s stream) fraction(i int) float64 { return float64(float64(int64(s.bits(i)>>11)) * 0x1p-53) }

// seeding returns what gives each run its stream. With a seed that is always the same one.
func seeding(n *engine.Node) func() stream {
	n.Random()
	if !n.HasAttribute("seed") {
		return func() stream { return stream(rand.Uint64()) }
	}
	seeded := stream(stream(math.Float32bits(n.Float("seed", 0))).bits(0))
	return func() stream { return seeded }
}

// eachRun returns a stream that is renewed before the later actions run.
func eachRun(c *engine.Call, next func() stream) *stream {
	s := new(stream)
	c.Run(func() { *s = next() })
	return s
}

// A distribution is a standard one, which a node scales and shifts.
type distribution struct {
	parameters func(*engine.Node) (scale, shift float64)
	// These set a block of values, or the start of the last, from element first on.
	singles func(s stream, dst []float32, first int)
	double  func(s stream, i int) float64
}

const randomBlock = 512

var uniform = &distribution{
	parameters: func(n *engine.Node) (scale, shift float64) {
		low := float64(n.Float("low", 0))
		return float64(n.Float("high", 1)) - low, low
	},
	singles: func(s stream, dst []float32, first int) {
		for i := range dst {
			dst[i] = float32(int32(s.bits(first+i)>>40)) * 0x1p-24
		}
	},
	double: stream.fraction,
}

// normal takes Box and Muller's way: a random angle, at a radius whose square has an exponential distribution.
var normal = &distribution{
	parameters: func(n *engine.Node) (scale, shift float64) {
		return float64(n.Float("scale", 1)), float64(n.Float("mean", 0))
	},
	singles: normalSingles,
	double: func(s stream, i int) float64 {
		return math.Sqrt(-2*exact.Log(1-s.fraction(2*i))) * exact.Cos(2*math.Pi*s.fraction(2*i+1))
	},
}

func normalSingles(s stream, dst []float32, first int) {
	var radiusBlock, angleBlock, sineBlock [randomBlock / 2]float32
	pairs := (len(dst) + 1) / 2
	radius, angle, sine := radiusBlock[:pairs], angleBlock[:pairs], sineBlock[:pairs]
	for i := range radius {
		bits := s.bits(first + i)
		radius[i] = float32(int64(bits>>24)+1) * 0x1p-40
		angle[i] = float32(int32(bits<<8)) * (math.Pi * 0x1p-31)
	}
	vmath.Log(radius, radius)
	vmath.MulScalar(radius, radius, -2)
	vmath.Sqrt(radius, radius)
	vmath.SinCos(sine, angle, angle)
	vmath.Mul(dst[:pairs], radius, angle)
	rest := dst[pairs:]
	vmath.Mul(rest, radius[:len(rest)], sine[:len(rest)])
}

// draw returns a New tensor of float64 if that is asked for, and otherwise of float32.
func (d *distribution) draw(c *engine.Call, s *stream, t tensor.Type, shape []int) *tensor.Tensor {
	if t == tensor.Float64 {
		y := c.New(t, shape...)
		c.For(y.Len(), scalarCode, func(lo, hi int) {
			values := tensor.Data[float64](y)
			for i := lo; i < hi; i++ {
				values[i] = d.double(*s, i)
			}
		})
		return y
	}
	y := c.New(tensor.Float32, shape...)
	c.For((y.Len()+randomBlock-1)/randomBlock, 8*randomBlock, func(lo, hi int) {
		values := tensor.Data[float32](y)
		for first := lo * randomBlock; first < hi*randomBlock; first += randomBlock {
			d.singles(*s, values[first:min(first+randomBlock, len(values))], first)
		}
	})
	return y
}

func randomTensor(d *distribution) func(*engine.Node) engine.Plan {
	return func(n *engine.Node) engine.Plan {
		t, given := n.Type(0), []int(nil)
		if !n.Has(0) {
			n.Require("shape")
			t, given = tensor.Float32, n.Ints("shape")
		}
		t = n.ElementType("dtype", t)
		if t.Size() > 0 && !tensor.Floats.Has(t) {
			n.Refuse("with an output of type %v", t)
		}
		n.Result(t, 0)
		next := seeding(n)
		scale, shift := d.parameters(n)
		return func(c *engine.Call) {
			shape := given
			if c.Has(0) {
				shape = c.Shape(0)
			}
			y := d.draw(c, eachRun(c, next), t, shape)
			if scale != 1 || shift != 0 {
				Of(y).times(scale).plus(shift).Into(c, y)
			}
			c.Set(0, y)
		}
	}
}

func bernoulli(n *engine.Node) engine.Plan {
	n.Accept(tensor.Floats, 0)
	t, next := n.ElementType("dtype", n.Type(0)), seeding(n)
	n.Result(t, 0)
	return func(c *engine.Call) {
		chance := Of(c.Strided(0)).widened()
		drawn := uniform.draw(c, eachRun(c, next), chance.Type, chance.shape)
		c.Set(0, Of(drawn).Less(chance).Cast(t).Compute(c))
	}
}

func multinomial(n *engine.Node) engine.Plan {
	n.Accept(tensor.Floats, 0)
	t, samples, next := n.ElementType("dtype", tensor.Int32), n.Int("sample_size", 1), seeding(n)
	if !tensor.Indices.Has(t) {
		n.Refuse("with an output of type %v", t)
	}
	if samples < 0 {
		n.Refuse("with a negative sample_size")
	}
	n.Result(t, 0)
	return func(c *engine.Call) {
		shape := c.Shape(0)
		if len(shape) != 2 || shape[1] == 0 {
			tensor.Fail("the input has the shape %v, where [batch, classes] is needed, with some classes", shape)
		}
		classes, totals, picks := shape[1], c.New(tensor.Float64, shape...), c.New(tensor.Int64, shape[0], samples)
		Of(c.Strided(0)).Cast(tensor.Float64).Into(c, totals)
		row := func(i int) []float64 { return tensor.Data[float64](totals)[i*classes:][:classes] }
		c.For(shape[0], min(classes, 1<<20)*polynomial, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				accumulateWeights(row(i))
			}
		})
		s := eachRun(c, next)
		c.For(picks.Len(), scalarCode, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				sums := row(i / samples)
				class, _ := slices.BinarySearch(sums, (1-s.fraction(i))*sums[classes-1])
				tensor.Data[int64](picks)[i] = int64(min(class, classes-1))
			}
		})
		c.Set(0, Cast(c, picks, t))
	}
}

// accumulateWeights turns logits into the running sums of their weights.
func accumulateWeights(logits []float64) {
	vmath.SubScalar(logits, logits, slices.Max(logits))
	vmath.Exp(logits, logits)
	for i := 1; i < len(logits); i++ {
		logits[i] += logits[i-1]
	}
}

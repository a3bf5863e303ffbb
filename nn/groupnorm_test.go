package nn_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/nn"
)

// The promise for any input, and what ordinary ones must meet.
const groupNormBound, usualGroupNormBound = 5e-5, 1e-6

type imageShape struct{ images, pixels, groups, groupSize int }

func (s imageShape) channels() int { return s.groups * s.groupSize }

// fill returns a batch's values.
func (s imageShape) fill(value func(pixel, channel int) float64) []float32 {
	values := make([]float32, s.images*s.pixels*s.channels())
	for i := range values {
		values[i] = float32(value(i/s.channels()%s.pixels, i%s.channels()))
	}
	return values
}

// normalized is the norm in float64, with no gain or bias.
func (s imageShape) normalized(x []float32, eps float64) []float64 {
	z, count := make([]float64, len(x)), float64(s.pixels*s.groupSize)
	for group := range s.images * s.groups {
		first := group/s.groups*s.pixels*s.channels() + group%s.groups*s.groupSize
		each := func(f func(i int)) {
			for pixel := range s.pixels {
				for j := range s.groupSize {
					f(first + pixel*s.channels() + j)
				}
			}
		}
		var mean, variance float64
		each(func(i int) { mean += float64(x[i]) })
		mean /= count
		each(func(i int) { variance += (float64(x[i]) - mean) * (float64(x[i]) - mean) })
		deviation := math.Sqrt(variance/count + eps)
		each(func(i int) { z[i] = (float64(x[i]) - mean) / deviation })
	}
	return z
}

// expect holds the results of a call with no activation to the bound.
func (s imageShape) expect(t *testing.T, what string, got, x []float32, o nn.GroupNormOptions, bound float64) {
	t.Helper()
	for i, z := range s.normalized(x, float64(cmp.Or(o.Eps, 1e-5))) {
		gain, bias := 1.0, 0.0
		if o.Gain != nil {
			gain = float64(o.Gain[i%s.channels()])
		}
		if o.Bias != nil {
			bias = float64(o.Bias[i%s.channels()])
		}
		want, tolerance := z*gain+bias, bound*(1+math.Abs(z))*math.Abs(gain)+0x1p-23*math.Abs(bias)
		if math.IsNaN(want) != (got[i] != got[i]) || math.Abs(float64(got[i])-want) > tolerance {
			t.Fatalf("element %d of %s %+v is %v, want %v", i, what, s, got[i], want)
		}
	}
}

// check holds a batch to the definition, and to its own bits on every tier, on a pool, in place, with gaps and image by image.
func (s imageShape) check(t *testing.T, random *rand.Rand, pool *nn.Pool, values []float32, activation nn.Activation) {
	what, cols := fmt.Sprintf("%+v", s), s.channels()
	o := nn.GroupNormOptions{Images: s.images, Eps: pick[float32](random, 0, 1e-3), Slope: 0.25, Offset: 0.5, Min: -1, Max: 2}
	o.Gain, o.Bias = vectorOrNil(t, random, cols, random.IntN(4) > 0), vectorOrNil(t, random, cols, random.IntN(4) > 0)
	x, blank := laidOut(t, values, cols, 0), make([]float32, len(values))
	want := kt.SameOnEveryTier(t, what, func() []float32 {
		return written(t, laidOut(t, blank, cols, 0), func(dst matrix) { nn.GroupNorm(nil, dst, x, s.groups, o) })
	})
	s.expect(t, "the norm of", want, values, o, usualGroupNormBound)

	o.Activation = activation
	separateActivations[activation](want, want)
	inPlace := func(dst matrix) { nn.GroupNorm(pool, dst, dst, s.groups, o) }
	kt.Equal(t, what+" in place", written(t, x, inPlace), want)
	kt.Equal(t, what+" with gaps", written(t, laidOut(t, values, cols, 1+random.IntN(9)), inPlace), want)
	o.Images = 0
	kt.Equal(t, what+" by images", written(t, laidOut(t, blank, cols, random.IntN(2)), func(dst matrix) {
		for first := 0; first < x.Rows; first += s.pixels {
			nn.GroupNorm(pool, rowsOf(dst, first, first+s.pixels), rowsOf(x, first, first+s.pixels), s.groups, o)
		}
	}), want)
}

func TestGroupNorm(t *testing.T) {
	random, pools := kt.Random(), []*nn.Pool{newPool(t, 2), newPool(t, 7)}
	shapes := []imageShape{{1, 1, 1, 1}, {2, 133, 3, 1}, {1, 18, 2, 40}, {1, 2, 515, 2}}
	for range separateActivations {
		shapes = append(shapes, imageShape{1, 3, 19, 5})
	}
	for i := 0; i < 120 && !testing.Short(); i++ {
		s := imageShape{images: pick(random, 1, 1, 2, 3, 9), groups: pick(random, 1, 2, 3, 7, 32, 130)}
		s.groupSize = pick(random, 1, 1, 2, 4, 10, 20)
		s.pixels = 1 + random.IntN(1+pick(random, 300, 20_000, 300_000)/s.images/s.channels())
		shapes = append(shapes, s)
	}
	for i, s := range shapes {
		mean, slope := pick(random, 0, 0, 3, -1e4), pick(random, 0.0, 1)
		values := s.fill(func(_, channel int) float64 { return mean + slope*float64(channel%5) + random.NormFloat64() })
		s.check(t, random, pick(random, pools...), values, nn.Activation(i%len(separateActivations)))
	}
}

func TestGroupNormOnHardInputs(t *testing.T) {
	random := kt.Random()
	noise := random.NormFloat64
	spike := func(pixels int, level float64) func(pixel, _ int) float64 {
		return func(pixel, _ int) float64 {
			if pixel < pixels {
				return level
			}
			return 0.1
		}
	}
	inputs := []struct {
		name  string
		eps   float32
		value func(pixel, channel int) float64
	}{
		{"a mean of a million", 0, func(_, _ int) float64 { return 1e6 + noise() }},
		{"a spread below the last place", 1e-12, func(_, _ int) float64 { return 1e7 + 0.2*noise() }},
		{"a spike", 0, spike(1, 1e5)},
		{"a first block unlike the rest", 0, spike(16, 777.7)},
		{"a ramp", 0, func(pixel, _ int) float64 { return 0.37 * float64(pixel) }},
		{"distant channels", 0, func(_, channel int) float64 { return 1e5*float64(channel) + noise() }},
		{"squares that overflow", 0, func(_, _ int) float64 { return 1e37 * (2*random.Float64() - 1) }},
		{"squares that underflow", 1e-45, func(_, _ int) float64 { return 1e-22 * noise() }},
	}
	shapes := []imageShape{{1, 70, 2, 2}}
	if !testing.Short() {
		shapes = append(shapes, imageShape{1, 256, 64, 1}, imageShape{1, 3000, 16, 4}, imageShape{1, 1<<21 + 77, 1, 1})
	}
	pool := newPool(t, 3)
	for _, s := range shapes {
		for _, input := range inputs {
			values, o := s.fill(input.value), nn.GroupNormOptions{Eps: input.eps}
			x := matrix{Rows: s.pixels, Cols: s.channels(), Data: values}
			dst := zeros(x.Rows, x.Cols)
			nn.GroupNorm(pool, dst, x, s.groups, o)
			s.expect(t, input.name+" in", dst.Data, values, o, groupNormBound)
		}
	}
}

func TestGroupNormOfAConstantIsTheBias(t *testing.T) {
	bias := []float32{1, -2, 0.3}
	for _, value := range []float32{0, 0.1, -7e9, 1e30} {
		x := matrix{Rows: 77, Cols: 3, Data: slices.Repeat([]float32{value}, 77*3)}
		nn.InstanceNorm(nil, x, x, nn.GroupNormOptions{Bias: bias})
		kt.Equal(t, fmt.Sprint("the norm of ", value), x.Data, slices.Repeat(bias, 77))
	}
}

func TestGroupNormKeepsANaNToItsGroup(t *testing.T) {
	random, s := kt.Random(), imageShape{2, 35, 2, 2}
	for _, special := range []float32{nan, inf, -inf} {
		for _, at := range []int{0, 5, 35*4 - 1, 35*4 + 70} {
			values := kt.Ordinary[float32](random, 2*35*4)
			values[at] = special
			dst, o := zeros(70, 4), nn.GroupNormOptions{Images: 2}
			nn.GroupNorm(nil, dst, laidOut(t, values, 4, at%2), 2, o)
			s.expect(t, fmt.Sprint(special, " at ", at, " in"), dst.Data, values, o, usualGroupNormBound)
		}
	}
}

func TestGroupNormOfNothing(t *testing.T) {
	memory := []float32{7}
	nn.GroupNorm(nil, matrix{Cols: 1, Data: memory}, zeros(0, 1), 1, nn.GroupNormOptions{Images: 3})
	nn.InstanceNorm(nil, matrix{Rows: 5, Data: memory}, zeros(5, 0), nn.GroupNormOptions{})
	kt.Equal(t, "the memory", memory, []float32{7})
}

func TestGroupNormAllocatesNothing(t *testing.T) {
	x, pool := zeros(4096/kt.Stride(256), 16), newPool(t, 2)
	for _, images := range []int{1, 8} {
		kt.NoAllocation(t, func() { nn.GroupNorm(pool, x, x, 4, nn.GroupNormOptions{Images: images}) })
	}
}

func TestGroupNormMisuse(t *testing.T) {
	all := zeros(8, 6)
	all.Data[0] = 7
	dst, x := rowsOf(all, 0, 4), zeros(4, 6)
	for words, o := range map[string]nn.GroupNormOptions{
		"Images is 3":           {Images: 3},
		"Images is -1":          {Images: -1},
		"Eps is -1":             {Eps: -1},
		"Eps is NaN":            {Eps: nan},
		"len(Gain) is 2":        {Gain: make([]float32, 2)},
		"len(Bias) is 7":        {Bias: make([]float32, 7)},
		"overlaps Gain":         {Gain: dst.Row(1)},
		"overlaps Bias":         {Bias: dst.Row(3)},
		"unknown Activation 99": {Activation: 99},
	} {
		kt.Panics(t, func() { nn.GroupNorm(nil, dst, x, 2, o) }, "nn.GroupNorm", words)
		kt.Panics(t, func() { nn.InstanceNorm(nil, dst, x, o) }, "nn.InstanceNorm", words)
	}
	var none nn.GroupNormOptions
	for _, groups := range []int{-2, 0, 4, 12} {
		kt.Panics(t, func() { nn.GroupNorm(nil, dst, x, groups, none) }, "nn.GroupNorm", fmt.Sprint("groups is ", groups), "6 columns")
	}
	kt.Panics(t, func() { nn.GroupNorm(nil, dst, zeros(5, 6), 2, none) }, "nn.GroupNorm", "dst is 4 x 6 but should be 5 x 6")
	kt.Panics(t, func() { nn.GroupNorm(nil, dst, rowsOf(all, 2, 6), 2, none) }, "nn.GroupNorm", "overlaps x")
	if all.Data[0] != 7 {
		t.Error("a call that panicked wrote to dst")
	}
}

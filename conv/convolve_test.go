package conv_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/conv"
	"github.com/hilo/hilo/internal/format"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/nn"
)

// A directLayer is the sizes of a call. The channels are those of one group.
type directLayer struct {
	window                  conv.Window
	images, groups, in, out int
}

func (l directLayer) kernel() (ky, kx int) {
	return explicit(l.window.Y).Kernel, explicit(l.window.X).Kernel
}

func signalOf(size, kernel, padding int) conv.Window {
	return conv.Window{X: conv.Axis{Size: size, Kernel: kernel, Before: padding, After: padding}}
}

// directOperands returns random operands of a layer.
func directOperands[W nn.Weight](t *testing.T, random *rand.Rand, l directLayer) (dst, x hilo.Matrix[float32], weights hilo.Matrix[W]) {
	ky, kx := l.kernel()
	return randomMatrix[float32](t, random, l.images*outputsOf(l.window), l.groups*l.out),
		randomMatrix[float32](t, random, l.images*pixelsOf(l.window), l.groups*l.in),
		randomMatrix[W](t, random, l.groups*l.out, l.in*ky*kx)
}

// checkDirect holds a layer to the definition. The tiers, a pool, one image alone, and random options must then agree to the bit.
func checkDirect[W nn.Weight](t *testing.T, random *rand.Rand, pool *nn.Pool, l directLayer) {
	t.Helper()
	dst, x, weights := directOperands[W](t, random, l)
	if random.IntN(4) == 0 && x.Rows > 0 && x.Cols > 0 {
		x.Row(random.IntN(x.Rows))[random.IntN(x.Cols)] = pick(random, nan, inf)
	}
	if random.IntN(6) == 0 && weights.Rows > 0 && weights.Cols > 0 {
		weights.Row(random.IntN(weights.Rows))[random.IntN(weights.Cols)] = format.Round[W](pick(random, math.NaN(), math.Inf(-1)))
	}
	ky, kx := l.kernel()
	f, what := conv.PackDirectly(weights, ky, kx, l.groups), fmt.Sprintf("%+v", l)
	run := func(p *nn.Pool, dst, x hilo.Matrix[float32], o conv.Options) []float32 {
		return written(t, dst, func(dst hilo.Matrix[float32]) { conv.Convolve(p, dst, x, f, l.window, o) })
	}
	sums := kt.SameOnEveryTier(t, what, func() []float32 { return run(nil, dst, x, conv.Options{}) })
	want, sizes := convolved(x, weights, l.window, l.images, l.groups)
	within(t, what, sums, want, sizes, 1e-6)

	o, finished := finishedAtRandom(t, random, dst, sums)
	kt.Equal(t, fmt.Sprint(what, " on a pool, with activation ", o.Activation), run(pool, dst, x, o), finished)
	if l.images > 1 {
		outputs, pixels := outputsOf(l.window), pixelsOf(l.window)
		alone := run(nil, rowsOf(dst, 0, outputs), rowsOf(x, pixels, 2*pixels), conv.Options{})
		kt.Equal(t, what+", the second image alone", alone, sums[outputs*dst.Cols:][:outputs*dst.Cols])
	}
}

// cheapActivations are those that a kernel applies itself.
var cheapActivations = []nn.Activation{nn.NoActivation, nn.WithReLU, nn.WithReLU6, nn.WithLeakyReLU, nn.WithHardSwish, nn.WithHardSigmoid}

// finishedAtRandom picks options, and takes the sums through them in separate steps.
func finishedAtRandom(t *testing.T, random *rand.Rand, old hilo.Matrix[float32], sums []float32) (o conv.Options, results []float32) {
	if random.IntN(3) > 0 {
		o.Bias = kt.Guarded(t, kt.Ordinary[float32](random, old.Cols), true)
	}
	if random.IntN(2) == 0 {
		o.Residual = randomMatrix[float32](t, random, old.Rows, old.Cols)
	}
	o.Slope, o.Offset = 0.25, 0.5
	o.Activation = pick(random, append(cheapActivations, nn.WithSiLU)...)
	o.Accumulate = random.IntN(3) == 0
	return o, finishedApart(o, old, sums)
}

// finishedApart takes the sums through the options in separate steps.
func finishedApart(o conv.Options, old hilo.Matrix[float32], sums []float32) []float32 {
	results := slices.Clone(sums)
	add := func(m hilo.Matrix[float32]) {
		for i := range m.Rows {
			for j, v := range m.Row(i) {
				results[i*m.Cols+j] += v
			}
		}
	}
	for i := 0; i < len(results) && o.Bias != nil; i++ {
		results[i] += o.Bias[i%old.Cols]
	}
	add(o.Residual)
	switch o.Activation {
	case nn.NoActivation:
	case nn.WithLeakyReLU:
		nn.LeakyReLU(results, results, o.Slope)
	case nn.WithHardSigmoid:
		nn.HardSigmoid(results, results, o.Slope, o.Offset)
	default:
		map[nn.Activation]func(dst, x []float32){
			nn.WithReLU: nn.ReLU, nn.WithReLU6: nn.ReLU6, nn.WithHardSwish: nn.HardSwish, nn.WithSiLU: nn.SiLU,
		}[o.Activation](results, results)
	}
	if o.Accumulate {
		add(old)
	}
	return results
}

func TestDirectOnRandomWindows(t *testing.T) {
	random, pool := kt.Random(), newPool(t, 3)
	for trial := range trials(12, 600) {
		l := directLayer{window: randomWindow(random, trials(5, 9), 4), images: pick(random, 0, 1, 1, 1, 2, 3)}
		l.groups, l.in, l.out = 1, random.IntN(7), random.IntN(trials(20, 90))
		if trial%2 == 0 {
			l.groups, l.in, l.out = 2+random.IntN(20), 1+random.IntN(5), pick(random, 1, 2, 3, 4, 5, 8, trials(7, 20))
		}
		pick(random, checkDirect[float32], checkDirect[float32], checkDirect[hilo.Float16], checkDirect[hilo.BFloat16])(t, random, pool, l)
	}
}

// These columns take every width of tile on each tier, whole and ragged, and the depths every number of single steps.
func TestDirectOnEveryTile(t *testing.T) {
	random := kt.Random()
	for rows := 1; rows <= 6; rows++ {
		for i, out := range []int{64 + 32, 16 + 11, 48 + 5, 15} {
			checkDirect[float32](t, random, nil, directLayer{signalOf(rows, 1, 0), 1, 1, 4 + (rows+i)%4, out})
		}
		checkDirect[float32](t, random, nil, directLayer{signalOf(rows, 1, 0), 1, 9, 4 + rows%4, 2})
		checkDirect[float32](t, random, nil, directLayer{signalOf(rows, 1, 0), 1, 19, 1, 2})
		checkDirect[float32](t, random, nil, directLayer{signalOf(rows+1, 2, 2), 1, 4, 4, 4})
	}
}

// Each width of tile has its own ending, and another if it can be ragged.
func TestDirectOnEveryEnding(t *testing.T) {
	random := kt.Random()
	for _, s := range []struct{ rows, groups, in, out int }{
		{1, 1, 1, 64 + 61}, {3, 1, 1, 32}, {4, 1, 1, 45}, {4, 1, 1, 48}, {4, 1, 1, 24},
		{6, 1, 1, 16}, {6, 1, 1, 15}, {2, 19, 1, 2}, {2, 4, 4, 4},
	} {
		l := directLayer{signalOf(s.rows, 1, 0), 1, s.groups, s.in, s.out}
		old, x, weights := directOperands[float32](t, random, l)
		f, dst := conv.PackDirectly(weights, 1, 1, s.groups), zeros(old.Rows, old.Cols)
		conv.Convolve(nil, dst, x, f, l.window, conv.Options{})
		sums, o := slices.Clone(dst.Data), conv.Options{Slope: 0.25, Offset: 0.5, Residual: old, Accumulate: true}
		for _, o.Activation = range cheapActivations {
			for _, o.Bias = range [][]float32{nil, old.Row(0)} {
				copy(dst.Data, sums)
				want := finishedApart(o, dst, sums)
				conv.Convolve(nil, dst, x, f, l.window, o)
				kt.Equal(t, fmt.Sprintf("%+v, activation %d", s, o.Activation), dst.Data, want)
			}
		}
	}
}

// A deep filter's sums pause between blocks of weights.
func TestDirectResumesEveryTile(t *testing.T) {
	random := kt.Random()
	layers := []directLayer{
		{signalOf(1, 1, 0), 1, 1, 513, 64 + 32}, {signalOf(4, 1, 0), 1, 1, 513, 40}, {signalOf(2, 1, 0), 1, 1, 513, 15},
		{signalOf(130, 129, 0), 1, 4, 4, 4}, {signalOf(258, 257, 0), 1, 9, 2, 1},
	}
	for rows := 2; rows <= 6 && !testing.Short(); rows++ {
		for _, out := range []int{64 + 48, 32, 24, 13} {
			layers = append(layers, directLayer{signalOf(2*rows+1, 1, 0), 1, 1, 1100, out})
			layers = append(layers, directLayer{signalOf(rows, 1, 0), 1, 1, 513, out})
		}
	}
	for _, l := range layers {
		checkDirect[float32](t, random, nil, l)
	}
}

func TestDirectAcrossBlocksAndBands(t *testing.T) {
	layers := []directLayer{{signalOf(3, 3, 1), 1, 1, 173, 19}, {signalOf(2, 1, 0), 1, 1, 2, 1100}, {signalOf(2100, 2, 1), 1, 1, 1, 2}}
	layers = append(layers, directLayer{signalOf(200, 1, 0), 2, 1, 1, 3}, directLayer{signalOf(7, 1, 0), 1, 1, 128, 3})
	if !testing.Short() {
		layers = append(layers,
			directLayer{square(7, 3, 1), 2, 1, 130, 150}, directLayer{square(30, 3, 2), 2, 1, 70, 90},
			directLayer{square(50, 7, 2), 4, 1, 3, 24}, directLayer{square(15, 1, 1), 2, 1, 600, 100},
			directLayer{square(9, 3, 1), 1, 3, 64, 70}, directLayer{square(13, 13, 1), 1, 40, 4, 4},
			directLayer{square(9, 3, 1), 1, 300, 1, 2}, directLayer{signalOf(300, 128, 64), 1, 2, 6, 40},
			directLayer{square(50, 3, 1), 1, 1, 2, 40})
	}
	random, pool := kt.Random(), newPool(t, 5)
	for _, l := range layers {
		if !testing.Short() {
			checkDirect[float32](t, random, pool, l)
		}
		checkDirect[hilo.BFloat16](t, random, pool, l)
	}
}

func TestConvolveByHand(t *testing.T) {
	x := matrixOf[float32](1, 1, 2, 3)
	for what, c := range map[string]struct {
		weights []float32
		axis    conv.Axis
		want    []float32
	}{
		"taps are not flipped":         {[]float32{1, 10}, conv.Axis{}, []float32{21, 32}},
		"padding on one side":          {[]float32{1, 10}, conv.Axis{After: 2}, []float32{21, 32, 3, 0}},
		"a dilation":                   {[]float32{1, 10}, conv.Axis{Dilation: 2, Before: 1}, []float32{20, 31}},
		"a kernel wider than x":        {[]float32{1, 10, 100, 1000}, conv.Axis{Before: 1}, []float32{3210}},
		"wider than the padded x":      {[]float32{1, 10, 100, 1000}, conv.Axis{}, nil},
		"Inf on the padding":           {[]float32{inf, 1}, conv.Axis{Before: 1, After: 1}, []float32{nan, inf, inf, inf}},
		"padding near the largest int": {[]float32{2}, conv.Axis{Before: math.MaxInt / 4, Stride: math.MaxInt/4 + 1}, []float32{0, 4}},
	} {
		c.axis.Size, c.axis.Kernel = 3, len(c.weights)
		f, dst := conv.Pack(matrixOf(len(c.weights), c.weights...), 1, len(c.weights), 1), zeros(len(c.want), 1)
		kt.OnEveryTier(func() {
			conv.Convolve(nil, dst, x, f, conv.Window{X: c.axis}, conv.Options{})
			kt.Equal(t, what, dst.Data, c.want)
		})
	}
}

func TestPointwiseHasTheBitsOfLinear(t *testing.T) {
	random, l := kt.Random(), directLayer{square(3, 1, 1), 2, 1, 21, 35}
	dst, x, weights := directOperands[hilo.Float16](t, random, l)
	inPlace := func(dst hilo.Matrix[float32]) conv.Options {
		return conv.Options{Residual: dst, Activation: nn.WithGELU, Accumulate: true}
	}
	got := written(t, dst, func(dst hilo.Matrix[float32]) {
		conv.Convolve(nil, dst, x, conv.Pack(weights, 1, 1, 1), l.window, inPlace(dst))
	})
	want := written(t, dst, func(dst hilo.Matrix[float32]) { nn.Linear(nil, dst, x, nn.Pack(weights), inPlace(dst)) })
	kt.Equal(t, "with dst as the residual", got, want)
}

// The scalar tiers of two architectures could differ, and each still match its own assembly.
func TestDirectSameBitsEverywhere(t *testing.T) {
	x, weights, dst := zeros(25, 20), zeros(20, 36), zeros(9, 20)
	for i := range weights.Data {
		x.Data[i%len(x.Data)], weights.Data[i] = float32(i*i%2003-900)/700, float32(i*i%1009-500)/300
	}
	f := conv.Pack(weights, 3, 3, 5)
	kt.Tiers(t, func(t *testing.T) {
		var sum kt.Checksum
		conv.Convolve(nil, dst, x, f, square(5, 3, 2), conv.Options{Bias: x.Row(3), Activation: nn.WithHardSwish})
		if sum.Add(dst.Data...); sum != 0xe0a970685e5547a {
			t.Errorf("the checksum is %#x", sum)
		}
	})
}

func TestConvolveAllocatesNothing(t *testing.T) {
	random, pool, l := kt.Random(), newPool(t, 2), directLayer{square(trials(4, 12), 3, 2), 1, 1, 8, 20}
	dst, x, weights := directOperands[hilo.Float16](t, random, l)
	f := conv.Pack(weights, 3, 3, 1)
	kt.NoAllocation(t, func() {
		conv.Convolve(pool, dst, x, f, l.window, conv.Options{Residual: dst, Activation: nn.WithSiLU, Accumulate: true})
	})
}

func TestConvolveMisuse(t *testing.T) {
	dst, x, w, none := zeros(4, 6), zeros(4, 2), square(2, 3, 1), conv.Options{}
	for i := range dst.Data {
		dst.Data[i] = 7
	}
	f, closed := conv.Pack(zeros(6, 18), 3, 3, 1), nn.NewPool(1)
	closed.Close()
	if out, in := f.Dims(); out != 6 || in != 2 {
		t.Errorf("Dims is %d x %d", out, in)
	}
	for words, call := range map[string]func(){
		"f is nil":                            func() { conv.Convolve(nil, dst, x, nil, w, none) },
		"not from Pack":                       func() { conv.Convolve(nil, dst, x, new(conv.Filter), w, none) },
		"x has 3 columns but should have 2":   func() { conv.Convolve(nil, dst, zeros(4, 3), f, w, none) },
		"dst has 5 columns but should have 6": func() { conv.Convolve(nil, dst.Slice(0, 4, 0, 5), x, f, w, none) },
		"x has 5 rows":                        func() { conv.Convolve(nil, dst, zeros(5, 2), f, w, none) },
		"should have 2 images":                func() { conv.Convolve(nil, dst, zeros(8, 2), f, w, none) },
		"kernel is 1 x 1 but should be 3 x 3": func() { conv.Convolve(nil, dst, x, f, square(2, 1, 1), none) },
		"overlaps x":                          func() { conv.Convolve(nil, dst, dst.Slice(0, 4, 0, 2), f, w, none) },
		"len(Bias) is 2":                      func() { conv.Convolve(nil, dst, x, f, w, conv.Options{Bias: x.Row(0)}) },
		"Residual is 4 x 2":                   func() { conv.Convolve(nil, dst, x, f, w, conv.Options{Residual: x}) },
		"closed":                              func() { conv.Convolve(closed, dst, x, f, w, none) },
	} {
		kt.Panics(t, call, "conv.Convolve", words)
	}
	kt.Equal(t, "dst after the panics", dst.Data, slices.Repeat([]float32{7}, 24))
	for words, call := range map[string]func(){
		"groups 0: the last three must be positive": func() { conv.Pack(dst, 1, 1, 0) },
		"2 x 2 and groups 1: a row must be whole":   func() { conv.Pack(dst, 2, 2, 1) },
		"a row must be whole":                       func() { conv.Pack(dst, math.MaxInt, 2, 1) },
		"whole groups":                              func() { conv.Pack(dst, 1, 1, 3) },
		"overflow":                                  func() { conv.Pack(zeros(0, 4), 1, 1, math.MaxInt/2) },
		"doesn't fit its data":                      func() { conv.Pack(hilo.Matrix[float32]{Rows: 1, Cols: 1}, 1, 1, 1) },
	} {
		kt.Panics(t, call, "conv.Pack", words)
	}
}

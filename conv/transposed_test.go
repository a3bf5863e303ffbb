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

// A transposedLayer is the sizes of a call. Its axes have no zero defaults, and the channels are those of one group.
type transposedLayer struct {
	window                  conv.TransposedWindow
	images, groups, in, out int
}

var onePixel = conv.TransposedAxis{Size: 1, Kernel: 1, Stride: 1, Dilation: 1}

// spread is the definition of a transposed convolution, in float64. It returns what convolved does.
func spread[W nn.Weight](image hilo.Matrix[float32], weights hilo.Matrix[W], l transposedLayer) (sums, sizes []float64) {
	y, x := l.window.Y, l.window.X
	height, width, taps, channels := y.Outputs(), x.Outputs(), y.Kernel*x.Kernel, l.groups*l.out
	sums, sizes = make([]float64, l.images*height*width*channels), make([]float64, l.images*height*width*channels)
	for pixel := range image.Rows {
		for tap := range taps {
			i := pixel/x.Size%y.Size*y.Stride + tap/x.Kernel*y.Dilation - y.Before
			j := pixel%x.Size*x.Stride + tap%x.Kernel*x.Dilation - x.Before
			if i < 0 || i >= height || j < 0 || j >= width {
				continue
			}
			output := (pixel/(y.Size*x.Size)*height+i)*width + j
			for in, v := range image.Row(pixel) {
				first, row := output*channels+in/l.in*l.out, weights.Row(in)
				for out := range l.out {
					product := float64(v) * format.Float64(row[out*taps+tap])
					sums[first+out] += product
					sizes[first+out] += math.Abs(product)
				}
			}
		}
	}
	return sums, sizes
}

// checkTransposed is checkDirect for a transposed layer.
func checkTransposed[W nn.Weight](t *testing.T, random *rand.Rand, pool *nn.Pool, l transposedLayer) {
	t.Helper()
	w := l.window
	outputs, pixels := w.Y.Outputs()*w.X.Outputs(), w.Y.Size*w.X.Size
	dst := randomMatrix[float32](t, random, l.images*outputs, l.groups*l.out)
	x := randomMatrix[float32](t, random, l.images*pixels, l.groups*l.in)
	weights := randomMatrix[W](t, random, l.groups*l.in, l.out*w.Y.Kernel*w.X.Kernel)
	// A wide layer always leaves some tiles, and never all, to direct sums.
	if (random.IntN(4) == 0 || l.in > 16) && x.Rows > 0 && x.Cols > 0 {
		x.Row(random.IntN(x.Rows))[random.IntN(x.Cols)] = pick(random, nan, inf)
	}
	if random.IntN(6) == 0 && l.in <= 16 && weights.Rows > 0 && weights.Cols > 0 {
		weights.Row(random.IntN(weights.Rows))[random.IntN(weights.Cols)] = format.Round[W](pick(random, math.NaN(), math.Inf(-1)))
	}
	f, what := conv.PackTransposed(weights, w, l.groups), fmt.Sprintf("%+v", l)
	run := func(p *nn.Pool, dst, x hilo.Matrix[float32], o conv.Options) []float32 {
		return written(t, dst, func(dst hilo.Matrix[float32]) { conv.ConvolveTransposed(p, dst, x, f, w, o) })
	}
	sums := kt.SameOnEveryTier(t, what, func() []float32 { return run(nil, dst, x, conv.Options{}) })
	want, sizes := spread(x, weights, l)
	within(t, what, sums, want, sizes, 1e-5)

	o, finished := finishedAtRandom(t, random, dst, sums)
	kt.Equal(t, fmt.Sprint(what, " on a pool, with activation ", o.Activation), run(pool, dst, x, o), finished)
	if l.images > 1 {
		alone := run(nil, rowsOf(dst, 0, outputs), rowsOf(x, pixels, 2*pixels), conv.Options{})
		kt.Equal(t, what+", the second image alone", alone, sums[outputs*dst.Cols:][:outputs*dst.Cols])
	}
}

func TestTransposedOnRandomWindows(t *testing.T) {
	random, pool := kt.Random(), newPool(t, 3)
	n := random.IntN
	axis := func(size int) conv.TransposedAxis {
		return conv.TransposedAxis{Size: n(size), Kernel: 1 + n(5), Stride: 1 + n(4), Dilation: 1 + n(4), Before: n(4), After: n(4), Extra: n(4)}
	}
	for range trials(6, 500) {
		l := transposedLayer{conv.TransposedWindow{Y: onePixel, X: axis(trials(4, 9))}, pick(random, 0, 1, 1, 1, 2), 1, n(6), n(trials(6, 30))}
		if n(3) > 0 {
			l.window.Y = axis(trials(3, 6))
		}
		if n(2) == 0 {
			l.groups, l.in, l.out = 2+n(trials(3, 20)), pick(random, 1, 1, 2, 3), pick(random, 1, 1, 2, 5)
		}
		pick(random, checkTransposed[float32], checkTransposed[hilo.Float16], checkTransposed[hilo.BFloat16])(t, random, pool, l)
	}
}

// These are large enough for Winograd's method.
func TestTransposedOnWideLayers(t *testing.T) {
	if testing.Short() {
		t.Skip("too large for -short")
	}
	random, pool := kt.Random(), newPool(t, 3)
	doubling := conv.TransposedAxis{Size: 12, Kernel: 4, Stride: 2, Dilation: 1, Before: 1, After: 1}
	uneven := conv.TransposedAxis{Size: 15, Kernel: 5, Stride: 2, Dilation: 3, Before: 2, Extra: 1}
	vocoder := conv.TransposedAxis{Size: 90, Kernel: 16, Stride: 8, Dilation: 1, Before: 4, After: 5}
	for _, w := range []conv.TransposedWindow{{Y: doubling, X: doubling}, {Y: doubling, X: uneven}, {Y: onePixel, X: vocoder}} {
		checkTransposed[float32](t, random, pool, transposedLayer{w, 2, 1, 64, 48})
		checkTransposed[hilo.Float16](t, random, pool, transposedLayer{w, 1, 1, 48, 32})
	}
}

func TestTransposedByHand(t *testing.T) {
	w, dst := conv.TransposedWindow{X: conv.TransposedAxis{Size: 1, Kernel: 2}}, zeros(2, 2)
	f := conv.PackTransposed(matrixOf[float32](2, 1, 2, 3, 4), w, 2)
	conv.ConvolveTransposed(nil, dst, matrixOf[float32](2, 1, 2), f, w, conv.Options{Bias: []float32{10, 20}})
	kt.Equal(t, "two groups", dst.Data, []float32{11, 26, 12, 28})

	const far = math.MaxInt / 4
	for what, c := range map[string]struct {
		axis conv.TransposedAxis
		want []float32
	}{
		"taps that overlap":               {conv.TransposedAxis{}, []float32{1, 12, 20}},
		"gaps and extra outputs":          {conv.TransposedAxis{Stride: 3, Extra: 1}, []float32{1, 10, 0, 2, 20, 0}},
		"extra outputs restore those cut": {conv.TransposedAxis{Stride: 2, Before: 1, After: 1, Extra: 1}, []float32{10, 2, 20}},
		"all cut off":                     {conv.TransposedAxis{Before: 2, After: 2}, nil},
		"a huge stride":                   {conv.TransposedAxis{Stride: far, Before: far - 1}, []float32{0, 2, 20}},
		"a huge dilation":                 {conv.TransposedAxis{Dilation: far, Before: far - 1}, []float32{0, 10, 20}},
	} {
		c.axis.Size, c.axis.Kernel = 2, 2
		w, dst := conv.TransposedWindow{X: c.axis}, zeros(c.axis.Outputs(), 1)
		conv.ConvolveTransposed(nil, dst, matrixOf[float32](1, 1, 2), conv.PackTransposed(matrixOf[float32](2, 1, 10), w, 1), w, conv.Options{})
		kt.Equal(t, what, dst.Data, c.want)
	}
}

func TestTransposedAllocatesNothing(t *testing.T) {
	pool, w := newPool(t, 2), conv.TransposedWindow{X: conv.TransposedAxis{Size: 3, Kernel: 2, Stride: 3}}
	dst, x, f := zeros(8, 4), zeros(3, 2), conv.PackTransposed(zeros(2, 8), w, 1)
	kt.NoAllocation(t, func() {
		conv.ConvolveTransposed(pool, dst, x, f, w, conv.Options{Residual: dst, Activation: nn.WithSiLU})
	})
}

func TestTransposedMisuse(t *testing.T) {
	type axis = conv.TransposedAxis
	along := func(a axis) conv.TransposedWindow { return conv.TransposedWindow{X: a} }
	dst, x, w, none := matrixOf(3, slices.Repeat([]float32{7}, 12)...), zeros(2, 2), along(axis{Size: 2, Kernel: 2, Stride: 2}), conv.Options{}
	f, closed := conv.PackTransposed(zeros(2, 6), w, 1), nn.NewPool(1)
	closed.Close()
	if out, in := f.Dims(); out != 3 || in != 2 {
		t.Errorf("Dims is %d x %d", out, in)
	}
	with := func(a axis) func() { return func() { conv.ConvolveTransposed(nil, dst, x, f, along(a), none) } }
	for words, call := range map[string]func(){
		"f is nil":                            func() { conv.ConvolveTransposed(nil, dst, x, nil, w, none) },
		"not from PackTransposed":             func() { conv.ConvolveTransposed(nil, dst, x, new(conv.TransposedFilter), w, none) },
		"x has 3 columns but should have 2":   func() { conv.ConvolveTransposed(nil, dst, zeros(2, 3), f, w, none) },
		"dst has 2 columns but should have 3": func() { conv.ConvolveTransposed(nil, dst.Slice(0, 4, 0, 2), x, f, w, none) },
		"should have 2 images":                func() { conv.ConvolveTransposed(nil, dst, zeros(4, 2), f, w, none) },
		"overlaps x":                          func() { conv.ConvolveTransposed(nil, dst, dst.Slice(0, 2, 0, 2), f, w, none) },
		"len(Bias) is 2":                      func() { conv.ConvolveTransposed(nil, dst, x, f, w, conv.Options{Bias: x.Row(0)}) },
		"closed":                              func() { conv.ConvolveTransposed(closed, dst, x, f, w, none) },
		"kernel is 1 x 3 but should be 1 x 2": with(axis{Size: 2, Kernel: 3}),
		"stride is 1 x 1 but should be 1 x 2": with(axis{Size: 2, Kernel: 2, Extra: 1}),
		"dilation is 1 x 2":                   with(axis{Size: 2, Kernel: 2, Stride: 2, Dilation: 2, After: 1}),
		"Extra -1":                            with(axis{Size: 2, Kernel: 2, Stride: 2, Extra: -1}),
		"no kernel":                           with(axis{Extra: 1}),
		"overflows an int: Size 5":            with(axis{Size: 5, Kernel: 2, Stride: math.MaxInt / 2}),
		"overflows an int: Size 2":            with(axis{Size: 2, Kernel: 2, Stride: 2, Extra: math.MaxInt - 3}),
	} {
		kt.Panics(t, call, "conv.ConvolveTransposed", words)
	}
	kt.Equal(t, "dst after the panics", dst.Data, slices.Repeat([]float32{7}, 12))
	for words, call := range map[string]func(){
		"must be positive":    func() { conv.PackTransposed(x, w, 0) },
		"a row must be whole": func() { conv.PackTransposed(dst, w, 1) },
		"whole groups":        func() { conv.PackTransposed(x, w, 3) },
		"overflow":            func() { conv.PackTransposed(zeros(0, 2), w, math.MaxInt/2) },
	} {
		kt.Panics(t, call, "conv.PackTransposed", words)
	}
}

// A stride of 2 doubles a signal. These taps make the new samples the means of their neighbours.
func ExampleConvolveTransposed() {
	w := conv.TransposedWindow{X: conv.TransposedAxis{Size: 3, Kernel: 3, Stride: 2, Before: 1, After: 1}}
	f := conv.PackTransposed(hilo.Matrix[float32]{Rows: 1, Cols: 3, Data: []float32{0.5, 1, 0.5}}, w, 1)
	x := hilo.Matrix[float32]{Rows: 3, Cols: 1, Data: []float32{2, 4, 8}}
	dst := hilo.Matrix[float32]{Rows: w.X.Outputs(), Cols: 1, Data: make([]float32, w.X.Outputs())}
	conv.ConvolveTransposed(nil, dst, x, f, w, conv.Options{})
	fmt.Println(dst.Data)
	// Output: [2 3 4 6 8]
}

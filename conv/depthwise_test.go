package conv_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/conv"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/nn"
)

// A causal layer, as in Mamba, pads only before its signal. Here one channel sums its last three values, and the other differences them.
func ExampleConvolve_depthwise() {
	const channels, taps, steps = 2, 3, 4
	f := conv.Pack(hilo.Matrix[float32]{Rows: channels, Cols: taps, Data: []float32{1, 1, 1, 0, -1, 1}}, 1, taps, channels)
	x := hilo.Matrix[float32]{Rows: steps, Cols: channels, Data: []float32{1, 10, 2, 20, 3, 40, 4, 80}}
	dst := hilo.Matrix[float32]{Rows: steps, Cols: channels, Data: make([]float32, steps*channels)}
	conv.Convolve(nil, dst, x, f, conv.Window{X: conv.Axis{Size: steps, Kernel: taps, Before: taps - 1}}, conv.Options{})
	fmt.Println(dst.Data)
	// Output: [1 10 3 10 6 20 9 40]
}

// checkDepthwise holds a layer to the definition. The tiers, a pool, one image alone, and random options must then agree to the bit.
func checkDepthwise[W nn.Weight](t *testing.T, random *rand.Rand, pool *nn.Pool, w conv.Window, images, channels int) {
	t.Helper()
	layer := directLayer{w, images, channels, 1, 1}
	dst, x, weights := directOperands[W](t, random, layer)
	if random.IntN(4) == 0 && x.Rows > 0 {
		x.Row(random.IntN(x.Rows))[random.IntN(channels)] = pick(random, nan, inf)
	}
	ky, kx := layer.kernel()
	f, what := conv.Pack(weights, ky, kx, channels), fmt.Sprintf("%+v", layer)
	sums := sameHoweverRun(t, what, pool, dst, x, images, func(p *nn.Pool, dst, x hilo.Matrix[float32]) {
		conv.Convolve(p, dst, x, f, w, conv.Options{})
	})
	want, sizes := convolved(x, weights, w, images, channels)
	within(t, what, sums, want, sizes, float64(ky*kx)*0x1p-24)

	o, finished := finishedAtRandom(t, random, dst, sums)
	got := written(t, dst, func(dst hilo.Matrix[float32]) { conv.Convolve(pool, dst, x, f, w, o) })
	kt.Equal(t, fmt.Sprint(what, " with activation ", o.Activation), got, finished)
}

func TestDepthwiseOnRandomWindows(t *testing.T) {
	random, pool := kt.Random(), newPool(t, 3)
	for range trials(10, 400) {
		check := pick(random, checkDepthwise[float32], checkDepthwise[float32], checkDepthwise[hilo.Float16], checkDepthwise[hilo.BFloat16])
		w := randomWindow(random, trials(7, 22), trials(3, 8))
		check(t, random, pool, w, pick(random, 0, 1, 1, 1, 2, 3), 2+random.IntN(trials(6, 70)))
	}
}

// These channels take every span of registers on each tier, and the kernels every length of pass, with and without padding.
func TestDepthwiseOnEveryTile(t *testing.T) {
	random := kt.Random()
	for _, width := range []int{8, 7, 4, 2, 1} {
		for taps := 1; taps <= 8; taps++ {
			channels := 32 + 16 + 8 + 4 + 1 + (width+taps)%3
			checkDepthwise[float32](t, random, nil, signalOf(width+taps-1, taps, 0), 1, channels)
			if !testing.Short() || taps%5 == 2 {
				w := conv.Window{X: conv.Axis{Size: width, Kernel: taps, Before: taps / 2, After: (taps - 1) / 2}}
				checkDepthwise[float32](t, random, nil, w, 1, channels)
			}
		}
	}
}

func TestDepthwiseAcrossBlocksAndTasks(t *testing.T) {
	if testing.Short() {
		t.Skip("takes no further path in the assembly")
	}
	signal := func(a conv.Axis) conv.Window { return conv.Window{X: a} }
	random, pool := kt.Random(), newPool(t, 5)
	for _, c := range []struct {
		window           conv.Window
		images, channels int
	}{
		{square(7, 3, 1), 2, 960}, {square(7, 7, 1), 1, 200}, {square(56, 3, 2), 2, 50},
		{square(30, 5, 2), 1, 150}, {square(20, 31, 1), 1, 40},
		{signal(conv.Axis{Size: 500, Kernel: 4, Before: 3}), 1, 700}, {signalOf(300, 31, 15), 2, 70}, {signalOf(3, 4, 1), 1, 20000},
		{signal(conv.Axis{Size: 700, Kernel: 3, Dilation: 32, Before: 64}), 1, 40}, {signalOf(9000, 9, 4), 1, 33},
		{signal(conv.Axis{Size: 900, Kernel: 20, Stride: 6, Dilation: 4, Before: 9}), 1, 20}, {signalOf(40003, 40000, 1), 1, 2},
	} {
		for range 2 { // Each draws other options.
			checkDepthwise[float32](t, random, pool, c.window, c.images, c.channels)
		}
	}
}

func TestDepthwiseByHand(t *testing.T) {
	const far = math.MaxInt / 4
	x := matrixOf[float32](2, 1, 10, 2, 20)
	for what, c := range map[string]struct {
		weights []float32
		axis    conv.Axis
		want    []float32
	}{
		"Inf on the padding":     {[]float32{inf, 1, 1, 1}, conv.Axis{Before: 1}, []float32{nan, 10, inf, 30}},
		"a huge stride":          {[]float32{1, 2, 3, 4}, conv.Axis{Before: far, Stride: far}, []float32{0, 0, 5, 110}},
		"a huge dilation":        {[]float32{1, 2, 3, 4}, conv.Axis{Before: far, Dilation: far}, []float32{2, 40, 4, 80}},
		"both, with no multiple": {[]float32{1, 2, 3, 4}, conv.Axis{After: far, Stride: far - 1, Dilation: far}, []float32{1, 30}},
	} {
		c.axis.Size, c.axis.Kernel = 2, 2
		f, dst := conv.Pack(matrixOf(2, c.weights...), 1, 2, 2), zeros(len(c.want)/2, 2)
		kt.OnEveryTier(func() {
			conv.Convolve(nil, dst, x, f, conv.Window{X: c.axis}, conv.Options{})
			kt.Equal(t, what, dst.Data, c.want)
		})
	}
}

func TestDepthwiseTakesDstAsItsResidual(t *testing.T) {
	random, l := kt.Random(), directLayer{signalOf(13, 3, 1), 1, 21, 1, 1}
	dst, x, weights := directOperands[float32](t, random, l)
	f := conv.Pack(weights, 1, 3, l.groups)
	for _, o := range []conv.Options{{Activation: nn.WithReLU}, {Activation: nn.WithGELU}, {Activation: nn.WithGELU, Accumulate: true}} {
		o.Residual = dst
		want := written(t, dst, func(copied hilo.Matrix[float32]) { conv.Convolve(nil, copied, x, f, l.window, o) })
		got := written(t, dst, func(copied hilo.Matrix[float32]) {
			o.Residual = copied
			conv.Convolve(nil, copied, x, f, l.window, o)
		})
		kt.Equal(t, fmt.Sprint("activation ", o.Activation), got, want)
	}
}

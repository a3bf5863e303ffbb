package conv_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/conv"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/nn"
)

// sumsBy returns the bare sums of a layer with a filter.
func sumsBy(f *conv.Filter, x hilo.Matrix[float32], l directLayer) []float32 {
	dst := zeros(l.images*outputsOf(l.window), l.out)
	conv.Convolve(nil, dst, x, f, l.window, conv.Options{})
	return dst.Data
}

func sameBits(a, b []float32) bool { return slices.Equal(hilo.View[uint32](a), hilo.View[uint32](b)) }

// checkWinograd is checkDirect for the method that Pack chooses. It reports whether that gave other bits than direct sums.
func checkWinograd[W nn.Weight](t *testing.T, random *rand.Rand, pool *nn.Pool, l directLayer) bool {
	t.Helper()
	dst, x, weights := directOperands[W](t, random, l)
	for random.IntN(3) == 0 && x.Rows > 0 {
		x.Row(random.IntN(x.Rows))[random.IntN(x.Cols)] = pick(random, nan, inf, 1e6, -1e30)
	}
	ky, kx := l.kernel()
	f, what := conv.Pack(weights, ky, kx, 1), fmt.Sprintf("%+v", l)
	run := func(p *nn.Pool, dst, x hilo.Matrix[float32], o conv.Options) []float32 {
		return written(t, dst, func(dst hilo.Matrix[float32]) { conv.Convolve(p, dst, x, f, l.window, o) })
	}
	sums := kt.SameOnEveryTier(t, what, func() []float32 { return run(nil, dst, x, conv.Options{}) })
	want, sizes := convolved(x, weights, l.window, l.images, 1)
	within(t, what, sums, want, sizes, 1e-5)

	o, finished := finishedAtRandom(t, random, dst, sums)
	kt.Equal(t, fmt.Sprint(what, " on a pool, with activation ", o.Activation), run(pool, dst, x, o), finished)
	if l.images > 1 {
		outputs, pixels := outputsOf(l.window), pixelsOf(l.window)
		alone := run(nil, rowsOf(dst, 0, outputs), rowsOf(x, pixels, 2*pixels), conv.Options{})
		kt.Equal(t, what+", the second image alone", alone, sums[outputs*dst.Cols:][:outputs*dst.Cols])
	}
	return !sameBits(sums, sumsBy(conv.PackDirectly(weights, ky, kx, 1), x, l))
}

func TestWinogradOnRandomWindows(t *testing.T) {
	if testing.Short() {
		t.Skip("the layers for which it pays are too large for -short")
	}
	random, pools, taken := kt.Random(), []*nn.Pool{newPool(t, 2), newPool(t, 7)}, 0
	const count = 70
	for range count {
		l := directLayer{randomWindow(random, 20, 5), pick(random, 1, 1, 2), 1, pick(random, 16, 32, 48), pick(random, 16, 32, 48)}
		for _, a := range []*conv.Axis{&l.window.Y, &l.window.X} {
			a.Size, a.Stride = a.Size+8*min(a.Size-1, 1), pick(random, 1, 1, 1, 1, 2)
			a.Size = max(a.Size, 0)
		}
		check := pick(random, checkWinograd[float32], checkWinograd[hilo.Float16], checkWinograd[hilo.BFloat16])
		if check(t, random, pick(random, pools...), l) {
			taken++
		}
	}
	if taken < count/5 {
		t.Errorf("only %d of %d layers took Winograd's method", taken, count)
	}
}

func TestWinogradTakesTheUsualLayers(t *testing.T) {
	dilated := conv.Window{X: conv.Axis{Size: 63, Kernel: 5, Dilation: 2, Before: 4, After: 4}}
	layers := []directLayer{{square(11, 3, 1), 1, 1, 16, 32}, {dilated, 1, 1, 32, 48}}
	if !testing.Short() {
		rows := conv.Window{Y: conv.Axis{Size: 19, Kernel: 1, Stride: 2, Before: 2}, X: signalOf(40, 7, 3).X}
		strided := conv.Window{X: conv.Axis{Size: 360, Kernel: 3, Stride: 2, Before: 1, After: 1}}
		layers = append(layers,
			directLayer{square(7, 3, 1), 3, 1, 144, 112}, directLayer{square(45, 3, 1), 1, 1, 16, 32}, directLayer{square(32, 3, 2), 1, 1, 64, 96},
			directLayer{square(12, 7, 1), 1, 1, 32, 32}, directLayer{signalOf(1000, 3, 1), 2, 1, 48, 48}, directLayer{strided, 1, 1, 256, 256},
			directLayer{rows, 1, 1, 64, 64}, directLayer{signalOf(100, 16, 0), 1, 1, 32, 32})
	}
	random, pool := kt.Random(), newPool(t, 3)
	for _, l := range layers {
		if !checkWinograd[float32](t, random, pool, l) {
			t.Errorf("%+v has the bits of direct sums", l)
		}
	}
}

// Each change leaves some outputs far smaller than what shares their tile.
func TestWinogradOnUnevenValues(t *testing.T) {
	scale := func(s []float32, step int, factor float32) {
		for i := 0; i < len(s); i += step {
			s[i] *= factor
		}
	}
	type change func(x, weights hilo.Matrix[float32], factor float32)
	changes := map[string]change{
		"one element":    func(x, _ hilo.Matrix[float32], factor float32) { x.Row(19)[0] = factor },
		"a corner":       func(x, _ hilo.Matrix[float32], factor float32) { x.Row(0)[0] = factor },
		"one pixel":      func(x, _ hilo.Matrix[float32], factor float32) { scale(x.Row(27), 1, factor) },
		"half the image": func(x, _ hilo.Matrix[float32], factor float32) { scale(x.Data[:26*x.Cols], 1, factor) },
		"all the image":  func(x, _ hilo.Matrix[float32], factor float32) { scale(x.Data, 1, factor) },
		"one weight":     func(_, w hilo.Matrix[float32], factor float32) { w.Row(17)[0] = factor },
		"one tap":        func(_, w hilo.Matrix[float32], factor float32) { scale(w.Row(3), w.Cols/32, factor) },
		"one output":     func(_, w hilo.Matrix[float32], factor float32) { scale(w.Row(3), 1, factor) },
		"the identity": func(_, w hilo.Matrix[float32], _ float32) {
			clear(w.Data)
			w.Data[w.Cols/32/2] = 1
		},
		"tiny pixels by huge weights": func(x, w hilo.Matrix[float32], _ float32) {
			scale(x.Data, 1, 1e-42)
			scale(w.Data, 1, 1e12)
		},
	}
	factors := []float32{0, 1e-30, 3, 15, 50, 120, 400, 1e3, 1e6, 1e30, 2e36, inf, nan}
	windows := []conv.Window{square(8, 3, 1), signalOf(64, 3, 1)}
	if testing.Short() {
		changes, factors, windows = map[string]change{"one pixel": changes["one pixel"]}, []float32{1e6}, windows[:1]
	}
	for _, w := range windows {
		for name, apply := range changes {
			for _, factor := range factors {
				random, l := kt.Random(), directLayer{w, 1, 1, 32, 32}
				ky, kx := l.kernel()
				x, weights := evenMatrix(random, 64, l.in), evenMatrix(random, l.out, l.in*ky*kx)
				apply(x, weights, factor)
				want, sizes := convolved(x, weights, w, 1, 1)
				within(t, fmt.Sprint(name, " by ", factor, ", ", ky, " x ", kx), sumsBy(conv.Pack(weights, ky, kx, 1), x, l), want, sizes, 1e-5)
			}
		}
	}
}

// evenMatrix is uniform between -1 and 1.
func evenMatrix(random *rand.Rand, rows, cols int) hilo.Matrix[float32] {
	m := zeros(rows, cols)
	for i := range m.Data {
		m.Data[i] = float32(random.IntN(1<<20)-1<<19) / (1 << 19)
	}
	return m
}

// Direct sums of these cancel at every other step, but the transforms would add them up.
func TestWinogradKeepsFiniteSumsFinite(t *testing.T) {
	l := directLayer{square(8, 3, 1), 1, 1, 16, 32}
	x, weights := zeros(64, l.in), zeros(l.out, 9*l.in)
	for i := range weights.Data {
		x.Data[i%len(x.Data)], weights.Data[i] = math.MaxFloat32, float32(i/9%2*2-1)
	}
	kt.Equal(t, "the sums", sumsBy(conv.Pack(weights, 3, 3, 1), x, l), make([]float32, 64*l.out))
}

func TestWinogradSameBitsEverywhere(t *testing.T) {
	random, l := kt.Random(), directLayer{square(8, 3, 1), 1, 1, 16, 32}
	x, weights := evenMatrix(random, 64, l.in), evenMatrix(random, l.out, 9*l.in)
	f := conv.Pack(weights, 3, 3, 1)
	kt.Tiers(t, func(t *testing.T) {
		var sum kt.Checksum
		if sum.Add(sumsBy(f, x, l)...); sum != 0xd3ad7447efc36ad8 {
			t.Errorf("the checksum is %#x", sum)
		}
	})
}

func TestWinogradAllocatesNothing(t *testing.T) {
	random, pool, w := kt.Random(), newPool(t, 2), square(8, 3, 1)
	x, dst, f := evenMatrix(random, 64, 16), zeros(64, 32), conv.Pack(evenMatrix(random, 32, 9*16), 3, 3, 1)
	x.Data[0] = nan // One tile is left to direct sums.
	kt.NoAllocation(t, func() { conv.Convolve(pool, dst, x, f, w, conv.Options{Residual: dst, Activation: nn.WithSiLU}) })
}

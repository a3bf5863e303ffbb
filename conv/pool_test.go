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

func ExampleMaxPool() {
	x := hilo.Matrix[float32]{Rows: 2 * 4, Cols: 1, Data: []float32{
		1, 5, 2, 0,
		3, 4, -7, 8,
	}}
	w := conv.Window{Y: conv.Axis{Size: 2, Kernel: 2, Stride: 2}, X: conv.Axis{Size: 4, Kernel: 2, Stride: 2}}
	dst := hilo.Matrix[float32]{Rows: w.Y.Outputs() * w.X.Outputs(), Cols: 1, Data: make([]float32, 2)}
	conv.MaxPool(nil, dst, x, w)
	fmt.Println(dst.Data)
	// Output: [5 8]
}

// A window of the whole image gives one row for each image, as a classifier's last layer wants.
func ExampleMeanPool() {
	const height, width, channels = 2, 2, 2
	x := hilo.Matrix[float32]{Rows: height * width, Cols: channels, Data: []float32{1, 10, 2, 20, 3, 30, 4, 40}}
	dst := hilo.Matrix[float32]{Rows: 1, Cols: channels, Data: make([]float32, channels)}
	whole := conv.Window{Y: conv.Axis{Size: height, Kernel: height}, X: conv.Axis{Size: width, Kernel: width}}
	conv.MeanPool(nil, dst, x, whole, conv.MeanPoolOptions{})
	fmt.Println(dst.Data)
	// Output: [2.5 25]
}

func wholeImage(height, width int) conv.Window {
	return conv.Window{Y: conv.Axis{Size: height, Kernel: height}, X: conv.Axis{Size: width, Kernel: width}}
}

func maxPool(w conv.Window) imageFunction {
	return func(p *nn.Pool, dst, x hilo.Matrix[float32]) { conv.MaxPool(p, dst, x, w) }
}

func meanPool(w conv.Window, countPadding bool) imageFunction {
	return func(p *nn.Pool, dst, x hilo.Matrix[float32]) {
		conv.MeanPool(p, dst, x, w, conv.MeanPoolOptions{CountPadding: countPadding})
	}
}

// paddedTaps counts the taps of an output that are not past the padding.
func paddedTaps(a conv.Axis, output int) (taps int) {
	a = explicit(a)
	for tap := range a.Kernel {
		if output*a.Stride+tap*a.Dilation < a.Before+a.Size+a.After {
			taps++
		}
	}
	return taps
}

// pooled is the definition of pooling. The sizes are the means of the magnitudes.
func pooled(x hilo.Matrix[float32], w conv.Window, images int, countPadding bool) (maxima []float32, means, sizes []float64) {
	height, width := w.Y.Outputs(), w.X.Outputs()
	eachWindow(w, images, func(output int, rows []int) {
		for c := range x.Cols {
			largest, sum, size, count := -inf, 0.0, 0.0, 0
			for _, row := range rows {
				if row != padding {
					v := x.Data[row*x.Stride+c]
					largest, sum, size, count = max(largest, v), sum+float64(v), size+math.Abs(float64(v)), count+1
				}
			}
			if countPadding {
				count = paddedTaps(w.Y, output/width%height) * paddedTaps(w.X, output%width)
			}
			maxima, means, sizes = append(maxima, largest), append(means, sum/float64(count)), append(sizes, size/float64(count))
		}
	})
	return maxima, means, sizes
}

// checkPooling takes the bound of a mean in units of 2^-24.
func checkPooling(t *testing.T, random *rand.Rand, pool *nn.Pool, w conv.Window, images, channels, bound int) {
	t.Helper()
	dst := randomMatrix[float32](t, random, images*outputsOf(w), channels)
	x := randomMatrix[float32](t, random, images*pixelsOf(w), channels)
	if random.IntN(4) == 0 && x.Rows > 0 && channels > 0 {
		x.Row(random.IntN(x.Rows))[random.IntN(channels)] = pick(random, nan, -nan, inf, -inf)
	}
	what, countPadding := fmt.Sprintf("%+v on %d images of %d channels", w, images, channels), random.IntN(2) == 0
	maxima, means, sizes := pooled(x, w, images, countPadding)
	kt.Equal(t, "maxima of "+what, sameHoweverRun(t, "maxima of "+what, pool, dst, x, images, maxPool(w)), maxima)
	got := sameHoweverRun(t, "means of "+what, pool, dst, x, images, meanPool(w, countPadding))
	within(t, "means of "+what, got, means, sizes, float64(bound)*0x1p-24)

	compact := zeros(x.Rows, x.Cols)
	for i := range x.Rows {
		copy(compact.Row(i), x.Row(i))
	}
	again := zeros(dst.Rows, dst.Cols)
	meanPool(w, countPadding)(nil, again, compact)
	kt.Equal(t, "means of "+what+", with no gaps between rows", again.Data, got)
}

func TestPoolingOnRandomWindows(t *testing.T) {
	random, pool := kt.Random(), newPool(t, 3)
	for range trials(12, 400) {
		w, channels := randomWindow(random, trials(6, 20), trials(4, 7)), pick(random, 1, 3, random.IntN(9), random.IntN(trials(9, 90)))
		if random.IntN(3) == 0 {
			common := pick(random, commonSquares()...).X
			w.Y.Kernel, w.X.Kernel, w.X.Stride, w.X.Dilation = common.Kernel, common.Kernel, common.Stride, 1
		}
		checkPooling(t, random, pool, w, pick(random, 0, 1, 1, 1, 2, 3), channels, explicit(w.Y).Kernel*explicit(w.X).Kernel+1)
	}
}

// everySpan is channels that take each tier through all its widths of step, and a part of a register.
const everySpan = 64 + 16 + 8 + 4 + 3

// commonSquares have kernels of their own. Each has two outputs.
func commonSquares() (windows []conv.Window) {
	for _, shape := range [][2]int{{2, 2}, {3, 2}, {3, 1}} {
		y := conv.Axis{Size: shape[0], Kernel: shape[0], Stride: shape[1]}
		x := conv.Axis{Size: shape[0] + shape[1], Kernel: shape[0], Stride: shape[1]}
		windows = append(windows, conv.Window{Y: y, X: x})
	}
	return windows
}

func TestPoolingInPieces(t *testing.T) {
	type shape struct {
		window           conv.Window
		images, channels int
	}
	shapes := []shape{{signalOf(2, 2, 1), 1, everySpan}, {signalOf(258, 258, 0), 1, 3}, {signalOf(257, 258, 1), 1, 1}}
	for _, w := range commonSquares() {
		shapes = append(shapes, shape{w, 1, everySpan})
	}
	if !testing.Short() {
		strided := conv.Window{X: conv.Axis{Size: 9001, Kernel: 3, Stride: 2, Before: 1, Ceil: true}}
		dilated := conv.Axis{Size: 45, Kernel: 20, Dilation: 2, Before: 1}
		shapes = append(shapes, shape{square(56, 3, 2), 2, 150}, shape{square(20, 13, 1), 1, 150}, shape{square(150, 5, 1), 1, 33},
			shape{strided, 2, 3}, shape{signalOf(200000, 2, 0), 1, 1}, shape{square(3, 3, 1), 1, 20000}, shape{square(300, 290, 100), 1, 2},
			shape{conv.Window{Y: dilated, X: dilated}, 1, 9}, shape{signalOf(0, 1, 1), 1, 140000})
	}
	random, pool := kt.Random(), newPool(t, 5)
	for _, s := range shapes {
		checkPooling(t, random, pool, s.window, s.images, s.channels, explicit(s.window.Y).Kernel*s.window.X.Kernel+1)
	}
}

func TestGlobalPooling(t *testing.T) {
	shapes := [][4]int{{1, 5, 13, 2}, {2, 1, 301, 3}} // images, height, width and channels
	if !testing.Short() {
		shapes = append(shapes, [4]int{3, 7, 7, 100}, [4]int{1, 14, 14, 2100}, [4]int{1, 111, 113, 32}, [4]int{11, 99, 101, 17},
			[4]int{1, 1, 2500001, 1}, [4]int{40, 9, 9, 50}, [4]int{2, 224, 224, 3})
	}
	random, pool := kt.Random(), newPool(t, 5)
	for _, s := range shapes {
		checkPooling(t, random, pool, wholeImage(s[1], s[2]), s[0], s[3], 70)
	}
}

// One chain of float32 additions would be off by a tenth here.
func TestGlobalMeanDoesNotDrift(t *testing.T) {
	side, dst := trials(50, 3000), zeros(1, 1)
	meanPool(wholeImage(side, side), false)(nil, dst, matrixOf(1, slices.Repeat([]float32{0.1}, side*side)...))
	within(t, "the mean", dst.Data, []float64{0.1}, []float64{0.1}, 10*0x1p-24)
}

// On x86, a NaN or a result of -0 takes a second pass.
func TestMaxPoolOnSpecialValues(t *testing.T) {
	random, windows := kt.Random(), append(commonSquares(), signalOf(3, 2, 0))
	if !testing.Short() {
		windows = append(windows, square(6, 5, 1), signalOf(300, 299, 0), wholeImage(30, 11))
	}
	for _, w := range windows {
		for kind := trials(5, 0); kind < 7; kind++ { // The last two are special values and zeros.
			x := matrixOf(everySpan, kt.Mixed[float32](random, kind, pixelsOf(w)*everySpan)...)
			x.Stride = everySpan
			maxima, _, _ := pooled(x, w, 1, false)
			what := fmt.Sprintf("kind %d on %+v", kind, w)
			kt.Equal(t, what, sameHoweverRun(t, what, nil, zeros(outputsOf(w), everySpan), x, 1, maxPool(w)), maxima)
		}
	}
	// A single NaN is seen under every tap.
	for _, w := range commonSquares() {
		for pixel := range pixelsOf(w) {
			x := patterned(pixelsOf(w), 8)
			x.Stride, x.Row(pixel)[pixel%8] = 8, -nan
			maxima, _, _ := pooled(x, w, 1, false)
			dst := zeros(2, 8)
			kt.OnEveryTier(func() {
				conv.MaxPool(nil, dst, x, w)
				kt.Equal(t, fmt.Sprint("a NaN in pixel ", pixel), dst.Data, maxima)
			})
		}
	}
	// One value among many runs of -0 must last through those that follow it.
	const pixels, channels = 70, 64 + 16 + 3
	for _, value := range []float32{0, nan} {
		x := matrixOf(channels, slices.Repeat([]float32{float32(math.Copysign(0, -1))}, pixels*channels)...)
		for c := range channels {
			x.Row(c % pixels)[c] = value
		}
		got := sameHoweverRun(t, "one value", nil, zeros(1, channels), x, 1, maxPool(wholeImage(1, pixels)))
		kt.Equal(t, "one value", got, slices.Repeat([]float32{value}, channels))
	}
}

func TestPoolingByHand(t *testing.T) {
	pairs := func(size, padding int) conv.Window {
		return conv.Window{X: conv.Axis{Size: size, Kernel: 2, Stride: 2, Before: padding, After: padding}}
	}
	rounded := conv.Window{X: conv.Axis{Size: 4, Kernel: 3, Stride: 2, Before: 1, After: 1, Ceil: true}}
	far := conv.Window{X: conv.Axis{Size: 2, Kernel: math.MaxInt / 4, Before: math.MaxInt/4 - 1}}
	for what, c := range map[string]struct {
		f       imageFunction
		x, want []float32
	}{
		"padding never wins":          {maxPool(pairs(3, 1)), []float32{-1, -2, -3}, []float32{-1, -2}},
		"a NaN wins":                  {maxPool(pairs(6, 0)), []float32{1, nan, nan, 2, -inf, -inf}, []float32{nan, nan, -inf}},
		"the maximum of padding":      {maxPool(pairs(2, 2)), []float32{1, 2}, []float32{-inf, 2, -inf}},
		"the mean of nothing":         {meanPool(pairs(2, 2), false), []float32{1, 2}, []float32{nan, 1.5, nan}},
		"the mean of padding":         {meanPool(pairs(2, 2), true), []float32{1, 2}, []float32{0, 1.5, 0}},
		"Ceil adds no padding":        {meanPool(rounded, true), []float32{3, 3, 3, 3}, []float32{2, 3, 1.5}},
		"a sum is divided":            {meanPool(wholeImage(1, 41), false), slices.Repeat([]float32{1}, 41), []float32{1}},
		"a kernel wider than x":       {maxPool(pairs(1, 0)), []float32{1}, nil},
		"a kernel near the int's end": {meanPool(far, false), []float32{1, 2}, []float32{1, 1.5}},
	} {
		dst := zeros(len(c.want), 1)
		kt.OnEveryTier(func() {
			c.f(nil, dst, matrixOf(1, c.x...))
			kt.Equal(t, what, dst.Data, c.want)
		})
	}
}

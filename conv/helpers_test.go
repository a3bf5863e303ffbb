package conv_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/conv"
	"github.com/hilo/hilo/internal/format"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/internal/tuning"
	"github.com/hilo/hilo/nn"
)

var nan, inf = float32(math.NaN()), float32(math.Inf(1))

func pick[T any](random *rand.Rand, options ...T) T { return options[random.IntN(len(options))] }

func newPool(t *testing.T, workers int) *nn.Pool { return (*nn.Pool)(kt.Pool(t, workers)) }

// trials is how many random cases a test takes: fewer under -short, which emulators use.
func trials(short, full int) int {
	if testing.Short() {
		return short
	}
	return full
}

// matrixOf is a matrix of those values, cols to a row.
func matrixOf[T any](cols int, values ...T) hilo.Matrix[T] {
	return hilo.Matrix[T]{Rows: len(values) / cols, Cols: cols, Data: values}
}

func zeros(rows, cols int) hilo.Matrix[float32] {
	return hilo.Matrix[float32]{Rows: rows, Cols: cols, Data: make([]float32, rows*cols)}
}

func rowsOf[T any](m hilo.Matrix[T], first, end int) hilo.Matrix[T] {
	return m.Slice(first, end, 0, m.Cols)
}

// randomMatrix often has a gap of NaNs between its rows. It has a guard page right after the last or before the first.
func randomMatrix[W nn.Weight](t *testing.T, random *rand.Rand, rows, cols int) hilo.Matrix[W] {
	m := hilo.Matrix[W]{Rows: rows, Cols: cols, Stride: cols + random.IntN(2)*random.IntN(9)}
	m.Data = kt.Ordinary[W](random, max((rows-1)*m.Stride+cols, 0))
	for gap := cols; gap < len(m.Data) && m.Stride > cols; gap += m.Stride {
		for i := range m.Stride - cols {
			m.Data[gap+i] = format.Round[W](math.NaN())
		}
	}
	m.Data = kt.Guarded(t, m.Data, random.IntN(4) > 0)
	return m
}

// written runs f on a guarded copy of a randomMatrix, checks that the gaps between rows are intact, and returns the rows.
func written(t *testing.T, dst hilo.Matrix[float32], f func(dst hilo.Matrix[float32])) []float32 {
	t.Helper()
	dst.Data = kt.Guarded(t, dst.Data, true)
	f(dst)
	elements := make([]float32, 0, dst.Rows*dst.Cols)
	for i := range dst.Rows {
		elements = append(elements, dst.Row(i)...)
	}
	for gap := dst.Cols; gap < len(dst.Data) && dst.Stride > dst.Cols; gap += dst.Stride {
		for i, v := range dst.Data[gap:][:dst.Stride-dst.Cols] {
			if v == v {
				t.Fatalf("element %d, between rows, was written", gap+i)
			}
		}
	}
	return elements
}

// randomAxis has up to so many pixels and taps. Now and then it has no pixels, no outputs, or windows that are all padding.
func randomAxis(random *rand.Rand, size, kernel int) conv.Axis {
	a := conv.Axis{
		Size:     1 + random.IntN(size),
		Kernel:   1 + random.IntN(kernel),
		Stride:   pick(random, 0, 1, 1, 2, 2, 3),
		Dilation: pick(random, 0, 1, 1, 1, 2, 3),
		Ceil:     random.IntN(8) == 0,
	}
	span := (a.Kernel-1)*max(a.Dilation, 1) + 1
	switch random.IntN(4) {
	case 0:
	case 1:
		a.Before, a.After = random.IntN(span+2), random.IntN(span+2)
	default:
		a.Before, a.After = span/2, span/2
	}
	if random.IntN(40) == 0 {
		a.Size = 0
	}
	return a
}

// randomWindow is in one dimension a quarter of the time, with a longer signal.
func randomWindow(random *rand.Rand, size, kernel int) conv.Window {
	if random.IntN(4) == 0 {
		return conv.Window{Y: conv.Axis{Size: 1, Kernel: 1}, X: randomAxis(random, 4*size, 2*kernel)}
	}
	return conv.Window{Y: randomAxis(random, size, kernel), X: randomAxis(random, size, kernel)}
}

// square is a window over a square image, padded by half its kernel.
func square(size, kernel, stride int) conv.Window {
	a := conv.Axis{Size: size, Kernel: kernel, Stride: stride, Before: kernel / 2, After: kernel / 2}
	return conv.Window{Y: a, X: a}
}

// explicit spells out the defaults of a.
func explicit(a conv.Axis) conv.Axis {
	if a == (conv.Axis{}) {
		a.Size, a.Kernel = 1, 1
	}
	a.Stride, a.Dilation = max(a.Stride, 1), max(a.Dilation, 1)
	return a
}

// pixelsOf and outputsOf are the rows that one image takes, in the source and in the destination.
func pixelsOf(w conv.Window) int  { return explicit(w.Y).Size * explicit(w.X).Size }
func outputsOf(w conv.Window) int { return w.Y.Outputs() * w.X.Outputs() }

// padding stands for the row of a tap that lies outside the image.
const padding = -1

// eachWindow calls f for each row of the destination in turn, with the source's row under each tap, kernel row by kernel row.
func eachWindow(w conv.Window, images int, f func(output int, rows []int)) {
	y, x := explicit(w.Y), explicit(w.X)
	height, width := y.Outputs(), x.Outputs()
	rows := make([]int, y.Kernel*x.Kernel)
	for output := range images * height * width {
		image, top, left := output/(height*width), output/width%height*y.Stride-y.Before, output%width*x.Stride-x.Before
		for tap := range rows {
			i, j := top+tap/x.Kernel*y.Dilation, left+tap%x.Kernel*x.Dilation
			rows[tap] = (image*y.Size+i)*x.Size + j
			if i < 0 || i >= y.Size || j < 0 || j >= x.Size {
				rows[tap] = padding
			}
		}
		f(output, rows)
	}
}

// convolved is the definition of a convolution, in float64, with padding as zeros that are multiplied like any pixel.
// For each element of the result, it also returns the sum of the products' magnitudes, which scales the rounding error.
func convolved[W nn.Weight](x hilo.Matrix[float32], weights hilo.Matrix[W], w conv.Window, images, groups int) (sums, sizes []float64) {
	in, out := x.Cols/groups, weights.Rows/groups
	wide := make([][]float64, weights.Rows)
	for o := range wide {
		for _, weight := range weights.Row(o) {
			wide[o] = append(wide[o], format.Float64(weight))
		}
	}
	blank := make([]float32, x.Cols)
	eachWindow(w, images, func(_ int, rows []int) {
		for o := range wide {
			var sum, size float64
			for tap, row := range rows {
				pixel := blank
				if row != padding {
					pixel = x.Row(row)
				}
				for c, v := range pixel[o/out*in:][:in] {
					product := float64(v) * wide[o][c*len(rows)+tap]
					sum, size = sum+product, size+math.Abs(product)
				}
			}
			sums, sizes = append(sums, sum), append(sizes, size)
		}
	})
	return sums, sizes
}

// within fails t unless each element is what it should be, to tolerance times its size. NaNs and infinities must match.
func within(t *testing.T, what string, got []float32, want, sizes []float64, tolerance float64) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%s: %d elements, want %d", what, len(got), len(want))
	}
	for i, w := range want {
		g := float64(got[i])
		if g == w || math.IsNaN(g) && math.IsNaN(w) {
			continue
		}
		if math.IsInf(w, 0) || !(math.Abs(g-w) <= tolerance*sizes[i]+math.SmallestNonzeroFloat32) {
			t.Fatalf("%s: element %d is %v, want %v", what, i, g, w)
		}
	}
}

// sameHoweverRun returns what f writes to dst, which must have the same bits
// on every tier, on the pool, with prefetches, and for the last image alone.
func sameHoweverRun(t *testing.T, what string, pool *nn.Pool, dst, x hilo.Matrix[float32], images int, f imageFunction) []float32 {
	t.Helper()
	run := func(p *nn.Pool, dst, x hilo.Matrix[float32]) []float32 {
		return written(t, dst, func(dst hilo.Matrix[float32]) { f(p, dst, x) })
	}
	results := kt.SameOnEveryTier(t, what, func() []float32 { return run(nil, dst, x) })
	if pool != nil {
		kt.Equal(t, what+" on a pool", run(pool, dst, x), results)
	}
	kt.Equal(t, what+" with prefetches", prefetching(func() []float32 { return run(nil, dst, x) }), results)
	if images > 1 {
		alone := run(pool, rowsOf(dst, 0, dst.Rows/images), rowsOf(x, x.Rows-x.Rows/images, x.Rows))
		kt.Equal(t, what+", the last image alone", alone, results[len(results)-len(alone):])
	}
	return results
}

// prefetching has f treat every image as too large for the caches.
func prefetching(f func() []float32) []float32 {
	defer func(usual int) { tuning.Cached = usual }(tuning.Cached)
	tuning.Cached = 0
	return f()
}

type imageFunction func(p *nn.Pool, dst, x hilo.Matrix[float32])

// patterned has values that Python and every architecture compute alike.
func patterned(rows, cols int) hilo.Matrix[float32] {
	m := zeros(rows, cols)
	for i := range m.Data {
		m.Data[i] = float32(i%101*(i%101)*7%101-50) / 7
	}
	return m
}

package conv_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/conv"
	ct "github.com/hilo/hilo/internal/codetest"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/internal/tier"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/quant"
)

// A byteLayer has so many inputs and outputs in each group.
type byteLayer struct {
	window                  conv.Window
	images, groups, in, out int
}

// checkBytes holds a layer to the definition, in int64.
func checkBytes[X, W quant.Byte](t *testing.T, random *rand.Rand, pool *nn.Pool, l byteLayer) {
	ky, kx := explicit(l.window.Y).Kernel, explicit(l.window.X).Kernel
	rows, cols := l.images*outputsOf(l.window), l.groups*l.out
	x, w := ct.Matrix[X](t, random, l.images*pixelsOf(l.window), l.groups*l.in), ct.Matrix[W](t, random, cols, l.in*ky*kx)
	qx, qw := quant.Affine[X]{}, quant.Affine[W]{}
	qx.Scales, qx.ZeroPoints = ct.Affine[X](t, random, 1)
	qw.Scales, qw.ZeroPoints = ct.Affine[W](t, random, cols)

	var sums []int32
	var scaled []float32
	xScale, xZero := ct.AffineAt(qx.Scales, qx.ZeroPoints, 0)
	eachWindow(l.window, l.images, func(_ int, pixels []int) {
		for o := range cols {
			wScale, wZero := ct.AffineAt(qw.Scales, qw.ZeroPoints, o)
			var sum int64
			for tap, pixel := range pixels {
				for c := 0; c < l.in && pixel != padding; c++ {
					sum += (int64(x.Data[pixel*x.Stride+o/l.out*l.in+c]) - xZero) * (int64(w.Data[o*w.Stride+c*len(pixels)+tap]) - wZero)
				}
			}
			sums, scaled = append(sums, int32(sum)), append(scaled, float32(sum)*(xScale*wScale))
		}
	})
	old := randomMatrix[float32](t, random, rows, cols)
	o, want := finishedAtRandom(t, random, old, scaled)
	kt.OnEveryTier(func() {
		what, f := fmt.Sprintf("%+v, %T by %T on %v", l, X(0), W(0), tier.Active), conv.PackBytes(w, qw, ky, kx, l.groups)
		ct.Equal(t, what, ct.Written(t, random, rows, cols, func(dst hilo.Matrix[int32]) {
			conv.ConvolveBytes(pool, dst, x, qx, f, l.window, conv.Options{})
		}), sums)
		kt.Equal(t, what, written(t, old, func(dst hilo.Matrix[float32]) { conv.ConvolveBytes(pool, dst, x, qx, f, l.window, o) }), want)
	})
}

func checkByteLayers(t *testing.T, random *rand.Rand, layers []byteLayer) {
	pools := []*nn.Pool{nil, newPool(t, 2), newPool(t, 5)}
	checks := []func(*testing.T, *rand.Rand, *nn.Pool, byteLayer){
		checkBytes[uint8, int8], checkBytes[int8, int8], checkBytes[uint8, uint8], checkBytes[int8, uint8],
	}
	for i, l := range layers {
		checks[i%len(checks)](t, random, pools[i%len(pools)], l)
	}
}

// CI runs tests named Quantized for each extension.
func TestQuantizedConvolution(t *testing.T) {
	random := kt.Random()
	layers := []byteLayer{
		{square(8, 3, 2), 1, 1, 3, 16}, // a first layer
		{square(3, 1, 1), 2, 2, 5, 17}, // read where it lies
		{square(3, 3, 1), 1, 1, 90, 2}, // two slabs, cut within a tap
		{square(3, 3, 1), 1, 6, 2, 4},  // groups that are joined
		{square(3, 3, 1), 1, 8, 1, 2},  // depthwise, with a multiplier
		{square(2, 3, 1), 1, 1, 0, 3},
		{square(2, 3, 1), 1, 2, 3, 0},
		{square(2, 3, 1), 0, 1, 3, 3},
		{conv.Window{X: conv.Axis{Kernel: 2, After: 3}}, 2, 1, 3, 3}, // only padding
		{conv.Window{X: conv.Axis{Size: 2, Kernel: 5}}, 2, 1, 3, 3},  // no outputs
		{conv.Window{X: conv.Axis{Size: 2, Kernel: 1, After: 1}}, 2, 1, 40, 3},
	}
	for range trials(8, 500) {
		groups, size := pick(random, 1, 1, 1, 2, 3, 4, 8), trials(5, 12)
		in, out := pick(random, 1, 2, 3, 4, 7, 16, 33), pick(random, 1, 2, 5, 16, 24)
		layers = append(layers, byteLayer{randomWindow(random, size, 3), 1 + random.IntN(2), groups, in/groups + 1, out})
	}
	if !testing.Short() {
		layers = append(layers, byteLayer{square(14, 3, 1), 2, 1, 200, 70}, byteLayer{square(40, 7, 2), 1, 1, 3, 64},
			byteLayer{square(5, 3, 2), 1, 2, 100, 530}, byteLayer{square(20, 17, 1), 1, 3, 1, 1})
	}
	checkByteLayers(t, random, layers)
}

func TestQuantizedDepthwise(t *testing.T) {
	random := kt.Random()
	layers := []byteLayer{
		{square(3, 3, 1), 1, 255, 1, 1}, // every width of tile, for both signs
		{square(3, 2, 2), 1, 255, 1, 1},
		{square(7, 3, 1), 2, 5, 1, 1},
		{square(2, 3, 1), 0, 4, 1, 1},
		{conv.Window{X: conv.Axis{Kernel: 3, After: 4}}, 2, 19, 1, 1},
	}
	for range trials(8, 500) {
		channels := 1 + random.IntN(trials(20, 80))
		layers = append(layers, byteLayer{randomWindow(random, trials(5, 12), 4), 1 + random.IntN(2), channels, 1, 1})
	}
	if !testing.Short() {
		layers = append(layers, byteLayer{square(7, 3, 1), 1, 2100, 1, 1}, byteLayer{square(130, 5, 1), 1, 8, 1, 1},
			byteLayer{square(20, 16, 1), 1, 9, 1, 1}, byteLayer{square(30, 3, 1), 1, 960, 1, 1})
	}
	checkByteLayers(t, random, layers)
}

// Scratch memory doesn't grow with the image: a call that is warm for a small one allocates nothing for a large one.
func TestConvolveBytesAllocatesNothing(t *testing.T) {
	if testing.Short() {
		t.Skip("is the same on every CPU")
	}
	const channels, large = 16, 200
	random, q := kt.Random(), quant.Affine[uint8]{ZeroPoints: []uint8{7}}
	x, dst := ct.Matrix[uint8](t, random, large*large, channels), zeros(large*large, channels)
	for _, groups := range []int{1, channels} {
		f := conv.PackBytes(ct.Matrix[int8](t, random, channels, 9*channels/groups), quant.Affine[int8]{}, 3, 3, groups)
		convolve := func(p *nn.Pool, size int) {
			conv.ConvolveBytes(p, rowsOf(dst, 0, size*size), rowsOf(x, 0, size*size), q, f, square(size, 3, 1), conv.Options{})
		}
		convolve(nil, 12)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		convolve(nil, large)
		runtime.ReadMemStats(&after)
		if grown := after.TotalAlloc - before.TotalAlloc; grown > 10_000 { // The runtime may allocate a little.
			t.Errorf("a larger image allocated %d bytes", grown)
		}
		pool := newPool(t, 3)
		kt.NoAllocation(t, func() { convolve(pool, 20) })
	}
}

func TestConvolveBytesMisuse(t *testing.T) {
	type affine = quant.Affine[uint8]
	codes := func(rows, cols int) hilo.Matrix[uint8] { return matrixOf(cols, make([]uint8, rows*cols)...) }
	f, x, dst, w := conv.PackBytes(codes(3, 18), affine{}, 3, 3, 1), codes(4, 2), zeros(4, 3), square(2, 3, 1)
	if out, in := f.Dims(); out != 3 || in != 2 {
		t.Errorf("Dims gives %d, %d", out, in)
	}
	const name = "conv.ConvolveBytes"
	none, sums := conv.Options{}, matrixOf(3, make([]int32, 12)...)
	kt.Panics(t, func() { conv.PackBytes(codes(3, 17), affine{}, 3, 3, 1) }, "conv.PackBytes", "3 x 17")
	kt.Panics(t, func() { conv.PackBytes(codes(3, 18), affine{Scales: make([]float32, 2)}, 3, 3, 1) }, "conv.PackBytes", "q.Scales")
	kt.Panics(t, func() { conv.ConvolveBytes(nil, dst, x, affine{}, nil, w, none) }, name, "nil")
	kt.Panics(t, func() { conv.ConvolveBytes(nil, dst, x, affine{}, new(conv.ByteFilter), w, none) }, name, "PackBytes")
	kt.Panics(t, func() { conv.ConvolveBytes(nil, dst, x, affine{ZeroPoints: make([]uint8, 2)}, f, w, none) }, name, "2 zero points")
	kt.Panics(t, func() { conv.ConvolveBytes(nil, dst, codes(4, 3), affine{}, f, w, none) }, name, "x has 3 columns")
	kt.Panics(t, func() { conv.ConvolveBytes(nil, zeros(4, 2), x, affine{}, f, w, none) }, name, "dst has 2 columns")
	kt.Panics(t, func() { conv.ConvolveBytes(nil, zeros(5, 3), x, affine{}, f, w, none) }, name, "5 rows")
	kt.Panics(t, func() { conv.ConvolveBytes(nil, dst, x, affine{}, f, square(2, 1, 1), none) }, name, "kernel is 1 x 1")
	kt.Panics(t, func() {
		conv.ConvolveBytes(nil, dst, matrixOf(2, hilo.View[uint8](dst.Data)[:8]...), affine{}, f, w, none)
	}, name, "overlaps")
	kt.Panics(t, func() { conv.ConvolveBytes(nil, sums, x, affine{}, f, w, conv.Options{Accumulate: true}) }, name, "int32")
}

// The differences of neighbouring samples. The padding counts as the zero point.
func ExampleConvolveBytes() {
	f := conv.PackBytes(hilo.Matrix[int8]{Rows: 1, Cols: 2, Data: []int8{-1, 1}}, quant.Affine[int8]{}, 1, 2, 1)
	x := hilo.Matrix[uint8]{Rows: 3, Cols: 1, Data: []uint8{130, 255, 0}}
	w := conv.Window{X: conv.Axis{Size: 3, Kernel: 2, Before: 1}}
	dst := hilo.Matrix[int32]{Rows: 3, Cols: 1, Data: make([]int32, 3)}
	conv.ConvolveBytes(nil, dst, x, quant.Affine[uint8]{ZeroPoints: []uint8{128}}, f, w, conv.Options{})
	fmt.Println(dst.Data)
	// Output: [2 125 -255]
}

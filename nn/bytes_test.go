package nn_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hilo/hilo"
	ct "github.com/hilo/hilo/internal/codetest"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/internal/tier"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/quant"
)

// A byteProduct is x times w, which is [out, in].
type byteProduct[X, W quant.Byte] struct {
	x  nn.Matrix[X]
	w  nn.Matrix[W]
	qx quant.Affine[X]
	qw quant.Affine[W]
}

// exact is the definition, in int64.
func (c *byteProduct[X, W]) exact() (sums []int32, scaled []float32) {
	for i := range c.x.Rows {
		xScale, xZero := ct.AffineAt(c.qx.Scales, c.qx.ZeroPoints, i)
		x := c.x.Row(i)
		for j := range c.w.Rows {
			wScale, wZero := ct.AffineAt(c.qw.Scales, c.qw.ZeroPoints, j)
			var sum int64
			for k, w := range c.w.Row(j) {
				sum += (int64(x[k]) - xZero) * (int64(w) - wZero)
			}
			sums, scaled = append(sums, int32(sum)), append(scaled, float32(int32(sum))*(xScale*wScale))
		}
	}
	return sums, scaled
}

// ended takes the scaled sums through the options with separate steps.
func ended(scaled []float32, old matrix, o nn.LinearOptions) []float32 {
	want := slices.Clone(scaled)
	add := func(m matrix) {
		for i := range m.Rows {
			for j, v := range m.Row(i) {
				want[i*m.Cols+j] += v
			}
		}
	}
	for i := 0; i < len(want) && o.Bias != nil; i++ {
		want[i] += o.Bias[i%old.Cols]
	}
	add(o.Residual)
	activate(want, o)
	if o.Accumulate {
		add(old)
	}
	return want
}

// check holds each way to take the product to the definition. The weights are packed on one tier and used on all.
func (c *byteProduct[X, W]) check(t *testing.T, random *rand.Rand, pool *nn.Pool) {
	rows, in, out := c.x.Rows, c.x.Cols, c.w.Rows
	sums, scaled := c.exact()
	turned := ct.Matrix[W](t, random, in, out)
	hilo.Transpose(turned, c.w)
	old, o := randomMatrix[float32](t, random, rows, out), pick(random, everyActivation...)
	o.Bias, o.Accumulate = pick(random, kt.Guarded(t, kt.Ordinary[float32](random, out), true), nil), random.IntN(2) == 0
	if random.IntN(2) == 0 {
		o.Residual = randomMatrix[float32](t, random, rows, out)
	}
	want, first := ended(scaled, old, o), (*nn.PackedBytes)(nil)
	kt.OnEveryTier(func() {
		what := fmt.Sprintf("%d x %d x %d, %T by %T on %v", rows, in, out, X(0), W(0), tier.Active)
		var packed *nn.PackedBytes
		if random.IntN(2) == 0 {
			packed = nn.PackBytes(pool, c.w, c.qw)
		} else {
			packed = nn.PackBytesTransposed(pool, turned, c.qw)
		}
		first = cmp.Or(first, packed)
		ct.Equal(t, "LinearBytes, "+what, ct.Written(t, random, rows, out, func(dst nn.Matrix[int32]) {
			nn.LinearBytes(pool, dst, c.x, c.qx, packed, nn.LinearOptions{})
		}), sums)
		kt.Equal(t, "float32, "+what, written(t, old, func(dst matrix) { nn.LinearBytes(pool, dst, c.x, c.qx, first, o) }), want)
		kt.Equal(t, "MatMulBytes, "+what, written(t, old, func(dst matrix) { nn.MatMulBytes(pool, dst, c.x, c.qx, turned, c.qw, o) }), want)
	})
}

func checkBytes[X, W quant.Byte](t *testing.T, random *rand.Rand, pool *nn.Pool, rows, in, out int) {
	c := byteProduct[X, W]{x: ct.Matrix[X](t, random, rows, in), w: ct.Matrix[W](t, random, out, in)}
	c.qx.Scales, c.qx.ZeroPoints = ct.Affine[X](t, random, rows)
	c.qw.Scales, c.qw.ZeroPoints = ct.Affine[W](t, random, out)
	c.check(t, random, pool)
}

// byteChecks has each pair of signs.
var byteChecks = []func(t *testing.T, random *rand.Rand, pool *nn.Pool, rows, in, out int){
	checkBytes[uint8, int8], checkBytes[int8, int8], checkBytes[uint8, uint8], checkBytes[int8, uint8],
}

// The rows and columns fill every size of tile, and the depths both its loops. CI runs tests named Quantized for each extension.
func TestQuantizedBytesInEveryTile(t *testing.T) {
	random := kt.Random()
	for _, rows := range []int{15, 11} {
		x, w := ct.Matrix[uint8](t, random, rows, 21), ct.Matrix[int8](t, random, 64+32+16, 21)
		shared := byteProduct[uint8, int8]{x: x, w: w, qx: quant.Affine[uint8]{ZeroPoints: []uint8{201}}}
		own := shared
		own.qx.ZeroPoints, own.qw.ZeroPoints = ct.Codes[uint8](random, x.Rows), ct.Codes[int8](random, w.Rows)
		shared.check(t, random, nil)
		own.check(t, random, nil)
	}
	for i, check := range byteChecks {
		check(t, random, nil, 3+3*i, 63+i, 17)
	}
}

func TestQuantizedBytesOfAnyShape(t *testing.T) {
	random := kt.Random()
	shapes := [][3]int{{0, 5, 3}, {3, 5, 0}, {13, 0, 19}, {1, 1, 1}, {1, 770, 18}, {13, 385, 3}, {2, 3, 530}, {150, 2, 16}}
	if !testing.Short() {
		shapes = append(shapes, [3]int{1, 3001, 1100}, [3]int{151, 1601, 150}, [3]int{2000, 27, 32}, [3]int{17, 800, 600})
		for range 300 {
			shapes = append(shapes, [3]int{1 + random.IntN(30), 1 + random.IntN(140), 1 + random.IntN(150)})
		}
	}
	pools := []*nn.Pool{nil, newPool(t, 2), newPool(t, 7)}
	for i, s := range shapes {
		byteChecks[i%len(byteChecks)](t, random, pools[i%len(pools)], s[0], s[1], s[2])
	}
}

// A row has the same result alone as in a batch, since both are exact.
func TestQuantizedBytesOnPools(t *testing.T) {
	if testing.Short() {
		t.Skip("cutting the work is the same on every CPU")
	}
	random := kt.Random()
	for _, workers := range []int{2, 3, 16} {
		checkBytes[uint8, int8](t, random, newPool(t, workers), 1, 900, 777)
		checkBytes[int8, uint8](t, random, newPool(t, workers), 50, 100, 333)
		checkBytes[int8, int8](t, random, newPool(t, workers), 301, 400, 20)
	}
}

// Every product is the largest there is. 33,025 of them just fit an int32, and one more wraps.
func TestQuantizedBytesWrap(t *testing.T) {
	const most = 33025
	rows := 13
	if testing.Short() {
		rows = 1
	}
	x := nn.Matrix[uint8]{Rows: rows, Cols: most + 1, Data: slices.Repeat([]uint8{255}, rows*(most+1))}
	w := nn.Matrix[int8]{Rows: 1, Cols: most + 1, Data: slices.Repeat([]int8{-128}, most+1)}
	kt.Tiers(t, func(t *testing.T) {
		for in, want := range map[int]int32{most: -255 * 255 * most, most + 1: 1<<32 - 255*255*(most+1)} {
			dst := nn.Matrix[int32]{Rows: x.Rows, Cols: 1, Data: make([]int32, x.Rows)}
			packed := nn.PackBytes(nil, w.Slice(0, 1, 0, in), quant.Affine[int8]{ZeroPoints: []int8{127}})
			nn.LinearBytes(nil, dst, x.Slice(0, x.Rows, 0, in), quant.Affine[uint8]{}, packed, nn.LinearOptions{})
			ct.Equal(t, fmt.Sprint(in, " inputs"), dst.Data, slices.Repeat([]int32{want}, x.Rows))
		}
	})
}

func TestQuantizedBytesLessTheirZeroPoints(t *testing.T) {
	x, w := nn.Matrix[uint8]{Rows: 1, Cols: 2, Data: []uint8{130, 125}}, nn.Matrix[int8]{Rows: 2, Cols: 1, Data: []int8{4, -2}}
	kt.Tiers(t, func(t *testing.T) {
		dst := nn.Matrix[int32]{Rows: 1, Cols: 1, Data: []int32{0}}
		qx, qw := quant.Affine[uint8]{ZeroPoints: []uint8{128}}, quant.Affine[int8]{ZeroPoints: []int8{1}}
		nn.MatMulBytes(nil, dst, x, qx, w, qw, nn.LinearOptions{})
		ct.Equal(t, "the product", dst.Data, []int32{15})
	})
}

func TestBytesAllocateNothing(t *testing.T) {
	if testing.Short() {
		t.Skip("is the same on every CPU")
	}
	random, pool := kt.Random(), newPool(t, 3)
	x, w, dst := ct.Matrix[uint8](t, random, 20, 801), ct.Matrix[int8](t, random, 801, 70), zeros(20, 70)
	qx, qw := quant.Affine[uint8]{ZeroPoints: []uint8{3}}, quant.Affine[int8]{}
	packed := nn.PackBytesTransposed(pool, w, qw)
	kt.NoAllocation(t, func() {
		nn.LinearBytes(pool, dst, x, qx, packed, nn.LinearOptions{Activation: nn.WithGELU, Accumulate: true})
		nn.MatMulBytes(nil, dst, x, qx, w, qw, nn.LinearOptions{})
	})
}

func TestBytesMisuse(t *testing.T) {
	type affine = quant.Affine[uint8]
	codes := func(rows, cols int) nn.Matrix[uint8] {
		return nn.Matrix[uint8]{Rows: rows, Cols: cols, Data: make([]uint8, rows*cols)}
	}
	x, dst, none := codes(2, 4), zeros(2, 3), nn.LinearOptions{}
	w := nn.PackBytes(nil, codes(3, 4), affine{})
	if out, in := w.Dims(); out != 3 || in != 4 {
		t.Errorf("Dims gives %d, %d", out, in)
	}
	sums := nn.Matrix[int32]{Rows: 2, Cols: 3, Data: make([]int32, 6)}
	within := nn.Matrix[uint8]{Rows: 2, Cols: 4, Data: hilo.View[uint8](dst.Data)}
	kt.Panics(t, func() { nn.PackBytes(nil, codes(3, 4), affine{Scales: make([]float32, 4)}) }, "nn.PackBytes", "len(q.Scales) is 4", "3")
	kt.Panics(t, func() { nn.PackBytesTransposed(nil, codes(3, 4), affine{ZeroPoints: make([]uint8, 3)}) }, "nn.PackBytesTransposed", "4")
	kt.Panics(t, func() { nn.PackBytes(nil, nn.Matrix[uint8]{Rows: 3, Cols: 4}, affine{}) }, "nn.PackBytes", "3 x 4")
	kt.Panics(t, func() { nn.PackBytes(nil, nn.Matrix[uint8]{Rows: math.MaxInt}, affine{}) }, "nn.PackBytes", "overflows")
	kt.Panics(t, func() { nn.LinearBytes(nil, dst, x, affine{}, nil, none) }, "nn.LinearBytes", "nil")
	kt.Panics(t, func() { nn.LinearBytes(nil, dst, codes(2, 5), affine{}, w, none) }, "nn.LinearBytes", "x has 5 columns")
	kt.Panics(t, func() { nn.LinearBytes(nil, zeros(3, 3), x, affine{}, w, none) }, "nn.LinearBytes", "dst is 3 x 3")
	kt.Panics(t, func() { nn.LinearBytes(nil, dst, x, affine{ZeroPoints: make([]uint8, 4)}, w, none) }, "nn.LinearBytes", "x.Rows")
	kt.Panics(t, func() { nn.LinearBytes(nil, dst, within, affine{}, w, none) }, "nn.LinearBytes", "overlaps x")
	kt.Panics(t, func() { nn.LinearBytes(nil, dst, x, affine{Scales: dst.Data[:1]}, w, none) }, "nn.LinearBytes", "overlaps Scales")
	kt.Panics(t, func() { nn.LinearBytes(nil, dst, x, affine{}, w, nn.LinearOptions{Bias: make([]float32, 2)}) }, "nn.LinearBytes", "Bias")
	for _, o := range []nn.LinearOptions{{Bias: make([]float32, 3)}, {Accumulate: true}, {Activation: nn.WithReLU}, {Residual: dst}} {
		kt.Panics(t, func() { nn.LinearBytes(nil, sums, x, affine{}, w, o) }, "nn.LinearBytes", "int32")
	}
	kt.Panics(t, func() { nn.MatMulBytes(nil, dst, x, affine{}, codes(3, 3), affine{}, none) }, "nn.MatMulBytes", "b is 3 x 3")
	kt.Panics(t, func() { nn.MatMulBytes(nil, dst, x, affine{}, codes(4, 2), affine{}, none) }, "nn.MatMulBytes", "dst is 2 x 3")
	kt.Panics(t, func() { nn.MatMulBytes(nil, dst, x, affine{}, codes(4, 3), affine{Scales: make([]float32, 4)}, none) }, "qb.Scales")
}

// A dynamically quantized layer: the weights are bytes with a scale for each output, and x is quantized for each call.
func ExampleLinearBytes() {
	weights := nn.Matrix[int8]{Rows: 2, Cols: 3, Data: []int8{127, 0, -128, 10, 20, 30}}
	w := nn.PackBytes(nil, weights, quant.Affine[int8]{Scales: []float32{0.01, 0.1}})

	x := nn.Matrix[float32]{Rows: 1, Cols: 3, Data: []float32{1, -0.55, 2}}
	codes := nn.Matrix[uint8]{Rows: 1, Cols: 3, Data: make([]uint8, 3)}
	scale, zero := quant.DynamicQuantizeLinear(codes, x)
	q := quant.Affine[uint8]{Scales: []float32{scale}, ZeroPoints: []uint8{zero}}

	y := nn.Matrix[float32]{Rows: 1, Cols: 2, Data: make([]float32, 2)}
	nn.LinearBytes(nil, y, codes, q, w, nn.LinearOptions{Bias: []float32{0, 1}})
	fmt.Printf("%.2f\n", y.Data)
	// Output: [-1.29 6.90]
}

func ExampleMatMulBytes() {
	a := nn.Matrix[uint8]{Rows: 1, Cols: 2, Data: []uint8{255, 255}}
	b := nn.Matrix[int8]{Rows: 2, Cols: 2, Data: []int8{127, -128, 127, -128}}
	sums := nn.Matrix[int32]{Rows: 1, Cols: 2, Data: make([]int32, 2)}
	nn.MatMulBytes(nil, sums, a, quant.Affine[uint8]{}, b, quant.Affine[int8]{}, nn.LinearOptions{})
	fmt.Println(sums.Data)
	// Output: [64770 -65280]
}

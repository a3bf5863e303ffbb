package nn_test

import (
	"testing"

	"github.com/hilo/hilo"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/quant"
)

type floats = nn.Matrix[float32]

// The shapes are large enough to be shared out, or else empty.
var poolShapes = [][2]int{{0, 5}, {5, 0}, {3, 3}, {131, 1100}, {1100, 131}}

func TestSummariesOnAPool(t *testing.T) {
	random, pool := kt.Random(), newPool(t, 5)
	for _, c := range []struct {
		name  string
		plain func([]float32, floats)
		on    func(*nn.Pool, []float32, floats)
	}{
		{"RowFMax", hilo.RowFMax[float32], nn.RowFMaxOn[float32]}, {"RowFMin", hilo.RowFMin[float32], nn.RowFMinOn[float32]},
		{"RowMax", hilo.RowMax[float32], nn.RowMaxOn[float32]}, {"RowMin", hilo.RowMin[float32], nn.RowMinOn[float32]},
		{"ColFMax", hilo.ColFMax[float32], nn.ColFMaxOn[float32]}, {"ColFMin", hilo.ColFMin[float32], nn.ColFMinOn[float32]},
		{"ColMax", hilo.ColMax[float32], nn.ColMaxOn[float32]}, {"ColMin", hilo.ColMin[float32], nn.ColMinOn[float32]},
		{"ColSum", nn.ColSum, nn.ColSumOn},
	} {
		for _, shape := range poolShapes {
			m, n := randomMatrix[float32](t, random, shape[0], shape[1]), shape[0]
			if c.name[:3] == "Col" {
				n = m.Cols
			}
			if m.Rows*m.Cols > 0 {
				m.Row(1)[2] = nan
			}
			got := result(n, func(dst []float32) { c.on(pool, dst, m) })
			kt.Equal(t, c.name, got, result(n, func(dst []float32) { c.plain(dst, m) }))
			kt.Panics(t, func() { c.on(pool, make([]float32, n+1), m) }, "nn."+c.name+"On", "len(dst)")
		}
	}
}

func TestRowSoftmaxAndTransposeOnAPool(t *testing.T) {
	random, pool := kt.Random(), newPool(t, 5)
	for _, shape := range poolShapes {
		x := randomMatrix[float32](t, random, shape[0], shape[1])
		got, want := zeros(x.Rows, x.Cols), zeros(x.Rows, x.Cols)
		nn.RowSoftmaxOn(pool, got, x)
		nn.RowSoftmax(want, x)
		kt.Equal(t, "RowSoftmaxOn", got.Data, want.Data)
		kt.Panics(t, func() { nn.RowSoftmaxOn(pool, zeros(2, 2), x) }, "nn.RowSoftmaxOn", "2 x 2")

		got, want = zeros(x.Cols, x.Rows), zeros(x.Cols, x.Rows)
		nn.TransposeOn(pool, got, x)
		hilo.Transpose(want, x)
		kt.Equal(t, "TransposeOn", got.Data, want.Data)
		kt.Panics(t, func() { nn.TransposeOn(pool, zeros(2, 2), x) }, "nn.TransposeOn", "2 x 2")
	}
}

func TestPickedRowsOnAPool(t *testing.T) {
	random, pool := kt.Random(), newPool(t, 5)
	m, rows := randomMatrix[float32](t, random, 50, 200), make([]uint32, 999)
	for i := range rows {
		rows[i] = random.Uint32N(50)
	}
	for name, c := range map[string]struct {
		plain func([]float32, floats, []uint32, []float32)
		on    func(*nn.Pool, []float32, floats, []uint32, []float32)
	}{
		"nn.DotAtOn":             {nn.DotAt[float32, float32], nn.DotAtOn[float32, float32]},
		"nn.CosineAtOn":          {nn.CosineAt[float32, float32], nn.CosineAtOn[float32, float32]},
		"nn.SquaredDistanceAtOn": {nn.SquaredDistanceAt[float32, float32], nn.SquaredDistanceAtOn[float32, float32]},
		"nn.L1DistanceAtOn":      {nn.L1DistanceAt[float32, float32], nn.L1DistanceAtOn[float32, float32]},
	} {
		got := result(len(rows), func(dst []float32) { c.on(pool, dst, m, rows, m.Row(3)) })
		kt.Equal(t, name, got, result(len(rows), func(dst []float32) { c.plain(dst, m, rows, m.Row(3)) }))
		kt.Panics(t, func() { c.on(pool, got[:1], m, []uint32{50}, m.Row(3)) }, name, "rows[0] is 50")
	}
}

func TestPackingOnAPool(t *testing.T) {
	random, pool := kt.Random(), newPool(t, 5)
	x := randomMatrix[float32](t, random, 3, 768)
	a, b := randomMatrix[hilo.Float16](t, random, 37, 768), randomMatrix[hilo.Float16](t, random, 90, 768)
	turned := randomMatrix[hilo.Float16](t, random, a.Cols, a.Rows)
	hilo.Transpose(turned, a)
	kt.Equal(t, "PackTransposed", linearOf(nil, x, nn.PackTransposed(pool, turned)), linearOf(nil, x, nn.Pack(a)))
	kt.Equal(t, "PackOn", linearOf(nil, x, nn.PackOn(pool, a, b)), linearOf(nil, x, nn.Pack(a, b)))
	var stack []quant.Matrix
	for _, f := range []quant.Format{quant.Q4_K, quant.Q4_K, quant.Q6_K, quant.Q8_0, quant.Q4_K} {
		stack = append(stack, randomBlocks(t, random, f, random.IntN(70), 768))
	}
	kt.Equal(t, "PackQuantizedOn", linearOf(nil, x, nn.PackQuantizedOn(pool, stack...)), linearOf(nil, x, nn.PackQuantized(stack...)))
}

func TestFormsWithNoPoolKeepTheirArgumentsOnTheStack(t *testing.T) {
	floatWeights, quantized := nn.Pack(zeros(2, 32)), nn.PackQuantized(randomBlocks(t, kt.Random(), quant.Q4_0, 2, 32))
	kt.NoAllocation(t, func() {
		var data [64]float32
		var dst [32]float32
		m := floats{Rows: 2, Cols: 32, Data: data[:]}
		nn.RowSoftmax(m, m)
		nn.ColSum(dst[:], m)
		nn.CosineAt(dst[:2], m, []uint32{1, 0}, data[:32])
		nn.DotEach(dst[:1], [][]float32{data[:32]}, data[32:])
		floatWeights.Row(dst[:], 1)
		quantized.Row(dst[:], 1)
	})
}

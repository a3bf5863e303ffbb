package nn_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/exact"
	"github.com/hilo/hilo/internal/format"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/nn"
)

type matrix = nn.Matrix[float32]

func eachWeight(t *testing.T, tests ...func(*testing.T)) {
	for i, name := range []string{"float32", "Float16", "BFloat16"} {
		t.Run(name, tests[i])
	}
}

func TestProducts(t *testing.T) {
	eachWeight(t, testProducts[float32], testProducts[hilo.Float16], testProducts[hilo.BFloat16])
}

// testProducts holds all three products to the definition, which knows nothing of tiles, batches or threads.
func testProducts[W nn.Weight](t *testing.T) {
	shapes := [][3]int{{0, 3, 4}, {3, 0, 20}, {3, 4, 0}, {1, 1, 1}, {4, 4, 4}, {8, 8, 8}, {3, 7, 5}, {1, 4200, 17}, {50, 20, 33}, {7, 790, 18}, {161, 6, 83}}
	for rows := 1; rows <= 13; rows += 1 + rows/6*(kt.Stride(5)-1) {
		shapes = append(shapes, [3]int{rows, 5 + 4*rows + rows%4, 80 + rows%2*7})
	}
	if !testing.Short() {
		shapes = append(shapes, [3]int{1100, 9, 40}, [3]int{2, 300, 1100}, [3]int{53, 1600, 150}, [3]int{163, 790, 330}, [3]int{20, 40, 2200})
	}
	for in := 1; in < 16; in += kt.Stride(7) {
		shapes = append(shapes, [3]int{2 + in%7, in, 3 * in})
	}
	random, pools := kt.Random(), []*nn.Pool{nil, newPool(t, 2), newPool(t, 5)}
	for _, shape := range shapes {
		rows, in, out := shape[0], shape[1], shape[2]
		x, w, b := randomMatrix[float32](t, random, rows, in), randomMatrix[W](t, random, out, in), randomMatrix[W](t, random, in, out)
		dst, bias := randomMatrix[float32](t, random, rows, out), kt.Guarded(t, kt.Ordinary[float32](random, out), true)
		for j := range out {
			for k, weight := range w.Row(j) {
				b.Data[k*b.Stride+j] = weight
			}
		}
		var want, wantWithOptions []float32
		for i := range rows {
			for j := range out {
				var chain float32
				var wide float64
				for k, weight := range w.Row(j) {
					v := x.Data[i*x.Stride+k]
					chain, wide = exact.FMA32(v, format.Float32(weight), chain), wide+float64(v)*format.Float64(weight)
				}
				near(t, "the definition", chain, wide, 3e-6, float64(in))
				want, wantWithOptions = append(want, chain), append(wantWithOptions, chain+bias[j]+dst.Row(i)[j])
			}
		}
		kt.OnEveryTier(func() {
			packed := nn.Pack(rowsOf(w, 0, out/3), rowsOf(w, out/3, out))
			if gotOut, gotIn := packed.Dims(); gotOut != out || gotIn != in {
				t.Fatalf("Dims is %d x %d for %v", gotOut, gotIn, shape)
			}
			for j := 0; j < out; j += 7 {
				kt.Equal(t, "Packed.Row", result(in, func(dst []float32) { packed.Row(dst, j) }), result(in, func(dst []float32) { hilo.Convert(dst, w.Row(j)) }))
			}
			for i, p := range pools {
				if i > 0 && testing.Short() && rows != 50 {
					continue
				}
				what := fmt.Sprint(shape, " on ", hilo.ActiveTier(), " with pool ", i, ": ")
				kt.Equal(t, what+"MatMul", written(t, dst, func(dst matrix) { nn.MatMul(p, dst, x, b) }), want)
				kt.Equal(t, what+"MatMulT", written(t, dst, func(dst matrix) { nn.MatMulT(p, dst, x, w) }), want)
				kt.Equal(t, what+"Linear", written(t, dst, func(dst matrix) { nn.Linear(p, dst, x, packed, nn.LinearOptions{}) }), want)
				kt.Equal(t, what+"Linear with options", written(t, dst, func(dst matrix) {
					nn.Linear(p, dst, x, packed, nn.LinearOptions{Bias: bias, Accumulate: true})
				}), wantWithOptions)
			}
			checkActivation(t, random, pick(random, pools...), dst, x, packed, bias)
		})
	}
}

func TestRowScores(t *testing.T) {
	eachWeight(t, testRowScores[float32, hilo.Float16], testRowScores[hilo.Float16, float32], testRowScores[hilo.BFloat16, hilo.BFloat16])
}

func testRowScores[W, X nn.Weight](t *testing.T) {
	random, pool := kt.Random(), newPool(t, 3)
	for _, shape := range [][2]int{
		{0, 5}, {5, 0}, {3, 7}, {37, 128}, {600 / kt.Stride(9), 200}, {9, 1700}, {2, 16500}, {300, 4}, {19, 100},
		{1100 / kt.Stride(50), 1000}, {9003 / kt.Stride(999), 130}, {703 / kt.Stride(99), 1600},
	} {
		m, x := randomMatrix[W](t, random, shape[0], shape[1]), kt.Guarded(t, kt.Ordinary[X](random, shape[1]), true)
		if m.Rows > 30 { // A cosine of zeros takes the rare path.
			clear(m.Row(m.Rows / 3))
			m.Row(m.Rows / 2)[0] = format.Round[W](math.Inf(1))
		}
		for _, f := range []struct {
			one  func([]W, []X) float32
			all  func(*nn.Pool, []float32, nn.Matrix[W], []X)
			at   func([]float32, nn.Matrix[W], []uint32, []X)
			each func([]float32, [][]W, []X)
		}{
			{nn.Dot[W, X], nn.MatVec[W, X], nn.DotAt[W, X], nn.DotEach[[]W, W, X]},
			{nn.Cosine[W, X], nn.RowCosine[W, X], nn.CosineAt[W, X], nn.CosineEach[[]W, W, X]},
			{nn.SquaredDistance[W, X], nn.RowSquaredDistance[W, X], nn.SquaredDistanceAt[W, X], nn.SquaredDistanceEach[[]W, W, X]},
			{nn.L1Distance[W, X], nn.RowL1Distance[W, X], nn.L1DistanceAt[W, X], nn.L1DistanceEach[[]W, W, X]},
		} {
			var want, wantAt []float32
			var chosen []uint32
			var separate [][]W
			for i := range m.Rows {
				want = append(want, f.one(m.Row(i), x))
				chosen = append(chosen, random.Uint32N(uint32(i+1)))
				wantAt, separate = append(wantAt, want[chosen[i]]), append(separate, m.Row(int(chosen[i])))
			}
			kt.InEveryReading(func() {
				for _, p := range []*nn.Pool{nil, pool} {
					dst := kt.Guarded(t, slices.Repeat([]float32{nan}, m.Rows), true)
					f.all(p, dst, m, x)
					kt.Equal(t, fmt.Sprint("every row of ", shape), dst, want)
				}
				kt.Equal(t, "chosen rows", result(m.Rows, func(dst []float32) { f.at(dst, m, chosen, x) }), wantAt)
				kt.Equal(t, "separate rows", result(m.Rows, func(dst []float32) { f.each(dst, separate, x) }), wantAt)
			})
		}
	}
}

func TestProductMisuse(t *testing.T) {
	dst, a, b := zeros(2, 4), zeros(2, 3), zeros(3, 4)
	for i := range dst.Data {
		dst.Data[i] = 7
	}
	w, none := nn.Pack(zeros(4, 3)), nn.LinearOptions{}
	for _, c := range []struct {
		call  func()
		words []string
	}{
		{func() { nn.MatMul(nil, dst, a, zeros(4, 4)) }, []string{"nn.MatMul", "b is 4 x 4", "3 x 4"}},
		{func() { nn.MatMul(nil, dst, zeros(3, 3), b) }, []string{"nn.MatMul", "dst is 2 x 4", "3 x 4"}},
		{func() { nn.MatMul(nil, dst, dst, zeros(4, 4)) }, []string{"nn.MatMul", "overlaps a"}},
		{func() { nn.MatMul(nil, dst, a, matrix{Rows: 3, Cols: 4, Data: b.Data[1:]}) }, []string{"nn.MatMul", "11 elements"}},
		{func() { nn.DotEach(dst.Data[:2], [][]float32{a.Row(0), b.Row(0)}, a.Row(1)) }, []string{"nn.DotEach", "len(rows[1]) is 4", "3"}},
		{func() { nn.DotEach(dst.Data[:2], [][]float32{b.Row(0), dst.Row(0)}, b.Row(1)) }, []string{"nn.DotEach", "overlaps one of rows"}},
		{func() { nn.CosineEach(dst.Data[:2], [][]float32{b.Row(0)}, b.Row(1)) }, []string{"nn.CosineEach", "len(rows) is 1"}},
		{func() { nn.MatMulT(nil, dst, a, b) }, []string{"nn.MatMulT", "w is 3 x 4"}},
		{func() { nn.Linear(nil, dst, zeros(2, 4), w, none) }, []string{"nn.Linear", "x has 4 columns but should have 3"}},
		{func() { nn.Linear(nil, dst, a, nil, none) }, []string{"nn.Linear", "nil"}},
		{func() { nn.Linear(nil, dst, a, w, nn.LinearOptions{Bias: a.Row(0)}) }, []string{"nn.Linear", "len(Bias) is 3"}},
		{func() { nn.Linear(nil, dst, a, w, nn.LinearOptions{Bias: dst.Row(1)}) }, []string{"nn.Linear", "overlaps Bias"}},
		{func() { w.Row(dst.Data[:3], 4) }, []string{"nn.Packed.Row", "row 4", "4 x 3"}},
		{func() { w.Row(dst.Row(0), 0) }, []string{"nn.Packed.Row", "len(dst) is 4"}},
		{func() { nn.Pack(a, b) }, []string{"nn.Pack", "3 x 4", "3 x 3"}},
		{func() { nn.MatVec(nil, dst.Row(0), b, b.Row(0)) }, []string{"nn.MatVec", "len(dst) is 4", "3"}},
		{func() { nn.RowCosine(nil, dst.Data[:3], b, a.Row(0)) }, []string{"nn.RowCosine", "len(x) is 3", "4"}},
		{func() { nn.MatVec(nil, dst.Data[:3], b, dst.Row(0)) }, []string{"nn.MatVec", "overlaps x"}},
		{func() { nn.DotAt(dst.Data[:2], b, []uint32{0, 3}, b.Row(0)) }, []string{"nn.DotAt", "rows[1] is 3", "3 rows"}},
	} {
		kt.Panics(t, c.call, c.words...)
	}
	kt.Equal(t, "dst after the panics", dst.Data, slices.Repeat([]float32{7}, 8))
}

package linalg_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hilo/hilo/internal/exact"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/linalg"
	"github.com/hilo/hilo/nn"
)

func fma[T float32 | float64](a, b, c T) T {
	if _, single := any(a).(float32); single {
		return T(exact.FMA32(float32(a), float32(b), float32(c)))
	}
	return T(math.FMA(float64(a), float64(b), float64(c)))
}

// operand is rows x cols once it is transposed, if it is. It has NaN between its rows, or everywhere if it is unread.
type operand[T float32 | float64] struct {
	linalg.Matrix[T]
	transposed bool
}

func newOperand[T float32 | float64](t *testing.T, random *rand.Rand, rows, cols int, transposed, unread bool) operand[T] {
	if transposed {
		rows, cols = cols, rows
	}
	m := linalg.Matrix[T]{Rows: rows, Cols: cols, Stride: cols + random.IntN(2)*random.IntN(9)}
	m.Data = kt.Guarded(t, kt.Ordinary[T](random, max((rows-1)*m.Stride+cols, 0)), random.IntN(4) > 0)
	for i := range m.Data {
		if unread || i%m.Stride >= cols {
			m.Data[i] = T(math.NaN())
		}
	}
	return operand[T]{m, transposed}
}

func (o operand[T]) at(i, j int) T {
	if o.transposed {
		i, j = j, i
	}
	return o.Data[i*o.Stride+j]
}

func ending[T float32 | float64](alpha, sum, beta, old T) T {
	if old *= beta; beta == 0 {
		old = 0
	}
	if alpha == 0 {
		return old
	}
	return fma(alpha, sum, old)
}

func factors[T float32 | float64](random *rand.Rand) (alpha, beta T) {
	return []T{1, -1.3, 0.7, 0.7, 1, 0}[random.IntN(6)], []T{0, 1, -0.3}[random.IntN(3)]
}

func pools(t *testing.T) []*nn.Pool {
	pool := (*nn.Pool)(kt.Pool(t, 3))
	return []*nn.Pool{nil, pool}
}

func TestGemm(t *testing.T) {
	t.Run("float32", testGemm[float32])
	t.Run("float64", testGemm[float64])
}

func testGemm[T float32 | float64](t *testing.T) {
	shapes := [][3]int{{0, 3, 4}, {3, 0, 20}, {3, 4, 0}, {1, 1, 1}, {4, 4, 4}, {1, 50, 70}, {7, 790, 18}, {50, 20, 33}}
	for rows := 1; rows <= 13; rows += kt.Stride(4) {
		shapes = append(shapes, [3]int{rows, 5 + 4*rows + rows%4, 80 + rows%2*7}, [3]int{rows, 14 - rows, 1 + rows*5%17})
	}
	if !testing.Short() {
		shapes = append(shapes, [3]int{1100, 9, 40}, [3]int{2, 300, 1100}, [3]int{13, 900, 150}, [3]int{20, 40, 2200}, [3]int{1, 44000, 65})
	}
	random, pools := kt.Random(), pools(t)
	for n := range 4 * len(shapes) {
		rows, depth, cols := shapes[n/4][0], shapes[n/4][1], shapes[n/4][2]
		alpha, beta := factors[T](random)
		a, b := newOperand[T](t, random, rows, depth, n&1 != 0, alpha == 0), newOperand[T](t, random, depth, cols, n&2 != 0, alpha == 0)
		c := newOperand[T](t, random, rows, cols, false, beta == 0)
		old, want := slices.Clone(c.Data), slices.Clone(c.Data)
		for i := range rows {
			for j := range cols {
				var chain T
				for k := range depth {
					chain = fma(a.at(i, k), b.at(k, j), chain)
				}
				want[i*c.Stride+j] = ending(alpha, chain, beta, c.at(i, j))
			}
		}
		kt.OnEveryTier(func() {
			copy(c.Data, old)
			linalg.Gemm(pools[random.IntN(2)], a.transposed, b.transposed, alpha, a.Matrix, b.Matrix, beta, c.Matrix)
			kt.Equal(t, fmt.Sprint(shapes[n/4], a.transposed, b.transposed, alpha, beta), c.Data, want)
		})
	}
}

func TestGemv(t *testing.T) {
	t.Run("float32", testGemv[float32])
	t.Run("float64", testGemv[float64])
}

func testGemv[T float32 | float64](t *testing.T) {
	random, pools := kt.Random(), pools(t)
	shapes := [][2]int{{0, 3}, {3, 0}, {1, 1}, {5, 7}, {37, 64}, {70, 101}, {2, 16500}, {1500 / kt.Stride(30), 400}, {9, 2100}, {35, 16384}}
	for n := range 4 * len(shapes) {
		outputs, inputs, trans := shapes[n/4][0], shapes[n/4][1], n%2 == 1
		alpha, beta := factors[T](random)
		a, x := newOperand[T](t, random, outputs, inputs, trans, alpha == 0), newOperand[T](t, random, 1, inputs, false, alpha == 0).Data
		y := newOperand[T](t, random, 1, outputs, false, beta == 0).Data
		old, want := slices.Clone(y), slices.Clone(y)
		for i := range want {
			var sum T
			for k := 0; k < inputs && trans; k++ {
				sum = fma(a.at(i, k), x[k], sum)
			}
			if !trans {
				sum = linalg.Dot(a.Row(i), x)
			}
			want[i] = ending(alpha, sum, beta, y[i])
		}
		kt.InEveryReading(func() {
			copy(y, old)
			linalg.Gemv(pools[random.IntN(2)], trans, alpha, a.Matrix, x, beta, y)
			kt.Equal(t, fmt.Sprint(shapes[n/4], trans, alpha, beta), y, want)
		})
	}
}

func zeros(rows, cols int) linalg.Matrix[float64] {
	return linalg.Matrix[float64]{Rows: rows, Cols: cols, Data: make([]float64, rows*cols)}
}

func TestProductMisuse(t *testing.T) {
	a, b, c := zeros(2, 3), zeros(3, 4), zeros(2, 4)
	kt.Panics(t, func() { linalg.Gemm(nil, false, true, 1, a, b, 0, c) }, "linalg.Gemm", "b is 3 x 4 but should be 3 x 3")
	kt.Panics(t, func() { linalg.Gemm(nil, true, false, 1, a, c, 0, zeros(2, 4)) }, "linalg.Gemm", "c is 2 x 4 but should be 3 x 4")
	kt.Panics(t, func() { linalg.Gemm(nil, false, false, 1, c, zeros(4, 4), 0, c) }, "linalg.Gemm", "overlaps a")
	kt.Panics(t, func() { linalg.Gemv(nil, true, 1, a, c.Data[:3], 0, b.Data[:2]) }, "linalg.Gemv", "len(x) is 3", "needs 2 and 3")
	kt.Panics(t, func() { linalg.Gemv(nil, false, 1, a, c.Data[:3], 0, c.Data[2:4]) }, "linalg.Gemv", "overlaps x")
}

func TestNoAllocationOnceWarm(t *testing.T) {
	a, c, pools := zeros(300, 300), zeros(300, 300), pools(t)
	kt.NoAllocation(t, func() {
		for _, p := range pools {
			for _, n := range []int{2, 7, 50} {
				linalg.Gemm(p, n == 50, n == 7, 2, a.Slice(0, n, 0, n), a.Slice(0, n, 0, n), 1, c.Slice(0, n, 0, n))
			}
			linalg.Gemv(p, false, 2, a, a.Row(0), 1, c.Row(0))
			linalg.Gemv(p, true, 2, a, a.Row(0), 1, c.Row(0))
		}
		x := [3]float64{1e300, 1e300}
		c.Data[0] = linalg.Norm(x[:]) + linalg.Variance(x[:]) + linalg.Cosine(x[:], x[:]) + linalg.Distance(x[:1], x[2:])
	})
}

// The scalar tiers of two architectures could differ, and each still match its own assembly.
func TestSameBitsEverywhere(t *testing.T) {
	kt.Tiers(t, func(t *testing.T) {
		var sum kt.Checksum
		a, c := zeros(30, 100), zeros(30, 30)
		for _, scale := range []float64{1. / 77, 1e-300, 1e300} {
			for i := range a.Data {
				a.Data[i] = float64(i*i%2003-900) * scale
			}
			x, y := a.Data[1:], a.Data[:2999]
			sum.AddWide(linalg.Sum(x), linalg.Mean(x), linalg.Variance(x), linalg.Norm(x), linalg.Cosine(x, y), linalg.Distance(x, y))
			if scale == 1./77 {
				linalg.Gemm(nil, false, true, 0.3, a, a, 0, c)
				linalg.Gemv(nil, false, 0.3, a, a.Row(0), 0.7, c.Row(0))
				sum.AddWide(c.Data...)
			}
		}
		if sum != 0x2832ea133c3b76fe {
			t.Errorf("the checksum is %#x", sum)
		}
	})
}

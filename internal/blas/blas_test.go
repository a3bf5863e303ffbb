package blas_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/blas"
	"github.com/hilo/hilo/internal/format"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/internal/scalar"
	"github.com/hilo/hilo/internal/tier"
)

// hiloblas holds these kernels to their definitions. Here every tier is held to the scalar one, against guard pages.

// sameBits gives the call guarded slices of those lengths.
func sameBits[T format.Real](t *testing.T, what string, call func(s [][]T), lengths ...int) {
	for _, atEnd := range []bool{false, true} {
		var before, guarded [][]T
		random := kt.Random()
		for i, n := range lengths {
			before = append(before, kt.Ordinary[T](random, n))
			guarded = append(guarded, kt.Guarded(t, before[i], atEnd))
		}
		kt.SameOnEveryTier(t, fmt.Sprint(what, lengths), func() []T {
			for i := range guarded {
				copy(guarded[i], before[i])
			}
			call(guarded)
			return slices.Concat(guarded...)
		})
	}
}

func sameBitsIn[T format.Real](t *testing.T) {
	for _, n := range []int{1, 2, 3, 7, 8, 15, 16, 33, 63, 64, 157, layout.Piece + 5} {
		sameBits(t, "Swap", func(s [][]T) { blas.Swap(s[0], s[1]) }, n, n)
		sameBits(t, "MixPairs", func(s [][]T) { blas.MixPairs(s[0], s[1], 0.3, -0.7, 1.1, 0.9) }, n, n)
	}
	for _, shape := range [][2]int{{21, 157}, {19, 1030}, {3100, 1}} {
		rows, cols := shape[0], shape[1]
		sameBits(t, "GemvTransposed", func(s [][]T) {
			a, x, y := hilo.Matrix[T]{Rows: rows, Cols: cols, Stride: cols, Data: s[0]}, s[1], s[2]
			want := hilo.Matrix[T]{Rows: 1, Cols: cols, Stride: cols, Data: slices.Clone(y)}
			blas.Gemm(nil, false, false, 0.3, &hilo.Matrix[T]{Rows: 1, Cols: rows, Stride: rows, Data: x}, &a, 0.7, &want)
			blas.GemvTransposed(nil, 0.3, &a, x, 0.7, y)
			kt.Equal(t, "GemvTransposed against Gemm", y, want.Data)
		}, rows*cols, rows, cols)
	}
	for _, shape := range gemvShapes() {
		rows, cols := shape[0], shape[1]
		sameBits(t, "GemvInGroups", func(s [][]T) {
			blas.GemvInGroups(nil, 0.3, &hilo.Matrix[T]{Rows: rows, Cols: cols, Stride: cols + 1, Data: s[0]}, s[1], 0.7, s[2])
		}, rows*(cols+1)-1, cols, rows)
	}
	for _, n := range []int{1, 5, 20, 38, 55} {
		for _, upper := range []bool{false, true} {
			sameBits(t, "Symv", func(s [][]T) { blas.Symv(upper, 0.3, s[0], n+1, s[1], s[2]) }, n*n+n-1, n, n)
		}
	}
}

func TestSameBitsOnEveryTier(t *testing.T) {
	kt.OnEveryTier(func() { t.Log(tier.Active) })
	sameBitsIn[float32](t)
	sameBitsIn[float64](t)
	const width = scalar.ShearWidth
	for links := 1; links <= 5; links++ {
		sameBits(t, "ShearRows", func(s [][]float64) { blas.ShearRows(s[0], s[1], 0, width) }, 2*links, (links+1)*width)
		sameBits(t, "ShearRows back", func(s [][]float64) { blas.ShearRows(s[0], s[1], links*width, -width) }, 2*links, (links+1)*width)
	}
}

// gemvShapes has every length of a row's tail and every number of rows left over, then several calls and several pieces.
func gemvShapes() (shapes [][2]int) {
	for cols := 7; cols <= 33; cols++ {
		shapes = append(shapes, [2]int{3 + cols%7, cols})
	}
	return append(shapes, [2]int{1025, 130}, [2]int{5, 2*layout.Piece + 3})
}

func TestGemvInGroups(t *testing.T) {
	testGemvInGroups[float32](t)
	testGemvInGroups[float64](t)
}

// Small integers add up exactly in any order. The Inf lies where a row's tail is read a second time.
func testGemvInGroups[T format.Real](t *testing.T) {
	random, workers := kt.Random(), kt.Pool(t, 3)
	integers := func(n int) []T {
		x := make([]T, n)
		for i := range x {
			x[i] = T(random.IntN(9) + 1)
		}
		return x
	}
	for _, shape := range gemvShapes() {
		rows, cols := shape[0], shape[1]
		a, x, y := hilo.Matrix[T]{Rows: rows, Cols: cols, Stride: cols, Data: integers(rows * cols)}, integers(cols), integers(rows)
		a.Row(1)[max(cols/scalar.PanelOf[T]()*scalar.PanelOf[T]()-1, 0)] = T(math.Inf(1))
		want := make([]T, rows)
		for i := range want {
			want[i] = 3 * y[i]
			for j, v := range a.Row(i) {
				want[i] += 2 * v * x[j]
			}
		}
		kt.OnEveryTier(func() {
			for _, p := range []*pool.Pool{nil, workers} {
				got := slices.Clone(y)
				blas.GemvInGroups(p, 2, &a, x, 3, got)
				kt.Equal(t, fmt.Sprint(shape, " on ", tier.Active), got, want)
			}
		})
	}
}

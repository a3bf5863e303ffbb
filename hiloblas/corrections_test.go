package hiloblas_test

import (
	"math"
	"slices"
	"testing"

	"github.com/hilo/hilo/hiloblas"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"gonum.org/v1/gonum/blas"
)

// gonum gets these calls wrong, on amd64 at least, or did so before 0.18.

var nan, inf = math.NaN(), math.Inf(1)

func TestResultsOfGerWithANegativeIncrement(t *testing.T) {
	a := make([]float64, 4)
	hiloblas.Implementation{}.Dger(2, 2, 1, []float64{1, 2}, -1, []float64{10, 20}, 1, a, 2)
	kt.Equal(t, "A", a, []float64{20, 40, 10, 20})
}

func TestResultsOfGemvWithALongY(t *testing.T) {
	ones, y := []float32{1, 1, 1, 1}, []float32{9, 9, 9, 9}
	hiloblas.Implementation{}.Sgemv(blas.Trans, 2, 2, 1, ones, 2, ones, 1, 0, y, 1)
	kt.Equal(t, "y", y, []float32{2, 2, 9, 9})
}

func TestResultsOfZerosByNaNs(t *testing.T) {
	nans, c := []float64{nan, nan, nan, nan}, make([]float64, 4)
	hiloblas.Implementation{}.Dgemm(blas.Trans, blas.Trans, 2, 2, 2, 1, make([]float64, 4), 2, nans, 2, 0, c, 2)
	kt.Equal(t, "C", c, nans)
}

func TestResultsOfSyrkOverNaNs(t *testing.T) {
	for k, want := range []float64{0, 9} {
		c := []float64{nan}
		hiloblas.Implementation{}.Dsyrk(blas.Lower, blas.Trans, 1, k, 1, []float64{3}, 1, 0, c, 1)
		kt.Equal(t, "C", c, []float64{want})
	}
}

func TestResultsOfTrsmWithATinyDiagonal(t *testing.T) {
	const tiny = 0x1p-1060
	for _, n := range []int{1, 5, 20, 100} {
		b := slices.Repeat([]float64{3 * tiny}, n)
		hiloblas.Implementation{}.Dtrsm(blas.Left, blas.Upper, blas.NoTrans, blas.NonUnit, 1, n, 1, []float64{tiny}, 1, b, n)
		kt.Equal(t, "B", b, slices.Repeat([]float64{3}, n))
	}
}

func TestResultsOfSdsdot(t *testing.T) {
	var h hiloblas.Implementation
	got := []float32{h.Sdsdot(0, 5, nil, 1, nil, 1), h.Sdsdot(2, -1, []float32{1, 0x1p-30}, 1, []float32{1, 1}, 1)}
	kt.Equal(t, "the sums", got, []float32{5, 0x1p-30})
}

func TestResultsOfComplexNorms(t *testing.T) {
	var h hiloblas.Implementation
	got := []float64{h.Dznrm2(1, []complex128{complex(inf, nan)}, 1), h.Dznrm2(1, []complex128{complex(inf, inf)}, 1)}
	kt.Equal(t, "the norms", got, []float64{nan, inf})
}

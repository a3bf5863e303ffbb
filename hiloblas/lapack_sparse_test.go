package hiloblas_test

import (
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	kt "github.com/hilo/hilo/internal/kerneltest"
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack"
	"gonum.org/v1/gonum/mat"
)

// On these matrices, gonum's own routines are wrong in the third digit or sooner, through its Dlarft.

// sparse is well conditioned, and the second reflector in each block of its QR is short.
func sparse(random *rand.Rand, m, n int) *mat.Dense {
	a := mat.NewDense(m, n, nil)
	for j := range n {
		a.Set(j, j, 3+random.Float64())
		if j%32 == 1 {
			a.Set(j+1, j, 1)
		} else {
			a.Set(m-1, j, random.Float64())
		}
	}
	return a
}

func randomDense(random *rand.Rand, m, n int) *mat.Dense {
	a := mat.NewDense(m, n, nil)
	a.Apply(func(int, int, float64) float64 { return random.NormFloat64() }, a)
	return a
}

func times2(a, b mat.Matrix) *mat.Dense {
	var product mat.Dense
	product.Mul(a, b)
	return &product
}

func transposedIf(t blas.Transpose, a mat.Matrix) mat.Matrix {
	if t == blas.Trans {
		return a.T()
	}
	return a
}

var bothWays = []blas.Transpose{blas.NoTrans, blas.Trans}

func eachSparseShape(t *testing.T, test func(t *testing.T, a *mat.Dense, work []float64)) {
	for _, shape := range [][2]int{{50, 40}, {190, 171}} {
		t.Run(fmt.Sprint(shape), func(t *testing.T) {
			test(t, sparse(kt.Random(), shape[0], shape[1]), make([]float64, 100*shape[0]+5000))
		})
	}
}

// multipliesByQ checks a call of Dormqr or Dormlq, from each side and each way.
func multipliesByQ(t *testing.T, q *mat.Dense, call func(s blas.Side, trans blas.Transpose, m, n int, c []float64, ldc int)) {
	order, _ := q.Dims()
	for _, trans := range bothWays {
		c := randomDense(kt.Random(), order, 3)
		got, data, stride := padded(c)
		call(blas.Left, trans, order, 3, data, stride)
		near(t, fmt.Sprintf("Q(%c)*C", trans), got, times2(transposedIf(trans, q), c), order, 4)
		x := mat.Col(nil, 0, c)
		call(blas.Left, trans, order, 1, x, 1)
		near(t, fmt.Sprintf("Q(%c)*x", trans), column(x), got.ColView(0), order, 4)
		got, data, stride = padded(mat.DenseCopyOf(c.T()))
		call(blas.Right, trans, 3, order, data, stride)
		near(t, fmt.Sprintf("C*Q(%c)", trans), got, times2(c.T(), transposedIf(trans, q)), order, 4)
	}
}

func TestSparseQRResults(t *testing.T) {
	eachSparseShape(t, func(t *testing.T, a *mat.Dense, work []float64) {
		m, n := a.Dims()
		factors, data, stride := padded(a)
		tau, q := make([]float64, n), mat.NewDense(m, m, nil)
		ours.Dgeqrf(m, n, data, stride, tau, work, len(work))
		q.Copy(factors)
		ours.Dorgqr(m, m, n, elements(q), m, tau, work, len(work))
		orthonormal(t, "Q", q)
		_, r := triangles(factors)
		near(t, "Q*R", times2(q.Slice(0, m, 0, n), r), a, m, 4)
		multipliesByQ(t, q, func(s blas.Side, trans blas.Transpose, rows, cols int, c []float64, ldc int) {
			ours.Dormqr(s, trans, rows, cols, n, data, stride, tau, c, ldc, work, len(work))
		})
	})
}

func TestSparseLQResults(t *testing.T) {
	eachSparseShape(t, func(t *testing.T, a *mat.Dense, work []float64) {
		n, m := a.Dims()
		factors, data, stride := padded(mat.DenseCopyOf(a.T()))
		tau, q := make([]float64, m), mat.NewDense(n, n, nil)
		ours.Dgelqf(m, n, data, stride, tau, work, len(work))
		q.Copy(factors)
		ours.Dorglq(n, n, m, elements(q), n, tau, work, len(work))
		orthonormal(t, "Q", q)
		_, upper := triangles(mat.DenseCopyOf(factors.T()))
		near(t, "L*Q", times2(upper.T(), q.Slice(0, m, 0, n)), a.T(), n, 4)
		multipliesByQ(t, q, func(s blas.Side, trans blas.Transpose, rows, cols int, c []float64, ldc int) {
			ours.Dormlq(s, trans, rows, cols, m, data, stride, tau, c, ldc, work, len(work))
		})
	})
}

// The solution is a combination of op(A)'s rows, so it is also the shortest one.
func TestSparseLeastSquaresResults(t *testing.T) {
	eachSparseShape(t, func(t *testing.T, tall *mat.Dense, work []float64) {
		for _, a := range []mat.Matrix{tall, tall.T()} {
			for _, trans := range bothWays {
				for _, scales := range [][2]float64{{1, 1}, {0x1p-900, 0x1p-700}, {0x1p900, 0x1p300}} {
					const columns = 2
					m, n := a.Dims()
					op := transposedIf(trans, a)
					equations, unknowns := op.Dims()
					want := times2(op.T(), randomDense(kt.Random(), equations, columns))
					scaled, b := mat.DenseCopyOf(a), mat.NewDense(max(m, n), columns, slices.Repeat([]float64{math.NaN()}, max(m, n)*columns))
					b.Copy(times2(op, want))
					scaled.Scale(scales[0], scaled)
					b.Scale(scales[1], b)
					if !ours.Dgels(trans, m, n, columns, elements(scaled), n, elements(b), columns, work, len(work)) {
						t.Fatal("it finds no full rank")
					}
					b.Scale(scales[0]/scales[1], b)
					what := fmt.Sprintf("X for %d x %d, %c, at the scales %g", m, n, trans, scales)
					near(t, what, b.Slice(0, unknowns, 0, columns), want, max(m, n), 10*largest(elements(want)))
				}
			}
		}
	})
}

func TestSparsePivotedQRResults(t *testing.T) {
	eachSparseShape(t, func(t *testing.T, a *mat.Dense, work []float64) {
		m, n := a.Dims()
		free := []int{n - 6, n - 4, n - 3, n - 1}
		pivots, tau := make([]int, n), make([]float64, n)
		for _, j := range free {
			pivots[j] = -1
		}
		factors, data, stride := padded(a)
		ours.Dgeqp3(m, n, data, stride, pivots, tau, work, len(work))
		if last := slices.Sorted(slices.Values(pivots[n-len(free):])); !slices.Equal(last, free) {
			t.Errorf("the last columns are %v, want %v", last, free)
		}
		q, r := triangles(factors)
		for j := n - len(free) + 1; j < n; j++ {
			if math.Abs(r.At(j, j)) > math.Abs(r.At(j-1, j-1)) {
				t.Errorf("R's diagonal grows at %d", j)
			}
		}
		ours.Dorgqr(m, n, n, elements(q), n, tau, work, len(work))
		a.PermuteCols(pivots, false)
		near(t, "Q*R", times2(q, r), a, m, 4)
	})
}

// eigenvector reads one out of Dgeev's columns.
func eigenvector(vectors *mat.Dense, wi []float64, j int) (v []complex128) {
	for i := range wi {
		switch {
		case wi[j] > 0:
			v = append(v, complex(vectors.At(i, j), vectors.At(i, j+1)))
		case wi[j] < 0:
			v = append(v, complex(vectors.At(i, j-1), -vectors.At(i, j)))
		default:
			v = append(v, complex(vectors.At(i, j), 0))
		}
	}
	return v
}

// checkEigenvectors wants each of unit length, with A*v = (wr + i*sign*wi) * v.
func checkEigenvectors(t *testing.T, a mat.Matrix, vectors *mat.Dense, wr, wi []float64, sign float64) {
	t.Helper()
	images := times2(a, vectors)
	for j := range wr {
		v, image := eigenvector(vectors, wi, j), eigenvector(images, wi, j)
		var residual, length float64
		for i := range v {
			residual = math.Hypot(residual, cmplx.Abs(image[i]-complex(wr[j], sign*wi[j])*v[i]))
			length = math.Hypot(length, cmplx.Abs(v[i]))
		}
		if !(residual < 1e-12 && math.Abs(length-1) < 1e-13) {
			t.Fatalf("vector %d has a residual of %g, and a length of %v", j, residual, length)
		}
	}
}

func TestEigenResultsOfAGraph(t *testing.T) {
	testEigenOfACycle(t, 140, 1)
	testEigenOfACycle(t, 80, 0x1p-60) // gonum's values are all 0.
	testEigenOfACycle(t, 40, 0x1p-700)
}

// The nodes of this directed cycle are numbered so that the first reflectors are long, short and long.
func testEigenOfACycle(t *testing.T, n int, scale float64) {
	order := []int{0, n - 1, 3, n - 2}
	for _, node := range kt.Random().Perm(n) {
		if !slices.Contains(order, node) {
			order = append(order, node)
		}
	}
	a, work := mat.NewDense(n, n, nil), make([]float64, 200*n)
	for i, node := range order {
		a.Set(order[(i+1)%n], node, 1)
	}
	for _, jobLeft := range []lapack.LeftEVJob{lapack.LeftEVNone, lapack.LeftEVCompute} {
		for _, jobRight := range []lapack.RightEVJob{lapack.RightEVNone, lapack.RightEVCompute} {
			scaled, left, right := mat.DenseCopyOf(a), mat.NewDense(n, n, nil), mat.NewDense(n, n, nil)
			scaled.Scale(scale, scaled)
			wr, wi := make([]float64, n), make([]float64, n)
			if first := ours.Dgeev(jobLeft, jobRight, n, elements(scaled), n, wr, wi, elements(left), n, elements(right), n, work, len(work)); first != 0 {
				t.Fatalf("it finds the values only from %d on", first)
			}
			floats.Scale(1/scale, wr)
			floats.Scale(1/scale, wi)
			for j := range n {
				if power := cmplx.Pow(complex(wr[j], wi[j]), complex(float64(n), 0)); !(cmplx.Abs(power-1) < 1e-11) {
					t.Fatalf("value %d is no root of 1: it gives %v", j, power)
				}
			}
			if jobLeft == lapack.LeftEVCompute {
				checkEigenvectors(t, a.T(), left, wr, wi, -1)
			}
			if jobRight == lapack.RightEVCompute {
				checkEigenvectors(t, a, right, wr, wi, 1)
			}
		}
	}
}

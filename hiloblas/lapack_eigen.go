package hiloblas

import (
	"math"
	"slices"

	kernels "github.com/hilo/hilo/internal/blas"
	"github.com/hilo/hilo/vmath"
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/lapack"
)

// The methods are those of Golub and Van Loan's Matrix Computations, section 8.3.

// Dsyev puts the eigenvalues of the symmetric A in w, in rising order. If asked, it sets A's columns to the eigenvectors.
// It reports whether the iteration converged.
func (l LAPACK) Dsyev(jobz lapack.EVJob, ul blas.Uplo, n int, a []float64, lda int, w, work []float64, lwork int) (ok bool) {
	var ma doubles
	vectors := jobz == lapack.EVCompute
	valid := (vectors || jobz == lapack.EVNone) && isTriangle(ul) &&
		view(&ma, a, n, n, lda) && len(w) >= n && lwork >= 3*n-1 && len(work) >= lwork
	if !valid || n < smallestEigen && (vectors || !spansFar(ul, &ma)) || !l.eigen(vectors, ul, ma, w[:n]) {
		return l.Implementation.Dsyev(jobz, ul, n, a, lda, w, work, lwork)
	}
	l.Implementation.Dsyev(jobz, ul, n, a, lda, w, work, -1)
	return true
}

// spansFar reports whether a triangle's nonzero elements span over 60 orders of magnitude. From about 160 on,
// gonum's iteration without vectors divides by a subnormal cosine, and its large eigenvalues lose their digits.
func spansFar(ul blas.Uplo, a *doubles) bool {
	least, most := math.Inf(1), 0.0
	for i := range a.Rows {
		from, to := triangleColumns(ul == blas.Upper, i, a.Rows)
		for _, v := range rowOf(a, i)[from:to] {
			if v != 0 {
				least, most = min(least, math.Abs(v)), max(most, math.Abs(v))
			}
		}
	}
	return most/least > 1e60
}

// eigen leaves a as it was if that is not finite, or if the iteration fails.
func (l LAPACK) eigen(vectors bool, ul blas.Uplo, a doubles, values []float64) (ok bool) {
	l.blas().pool() // A closed one panics before anything is written.
	n := a.Rows
	largest, ok := normOf(lapack.MaxAbs, ul, blas.NonUnit, n, n, a.Data, a.Stride, nil)
	if !ok {
		return false
	}
	loan, memory := borrowMatrix(n+2, n)
	defer loan.end()
	s, e, tau := part(&memory, 0, n, 0, n), rowOf(&memory, n)[:n-1], rowOf(&memory, n+1)
	// Like gonum, this reduces an upper triangle from its last row, and a lower one from its first.
	// A graded matrix then keeps as many digits of its small eigenvalues.
	if ul == blas.Upper {
		copyBackwards(s, a)
	} else {
		transposeTriangle(false, s, a)
	}
	factor := safeFactor(largest)
	for i := 0; factor != 1 && i < n; i++ {
		row := rowOf(&s, i)[i:]
		vmath.MulScalar(row, row, factor)
	}
	l.tridiagonalize(s, values, e, tau)
	if vectors {
		ok = l.eigenvectors(a, s, ul == blas.Upper, values, e, tau)
	} else {
		ok = diagonalizeTridiagonal(values, e, nil)
	}
	vmath.DivScalar(values, values, factor)
	return ok
}

// copyBackwards copies the upper triangle of a symmetric matrix, with its rows and columns in reverse order.
func copyBackwards(dst, src doubles) {
	n := src.Rows
	transposeTriangle(true, dst, src)
	for i := range n {
		slices.Reverse(rowOf(&dst, i))
	}
	reverseRows(dst)
}

func reverseRows(m doubles) {
	for i := range m.Rows / 2 {
		kernels.Swap(rowOf(&m, i), rowOf(&m, m.Rows-1-i))
	}
}

// tridiagonalize reduces the upper triangle of s to the diagonal d and the superdiagonal e, and leaves the reflectors in its rows.
// A reflector v changes the rest of s by -v*w' - w*v'. Several such changes are saved up, and made in one product.
func (l LAPACK) tridiagonalize(s doubles, d, e, tau []float64) {
	const most = 16
	n, h := s.Rows, l.blas()
	loan, memory := borrowMatrix(4*most+1, max(n, 2*most))
	defer loan.end()
	// The saved change is -left'*right. The rows of left are v, w, v, w..., and those of right are w, v, w, v...
	left, right, stride := part(&memory, 0, 2*most, 0, n), part(&memory, 2*most, 2*most, 0, n), memory.Stride
	products := rowOf(&memory, 4*most)
	saved := 0
	for i := range n {
		row, rest := rowOf(&s, i)[i:], n-1-i
		if saved > 0 {
			h.Dgemv(blas.Trans, saved, len(row), -1, right.Data[i:], stride, left.Data[i:], stride, 1, row, 1)
		}
		d[i] = row[0]
		if rest == 0 {
			return
		}
		e[i], tau[i] = l.Dlarfg(rest, row[1], row[2:], 1)
		if tau[i] == 0 { // The row is as it should be already.
			continue
		}
		v, w := rowOf(&left, saved)[i+1:], rowOf(&left, saved+1)[i+1:]
		copy(v, row[1:])
		v[0] = 1
		trailing := part(&s, i+1, rest, i+1, rest)
		h.Dsymv(blas.Upper, rest, tau[i], trailing.Data, s.Stride, v, 1, 0, w, 1)
		if saved > 0 {
			h.Dgemv(blas.NoTrans, saved, rest, 1, left.Data[i+1:], stride, v, 1, 0, products, 1)
			h.Dgemv(blas.Trans, saved, rest, -tau[i], right.Data[i+1:], stride, products, 1, 1, w, 1)
		}
		addScaled(w, -tau[i]/2*dot(v, w), v)
		copy(rowOf(&right, saved)[i+1:], w)
		copy(rowOf(&right, saved+1)[i+1:], v)
		saved += 2
		if saved == 2*most {
			u := rankUpdate[float64]{pool: h.pool(), upper: true, trans: true, alpha: -1, beta: 1, c: trailing}
			u.a, u.b = part(&left, 0, saved, i+1, rest), part(&right, 0, saved, i+1, rest)
			u.compute()
			saved = 0
		}
	}
}

// eigenvectors finishes what tridiagonalize began, and writes to dst only if it converges.
func (l LAPACK) eigenvectors(dst, s doubles, backwards bool, d, e, tau []float64) (ok bool) {
	n := s.Rows
	loan, q := borrowMatrix(n, n)
	defer loan.end()
	l.formShifted(q, s, tau)
	if backwards {
		reverseRows(q)
	}
	var vectors basis
	vectors.load(q)
	defer vectors.end()
	if !diagonalizeTridiagonal(d, e, &vectors) {
		return false
	}
	vectors.store(dst, false)
	return true
}

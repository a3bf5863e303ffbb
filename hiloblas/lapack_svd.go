package hiloblas

import (
	"math"

	"github.com/hilo/hilo"
	kernels "github.com/hilo/hilo/internal/blas"
	"github.com/hilo/hilo/vmath"
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/lapack"
)

// Dgesvd puts the singular values of A in s, in falling order, and the singular vectors that are asked for in the columns of u
// and the rows of vt. It may overwrite A. It reports whether the iteration converged.
func (l LAPACK) Dgesvd(jobU, jobVT lapack.SVDJob, m, n int, a []float64, lda int, s, u []float64, ldu int, vt []float64, ldvt int,
	work []float64, lwork int) (ok bool) {
	var ma, mu, mvt doubles
	k := min(m, n)
	valid := k >= smallestSVD && view(&ma, a, m, n, lda) && len(s) >= k &&
		(jobU == lapack.SVDNone && ldu > 0 || view(&mu, u, m, vectorsFor(jobU, k, m), ldu)) &&
		(jobVT == lapack.SVDNone && ldvt > 0 || view(&mvt, vt, vectorsFor(jobVT, k, n), n, ldvt)) &&
		lwork >= max(3*k+max(m, n), 5*k) && len(work) >= lwork
	if !valid || !l.svd(ma, s[:k], mu, mvt) {
		return l.Implementation.Dgesvd(jobU, jobVT, m, n, a, lda, s, u, ldu, vt, ldvt, work, lwork)
	}
	return l.Implementation.Dgesvd(jobU, jobVT, m, n, a, lda, s, u, ldu, vt, ldvt, work, -1)
}

// vectorsFor is the number of vectors that a job stores, and 0 for any other.
func vectorsFor(job lapack.SVDJob, thin, all int) int {
	switch job {
	case lapack.SVDStore:
		return thin
	case lapack.SVDAll:
		return all
	}
	return 0
}

// svd works on a copy of a with no more columns than rows. It fails if a is not finite. An empty u or vt is not wanted.
func (l LAPACK) svd(a doubles, values []float64, u, vt doubles) (ok bool) {
	l.blas().pool() // A closed one panics before anything is written.
	largest, ok := normOf(lapack.MaxAbs, blas.All, blas.NonUnit, a.Rows, a.Cols, a.Data, a.Stride, nil)
	if !ok {
		return false
	}
	loan, tall := borrowMatrix(max(a.Rows, a.Cols), len(values))
	defer loan.end()
	wide := a.Rows < a.Cols
	if wide {
		hilo.Transpose(tall, a)
	} else {
		copyMatrix(tall, a)
	}
	factor := safeFactor(largest)
	kernels.Scale(factor, &tall)
	defer vmath.DivScalar(values, values, factor)
	if !wide {
		return l.tallSVD(tall, values, u, vt, true)
	}
	if vt.Rows == 0 {
		return l.tallSVD(tall, values, vt, u, false)
	}
	vLoan, v := borrowMatrix(vt.Cols, vt.Rows)
	defer vLoan.end()
	ok = l.tallSVD(tall, values, v, u, false)
	hilo.Transpose(vt, v)
	return ok
}

// tallSVD puts the right singular vectors in the rows of v, or in its columns. A much taller matrix is first made triangular.
func (l LAPACK) tallSVD(a doubles, values []float64, u, v doubles, inRows bool) (ok bool) {
	n := a.Cols
	if 2*a.Rows < 3*n {
		return l.directSVD(a, values, u, v, inRows)
	}
	loan, memory := borrowMatrix(n+1, n)
	defer loan.end()
	r, tau := part(&memory, 0, n, 0, n), rowOf(&memory, n)
	l.factorizeQR(a, tau)
	for i := range n {
		clear(rowOf(&r, i)[:i])
		copy(rowOf(&r, i)[i:], rowOf(&a, i)[i:])
	}
	if u.Rows == 0 {
		return l.directSVD(r, values, u, v, inRows)
	}
	setIdentity(u)
	ok = l.directSVD(r, values, part(&u, 0, n, 0, n), v, inRows)
	l.reflect(a, false, tau, u, false)
	return ok
}

// directSVD is Golub and Kahan's method: reflectors make a bidiagonal, and rotations make that diagonal.
func (l LAPACK) directSVD(a doubles, d []float64, u, v doubles, inRows bool) (ok bool) {
	n := a.Cols
	loan, memory := borrowMatrix(3, n)
	defer loan.end()
	e, leftTau, rightTau := rowOf(&memory, 0)[:n-1], rowOf(&memory, 1), rowOf(&memory, 2)
	l.bidiagonalize(a, d, e, leftTau, rightTau)
	if u.Rows == 0 && v.Rows == 0 { // gonum has a quicker method for values alone.
		workLoan, work := borrow[float64](4 * n)
		defer workLoan.end()
		return l.Dbdsqr(blas.Upper, n, 0, 0, 0, d, e, nil, 1, nil, 1, nil, 1, work)
	}
	var left, right *basis
	if u.Rows > 0 {
		setIdentity(u)
		l.reflect(a, false, leftTau, u, true)
		left = new(basis)
		left.load(part(&u, 0, u.Rows, 0, n))
		defer left.end()
	}
	if v.Rows > 0 {
		l.formShifted(v, a, rightTau)
		right = new(basis)
		right.load(v)
		defer right.end()
	}
	if !diagonalizeBidiagonal(d, e, left, right) {
		return false
	}
	for i := range d {
		if math.Signbit(d[i]) {
			d[i] = -d[i]
			right.negate(i)
		}
	}
	sortWithVectors(d, -1, left, right)
	if left != nil {
		left.store(u, false)
	}
	if right != nil {
		right.store(v, inRows)
	}
	return true
}

// bidiagonalize reduces a to the diagonal d and the superdiagonal e, and leaves the reflectors below and beside them.
// Each reflector changes the rest of a by an outer product. Several such changes are saved up, and made in one product.
func (l LAPACK) bidiagonalize(a doubles, d, e, leftTau, rightTau []float64) {
	const most = 16
	m, n, h := a.Rows, a.Cols, l.blas()
	loan, memory := borrowMatrix(4*most+1, max(m, 2*most))
	defer loan.end()
	// The saved change is -left'*right.
	left, right, stride := part(&memory, 0, 2*most, 0, m), part(&memory, 2*most, 2*most, 0, n), memory.Stride
	products := rowOf(&memory, 4*most)
	saved := 0
	for i := range n {
		u := gather(rowOf(&left, saved)[i:], a.Data[i*a.Stride+i:], a.Stride)
		if saved > 0 {
			h.Dgemv(blas.Trans, saved, len(u), -1, left.Data[i:], stride, right.Data[i:], stride, 1, u, 1)
		}
		d[i], leftTau[i] = l.Dlarfg(len(u), u[0], u[1:], 1)
		u[0] = 1
		h.Dcopy(len(u), u, 1, a.Data[i*a.Stride+i:], a.Stride)
		if i == n-1 {
			return
		}
		rows, cols, row := m-1-i, n-1-i, rowOf(&a, i)[i+1:]
		y := rowOf(&right, saved)[i+1:]
		h.Dgemv(blas.Trans, len(u), cols, leftTau[i], a.Data[i*a.Stride+i+1:], a.Stride, u, 1, 0, y, 1)
		if saved > 0 {
			h.Dgemv(blas.NoTrans, saved, len(u), 1, left.Data[i:], stride, u, 1, 0, products, 1)
			h.Dgemv(blas.Trans, saved, cols, -leftTau[i], right.Data[i+1:], stride, products, 1, 1, y, 1)
		}
		saved++

		h.Dgemv(blas.Trans, saved, cols, -1, right.Data[i+1:], stride, left.Data[i:], stride, 1, row, 1)
		e[i], rightTau[i] = l.Dlarfg(cols, row[0], row[1:], 1)
		row[0] = 1
		copy(rowOf(&right, saved)[i+1:], row)
		x, trailing := rowOf(&left, saved)[i+1:], part(&a, i+1, rows, i+1, cols)
		h.Dgemv(blas.NoTrans, rows, cols, rightTau[i], trailing.Data, a.Stride, row, 1, 0, x, 1)
		h.Dgemv(blas.NoTrans, saved, cols, 1, right.Data[i+1:], stride, row, 1, 0, products, 1)
		h.Dgemv(blas.Trans, saved, rows, -rightTau[i], left.Data[i+1:], stride, products, 1, 1, x, 1)
		saved++

		if saved == 2*most {
			l.multiply(true, false, -1, part(&left, 0, saved, i+1, rows), part(&right, 0, saved, i+1, cols), 1, trailing)
			saved = 0
		}
	}
}

package hiloblas

import (
	"github.com/hilo/hilo"
	"gonum.org/v1/gonum/blas"
)

// As of 0.18, gonum's Dlarft loses a part of a block's first reflector if the second one ends in more zeros. That happens with sparse
// matrices, and the results are then wrong. gonum's routines call their own Dlarft, so each one of lapack.Float64 that can
// reach it is replaced: here, and in lapack_qr.go, lapack_leastsquares.go and lapack_general.go.

// mostAppliedSingly is the most reflectors for which gonum makes no block.
const mostAppliedSingly = 32

// Dgelqf factorizes A as L*Q. It leaves L in the lower triangle, and Q as reflectors beside it and in tau.
func (l LAPACK) Dgelqf(m, n int, a []float64, lda int, tau, work []float64, lwork int) {
	var ma doubles
	k := min(m, n)
	if smallQR(m, n) || lwork < m || len(work) < lwork || len(tau) < k || !view(&ma, a, m, n, lda) {
		l.Implementation.Dgelqf(m, n, a, lda, tau, work, lwork)
		return
	}
	loan, turned := borrowMatrix(n, m)
	defer loan.end()
	hilo.Transpose(turned, ma)
	l.Dgeqrf(n, m, turned.Data, turned.Stride, tau[:k], work, lwork)
	hilo.Transpose(ma, turned)
	l.Implementation.Dgelqf(m, n, a, lda, tau, work, -1)
}

// Dorgqr sets A to the first n columns of the Q whose k reflectors Dgeqrf left there.
func (l LAPACK) Dorgqr(m, n, k int, a []float64, lda int, tau, work []float64, lwork int) {
	var ma doubles
	if k <= mostAppliedSingly || k > n || n > m || lwork < n || len(work) < lwork || len(tau) != k || !view(&ma, a, m, n, lda) {
		l.Implementation.Dorgqr(m, n, k, a, lda, tau, work, lwork)
		return
	}
	l.formInPlace(ma, false, tau)
	l.Implementation.Dorgqr(m, n, k, a, lda, tau, work, -1)
}

// Dorglq sets A to the first m rows of the Q whose k reflectors Dgelqf left there.
func (l LAPACK) Dorglq(m, n, k int, a []float64, lda int, tau, work []float64, lwork int) {
	var ma doubles
	if k <= mostAppliedSingly || k > m || m > n || lwork < m || len(work) < lwork || len(tau) < k || !view(&ma, a, m, n, lda) {
		l.Implementation.Dorglq(m, n, k, a, lda, tau, work, lwork)
		return
	}
	l.formInPlace(ma, true, tau[:k])
	l.Implementation.Dorglq(m, n, k, a, lda, tau, work, -1)
}

// formInPlace replaces the reflectors in a's columns by the first columns of their product, or those in its rows by the transpose of that.
func (l LAPACK) formInPlace(a doubles, inRows bool, tau []float64) {
	l.blas().pool() // A closed one panics before anything is written.
	loan, q := borrowMatrix(max(a.Rows, a.Cols), min(a.Rows, a.Cols))
	defer loan.end()
	setIdentity(q)
	l.reflect(a, inRows, tau, q, true)
	if inRows {
		hilo.Transpose(a, q)
	} else {
		copyMatrix(a, q)
	}
}

// Dormqr multiplies C from one side by the Q of Dgeqrf, or by its transpose.
func (l LAPACK) Dormqr(s blas.Side, t blas.Transpose, m, n, k int, a []float64, lda int, tau, c []float64, ldc int, work []float64, lwork int) {
	var ma, mc doubles
	order, ok := orderOfQ(s, t, m, n, k, len(work), lwork)
	if ok && len(tau) == k && view(&ma, a, order, k, lda) && view(&mc, c, m, n, ldc) {
		l.reflectFrom(s, t == blas.Trans, ma, false, tau, mc)
		lwork = -1
	}
	l.Implementation.Dormqr(s, t, m, n, k, a, lda, tau, c, ldc, work, lwork)
}

// Dormlq multiplies C from one side by the Q of Dgelqf, or by its transpose.
func (l LAPACK) Dormlq(s blas.Side, t blas.Transpose, m, n, k int, a []float64, lda int, tau, c []float64, ldc int, work []float64, lwork int) {
	var ma, mc doubles
	order, ok := orderOfQ(s, t, m, n, k, len(work), lwork)
	if ok && len(tau) >= k && view(&ma, a, k, order, lda) && view(&mc, c, m, n, ldc) {
		l.reflectFrom(s, t == blas.NoTrans, ma, true, tau[:k], mc) // This Q has its reflectors in the other order.
		lwork = -1
	}
	l.Implementation.Dormlq(s, t, m, n, k, a, lda, tau, c, ldc, work, lwork)
}

// orderOfQ also reports whether these arguments of Dormqr or Dormlq are valid, and the reflectors too many for gonum.
func orderOfQ(s blas.Side, t blas.Transpose, m, n, k, workLength, lwork int) (order int, ok bool) {
	order, across := m, n
	if s == blas.Right {
		order, across = n, m
	}
	return order, (s == blas.Left || s == blas.Right) && (t == blas.NoTrans || t == blas.Trans) &&
		mostAppliedSingly < k && k <= order && across <= lwork && lwork <= workLength
}

// reflectFrom multiplies c from one side by the product of some reflectors, or by its transpose.
func (l LAPACK) reflectFrom(s blas.Side, trans bool, a doubles, inRows bool, tau []float64, c doubles) {
	l.blas().pool() // A closed one panics before anything is written.
	reportWrite(&c)
	fromLeft := func(trans bool, c doubles) {
		if trans {
			l.reflectBack(a, inRows, tau, c)
		} else {
			l.reflect(a, inRows, tau, c, false)
		}
	}
	if s == blas.Left {
		fromLeft(trans, c)
		return
	}
	loan, turned := borrowMatrix(c.Cols, c.Rows)
	defer loan.end()
	hilo.Transpose(turned, c)
	fromLeft(!trans, turned)
	hilo.Transpose(c, turned)
}

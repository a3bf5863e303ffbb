package hiloblas

import (
	"slices"

	kernels "github.com/hilo/hilo/internal/blas"
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/lapack"
)

// Dgels sets B to the X that brings op(A)*X closest to it, or to the shortest X that reaches it. It leaves A factorized, and
// reports whether that has full rank.
func (l LAPACK) Dgels(t blas.Transpose, m, n, nrhs int, a []float64, lda int, b []float64, ldb int, work []float64, lwork int) bool {
	var ma, mb doubles
	k := min(m, n)
	if k <= mostAppliedSingly || t != blas.NoTrans && !transposes(t) || lwork < k+max(k, nrhs) || len(work) < lwork ||
		!view(&ma, a, m, n, lda) || !view(&mb, b, max(m, n), nrhs, ldb) {
		return l.Implementation.Dgels(t, m, n, nrhs, a, lda, b, ldb, work, lwork)
	}
	largest := l.Dlange(lapack.MaxAbs, m, n, a, lda, nil)
	if largest == 0 || !finite(largest) {
		return l.Implementation.Dgels(t, m, n, nrhs, a, lda, b, ldb, work, lwork)
	}
	l.blas().pool() // A closed one panics before anything is written.
	equations, unknowns := shape(t, m, n)
	given, solution := part(&mb, 0, equations, 0, nrhs), part(&mb, 0, unknowns, 0, nrhs)
	aFactor, bFactor := safeFactor(largest), safeFactor(l.Dlange(lapack.MaxAbs, equations, nrhs, b, ldb, nil))
	kernels.Scale(aFactor, &ma)
	kernels.Scale(bFactor, &given)

	tau, wide, ul := work[:k], m < n, blas.Upper
	if wide {
		ul = blas.Lower
		l.Dgelqf(m, n, a, lda, tau, work[k:], lwork-k)
	} else {
		l.Dgeqrf(m, n, a, lda, tau, work[k:], lwork-k)
	}
	// Either Q comes before the triangle in op(A), or after it.
	qFirst := wide == transposes(t)
	if qFirst {
		l.reflectBack(ma, wide, tau, mb)
	}
	if !l.Dtrtrs(ul, t, blas.NonUnit, k, nrhs, a, lda, b, ldb) {
		return false
	}
	if !qFirst {
		for i := k; i < mb.Rows; i++ {
			clear(rowOf(&mb, i))
		}
		l.reflect(ma, wide, tau, mb, false)
	}
	kernels.Scale(aFactor, &solution)
	kernels.Scale(1/bFactor, &mb)
	return l.Implementation.Dgels(t, m, n, nrhs, a, lda, b, ldb, work, -1)
}

// Dgeqp3 factorizes A as Q*R with its columns in the order that it leaves in jpvt. The columns whose jpvt is not -1 go first.
func (l LAPACK) Dgeqp3(m, n int, a []float64, lda int, jpvt []int, tau, work []float64, lwork int) {
	var ma doubles
	var fixed, free []int
	for j, v := range jpvt {
		if v == -1 {
			free = append(free, j)
		} else if 0 <= v && v < n {
			fixed = append(fixed, j)
		}
	}
	k := min(m, len(fixed))
	if k <= mostAppliedSingly || len(jpvt) != n || len(fixed)+len(free) != n ||
		lwork <= 3*n || len(work) < lwork || len(tau) < min(m, n) || !view(&ma, a, m, n, lda) {
		l.Implementation.Dgeqp3(m, n, a, lda, jpvt, tau, work, lwork)
		return
	}
	l.blas().pool() // A closed one panics before anything is written.
	copy(jpvt, append(fixed, free...))
	l.Dlapmt(true, m, n, a, lda, jpvt)
	l.Dgeqrf(m, k, a, lda, tau[:k], work, lwork)
	if k < n {
		l.Dormqr(blas.Left, blas.Trans, m, n-k, k, a, lda, tau[:k], a[k:], lda, work, lwork)
	}
	if k < min(m, n) {
		order := slices.Repeat([]int{-1}, n-k)
		l.Implementation.Dgeqp3(m-k, n-k, a[k*lda+k:], lda, order, tau[k:], work, lwork)
		l.Dlapmt(true, k, n-k, a[k:], lda, order)
		for j, from := range order {
			jpvt[k+j] = free[from]
		}
	}
	l.Implementation.Dgeqp3(m, n, a, lda, jpvt, tau, work, -1)
}

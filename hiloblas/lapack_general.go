package hiloblas

import (
	"math"

	kernels "github.com/hilo/hilo/internal/blas"
	"github.com/hilo/hilo/linalg"
	"github.com/hilo/hilo/vmath"
	"gonum.org/v1/gonum/lapack"
)

// Dgeev puts the real and imaginary parts of A's eigenvalues in wr and wi, and the eigenvectors that are asked for in the columns of
// vl and vr. It overwrites A. If the iteration fails, it returns the index from which the eigenvalues are valid, and otherwise 0.
// That is n if A has a NaN or an infinity.
func (l LAPACK) Dgeev(jobLeft lapack.LeftEVJob, jobRight lapack.RightEVJob, n int, a []float64, lda int, wr, wi, vl []float64, ldvl int,
	vr []float64, ldvr int, work []float64, lwork int) (first int) {
	var ma, left, right doubles
	valid := view(&ma, a, n, n, lda) && len(wr) == n && len(wi) == n && len(work) >= lwork &&
		(jobLeft == lapack.LeftEVNone && ldvl > 0 || jobLeft == lapack.LeftEVCompute && view(&left, vl, n, n, ldvl)) &&
		(jobRight == lapack.RightEVNone && ldvr > 0 || jobRight == lapack.RightEVCompute && view(&right, vr, n, n, ldvr)) &&
		(lwork >= 4*n || lwork >= 3*n && left.Rows+right.Rows == 0)
	if !valid {
		return l.Implementation.Dgeev(jobLeft, jobRight, n, a, lda, wr, wi, vl, ldvl, vr, ldvr, work, lwork)
	}
	switch largest := l.Dlange(lapack.MaxAbs, n, n, a, lda, nil); {
	case !finite(largest): // gonum's balancing may never end.
		first = n
	case n > mostAppliedSingly:
		first = l.generalEigen(ma, safeFactor(largest), wr, wi, left, right, work[:lwork])
	default:
		return l.Implementation.Dgeev(jobLeft, jobRight, n, a, lda, wr, wi, vl, ldvl, vr, ldvr, work, lwork)
	}
	l.Implementation.Dgeev(jobLeft, jobRight, n, a, lda, wr, wi, vl, ldvl, vr, ldvr, work, -1)
	return first
}

// generalEigen strings gonum's steps together, but keeps them from its Dlarft. It works on a times the factor.
// An empty left or right is not wanted.
func (l LAPACK) generalEigen(a doubles, factor float64, wr, wi []float64, left, right doubles, work []float64) (first int) {
	l.blas().pool() // A closed one panics before anything is written.
	n := a.Rows
	kernels.Scale(factor, &a)
	defer vmath.DivScalar(wr, wr, factor)
	defer vmath.DivScalar(wi, wi, factor)

	balance, work := work[:n], work[n:]
	low, high := l.Dgebal(lapack.PermuteScale, n, a.Data, a.Stride, balance)
	tau := work[:n-1]
	l.Dgehrd(n, low, high, a.Data, a.Stride, tau, work[n:], len(work)-n)

	q, side := right, lapack.EVRight
	if right.Rows == 0 {
		q, side = left, lapack.EVLeft
	} else if left.Rows > 0 {
		side = lapack.EVBoth
	}
	job, vectors := lapack.EigenvaluesOnly, lapack.SchurNone
	if q.Rows > 0 {
		job, vectors = lapack.EigenvaluesAndSchur, lapack.SchurOrig
		setIdentity(q)
		if count := high - low; count > 0 {
			l.reflect(part(&a, low+1, count, low, count), false, tau[low:high], part(&q, low+1, count, low+1, count), true)
		}
	}
	// Where the diagonal is zero, Dhseqr would judge what is negligible by the reflectors, and find all of a tiny matrix so.
	for i := 2; i < n; i++ {
		clear(rowOf(&a, i)[:i-1])
	}
	// It gets the least work that it takes, which below an order of 4096 has no room for a block of reflectors.
	first = l.Dhseqr(job, vectors, n, low, high, a.Data, a.Stride, wr, wi, q.Data, max(q.Stride, 1), work, n)
	if first > 0 || q.Rows == 0 {
		return first
	}
	if side == lapack.EVBoth {
		copyMatrix(left, right)
	}
	l.Dtrevc3(side, lapack.EVAllMulQ, nil, n, a.Data, a.Stride, left.Data, max(left.Stride, 1), right.Data, max(right.Stride, 1), n, work, len(work))
	finish := func(side lapack.EVSide, vectors doubles) {
		if vectors.Rows > 0 {
			l.Dgebak(lapack.PermuteScale, side, n, low, high, balance, n, vectors.Data, vectors.Stride)
			normalizeEigenvectors(vectors, wi, work)
		}
	}
	finish(lapack.EVLeft, left)
	finish(lapack.EVRight, right)
	return 0
}

// normalizeEigenvectors gives each a length of 1, and a complex one a largest element that is real. That takes two columns.
func normalizeEigenvectors(vectors doubles, wi, work []float64) {
	n, stride := vectors.Rows, vectors.Stride
	for j := 0; j < n; j++ {
		re := gather(work[:n], vectors.Data[j:], stride)
		if wi[j] == 0 {
			length := linalg.Norm(re)
			for i, x := range re {
				vectors.Data[i*stride+j] = x / length
			}
			continue
		}
		im, peak := gather(work[n:2*n], vectors.Data[j+1:], stride), 0
		for i := range re {
			if math.Hypot(re[i], im[i]) > math.Hypot(re[peak], im[peak]) {
				peak = i
			}
		}
		length, size := math.Hypot(linalg.Norm(re), linalg.Norm(im)), math.Hypot(re[peak], im[peak])
		turn := complex(re[peak]/size, -im[peak]/size)
		for i := range re {
			z := complex(re[i]/length, im[i]/length) * turn
			vectors.Data[i*stride+j], vectors.Data[i*stride+j+1] = real(z), imag(z)
		}
		vectors.Data[peak*stride+j+1] = 0
		j++
	}
}

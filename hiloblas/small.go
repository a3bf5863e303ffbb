package hiloblas

import "github.com/hilo/hilo/internal/check"

// These are plain loops for the small calls in which gonum skips a term whose factor is 0, and so loses a NaN that a larger
// call keeps. They build no Matrix, since that alone takes as long as a call of 2 x 2. They work on four results at a time,
// to keep the sums in registers. Each product is converted to T, which stops the compiler from fusing it with a sum on some CPUs.

// smallProductOfTransposes sets C to alpha*A'*B' + beta*C.
func smallProductOfTransposes[T number](m, n, k int, alpha T, a []T, lda int, b []T, ldb int, beta T, c []T, ldc int) bool {
	a, b, c = a[:extent(len(a), k, m, lda)], b[:extent(len(b), n, k, ldb)], c[:extent(len(c), m, n, ldc)]
	if len(a) == 0 || len(b) == 0 || len(c) == 0 {
		return false
	}
	if check.Meet(c, a) && share(c, m, n, ldc, a, k, m, lda) || check.Meet(c, b) && share(c, m, n, ldc, b, n, k, ldb) {
		return false
	}
	for i := range m {
		updateRow(c[i*ldc:][:n], k, alpha, a[i:], lda, b, 1, ldb, beta)
	}
	return true
}

// smallRankUpdate sets one triangle of C to that of alpha*A'*A + beta*C.
func smallRankUpdate[T number](upper bool, n, k int, alpha T, a []T, lda int, beta T, c []T, ldc int) bool {
	a, c = a[:extent(len(a), k, n, lda)], c[:extent(len(c), n, n, ldc)]
	if len(a) == 0 || len(c) == 0 || check.Meet(c, a) && share(c, n, n, ldc, a, k, n, lda) {
		return false
	}
	for i := range n {
		from, to := triangleColumns(upper, i, n)
		updateRow(c[i*ldc+from:i*ldc+to], k, alpha, a[i:], lda, a[from:], lda, 1, beta)
	}
	return true
}

// updateRow sets dst[j] to beta*dst[j], plus alpha times the sum over k of x[k*step] * b[k*down + j*across].
func updateRow[T number](dst []T, depth int, alpha T, x []T, step int, b []T, down, across int, beta T) {
	if beta == 0 {
		clear(dst)
	}
	j := 0
	for ; j+4 <= len(dst); j += 4 {
		var s0, s1, s2, s3 T
		for k, at := 0, j*across; k < depth; k, at = k+1, at+down {
			factor := x[k*step]
			s0 += T(factor * b[at])
			s1 += T(factor * b[at+across])
			s2 += T(factor * b[at+2*across])
			s3 += T(factor * b[at+3*across])
		}
		d := (*[4]T)(dst[j:])
		d[0] = T(alpha*s0) + T(beta*d[0])
		d[1] = T(alpha*s1) + T(beta*d[1])
		d[2] = T(alpha*s2) + T(beta*d[2])
		d[3] = T(alpha*s3) + T(beta*d[3])
	}
	for ; j < len(dst); j++ {
		var sum T
		for k := range depth {
			sum += T(x[k*step] * b[k*down+j*across])
		}
		dst[j] = T(alpha*sum) + T(beta*dst[j])
	}
}

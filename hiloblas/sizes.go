package hiloblas

import "gonum.org/v1/gonum/blas"

// Below these sizes gonum's loops are quicker than hilo's set-up. The tests are inlined, so a small call costs
// next to nothing more. They are the same on every CPU, as the bits must be. peers' smallblas times them.

const shortestDot, shortestNorm, shortestAbsSum, shortestUpdate = 48, 4, 16, 64

func smallGemv(t blas.Transpose, m, n int) bool {
	if t == blas.NoTrans {
		return n < 32 || m*n < 2048
	}
	return m*n < 512
}

func smallGer(m, n int) bool { return n < 16 || m*n < 2048 }

func smallGemm(tB blas.Transpose, m, n, k int) bool {
	return tB != blas.NoTrans && steps(m, n, k) < 1000
}

func smallSyrk(n, k int) bool { return steps(n, n, k) < 3000 }

func smallTriangular(s blas.Side, m, n int) bool {
	if s == blas.Left {
		return steps(m, m, n) < 20000
	}
	return steps(n, n, m) < 3000
}

func steps(m, n, k int) float64 { return float64(m) * float64(n) * float64(k) }

package hiloblas

import "gonum.org/v1/gonum/blas"

// Below these sizes plain loops are quicker than hilo's set-up. The tests are inlined, so a small call costs
// next to nothing more. They are the same on every CPU, as the bits must be. peers' smallblas times them.

const shortestDot, shortestNorm, shortestAbsSum, shortestUpdate = 48, 4, 16, 64

const shortestSwap, shortestRotation, shortestSearch = 40, 40, 96

// A symmetric, triangular or band matrix is taken a row at a time, which needs rows of about these lengths.
const smallestSymv, smallestSyr2, smallestByRows, narrowestBand = 32, 128, 96, 48

// smallTrmv allows for gonum's own vector loops, which take a matrix that is not transposed.
func smallTrmv(t blas.Transpose, n, elementSize int) bool {
	return n < smallestByRows || t == blas.NoTrans && n < 4096/elementSize
}

func smallSyr2k(n, k int) bool { return n < 12 || steps(n, n, k) < 3000 }

func smallSymm(m, n int) bool { return min(m, n) < 4 || m*n < 128 }

func smallGemv(t blas.Transpose, m, n int) bool {
	if t == blas.NoTrans {
		return n < 32 || m*n < 2048
	}
	return m*n < 512
}

// tooSmallToGather reports whether a transposed gemv is quicker if it reads a strided x where that lies.
func tooSmallToGather(inputs, outputs int) bool { return inputs <= 128 && outputs <= 64 }

func smallGer(m, n int) bool { return n < 16 || m*n < 2048 }

// smallGemm is for a transposed B. Other products need no set-up.
func smallGemm(m, n, k int) bool { return steps(m, n, k) < 1000 }

func smallSyrk(n, k int) bool { return steps(n, n, k) < 3000 }

func smallTriangular(s blas.Side, m, n int) bool {
	if s == blas.Left {
		return steps(m, m, n) < 20000 && (m < 16 || !wide(n)) && (m < 4 || n < 64)
	}
	return steps(n, n, m) < 3000
}

// shallow reports whether a small product has long rows and few terms in each sum, which suits gonum's vector loops.
func shallow(n, k int) bool { return n > 3*k }

// wide reports whether a small triangle's rows of B are long enough for gonum's vector loops.
func wide(n int) bool { return n > 12 }

// longRows reports whether a small triangle on the right is quicker one row of B at a time.
func longRows(divides bool, m, n int) bool { return n > 8 && (n > 3*m || !divides) }

// LAPACK leaves a matrix of a smaller order to gonum.
const (
	smallestNorm, smallestEstimate = 64, 64
	smallestLU, smallestCholesky   = 65, 65
	smallestEigen, smallestSVD     = 32, 32
)

func smallQR(m, n int) bool { return min(m, n) < 40 || steps(m, n, 1) < 10000 }

func steps(m, n, k int) float64 { return float64(m) * float64(n) * float64(k) }

package nn

// MatVec sets dst[i] to [Dot] of row i and x, bit for bit. It panics unless dst
// has m.Rows elements and x has m.Cols, or if dst overlaps either.
func MatVec[W, X Weight](p *Pool, dst []float32, m Matrix[W], x []X) {
	scoreRows("nn.MatVec", byDot, p, dst, m, x)
}

// RowCosine is [MatVec] with [Cosine].
func RowCosine[W, X Weight](p *Pool, dst []float32, m Matrix[W], x []X) {
	scoreRows("nn.RowCosine", byCosine, p, dst, m, x)
}

// RowSquaredDistance is [MatVec] with [SquaredDistance].
func RowSquaredDistance[W, X Weight](p *Pool, dst []float32, m Matrix[W], x []X) {
	scoreRows("nn.RowSquaredDistance", byDistance, p, dst, m, x)
}

// RowL1Distance is [MatVec] with [L1Distance].
func RowL1Distance[W, X Weight](p *Pool, dst []float32, m Matrix[W], x []X) {
	scoreRows("nn.RowL1Distance", byL1, p, dst, m, x)
}

// DotAt sets dst[i] to [Dot] of row rows[i] and x. It prefetches the rows to
// come, which pays when they are scattered, as in a graph index. It panics as
// [MatVec] does, and if a row is out of range.
func DotAt[W, X Weight](dst []float32, m Matrix[W], rows []uint32, x []X) {
	scoreAt("nn.DotAt", byDot, dst, m, rows, x)
}

// CosineAt is [DotAt] with [Cosine].
func CosineAt[W, X Weight](dst []float32, m Matrix[W], rows []uint32, x []X) {
	scoreAt("nn.CosineAt", byCosine, dst, m, rows, x)
}

// SquaredDistanceAt is [DotAt] with [SquaredDistance].
func SquaredDistanceAt[W, X Weight](dst []float32, m Matrix[W], rows []uint32, x []X) {
	scoreAt("nn.SquaredDistanceAt", byDistance, dst, m, rows, x)
}

// L1DistanceAt is [DotAt] with [L1Distance].
func L1DistanceAt[W, X Weight](dst []float32, m Matrix[W], rows []uint32, x []X) {
	scoreAt("nn.L1DistanceAt", byL1, dst, m, rows, x)
}

// DotEach is [DotAt] for rows that are slices of their own, as in an index that keeps
// a vector with each node. It panics unless dst has an element for each row and every
// row is as long as x, or if dst overlaps any of them.
func DotEach[R ~[]W, W, X Weight](dst []float32, rows []R, x []X) {
	scoreEach("nn.DotEach", byDot, dst, rows, x)
}

// CosineEach is [DotEach] with [Cosine].
func CosineEach[R ~[]W, W, X Weight](dst []float32, rows []R, x []X) {
	scoreEach("nn.CosineEach", byCosine, dst, rows, x)
}

// SquaredDistanceEach is [DotEach] with [SquaredDistance].
func SquaredDistanceEach[R ~[]W, W, X Weight](dst []float32, rows []R, x []X) {
	scoreEach("nn.SquaredDistanceEach", byDistance, dst, rows, x)
}

// L1DistanceEach is [DotEach] with [L1Distance].
func L1DistanceEach[R ~[]W, W, X Weight](dst []float32, rows []R, x []X) {
	scoreEach("nn.L1DistanceEach", byL1, dst, rows, x)
}

type measure int

const (
	byDot measure = iota
	byCosine
	byDistance
	byL1
)

func score[W, X Weight](by measure, row []W, x []X) float32 {
	switch by {
	case byDot:
		return dot(row, x)
	case byCosine:
		return Cosine(row, x)
	case byL1:
		return l1Distance(row, x)
	}
	return squaredDistance(row, x)
}

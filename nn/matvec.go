package nn

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/dense"
)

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

type measure int

const (
	byDot measure = iota
	byCosine
	byDistance
)

func score[W, X Weight](by measure, row []W, x []X) float32 {
	switch by {
	case byDot:
		return dot(row, x)
	case byCosine:
		return Cosine(row, x)
	}
	return squaredDistance(row, x)
}

func scoreAt[W, X Weight](function string, by measure, dst []float32, m Matrix[W], rows []uint32, x []X) {
	check.Slice("dst", dst).Apart(function, dense.Region(function, "m", &m), check.Slice("rows", rows), check.Slice("x", x))
	check.Length(function, "dst", len(dst), "len(rows)", len(rows))
	check.Length(function, "x", len(x), "m.Cols", m.Cols)
	for i, r := range rows {
		if uint64(r) >= uint64(m.Rows) {
			panic(check.Message(function, "rows[", i, "] is ", r, " but m has ", m.Rows, " rows"))
		}
	}
	// Asking for the first line of a row well ahead starts its page walk, and the
	// hardware takes over once it has seen the start of a long row.
	const far, near, start = 32, 4, 512
	for i := -far; i < len(rows); i++ {
		if i+far < len(rows) {
			hilo.Prefetch(dense.Row(&m, int(rows[i+far]))[:min(m.Cols, 1)])
		}
		if uint(i+near) < uint(len(rows)) {
			hilo.Prefetch(dense.Row(&m, int(rows[i+near]))[:min(m.Cols, start)])
		}
		if i >= 0 {
			dst[i] = score(by, dense.Row(&m, int(rows[i])), x)
		}
	}
}

package nn

import (
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/dense"
	"github.com/hilo/hilo/internal/race"
	"github.com/hilo/hilo/internal/scan"
)

// MatVec sets dst[i] to [Dot] of row i and x, bit for bit. It panics unless dst
// has m.Rows elements and x has m.Cols, or if dst overlaps either.
func MatVec[W, X Weight](p *Pool, dst []float32, m Matrix[W], x []X) {
	scoreRows("nn.MatVec", scan.ByDot, p, dst, m, x)
}

// RowCosine is [MatVec] with [Cosine].
func RowCosine[W, X Weight](p *Pool, dst []float32, m Matrix[W], x []X) {
	scoreRows("nn.RowCosine", scan.ByCosine, p, dst, m, x)
}

// RowSquaredDistance is [MatVec] with [SquaredDistance].
func RowSquaredDistance[W, X Weight](p *Pool, dst []float32, m Matrix[W], x []X) {
	scoreRows("nn.RowSquaredDistance", scan.ByDistance, p, dst, m, x)
}

// RowL1Distance is [MatVec] with [L1Distance].
func RowL1Distance[W, X Weight](p *Pool, dst []float32, m Matrix[W], x []X) {
	scoreRows("nn.RowL1Distance", scan.ByL1, p, dst, m, x)
}

func scoreRows[W, X Weight](function string, by scan.Measure, p *Pool, dst []float32, m Matrix[W], x []X) {
	workers := p.open(function)
	check.Slice("dst", dst).Apart(function, dense.Source(function, "m", &m), check.Slice("x", x))
	race.Write(dst)
	race.Read(x)
	check.Length(function, "dst", len(dst), "m.Rows", m.Rows)
	check.Length(function, "x", len(x), "m.Cols", m.Cols)
	s := scan.Floats[W, X]{By: by, Dst: dst, M: m, X: x}
	s.Compute(workers)
}

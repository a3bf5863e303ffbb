package nn

import (
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/dense"
	"github.com/hilo/hilo/internal/scan"
)

// DotAt sets dst[i] to [Dot] of row rows[i] and x. It prefetches the rows to
// come, which pays when they are scattered, as in a graph index. It panics as
// [MatVec] does, and if a row is out of range.
func DotAt[W, X Weight](dst []float32, m Matrix[W], rows []uint32, x []X) {
	scoreAt("nn.DotAt", scan.ByDot, dst, m, rows, x)
}

// CosineAt is [DotAt] with [Cosine].
func CosineAt[W, X Weight](dst []float32, m Matrix[W], rows []uint32, x []X) {
	scoreAt("nn.CosineAt", scan.ByCosine, dst, m, rows, x)
}

// SquaredDistanceAt is [DotAt] with [SquaredDistance].
func SquaredDistanceAt[W, X Weight](dst []float32, m Matrix[W], rows []uint32, x []X) {
	scoreAt("nn.SquaredDistanceAt", scan.ByDistance, dst, m, rows, x)
}

// L1DistanceAt is [DotAt] with [L1Distance].
func L1DistanceAt[W, X Weight](dst []float32, m Matrix[W], rows []uint32, x []X) {
	scoreAt("nn.L1DistanceAt", scan.ByL1, dst, m, rows, x)
}

// DotAtOn is [DotAt] on a pool.
func DotAtOn[W, X Weight](p *Pool, dst []float32, m Matrix[W], rows []uint32, x []X) {
	scoreAtOn("nn.DotAtOn", scan.ByDot, p, dst, m, rows, x)
}

// CosineAtOn is [CosineAt] on a pool.
func CosineAtOn[W, X Weight](p *Pool, dst []float32, m Matrix[W], rows []uint32, x []X) {
	scoreAtOn("nn.CosineAtOn", scan.ByCosine, p, dst, m, rows, x)
}

// SquaredDistanceAtOn is [SquaredDistanceAt] on a pool.
func SquaredDistanceAtOn[W, X Weight](p *Pool, dst []float32, m Matrix[W], rows []uint32, x []X) {
	scoreAtOn("nn.SquaredDistanceAtOn", scan.ByDistance, p, dst, m, rows, x)
}

// L1DistanceAtOn is [L1DistanceAt] on a pool.
func L1DistanceAtOn[W, X Weight](p *Pool, dst []float32, m Matrix[W], rows []uint32, x []X) {
	scoreAtOn("nn.L1DistanceAtOn", scan.ByL1, p, dst, m, rows, x)
}

// DotEach is [DotAt] for rows that are slices of their own, as in an index that keeps
// a vector with each node. It panics unless dst has an element for each row and every
// row is as long as x, or if dst overlaps any of them.
func DotEach[R ~[]W, W, X Weight](dst []float32, rows []R, x []X) {
	scoreEach("nn.DotEach", scan.ByDot, dst, rows, x)
}

// CosineEach is [DotEach] with [Cosine].
func CosineEach[R ~[]W, W, X Weight](dst []float32, rows []R, x []X) {
	scoreEach("nn.CosineEach", scan.ByCosine, dst, rows, x)
}

// SquaredDistanceEach is [DotEach] with [SquaredDistance].
func SquaredDistanceEach[R ~[]W, W, X Weight](dst []float32, rows []R, x []X) {
	scoreEach("nn.SquaredDistanceEach", scan.ByDistance, dst, rows, x)
}

// L1DistanceEach is [DotEach] with [L1Distance].
func L1DistanceEach[R ~[]W, W, X Weight](dst []float32, rows []R, x []X) {
	scoreEach("nn.L1DistanceEach", scan.ByL1, dst, rows, x)
}

func scoreAt[W, X Weight](function string, by scan.Measure, dst []float32, m Matrix[W], rows []uint32, x []X) {
	s := scan.Floats[W, X]{By: by, Dst: dst, M: m, Picks: rows, X: x}
	checkPicked(function, &s)
	s.Take(0, len(dst))
}

// scoreAtOn stands apart from scoreAt because a pool makes the arguments escape.
func scoreAtOn[W, X Weight](function string, by scan.Measure, p *Pool, dst []float32, m Matrix[W], rows []uint32, x []X) {
	workers := p.open(function)
	s := scan.Floats[W, X]{By: by, Dst: dst, M: m, Picks: rows, X: x}
	checkPicked(function, &s)
	s.Compute(workers)
}

func checkPicked[W, X Weight](function string, s *scan.Floats[W, X]) {
	check.Slice("dst", s.Dst).Apart(function, dense.Region(function, "m", &s.M), check.Slice("x", s.X))
	check.Picks(function, s.Dst, s.Picks, s.M.Rows)
	check.Length(function, "x", len(s.X), "m.Cols", s.M.Cols)
}

func scoreEach[R ~[]W, W, X Weight](function string, by scan.Measure, dst []float32, rows []R, x []X) {
	results := check.Slice("dst", dst)
	results.Apart(function, check.Slice("x", x))
	check.Length(function, "dst", len(dst), "len(rows)", len(rows))
	for i, row := range rows {
		if len(row) != len(x) {
			panic(check.Message(function, "len(rows[", i, "]) is ", len(row), " but len(x) is ", len(x)))
		}
		if check.Meet(dst, row) {
			results.Apart(function, check.Slice("one of rows", row))
		}
	}
	scan.Each(by, dst, rows, x)
}

package nn

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/tier"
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
		return dot(row, x, nil)
	case byCosine:
		return Cosine(row, x)
	}
	return squaredDistance(row, x, nil)
}

type scoring[W, X Weight] struct {
	by          measure
	dst         []float32
	m           Matrix[W]
	x           []X
	rowsPerTask int
}

func scoreRows[W, X Weight](function string, by measure, p *Pool, dst []float32, m Matrix[W], x []X) {
	workers := p.workers(function)
	check.Slice("dst", dst).Apart(function, region(function, "m", &m), check.Slice("x", x))
	check.Length(function, "dst", len(dst), "m.Rows", m.Rows)
	check.Length(function, "x", len(x), "m.Cols", m.Cols)
	const line = tier.CacheLine / 4 // Tasks don't share one in dst.
	rows := roundUp(max(ceilDiv(m.Rows, split(workers, 2, float64(m.Rows)*float64(m.Cols))), 1), line)
	execute(p, &scoring[W, X]{by, dst, m, x, rows}, ceilDiv(m.Rows, rows), 0)
}

// run takes its rows from several places in turn, since one core draws more from memory that way.
func (s *scoring[W, X]) run(task int, _ []float32) {
	first := task * s.rowsPerTask
	end := min(first+s.rowsPerTask, len(s.dst))
	distance := (end - first) / tier.Streams
	const long = 1024 // A row from this length on is too long for a turn.
	sideBySide := s.by == byDot && tier.Vectorized() && long <= s.m.Cols && s.m.Cols <= tier.Piece
	for i := first; i < first+distance; i++ {
		if sideBySide {
			s.dotRows(i, distance)
			continue
		}
		for r := i; r < i+tier.Streams*distance; r += distance {
			s.dst[r] = score(s.by, row(&s.m, r), s.x)
		}
	}
	for i := first + tier.Streams*distance; i < end; i++ {
		s.dst[i] = score(s.by, row(&s.m, i), s.x)
	}
}

func (s *scoring[W, X]) dotRows(first, distance int) {
	var buffer [tier.Streams*tier.Sums + tier.CacheLine/4]float32
	sums, whole := fromCacheLine(buffer[:]), s.m.Cols&^(tier.Sums-1)
	dotRows(s.x[:whole], s.m.Data[first*s.m.Stride:], sums, distance*s.m.Stride)
	for j := range tier.Streams {
		r := first + j*distance
		s.dst[r] = dot(row(&s.m, r)[whole:], s.x[whole:], sums[j*tier.Sums:])
	}
}

func scoreAt[W, X Weight](function string, by measure, dst []float32, m Matrix[W], rows []uint32, x []X) {
	check.Slice("dst", dst).Apart(function, region(function, "m", &m), check.Slice("rows", rows), check.Slice("x", x))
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
			hilo.Prefetch(row(&m, int(rows[i+far]))[:min(m.Cols, 1)])
		}
		if uint(i+near) < uint(len(rows)) {
			hilo.Prefetch(row(&m, int(rows[i+near]))[:min(m.Cols, start)])
		}
		if i >= 0 {
			dst[i] = score(by, row(&m, int(rows[i])), x)
		}
	}
}

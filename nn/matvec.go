package nn

import (
	"math/bits"
	"unsafe"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/race"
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
		return dot(row, x)
	case byCosine:
		return Cosine(row, x)
	}
	return squaredDistance(row, x)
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
	check.Slice("dst", dst).Apart(function, source(function, "m", &m), check.Slice("x", x))
	race.Write(dst)
	race.Read(x)
	check.Length(function, "dst", len(dst), "m.Rows", m.Rows)
	check.Length(function, "x", len(x), "m.Cols", m.Cols)
	s := scoring[W, X]{by: by, dst: dst, m: m, x: x}
	tasks := split(workers, 2, float64(m.Rows)*float64(m.Cols))
	if tasks == 1 {
		s.score(0, m.Rows)
		return
	}
	const line = tier.CacheLine / 4 // Tasks don't share one in dst.
	s.rowsPerTask = roundUp(ceilDiv(m.Rows, tasks), line)
	execute(p, &s, ceilDiv(m.Rows, s.rowsPerTask), 0)
}

func (s *scoring[W, X]) run(task int, _ []float32) {
	s.score(task*s.rowsPerTask, min((task+1)*s.rowsPerTask, len(s.dst)))
}

// mostScored is the most rows in one call into assembly.
const mostScored = 256

func (s *scoring[W, X]) score(first, end int) {
	m := &s.m
	if !tier.Vectorized() || m.Cols > tier.Piece || m.Cols == 0 || end-first < 4 {
		for i := first; i < end; i++ {
			s.dst[i] = score(s.by, row(m, i), s.x)
		}
		return
	}
	// Prefetching pays once m is past a second cache, unless much of what it fetches lies between the rows.
	const nearBytes = 2 << 20
	far := m.Rows*m.Cols > nearBytes/int(unsafe.Sizeof(m.Data[0])) && m.Stride-m.Cols <= m.Cols/4
	step := mostScored >> max(bits.Len(uint(m.Cols-1))-8, 0) // up to four pieces, since these kernels are quick
	if s.by == byCosine {
		s.cosines(first, end, step, far)
		return
	}
	for i := first; i < end; i += step {
		if dst, rows := s.dst[i:min(i+step, end)], m.Data[i*m.Stride:]; s.by == byDot {
			dotRows(dst, rows, s.x, m.Cols, m.Stride, far)
		} else {
			distanceRows(dst, rows, s.x, m.Cols, m.Stride, far)
		}
	}
}

func (s *scoring[W, X]) cosines(first, end, step int, far bool) {
	var buffer [mostScored]float32
	m, sum := &s.m, sumOfSquares(s.x)
	wide := trueSquares(s.x, sum)
	for i := first; i < end; i += step {
		dst := s.dst[i:min(i+step, end)]
		squares := buffer[:len(dst)]
		cosineRows(dst, squares, m.Data[i*m.Stride:], s.x, m.Cols, m.Stride, far)
		if cosines(dst, dst, squares, sum); hilo.ReduceAbsMax(dst) <= 1 {
			continue
		}
		for j, cosine := range dst {
			if cosine != cosine {
				dst[j] = rareCosine(row(m, i+j), s.x, squares[j], wide)
			}
		}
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

package nn

import (
	"math/bits"
	"unsafe"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/dense"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/internal/race"
	"github.com/hilo/hilo/internal/scalar"
	"github.com/hilo/hilo/internal/tier"
	"github.com/hilo/hilo/internal/tuning"
)

// scoring measures every row of a matrix against one vector.
type scoring[W, X Weight] struct {
	by          measure
	dst         []float32
	m           Matrix[W]
	x           []X
	rowsPerTask int
}

func scoreRows[W, X Weight](function string, by measure, p *Pool, dst []float32, m Matrix[W], x []X) {
	workers := p.workers(function)
	check.Slice("dst", dst).Apart(function, dense.Source(function, "m", &m), check.Slice("x", x))
	race.Write(dst)
	race.Read(x)
	check.Length(function, "dst", len(dst), "m.Rows", m.Rows)
	check.Length(function, "x", len(x), "m.Cols", m.Cols)
	s := scoring[W, X]{by: by, dst: dst, m: m, x: x}
	if s.rowsPerTask = pool.RowsPerTask(workers, m.Rows, m.Cols); s.rowsPerTask >= m.Rows {
		s.score(0, m.Rows)
		return
	}
	pool.Execute(p.inner(), &s, layout.CeilDiv(m.Rows, s.rowsPerTask), 0)
}

func (s *scoring[W, X]) Run(task, _ int, _ []float32) {
	s.score(task*s.rowsPerTask, min((task+1)*s.rowsPerTask, len(s.dst)))
}

const (
	mostScored = 256 // rows in one call into assembly
	// Where a matrix is read as several streams, they take turns after each row if that is neither too short nor too long.
	shortestTurn, longestTurn = 256, 2048
)

func (s *scoring[W, X]) score(first, end int) {
	m := &s.m
	if !tier.Vectorized() || m.Cols > layout.Piece || m.Cols == 0 || end-first < 4 {
		for i := first; i < end; i++ {
			s.dst[i] = score(s.by, dense.Row(m, i), s.x)
		}
		return
	}
	var query querySquares
	if s.by == byCosine {
		query.sum = sumOfSquares(s.x)
		query.exact = trueSquares(s.x, query.sum)
	}
	size := int(unsafe.Sizeof(m.Data[0]))
	step := mostScored >> max(bits.Len(uint(m.Cols-1))-8, 0) // up to four pieces, since these kernels are quick
	prefetch := 0
	if scalar.IsFar(m.Rows, m.Cols, m.Stride, size) {
		prefetch = scalar.PrefetchInOrder()
	}
	if prefetch == scalar.Spread && m.Cols*size >= shortestTurn && m.Cols*size <= longestTurn {
		var inTurn [mostScored]float32
		length, turns := (end-first)/tuning.Streams, step/tuning.Streams
		for i := 0; i < length; i += turns {
			rows := min(turns, length-i)
			s.scoreSome(inTurn[:rows*tuning.Streams], first+i, length, tuning.Reads.Ahead, query)
			scalar.Transpose(s.dst[first+i:], inTurn[:], rows, tuning.Streams, length, tuning.Streams)
		}
		first += tuning.Streams * length
	}
	for i := first; i < end; i += step {
		s.scoreSome(s.dst[i:min(i+step, end)], i, 0, prefetch, query)
	}
}

// querySquares is the float32 sum of a query's squares, and the true one.
type querySquares struct {
	sum   float32
	exact float64
}

// scoreSome takes the rows from first on. Given a distance, it takes them in turn from streams that lie so many rows apart.
func (s *scoring[W, X]) scoreSome(dst []float32, first, distance, prefetch int, query querySquares) {
	m, streams := &s.m, 1
	w := scalar.RowWalk{Cols: m.Cols, Stride: m.Stride, Prefetch: prefetch}
	if distance > 0 {
		streams, w.Stride, w.Rewind = tuning.Streams, distance*m.Stride, (tuning.Streams*distance-1)*m.Stride
	}
	rows := m.Data[first*m.Stride:]
	switch s.by {
	case byDot:
		dotRows(dst, rows, s.x, &w)
		return
	case byDistance:
		distanceRows(dst, rows, s.x, &w)
		return
	case byL1:
		l1Rows(dst, rows, s.x, &w)
		return
	}
	var buffer [mostScored]float32
	squares := buffer[:len(dst)]
	cosineRows(dst, squares, rows, s.x, &w)
	if cosines(dst, dst, squares, query.sum); hilo.ReduceAbsMax(dst) <= 1 {
		return
	}
	for j, cosine := range dst {
		if cosine != cosine {
			dst[j] = rareCosine(dense.Row(m, first+j/streams+j%streams*distance), s.x, squares[j], query.exact)
		}
	}
}

package scan

import (
	"math/bits"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/dense"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/internal/tier"
)

// Float is the formats of a scan of floats.
type Float interface{ float32 | hilo.Half }

// Floats sets Dst[i] to the measure of M's row i and X, or of its row Picks[i] unless Picks is nil.
type Floats[W, X Float] struct {
	By    Measure
	Dst   []float32
	M     hilo.Matrix[W]
	Picks []uint32
	X     []X
}

// Compute takes every row, on a pool.
func (s *Floats[W, X]) Compute(p *pool.Pool) {
	if !Share(p, s, len(s.Dst), s.M.Cols*4) { // Halves take as long as float32, in the cache.
		s.Take(0, len(s.Dst))
	}
}

const mostFloatRows = 256 // in one call into assembly

// Take sets the results from first to end.
func (s *Floats[W, X]) Take(first, end int) {
	m := &s.M
	if s.Picks != nil {
		scoreScattered(s.By, s.Dst[first:end], &scattered[[]W, W]{m: *m, picks: s.Picks[first:end]}, s.X)
		return
	}
	if !tier.Vectorized() || m.Cols > layout.Piece || m.Cols == 0 || end-first < 4 {
		for i := first; i < end; i++ {
			s.Dst[i] = score(s.By, dense.Row(m, i), s.X)
		}
		return
	}
	var query querySquares
	if s.By == ByCosine {
		query.sum = SumOfSquares(s.X)
		query.exact = TrueSquares(s.X, query.sum)
	}
	mostRows := mostFloatRows >> max(bits.Len(uint(m.Cols-1))-8, 0) // up to four pieces, since these kernels are quick
	w := BeginFloats(m, first, end, mostRows)
	for w.Next() {
		if w.Distance == 0 {
			s.scoreStep(s.Dst[w.First:][:w.Rows], &w, query)
		} else {
			s.scoreInTurn(&w, query)
		}
	}
}

func score[W, X Float](by Measure, row []W, x []X) float32 {
	switch by {
	case ByDot:
		return Dot(row, x)
	case ByCosine:
		return Cosine(row, x)
	case ByL1:
		return L1Distance(row, x)
	}
	return SquaredDistance(row, x)
}

// querySquares is the float32 sum of a query's squares, and the true one.
type querySquares struct {
	sum   float32
	exact float64
}

func (s *Floats[W, X]) scoreInTurn(w *Walk, query querySquares) {
	var results [mostFloatRows]float32
	s.scoreStep(results[:w.Count()], w, query)
	Deal(w, s.Dst[w.First:], results[:], w.Distance)
}

func (s *Floats[W, X]) scoreStep(dst []float32, w *Walk, query querySquares) {
	m := &s.M
	rows, order := m.Data[w.First*m.Stride:], Order(w, m)
	switch s.By {
	case ByDot:
		dotRows(dst, rows, s.X, &order)
		return
	case ByDistance:
		distanceRows(dst, rows, s.X, &order)
		return
	case ByL1:
		l1Rows(dst, rows, s.X, &order)
		return
	}
	var buffer [mostFloatRows]float32
	squares := buffer[:len(dst)]
	cosineRows(dst, squares, rows, s.X, &order)
	cosines(dst, dst, squares, query.sum)
	if hilo.ReduceAbsMax(dst) <= 1 { // No NaN marks a row whose float32 sums won't do.
		return
	}
	streams := w.streams()
	for j, cosine := range dst {
		if cosine != cosine {
			row := dense.Row(m, w.First+j/streams+j%streams*w.Distance)
			dst[j] = rareCosine(row, s.X, squares[j], query.exact)
		}
	}
}

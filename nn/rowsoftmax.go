package nn

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/dense"
	"github.com/hilo/hilo/internal/pass"
	"github.com/hilo/hilo/internal/pool"
)

// RowSoftmax is [Softmax] of each row.
func RowSoftmax(dst, x Matrix[float32]) {
	s := rowSoftmax{dst, x}
	s.check("nn.RowSoftmax")
	s.Take(0, x.Rows)
}

// RowSoftmaxOn is [RowSoftmax] on a pool.
func RowSoftmaxOn(p *Pool, dst, x Matrix[float32]) {
	const function, workPerElement = "nn.RowSoftmaxOn", 16
	workers := p.open(function)
	s := rowSoftmax{dst, x}
	s.check(function)
	if !pool.ShareRows(workers, &s, x.Rows, 1, workPerElement*float64(x.Cols)) {
		s.Take(0, x.Rows)
	}
}

type rowSoftmax struct{ dst, x Matrix[float32] }

func (s *rowSoftmax) check(function string) {
	dense.Destination(function, &s.dst).SameOrApart(function, dense.Source(function, "x", &s.x))
	check.Shape(function, "dst", s.dst.Rows, s.dst.Cols, s.x.Rows, s.x.Cols)
}

// Take does the rows from first to end.
func (s *rowSoftmax) Take(first, end int) {
	dst, x := s.dst, s.x
	if x.Cols == 0 {
		return
	}
	var maxima, factors [32]float32
	group := min(max(softmaxRun/x.Cols, 1), len(maxima))
	for ; first < end; first += group {
		rows := min(group, end-first)
		hilo.RowFMax(maxima[:rows], x.Slice(first, first+rows, 0, x.Cols))
		if rows == 1 {
			softmax(dense.Row(&dst, first), dense.Row(&x, first), maxima[0], 1)
			continue
		}
		// The steps of softmax on one run, each for all rows, so that none waits for the step before.
		for i, largest := range maxima[:rows] {
			maxima[i] = pass.CenterOn(largest)
		}
		out := dst.Data[first*dst.Stride:]
		pass.ExpShiftedRows(maxima[:rows], out, x.Data[first*x.Stride:], x.Cols, dst.Stride, x.Stride)
		for i := range rows {
			factors[i] = reciprocal(float64(pass.Sum(out[i*dst.Stride:][:x.Cols])))
		}
		pass.ScaleDownRows(factors[:rows], out, out, x.Cols, dst.Stride, dst.Stride)
		for i, factor := range factors[:rows] {
			spreadNaN(out[i*dst.Stride:][:x.Cols], factor)
		}
	}
}

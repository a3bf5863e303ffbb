package nn

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/dense"
	"github.com/hilo/hilo/internal/pool"
)

// This file has package hilo's functions on a matrix, in the forms that take a pool.

const (
	readingWork     = 2   // of an element, in the pool's multiply-adds
	columnsTogether = 256 // A task that walks down fewer would read memory in short pieces.
)

// RowFMaxOn is [hilo.RowFMax] on a pool.
func RowFMaxOn[T hilo.Float](p *Pool, dst []T, m Matrix[T]) {
	summarizeRows("nn.RowFMaxOn", hilo.RowFMax[T], p, dst, m)
}

// RowFMinOn is [hilo.RowFMin] on a pool.
func RowFMinOn[T hilo.Float](p *Pool, dst []T, m Matrix[T]) {
	summarizeRows("nn.RowFMinOn", hilo.RowFMin[T], p, dst, m)
}

// RowMaxOn is [hilo.RowMax] on a pool.
func RowMaxOn[T hilo.Float](p *Pool, dst []T, m Matrix[T]) {
	summarizeRows("nn.RowMaxOn", hilo.RowMax[T], p, dst, m)
}

// RowMinOn is [hilo.RowMin] on a pool.
func RowMinOn[T hilo.Float](p *Pool, dst []T, m Matrix[T]) {
	summarizeRows("nn.RowMinOn", hilo.RowMin[T], p, dst, m)
}

// ColFMaxOn is [hilo.ColFMax] on a pool.
func ColFMaxOn[T hilo.Float](p *Pool, dst []T, m Matrix[T]) {
	summarizeColumns("nn.ColFMaxOn", hilo.ColFMax[T], p, dst, m)
}

// ColFMinOn is [hilo.ColFMin] on a pool.
func ColFMinOn[T hilo.Float](p *Pool, dst []T, m Matrix[T]) {
	summarizeColumns("nn.ColFMinOn", hilo.ColFMin[T], p, dst, m)
}

// ColMaxOn is [hilo.ColMax] on a pool.
func ColMaxOn[T hilo.Float](p *Pool, dst []T, m Matrix[T]) {
	summarizeColumns("nn.ColMaxOn", hilo.ColMax[T], p, dst, m)
}

// ColMinOn is [hilo.ColMin] on a pool.
func ColMinOn[T hilo.Float](p *Pool, dst []T, m Matrix[T]) {
	summarizeColumns("nn.ColMinOn", hilo.ColMin[T], p, dst, m)
}

// A summary gives each row or each column of a matrix one value.
type summary[T hilo.Float] struct {
	of        func(dst []T, m Matrix[T])
	dst       []T
	m         Matrix[T]
	byColumns bool
}

func summarizeRows[T hilo.Float](function string, of func([]T, Matrix[T]), p *Pool, dst []T, m Matrix[T]) {
	workers := p.open(function)
	check.Length(function, "dst", len(dst), "m.Rows", m.Rows)
	check.Summary(function, dst, m.Data, m.Rows, m.Cols, m.Stride)
	if !pool.ShareRows(workers, &summary[T]{of, dst, m, false}, m.Rows, 32, readingWork*float64(m.Cols)) {
		of(dst, m)
	}
}

func summarizeColumns[T hilo.Float](function string, of func([]T, Matrix[T]), p *Pool, dst []T, m Matrix[T]) {
	workers := p.open(function)
	check.Length(function, "dst", len(dst), "m.Cols", m.Cols)
	check.Summary(function, dst, m.Data, m.Rows, m.Cols, m.Stride)
	if !pool.ShareRows(workers, &summary[T]{of, dst, m, true}, m.Cols, columnsTogether, readingWork*float64(m.Rows)) {
		of(dst, m)
	}
}

// Take sets the values from first to end.
func (s *summary[T]) Take(first, end int) {
	if s.byColumns {
		s.of(s.dst[first:end], s.m.Slice(0, s.m.Rows, first, end))
	} else {
		s.of(s.dst[first:end], s.m.Slice(first, end, 0, s.m.Cols))
	}
}

// TransposeOn is [hilo.Transpose] on a pool.
func TransposeOn[T hilo.Plain](p *Pool, dst, src Matrix[T]) {
	const function, tile, workPerElement = "nn.TransposeOn", 128, 16
	workers := p.open(function)
	dense.Destination(function, &dst).Apart(function, dense.Source(function, "src", &src))
	check.Shape(function, "dst", dst.Rows, dst.Cols, src.Cols, src.Rows)
	longer, shorter := max(src.Rows, src.Cols), min(src.Rows, src.Cols)
	if !pool.ShareRows(workers, &transposition[T]{dst, src}, longer, tile, workPerElement*float64(shorter)) {
		hilo.Transpose(dst, src)
	}
}

type transposition[T hilo.Plain] struct{ dst, src Matrix[T] }

// Take does a part of src's longer side.
func (t *transposition[T]) Take(first, end int) {
	if t.src.Rows > t.src.Cols {
		hilo.Transpose(t.dst.Slice(0, t.dst.Rows, first, end), t.src.Slice(first, end, 0, t.src.Cols))
	} else {
		hilo.Transpose(t.dst.Slice(first, end, 0, t.dst.Cols), t.src.Slice(0, t.src.Rows, first, end))
	}
}

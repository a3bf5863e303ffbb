package hilo

import (
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/scalar"
)

// RowFMax sets dst[i] to [ReduceFMax] of row i. It panics if len(dst) isn't m.Rows,
// if m doesn't fit its data, or if dst overlaps m.
func RowFMax[T Float](dst []T, m Matrix[T]) { eachRow("hilo.RowFMax", scalar.FMax, dst, m) }

// RowFMin sets dst[i] to [ReduceFMin] of row i. It panics if len(dst) isn't m.Rows,
// if m doesn't fit its data, or if dst overlaps m.
func RowFMin[T Float](dst []T, m Matrix[T]) { eachRow("hilo.RowFMin", scalar.FMin, dst, m) }

// RowMax sets dst[i] to [ReduceMax] of row i. It panics if len(dst) isn't m.Rows,
// if m doesn't fit its data, or if dst overlaps m.
func RowMax[T Float](dst []T, m Matrix[T]) { eachRow("hilo.RowMax", scalar.Max, dst, m) }

// RowMin sets dst[i] to [ReduceMin] of row i. It panics if len(dst) isn't m.Rows,
// if m doesn't fit its data, or if dst overlaps m.
func RowMin[T Float](dst []T, m Matrix[T]) { eachRow("hilo.RowMin", scalar.Min, dst, m) }

// ColFMax sets dst[j] to [ReduceFMax] of column j. It panics if len(dst) isn't m.Cols,
// if m doesn't fit its data, or if dst overlaps m.
func ColFMax[T Float](dst []T, m Matrix[T]) { eachColumn("hilo.ColFMax", scalar.FMax, dst, m) }

// ColFMin sets dst[j] to [ReduceFMin] of column j. It panics if len(dst) isn't m.Cols,
// if m doesn't fit its data, or if dst overlaps m.
func ColFMin[T Float](dst []T, m Matrix[T]) { eachColumn("hilo.ColFMin", scalar.FMin, dst, m) }

// ColMax sets dst[j] to [ReduceMax] of column j. It panics if len(dst) isn't m.Cols,
// if m doesn't fit its data, or if dst overlaps m.
func ColMax[T Float](dst []T, m Matrix[T]) { eachColumn("hilo.ColMax", scalar.Max, dst, m) }

// ColMin sets dst[j] to [ReduceMin] of column j. It panics if len(dst) isn't m.Cols,
// if m doesn't fit its data, or if dst overlaps m.
func ColMin[T Float](dst []T, m Matrix[T]) { eachColumn("hilo.ColMin", scalar.Min, dst, m) }

func eachRow[T Float](function string, r scalar.Rule, dst []T, m Matrix[T]) {
	check.Length(function, "dst", len(dst), "m.Rows", m.Rows)
	stride := check.Summary(function, dst, m.Data, m.Rows, m.Cols, m.Stride)
	const wide = 1024 // From here on, sharing folds between rows saves nothing.
	if m.Cols == 0 || m.Cols >= wide {
		for i := range dst {
			dst[i] = reduce(r, m.Data[i*stride:][:m.Cols])
		}
		return
	}
	const group = 32 // the most rows that a kernel takes at once
	rows := max(layout.Piece/max(m.Cols, group)/group, 1) * group
	for i := 0; i < len(dst); i += rows {
		reduceRows(r, dst[i:][:min(rows, len(dst)-i)], m.Data[i*stride:], m.Cols, stride)
	}
}

func reduceRows[T Float](r scalar.Rule, dst, data []T, cols, stride int) {
	switch r {
	case scalar.FMax:
		rowFMax(dst, data, cols, stride)
	case scalar.FMin:
		rowFMin(dst, data, cols, stride)
	case scalar.Max:
		rowMax(dst, data, cols, stride)
	case scalar.Min:
		rowMin(dst, data, cols, stride)
	}
}

func eachColumn[T Float](function string, r scalar.Rule, dst []T, m Matrix[T]) {
	check.Length(function, "dst", len(dst), "m.Cols", m.Cols)
	stride := check.Summary(function, dst, m.Data, m.Rows, m.Cols, m.Stride)
	if m.Rows == 0 {
		scalar.Fill(dst, scalar.Empty[T](r))
		return
	}
	for block := range layout.Blocks(m.Rows, m.Cols) {
		part, data := dst[block.Col:][:block.Cols], m.Data[block.Row*stride+block.Col:]
		if block.Row == 0 {
			copy(part, data)
		}
		foldRows(r, part, data, block.Rows, stride)
	}
}

func foldRows[T Float](r scalar.Rule, dst, data []T, rows, stride int) {
	switch r {
	case scalar.FMax:
		colFMax(dst, data, rows, stride)
	case scalar.FMin:
		colFMin(dst, data, rows, stride)
	case scalar.Max:
		colMax(dst, data, rows, stride)
	case scalar.Min:
		colMin(dst, data, rows, stride)
	}
}

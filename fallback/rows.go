package fallback

import (
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/scalar"
)

// RowFMax is hilo.RowFMax on a matrix of len(dst) rows.
func RowFMax[T Float](dst, data []T, cols, stride int) {
	eachRow("fallback.RowFMax", scalar.FMax, dst, data, cols, stride)
}

// RowFMin is hilo.RowFMin on a matrix of len(dst) rows.
func RowFMin[T Float](dst, data []T, cols, stride int) {
	eachRow("fallback.RowFMin", scalar.FMin, dst, data, cols, stride)
}

// RowMax is hilo.RowMax on a matrix of len(dst) rows.
func RowMax[T Float](dst, data []T, cols, stride int) {
	eachRow("fallback.RowMax", scalar.Max, dst, data, cols, stride)
}

// RowMin is hilo.RowMin on a matrix of len(dst) rows.
func RowMin[T Float](dst, data []T, cols, stride int) {
	eachRow("fallback.RowMin", scalar.Min, dst, data, cols, stride)
}

// ColFMax is hilo.ColFMax on a matrix of len(dst) columns.
func ColFMax[T Float](dst, data []T, rows, stride int) {
	eachColumn("fallback.ColFMax", scalar.FMax, dst, data, rows, stride)
}

// ColFMin is hilo.ColFMin on a matrix of len(dst) columns.
func ColFMin[T Float](dst, data []T, rows, stride int) {
	eachColumn("fallback.ColFMin", scalar.FMin, dst, data, rows, stride)
}

// ColMax is hilo.ColMax on a matrix of len(dst) columns.
func ColMax[T Float](dst, data []T, rows, stride int) {
	eachColumn("fallback.ColMax", scalar.Max, dst, data, rows, stride)
}

// ColMin is hilo.ColMin on a matrix of len(dst) columns.
func ColMin[T Float](dst, data []T, rows, stride int) {
	eachColumn("fallback.ColMin", scalar.Min, dst, data, rows, stride)
}

func eachRow[T Float](function string, r scalar.Rule, dst, data []T, cols, stride int) {
	stride = check.Summary(function, dst, data, len(dst), cols, stride)
	for i := range dst {
		dst[i] = scalar.Reduce(r, data[i*stride:][:cols])
	}
}

func eachColumn[T Float](function string, r scalar.Rule, dst, data []T, rows, stride int) {
	stride = check.Summary(function, dst, data, rows, len(dst), stride)
	if rows == 0 || len(dst) == 0 {
		scalar.Fill(dst, scalar.Empty[T](r))
		return
	}
	copy(dst, data)
	scalar.FoldRows(r, dst, data[stride*min(1, rows-1):], rows-1, stride)
}

package hilo_test

import (
	"math"
	"slices"
	"testing"

	"github.com/hilo/hilo"
	kt "github.com/hilo/hilo/internal/kerneltest"
)

func TestMatrixViews(t *testing.T) {
	m := hilo.Matrix[int]{Rows: 3, Cols: 4, Data: []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}}
	corner := m.Slice(1, 3, 2, 4)
	if row := corner.Row(0); corner.Stride != 4 || !slices.Equal(row, []int{6, 7}) || cap(row) != 2 || !slices.Equal(corner.Slice(1, 2, 1, 2).Row(0), []int{11}) {
		t.Errorf("the corner is %+v", corner)
	}
	if empty := m.Slice(3, 3, 4, 4); empty.Rows != 0 || empty.Cols != 0 || len(m.Slice(0, 3, 2, 2).Row(2)) != 0 {
		t.Error("an empty slice has elements")
	}
	kt.Panics(t, func() { m.Row(3) }, "hilo.Matrix.Row", "row 3", "3 x 4")
	kt.Panics(t, func() { m.Row(-1) }, "hilo.Matrix.Row", "row -1")
	for _, r := range [][4]int{{-1, 1, 0, 1}, {2, 1, 0, 1}, {0, 4, 0, 1}, {0, 1, -1, 1}, {0, 1, 2, 1}, {0, 1, 0, 5}} {
		kt.Panics(t, func() { m.Slice(r[0], r[1], r[2], r[3]) }, "hilo.Matrix.Slice", "3 x 4")
	}
}

func TestMatrixMisuse(t *testing.T) {
	data := []float32{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}
	for _, size := range [][3]int{{3, 5, 0}, {3, 4, 5}, {3, 4, 3}, {3, 4, -4}, {3, -1, 0}, {3, 1, math.MaxInt}, {3, 2, math.MaxInt/2 + 1}} {
		m := hilo.Matrix[float32]{Rows: size[0], Cols: size[1], Stride: size[2], Data: data}
		kt.Panics(t, func() { hilo.RowFMax(make([]float32, 3), m) }, "hilo.RowFMax", "3 x ", "12 elements")
		kt.Panics(t, func() { m.Row(0) }, "hilo.Matrix.Row", "12 elements")
	}
	m := hilo.Matrix[float32]{Rows: 2, Cols: 4, Stride: 6, Data: data}
	kt.Panics(t, func() { hilo.RowMin(make([]float32, 3), m) }, "hilo.RowMin", "3", "2")
	kt.Panics(t, func() { hilo.ColMax(make([]float32, 3), m) }, "hilo.ColMax", "3", "4")
	kt.Panics(t, func() { hilo.RowFMin(data[5:7], m) }, "hilo.RowFMin", "overlaps")
	kt.Panics(t, func() { hilo.ColFMin(data[:4], m) }, "hilo.ColFMin", "overlaps")
	hilo.RowMax(data[4:6], m) // between the rows, so no overlap
	kt.Equal(t, "the data", data, []float32{1, 2, 3, 4, 4, 10, 7, 8, 9, 10, 11, 12})
}

func TestTranspose(t *testing.T) {
	t.Run("1 byte", testTranspose[hilo.E4M3])
	t.Run("2 bytes", testTranspose[hilo.Float16])
	t.Run("4 bytes", testTranspose[float32])
	t.Run("8 bytes", testTranspose[int64])
}

func testTranspose[T hilo.Plain](t *testing.T) {
	random, sizes := kt.Random(), []int{0, 1, 7, 8, 16, 17, 33, 64, 70, 129, 200}
	noise := func(rows, cols int) hilo.Matrix[T] {
		m := hilo.Matrix[T]{Rows: rows, Cols: cols, Stride: cols + random.IntN(3)}
		m.Data = kt.Guarded(t, kt.Mixed[T](random, 0, max((rows-1)*m.Stride+cols, 0)), random.IntN(3) > 0)
		return m
	}
	for n := 0; n < len(sizes)*len(sizes); n += kt.Stride(5) {
		rows, cols := sizes[n/len(sizes)], sizes[n%len(sizes)]
		src, dst := noise(rows, cols), noise(cols, rows)
		old, want := slices.Clone(dst.Data), slices.Clone(dst.Data)
		for i := range rows {
			for j := range cols {
				copy(want[j*dst.Stride+i:][:1], src.Data[i*src.Stride+j:])
			}
		}
		kt.OnEveryTier(func() {
			copy(dst.Data, old)
			if hilo.Transpose(dst, src); !slices.Equal(hilo.View[byte](dst.Data), hilo.View[byte](want)) {
				t.Fatalf("%d x %d is wrong on %v", rows, cols, hilo.ActiveTier())
			}
		})
	}
}

func TestTransposeMisuse(t *testing.T) {
	m := hilo.Matrix[float32]{Rows: 4, Cols: 6, Data: make([]float32, 24)}
	kt.Panics(t, func() { hilo.Transpose(m.Slice(0, 2, 0, 3), m.Slice(2, 4, 0, 3)) }, "hilo.Transpose", "2 x 3", "3 x 2")
	kt.Panics(t, func() { hilo.Transpose(m.Slice(0, 4, 0, 4), m.Slice(0, 4, 0, 4)) }, "hilo.Transpose", "overlaps")
	kt.NoAllocation(t, func() {
		var data [64 * 32]float32
		sides := hilo.Matrix[float32]{Rows: 32, Cols: 64, Data: data[:]}
		hilo.Transpose(sides.Slice(0, 32, 0, 32), sides.Slice(0, 32, 32, 64))
	})
}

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

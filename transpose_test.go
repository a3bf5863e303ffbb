package hilo_test

import (
	"slices"
	"testing"

	"github.com/hilo/hilo"
	kt "github.com/hilo/hilo/internal/kerneltest"
)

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

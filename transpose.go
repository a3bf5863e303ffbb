package hilo

import (
	"unsafe"

	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/race"
	"github.com/hilo/hilo/internal/scalar"
)

// Transpose sets column i of dst to row i of src, bit for bit. It panics unless
// dst is src.Cols x src.Rows, or if the two overlap.
func Transpose[T Plain](dst, src Matrix[T]) {
	const function = "hilo.Transpose"
	to, dstStride := check.Matrix(function, "dst", dst.Data, dst.Rows, dst.Cols, dst.Stride)
	from, stride := check.Matrix(function, "src", src.Data, src.Rows, src.Cols, src.Stride)
	check.Shape(function, "dst", dst.Rows, dst.Cols, src.Cols, src.Rows)
	to.Apart(function, from)
	race.WriteRows(dst.Data, dst.Rows, dst.Cols, dstStride)
	race.ReadRows(src.Data, src.Rows, src.Cols, stride)
	switch unsafe.Sizeof(T(0)) {
	case 1:
		transpose(format.Cast[uint8](dst.Data), format.Cast[uint8](src.Data), src.Rows, src.Cols, dstStride, stride)
	case 2:
		transpose(format.Cast[uint16](dst.Data), format.Cast[uint16](src.Data), src.Rows, src.Cols, dstStride, stride)
	case 4:
		transpose(format.Cast[uint32](dst.Data), format.Cast[uint32](src.Data), src.Rows, src.Cols, dstStride, stride)
	default:
		transpose(format.Cast[uint64](dst.Data), format.Cast[uint64](src.Data), src.Rows, src.Cols, dstStride, stride)
	}
}

// transpose takes tiles whose lines stay in the cache until they are used whole.
func transpose[U format.Unsigned](dst, src []U, rows, cols, dstStride, stride int) {
	const tileRows, tileCols = 128, 128
	fewestRows := layout.CacheLine / int(unsafe.Sizeof(U(0)))
	fewestCols := min(fewestRows, layout.Panel)
	for i := 0; i < rows && cols > 0; i += tileRows {
		for j := 0; j < cols; j += tileCols {
			if rows < fewestRows || cols < fewestCols {
				scalar.Transpose(dst[j*dstStride+i:], src[i*stride+j:], min(tileRows, rows-i), min(tileCols, cols-j), dstStride, stride)
				continue
			}
			i, j := min(i, rows-fewestRows), min(j, cols-fewestCols) // A thin last tile overlaps the one before.
			transposeTile(dst[j*dstStride+i:], src[i*stride+j:], min(tileRows, rows-i), min(tileCols, cols-j), dstStride, stride)
		}
	}
}

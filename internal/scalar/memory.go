package scalar

import (
	"math/bits"
	"unsafe"

	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/internal/layout"
)

// Copy is copy in pieces, since that can't be preempted either. It recurses for the stack check.
func Copy[T any](dst, src []T) {
	if half := len(dst) / 2; half >= layout.Piece {
		Copy(dst[:half], src[:half])
		Copy(dst[half:], src[half:])
		return
	}
	copy(dst, src)
}

// Clear is clear in pieces, as Copy is copy.
func Clear[T any](s []T) {
	if half := len(s) / 2; half >= layout.Piece {
		Clear(s[:half])
		Clear(s[half:])
		return
	}
	clear(s)
}

// Fill sets every element of dst to value.
func Fill[T any](dst []T, value T) {
	for i := range dst {
		dst[i] = value
	}
}

// ReverseBytes changes the byte order of each word.
func ReverseBytes[W format.Word](dst, src []W) {
	for i, w := range src {
		dst[i] = W(bits.ReverseBytes64(uint64(w)) >> (64 - 8*unsafe.Sizeof(w)))
	}
}

// Transpose sets column i of dst to row i of src.
func Transpose[T any](dst, src []T, rows, cols, dstStride, stride int) {
	const band = 8 // rows, which stay in the first cache at any stride
	for first := 0; first < rows; first += band {
		for j := range cols {
			column := dst[j*dstStride+first:][:min(band, rows-first)]
			for i := range column {
				column[i] = src[(first+i)*stride+j]
			}
		}
	}
}

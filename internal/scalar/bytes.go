package scalar

import (
	"math/bits"
	"unsafe"

	"github.com/hilo/hilo/internal/format"
)

// ReverseBytes changes the byte order of each word.
func ReverseBytes[W format.Word](dst, src []W) {
	for i, w := range src {
		dst[i] = W(bits.ReverseBytes64(uint64(w)) >> (64 - 8*unsafe.Sizeof(w)))
	}
}

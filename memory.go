package hilo

import (
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/layout"
)

// Prefetch asks the CPU to start bringing s into its caches, and returns
// without waiting. It is the CPU's form of CUDA's cache-hinted loads, and pays
// for a short slice at an address that the CPU can't guess. The scalar tier does nothing.
func Prefetch[T Plain](s []T) {
	for bytes := View[byte](s); len(bytes) > 0; {
		n := min(len(bytes), layout.Piece)
		prefetch(bytes[:n])
		bytes = bytes[n:]
	}
}

// CopyStreaming copies src to dst with stores that bypass the cache, like
// CUDA's __stcs, so that writing a dst which won't be read soon evicts nothing.
// It is no faster than copy, which on amd64 streams large blocks itself. It
// panics if the lengths differ, or the slices overlap in part.
func CopyStreaming[T Plain](dst, src []T) {
	check.Elementwise("hilo.CopyStreaming", dst, "src", src)
	to, from := View[byte](dst), View[byte](src)
	head := copy(to[:min(layout.ToCacheLine(to), len(to))], from)
	copyStreaming(to[head:], from[head:])
}

package nn

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/pages"
)

// MakeLarge is make([]T, n) for data that is read whole many times, such as an index of vectors. A [Packed] lies in such memory.
// The slice starts on a cache line, and the garbage collector frees it as usual.
//
// On Linux, a slice of 128 KiB or more asks for huge pages, which are quicker to fill and to read through, and the pool's
// workers take all its memory at once. GODEBUG=disablethp=1 keeps the pages small. It panics if n is negative or too large.
func MakeLarge[T hilo.Plain](p *Pool, n int) []T {
	const function = "nn.MakeLarge"
	if n < 0 || n > pages.Longest[T]() {
		panic(check.Message(function, "no slice has ", n, " elements"))
	}
	return pages.Make[T](p.open(function), n)[:n:n]
}

package layout

// Aligned returns n zeros that start on a cache line.
func Aligned[W any](n int) []W {
	s := make([]W, n+CacheLine)
	return s[ToCacheLine(s):][:n]
}

// Carve cuts n elements off the front of scratch.
func Carve[T any](scratch *[]T, n int) []T {
	part := (*scratch)[:n:n]
	*scratch = (*scratch)[n:]
	return part
}

// CeilDiv counts the steps of that size that cover n, and RoundUp gives their length.
func CeilDiv(n, size int) int { return (n + size - 1) / size }
func RoundUp(n, size int) int { return CeilDiv(n, size) * size }

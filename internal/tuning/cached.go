package tuning

// FromMemory reports whether a source and a result of so many float32s are probably too large for the caches.
// A kernel that reads its rows out of order then prefetches, which in the caches would cost a tenth of its speed.
func FromMemory(source, result int) bool {
	const cached = 1 << 20
	return source > cached-result
}

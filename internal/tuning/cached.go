package tuning

// Cached is how many float32s a core's caches are taken to hold. Only tests change it.
var Cached = 1 << 20

// FromMemory reports whether a source and a result of so many float32s are probably too large for the caches.
// A kernel that reads its rows out of order then prefetches, which in the caches would cost a tenth of its speed.
func FromMemory(source, result int) bool { return source > Cached-result }

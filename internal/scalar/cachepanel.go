package scalar

// CachePanel is a few rows of a cache, read where they lie, for Rows queries on each of some heads.
type CachePanel struct {
	// Query i has its scores or weights at Scores[i*KeyBlock:], and itself or its sum of values at Vectors[i*HeadStride:].
	Scores, Vectors []float32
	// Stage is room for 2*Panel dimensions of the keys, and Widened for Panel x Panel elements. Both start on a cache line.
	Stage, Widened []float32
	// Where each row starts in bytes: Offsets in the cache, and Ahead in what is prefetched. The streams take Ahead's rows in turn.
	Offsets, Ahead         []int
	Keys, Heads, Rows, Dim int
	RowBytes               int // that all the heads have of a row
	HeadRows               int // from one head's first query to the next head's
}

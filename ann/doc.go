// Package ann has the distances of a nearest-neighbour index on compressed
// vectors: bytes, bits and the codes of product quantization. It also makes those
// vectors, and takes the step of k-means. Package nn has the distances on floats.
//
// Integer results are exact, and the others have the same bits on every CPU and
// for any [nn.Pool]. A function panics, before it writes anything, if sizes don't match,
// if a matrix doesn't fit its data, or if a result overlaps a source. Nothing allocates,
// except that a function which takes a pool first grows its scratch memory.
package ann

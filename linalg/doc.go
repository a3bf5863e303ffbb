// Package linalg has sums and matrix products in the caller's own type, float32
// or float64. On float32 it gives the bits of package nn. Module hiloblas puts it behind gonum.
//
// A result has the same bits on every CPU and for any [nn.Pool]. A function panics, before it
// writes anything, if sizes don't match, if a matrix doesn't fit its data, or if a result overlaps
// a source. Nothing allocates, except that a function which takes a pool first grows its scratch memory.
package linalg

// Package vmath has arithmetic, comparisons and elementary functions over slices.
//
// Arithmetic is IEEE 754's: the exact result, rounded once to nearest even,
// with subnormals kept. On halves that is what an NVIDIA GPU gives. The
// elementary functions are correctly rounded on halves, and within 1 ULP on
// float32 (Softplus within 2), with C's special cases. Exp, Expm1, Log and Log1p
// take float64 too, within 1 ULP. A NaN gives NaN unless a function says
// otherwise. All give the same bits on every CPU.
//
// A function panics, before it writes anything, if the lengths differ or dst
// overlaps a source in part. dst may be exactly one of the sources.
package vmath

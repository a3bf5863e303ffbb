// Package hilo has SIMD kernels for maxima, minima and conversions between
// number formats, with no cgo. Packages vmath, quant, nn, ann and linalg build on it.
//
// Every function gives the same bits on every CPU, at any length and
// alignment. Only which NaN comes back may differ. None allocates, and all are
// safe to call concurrently.
//
// # NaN and zero
//
// A function with FMax or FMin in its name ignores NaNs, quiet or signalling,
// like C's fmax and CUDA's __hmax. One with Max or Min returns NaN, like Go's
// max and CUDA's __hmax_nan. For both, -0 < +0.
//
// # Misuse
//
// A function panics, before it writes anything, if lengths differ, if a matrix
// doesn't fit its data, or if dst overlaps a source. In an elementwise
// function dst may be exactly one of the sources.
//
// # Tiers
//
// The CPU picks AVX-512, AVX2, NEON or plain Go at start-up: see [ActiveTier].
package hilo

//go:generate go run -C asm .

// Package half defines the narrow floating-point types, and every operation on
// one value of them, with the same bits as an NVIDIA GPU.
//
//	type      exponent  fraction  largest   smallest nonzero
//	Float16   5 bits    10 bits   65504     2^-24
//	BFloat16  8 bits    7 bits    3.39e38   2^-133
//	E4M3      4 bits    3 bits    448       2^-9
//	E5M2      5 bits    2 bits    57344     2^-16
//
// Every result, the elementary functions' included, is the exact result rounded
// once: to nearest even, unless the function takes a [Rounding]. Subnormals are
// kept. Results are the same on every GOARCH, except for which NaN comes back.
//
// The types are integers that hold a value's bits, so Go's operators and
// conversions don't apply to the value: BFloat16(2) is 1.8e-40, and a < b
// compares bits. Use [FromFloat32], [Add], [Lt] and their siblings.
//
// Packages hilo and vmath do the same work over slices, much faster.
package half

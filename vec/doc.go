// Package vec has the fixed-width values of OpenCL and CUDA, for porting a GPU
// kernel to Go line by line and getting the same bits.
//
//   - [Float32x2], x3, x4, x8 and x16, and the same of float64, are OpenCL's
//     floatn and doublen.
//   - [Float16x2] and [BFloat16x2] are CUDA's half2 and bfloat162.
//   - [Shuffle] and its siblings move values between a warp's 32 lanes.
//
// Methods take and return values, work lane by lane, and never allocate. Each
// lane's result is rounded once to nearest even, and is the same on every CPU
// except for which NaN comes back. The compiler never fuses a Mul with an Add.
// FMax and FMin ignore a NaN, Max and Min return it, and in all four -0 < +0.
//
// # Widths
//
// Widths 2 to 4 have the fields X, Y, Z and W. A wider vector is its Lo and Hi
// halves, and so on down to one scalar. Width 3 takes the room of 4, and the pad
// never reaches a result. Lanes lie in memory in order.
//
// Types of up to 32 bytes are inlined Go, and stay in scalar registers.
// Float32x16, Float64x8 and Float64x16 use the SIMD registers of hilo's active
// tier, but Go copies them through memory for every call, which takes longer
// than an Add or a Mul does.
//
// # When to use slices instead
//
// Go can't keep a SIMD register from one call to the next, so no method gets
// much below half a nanosecond a lane. To do one thing to more than about 32
// values in a slice, call package hilo or vmath, which give the same bits and
// on long slices are several times as fast.
package vec

import _ "github.com/hilo/hilo" // chooses the tier

//go:generate go run ./internal/gen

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
// # When to use slices instead
//
// Go can't keep a SIMD register from one call to the next, so a method costs a
// few nanoseconds however little it does. To do one thing to more than about 32
// values in a slice, call package hilo or vmath, which give the same bits.
package vec

//go:generate go run ./internal/gen

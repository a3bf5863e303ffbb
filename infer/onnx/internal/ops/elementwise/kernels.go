package elementwise

import (
	"unsafe"

	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// This file turns typed functions into kernels on bytes, so that programs need no version for each type.

func as[T any](bytes []byte) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(bytes))), uintptr(len(bytes))/unsafe.Sizeof(*new(T)))
}

func onSlice[T any](f func(dst, x []T)) pieceFunc {
	return func(dst, x, _, _ []byte) { f(as[T](dst), as[T](x)) }
}

func onSlices[T any](f func(dst, a, b []T)) pieceFunc {
	return func(dst, a, b, _ []byte) { f(as[T](dst), as[T](a), as[T](b)) }
}

func onSliceAndScalar[T tensor.Real](f func(dst, a []T, s float64)) pieceFunc {
	return func(dst, a, b, _ []byte) { f(as[T](dst), as[T](a), float64(as[T](b)[0])) }
}

func onValue[D, S any](f func(S) D) pieceFunc {
	return func(dst, x, _, _ []byte) {
		results := as[D](dst)
		for i, value := range as[S](x)[:len(results)] {
			results[i] = f(value)
		}
	}
}

func onValues[D, S any](f func(a, b S) D) pieceFunc {
	return func(dst, a, b, _ []byte) {
		results := as[D](dst)
		left, right := as[S](a)[:len(results)], as[S](b)[:len(results)]
		for i := range results {
			results[i] = f(left[i], right[i])
		}
	}
}

// vectorized applies a function that has a kernel for both types of real number.
func (x *Term) vectorized(cost int, single func(dst, x []float32), double func(dst, x []float64)) *Term {
	if x.Type == tensor.Float32 {
		return apply(kernel{each: onSlice(single), cost: cost}, x.Type, x)
	}
	x.mustBe(tensor.Float64)
	return apply(kernel{each: onSlice(double), cost: cost}, x.Type, x)
}

// function applies one that has a kernel for float32 at most.
func (x *Term) function(single func(dst, x []float32), double func(float64) float64) *Term {
	if x.Type == tensor.Float32 && single != nil {
		return apply(kernel{each: onSlice(single), cost: polynomial}, x.Type, x)
	}
	return apply(kernel{each: onValue(double), cost: scalarCode}, tensor.Float64, x.Cast(tensor.Float64)).Cast(x.Type)
}

func (x *Term) mustBe(t tensor.Type) {
	if x.Type != t {
		tensor.Fail("a tensor is %v where %v is needed", x.Type, t)
	}
}

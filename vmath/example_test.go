package vmath_test

import (
	"fmt"
	"math"

	"github.com/hilo/hilo/vmath"
)

func ExampleAddScaled() {
	weights, gradient := []float32{1, 2, 3}, []float32{4, -4, 0}
	vmath.AddScaled(weights, weights, gradient, -0.25)
	fmt.Println(weights)
	// Output: [0 3 3]
}

func ExampleCompare() {
	a, b := []float64{1, 2, math.NaN()}, []float64{2, 2, 2}
	less := make([]bool, len(a))
	vmath.Compare(less, a, b, vmath.Lt)
	fmt.Println(less)
	vmath.Compare(less, a, b, vmath.LtU)
	fmt.Println(less)
	// Output:
	// [true false false]
	// [true false true]
}

func ExampleExp() {
	x := []float32{0, 1, -100}
	vmath.Exp(x, x)
	fmt.Printf("%.3g\n", x)
	// Output: [1 2.72 3.78e-44]
}

func ExamplePowScalar() {
	x := []float32{-2, 0, 0.5, 10}
	vmath.PowScalar(x, x, -3)
	fmt.Println(x)
	// Output: [-0.125 +Inf 8 0.001]
}

// A spectrum's bins go from magnitude and phase to real and imaginary parts, and back.
func ExampleSinCos() {
	magnitude, phase := []float32{2, 4}, []float32{0.5, -3}
	re, im := make([]float32, 2), make([]float32, 2)
	vmath.SinCos(im, re, phase)
	vmath.Mul(re, re, magnitude)
	vmath.Mul(im, im, magnitude)
	vmath.Atan2(phase, im, re)
	fmt.Printf("%.3f %.3f %.3f\n", re, im, phase)
	// Output: [1.755 -3.960] [0.959 -0.564] [0.500 -3.000]
}

func ExampleSoftplus() {
	x := []float32{-50, 0, 1000}
	vmath.Softplus(x, x)
	fmt.Printf("%.4g\n", x)
	// Output: [1.929e-22 0.6931 1000]
}

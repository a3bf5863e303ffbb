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

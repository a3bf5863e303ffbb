package linalg_test

import (
	"fmt"

	"github.com/hilo/hilo/linalg"
)

func ExampleGemm() {
	a := linalg.Matrix[float64]{Rows: 2, Cols: 2, Data: []float64{1, 2, 3, 4}}
	c := linalg.Matrix[float64]{Rows: 2, Cols: 2, Data: make([]float64, 4)}
	linalg.Gemm(nil, true, false, 1, a, a, 0, c) // a'a
	fmt.Println(c.Data)
	// Output: [10 14 14 20]
}

func ExampleVariance() {
	x := []float64{1e15 - 1, 1e15 + 1}
	fmt.Println(linalg.Mean(x), linalg.Variance(x))
	// Output: 1e+15 1
}

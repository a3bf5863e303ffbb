// A user's program, which .ci/install-check builds outside the checkout.
package main

import (
	"fmt"

	"github.com/hilo/hilo/hiloblas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"
)

func main() {
	blas64.Use(hiloblas.Implementation{})
	var product mat.Dense
	product.Mul(mat.NewDense(2, 2, []float64{1, 2, 3, 4}), mat.NewDense(2, 2, []float64{5, 6, 7, 8}))
	fmt.Println(mat.Sum(&product))
}

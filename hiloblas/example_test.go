package hiloblas_test

import (
	"fmt"

	"github.com/hilo/hilo/hiloblas"
	"github.com/hilo/hilo/nn"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack/lapack64"
	"gonum.org/v1/gonum/mat"
)

func Example() {
	blas64.Use(hiloblas.Implementation{Pool: nn.NewPool(0)})

	a := mat.NewDense(2, 2, []float64{1, 2, 3, 4})
	var square mat.Dense
	square.Mul(a, a)
	fmt.Println(square.RawMatrix().Data)
	// Output: [7 10 15 22]
}

func ExampleLAPACK() {
	blas64.Use(hiloblas.Implementation{})
	lapack64.Use(hiloblas.LAPACK{})

	var eigen mat.EigenSym
	ok := eigen.Factorize(mat.NewSymDense(2, []float64{2, 1, 1, 2}), true)
	fmt.Printf("%v %.3f\n", ok, eigen.Values(nil))
	// Output: true [1.000 3.000]
}

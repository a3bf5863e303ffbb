package main

import (
	"fmt"
	"strings"

	"github.com/tphakala/simd/f64"
	"github.com/viterin/vek"
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/blas/gonum"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack"
	gonumlapack "gonum.org/v1/gonum/lapack/gonum"
	"gonum.org/v1/gonum/lapack/lapack64"
	"gonum.org/v1/gonum/mat"

	"github.com/hilo/hilo/hiloblas"
	"github.com/hilo/hilo/linalg"
	"github.com/hilo/hilo/vmath"
)

func init() { register(family{10, "linalg", "float64 and gonum", linalgWorks}) }

func linalgWorks(add addWork) {
	for _, n := range []int{512, 1024} {
		for i, name := range []string{"A B", "A B'", "A' B", "A' B'"} {
			add(fmt.Sprintf("Dense.Mul %d, %s", n, name), denseMul(n, i/2, i%2))
		}
	}
	var lu mat.LU
	var cholesky mat.Cholesky
	var qr mat.QR
	add("LU 1024", factorize("numpy.linalg.slogdet(a)", func(a *mat.SymDense, m *mat.Dense) { lu.Factorize(m) }))
	add("Cholesky 1024", factorize("numpy.linalg.cholesky(a)", func(a *mat.SymDense, _ *mat.Dense) { cholesky.Factorize(a) }))
	add("QR 1024", factorize("numpy.linalg.qr(a, 'raw')", func(_ *mat.SymDense, m *mat.Dense) { qr.Factorize(m) }))
	var eigen mat.EigenSym
	var svd mat.SVD
	add("EigenSym 500, values", decompose(4, "numpy.linalg.eigvalsh(a, 'U')", func(n int, a []float64) {
		eigen.Factorize(mat.NewSymDense(n, a), false)
	}))
	add("EigenSym 500, vectors", decompose(4, "numpy.linalg.eigh(a, 'U')", func(n int, a []float64) {
		eigen.Factorize(mat.NewSymDense(n, a), true)
	}))
	add("SVD 500, thin", decompose(3, "numpy.linalg.svd(a, False)", func(n int, a []float64) {
		svd.Factorize(mat.NewDense(n, n, a), mat.SVDThin)
	}))
	for _, n := range []int{1024, 4096} {
		for _, name := range []string{"Dot", "Sum", "Norm", "Distance"} {
			add(fmt.Sprint(name, " float64 ", n), func(b *bench) { sumOfDoubles(b, name, n) })
		}
	}
	add("Exp float64", elementaryFloat64("Exp", vmath.Exp, -8, 8))
	add("Log float64", elementaryFloat64("Log", vmath.Log, 0.01, 100))
}

// throughMat times a call of gonum's with each implementation in use.
func (b *bench) throughMat(target float64, call func()) {
	using := func(implementation blas.Float64, factorizations lapack.Float64) func() {
		return func() {
			blas64.Use(implementation)
			lapack64.Use(factorizations)
			call()
		}
	}
	b.hilo(using(hiloblas.Implementation{}, hiloblas.LAPACK{}))
	b.against(target, b.onOneThread("gonum", using(gonum.Implementation{}, gonumlapack.Implementation{})))
}

func denseMul(n, transposeX, transposeY int) func(*bench) {
	return func(b *bench) {
		if n == 1024 && transposeX+transposeY == 0 {
			b.headline = "gonum's Dense.Mul, 1024 cubed"
		}
		b.countFlops(2 * float64(n*n*n))
		dst, x, y := zeros[float64](b, "dst", n, n), input[float64](b, "x", n, n), input[float64](b, "y", n, n)
		c, left, right := mat.NewDense(n, n, dst), mat.NewDense(n, n, x), mat.NewDense(n, n, y)
		b.throughMat(5, func() { c.Mul([]mat.Matrix{left, left.T()}[transposeX], []mat.Matrix{right, right.T()}[transposeY]) })
		b.against(0.95, b.openBLAS("dgemm", dst, x, y, n, transposeX, transposeY))
	}
}

// factorize works on a positive definite matrix. mat also estimates its condition, which numpy doesn't.
func factorize(inNumpy string, call func(*mat.SymDense, *mat.Dense)) func(*bench) {
	return func(b *bench) {
		const n = 1024
		a := input[float64](b, "a", n, n)
		for i := range n {
			for j := range i {
				a[i*n+j] = a[j*n+i]
			}
			a[i*n+i] = 64
		}
		b.throughMat(3, func() { call(mat.NewSymDense(n, a), mat.NewDense(n, n, a)) })
		b.against(0.9, b.python("numpy", inNumpy))
	}
}

// decompose works on a random matrix. numpy finds vectors by divide and conquer, which takes fewer steps than the QR iteration.
func decompose(target float64, inNumpy string, call func(n int, a []float64)) func(*bench) {
	return func(b *bench) {
		const n = 500
		a := input[float64](b, "a", n, n)
		b.throughMat(target, func() { call(n, a) })
		b.against(noTarget, b.python("numpy", inNumpy))
	}
}

func sumOfDoubles(b *bench, name string, n int) {
	x, y := input[float64](b, "x", n), input[float64](b, "y", n)
	calls := map[string][4]func(){
		"Dot": {
			func() { sinkDouble = linalg.Dot(x, y) }, func() { sinkDouble = vek.Dot(x, y) },
			func() { sinkDouble = floats.Dot(x, y) }, func() { sinkDouble = f64.DotProduct(x, y) },
		},
		"Sum": {
			func() { sinkDouble = linalg.Sum(x) }, func() { sinkDouble = vek.Sum(x) },
			func() { sinkDouble = floats.Sum(x) }, func() { sinkDouble = f64.Sum(x) },
		},
		"Norm": {
			func() { sinkDouble = linalg.Norm(x) }, func() { sinkDouble = vek.Norm(x) },
			func() { sinkDouble = floats.Norm(x, 2) }, func() { sinkDouble = f64.SumOfSquares(x) },
		},
		"Distance": {
			func() { sinkDouble = linalg.Distance(x, y) }, func() { sinkDouble = vek.Distance(x, y) },
			func() { sinkDouble = floats.Distance(x, y, 2) }, func() { sinkDouble = f64.EuclideanDistance(x, y) },
		},
	}[name]
	b.hilo(calls[0])
	b.against(1, b.vek(calls[1]), b.goPeer("gonum", calls[2]), b.tphakala(calls[3]))
}

func elementaryFloat64(name string, call func(dst, x []float64), lo, hi float32) func(*bench) {
	return func(b *bench) {
		dst, x := zeros[float64](b, "dst", elements), uniform[float64](b, "x", lo, hi, elements)
		b.hilo(func() { call(dst, x) })
		b.against(1.5, b.sleef(strings.ToLower(name)+"64", dst, x, 2*elements))
		b.against(1, b.python("numpy", "numpy."+strings.ToLower(name)+"(x, out=dst)"))
	}
}

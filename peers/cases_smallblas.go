package main

import (
	"fmt"
	"maps"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"

	"github.com/hilo/hilo/hiloblas"
)

func init() { register(family{11, "smallblas", "hiloblas on small sizes", smallBLASWorks}) }

func smallBLASWorks(add addWork) {
	for _, name := range slices.Sorted(maps.Keys(doubleRoutines(nil, 0, nil, nil, nil))) {
		add("D"+name, atSmallSizes(name, doubleRoutines))
	}
	for _, name := range slices.Sorted(maps.Keys(singleRoutines(nil, 0, nil, nil, nil))) {
		add("S"+name, atSmallSizes(name, singleRoutines))
	}
}

type implementation interface {
	blas.Float32
	blas.Float64
}

// atSmallSizes has a ratio for each size. hilo's time is that of the first, and the others are scaled to it.
func atSmallSizes[T float32 | float64](name string, routines func(h implementation, n int, a, x, y []T) map[string]func()) func(*bench) {
	return func(b *bench) {
		const largest = 100
		for _, n := range []int{2, 3, 4, 6, 8, 12, 16, 24, 33, 64, largest} {
			// Near the identity, a leaves its operand ordinary however often it is applied.
			a, x, y := uniform[T](b, "a", -1e-9, 1e-9, n, n), input[T](b, "x", n, n), input[T](b, "y", n, n)
			for i := range n {
				a[i*n+i] = 1
			}
			ours := b.newTimer(inProcess(routines(hiloblas.Implementation{}, n, a, x, y)[name]))
			theirs := b.newTimer(inProcess(routines(gonum.Implementation{}, n, a, x, y)[name]))
			if b.subject == nil {
				b.subject = ours
			}
			b.against(0.9, peer{name: fmt.Sprint("gonum at ", n), nanoseconds: func() (float64, error) { return b.subject.best * medianRatio(theirs, ours), nil }})
		}
	}
}

const asIs, transposed = blas.NoTrans, blas.Trans

func doubleRoutines(h implementation, n int, a, x, y []float64) map[string]func() {
	return map[string]func(){
		"dot":         func() { sinkDouble = h.Ddot(n, x, 1, y, 1) },
		"nrm2":        func() { sinkDouble = h.Dnrm2(n, x, 1) },
		"asum":        func() { sinkDouble = h.Dasum(n, x, 1) },
		"axpy":        func() { h.Daxpy(n, 0.5, x, 1, y, 1) },
		"scal":        func() { h.Dscal(n, -1, y, 1) },
		"gemv":        func() { h.Dgemv(asIs, n, n, 1, a, n, x, 1, 0, y, 1) },
		"gemv, A'":    func() { h.Dgemv(transposed, n, n, 1, a, n, x, 1, 0, y, 1) },
		"ger":         func() { h.Dger(n, n, 0.5, x, 1, x, 1, y, n) },
		"gemm":        func() { h.Dgemm(asIs, asIs, n, n, n, 1, a, n, x, n, 0, y, n) },
		"gemm, A'":    func() { h.Dgemm(transposed, asIs, n, n, n, 1, a, n, x, n, 0, y, n) },
		"gemm, B'":    func() { h.Dgemm(asIs, transposed, n, n, n, 1, a, n, x, n, 0, y, n) },
		"gemm, A' B'": func() { h.Dgemm(transposed, transposed, n, n, n, 1, a, n, x, n, 0, y, n) },
		"syrk":        func() { h.Dsyrk(blas.Upper, asIs, n, n, 1, x, n, 0, y, n) },
		"syrk, A'":    func() { h.Dsyrk(blas.Upper, transposed, n, n, 1, x, n, 1, y, n) },
		"trsm":        func() { h.Dtrsm(blas.Left, blas.Lower, asIs, blas.NonUnit, n, n, 1, a, n, y, n) },
		"trsm, right": func() { h.Dtrsm(blas.Right, blas.Upper, transposed, blas.NonUnit, n, n, 1, a, n, y, n) },
		"trmm":        func() { h.Dtrmm(blas.Left, blas.Upper, transposed, blas.Unit, n, n, 1, a, n, y, n) },
		"swap":        func() { h.Dswap(n, x, 1, y, 1) },
		"rot":         func() { h.Drot(n, x, 1, y, 1, 0.6, 0.8) },
		"symv":        func() { h.Dsymv(blas.Upper, n, 1, a, n, x, 1, 0, y, 1) },
		"syr2":        func() { h.Dsyr2(blas.Upper, n, 0.5, x, 1, a, 1, y, n) },
		"trmv":        func() { h.Dtrmv(blas.Upper, asIs, blas.NonUnit, n, a, n, y, 1) },
		"trsv, A'":    func() { h.Dtrsv(blas.Upper, transposed, blas.NonUnit, n, a, n, y, 1) },
		"symm":        func() { h.Dsymm(blas.Left, blas.Upper, n, n, 1, a, n, x, n, 0, y, n) },
		"syr2k":       func() { h.Dsyr2k(blas.Upper, asIs, n, n, 1, a, n, x, n, 0, y, n) },
		"trmm, right": func() { h.Dtrmm(blas.Right, blas.Lower, asIs, blas.NonUnit, n, n, 1, a, n, y, n) },
	}
}

func singleRoutines(h implementation, n int, a, x, y []float32) map[string]func() {
	return map[string]func(){
		"dot":         func() { sinkFloat = h.Sdot(n, x, 1, y, 1) },
		"nrm2":        func() { sinkFloat = h.Snrm2(n, x, 1) },
		"asum":        func() { sinkFloat = h.Sasum(n, x, 1) },
		"axpy":        func() { h.Saxpy(n, 0.5, x, 1, y, 1) },
		"scal":        func() { h.Sscal(n, -1, y, 1) },
		"gemv":        func() { h.Sgemv(asIs, n, n, 1, a, n, x, 1, 0, y, 1) },
		"gemv, A'":    func() { h.Sgemv(transposed, n, n, 1, a, n, x, 1, 0, y, 1) },
		"ger":         func() { h.Sger(n, n, 0.5, x, 1, x, 1, y, n) },
		"gemm":        func() { h.Sgemm(asIs, asIs, n, n, n, 1, a, n, x, n, 0, y, n) },
		"gemm, B'":    func() { h.Sgemm(asIs, transposed, n, n, n, 1, a, n, x, n, 0, y, n) },
		"syrk":        func() { h.Ssyrk(blas.Upper, asIs, n, n, 1, x, n, 0, y, n) },
		"trsm":        func() { h.Strsm(blas.Left, blas.Lower, asIs, blas.NonUnit, n, n, 1, a, n, y, n) },
		"swap":        func() { h.Sswap(n, x, 1, y, 1) },
		"rot":         func() { h.Srot(n, x, 1, y, 1, 0.6, 0.8) },
		"symv":        func() { h.Ssymv(blas.Upper, n, 1, a, n, x, 1, 0, y, 1) },
		"syr2":        func() { h.Ssyr2(blas.Upper, n, 0.5, x, 1, a, 1, y, n) },
		"trmv":        func() { h.Strmv(blas.Upper, asIs, blas.NonUnit, n, a, n, y, 1) },
		"trsv, A'":    func() { h.Strsv(blas.Upper, transposed, blas.NonUnit, n, a, n, y, 1) },
		"symm":        func() { h.Ssymm(blas.Left, blas.Upper, n, n, 1, a, n, x, n, 0, y, n) },
		"syr2k":       func() { h.Ssyr2k(blas.Upper, asIs, n, n, 1, a, n, x, n, 0, y, n) },
		"trmm, right": func() { h.Strmm(blas.Right, blas.Lower, asIs, blas.NonUnit, n, n, 1, a, n, y, n) },
	}
}

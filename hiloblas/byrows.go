package hiloblas

import (
	"github.com/hilo/hilo"
	kernels "github.com/hilo/hilo/internal/blas"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/race"
	"github.com/hilo/hilo/linalg"
	"github.com/hilo/hilo/vmath"
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"
)

// This is level 2 on symmetric, triangular and band matrices. Each stored row takes a dot product, or is added to a vector.

// A vector is an argument with an increment of either sign.
type vector[T number] struct {
	memory hilo.Matrix[T]
	inc    int
	loan   loan
}

// set reports whether x holds n elements, and at least one.
func (v *vector[T]) set(n int, x []T, inc int) bool {
	v.inc = inc
	return view(&v.memory, x, n, 1, abs(inc))
}

// open returns the elements in a row, which may be a copy. It is followed by close or by store.
func (v *vector[T]) open() (elements []T) {
	if v.inc == 1 {
		return v.memory.Data
	}
	v.loan, elements = borrow[T](v.memory.Rows)
	return gather(elements, v.memory.Data, v.inc)
}

func (v *vector[T]) close() {
	if v.inc != 1 {
		v.loan.end()
	}
}

// store keeps the changes to what open returned.
func (v *vector[T]) store(elements []T) {
	if v.inc != 1 {
		first := max(0, (1-len(elements))*v.inc)
		for i, element := range elements {
			v.memory.Data[first+i*v.inc] = element
		}
	}
	v.close()
}

// addScaled adds factor*x to the start of y.
func addScaled[T number](y []T, factor T, x []T) {
	vmath.AddScaled(y[:len(x)], y[:len(x)], x, float64(factor))
}

// dot is the product of x and the start of y.
func dot[T number](x, y []T) T { return linalg.Dot(x, y[:len(x)]) }

func scaleResult[T number](beta T, y []T) {
	race.Write(y)
	if beta != 1 {
		scal(len(y), beta, y, 1)
	}
}

func gbmv[T number](t blas.Transpose, m, n, below, above int, alpha T, a []T, lda int, x []T, incX int, beta T, y []T, incY int) bool {
	var band hilo.Matrix[T]
	var vx, vy vector[T]
	outputs, inputs := shape(t, m, n)
	if alpha == 0 || t != blas.NoTrans && !transposes(t) || below < 0 || above < 0 ||
		!view(&band, a, min(m, n+below), below+1+above, lda) || !vx.set(inputs, x, incX) || !vy.set(outputs, y, incY) ||
		!apart(&vy.memory, &band) || !apart(&vy.memory, &vx.memory) {
		return false
	}
	x, y = vx.open(), vy.open()
	scaleResult(beta, y)
	for i := range band.Rows {
		first, end := max(0, i-below), min(n, i+1+above)
		row := a[i*lda+below-(i-first):][:end-first]
		if t == blas.NoTrans {
			y[i] += T(alpha * dot(row, x[first:]))
		} else {
			addScaled(y[first:], alpha*x[i], row)
		}
	}
	vy.store(y)
	vx.close()
	return true
}

func symv[T number](a *halfMatrix[T], alpha T, x []T, incX int, beta T, y []T, incY int) bool {
	var vx, vy vector[T]
	if alpha == 0 || !a.valid || !vx.set(a.n, x, incX) || !vy.set(a.n, y, incY) ||
		!apart(&vy.memory, &a.memory) || !apart(&vy.memory, &vx.memory) {
		return false
	}
	x, y = vx.open(), vy.open()
	scaleResult(beta, y)
	if a.form == fullRows {
		reportTriangle(a.upper, &a.memory)
		kernels.Symv(a.upper, alpha, a.memory.Data, a.memory.Stride, x, y)
	} else {
		for i := range a.n {
			diagonal, others, first := a.split(i)
			y[i] += T(alpha * (T(*diagonal*x[i]) + dot(others, x[first:])))
			addScaled(y[first:], alpha*x[i], others)
		}
	}
	vy.store(y)
	vx.close()
	return true
}

// reportTriangle tells the race detector that one triangle is read.
func reportTriangle[T number](upper bool, a *hilo.Matrix[T]) {
	for i := 0; race.Enabled && i < a.Rows; i++ {
		from, to := triangleColumns(upper, i, a.Rows)
		race.Read(a.Data[i*a.Stride:][from:to])
	}
}

func syr[T number](a *halfMatrix[T], alpha T, x []T, incX int) bool {
	var vx vector[T]
	if alpha == 0 || !a.valid || !vx.set(a.n, x, incX) || !apart(&a.memory, &vx.memory) {
		return false
	}
	x = vx.open()
	for i := range a.n {
		row, first := a.row(i)
		addScaled(row, alpha*x[i], x[first:][:len(row)])
	}
	vx.close()
	return true
}

func syr2[T number](a *halfMatrix[T], alpha T, x []T, incX int, y []T, incY int) bool {
	var vx, vy vector[T]
	if alpha == 0 || !a.valid || !vx.set(a.n, x, incX) || !vy.set(a.n, y, incY) ||
		!apart(&a.memory, &vx.memory) || !apart(&a.memory, &vy.memory) {
		return false
	}
	x, y = vx.open(), vy.open()
	for i := range a.n {
		row, first := a.row(i)
		addScaled(row, alpha*x[i], y[first:][:len(row)])
		addScaled(row, alpha*y[i], x[first:][:len(row)])
	}
	vy.close()
	vx.close()
	return true
}

// triangularVector is trsv if it divides, and otherwise trmv.
func triangularVector[T number](divides bool, a *halfMatrix[T], t blas.Transpose, d blas.Diag, x []T, incX int) bool {
	var vx vector[T]
	if !a.valid || !validFlags(blas.Upper, t, d) || !vx.set(a.n, x, incX) || !apart(&vx.memory, &a.memory) {
		return false
	}
	x = vx.open()
	if a.form == fullRows {
		triangleByBlocks(divides, a, t, d, x)
	} else {
		triangleByRows(divides, a, t != blas.NoTrans, d, x)
	}
	vx.store(x)
	return true
}

// triangleByBlocks leaves small triangles on the diagonal to gonum, and takes the rest of their rows as one product.
func triangleByBlocks[T number](divides bool, a *halfMatrix[T], t blas.Transpose, d blas.Diag, x []T) {
	type routine = func(blas.Uplo, blas.Transpose, blas.Diag, int, []T, int, []T, int)
	const block = 16
	var g gonum.Implementation
	onDiagonal, sign := inPrecision[routine](g.Strmv, g.Dtrmv), T(1)
	if divides {
		onDiagonal, sign = inPrecision[routine](g.Strsv, g.Dtrsv), -1
	}
	trans, stride, blocks := t != blas.NoTrans, a.memory.Stride, layout.CeilDiv(a.n, block)
	for turn := range blocks {
		i, _, _ := plan(divides, a.upper == trans, turn, blocks)
		top := i * block
		own := x[top:min(top+block, a.n)]
		ul, first, others := blas.Lower, 0, x[:top]
		if a.upper {
			ul, first, others = blas.Upper, top+len(own), x[top+len(own):]
		}
		if divides == trans {
			onDiagonal(ul, t, d, len(own), a.memory.Data[top*stride+top:], stride, own, 1)
		}
		if len(others) > 0 {
			beside, from, to := part(&a.memory, top, len(own), first, len(others)), others, own
			if trans {
				from, to = own, others
			}
			reportRead(&beside)
			multiplyVector(nil, trans, sign, &beside, &hilo.Matrix[T]{Rows: len(from), Cols: 1, Stride: 1, Data: from}, 1, to)
		}
		if divides != trans {
			onDiagonal(ul, t, d, len(own), a.memory.Data[top*stride+top:], stride, own, 1)
		}
	}
}

func triangleByRows[T number](divides bool, a *halfMatrix[T], trans bool, d blas.Diag, x []T) {
	for turn := range a.n {
		i, _, _ := plan(divides, a.upper == trans, turn, a.n)
		stored, others, first := a.split(i)
		diagonal := T(1)
		if d == blas.NonUnit {
			diagonal = *stored
		}
		switch {
		case !trans:
			x[i] = finish(divides, 1, diagonal, x[i], dot(others, x[first:]))
		case divides:
			x[i] /= diagonal
			addScaled(x[first:], -x[i], others)
		default:
			addScaled(x[first:], x[i], others)
			x[i] *= diagonal
		}
	}
}

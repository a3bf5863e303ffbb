package hiloblas

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/vmath"
	"gonum.org/v1/gonum/blas"
)

// reflectors is a block of Householder reflectors in Schreiber and Van Loan's form. Their product is I - v'*t*v.
type reflectors struct {
	LAPACK
	v    doubles // has a reflector in each row: zeros, a 1 on the diagonal, and the rest
	t    doubles // is upper triangular, with its zeros stored
	x, y doubles // scratch
}

// borrowReflectors makes room for a block out of count reflectors, which act on a matrix of that shape.
func (l LAPACK) borrowReflectors(rows, cols, count int) (loan, reflectors) {
	n := min(max(count/64*8, 24), 96, count) // A larger block has quicker products, and takes longer to make.
	b := reflectors{LAPACK: l}
	long, wide, square := paddedStride(rows), paddedStride(max(cols, n)), paddedStride(n)
	loan, memory := borrow[float64](n * (long + 2*wide + square))
	carve := func(cols, stride int) doubles {
		m := doubles{Rows: n, Cols: cols, Stride: stride, Data: memory[:n*stride]}
		memory = memory[n*stride:]
		return m
	}
	b.v, b.t, b.x, b.y = carve(rows, long), carve(n, square), carve(cols, wide), carve(cols, wide)
	clear(b.t.Data)
	return loan, b
}

// apply multiplies c from the left by the block, or by its transpose.
func (b *reflectors) apply(trans bool, c doubles) {
	n := b.v.Rows
	x, y := part(&b.x, 0, n, 0, c.Cols), part(&b.y, 0, n, 0, c.Cols)
	b.multiply(false, false, 1, b.v, c, 0, x)
	b.multiply(trans, false, 1, part(&b.t, 0, n, 0, n), x, 0, y)
	b.multiply(true, false, -1, b.v, y, 1, c)
}

// join makes t for the reflectors in v.
func (b *reflectors) join(tau []float64) {
	n := b.v.Rows
	products := part(&b.x, 0, n, 0, n)
	b.blas().Dsyrk(blas.Lower, blas.NoTrans, n, b.v.Cols, 1, b.v.Data, b.v.Stride, 0, products.Data, products.Stride)
	for j := range n {
		for i := range j {
			b.t.Data[i*b.t.Stride+j] = -tau[j] * dot(rowOf(&b.t, i)[i:j], rowOf(&products, j)[i:])
		}
		b.t.Data[j*b.t.Stride+j] = tau[j]
	}
}

// reflect multiplies c from the left by the product of some reflectors. They lie in a, in the columns below its diagonal or in
// the rows beside it. If c starts as the identity, the columns that are known to stay as they are cost nothing.
func (l LAPACK) reflect(a doubles, inRows bool, tau []float64, c doubles, fromIdentity bool) {
	loan, b := l.borrowReflectors(c.Rows, c.Cols, len(tau))
	defer loan.end()
	most := b.v.Rows
	for first := (len(tau) - 1) / most * most; first >= 0; first -= most {
		skipped := 0
		if fromIdentity {
			skipped = first
		}
		b.loadAndApply(false, a, inRows, first, tau[first:min(first+most, len(tau))], part(&c, first, c.Rows-first, skipped, c.Cols-skipped))
	}
}

// reflectBack is reflect with the transpose of the product.
func (l LAPACK) reflectBack(a doubles, inRows bool, tau []float64, c doubles) {
	loan, b := l.borrowReflectors(c.Rows, c.Cols, len(tau))
	defer loan.end()
	for first, most := 0, b.v.Rows; first < len(tau); first += most {
		b.loadAndApply(true, a, inRows, first, tau[first:min(first+most, len(tau))], part(&c, first, c.Rows-first, 0, c.Cols))
	}
}

// loadAndApply is apply for the block of a's reflectors from first on, one for each tau.
func (b *reflectors) loadAndApply(trans bool, a doubles, inRows bool, first int, tau []float64, c doubles) {
	if hilo.ReduceAbsMax(tau) == 0 { // The block is the identity.
		return
	}
	n, height := len(tau), c.Rows
	b.v.Rows, b.v.Cols = n, height
	if inRows {
		copyMatrix(b.v, part(&a, first, n, first, height))
	} else {
		hilo.Transpose(b.v, part(&a, first, height, first, n))
	}
	for i := range n {
		clear(rowOf(&b.v, i)[:i])
		rowOf(&b.v, i)[i] = 1
	}
	if c.Stride == 1 {
		b.applyToVector(trans, tau, c.Data[:height])
		return
	}
	b.join(tau)
	b.apply(trans, c)
}

// applyToVector takes the reflectors one by one, since making t would take longer.
func (b *reflectors) applyToVector(trans bool, tau, x []float64) {
	for i := range tau {
		if !trans {
			i = len(tau) - 1 - i
		}
		v := rowOf(&b.v, i)[i:]
		vmath.AddScaled(x[i:], x[i:], v, -tau[i]*dot(v, x[i:]))
	}
}

func setIdentity(m doubles) {
	for i := range m.Rows {
		row := rowOf(&m, i)
		clear(row)
		if i < len(row) {
			row[i] = 1
		}
	}
}

// formShifted sets the square q to the product of reflectors that lie in the rows of a, beside its superdiagonal.
func (l LAPACK) formShifted(q, a doubles, tau []float64) {
	n := q.Rows - 1
	setIdentity(q)
	l.reflect(part(&a, 0, n, 1, n), true, tau[:n], part(&q, 1, n, 1, n), true)
}

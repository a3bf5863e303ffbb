package hiloblas

import (
	"github.com/hilo/hilo"
	"gonum.org/v1/gonum/lapack"
)

// Dgeqrf factorizes A as Q*R. It leaves R in the upper triangle, and Q as reflectors below it and in tau.
func (l LAPACK) Dgeqrf(m, n int, a []float64, lda int, tau, work []float64, lwork int) {
	var ma doubles
	if smallQR(m, n) || lwork < n || len(work) < lwork || len(tau) != min(m, n) || !view(&ma, a, m, n, lda) {
		l.Implementation.Dgeqrf(m, n, a, lda, tau, work, lwork)
		return
	}
	l.blas().pool() // A closed one panics before anything is written.
	reportWrite(&ma)
	if finite(l.Dlange(lapack.MaxAbs, m, n, a, lda, nil)) {
		l.factorizeQR(ma, tau)
	} else { // The zeros of a block would spread a NaN to earlier columns.
		l.Dgeqr2(m, n, a, lda, tau, work)
	}
	l.Implementation.Dgeqrf(m, n, a, lda, tau, work, -1)
}

func (l LAPACK) factorizeQR(a doubles, tau []float64) {
	loan, b := l.borrowReflectors(a.Rows, a.Cols, len(tau))
	defer loan.end()
	for first, most := 0, b.v.Rows; first < len(tau); first += most {
		n, height := min(most, len(tau)-first), a.Rows-first
		b.v.Rows, b.v.Cols = n, height
		panel := part(&a, first, height, first, n)
		hilo.Transpose(b.v, panel)
		b.factorize(0, n, tau[first:], &panel)
		// Below its diagonal the panel gets the reflectors. It has R already.
		if height > n {
			hilo.Transpose(part(&panel, n, height-n, 0, n), part(&b.v, 0, n, n, height-n))
		}
		if n > 1 {
			transposeTriangle(true, part(&panel, 1, n-1, 0, n-1), part(&b.v, 0, n-1, 1, n-1))
		}
		if cols := a.Cols - first - n; cols > 0 {
			b.apply(true, part(&a, first, height, first+n, cols))
		}
	}
}

// factorize turns n rows of v, from first on, from columns of a matrix into their reflectors, and puts their part of R in r.
// It halves them, as Elmroth and Gustavson do.
func (b *reflectors) factorize(first, n int, tau []float64, r *doubles) {
	if n <= 12 {
		b.factorizeFew(first, n, tau, r)
		return
	}
	half, length := n/2, b.v.Cols-first
	second, rest := first+half, n-half
	v1, v2 := part(&b.v, first, half, first, length), part(&b.v, second, rest, first, length)
	t1, t2 := part(&b.t, first, half, first, half), part(&b.t, second, rest, second, rest)

	b.factorize(first, half, tau, r)
	x, y := part(&b.x, 0, rest, 0, half), part(&b.y, 0, rest, 0, half)
	b.multiply(false, true, 1, v2, v1, 0, x)
	b.multiply(false, false, 1, x, t1, 0, y)
	b.multiply(false, false, -1, y, v1, 1, v2)

	b.factorize(second, rest, tau, r)
	x, y = part(&b.x, 0, half, 0, rest), part(&b.y, 0, half, 0, rest)
	b.multiply(false, true, 1, v1, v2, 0, x)
	b.multiply(false, false, 1, t1, x, 0, y)
	b.multiply(false, false, -1, y, t2, 0, part(&b.t, first, half, second, rest))
}

func (b *reflectors) factorizeFew(first, n int, tau []float64, r *doubles) {
	h, stride := b.blas(), b.v.Stride
	for j := first; j < first+n; j++ {
		column := rowOf(&b.v, j)
		v := column[j:]
		v[0], tau[j] = b.Dlarfg(len(v), v[0], v[1:], 1)
		for i, element := range column[:j+1] {
			r.Data[i*r.Stride+j] = element
		}
		clear(column[:j])
		v[0] = 1

		// The products with earlier reflectors make a column of t, and those with later columns update them.
		products, earlier := b.x.Data[:n], j-first
		for i := range products {
			products[i] = dot(v, b.v.Data[(first+i)*stride+j:])
		}
		for i := range earlier {
			b.t.Data[(first+i)*b.t.Stride+j] = -tau[j] * dot(rowOf(&b.t, first+i)[first+i:j], products[i:])
		}
		b.t.Data[j*b.t.Stride+j] = tau[j]
		if later := products[earlier+1:]; len(later) > 0 {
			h.Dger(len(later), len(v), -tau[j], later, 1, v, 1, b.v.Data[(j+1)*stride+j:], stride)
		}
	}
}

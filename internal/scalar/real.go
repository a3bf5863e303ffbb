package scalar

import (
	"math"
	"unsafe"

	"github.com/hilo/hilo/internal/exact"
	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/internal/layout"
)

// This file has the sums of package linalg, in the caller's own type, on at most a piece.

// FMA is a*b + c, rounded once.
func FMA[T format.Real](a, b, c T) T {
	if unsafe.Sizeof(a) == 8 { // With format.IsF64, this would be too large to inline.
		return T(math.FMA(float64(a), float64(b), float64(c)))
	}
	return T(exact.FMA32(float32(a), float32(b), float32(c)))
}

// addRows adds each factors[k] * rows[k*stride+j], in order, to sums[j]. The rows hold values of type T, perhaps widened.
func addRows[T, Wide format.Real](sums, factors []T, rows []Wide, stride int) {
	switch {
	case format.IsF32[Wide]():
		exact.AddRows(format.Cast[float32](sums), format.Cast[float32](factors), format.Cast[float32](rows), stride)
	case format.IsF32[T]():
		exact.AddWideRows(format.Cast[float32](sums), format.Cast[float32](factors), format.Cast[float64](rows), stride)
	default:
		for k, factor := range factors {
			for j, v := range rows[k*stride:][:len(sums)] {
				sums[j] = T(math.FMA(float64(v), float64(factor), float64(sums[j])))
			}
		}
	}
}

// lanes returns as many running sums as fill layout.Sums float32s.
func lanes[T format.Real](all *[layout.Sums]T) []T { return all[:layout.Sums*4/unsafe.Sizeof(T(0))] }

func Sum[T format.Real](x []T) T {
	sums := lanes(new([layout.Sums]T))
	for i, v := range x {
		sums[i&(len(sums)-1)] += v
	}
	return Fold(sums)
}

func AbsSum[T format.Real](x []T) T {
	sums := lanes(new([layout.Sums]T))
	for i, v := range x {
		sums[i&(len(sums)-1)] += T(math.Abs(float64(v)))
	}
	return Fold(sums)
}

// addProducts adds each a[i]*b[i], in order, to sums[i%len(sums)]. If a is longer than the sums, their number is a multiple of 8.
func addProducts[T format.Real](sums, a, b []T) {
	if format.IsF32[T]() {
		exact.AddProducts(format.Cast[float32](sums), format.Cast[float32](a), format.Cast[float32](b))
		return
	}
	for at := 0; at < len(a); at += len(sums) {
		for i, v := range b[at:min(at+len(sums), len(a))] {
			sums[i] = FMA(a[at+i], v, sums[i])
		}
	}
}

func Dot[T format.Real](a, b []T) T {
	sums := lanes(new([layout.Sums]T))
	addProducts(sums, a, b)
	return Fold(sums)
}

func SquaredDistance[T format.Real](a, b []T) T {
	sums := lanes(new([layout.Sums]T))
	for i, v := range b[:len(a)] {
		sum, d := &sums[i&(len(sums)-1)], a[i]-v
		*sum = FMA(d, d, *sum)
	}
	return Fold(sums)
}

// Deviations returns the sums of x[i] - center and of its square.
func Deviations[T format.Real](x []T, center T) (total, squares T) {
	sums, sumsOfSquares := lanes(new([layout.Sums]T)), lanes(new([layout.Sums]T))
	for i, v := range x {
		j, d := i&(len(sums)-1), v-center
		sums[j] += d
		sumsOfSquares[j] = FMA(d, d, sumsOfSquares[j])
	}
	return Fold(sums), Fold(sumsOfSquares)
}

// AddOuter adds alpha*x[i*step] times y to each of the rows of a.
func AddOuter[T format.Real](y, x, a []T, alpha T, rows, step, stride int) {
	for i := range rows {
		factor, row := T(alpha*x[i*step]), a[i*stride:][:len(y)]
		for j, v := range y {
			row[j] = FMA(v, factor, row[j])
		}
	}
}

// CombineRows adds x[i] times each of the rows of a to the sums, in order.
func CombineRows[T format.Real](sums, x, a []T, rows, stride int) {
	const together = 8 // rows that are read side by side
	for i := 0; i < rows; i += together {
		addRows(sums, x[i:min(i+together, rows)], a[i*stride:], stride)
	}
}

// Swap exchanges the elements of x and y.
func Swap[T format.Real](x, y []T) {
	for i := range x {
		x[i], y[i] = y[i], x[i]
	}
}

// MixPairs multiplies each pair of x[i] and y[i] by a 2 x 2 matrix. xy is y's factor in the new x.
func MixPairs[T format.Real](x, y []T, xx, xy, yx, yy T) {
	for i := range x {
		x[i], y[i] = FMA(x[i], xx, T(y[i]*xy)), FMA(x[i], yx, T(y[i]*yy))
	}
}

// GroupHeight is the number of rows that DotGroups and MirroredRows take side by side.
const GroupHeight = 4

// DotGroups sets dst to the products of whole groups of rows with x. A row is at least a cache line long, and has a
// running sum for each lane of one. The elements that fill no line go to the last sums.
func DotGroups[T format.Real](dst, a, x []T, cols, stride int) {
	line := PanelOf[T]()
	whole := cols / line * line
	for i := range dst {
		var all [layout.Panel]T
		row, sums := a[i*stride:][:cols], all[:line]
		addProducts(sums, row[:whole], x[:whole])
		addProducts(sums[line-(cols-whole):], row[whole:], x[whole:cols])
		dst[i] = Fold(sums)
	}
}

// MirroredRows multiplies by a block of a symmetric matrix, and by its mirror image. It adds values[i] times row i of a to y,
// and then sets values[i] to the product of that row and x. The rows are whole cache lines, with a running sum for each lane.
func MirroredRows[T format.Real](x, y, a, values []T, stride int) {
	for i, factor := range values[:GroupHeight] {
		var all [layout.Panel]T
		sums := all[:PanelOf[T]()]
		for j, v := range a[i*stride:][:len(x)] {
			sum := &sums[j&(len(sums)-1)]
			*sum = FMA(v, x[j], *sum)
			y[j] = FMA(v, factor, y[j])
		}
		values[i] = Fold(sums)
	}
}

// ShearWidth is the length of ShearRows' rows.
const ShearWidth = 32

// ShearRows goes along a chain of rows, which start at first and lie step apart, with two factors for each link.
// A row gains the first factor times the next row, which gains the second factor times the former's old value.
func ShearRows(factors, rows []float64, first, step int) {
	for ; len(factors) > 0; factors, first = factors[2:], first+step {
		x, y := (*[ShearWidth]float64)(rows[first:]), (*[ShearWidth]float64)(rows[first+step:])
		up, down := factors[0], factors[1]
		for j := range x {
			x[j], y[j] = math.FMA(y[j], up, x[j]), math.FMA(x[j], down, y[j])
		}
	}
}

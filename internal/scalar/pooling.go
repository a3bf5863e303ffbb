package scalar

import "math"

// Windows is a row of pooling windows of one shape, whose taps all lie in x. Steps count elements.
type Windows struct {
	Outputs, Channels     int // both positive
	OutputStep, DstStride int
	Rows, RowStep         int // If there are any rows, there are columns too.
	Cols, ColStep         int
	Stride                int  // in pixels, if the windows are one of the Squares, and otherwise 0
	Ahead                 int  // how far past each tap to prefetch
	Accumulate            bool // Take in what dst holds, after the taps.

	// A sum is divided last. Factor is the divisor's reciprocal if that is exact, and otherwise 0.
	Divisor, Factor float32
}

// A Square is a shape of window that has a kernel of its own. That has no dilation along the row, and doesn't accumulate.
type Square struct{ Side, Stride int }

// Squares lists the shapes that models use most.
func Squares() [3]Square { return [...]Square{{2, 2}, {3, 2}, {3, 1}} }

// SumSquares adds down each column of a window, then adds the columns from the left, and divides.
func SumSquares(dst, x []float32, w *Windows) {
	negativeZero := float32(math.Copysign(0, -1)) // It changes no sum.
	for i := range w.Outputs {
		for c := range w.Channels {
			sum := negativeZero
			for col := range w.Cols {
				column := negativeZero
				for row := range w.Rows {
					column += x[i*w.OutputStep+row*w.RowStep+col*w.ColStep+c]
				}
				sum += column
			}
			dst[i*w.DstStride+c] = sum / w.Divisor
		}
	}
}

// MaxWindows takes each window's maximum, or -Inf if it has no taps. A NaN wins, and -0 < +0.
func MaxWindows(dst, x []float32, w *Windows) {
	for i := range w.Outputs {
		results := dst[i*w.DstStride:][:w.Channels]
		for c := range results {
			largest := float32(math.Inf(-1))
			for row := range w.Rows {
				for col := range w.Cols {
					largest = max(largest, x[i*w.OutputStep+row*w.RowStep+col*w.ColStep+c])
				}
			}
			if w.Accumulate {
				largest = max(largest, results[c])
			}
			results[c] = largest
		}
	}
}

// SumWindows adds each window's taps from +0, row by row, and divides.
func SumWindows(dst, x []float32, w *Windows) {
	for i := range w.Outputs {
		results := dst[i*w.DstStride:][:w.Channels]
		for c := range results {
			var sum float32
			for row := range w.Rows {
				for col := range w.Cols {
					sum += x[i*w.OutputStep+row*w.RowStep+col*w.ColStep+c]
				}
			}
			if w.Accumulate {
				sum += results[c]
			}
			results[c] = sum / w.Divisor
		}
	}
}

package scan

import (
	"unsafe"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/scalar"
	"github.com/hilo/hilo/internal/tuning"
)

// This file takes a Walk's steps with the kernels on floats, which read one row after another.

// BeginFloats is Begin for them.
func BeginFloats[T any](m *hilo.Matrix[T], first, end, mostRows int) Walk {
	return Begin(m, first, end, Kernel{MostRows: mostRows, ShortestTurn: 256})
}

func (w *Walk) streams() int {
	if w.Distance > 0 {
		return tuning.Streams
	}
	return 1
}

// Count is the number of rows in the step.
func (w *Walk) Count() int { return w.Rows * w.streams() }

// Order tells a kernel how to go through the step's rows of m.
func Order[T any](w *Walk, m *hilo.Matrix[T]) scalar.RowWalk {
	order := scalar.RowWalk{Cols: m.Cols, Stride: m.Stride, Prefetch: w.Prefetch}
	if w.Distance == 0 {
		return order
	}
	order.Stride, order.Rewind = w.Distance*m.Stride, (tuning.Streams*w.Distance-1)*m.Stride
	// To prefetch all the streams at once draws about a third more from a Zen 3's memory. Short rows don't repay its instructions.
	const shortestRow, leastLead = 512, 384 // bytes
	if size := int(unsafe.Sizeof(m.Data[0])); m.Cols*size >= shortestRow {
		share := m.Stride * size / tuning.Streams
		order.Back = order.Stride*size - share
		order.Prefetch = (tuning.Streams-1)*share + leastLead // The first stream's turn gains that many shares on the prefetches.
	}
	return order
}

// Deal takes the results of a step with a Distance, which come in the order of reading.
// It puts each stream's together, so many elements after the last one's.
func Deal[T any](w *Walk, dst, results []T, distance int) {
	scalar.Transpose(dst, results, w.Rows, tuning.Streams, distance, tuning.Streams)
}

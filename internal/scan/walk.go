// Package scan measures rows against one vector: floats for nn, and bytes and bits for ann.
// A Walk picks the order in which the rows are read, for both of those and for BLAS's gemv.
//
// Bytes and bits add exactly, in 32-bit lanes. Their kernels take four rows at a time, one from each of the Walk's streams,
// so that the rows share the work of adding a register's lanes together.
package scan

import (
	"unsafe"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/internal/scalar"
	"github.com/hilo/hilo/internal/tuning"
)

// A Measure compares a row with the vector.
type Measure int

const (
	ByDot Measure = iota
	ByDistance
	ByCosine  // only floats
	ByL1      // only floats
	ByHamming // only bits
	ByPlanes  // only bits
)

// Share has a pool take the rows of a scan, and reports false if they are too few for that. See pool.ShareRows.
func Share[J any, P interface {
	*J
	pool.RowJob
}](p *pool.Pool, j *J, rows, rowBytes int) bool {
	const resultsInALine = layout.CacheLine / 4 // Tasks don't share a line of results.
	return p != nil && pool.ShareRows[J, P](p, j, rows, resultsInALine, float64(rowBytes)/2)
}

// A Kernel says what a function in assembly can take in one call.
type Kernel struct {
	MostRows int
	// Rows of at least so many bytes can be read as several streams that take turns after each row.
	ShortestTurn int
	// AlwaysInTurn has them read so even on a CPU that draws the most from one stream.
	AlwaysInTurn bool
}

// A Walk goes through a range of a matrix's rows in the way that suits this CPU. Each call of Next sets the exported fields.
type Walk struct {
	First, Rows int
	// Distance is 0 if the step is Rows rows in order. Otherwise it is that many from each of tuning.Streams streams, so many rows apart.
	Distance int
	Prefetch int // as in a scalar.RowWalk

	mostRows  int
	end       int
	turnsEnd  int // of the first stream
	inOrderAt int // the first row that is in no stream
}

// IsFar reports whether a matrix is worth prefetching: it is past a second cache, with little between its rows.
func IsFar[T any](m *hilo.Matrix[T]) bool {
	const secondCache = 2 << 20
	return m.Rows*m.Cols > secondCache/int(unsafe.Sizeof(m.Data[0])) && m.Stride-m.Cols <= m.Cols/4
}

// Begin returns a walk through m's rows from first to end.
func Begin[T any](m *hilo.Matrix[T], first, end int, k Kernel) Walk {
	w := Walk{First: first, mostRows: k.MostRows, end: end}
	if !IsFar(m) {
		return w
	}
	reading := tuning.Reads
	if k.AlwaysInTurn {
		reading = tuning.SideBySide
	}
	w.Prefetch = reading.Ahead
	if reading.Streams == 1 {
		return w
	}
	rowBytes := m.Cols * int(unsafe.Sizeof(m.Data[0]))
	if rowBytes >= k.ShortestTurn {
		w.Distance = (end - first) / tuning.Streams
		w.turnsEnd, w.inOrderAt = first+w.Distance, first+tuning.Streams*w.Distance
	}
	if w.Distance == 0 {
		w.Prefetch = scalar.Spread
	}
	return w
}

// Next moves to the next step, and reports whether there is one.
func (w *Walk) Next() bool {
	w.First += w.Rows
	if w.Distance > 0 {
		if w.First < w.turnsEnd {
			w.Rows = min(w.mostRows/tuning.Streams, w.turnsEnd-w.First)
			return true
		}
		w.First, w.Distance, w.Prefetch = w.inOrderAt, 0, scalar.Spread
	}
	w.Rows = min(w.mostRows, w.end-w.First)
	return w.Rows > 0
}

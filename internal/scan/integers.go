package scan

import (
	"unsafe"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/dense"
	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/internal/scalar"
	"github.com/hilo/hilo/internal/tier"
	"github.com/hilo/hilo/internal/tuning"
)

// Integer is the elements of a scan of bytes or bits.
type Integer interface{ int8 | uint8 | uint64 }

// Integers is Floats for bytes and bits. X is one row, or some planes of bits.
type Integers[A, B Integer] struct {
	By    Measure
	Dst   []int32
	M     hilo.Matrix[A]
	Picks []uint32
	X     hilo.Matrix[B]
}

// Compute takes every row, on a pool.
func (s *Integers[A, B]) Compute(p *pool.Pool) {
	if !Share(p, s, len(s.Dst), s.rowWork()) {
		s.Take(0, len(s.Dst))
	}
}

const (
	bytesPerCall = 256 << 10 // of rows, times planes
	fewRows      = bytesPerCall / layout.CacheLine
	// The hardware follows rows that are longer than this, in bytes. On any CPU they are quickest as four streams.
	longestPrefetched = 1024
)

func (s *Integers[A, B]) rowBytes() int { return s.M.Cols * int(unsafe.Sizeof(A(0))) }
func (s *Integers[A, B]) rowWork() int  { return s.X.Rows * s.rowBytes() }

// Take sets the results from first to end.
func (s *Integers[A, B]) Take(first, end int) {
	switch {
	case s.Picks != nil:
		s.takePicked(first, end)
	case !s.suitsKernel():
		s.measureEach(first, end)
	case s.M.Rows <= fewRows && s.M.Rows*s.rowWork() <= bytesPerCall: // Planning a walk would show.
		if first < end {
			s.measureQuarters(first, end-first)
		}
	default:
		k := Kernel{AlwaysInTurn: s.By == ByPlanes || s.rowBytes() > longestPrefetched}
		k.MostRows = bytesPerCall / tuning.Streams / max(s.rowWork(), layout.CacheLine) * tuning.Streams
		w := Begin(&s.M, first, end, k)
		for w.Next() {
			s.takeStep(&w)
		}
	}
}

func (s *Integers[A, B]) suitsKernel() bool {
	return tier.Vectorized() && s.rowWork() > 0 && s.rowWork() <= bytesPerCall/tuning.Streams
}

// takePicked prefetches the next few rows while it measures some. The hardware takes over once it has seen the start of a long row.
func (s *Integers[A, B]) takePicked(first, end int) {
	const step, startBytes = 16, 256
	start := min(s.M.Cols, startBytes/int(unsafe.Sizeof(A(0))))
	for i := first - step; i < end; i += step {
		for _, row := range s.Picks[min(i+step, end):min(i+2*step, end)] {
			hilo.Prefetch(dense.Row(&s.M, int(row))[:start])
		}
		switch {
		case i < first:
		case s.suitsKernel():
			s.measureQuarters(i, min(step, end-i))
		default:
			s.measureEach(i, min(i+step, end))
		}
	}
}

func (s *Integers[A, B]) takeStep(w *Walk) {
	switch {
	case w.Distance > 0:
		ahead := w.Prefetch
		if s.rowBytes() > longestPrefetched {
			ahead = 0
		}
		s.measure(w.First, w.Distance, w.Rows, 1, ahead)
	case w.Prefetch > 0 && w.Rows%tuning.Streams == 0: // Four neighbours at a time make one stream.
		s.measure(w.First, 1, w.Rows, tuning.Streams, w.Prefetch)
	default:
		s.measureQuarters(w.First, w.Rows)
	}
}

// measureQuarters takes any number of rows. The last quarters overlap those before them if they must.
func (s *Integers[A, B]) measureQuarters(first, rows int) {
	quarter := layout.CeilDiv(rows, tuning.Streams)
	var starts [tuning.Streams]int
	for i := range starts {
		starts[i] = first + min(i*quarter, rows-quarter)
	}
	s.measureFrom(&starts, quarter, 1, 0)
}

// measure takes streams that start so many rows apart.
func (s *Integers[A, B]) measure(first, distance, count, step, ahead int) {
	var starts [tuning.Streams]int
	for i := range starts {
		starts[i] = first + i*distance
	}
	s.measureFrom(&starts, count, step, ahead)
}

func (s *Integers[A, B]) measureFrom(starts *[tuning.Streams]int, count, step, ahead int) {
	s.measureStreams(&scalar.RowStreams{
		Starts: starts[:], Picks: s.Picks, Count: count, Step: step, Cols: s.M.Cols, Stride: s.M.Stride, Ahead: ahead,
		LastPlane: (s.X.Rows - 1) * s.X.Stride, PlaneStride: s.X.Stride,
	})
}

func (s *Integers[A, B]) measureEach(first, end int) {
	for i := first; i < end; i++ {
		row := i
		if s.Picks != nil {
			row = int(s.Picks[i])
		}
		s.Dst[i] = s.measureRow(dense.Row(&s.M, row))
	}
}

// The kernels' types are narrower than a scan's, and these two pick among them.

func (s *Integers[A, B]) measureStreams(w *scalar.RowStreams) {
	switch m, x := s.M.Data, s.X.Data; {
	case unsafe.Sizeof(A(0)) == 1 && format.IsSigned[A](8):
		streamBytes(s.By, s.Dst, format.Cast[int8](m), x, w)
	case unsafe.Sizeof(A(0)) == 1:
		streamBytes(s.By, s.Dst, format.Cast[uint8](m), x, w)
	case s.By == ByHamming:
		hammingRows(s.Dst, format.Cast[uint64](m), format.Cast[uint64](x), w)
	default:
		planeRows(s.Dst, format.Cast[uint64](m), format.Cast[uint64](x), w)
	}
}

func (s *Integers[A, B]) measureRow(row []A) (total int32) {
	for j := range s.X.Rows {
		switch x := dense.Row(&s.X, j); {
		case unsafe.Sizeof(A(0)) == 1 && format.IsSigned[A](8):
			total = int32(measureBytes(s.By, format.Cast[int8](row), x))
		case unsafe.Sizeof(A(0)) == 1:
			total = int32(measureBytes(s.By, format.Cast[uint8](row), x))
		case s.By == ByHamming:
			total = int32(Hamming(format.Cast[uint64](row), format.Cast[uint64](x)))
		default:
			both, _ := Overlap(format.Cast[uint64](row), format.Cast[uint64](x))
			total += int32(both) << j
		}
	}
	return total
}

func streamBytes[A int8 | uint8, B Integer](by Measure, dst []int32, m []A, x []B, w *scalar.RowStreams) {
	switch {
	case by == ByDistance:
		byteDistanceRows(dst, m, format.Cast[A](x), w)
	case format.IsSigned[B](8):
		byteDotRows(dst, m, format.Cast[int8](x), w)
	default:
		byteDotRows(dst, m, format.Cast[uint8](x), w)
	}
}

func measureBytes[A int8 | uint8, B Integer](by Measure, row []A, x []B) int64 {
	switch {
	case by == ByDistance:
		return ByteDistance(row, format.Cast[A](x))
	case format.IsSigned[B](8):
		return ByteDot(row, format.Cast[int8](x))
	}
	return ByteDot(row, format.Cast[uint8](x))
}

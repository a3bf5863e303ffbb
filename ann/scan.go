package ann

import (
	"unsafe"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/dense"
	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/internal/race"
	"github.com/hilo/hilo/internal/scalar"
	"github.com/hilo/hilo/internal/tier"
	"github.com/hilo/hilo/internal/tuning"
	"github.com/hilo/hilo/nn"
)

type element interface{ Byte | uint64 }

// A scan measures rows of m against x, which is one row or some planes.
type scan[A, B element] struct {
	by          measure
	dst         []int32
	m           Matrix[A]
	x           Matrix[B]
	rowsPerTask int
}

const (
	bytesPerCall = 256 << 10 // of rows, times planes
	lookAhead    = 1024      // bytes, in a matrix past the second cache. The hardware follows longer rows.
)

func (s *scan[A, B]) check(function string, m check.Region) {
	name := "x"
	if s.by == byPlanes {
		name = "planes"
	}
	check.Slice("dst", s.dst).Apart(function, m, dense.Source(function, name, &s.x))
	if s.by != byPlanes {
		check.Length(function, name, s.x.Cols, "m.Cols", s.m.Cols)
	} else if s.x.Rows > 0 {
		check.Shape(function, name, s.x.Rows, s.x.Cols, s.x.Rows, s.m.Cols)
	}
	if most := s.by.longestRow(s.x.Rows); s.m.Cols > most {
		panic(check.Message(function, "rows have ", s.m.Cols, " elements, but past ", most, " a result could overflow an int32"))
	}
}

func (s *scan[A, B]) everyRow(function string, p *nn.Pool) {
	workers := (*pool.Pool)(p).Workers(function)
	s.check(function, dense.Source(function, "m", &s.m))
	check.Length(function, "dst", len(s.dst), "m.Rows", s.m.Rows)
	race.Write(s.dst)
	if s.rowsPerTask = pool.RowsPerTask(workers, s.m.Rows, s.rowBytes()/4); s.rowsPerTask >= s.m.Rows {
		s.take(0, s.m.Rows, nil)
		return
	}
	pool.Execute((*pool.Pool)(p), s, layout.CeilDiv(s.m.Rows, s.rowsPerTask), 0)
}

func (s *scan[A, B]) Run(task, _ int, _ []float32) {
	s.take(task*s.rowsPerTask, min((task+1)*s.rowsPerTask, len(s.dst)), nil)
}

func (s *scan[A, B]) chosenRows(function string, rows []uint32) {
	s.check(function, dense.Region(function, "m", &s.m))
	check.Picks(function, s.dst, rows, s.m.Rows)
	race.Write(s.dst)
	for i := 0; race.Enabled && i < len(rows); i++ {
		race.Read(dense.Row(&s.m, int(rows[i])))
	}
	// The hardware takes over once it has seen the start of a long row.
	const step, start = 16, 256
	for i := -step; i < len(rows); i += step {
		for _, row := range rows[min(i+step, len(rows)):min(i+2*step, len(rows))] {
			hilo.Prefetch(dense.Row(&s.m, int(row))[:min(s.m.Cols, start/int(unsafe.Sizeof(A(0))))])
		}
		if i >= 0 {
			s.take(i, min(i+step, len(rows)), rows)
		}
	}
}

func (s *scan[A, B]) rowBytes() int { return s.x.Rows * s.m.Cols * int(unsafe.Sizeof(A(0))) }

// take sets the results from first to end. Its streams are their quarters.
func (s *scan[A, B]) take(first, end int, picks []uint32) {
	bytes := s.rowBytes()
	if !tier.Vectorized() || bytes == 0 || bytes > bytesPerCall/tuning.Streams {
		for i := first; i < end; i++ {
			if picks == nil {
				s.dst[i] = s.measureRow(dense.Row(&s.m, i))
			} else {
				s.dst[i] = s.measureRow(dense.Row(&s.m, int(picks[i])))
			}
		}
		return
	}
	var starts [tuning.Streams]int
	w := scalar.RowStreams{Starts: starts[:], Picks: picks, Cols: s.m.Cols, Stride: s.m.Stride, LastPlane: (s.x.Rows - 1) * s.x.Stride, PlaneStride: s.x.Stride}
	if picks == nil && bytes <= s.x.Rows*lookAhead && scalar.IsFar(s.m.Rows, s.m.Cols, s.m.Stride, int(unsafe.Sizeof(A(0)))) {
		w.Ahead = lookAhead
	}
	for done, quarter := 0, layout.CeilDiv(end-first, tuning.Streams); done < quarter; done += w.Count {
		for i := range starts {
			starts[i] = min(first+i*quarter, end-quarter) + done
		}
		if w.Count = quarter - done; w.Count > bytesPerCall/tuning.Streams/layout.CacheLine || w.Count*bytes > bytesPerCall/tuning.Streams {
			w.Count = min(w.Count, bytesPerCall/tuning.Streams/max(bytes, layout.CacheLine))
		}
		s.measureStreams(&w)
	}
}

// The kernels' types are narrower than a scan's, and these two pick among them.

func (s *scan[A, B]) measureStreams(w *scalar.RowStreams) {
	switch m, x := s.m.Data, s.x.Data; {
	case unsafe.Sizeof(A(0)) == 1 && format.IsSigned[A](8):
		streamBytes(s.by, s.dst, format.Cast[int8](m), x, w)
	case unsafe.Sizeof(A(0)) == 1:
		streamBytes(s.by, s.dst, format.Cast[uint8](m), x, w)
	case s.by == byHamming:
		hammingRows(s.dst, format.Cast[uint64](m), format.Cast[uint64](x), w)
	default:
		planeRows(s.dst, format.Cast[uint64](m), format.Cast[uint64](x), w)
	}
}

func (s *scan[A, B]) measureRow(row []A) (total int32) {
	for j := range s.x.Rows {
		switch x := dense.Row(&s.x, j); {
		case unsafe.Sizeof(A(0)) == 1 && format.IsSigned[A](8):
			total = int32(measureBytes(s.by, format.Cast[int8](row), x))
		case unsafe.Sizeof(A(0)) == 1:
			total = int32(measureBytes(s.by, format.Cast[uint8](row), x))
		case s.by == byHamming:
			total = int32(hamming(format.Cast[uint64](row), format.Cast[uint64](x)))
		default:
			both, _ := overlap(format.Cast[uint64](row), format.Cast[uint64](x))
			total += int32(both) << j
		}
	}
	return total
}

func streamBytes[A Byte, B element](by measure, dst []int32, m []A, x []B, w *scalar.RowStreams) {
	switch {
	case by == byDistance:
		distanceRows(dst, m, format.Cast[A](x), w)
	case format.IsSigned[B](8):
		dotRows(dst, m, format.Cast[int8](x), w)
	default:
		dotRows(dst, m, format.Cast[uint8](x), w)
	}
}

func measureBytes[A Byte, B element](by measure, row []A, x []B) int64 {
	switch {
	case by == byDistance:
		return squaredDistance(row, format.Cast[A](x))
	case format.IsSigned[B](8):
		return dot(row, format.Cast[int8](x))
	}
	return dot(row, format.Cast[uint8](x))
}

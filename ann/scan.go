package ann

import (
	"math"

	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/dense"
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/internal/race"
	"github.com/hilo/hilo/internal/scan"
	"github.com/hilo/hilo/nn"
)

// checkScan checks what the scans of every row and of picked rows share.
func checkScan[A, B scan.Integer](function string, s *scan.Integers[A, B], m check.Region) {
	name := "x"
	if s.By == scan.ByPlanes {
		name = "planes"
	}
	check.Slice("dst", s.Dst).Apart(function, m, dense.Source(function, name, &s.X))
	if s.By != scan.ByPlanes {
		check.Length(function, name, s.X.Cols, "m.Cols", s.M.Cols)
	} else if s.X.Rows > 0 {
		check.Shape(function, name, s.X.Rows, s.X.Cols, s.X.Rows, s.M.Cols)
	}
	if most := longestRow(s.By, s.X.Rows); s.M.Cols > most {
		panic(check.Message(function, "rows have ", s.M.Cols, " elements, but past ", most, " a result could overflow an int32"))
	}
}

// longestRow is the most elements whose result always fits an int32.
func longestRow(by scan.Measure, planes int) int {
	if by == scan.ByDot || by == scan.ByDistance {
		return 1 << 15
	}
	return math.MaxInt32 / 64 / max(1<<planes-1, 1)
}

func scanRows[A, B scan.Integer](function string, by scan.Measure, p *nn.Pool, dst []int32, m Matrix[A], x Matrix[B]) {
	workers := poolOf(function, p)
	s := scan.Integers[A, B]{By: by, Dst: dst, M: m, X: x}
	checkScan(function, &s, dense.Source(function, "m", &s.M))
	check.Length(function, "dst", len(dst), "m.Rows", m.Rows)
	race.Write(dst)
	s.Compute(workers)
}

func checkPicked[A, B scan.Integer](function string, s *scan.Integers[A, B]) {
	checkScan(function, s, dense.Region(function, "m", &s.M))
	check.Picks(function, s.Dst, s.Picks, s.M.Rows)
	race.Write(s.Dst)
	for i := 0; race.Enabled && i < len(s.Picks); i++ {
		race.Read(dense.Row(&s.M, int(s.Picks[i])))
	}
}

func scanAt[A, B scan.Integer](function string, by scan.Measure, dst []int32, m Matrix[A], rows []uint32, x []B) {
	s := scan.Integers[A, B]{By: by, Dst: dst, M: m, Picks: rows, X: oneRow(x)}
	checkPicked(function, &s)
	s.Take(0, len(dst))
}

// scanAtOn stands apart from scanAt because a pool makes the arguments escape.
func scanAtOn[A, B scan.Integer](function string, by scan.Measure, p *nn.Pool, dst []int32, m Matrix[A], rows []uint32, x []B) {
	workers := poolOf(function, p)
	s := scan.Integers[A, B]{By: by, Dst: dst, M: m, Picks: rows, X: oneRow(x)}
	checkPicked(function, &s)
	s.Compute(workers)
}

func oneRow[T any](x []T) Matrix[T] { return Matrix[T]{Rows: 1, Cols: len(x), Data: x} }

// poolOf panics if p is closed.
func poolOf(function string, p *nn.Pool) *pool.Pool { return (*pool.Pool)(p).Check(function) }

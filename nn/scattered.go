package nn

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/dense"
)

func scoreAt[W, X Weight](function string, by measure, dst []float32, m Matrix[W], rows []uint32, x []X) {
	check.Slice("dst", dst).Apart(function, dense.Region(function, "m", &m), check.Slice("x", x))
	check.Picks(function, dst, rows, m.Rows)
	check.Length(function, "x", len(x), "m.Cols", m.Cols)
	scoreScattered(by, dst, &scattered[[]W, W]{m: m, picks: rows}, x)
}

func scoreEach[R ~[]W, W, X Weight](function string, by measure, dst []float32, rows []R, x []X) {
	results := check.Slice("dst", dst)
	results.Apart(function, check.Slice("x", x))
	check.Length(function, "dst", len(dst), "len(rows)", len(rows))
	for i, row := range rows {
		if len(row) != len(x) {
			panic(check.Message(function, "len(rows[", i, "]) is ", len(row), " but len(x) is ", len(x)))
		}
		if check.Meet(dst, row) {
			results.Apart(function, check.Slice("one of rows", row))
		}
	}
	scoreScattered(by, dst, &scattered[R, W]{each: rows}, x)
}

// scattered is the picked rows of a matrix, or else each row by itself. A closure would make them escape.
type scattered[R ~[]W, W Weight] struct {
	m     Matrix[W]
	picks []uint32
	each  []R
}

func (s *scattered[R, W]) row(i int) []W {
	if s.each != nil {
		return s.each[i]
	}
	return dense.Row(&s.m, int(s.picks[i]))
}

// scoreScattered asks for the first line of a row well ahead, which starts its page
// walk. The hardware takes over once it has seen the start of a long row.
func scoreScattered[R ~[]W, W, X Weight](by measure, dst []float32, s *scattered[R, W], x []X) {
	const far, near, start = 32, 4, 512
	for i := -far; i < len(dst); i++ {
		if i+far < len(dst) {
			hilo.Prefetch(s.row(i + far)[:min(len(x), 1)])
		}
		if uint(i+near) < uint(len(dst)) {
			hilo.Prefetch(s.row(i + near)[:min(len(x), start)])
		}
		if i >= 0 {
			dst[i] = score(by, s.row(i), x)
		}
	}
}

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
	scoreScattered(by, dst, func(i int) []W { return dense.Row(&m, int(rows[i])) }, x)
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
	scoreScattered(by, dst, func(i int) []W { return rows[i] }, x)
}

// scoreScattered asks for the first line of a row well ahead, which starts its page
// walk. The hardware takes over once it has seen the start of a long row.
func scoreScattered[W, X Weight](by measure, dst []float32, row func(i int) []W, x []X) {
	const far, near, start = 32, 4, 512
	for i := -far; i < len(dst); i++ {
		if i+far < len(dst) {
			hilo.Prefetch(row(i + far)[:min(len(x), 1)])
		}
		if uint(i+near) < uint(len(dst)) {
			hilo.Prefetch(row(i + near)[:min(len(x), start)])
		}
		if i >= 0 {
			dst[i] = score(by, row(i), x)
		}
	}
}

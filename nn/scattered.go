package nn

import (
	"unsafe"

	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/dense"
	"github.com/hilo/hilo/internal/format"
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

// scoreScattered fetches a few rows at a time, as much of them as the first cache holds.
// The hardware takes over once it has seen the start of a long row.
func scoreScattered[R ~[]W, W, X Weight](by measure, dst []float32, s *scattered[R, W], x []X) {
	const fetched, fewestRows = 32 << 10, 8
	var addresses [4 * fewestRows]int
	bytes := min(len(x)*int(unsafe.Sizeof(W(0))), fetched/fewestRows)
	group := min(fetched/max(bytes, 1)/fewestRows*fewestRows, len(addresses))
	for first := 0; first < len(dst); first += group {
		some := addresses[:min(group, len(dst)-first)]
		for i := range some {
			some[i] = int(uintptr(format.Address(s.row(first + i))))
		}
		prefetchRows(some, bytes)
		for i := range some {
			dst[first+i] = score(by, s.row(first+i), x)
		}
	}
}

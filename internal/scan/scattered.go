package scan

import (
	"unsafe"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/dense"
	"github.com/hilo/hilo/internal/format"
)

// Each sets dst[i] to the measure of rows[i] and x.
func Each[R ~[]W, W, X Float](by Measure, dst []float32, rows []R, x []X) {
	scoreScattered(by, dst, &scattered[R, W]{each: rows}, x)
}

// scattered is the picked rows of a matrix, or else each row by itself. A closure would make them escape.
type scattered[R ~[]W, W Float] struct {
	m     hilo.Matrix[W]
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
func scoreScattered[R ~[]W, W, X Float](by Measure, dst []float32, s *scattered[R, W], x []X) {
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

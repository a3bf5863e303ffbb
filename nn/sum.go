package nn

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pass"
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/internal/race"
	"github.com/hilo/hilo/internal/scalar"
	"github.com/hilo/hilo/internal/scan"
)

// Sum returns the sum of x, or +0 if it is empty. Element i goes to running
// sum i mod 64, and the 64 are folded hi onto lo. A long x is summed so in runs
// of 16,384, whose sums are added in float64.
func Sum[W Weight](x []W) float32 { return pass.Sum(x) }

// Dot returns the sum of a[i]*b[i], in the order of [Sum], with fused
// multiply-adds. It panics if the lengths differ.
func Dot[A, B Weight](a []A, b []B) float32 { return scan.Dot(a, b) }

// SquaredDistance returns the sum of (a[i]-b[i])^2, taken as [Dot] takes its sum.
func SquaredDistance[A, B Weight](a []A, b []B) float32 { return scan.SquaredDistance(a, b) }

// L1Distance returns the sum of |a[i]-b[i]|, in the order of [Sum]. It panics if the lengths differ.
func L1Distance[A, B Weight](a []A, b []B) float32 { return scan.L1Distance(a, b) }

// CumSum sets dst[i] to x[0] + ... + x[i]. It adds strictly in order, the first
// 256 in float32 and the rest in float64: unlike a parallel scan's, its sums of
// probabilities never decrease.
func CumSum(dst, x []float32) {
	check.Elementwise("nn.CumSum", dst, "x", x)
	var total float32
	for i, v := range x[:min(len(x), pass.LongestChain)] {
		total += v
		dst[i] = total
	}
	race.Read(x)
	race.Write(dst)
	wide := float64(total)
	for i := pass.LongestChain; i < len(x); i += layout.Piece {
		end := min(i+layout.Piece, len(x))
		wide = pass.CumSum(dst[i:end], x[i:end], wide)
	}
}

// ColSum sets dst[j] to the sum of column j, from +0 and from the top down. It
// takes runs of 256 rows, whose sums are added in float64.
func ColSum(dst []float32, m Matrix[float32]) {
	s := columnSums{dst, m}
	s.check("nn.ColSum")
	s.Take(0, m.Cols)
}

// ColSumOn is [ColSum] on a pool, whose workers share out the columns.
func ColSumOn(p *Pool, dst []float32, m Matrix[float32]) {
	const function = "nn.ColSumOn"
	workers := p.open(function)
	s := columnSums{dst, m}
	s.check(function)
	if !pool.ShareRows(workers, &s, m.Cols, columnsTogether, readingWork*float64(m.Rows)) {
		s.Take(0, m.Cols)
	}
}

type columnSums struct {
	dst []float32
	m   Matrix[float32]
}

func (s *columnSums) check(function string) {
	check.Length(function, "dst", len(s.dst), "m.Cols", s.m.Cols)
	s.m.Stride = check.Summary(function, s.dst, s.m.Data, s.m.Rows, s.m.Cols, s.m.Stride)
}

// Take sums the columns from first to end.
func (s *columnSums) Take(first, end int) {
	dst, stride := s.dst[first:end], s.m.Stride
	m := s.m.Slice(0, s.m.Rows, first, end)
	if m.Rows <= pass.LongestChain {
		sumRows(dst, m.Data, m.Rows, stride)
		return
	}
	var buffer [1024]float64
	for j := 0; j < len(dst); j += len(buffer) {
		run := dst[j:min(j+len(buffer), len(dst))]
		wide := buffer[:len(run)]
		clear(wide)
		for i := 0; i < m.Rows; i += pass.LongestChain {
			sumRows(run, m.Data[i*stride+j:], min(pass.LongestChain, m.Rows-i), stride)
			pass.AddWide(wide, wide, run, 1, 1)
		}
		hilo.Convert(run, wide)
	}
}

func sumRows(dst, data []float32, rows, stride int) {
	scalar.Clear(dst)
	for block := range layout.Blocks(rows, len(dst)) {
		pass.AddRows(dst[block.Col:][:block.Cols], data[block.Row*stride+block.Col:], block.Rows, stride)
	}
}

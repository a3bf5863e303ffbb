package nn

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/scalar"
)

// Sum returns the sum of x, or +0 if it is empty. Element i goes to running
// sum i mod 64, and the 64 are folded hi onto lo. A long x is summed so in runs
// of 16,384, whose sums are added in float64.
func Sum[W Weight](x []W) float32 { return sum(x) }

// Dot returns the sum of a[i]*b[i], in the order of [Sum], with fused
// multiply-adds. It panics if the lengths differ.
func Dot[A, B Weight](a []A, b []B) float32 { return dot(a, b) }

// SquaredDistance returns the sum of (a[i]-b[i])^2, taken as [Dot] takes its sum.
func SquaredDistance[A, B Weight](a []A, b []B) float32 { return squaredDistance(a, b) }

// L1Distance returns the sum of |a[i]-b[i]|, in the order of [Sum]. It panics if the lengths differ.
func L1Distance[A, B Weight](a []A, b []B) float32 { return l1Distance(a, b) }

// longestChain is the most terms that one float32 adds up within the package's bound.
const longestChain = 256

// CumSum sets dst[i] to x[0] + ... + x[i]. It adds strictly in order, the first
// 256 in float32 and the rest in float64: unlike a parallel scan's, its sums of
// probabilities never decrease.
func CumSum(dst, x []float32) {
	check.Elementwise("nn.CumSum", dst, "x", x)
	var total float32
	for i, v := range x[:min(len(x), longestChain)] {
		total += v
		dst[i] = total
	}
	wide := float64(total)
	for i := longestChain; i < len(x); i++ {
		wide += float64(x[i])
		dst[i] = float32(wide)
	}
}

// ColSum sets dst[j] to the sum of column j, from +0 and from the top down. It
// takes runs of 256 rows, whose sums are added in float64.
func ColSum(dst []float32, m Matrix[float32]) {
	check.Length("nn.ColSum", "dst", len(dst), "m.Cols", m.Cols)
	stride := check.Summary("nn.ColSum", dst, m.Data, m.Rows, m.Cols, m.Stride)
	if m.Rows <= longestChain {
		sumRows(dst, m.Data, m.Rows, stride)
		return
	}
	var buffer [1024]float64
	for j := 0; j < len(dst); j += len(buffer) {
		run := dst[j:min(j+len(buffer), len(dst))]
		wide := buffer[:len(run)]
		clear(wide)
		for i := 0; i < m.Rows; i += longestChain {
			sumRows(run, m.Data[i*stride+j:], min(longestChain, m.Rows-i), stride)
			addWide(wide, wide, run, 1, 1)
		}
		hilo.Convert(run, wide)
	}
}

func sumRows(dst, data []float32, rows, stride int) {
	scalar.Clear(dst)
	for block := range layout.Blocks(rows, len(dst)) {
		addRows(dst[block.Col:][:block.Cols], data[block.Row*stride+block.Col:], block.Rows, stride)
	}
}

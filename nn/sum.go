package nn

import (
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/tier"
)

// Sum returns the sum of x, or +0 if it is empty. Element i goes to running
// sum i mod 64, and the 64 are folded hi onto lo.
func Sum[W Weight](x []W) float32 { return sum(x, nil) }

// Dot returns the sum of a[i]*b[i], in the order of [Sum], with fused
// multiply-adds. It panics if the lengths differ.
func Dot[A, B Weight](a []A, b []B) float32 { return dot(a, b, nil) }

// SquaredDistance returns the sum of (a[i]-b[i])^2, taken as [Dot] takes its sum.
func SquaredDistance[A, B Weight](a []A, b []B) float32 { return squaredDistance(a, b, nil) }

// CumSum sets dst[i] to x[0] + ... + x[i]. It adds strictly in order, one
// element at a time: unlike a parallel scan's, its sums of probabilities never decrease.
func CumSum(dst, x []float32) {
	check.Elementwise("nn.CumSum", dst, "x", x)
	var total float32
	for i, v := range x {
		total += v
		dst[i] = total
	}
}

// ColSum sets dst[j] to the sum of column j, from +0 and from the top down.
func ColSum(dst []float32, m Matrix[float32]) {
	check.Length("nn.ColSum", "dst", len(dst), "m.Cols", m.Cols)
	stride := check.Summary("nn.ColSum", dst, m.Data, m.Rows, m.Cols, m.Stride)
	clear(dst)
	for block := range tier.Blocks(m.Rows, m.Cols) {
		addRows(dst[block.Col:][:block.Cols], m.Data[block.Row*stride+block.Col:], block.Rows, stride)
	}
}

package conv

import (
	"math"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/dense"
	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/nn"
)

// A spoiler is a tap of an output channel that has an Inf or a NaN among its weights. The kernels skip padding,
// so the NaNs that its zeros would give are written afterwards. No step of the epilogue could have changed those.
type spoiler struct{ output, tap int }

func findSpoilers[W nn.Weight](w hilo.Matrix[W], taps int) (list []spoiler) {
	isFinite := func(weight W) bool { return math.Abs(format.Float64(weight)) <= math.MaxFloat32 }
	for output := 0; output < w.Rows && w.Cols > 0; output++ {
		row := dense.Row(&w, output)
		if isFinite(hilo.ReduceAbsMax(row)) {
			continue
		}
		for tap := range taps {
			for i := tap; i < len(row); i += taps {
				if !isFinite(row[i]) {
					list = append(list, spoiler{output, tap})
					break
				}
			}
		}
	}
	return list
}

// spoil sets the results in which a spoiler lies on the padding to NaN.
func (s spoiler) spoil(c *call) {
	top, bottom := c.Y.Reached(s.tap / c.X.Kernel)
	left, right := c.X.Reached(s.tap % c.X.Kernel)
	for line := range c.Images * c.Y.Outputs {
		y := line % c.Y.Outputs
		for x := range c.X.Outputs {
			if y < top || y >= bottom || x < left || x >= right {
				dense.Row(&c.dst, line*c.X.Outputs+x)[s.output] = float32(math.NaN())
			}
		}
	}
}

package resize

import (
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/scalar"
)

// doubledPerCall is the most outputs that one call of the kernel writes.
const doubledPerCall = 1 << 17

var halves = [2 * scalar.StretchStep]int32{
	0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7, 8, 8, 9, 9, 10, 10, 11, 11, 12, 12, 13, 13, 14, 14, 15, 15,
}

// copies returns n if every pixel becomes n outputs, in order. Otherwise it returns 0.
func (a *Axis) copies(m Method) int {
	if a.From == 1 {
		return a.To
	}
	n, first := a.To/a.From, a.offset+a.nudge(m)
	if m == Linear || a.To%a.From != 0 || a.slope*int64(n) != a.unit || first < 0 || first >= a.slope {
		return 0
	}
	return n
}

// onlyDoubles reports whether one channel is doubled along its rows, and perhaps down its columns. That needs no tables.
func (r *Resizing) onlyDoubles() bool {
	if r.Src.Stride != 1 || r.Dst.Stride != 1 || r.X.From < scalar.StretchStep || r.X.copies(r.Method) != 2 {
		return false
	}
	copies := r.Y.copies(r.Method)
	return (copies == 1 || copies == 2) && r.X.To <= doubledPerCall/copies
}

// doubleRows does one task's rows of the source.
func (r *Resizing) doubleRows(task int) {
	d := scalar.Doubling{Width: r.X.From, Copies: r.Y.To / r.Y.From, Halves: halves[:]}
	outputs := d.Copies * r.X.To
	for row, end := layout.Share(r.lines, r.tasks, task); row < end; row += d.Rows {
		d.Rows = min(end-row, doubledPerCall/outputs)
		double(r.Dst.Data[row*outputs:], r.Src.Data[row*d.Width:], &d)
	}
}

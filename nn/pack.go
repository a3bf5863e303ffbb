package nn

import (
	"math"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/tier"
)

// Packed is weights in the order that [Linear] reads them. It never changes, so goroutines can share it.
type Packed struct {
	out, in int
	// A []W of panels. Each holds 16 outputs' weights for input 0, then for input 1, and so on.
	panels any
}

// Dims returns the numbers of outputs and inputs.
func (w *Packed) Dims() (out, in int) { return w.out, w.in }

// Pack copies weights for [Linear]. Each matrix is [out, in], as in
// checkpoints. Several are stacked, so that one call computes all their
// outputs. Halves stay halves. It panics if the numbers of inputs differ.
func Pack[W Weight](w ...Matrix[W]) *Packed {
	const function = "nn.Pack"
	var out, in int
	for _, m := range w {
		in = w[0].Cols
		region(function, "a matrix", &m)
		check.Shape(function, "a matrix", m.Rows, m.Cols, m.Rows, in)
		if m.Rows > math.MaxInt/max(in, 1)-tier.Panel-out {
			panic(check.Message(function, m.Rows, " more rows of ", in, " overflow an int"))
		}
		out += m.Rows
	}
	panels := aligned[W](roundUp(out, tier.Panel) * in)
	const run = 512 // inputs at a time
	gathered, transposed := make([]W, tier.Panel*run), make([]float32, tier.Panel*run)
	var rows [][]W
	next := panels
	flush := func() {
		for k := 0; k < in; k += run {
			cols := min(run, in-k)
			for i, row := range rows {
				copy(gathered[i*run:][:cols], row[k:])
			}
			packColumns(transposed, gathered, len(rows), cols, run)
			hilo.Convert(next[:cols*tier.Panel], transposed[:cols*tier.Panel])
			next = next[cols*tier.Panel:]
		}
		rows = rows[:0]
	}
	for _, m := range w {
		for i := 0; i < m.Rows && in > 0; i++ {
			if rows = append(rows, m.Row(i)); len(rows) == tier.Panel {
				flush()
			}
		}
	}
	if len(rows) > 0 {
		flush()
	}
	return &Packed{out, in, panels}
}

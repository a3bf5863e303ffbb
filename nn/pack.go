package nn

import (
	"math"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/scalar"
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

// packedStrides deals the panels out to four runs of memory. A tile that takes
// four neighbouring panels then reads four long streams, which is how one core
// draws the most from memory.
func packedStrides(out, in int) (panelStride, groupStride int) {
	const stagger = 18 * tier.Panel // keeps the streams out of each other's cache sets
	return ceilDiv(out, groupCols)*in*tier.Panel + stagger, in * tier.Panel
}

// Row sets dst to the weights of output i. That lets a model whose embeddings
// are tied to its last layer keep one copy. It panics if there is no such
// output, or dst doesn't have an element for each input.
func (w *Packed) Row(dst []float32, i int) {
	const function = "nn.Packed.Row"
	check.Length(function, "dst", len(dst), "the number of inputs", w.in)
	if uint(i) >= uint(w.out) {
		panic(check.Message(function, "no row ", i, " in ", w.out, " x ", w.in))
	}
	panelStride, groupStride := packedStrides(w.out, w.in)
	first := scalar.PanelAt(i/tier.Panel, panelStride, groupStride) + i%tier.Panel
	switch panels := w.panels.(type) {
	case []hilo.Float16:
		unpack(dst, panels, first)
	case []hilo.BFloat16:
		unpack(dst, panels, first)
	case []float32:
		unpack(dst, panels, first)
	}
}

func unpack[W Weight](dst []float32, panels []W, next int) {
	var buffer [256]W
	for len(dst) > 0 {
		gathered := buffer[:min(len(dst), len(buffer))]
		for k := range gathered {
			gathered[k] = panels[next]
			next += tier.Panel
		}
		hilo.Convert(dst[:len(gathered)], gathered)
		dst = dst[len(gathered):]
	}
}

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
		if m.Rows > math.MaxInt/max(in, 1)-groupCols-out {
			panic(check.Message(function, m.Rows, " more rows of ", in, " overflow an int"))
		}
		out += m.Rows
	}
	panelStride, groupStride := packedStrides(out, in)
	panels := aligned[W](min(ceilDiv(out, tier.Panel), tier.Group) * panelStride)
	const run = 512 // inputs at a time
	gathered, transposed := make([]W, tier.Panel*run), make([]float32, tier.Panel*run)
	var rows [][]W
	done := 0
	flush := func() {
		next := panels[scalar.PanelAt(done, panelStride, groupStride):]
		for k := 0; k < in; k += run {
			cols := min(run, in-k)
			for i, row := range rows {
				copy(gathered[i*run:][:cols], row[k:])
			}
			packColumns(transposed, gathered, len(rows), cols, run)
			hilo.Convert(next[:cols*tier.Panel], transposed[:cols*tier.Panel])
			next = next[cols*tier.Panel:]
		}
		rows, done = rows[:0], done+1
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

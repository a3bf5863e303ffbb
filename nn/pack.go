package nn

import (
	"math"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/dense"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/product"
	"github.com/hilo/hilo/internal/scalar"
)

// Packed is weights in the order that [Linear] reads them. It never changes, so goroutines can share it.
type Packed struct {
	out, in int
	// A []W of panels. Each holds 16 outputs' weights for input 0, then for input 1, and so on.
	// Quantized weights are segments instead.
	panels any
}

// Dims returns the numbers of outputs and inputs.
func (w *Packed) Dims() (out, in int) { return w.out, w.in }

// Row sets dst to the weights of output i. That lets a model whose embeddings
// are tied to its last layer keep one copy. It panics if there is no such
// output, or dst doesn't have an element for each input.
func (w *Packed) Row(dst []float32, i int) {
	const function = "nn.Packed.Row"
	check.Length(function, "dst", len(dst), "the number of inputs", w.in)
	if uint(i) >= uint(w.out) {
		panic(check.Message(function, "no row ", i, " in ", w.out, " x ", w.in))
	}
	if list, ok := w.panels.(segments); ok {
		list.holding(i).row(dst, i)
		return
	}
	panelStride, groupStride := product.PackedStrides(w.out, w.in)
	first := scalar.PanelAt(i/layout.Panel, panelStride, groupStride) + i%layout.Panel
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
			next += layout.Panel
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
		dense.Region(function, "a matrix", &m)
		check.Shape(function, "a matrix", m.Rows, m.Cols, m.Rows, in)
		out = addOutputs(function, out, m.Rows, in)
	}
	p := newPacker[W](out, in)
	for _, m := range w {
		p.add(m.Rows, func(dst []W, i, k int) { copy(dst, m.Row(i)[k:]) })
	}
	return p.finish()
}

func addOutputs(function string, out, rows, in int) int {
	if rows > math.MaxInt/max(in, 1)-product.GroupCols-out {
		panic(check.Message(function, rows, " more rows of ", in, " overflow an int"))
	}
	return out + rows
}

// packer transposes rows of floats into panels.
type packer[W Weight] struct {
	out, in, done    int
	panels, gathered []W
	transposed       []float32
	rows             []packerRow[W] // of the next panel
}

// A rowReader sets dst to the weights of row i, from input k on.
type rowReader[W Weight] func(dst []W, i, k int)

type packerRow[W Weight] struct {
	read  rowReader[W]
	index int
}

const packerRun = 512 // inputs at a time

func newPacker[W Weight](out, in int) *packer[W] {
	panelStride, _ := product.PackedStrides(out, in)
	return &packer[W]{
		out: out, in: in, panels: layout.Aligned[W](min(layout.CeilDiv(out, layout.Panel), layout.Group) * panelStride),
		gathered: make([]W, layout.Panel*packerRun), transposed: make([]float32, layout.Panel*packerRun),
	}
}

func (p *packer[W]) add(rows int, read rowReader[W]) {
	for i := 0; i < rows && p.in > 0; i++ {
		if p.rows = append(p.rows, packerRow[W]{read, i}); len(p.rows) == layout.Panel {
			p.flush()
		}
	}
}

func (p *packer[W]) flush() {
	panelStride, groupStride := product.PackedStrides(p.out, p.in)
	next := p.panels[scalar.PanelAt(p.done, panelStride, groupStride):]
	for k := 0; k < p.in; k += packerRun {
		cols := min(packerRun, p.in-k)
		for i, row := range p.rows {
			row.read(p.gathered[i*packerRun:][:cols], row.index, k)
		}
		product.PackColumns(p.transposed, p.gathered, len(p.rows), cols, packerRun)
		hilo.Convert(next[:cols*layout.Panel], p.transposed[:cols*layout.Panel])
		next = next[cols*layout.Panel:]
	}
	p.rows, p.done = p.rows[:0], p.done+1
}

func (p *packer[W]) finish() *Packed {
	if len(p.rows) > 0 {
		p.flush()
	}
	return &Packed{p.out, p.in, p.panels}
}

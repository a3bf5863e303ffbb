package product

import (
	"sync"
	"unsafe"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pages"
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/internal/tuning"
)

// Weight is the formats of packed floats.
type Weight interface{ float32 | hilo.Half }

// floatPanels is weights in panels of 16 outputs. Each holds their weights for input 0, then for input 1, and so on.
type floatPanels[W Weight] struct{ Right[W] }

// reserveFloatPanels lays the panels out for the way in which this CPU draws the most from memory. A low tile takes a group of four.
// Most CPUs want four long streams, so each of a group's panels goes to a run of memory of its own. For a CPU that wants one, a
// group's rows of halves lie side by side. Float32 has not been timed so, and keeps the four.
func reserveFloatPanels[W Weight](out, in int) (w *floatPanels[W], panels int) {
	const stagger = 18 * layout.Panel // keeps the streams out of each other's cache sets
	w = &floatPanels[W]{Right[W]{Layout: inPanels}}
	panels = layout.CeilDiv(out, layout.Panel)
	groups := layout.CeilDiv(out, GroupCols)
	if tuning.Reads.Streams == 1 && unsafe.Sizeof(W(0)) == 2 && panels >= layout.Group {
		w.Stride, w.panelStride, w.groupStride = GroupCols, layout.Panel, in*GroupCols
		w.Data = pages.Reserve[W](groups * w.groupStride)
	} else {
		w.Stride, w.panelStride, w.groupStride = layout.Panel, groups*in*layout.Panel+stagger, in*layout.Panel
		w.Data = pages.Reserve[W](min(panels, layout.Group) * w.panelStride)
	}
	return w, panels
}

func (w *floatPanels[W]) cost() float64              { return 1 }
func (w *floatPanels[W]) tasksPerWorker(*Linear) int { return floatTasksPerWorker }

func (w *floatPanels[W]) plan(l *Linear, s share) needs {
	return needs{scratch: l.planFloats(inPanels, s)}
}

// prepare is never called, since the tiles read the left side where it lies.
func (w *floatPanels[W]) prepare(*Linear, int) {}

func (w *floatPanels[W]) run(l *Linear, task int, scratch []float32) {
	runFloats(&l.Product, &w.Right, task, scratch)
}

func (w *floatPanels[W]) row(dst []float32, output int) {
	var buffer [256]W
	next := w.panelAt(output/layout.Panel) + output%layout.Panel
	for len(dst) > 0 {
		gathered := buffer[:min(len(dst), len(buffer))]
		for k := range gathered {
			gathered[k] = w.Data[next]
			next += w.Stride
		}
		hilo.Convert(dst[:len(gathered)], gathered)
		dst = dst[len(gathered):]
	}
}

// A Stack is matrices of weights, one below the other. It has the number of outputs up to the end of each.
type Stack []int

// Outputs counts them all.
func (s Stack) Outputs() int {
	if len(s) == 0 {
		return 0
	}
	return s[len(s)-1]
}

// find returns the matrix that an output comes from, and its row there.
func (s Stack) find(output int) (matrix, row int) { return locate(s, output) }

// A Reader sets dst to the weights of a row of one of a stack's matrices, from input k on.
type Reader[W Weight] func(dst []W, matrix, row, k int)

// packingCost is the work of packing a byte.
const packingCost = 16

// PackFloats packs a stack of matrices that have so many inputs.
func PackFloats[W Weight](p *pool.Pool, stack Stack, in int, read Reader[W]) Packed {
	out := stack.Outputs()
	w, panels := reserveFloatPanels[W](out, in)
	if in == 0 {
		return Packed{out, in, w}
	}
	pages.PopulateOn(p, hilo.View[byte](w.Data))
	job := floatPacker[W]{w, stack, in, read}
	if !pool.ShareRows(p, &job, panels, packingRows/layout.Panel, packingCost*layout.CacheLine*float64(in)) {
		job.Take(0, panels)
	}
	return Packed{out, in, w}
}

// PackTransposed packs a checked matrix that has a row for each input.
func PackTransposed[W Weight](p *pool.Pool, m hilo.Matrix[W]) Packed {
	w, panels := reserveFloatPanels[W](m.Cols, m.Rows)
	pages.PopulateOn(p, hilo.View[byte](w.Data))
	job := panelCutter[W]{w, m}
	if m.Rows > 0 && !pool.ShareRows(p, &job, panels, layout.Group, packingCost*layout.CacheLine*float64(m.Rows)) {
		job.Take(0, panels)
	}
	return Packed{m.Cols, m.Rows, w}
}

// A panelCutter cuts rows into panels.
type panelCutter[W Weight] struct {
	*floatPanels[W]
	source hilo.Matrix[W]
}

// Take packs the panels from first to end. It takes a few rows at a time, so that both sides are read and written in runs.
func (c *panelCutter[W]) Take(first, end int) {
	const rowsTogether = 8
	for top := 0; top < c.source.Rows; top += rowsTogether {
		for panel := first; panel < end; panel++ {
			c.cut(panel, top, min(top+rowsTogether, c.source.Rows))
		}
	}
}

// cut copies a panel's part of the rows from top to bottom. A collection can't stop a copy, so it gets in at this call's stack check.
//
//go:noinline
func (c *panelCutter[W]) cut(panel, top, bottom int) {
	m := &c.source
	dst, col := c.Data[c.panelAt(panel):], panel*layout.Panel
	for k := top; k < bottom; k++ {
		copy(dst[k*c.Stride:], m.Data[k*m.Stride+col:][:min(layout.Panel, m.Cols-col)])
	}
}

// A floatPacker transposes rows into panels.
type floatPacker[W Weight] struct {
	*floatPanels[W]
	stack Stack
	in    int
	read  Reader[W]
}

const (
	packingRows = 2 * layout.Panel // The quick transposition of halves needs a cache line of each column.
	packingRun  = 128              // inputs that are transposed at a time
	gatheredRun = 4 * packingRun
)

// Take packs the panels from first to end.
func (f *floatPacker[W]) Take(first, end int) {
	const run = gatheredRun
	memory := packingMemory.Get().(*[packingRows * run]float32)
	defer packingMemory.Put(memory)
	gathered := hilo.Matrix[W]{Stride: run, Data: hilo.View[W](memory[:])}
	endOutput := min(end*layout.Panel, f.stack.Outputs())
	for output := first * layout.Panel; output < endOutput; output += packingRows {
		gathered.Rows = min(packingRows, endOutput-output)
		for k := 0; k < f.in; k += run {
			gathered.Cols = min(run, f.in-k)
			for i := range gathered.Rows {
				matrix, row := f.stack.find(output + i)
				f.read(gathered.Data[i*run:][:gathered.Cols], matrix, row, k)
			}
			f.put(output, k, gathered)
		}
	}
}

// packingMemory spares a model's many layers the garbage of a buffer for each task.
var packingMemory = sync.Pool{New: func() any { return new([packingRows * gatheredRun]float32) }}

// put stores up to packingRows rows, for the outputs from the start of a panel on, and the inputs from k on.
func (w *floatPanels[W]) put(output, k int, rows hilo.Matrix[W]) {
	var buffer [packingRun][packingRows / layout.Panel][layout.Panel]W
	turned := hilo.Matrix[W]{Cols: rows.Rows, Stride: packingRows, Data: unsafe.Slice(&buffer[0][0][0], packingRun*packingRows)}
	for first := 0; first < rows.Cols; first += packingRun {
		turned.Rows = min(packingRun, rows.Cols-first)
		hilo.Transpose(turned, rows.Slice(0, rows.Rows, first, first+turned.Rows))
		for panel := range layout.CeilDiv(rows.Rows, layout.Panel) {
			dst, stride := w.Data[w.panelAt(output/layout.Panel+panel)+(k+first)*w.Stride:], w.Stride
			for i := range buffer[:turned.Rows] {
				*(*[layout.Panel]W)(dst[i*stride:]) = buffer[i][panel]
			}
		}
	}
}

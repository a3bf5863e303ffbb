package direct

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pages"
	"github.com/hilo/hilo/internal/product"
)

// Weights is a filter in panels of 16 outputs. A panel has a row of weights for each channel of its group under the first
// tap, then for each under the second, and so on. Narrow groups share a panel, and any other starts one. Spare columns are zeros.
type Weights[W product.Weight] struct {
	Data        []W
	PanelStride int
	Shape
}

// Shape is the sizes of a filter. Out and In count the channels of all its groups.
type Shape struct {
	Out, In, Ky, Kx, Groups int

	groupIn, groupOut              int
	groupsPerPanel, panelsPerGroup int // At least one of them is 1.
	depth, panels                  int
}

// Pack copies a checked matrix that has a row for each output, in the order of PyTorch. A kernel may have no taps.
func Pack[W product.Weight](m hilo.Matrix[W], in, ky, kx, groups int) *Weights[W] {
	if m.Cols == 0 { // Taps of no channels need no tables.
		ky, kx = 0, 0
	}
	w := &Weights[W]{Shape: newShape(m.Rows, in, ky, kx, groups)}
	// An odd number of cache lines keeps a tile's panels out of each other's sets. A narrow group may be read past its last row.
	w.PanelStride = ((w.depth + 1) | 1) * layout.Panel
	w.Data = pages.Make[W](nil, w.panels*w.PanelStride)
	for panel := 0; panel < w.panels && w.depth > 0; panel++ {
		w.fillPanel(w.Data[panel*w.PanelStride:], m.Slice(w.firstOutput(panel), w.firstOutput(panel+1), 0, m.Cols))
	}
	return w
}

// fillPanel transposes some outputs' rows a run at a time, and moves each line from the order of channels and taps to the reverse.
func (w *Weights[W]) fillPanel(panel []W, rows hilo.Matrix[W]) {
	const run = 256
	var lines [run * layout.Panel]W
	taps, tap, channel := w.Ky*w.Kx, 0, 0
	for first := 0; first < w.depth; first += run {
		count := min(run, w.depth-first)
		turned := hilo.Matrix[W]{Rows: count, Cols: rows.Rows, Stride: layout.Panel, Data: lines[:]}
		hilo.Transpose(turned, rows.Slice(0, rows.Rows, first, first+count))
		for i := range count {
			copy(panel[(tap*w.groupIn+channel)*layout.Panel:][:layout.Panel], lines[i*layout.Panel:])
			tap++
			if tap == taps {
				tap, channel = 0, channel+1
			}
		}
	}
}

func newShape(out, in, ky, kx, groups int) Shape {
	s := Shape{Out: out, In: in, Ky: ky, Kx: kx, Groups: groups, groupIn: in / groups, groupOut: out / groups}
	s.depth = ky * kx * s.groupIn
	s.groupsPerPanel = min(max(layout.Panel/max(s.groupOut, 1), 1), groups)
	s.panelsPerGroup = layout.CeilDiv(s.groupOut, layout.Panel)
	s.panels = layout.CeilDiv(groups, s.groupsPerPanel) * s.panelsPerGroup
	return s
}

// Panels counts the panels.
func (s *Shape) Panels() int { return s.panels }

// place returns where the weights of one of a group's outputs are.
func (s *Shape) place(group, output int) (panel, lane int) {
	return group/s.groupsPerPanel*s.panelsPerGroup + output/layout.Panel, group%s.groupsPerPanel*s.groupOut + output%layout.Panel
}

// firstOutput is the first of a panel, or Out for the panel after the last.
func (s *Shape) firstOutput(panel int) int {
	return min(panel/s.panelsPerGroup*s.groupsPerPanel*s.groupOut+panel%s.panelsPerGroup*layout.Panel, s.Out)
}

package conv

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/dense"
	"github.com/hilo/hilo/internal/direct"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/internal/window"
	"github.com/hilo/hilo/internal/winograd"
	"github.com/hilo/hilo/nn"
)

// In a transposed convolution, outputs that are a stride apart are reached by the same taps. Such a phase is an ordinary
// convolution with a stride of 1, by those taps in reverse order. So each output is written once, and no product is with a zero.

// phasedMethod has a filter for each pair of a set of taps along y and one along x.
type phasedMethod[W nn.Weight] struct {
	y, x      tapSets
	filters   []winograd.Filter[W]
	unreached [1]winograd.Filter[W] // of no taps
}

// tapSets sorts an axis's taps by the phase that they reach. Set i has tap i, and every step-th after it.
type tapSets struct {
	kernel, step int
	pixelStep    int         // between the pixels that a set's taps take to one output
	byPhase      map[int]int // a set's number, by its taps' offset modulo the stride
}

func newTapSets(a window.Spec) tapSets {
	common := layout.GCD(a.Stride, a.Dilation)
	s := tapSets{kernel: a.Kernel, step: a.Stride / common, pixelStep: a.Dilation / common, byPhase: map[int]int{}}
	for set := range min(s.step, s.kernel) {
		s.byPhase[set*a.Dilation%a.Stride] = set
	}
	return s
}

// taps counts a set's taps, and tap returns one, in reverse order.
func (s *tapSets) taps(set int) int   { return (s.kernel-1-set)/s.step + 1 }
func (s *tapSets) tap(set, i int) int { return set + (s.taps(set)-1-i)*s.step }

// phase returns the axis of the outputs from one on, and their set of taps, if any reach them.
func (s *tapSets) phase(a *window.Axis, first int) (d direct.Axis, set int, reached bool) {
	d = direct.Axis{
		Size: a.Size, Outputs: (a.Outputs-1-first)/a.Stride + 1, Stride: 1, Dilation: max(s.pixelStep, 1),
		DstSize: a.Outputs, DstFirst: first, DstStep: a.Stride,
	}
	set, reached = s.byPhase[(first+a.Before)%a.Stride]
	if reached {
		d.Start = (first + a.Before - s.tap(set, 0)*a.Dilation) / a.Stride
	}
	return d, set, reached
}

func packPhases[W nn.Weight](w hilo.Matrix[W], f *TransposedFilter, groups int) *phasedMethod[W] {
	m := new(phasedMethod[W])
	m.unreached[0] = winograd.NewFilter(direct.Pack(hilo.Matrix[W]{Rows: f.out}, f.in, 0, 0, groups))
	if w.Rows == 0 || w.Cols == 0 {
		return m
	}
	m.y, m.x = newTapSets(f.y), newTapSets(f.x)
	groupIn, groupOut := f.in/groups, f.out/groups
	room := make([]W, f.out*groupIn*m.y.taps(0)*m.x.taps(0))
	for ySet := range len(m.y.byPhase) {
		for xSet := range len(m.x.byPhase) {
			taps := m.listTaps(ySet, xSet)
			phase := hilo.Matrix[W]{Rows: f.out, Cols: groupIn * len(taps), Stride: groupIn * len(taps), Data: room}
			for in := range f.in {
				from, first := dense.Row(&w, in), in/groupIn*groupOut*phase.Stride+in%groupIn*len(taps)
				for out := range groupOut {
					for i, tap := range taps {
						room[first+out*phase.Stride+i] = from[out*f.y.Kernel*f.x.Kernel+tap]
					}
				}
			}
			m.filters = append(m.filters, winograd.NewFilter(direct.Pack(phase, f.in, m.y.taps(ySet), m.x.taps(xSet), groups)))
		}
	}
	return m
}

// listTaps returns where each of a phase's taps is in the whole kernel.
func (m *phasedMethod[W]) listTaps(ySet, xSet int) (taps []int) {
	for i := range m.y.taps(ySet) {
		for j := range m.x.taps(xSet) {
			taps = append(taps, m.y.tap(ySet, i)*m.x.kernel+m.x.tap(xSet, j))
		}
	}
	return taps
}

func (m *phasedMethod[W]) convolve(p *pool.Pool, c call) {
	for top := range min(c.Y.Stride, c.Y.Outputs) {
		y, ySet, yReached := m.y.phase(&c.Y, top)
		for left := 0; left < min(c.X.Stride, c.X.Outputs); {
			x, xSet, xReached := m.x.phase(&c.X, left)
			filters := m.unreached[:]
			if yReached && xReached {
				filters = m.filters[ySet*len(m.x.byPhase)+xSet:][:m.x.alike(&c.X, left)]
			}
			job := direct.Convolution[W]{Dst: c.dst, Src: c.x, Images: c.Images, Y: y, X: x, Epilogue: c.Epilogue}
			winograd.Compute(p, &job, filters)
			left += len(filters)
		}
	}
}

// alike counts the phases from one on that have neighbouring sets of as many taps, and take the same pixels.
func (s *tapSets) alike(a *window.Axis, first int) int {
	d, set, _ := s.phase(a, first)
	count := 1
	for ; first+count < min(a.Stride, a.Outputs); count++ {
		next, nextSet, reached := s.phase(a, first+count)
		if !reached || nextSet != set+count || s.taps(nextSet) != s.taps(set) || next.Start != d.Start || next.Outputs != d.Outputs {
			break
		}
	}
	return count
}

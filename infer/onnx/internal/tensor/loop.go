package tensor

import "slices"

// Places has an index or a stride for each tensor of a Loop.
type Places [4]int

// A Loop walks through up to four tensors of one shape together, in the order that the first lies in memory.
// Axes that are evenly spaced in all of them are merged, so that the runs along the last are as long as can be.
type Loop struct {
	Sizes   []int // at least one
	Strides []Places
}

// NewLoop plans such a walk.
func NewLoop(tensors ...*Tensor) *Loop {
	first, l := tensors[0], &Loop{}
	for _, t := range tensors {
		if !slices.Equal(t.Shape, first.Shape) {
			Fail("the shapes %v and %v differ", first.Shape, t.Shape)
		}
	}
	for _, axis := range first.Order() {
		size := first.Shape[axis]
		if size == 1 {
			continue
		}
		var strides, spans Places
		for i, t := range tensors {
			strides[i], spans[i] = t.Strides[axis], size*t.Strides[axis]
		}
		if last := len(l.Sizes) - 1; last >= 0 && l.Strides[last] == spans {
			l.Sizes[last] *= size
			l.Strides[last] = strides
		} else {
			l.Sizes, l.Strides = append(l.Sizes, size), append(l.Strides, strides)
		}
	}
	if len(l.Sizes) == 0 {
		l.Sizes, l.Strides = []int{1}, []Places{{1, 1, 1, 1}}
	}
	return l
}

// lengthenRuns swaps the last two axes if the runs are tiny, as in a shuffle of pixels. Starting one takes as long as many elements.
func (l *Loop) lengthenRuns() {
	const longestTiny, shortestLong = 4, 16
	if last := len(l.Sizes) - 1; last > 0 && l.Sizes[last] <= longestTiny && l.Sizes[last-1] >= shortestLong {
		slices.Reverse(l.Sizes[last-1:])
		slices.Reverse(l.Strides[last-1:])
	}
}

// Len is the number of elements.
func (l *Loop) Len() int { return Count(l.Sizes...) }

// Run returns the length of a run, and the steps between its elements.
func (l *Loop) Run() (length int, steps Places) {
	last := len(l.Sizes) - 1
	return l.Sizes[last], l.Strides[last]
}

// Each calls f on each run, or part of one, among the elements from lo up to hi. It gives the run's place in each tensor's Data.
func (l *Loop) Each(lo, hi int, f func(at Places, n int)) {
	if lo >= hi {
		return
	}
	var index [MaxRank]int
	var at Places
	last := len(l.Sizes) - 1
	for axis, rest := last, lo; rest > 0; axis-- {
		index[axis], rest = rest%l.Sizes[axis], rest/l.Sizes[axis]
		at.move(&l.Strides[axis], index[axis])
	}
	for {
		n := min(l.Sizes[last]-index[last], hi-lo)
		f(at, n)
		lo += n
		if lo == hi {
			return
		}
		at.move(&l.Strides[last], -index[last])
		index[last] = 0
		for axis := last - 1; ; axis-- {
			index[axis]++
			if index[axis] < l.Sizes[axis] {
				at.move(&l.Strides[axis], 1)
				break
			}
			at.move(&l.Strides[axis], 1-index[axis])
			index[axis] = 0
		}
	}
}

func (p *Places) move(strides *Places, steps int) {
	p[0] += steps * strides[0]
	p[1] += steps * strides[1]
	p[2] += steps * strides[2]
	p[3] += steps * strides[3]
}

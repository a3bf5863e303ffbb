package elementwise

import (
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// A source is a tensor as a program reads it. Within each stretch of the result, its elements are side by side,
// or a few that repeat. If its runs are too short for either, they are gathered.
type source struct {
	tensor *tensor.Tensor
	size   int          // of an element
	loop   *tensor.Loop // through the result and the tensor; nil if the whole result is one stretch

	stretch    int
	period     int // of the elements that repeat, or 0
	isGathered bool
	isWhole    bool // Some kernel needs a whole piece of it, even if it is a scalar.
	buffer     int
}

func newSource(c *engine.Call, dst, t *tensor.Tensor, longRun int) source {
	s := source{tensor: t, size: t.Type.Size(), stretch: dst.Len()}
	if t.Span() == 1 && dst.Len() > 1 {
		s.period = 1
		return s
	}
	if dst.Len() == 1 || slices.Equal(t.Shape, dst.Shape) && slices.Equal(t.Strides, dst.Strides) {
		return s
	}
	s.loop = tensor.NewLoop(dst, t.Expanded(dst.Shape...))
	run, steps := s.loop.Run()
	if steps[1] > 1 {
		return newSource(c, dst, inOrderOf(c, dst, t), longRun)
	}
	rows := len(s.loop.Sizes) - 2
	repeats := rows >= 0 && s.loop.Strides[rows][1] == 0 && run <= pieceLength/2
	switch {
	case repeats && run*s.loop.Sizes[rows] >= longRun:
		s.period, s.stretch = run, run*s.loop.Sizes[rows]
	case run < longRun:
		s.isGathered = true
	case steps[1] == 0:
		s.period, s.stretch = 1, run
	default:
		s.stretch = run
	}
	return s
}

// inOrderOf returns a copy of t whose axes lie in memory as those of dst do.
func inOrderOf(c *engine.Call, dst, t *tensor.Tensor) *tensor.Tensor {
	t = t.Expanded(append(slices.Repeat([]int{1}, dst.Rank()-t.Rank()), t.Shape...)...)
	moved := c.NewInOrder(dst.Order(), t.Type, t.Shape...)
	c.Copy(moved, t)
	return moved
}

func (s *source) isScalar() bool { return s.period == 1 }

func (s *source) needsBuffer() bool { return s.isGathered || s.period > 0 && s.isWhole }

// place returns where the tensor has the element that goes with the result's element i.
func (s *source) place(i int) (at int) {
	if s.loop == nil {
		if s.isScalar() {
			return 0
		}
		return i
	}
	for axis := len(s.loop.Sizes) - 1; axis > 0; axis-- {
		size := s.loop.Sizes[axis]
		at += i % size * s.loop.Strides[axis][1]
		i /= size
	}
	return at + i*s.loop.Strides[0][1]
}

// A reader is a source in one task.
type reader struct {
	*source
	data, memory []byte
	// memory has this many bytes of repetitions already, of what the tensor has at that place.
	filled, filledFrom int
}

// read returns what goes with n elements of the result from lo on, which are within one stretch.
func (r *reader) read(lo, n int) []byte {
	if r.isGathered {
		return r.gather(lo, n)
	}
	at := r.place(lo)
	switch {
	case r.period == 0:
		return r.data[at*r.size:][:n*r.size]
	case !r.isWhole:
		return r.data[at*r.size:][:r.size]
	}
	phase := lo % r.period
	if first := at - phase; first != r.filledFrom || r.filled < (phase+n)*r.size {
		r.filled, r.filledFrom = (r.period+n)*r.size, first
		copy(r.memory, r.data[first*r.size:][:r.period*r.size])
		repeat(r.memory[:r.filled], r.period*r.size)
	}
	return r.memory[phase*r.size:][:n*r.size]
}

// repeat fills values with copies of its first few.
func repeat[T any](values []T, few int) {
	for ; few < len(values); few *= 2 {
		copy(values[few:], values[:few])
	}
}

func (r *reader) gather(lo, n int) []byte {
	piece := r.memory[:n*r.size]
	switch r.size {
	case 1:
		gatherRuns(piece, r.data, r.loop, lo)
	case 2:
		gatherRuns(as[uint16](piece), as[uint16](r.data), r.loop, lo)
	case 4:
		gatherRuns(as[uint32](piece), as[uint32](r.data), r.loop, lo)
	default:
		gatherRuns(as[uint64](piece), as[uint64](r.data), r.loop, lo)
	}
	return piece
}

func gatherRuns[T any](piece, data []T, loop *tensor.Loop, lo int) {
	const byHand = 32 // elements, before copying is faster
	_, steps := loop.Run()
	loop.Each(lo, lo+len(piece), func(at tensor.Places, n int) {
		run := piece[at[0]-lo:][:n]
		if steps[1] == 1 {
			copy(run, data[at[1]:])
			return
		}
		value := data[at[1]]
		for i := range run[:min(n, byHand)] {
			run[i] = value
		}
		repeat(run, byHand)
	})
}

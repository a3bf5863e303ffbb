package tensor

import (
	"cmp"
	"slices"
)

// Axis turns an axis that may count from the end into one from 0. It fails if there is no such axis.
func Axis(axis, rank int) int {
	if axis < -rank || axis >= rank {
		Fail("the axis %d is out of range for a rank of %d", axis, rank)
	}
	return (axis + rank) % rank
}

// AxisSet marks some axes, which may count from the end. It fails if one comes twice.
func AxisSet(axes []int, rank int) []bool {
	Count(make([]int, rank)...)
	set := make([]bool, rank)
	for _, axis := range axes {
		if set[Axis(axis, rank)] {
			Fail("the axis %d comes twice", axis)
		}
		set[Axis(axis, rank)] = true
	}
	return set
}

// view returns a copy of t's description that has room for that many axes.
func (t *Tensor) view(rank int) *Tensor {
	sizes := make([]int, 2*rank)
	return &Tensor{Type: t.Type, Shape: sizes[:rank:rank], Strides: sizes[rank:], Offset: t.Offset, Storage: t.Storage}
}

// Transposed returns the view whose axis i is t's axis order[i].
func (t *Tensor) Transposed(order ...int) *Tensor {
	v, seen := t.view(t.Rank()), 0
	for i, axis := range order {
		if len(order) != t.Rank() || uint(axis) >= uint(t.Rank()) || seen&(1<<axis) != 0 {
			break
		}
		v.Shape[i], v.Strides[i], seen = t.Shape[axis], t.Strides[axis], seen|1<<axis
	}
	if len(order) != t.Rank() || seen != 1<<t.Rank()-1 {
		Fail("%v is no order of the axes of %v", slices.Clone(order), t)
	}
	return v
}

// Moved returns the view in which one axis has another place. Moving 1 to -1 turns channels-first into channels-last.
func (t *Tensor) Moved(from, to int) *Tensor {
	from, to = Axis(from, t.Rank()), Axis(to, t.Rank())
	order := slices.Delete(Axes(t.Rank()), from, from+1)
	return t.Transposed(slices.Insert(order, to, from)...)
}

// Axes returns 0, 1, and so on.
func Axes(rank int) []int {
	axes := make([]int, rank)
	for i := range axes {
		axes[i] = i
	}
	return axes
}

// Inverse returns the order that undoes a transposition.
func Inverse(order []int) []int {
	inverse := make([]int, len(order))
	for i, axis := range order {
		inverse[axis] = i
	}
	return inverse
}

// Order returns t's axes as they lie in memory, the slowest first. Axes of one element, or of one repeated, keep their places.
func (t *Tensor) Order() []int {
	order := Axes(t.Rank())
	var buffer [MaxRank]int
	moves := func(axis int) bool { return t.Shape[axis] > 1 && t.Strides[axis] != 0 }
	moving := buffer[:0]
	for axis := range order {
		if moves(axis) {
			moving = append(moving, axis)
		}
	}
	slices.SortStableFunc(moving, func(a, b int) int { return cmp.Compare(t.Strides[b], t.Strides[a]) })
	for axis := range order {
		if moves(axis) {
			order[axis], moving = moving[0], moving[1:]
		}
	}
	return order
}

// Sliced returns the view of count elements along an axis, from start on, and a positive step apart.
func (t *Tensor) Sliced(axis, start, count, step int) *Tensor {
	size := t.Shape[axis]
	if start < 0 || count < 0 || step < 1 || count > 0 && (start >= size || count-1 > (size-1-start)/step) {
		Fail("axis %d of %v has no %d elements from %d on, %d apart", axis, t, count, start, step)
	}
	v := t.view(t.Rank())
	copy(v.Shape, t.Shape)
	copy(v.Strides, t.Strides)
	v.Shape[axis] = count
	if count > 0 {
		v.Offset += start * t.Strides[axis]
	}
	if count > 1 {
		v.Strides[axis] *= step
	}
	return v
}

// Broadcast returns the shape that the tensors all expand to, by numpy's rule.
func Broadcast(shapes ...[]int) []int {
	var common []int
	for _, shape := range shapes {
		if len(shape) > len(common) {
			common = append(slices.Repeat([]int{1}, len(shape)-len(common)), common...)
		}
		tail := common[len(common)-len(shape):]
		for axis, size := range shape {
			if tail[axis] == 1 {
				tail[axis] = size
			} else if size != 1 && size != tail[axis] {
				Fail("the shapes %v don't broadcast", slices.Clone(shapes))
			}
		}
	}
	return common
}

// FitsIn reports whether a shape broadcasts to another.
func FitsIn(shape, outer []int) bool {
	added := len(outer) - len(shape)
	for axis, size := range shape {
		if added < 0 || size != 1 && size != outer[added+axis] {
			return false
		}
	}
	return true
}

// Expanded returns the view that repeats t to fill a shape.
func (t *Tensor) Expanded(shape ...int) *Tensor {
	Count(shape...)
	v, added := t.view(len(shape)), len(shape)-t.Rank()
	copy(v.Shape, shape)
	for axis, size := range t.Shape {
		if added < 0 || size != 1 && size != shape[added+axis] {
			Fail("%v doesn't broadcast to %v", t, v.Shape)
		}
		if size != 1 {
			v.Strides[added+axis] = t.Strides[axis]
		}
	}
	return v
}

// Reshaped returns the same elements in row-major order, in another shape. It returns nil
// if no strides describe that, which never happens to a contiguous tensor.
func (t *Tensor) Reshaped(shape ...int) *Tensor {
	if Count(shape...) != t.Len() {
		Fail("%v can't take the shape %v", t, slices.Clone(shape))
	}
	if t.IsContiguous() {
		v := Describe(t.Storage, t.Type, shape...)
		v.Offset = t.Offset
		return v
	}
	// From the last axis back, each new one is cut from a run of t's axes that is evenly spaced.
	v := t.view(len(shape))
	copy(v.Shape, shape)
	old, run, stride := t.Rank(), 1, 1
	for axis := len(shape) - 1; axis >= 0; axis-- {
		for run%shape[axis] != 0 {
			old--
			if run == 1 {
				stride = t.Strides[old]
			} else if t.Shape[old] != 1 && t.Strides[old] != run*stride {
				return nil
			}
			run *= t.Shape[old]
		}
		v.Strides[axis] = stride
		run, stride = run/shape[axis], stride*shape[axis]
	}
	return v
}

// As returns the same bits as another type of the same size.
func (t *Tensor) As(other Type) *Tensor {
	if other.Size() != t.Type.Size() {
		Fail("%v and %v differ in size", t.Type, other)
	}
	v := *t
	v.Type = other
	return &v
}

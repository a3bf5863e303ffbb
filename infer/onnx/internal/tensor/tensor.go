// Package tensor has the values that flow through a model, and the views that rearrange them without a copy.
//
// A Tensor describes where its elements lie in a Storage. A plan is made of descriptions, and each run
// points the storages at memory. So an operator reads a tensor's shape when it plans, and its data when it runs.
//
// Sizes that don't fit together panic with an Error, which the engine reports with the node's name.
package tensor

import (
	"fmt"
	"math"
	"slices"
	"unsafe"
)

// MaxRank is the most axes that a tensor has.
const MaxRank = 16

// A Storage is the memory that a tensor and its views share.
type Storage struct {
	Bytes []byte
	// Owner is the engine's record of memory that comes and goes with each run. Without one, Bytes stays as it is.
	Owner any
}

// A Tensor's description never changes once it is made.
type Tensor struct {
	Type    Type
	Shape   []int
	Strides []int // in elements. None is negative, and 0 repeats an element.
	Offset  int   // of the first element
	Storage *Storage

	// Items are all that a container has: a sequence's tensors, or an optional's one or none. They have no Owner.
	Items *List
}

// An Error is a fault of the model or its inputs.
type Error string

func (e Error) Error() string { return string(e) }

// Fail panics with an Error.
func Fail(format string, args ...any) { panic(Error(fmt.Sprintf(format, args...))) }

// Count returns the number of elements in a shape. It fails on a negative size, on too many axes, and on sizes whose bytes could
// overflow an int even if another size is 0. So a product of any of a tensor's sizes is safe.
func Count(shape ...int) int {
	if len(shape) > MaxRank {
		Fail("a tensor has %d axes, and the limit is %d", len(shape), MaxRank)
	}
	const most = math.MaxInt / 8
	count, bound := 1, 1
	for _, size := range shape {
		if size < 0 {
			Fail("the shape %v has a negative size", slices.Clone(shape))
		}
		if size > most/bound {
			Fail("the shape %v is too large for any memory limit", slices.Clone(shape))
		}
		count, bound = count*size, bound*max(size, 1)
	}
	return count
}

// Describe returns a tensor in row-major order, at the start of a storage.
func Describe(storage *Storage, t Type, shape ...int) *Tensor {
	Count(shape...)
	rank := len(shape)
	sizes := make([]int, 2*rank)
	copy(sizes, shape)
	for axis, stride := rank-1, 1; axis >= 0; axis-- {
		sizes[rank+axis] = stride
		stride *= max(shape[axis], 1)
	}
	return &Tensor{Type: t, Shape: sizes[:rank:rank], Strides: sizes[rank:], Storage: storage}
}

// Allocate returns zeros that are aligned for any element.
func Allocate(bytes int) []byte {
	words := make([]uint64, (bytes+7)/8)
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), bytes)
}

// Zeros returns a tensor on the heap. It knows no memory limit: an operator uses engine.Call's.
func Zeros(t Type, shape ...int) *Tensor {
	return Describe(&Storage{Bytes: Allocate(Count(shape...) * t.Size())}, t, shape...)
}

// Of returns a tensor that shares the values' memory. Without a shape, it is a scalar.
func Of[T Element](values []T, shape ...int) *Tensor {
	if Count(shape...) != len(values) {
		Fail("%d values don't fill the shape %v", len(values), slices.Clone(shape))
	}
	t := TypeOf[T]()
	bytes := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*t.Size())
	return Describe(&Storage{Bytes: bytes}, t, shape...)
}

// Vector is Of, with one axis.
func Vector[T Element](values ...T) *Tensor { return Of(values, len(values)) }

// Scalar is Of, with no axis.
func Scalar[T Element](value T) *Tensor { return Of([]T{value}) }

// Rank is the number of axes.
func (t *Tensor) Rank() int { return len(t.Shape) }

// Len is the number of elements.
func (t *Tensor) Len() int {
	count := 1
	for _, size := range t.Shape {
		count *= size
	}
	return count
}

// Span is the distance from the first element to just past the last.
func (t *Tensor) Span() int {
	span := 1
	for axis, size := range t.Shape {
		if size == 0 {
			return 0
		}
		span += (size - 1) * t.Strides[axis]
	}
	return span
}

// Data returns the memory from t's first element to its last. That is just its elements, if t is contiguous.
func Data[T Element](t *Tensor) []T {
	if TypeOf[T]() != t.Type {
		Fail("a tensor is %v where %v is needed", t.Type, TypeOf[T]())
	}
	return Bits[T](t)
}

// Bits is Data, as any type of the same size.
func Bits[T Element](t *Tensor) []T {
	size, span := int(unsafe.Sizeof(*new(T))), t.Span()
	if size != t.Type.Size() {
		Fail("a tensor is %v where %v is needed", t.Type, TypeOf[T]())
	}
	if span == 0 {
		return []T{}
	}
	bytes := t.Storage.Bytes[t.Offset*size : (t.Offset+span)*size]
	return unsafe.Slice((*T)(unsafe.Pointer(&bytes[0])), span)
}

// Raw is Data, as bytes.
func (t *Tensor) Raw() []byte {
	size, span := t.Type.Size(), t.Span()
	if span == 0 {
		return nil
	}
	return t.Storage.Bytes[t.Offset*size : (t.Offset+span)*size]
}

// IsContiguous reports whether t is in row-major order, with no gaps.
func (t *Tensor) IsContiguous() bool {
	stride := 1
	for axis := t.Rank() - 1; axis >= 0; axis-- {
		if t.Shape[axis] != 1 && t.Strides[axis] != stride {
			return t.Len() == 0
		}
		stride *= t.Shape[axis]
	}
	return true
}

// SameLayout reports whether the two have their elements at the same places in their storages.
func (t *Tensor) SameLayout(other *Tensor) bool {
	if t.Type.Size() != other.Type.Size() || t.Offset != other.Offset || !slices.Equal(t.Shape, other.Shape) {
		return false
	}
	for axis, size := range t.Shape {
		if size != 1 && t.Strides[axis] != other.Strides[axis] {
			return false
		}
	}
	return true
}

// Clone returns a contiguous copy on the heap.
func (t *Tensor) Clone() *Tensor {
	clone := Zeros(t.Type, t.Shape...)
	Copy(clone, t)
	return clone
}

// String gives the type and the shape.
func (t *Tensor) String() string {
	if t.Type.IsContainer() {
		return fmt.Sprintf("%v of %d", t.Type, t.Items.Len())
	}
	return fmt.Sprint(t.Type, t.Shape)
}

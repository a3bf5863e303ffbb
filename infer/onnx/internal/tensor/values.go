package tensor

import (
	"math"

	"github.com/hilo/hilo"
)

// Ints returns the elements of a tensor of integers or booleans, in row-major order. Those past an int's range become its ends.
func (t *Tensor) Ints() []int {
	if !t.IsContiguous() {
		t = t.Clone()
	}
	switch t.Type {
	case Int64:
		return intsOf(Data[int64](t))
	case Int32:
		return intsOf(Data[int32](t))
	case Int16:
		return intsOf(Data[int16](t))
	case Int8:
		return intsOf(Data[int8](t))
	case Uint64:
		return intsOf(Data[uint64](t))
	case Uint32:
		return intsOf(Data[uint32](t))
	case Uint16:
		return intsOf(Data[uint16](t))
	case Uint8, Bool:
		return intsOf(Bits[uint8](t))
	}
	Fail("a tensor is %v where integers are needed", t.Type)
	return nil
}

// Int converts to an int, and gives one of its ends for a value past its range.
func Int[T Integer](value T) int {
	if value < 0 {
		return int(max(int64(value), math.MinInt))
	}
	return int(min(uint64(value), math.MaxInt))
}

func intsOf[T Integer](values []T) []int {
	ints := make([]int, len(values))
	for i, value := range values {
		ints[i] = Int(value)
	}
	return ints
}

// Floats returns the elements of any tensor, in row-major order.
func (t *Tensor) Floats() []float64 {
	if !t.IsContiguous() {
		t = t.Clone()
	}
	floats := make([]float64, t.Len())
	switch t.Type {
	case Float64:
		copy(floats, Data[float64](t))
	case Float32:
		hilo.Convert(floats, Data[float32](t))
	case Float16:
		hilo.Convert(floats, Data[hilo.Float16](t))
	case BFloat16:
		hilo.Convert(floats, Data[hilo.BFloat16](t))
	case Int64:
		floatsOf(floats, Data[int64](t))
	case Uint64:
		floatsOf(floats, Data[uint64](t))
	case Uint32:
		floatsOf(floats, Data[uint32](t))
	default:
		floatsOf(floats, t.Ints())
	}
	return floats
}

func floatsOf[T Integer | int](floats []float64, values []T) {
	for i, value := range values {
		floats[i] = float64(value)
	}
}

// Widened returns a tensor of halves as float32 on the heap, and any other as it is, nil too.
func Widened(t *Tensor) *Tensor {
	if t == nil || !t.Type.IsHalf() {
		return t
	}
	wide := Zeros(Float32, t.Shape...)
	job := PlanHalves(wide, t)
	job.Do(0, job.Items)
	return wide
}

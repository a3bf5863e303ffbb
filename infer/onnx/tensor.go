package onnx

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// A Tensor is a model's input or output.
type Tensor struct {
	// Shape is empty for a scalar.
	Shape []int

	// Data is a slice in row-major order: []float32, []float64, []hilo.Float16, []hilo.BFloat16, []bool,
	// or of integers of 8 to 64 bits.
	Data any
}

// vectorOf returns a tensor that shares the slice's memory, or nil if that is none of Tensor's.
func vectorOf(data any) *tensor.Tensor {
	switch data := data.(type) {
	case []float32:
		return tensor.Vector(data...)
	case []float64:
		return tensor.Vector(data...)
	case []hilo.Float16:
		return tensor.Vector(data...)
	case []hilo.BFloat16:
		return tensor.Vector(data...)
	case []bool:
		return tensor.Vector(data...)
	case []int8:
		return tensor.Vector(data...)
	case []int16:
		return tensor.Vector(data...)
	case []int32:
		return tensor.Vector(data...)
	case []int64:
		return tensor.Vector(data...)
	case []uint8:
		return tensor.Vector(data...)
	case []uint16:
		return tensor.Vector(data...)
	case []uint32:
		return tensor.Vector(data...)
	case []uint64:
		return tensor.Vector(data...)
	}
	return nil
}

// dataOf is the inverse of vectorOf, for any contiguous tensor.
func dataOf(t *tensor.Tensor) any {
	switch t.Type {
	case tensor.Float32:
		return tensor.Data[float32](t)
	case tensor.Float64:
		return tensor.Data[float64](t)
	case tensor.Float16:
		return tensor.Data[hilo.Float16](t)
	case tensor.BFloat16:
		return tensor.Data[hilo.BFloat16](t)
	case tensor.Int8:
		return tensor.Data[int8](t)
	case tensor.Int16:
		return tensor.Data[int16](t)
	case tensor.Int32:
		return tensor.Data[int32](t)
	case tensor.Int64:
		return tensor.Data[int64](t)
	case tensor.Uint8:
		return tensor.Data[uint8](t)
	case tensor.Uint16:
		return tensor.Data[uint16](t)
	case tensor.Uint32:
		return tensor.Data[uint32](t)
	case tensor.Uint64:
		return tensor.Data[uint64](t)
	}
	return tensor.Data[bool](t)
}

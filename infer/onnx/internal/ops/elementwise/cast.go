package elementwise

import (
	"math"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// Cast returns x as another type. A float becomes an integer by dropping its fraction, and a NaN becomes 0. Past the range of
// int32, int64 or uint64 it gives the nearest end. Otherwise it goes through int64 and loses the high bits, as integers do.
func (x *Term) Cast(to tensor.Type) *Term {
	switch from := x.Type; {
	case from == to:
		return x
	case from.IsHalf() && to != tensor.Float32:
		x = x.Cast(tensor.Float32)
	case to.IsHalf() && from != tensor.Float32:
		x = x.Cast(tensor.Float64)
	case !tensor.Floats.Has(from) && !tensor.Floats.Has(to) && to != tensor.Int64:
		x = x.Cast(tensor.Int64) // which saves a loop for each pair of types
	}
	return apply(kernel{each: conversion(to, x.Type)}, to, x)
}

// widened returns a half as float32, and any other type as it is.
func (x *Term) widened() *Term {
	if x.Type.IsHalf() {
		return x.Cast(tensor.Float32)
	}
	return x
}

// conversion knows the pairs that Cast leaves it.
func conversion(to, from tensor.Type) pieceFunc {
	switch {
	case from == tensor.Float16:
		return convertFloats[float32, hilo.Float16]
	case from == tensor.BFloat16:
		return convertFloats[float32, hilo.BFloat16]
	case from == tensor.Float32:
		return fromReal[float32](to)
	case from == tensor.Float64:
		return fromReal[float64](to)
	case to == tensor.Float32:
		return fromInteger[float32](from)
	case to == tensor.Float64:
		return fromInteger[float64](from)
	case to == tensor.Int64:
		return fromInteger[int64](from)
	case to == tensor.Bool:
		return isNonzero[int64]
	case to.Size() == 1:
		return convert[uint8, int64]
	case to.Size() == 2:
		return convert[uint16, int64]
	case to.Size() == 4:
		return convert[uint32, int64]
	}
	return convert[uint64, int64]
}

func fromReal[S tensor.Real](to tensor.Type) pieceFunc {
	switch to {
	case tensor.Float16:
		return convertFloats[hilo.Float16, S]
	case tensor.BFloat16:
		return convertFloats[hilo.BFloat16, S]
	case tensor.Float32:
		return convertFloats[float32, S]
	case tensor.Float64:
		return convertFloats[float64, S]
	case tensor.Bool:
		return isNonzero[S]
	case tensor.Int8, tensor.Uint8:
		return truncate[uint8, S]
	case tensor.Int16, tensor.Uint16:
		return truncate[uint16, S]
	case tensor.Int32:
		return onValue(func(x S) int32 { return int32(min(max(wholePart(float64(x)), math.MinInt32), math.MaxInt32)) })
	case tensor.Uint32:
		return truncate[uint32, S]
	case tensor.Uint64:
		return onValue(func(x S) uint64 { return unsignedWholePart(float64(x)) })
	}
	return truncate[uint64, S]
}

func fromInteger[D tensor.Number](from tensor.Type) pieceFunc {
	switch from {
	case tensor.Int8:
		return convert[D, int8]
	case tensor.Int16:
		return convert[D, int16]
	case tensor.Int32:
		return convert[D, int32]
	case tensor.Int64:
		return convert[D, int64]
	case tensor.Uint16:
		return convert[D, uint16]
	case tensor.Uint32:
		return convert[D, uint32]
	case tensor.Uint64:
		return convert[D, uint64]
	}
	return convert[D, uint8]
}

func convertFloats[D, S hilo.Float](dst, x, _, _ []byte) { hilo.Convert(as[D](dst), as[S](x)) }

func convert[D, S tensor.Number](dst, x, _, _ []byte) {
	results := as[D](dst)
	for i, value := range as[S](x)[:len(results)] {
		results[i] = D(value)
	}
}

func isNonzero[S tensor.Number](dst, x, _, _ []byte) {
	results := as[bool](dst)
	for i, value := range as[S](x)[:len(results)] {
		results[i] = value != 0
	}
}

func truncate[D tensor.Integer, S tensor.Real](dst, x, _, _ []byte) {
	results := as[D](dst)
	for i, value := range as[S](x)[:len(results)] {
		results[i] = D(wholePart(float64(value)))
	}
}

// wholePart decides what Go leaves to the architecture.
func wholePart(x float64) int64 {
	switch {
	case math.Abs(x) < 1<<63:
		return int64(x)
	case x > 0:
		return math.MaxInt64
	case x < 0:
		return math.MinInt64
	}
	return 0
}

func unsignedWholePart(x float64) uint64 {
	switch {
	case x >= 1<<64:
		return math.MaxUint64
	case x >= 1<<63:
		return uint64(x)
	}
	return uint64(wholePart(x))
}

func cast(n *engine.Node) engine.Plan {
	n.Require("to")
	return castTo(n, n.ElementType("to", n.Type(0)))
}

func castLike(n *engine.Node) engine.Plan { return castTo(n, n.Type(1)) }

func castTo(n *engine.Node, to tensor.Type) engine.Plan {
	n.Ignore("saturate", "round_mode") // They are for 8-bit floats.
	n.Result(to, 0)
	return func(c *engine.Call) {
		x := c.Strided(0)
		setResult(c, Of(withoutRepeats(x)).Cast(to), x.Shape)
	}
}

func bitCast(n *engine.Node) engine.Plan {
	n.Require("to")
	from, to := n.Type(0), n.ElementType("to", n.Type(0))
	if from.Size() != to.Size() && from.Size() > 0 && to.Size() > 0 {
		n.Refuse("from %v to %v, which differ in size", from, to)
	}
	n.Result(to, 0)
	return func(c *engine.Call) {
		if to == tensor.Bool { // Go's booleans are only 0 and 1.
			c.Set(0, Cast(c, c.Strided(0), to))
			return
		}
		c.Set(0, c.Strided(0).As(to))
	}
}

// Saturated limits a float to the range of an integer type.
func (x *Term) Saturated(t tensor.Type) *Term {
	lowest, count := 0.0, math.Ldexp(1, 8*t.Size())
	if tensor.Signed.Has(t) {
		lowest = -count / 2
	}
	return x.Max(x.Constant(lowest)).Min(x.Constant(lowest + count - 1))
}

package main

import (
	"fmt"
	"math"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/infer/safetensors"
)

// pieceSize is the number of bytes read at a time: few enough to stay in cache between the passes.
const pieceSize = 128 << 10

type format struct {
	dtype             safetensors.DType
	smallest, largest float64 // positive, finite values
}

const formatNames = "f32, f16, bf16, e4m3 or e5m2"

var formats = map[string]format{
	"f32":  {safetensors.F32, 0x1p-149, math.MaxFloat32},
	"f16":  {safetensors.F16, 0x1p-24, 65504},
	"bf16": {safetensors.BF16, 0x1p-133, 0x1.fep127},
	"e4m3": {safetensors.E4M3, 0x1p-9, 448},
	"e5m2": {safetensors.E5M2, 0x1p-16, 57344},
}

// statistics describe the pieces of one tensor seen so far.
type statistics struct {
	low, high float64 // NaNs aside
	hasNaN    bool
	overflows int64
}

func newStatistics() statistics { return statistics{low: math.Inf(1), high: math.Inf(-1)} }

func (s statistics) describe(dtype safetensors.DType) string {
	switch {
	case !dtype.Convertible():
		return "copied"
	case s.low > s.high && s.hasNaN:
		return "all NaN"
	case s.low > s.high:
		return "empty"
	case s.hasNaN:
		return fmt.Sprintf("%.6g to %.6g, and NaN", s.low, s.high)
	}
	return fmt.Sprintf("%.6g to %.6g", s.low, s.high)
}

// A converter holds all the memory that a conversion uses, whatever the size of the file.
type converter struct {
	to       format
	saturate bool
	singles  []float32
	doubles  []float64
	rounded  []float32
	output   []byte
}

func newConverter(to format, saturate bool) *converter {
	return &converter{
		to: to, saturate: saturate,
		singles: make([]float32, pieceSize),
		doubles: make([]float64, pieceSize/8),
		rounded: make([]float32, pieceSize),
		output:  make([]byte, pieceSize*4),
	}
}

func (c *converter) resultType(from safetensors.DType) safetensors.DType {
	if from.Convertible() {
		return c.to.dtype
	}
	return from
}

// judge returns a warning or a refusal for a tensor whose values don't fit the format.
func (c *converter) judge(t safetensors.Tensor, s statistics) (warning string, err error) {
	overflow := fmt.Sprintf("%d of %d values overflow %s (largest %.6g)", s.overflows, t.Len(), c.to.dtype, c.to.largest)
	switch magnitude := max(-s.low, s.high); {
	case s.overflows > 0 && !c.saturate:
		return "", fmt.Errorf("tensor %q: %s; -saturate clamps them. Nothing was written", t.Name, overflow)
	case s.overflows > 0:
		return overflow + " and were clamped", nil
	case magnitude > 0 && magnitude <= c.to.smallest/2:
		return fmt.Sprintf("every value is too small for %s (smallest %.6g) and became zero", c.to.dtype, c.to.smallest), nil
	}
	return "", nil
}

// convert returns the bytes to write for a piece, valid until the next call, and updates s.
func (c *converter) convert(piece []byte, from safetensors.DType, s *statistics) []byte {
	switch {
	case !from.Convertible():
		return piece
	case from == safetensors.F64: // going through float32 would round twice
		return convertThrough(c, c.doubles, piece, from, s)
	}
	return convertThrough(c, c.singles, piece, from, s)
}

// convertThrough widens a piece exactly into values, and rounds it from there.
func convertThrough[T float32 | float64](c *converter, values []T, piece []byte, from safetensors.DType, s *statistics) []byte {
	values = values[:len(piece)*8/from.Bits()]
	safetensors.Decode(values, piece, from)

	// FMin and FMax skip NaNs, and Max reports them.
	low, high := float64(hilo.ReduceFMin(values)), float64(hilo.ReduceFMax(values))
	s.hasNaN = s.hasNaN || math.IsNaN(float64(hilo.ReduceMax(values)))
	if !math.IsNaN(low) {
		s.low, s.high = min(s.low, low), max(s.high, high)
	}

	output := c.output[:len(values)*c.to.dtype.Bits()/8]
	safetensors.Encode(output, values, c.to.dtype)
	if low < -c.to.largest || high > c.to.largest {
		rounded := c.rounded[:len(values)]
		safetensors.Decode(rounded, output, c.to.dtype)
		s.overflows += countOverflows(values, rounded)
		if c.saturate {
			hilo.Clamp(values, values, -c.to.largest, c.to.largest)
			safetensors.Encode(output, values, c.to.dtype)
		}
	}
	return output
}

// countOverflows looks at the results, because a value just past the largest still rounds down to it.
func countOverflows[T float32 | float64](values []T, rounded []float32) (n int64) {
	for i, value := range values {
		before, after := float64(value), float64(rounded[i])
		if math.IsNaN(after) && !math.IsNaN(before) || math.IsInf(after, 0) && !math.IsInf(before, 0) {
			n++
		}
	}
	return n
}

package scalar

import (
	"math"

	"github.com/hilo/hilo/internal/format"
)

// LinearRows is the shape of a linear quantization, or of its inverse: at least one row and column.
type LinearRows struct {
	Rows, Cols, DstStride, SrcStride int
	// ScaleStep and ZeroStep are 1 if each column has its own scale or zero point, and 0 if all have the first.
	ScaleStep, ZeroStep int
	// Reciprocal, if there is one, is 1 over the only scale. That is between 2^-60 and 2^60, and there is only one zero point.
	HasReciprocal bool
	Reciprocal    float32
}

// CodeRange returns the least and the greatest value of a byte.
func CodeRange[T format.Byte]() (lowest, highest float32) {
	if format.IsSigned[T](8) {
		return math.MinInt8, math.MaxInt8
	}
	return 0, math.MaxUint8
}

// RoundToCode rounds x to nearest even, adds the zero point, and saturates. A NaN gives the least code.
func RoundToCode[T format.Byte](x float32, zero T) T {
	lowest, highest := CodeRange[T]()
	if x != x {
		return T(lowest)
	}
	x = min(max(x, lowest-float32(zero)), highest-float32(zero))
	return T(int32(math.RoundToEven(float64(x))) + int32(zero))
}

// QuantizeLinear is quant.QuantizeLinear.
func QuantizeLinear[T format.Byte](dst []T, src, scales []float32, zeros []T, r *LinearRows) {
	for i := range r.Rows {
		for j, x := range src[i*r.SrcStride:][:r.Cols] {
			dst[i*r.DstStride+j] = RoundToCode(x/scales[j*r.ScaleStep], zeros[j*r.ZeroStep])
		}
	}
}

// DequantizeLinear is quant.DequantizeLinear.
func DequantizeLinear[T format.Integer](dst []float32, src []T, scales []float32, zeros []T, r *LinearRows) {
	for i := range r.Rows {
		for j, code := range src[i*r.SrcStride:][:r.Cols] {
			dst[i*r.DstStride+j] = float32(int32(code)-int32(zeros[j*r.ZeroStep])) * scales[j*r.ScaleStep]
		}
	}
}

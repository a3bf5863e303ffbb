package quant

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/dense"
	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/scalar"
)

// Byte is the codes of linear quantization.
type Byte interface{ int8 | uint8 }

// Affine is a linear quantization, in which a code stands for (code - zero point) * scale.
//
// Each slice has one value for the whole tensor, or one for each row or column, as the function that takes it says.
// Empty slices mean a scale of 1 and a zero point of 0.
type Affine[T Byte | int32] struct {
	Scales     []float32
	ZeroPoints []T
}

// QuantizeLinear is ONNX's operator of that name. It divides each element by its scale, rounds to nearest even, adds the
// zero point and saturates. A NaN gives the least code, as in ONNX Runtime on x86. q is for the tensor or for each column.
// It panics if the shapes or q's lengths don't match, or dst overlaps src or q.
func QuantizeLinear[T Byte](dst hilo.Matrix[T], src hilo.Matrix[float32], q Affine[T]) {
	checkLinear("quant.QuantizeLinear", &dst, &src, q)
	quantizeMatrix(dst, src, q)
}

func quantizeMatrix[T Byte](dst hilo.Matrix[T], src hilo.Matrix[float32], q Affine[T]) {
	q = q.filled()
	whole := scalar.LinearRows{Rows: dst.Rows, Cols: dst.Cols, DstStride: dst.Stride, SrcStride: src.Stride}
	if scale := q.Scales[0]; len(q.Scales) == 1 && len(q.ZeroPoints) == 1 && 0x1p-60 <= scale && scale <= 0x1p60 {
		whole.HasReciprocal, whole.Reciprocal = true, 1/scale
	}
	eachPiece(whole, len(q.Scales), len(q.ZeroPoints), func(p piece) {
		quantizeLinear(dst.Data[p.dst:], src.Data[p.src:], q.Scales[p.scale:], q.ZeroPoints[p.zero:], &p.LinearRows)
	})
}

// DequantizeLinear is ONNX's operator of that name. It subtracts the zero point in int32, converts to float32, and multiplies
// by the scale. q is for the tensor or for each column. It panics as [QuantizeLinear] does.
func DequantizeLinear[T Byte | int32](dst hilo.Matrix[float32], src hilo.Matrix[T], q Affine[T]) {
	checkLinear("quant.DequantizeLinear", &dst, &src, q)
	q = q.filled()
	whole := scalar.LinearRows{Rows: dst.Rows, Cols: dst.Cols, DstStride: dst.Stride, SrcStride: src.Stride}
	eachPiece(whole, len(q.Scales), len(q.ZeroPoints), func(p piece) {
		dequantizeLinear(dst.Data[p.dst:], src.Data[p.src:], q.Scales[p.scale:], q.ZeroPoints[p.zero:], &p.LinearRows)
	})
}

// DynamicQuantizeLinear is ONNX's operator of that name, for int8 too. It picks the scale and the zero point whose codes just
// cover 0 and all of src, and then is [QuantizeLinear]. If src is empty or all zeros, the scale is 1 and the zero point is
// the least code. A NaN or an infinity in src makes the scale NaN or +Inf, so that it isn't lost.
// It panics if the shapes don't match, or dst overlaps src.
func DynamicQuantizeLinear[T Byte](dst hilo.Matrix[T], src hilo.Matrix[float32]) (scale float32, zeroPoint T) {
	checkLinear("quant.DynamicQuantizeLinear", &dst, &src, Affine[T]{})
	low, high := extent(src)
	lowest, highest := scalar.CodeRange[T]()
	scale = (high - low) / (highest - lowest)
	if high == low {
		scale = 1
	}
	zeroPoint = scalar.RoundToCode[T](lowest-low/scale, 0)
	quantizeMatrix(dst, src, Affine[T]{[]float32{scale}, []T{zeroPoint}})
	return scale, zeroPoint
}

// extent returns the least and the greatest of 0 and m's elements.
func extent(m hilo.Matrix[float32]) (low, high float32) {
	const cached = 4096 // elements, so that the second pass finds them in the first cache
	if m.Stride == m.Cols {
		m.Rows, m.Cols = 1, m.Rows*m.Cols
	}
	for i := 0; i < m.Rows && m.Cols > 0; i++ {
		for row := dense.Row(&m, i); len(row) > 0; {
			piece := layout.Carve(&row, min(len(row), cached))
			low, high = min(low, hilo.ReduceMin(piece)), max(high, hilo.ReduceMax(piece))
		}
	}
	return low, high
}

func checkLinear[D, S any, T Byte | int32](function string, dst *hilo.Matrix[D], src *hilo.Matrix[S], q Affine[T]) {
	written := dense.Destination(function, dst)
	written.Apart(function, dense.Source(function, "src", src))
	check.Shape(function, "dst", dst.Rows, dst.Cols, src.Rows, src.Cols)
	check.Affine(function, written, "q", q.Scales, q.ZeroPoints, "src.Cols", src.Cols)
}

var (
	unitScale = [1]float32{1}
	zeroWord  [1]int32
)

// filled returns q with its defaults spelled out.
func (q Affine[T]) filled() Affine[T] {
	if len(q.Scales) == 0 {
		q.Scales = unitScale[:]
	}
	if len(q.ZeroPoints) == 0 {
		q.ZeroPoints = format.Cast[T](zeroWord[:])
	}
	return q
}

// A piece is one call of a kernel, with the index of its start in the destination, the source, the scales and the zero points.
type piece struct {
	scalar.LinearRows
	dst, src, scale, zero int
}

// eachPiece cuts up a whole matrix, given the numbers of its scales and zero points.
func eachPiece(whole scalar.LinearRows, scales, zeros int, take func(piece)) {
	const narrowest = 32 // A row takes at least as long as so many elements.
	whole.ScaleStep, whole.ZeroStep = min(scales-1, 1), min(zeros-1, 1)
	if scales == 1 && zeros == 1 && whole.DstStride == whole.Cols && whole.SrcStride == whole.Cols {
		whole.Rows, whole.Cols = 1, whole.Rows*whole.Cols
	}
	height := max(layout.Piece/max(whole.Cols, narrowest), 1)
	for i := 0; i < whole.Rows && whole.Cols > 0; i += height {
		for j := 0; j < whole.Cols; j += layout.Piece {
			p := piece{whole, i*whole.DstStride + j, i*whole.SrcStride + j, j * whole.ScaleStep, j * whole.ZeroStep}
			p.Rows, p.Cols = min(height, whole.Rows-i), min(layout.Piece, whole.Cols-j)
			take(p)
		}
	}
}

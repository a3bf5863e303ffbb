package scalar

import (
	"math"

	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/internal/layout"
)

// QuantizeEvenly is ann.Quantize.
func QuantizeEvenly[B format.Byte](dst []B, x []float32, step, offset float32) {
	lowest := 0.0
	if format.IsSigned[B](8) {
		lowest = math.MinInt8
	}
	for i, v := range x {
		if q := float64((v - offset) / step); q == q {
			dst[i] = B(int(math.RoundToEven(min(max(q, lowest), lowest+255))))
		} else {
			dst[i] = 0
		}
	}
}

// DequantizeEvenly is ann.Dequantize.
func DequantizeEvenly[B format.Byte](dst []float32, codes []B, step, offset float32) {
	for i, code := range codes {
		dst[i] = fma(float32(code), step, offset)
	}
}

// SignBits is ann.SignBits.
func SignBits(dst []uint64, x []float32) {
	for w := range dst {
		var word uint64
		for i, v := range x[64*w : min(64*w+64, len(x))] {
			if v > 0 {
				word |= 1 << i
			}
		}
		dst[w] = word
	}
}

// HadamardBlocks scales x, and transforms each of its blocks, or all of it if it is shorter than one.
func HadamardBlocks(dst, x []float32, scale float32) {
	for i, v := range x {
		dst[i] = float32(v * scale)
	}
	for distance := 1; distance < min(len(dst), layout.HadamardBlock); distance *= 2 {
		for i := 0; i < len(dst); i += 2 * distance {
			butterflies(dst[i:][:distance], dst[i+distance:])
		}
	}
}

// JoinTransforms takes the last steps of a transform of 2 or 4 parts, on x and
// as many elements of each later part. Those lie within x's capacity.
func JoinTransforms(x []float32, distance, ways int) {
	for apart := 1; apart < ways; apart *= 2 {
		for i := range ways {
			if j := i | apart; j != i {
				butterflies(x[i*distance:i*distance+len(x)], x[j*distance:j*distance+len(x)])
			}
		}
	}
}

func butterflies(a, b []float32) {
	for i, v := range b[:len(a)] {
		a[i], b[i] = a[i]+v, a[i]-v
	}
}

// AddEntries adds to dst[i] what each code of row i picks from its own row of the table, in order.
func AddEntries(dst []float32, codes []uint8, table []float32, cols, stride, tableStride int) {
	for i, sum := range dst {
		for j, code := range codes[i*stride:][:cols] {
			sum += table[j*tableStride+int(code)]
		}
		dst[i] = sum
	}
}

// LargestCode is 0 if there is none.
func LargestCode(x []uint8) (largest uint8) {
	for _, code := range x {
		largest = max(largest, code)
	}
	return largest
}

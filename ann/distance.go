package ann

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/scan"
)

// Byte is the types of a quantized vector's elements.
type Byte interface{ int8 | uint8 }

// Matrix is [hilo.Matrix].
type Matrix[T any] = hilo.Matrix[T]

// Dot returns the sum of a[i]*b[i]. It panics if the lengths differ.
func Dot[A, B Byte](a []A, b []B) int64 { return scan.ByteDot(a, b) }

// SquaredDistance returns the sum of (a[i]-b[i])^2. It panics if the lengths differ.
func SquaredDistance[B Byte](a, b []B) int64 { return scan.ByteDistance(a, b) }

// Hamming counts the bits in which a and b differ. It panics if the lengths differ.
func Hamming(a, b []uint64) int { return scan.Hamming(a, b) }

// Jaccard returns the Jaccard distance: of the bits that are set in a or b, the share
// that is set in only one. It is 0 if no bit is set, and panics if the lengths differ.
func Jaccard(a, b []uint64) float32 {
	both, either := scan.Overlap(a, b)
	return float32(float64(either-both) / float64(max(either, 1)))
}

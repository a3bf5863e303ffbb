package fallback

import (
	"unsafe"

	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/internal/scalar"
)

// ReduceFMax is hilo.ReduceFMax.
func ReduceFMax[T Float](x []T) T { return scalar.Reduce(scalar.FMax, x) }

// ReduceFMin is hilo.ReduceFMin.
func ReduceFMin[T Float](x []T) T { return scalar.Reduce(scalar.FMin, x) }

// ReduceMax is hilo.ReduceMax.
func ReduceMax[T Float](x []T) T { return scalar.Reduce(scalar.Max, x) }

// ReduceMin is hilo.ReduceMin.
func ReduceMin[T Float](x []T) T { return scalar.Reduce(scalar.Min, x) }

// ArgFMax is hilo.ArgFMax.
func ArgFMax[T Float](x []T) int { return scalar.Arg(scalar.FMax, x) }

// ArgFMin is hilo.ArgFMin.
func ArgFMin[T Float](x []T) int { return scalar.Arg(scalar.FMin, x) }

// ArgMax is hilo.ArgMax.
func ArgMax[T Float](x []T) int { return scalar.Arg(scalar.Max, x) }

// ArgMin is hilo.ArgMin.
func ArgMin[T Float](x []T) int { return scalar.Arg(scalar.Min, x) }

// ReduceAbsMax is hilo.ReduceAbsMax.
func ReduceAbsMax[T Float](x []T) T {
	// Magnitudes have the order of their bits, with the NaNs on top.
	var largest uint64
	for _, v := range x {
		largest = max(largest, format.Bits(v)&^(1<<(8*unsafe.Sizeof(v)-1)))
	}
	return format.FromBits[T](largest)
}

package half

import "unsafe"

// Encodings in a float32, and the sign of both 16-bit types.
const (
	sign32     = 1 << 31
	inf32      = 0x7F800000
	quietNaN32 = 0x7FC00000
	sign16     = 1 << 15
)

// A format is the layout of a narrow type.
type format struct {
	fraction uint32 // bits after the binary point
	bias     uint32 // of the exponent
	sign     uint32 // the sign bit
	largest  uint32 // the largest finite value; the next encoding is Inf, or NaN in E4M3
}

func formatOf[T Narrow]() format {
	if unsafe.Sizeof(T(0)) == 2 {
		if is[BFloat16, T]() {
			return format{7, 127, sign16, 0x7F7F}
		}
		return format{10, 15, sign16, 0x7BFF}
	}
	if is[E4M3, T]() {
		return format{3, 7, 0x80, 0x7E}
	}
	return format{2, 15, 0x80, 0x7B}
}

// is reports whether T is U. It compiles to one comparison, or to none.
func is[U, T Narrow]() bool {
	_, ok := any((*T)(nil)).(*U)
	return ok
}

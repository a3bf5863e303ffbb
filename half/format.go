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

// The formats are functions so that their fields fold into constants.
func float16Format() format  { return format{10, 15, sign16, 0x7BFF} }
func bfloat16Format() format { return format{7, 127, sign16, 0x7F7F} }
func e4m3Format() format     { return format{3, 7, 0x80, 0x7E} }
func e5m2Format() format     { return format{2, 15, 0x80, 0x7B} }

func formatOf[T Narrow]() format {
	switch any((*T)(nil)).(type) {
	case *Float16:
		return float16Format()
	case *BFloat16:
		return bfloat16Format()
	case *E4M3:
		return e4m3Format()
	}
	return e5m2Format()
}

// is reports whether T is U. It compiles to one comparison of pointers, or to
// none if the sizes differ, where a type switch would look at a hash first.
func is[U, T Narrow]() bool {
	_, ok := any((*T)(nil)).(*U)
	return unsafe.Sizeof(T(0)) == unsafe.Sizeof(U(0)) && ok
}

package safetensors

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/hilo/hilo"
)

// DType is an element type, as a header spells it.
type DType string

// The element types that hilo converts between.
const (
	F64  DType = "F64"
	F32  DType = "F32"
	F16  DType = "F16"
	BF16 DType = "BF16"
	E4M3 DType = "F8_E4M3"
	E5M2 DType = "F8_E5M2"
)

// Bits returns the width of one element, or 0 for an unknown type.
func (d DType) Bits() int {
	switch d {
	case "F4":
		return 4
	case "F6_E2M3", "F6_E3M2":
		return 6
	case E4M3, E5M2, "F8_E8M0", "F8_E4M3FNUZ", "F8_E5M2FNUZ", "BOOL", "I8", "U8":
		return 8
	case F16, BF16, "I16", "U16":
		return 16
	case F32, "I32", "U32":
		return 32
	case F64, "C64", "I64", "U64":
		return 64
	}
	return 0
}

// Convertible reports whether Decode and Encode take this type.
func (d DType) Convertible() bool {
	return d == F64 || d == F32 || d == F16 || d == BF16 || d == E4M3 || d == E5M2
}

// Values reads a whole tensor of a Convertible type, and converts it to D.
func Values[D hilo.Format](t Tensor) ([]D, error) {
	if !t.DType.Convertible() {
		return nil, fmt.Errorf("tensor %q has the type %s, which is not a float that hilo converts", t.Name, t.DType)
	}
	if t.Len() < 0 || t.Len() > math.MaxInt/8 {
		return nil, fmt.Errorf("tensor %q has %d elements, which this program can't hold", t.Name, t.Len())
	}
	values := make([]D, t.Len())
	rest := values
	err := t.Pieces(make([]byte, min(t.Size()+8, 128<<10)), func(piece []byte) error {
		n := len(piece) * 8 / t.DType.Bits()
		Decode(rest[:n], piece, t.DType)
		rest = rest[n:]
		return nil
	})
	if err != nil {
		return nil, err
	}
	return values, nil
}

// Decode converts a file's bytes of type from into dst. It panics unless from is Convertible.
func Decode[D hilo.Format](dst []D, src []byte, from DType) {
	switch from {
	case F64:
		hilo.Decode[float64](dst, src, binary.LittleEndian)
	case F32:
		hilo.Decode[float32](dst, src, binary.LittleEndian)
	case F16:
		hilo.Decode[hilo.Float16](dst, src, binary.LittleEndian)
	case BF16:
		hilo.Decode[hilo.BFloat16](dst, src, binary.LittleEndian)
	case E4M3:
		hilo.Decode[hilo.E4M3](dst, src, binary.LittleEndian)
	case E5M2:
		hilo.Decode[hilo.E5M2](dst, src, binary.LittleEndian)
	default:
		panic("safetensors.Decode: cannot convert from " + from)
	}
}

// Encode converts src into a file's bytes of type to. It panics unless to is Convertible.
func Encode[S hilo.Format](dst []byte, src []S, to DType) {
	switch to {
	case F64:
		hilo.Encode[float64](dst, src, binary.LittleEndian)
	case F32:
		hilo.Encode[float32](dst, src, binary.LittleEndian)
	case F16:
		hilo.Encode[hilo.Float16](dst, src, binary.LittleEndian)
	case BF16:
		hilo.Encode[hilo.BFloat16](dst, src, binary.LittleEndian)
	case E4M3:
		hilo.Encode[hilo.E4M3](dst, src, binary.LittleEndian)
	case E5M2:
		hilo.Encode[hilo.E5M2](dst, src, binary.LittleEndian)
	default:
		panic("safetensors.Encode: cannot convert to " + to)
	}
}

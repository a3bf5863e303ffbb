package hilo

import (
	"encoding/binary"
	"unsafe"

	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/format"
)

// Decode reads values of the format S from bytes of any alignment and either
// order, and converts them as [Convert] does:
//
//	hilo.Decode[hilo.BFloat16](dst, raw, binary.LittleEndian)
//
// It panics unless src holds exactly len(dst) values, or if the two overlap
// without being the same bytes.
func Decode[S, D Format](dst []D, src []byte, order binary.ByteOrder) {
	reversed := checkBytes[S]("hilo.Decode", "dst", dst, "src", src, order)
	if view, ok := TryView[S](src); ok && !reversed {
		Convert(dst, view)
		return
	}
	var buffer staging
	for len(dst) > 0 {
		staged := stage[S](&buffer, len(dst))
		src = src[copy(View[byte](staged), src):]
		if reversed {
			reverseEach(staged)
		}
		convert(dst[:len(staged)], staged)
		dst = dst[len(staged):]
	}
}

// Encode converts src to the format D as [Convert] does, and writes that to
// bytes of any alignment and either order. It panics as [Decode] does.
func Encode[D, S Format](dst []byte, src []S, order binary.ByteOrder) {
	reversed := checkBytes[D]("hilo.Encode", "src", src, "dst", dst, order)
	if view, ok := TryView[D](dst); ok && !reversed {
		Convert(view, src)
		return
	}
	var buffer staging
	for len(src) > 0 {
		staged := stage[D](&buffer, len(src))
		convert(staged, src[:len(staged)])
		if reversed {
			reverseEach(staged)
		}
		dst = dst[copy(dst, View[byte](staged)):]
		src = src[len(staged):]
	}
}

// staging holds values on their way from or to bytes that can't be viewed.
type staging [256]uint64

func stage[T Format](buffer *staging, wanted int) []T {
	all := View[T](buffer[:])
	return all[:min(wanted, len(all))]
}

func reverseEach[T Format](x []T) {
	switch unsafe.Sizeof(x[0]) {
	case 2:
		reverseBytes(format.Cast[uint16](x), format.Cast[uint16](x))
	case 4:
		reverseBytes(format.Cast[uint32](x), format.Cast[uint32](x))
	case 8:
		reverseBytes(format.Cast[uint64](x), format.Cast[uint64](x))
	}
}

// A ByteOrder is probed on this, since the caller's bytes would escape through the interface.
var orderProbe = [2]byte{1, 2}

// checkBytes panics unless raw can hold the values in the format Stored. It
// reports whether the order is the reverse of the CPU's.
func checkBytes[Stored, T Format](function, valuesName string, values []T, rawName string, raw []byte, order binary.ByteOrder) bool {
	size := int(unsafe.Sizeof(Stored(0)))
	if len(raw)%size != 0 || len(raw)/size != len(values) {
		panic(check.Message(function, "len(", rawName, ") is ", len(raw), " but ", valuesName, " has ", len(values), " values of ", size, " bytes"))
	}
	check.Slice(valuesName, values).SameOrApart(function, check.Slice(rawName, raw))
	if order == nil {
		panic(check.Message(function, "the byte order is nil"))
	}
	return size > 1 && order.Uint16(orderProbe[:]) != binary.NativeEndian.Uint16(orderProbe[:])
}

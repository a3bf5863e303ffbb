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

// View reads the same memory as another element type, with no copy: the []byte
// of a mapped file, or another library's 16-bit type. Bytes are in the CPU's
// order. It panics if the length or the alignment doesn't fit D.
func View[D, S Plain](s []S) []D {
	view, ok := TryView[D](s)
	if !ok {
		size, align := int(unsafe.Sizeof(D(0))), unsafe.Alignof(D(0))
		panic(check.Message("hilo.View", len(s)*int(unsafe.Sizeof(s[0])), " bytes, starting ", int(uintptr(format.Address(s))%align),
			" past a multiple of ", int(align), ", are no whole number of aligned ", size, "-byte elements"))
	}
	return view
}

// TryView is [View], but reports a misfit, so that a loader can fall back to [Decode].
func TryView[D, S Plain](s []S) ([]D, bool) {
	bytes := uintptr(len(s)) * unsafe.Sizeof(s[0])
	switch {
	case bytes == 0:
		return nil, true
	case bytes%unsafe.Sizeof(D(0)) != 0 || uintptr(format.Address(s))%unsafe.Alignof(D(0)) != 0:
		return nil, false
	}
	return unsafe.Slice((*D)(format.Address(s)), bytes/unsafe.Sizeof(D(0))), true
}

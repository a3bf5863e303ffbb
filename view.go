package hilo

import (
	"unsafe"

	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/format"
)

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

// Package check finds misuse before a kernel writes anything. Its messages
// name the function and the sizes.
package check

import (
	"strconv"
	"unsafe"

	"github.com/hilo/hilo/half"
)

func start[T any](s []T) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(s))) }
func size[T any]() uintptr       { return unsafe.Sizeof(*new(T)) }

// Misfit reports whether dst can't take one result for each element of src:
// their lengths differ, or they overlap without being the same elements.
func Misfit[D, S any](dst []D, src []S) bool {
	// Spelled out, so that it is inlined: at eight elements the checks are much of a call.
	gap := uintptr(unsafe.Pointer(unsafe.SliceData(dst))) - uintptr(unsafe.Pointer(unsafe.SliceData(src)))
	end := gap + uintptr(len(dst))*unsafe.Sizeof(dst[0]) // of dst, from the start of src
	return len(dst) != len(src) ||
		end < uintptr(len(dst))*(unsafe.Sizeof(dst[0])+unsafe.Sizeof(src[0])) && end != 0 && (gap != 0 || unsafe.Sizeof(dst[0]) != unsafe.Sizeof(src[0]))
}

// Explain says why Misfit held.
func Explain(function string, dstLen int, name string, srcLen int) string {
	if dstLen != srcLen {
		return Lengths(function, "dst", dstLen, "len("+name+")", srcLen)
	}
	return Message(function, "dst and ", name, ", each of ", dstLen, " elements, overlap in part")
}

// Elementwise panics if Misfit holds.
func Elementwise[D, S any](function string, dst []D, name string, src []S) {
	if Misfit(dst, src) {
		panic(Explain(function, len(dst), name, len(src)))
	}
}

// Length panics unless the slice of that name has the wanted length.
func Length(function, name string, length int, wantName string, want int) {
	if length != want {
		panic(Lengths(function, name, length, wantName, want))
	}
}

// Lengths is the message of Length.
//
//go:noinline
func Lengths(function, name string, length int, wantName string, want int) string {
	return Message(function, "len(", name, ") is ", length, " but ", wantName, " is ", want)
}

// Rounding panics if mode is unknown.
func Rounding(function string, mode half.Rounding) {
	if mode > half.ToPositiveInf {
		panic(unknownRounding(function, mode))
	}
}

// unknownRounding is apart, so that Rounding is inlined.
//
//go:noinline
func unknownRounding(function string, mode half.Rounding) string {
	return Message(function, "unknown rounding mode ", int(mode))
}

// Message joins strings and integers after a function's name. It stands in for
// fmt, which would make its arguments escape.
func Message(function string, parts ...any) string {
	text := append([]byte(function), ": "...)
	for _, part := range parts {
		switch part := part.(type) {
		case string:
			text = append(text, part...)
		case uint32:
			text = strconv.AppendUint(text, uint64(part), 10)
		case int:
			text = strconv.AppendInt(text, int64(part), 10)
		}
	}
	return string(text)
}

// Meet reports whether two slices may share memory.
func Meet[A, B any](a []A, b []B) bool {
	return start(a) < start(b)+uintptr(len(b))*size[B]() && start(b) < start(a)+uintptr(len(a))*size[A]()
}

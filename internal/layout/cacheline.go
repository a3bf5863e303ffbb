package layout

import "unsafe"

// CacheLine is the smallest line among the CPUs that hilo runs on, in bytes.
const CacheLine = 64

// ToCacheLine counts the elements from the start of s to the next cache line.
// It is -1 if that falls inside an element.
func ToCacheLine[T any](s []T) int {
	bytes := -uintptr(unsafe.Pointer(unsafe.SliceData(s))) % CacheLine
	if bytes%unsafe.Sizeof(s[0]) != 0 {
		return -1
	}
	return int(bytes / unsafe.Sizeof(s[0]))
}

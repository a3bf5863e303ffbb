// Package race tells the race detector what assembly reads and writes. Without -race it is compiled away.
package race

import "unsafe"

// Read reports that all of s is read.
func Read[T any](s []T) {
	if Enabled && len(s) > 0 {
		report(unsafe.Pointer(unsafe.SliceData(s)), len(s)*int(unsafe.Sizeof(s[0])), false)
	}
}

// Write reports that all of s is written.
func Write[T any](s []T) {
	if Enabled && len(s) > 0 {
		report(unsafe.Pointer(unsafe.SliceData(s)), len(s)*int(unsafe.Sizeof(s[0])), true)
	}
}

// ReadRows is Read for a matrix. What lies between its rows may be another goroutine's.
func ReadRows[T any](data []T, rows, cols, stride int) {
	for i := 0; Enabled && cols > 0 && i < rows; i++ {
		Read(data[i*stride:][:cols])
	}
}

// WriteRows is Write for a matrix.
func WriteRows[T any](data []T, rows, cols, stride int) {
	for i := 0; Enabled && cols > 0 && i < rows; i++ {
		Write(data[i*stride:][:cols])
	}
}

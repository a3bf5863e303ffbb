//go:build !linux

package product

import "unsafe"

func adviseHugePages(unsafe.Pointer, uintptr) {}

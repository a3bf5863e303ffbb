//go:build !race

package race

import "unsafe"

const enabled = false

func report(unsafe.Pointer, int, bool) {}

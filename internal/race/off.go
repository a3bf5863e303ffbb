//go:build !race

package race

import "unsafe"

const Enabled = false

func report(unsafe.Pointer, int, bool) {}

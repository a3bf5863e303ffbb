//go:build !race

package race

import "unsafe"

const Enabled = false

// Slowdown is about how many times as long an atomic load takes.
const Slowdown = 1

func report(unsafe.Pointer, int, bool) {}

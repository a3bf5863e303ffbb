// Package tuning has the choices that suit a kind of CPU. They change speed, and never bits.
package tuning

import "golang.org/x/sys/cpu"

// Streams is how many distant places a kernel can read in turn.
const Streams = 4

// A Reading is a way through more data than the caches hold. It changes speed and never bits.
type Reading struct {
	Streams int // that take turns
	Ahead   int // bytes from what is read to what is prefetched
}

// SideBySide draws about a third more from memory on Intel's CPUs and a Zen 3, and InOrder half as much again on a Zen 5.
var (
	SideBySide = Reading{Streams, 1 << 10}
	InOrder    = Reading{1, 8 << 10}
)

// Reads is set once, as Active is.
var Reads = SideBySide

// BestReading knows a Zen 5 by its features, since package cpu names no maker: Intel's
// servers gained AVX-VNNI and AMX together. A wrong guess costs only speed.
func BestReading() Reading {
	if cpu.X86.HasAVX512 && cpu.X86.HasAVXVNNI && !cpu.X86.HasAMXTile {
		return InOrder
	}
	return SideBySide
}

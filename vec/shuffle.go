package vec

import "strconv"

// WarpSize is the number of lanes in a warp.
const WarpSize = 32

// Shuffle is CUDA's __shfl_sync with every lane taking part. The warp is cut
// into groups of width lanes, and each lane gets the value of lane source of
// its group. A source out of range, or negative, is taken modulo width.
// It panics unless width is 1, 2, 4, 8, 16 or 32.
func Shuffle[T any](lanes [WarpSize]T, source, width int) (out [WarpSize]T) {
	last := lastInGroup("Shuffle", width)
	for i := range out {
		out[i] = lanes[i&^last|source&last]
	}
	return out
}

// ShuffleEach is [Shuffle] where each lane names its own source.
func ShuffleEach[T any](lanes [WarpSize]T, sources [WarpSize]int, width int) (out [WarpSize]T) {
	last := lastInGroup("ShuffleEach", width)
	for i := range out {
		out[i] = lanes[i&^last|sources[i]&last]
	}
	return out
}

// ShuffleUp is CUDA's __shfl_up_sync with every lane taking part. Lane i gets
// the value of lane i-delta, or keeps its own if that lane is outside its group
// of width lanes. As on the GPU, delta is taken modulo 32.
// It panics unless width is 1, 2, 4, 8, 16 or 32.
func ShuffleUp[T any](lanes [WarpSize]T, delta, width int) [WarpSize]T {
	last, out := lastInGroup("ShuffleUp", width), lanes
	for i := range out {
		if source := i - delta&(WarpSize-1); source >= i&^last {
			out[i] = lanes[source]
		}
	}
	return out
}

// ShuffleDown is CUDA's __shfl_down_sync with every lane taking part. Lane i
// gets the value of lane i+delta, or keeps its own if that lane is outside its
// group of width lanes. As on the GPU, delta is taken modulo 32.
// It panics unless width is 1, 2, 4, 8, 16 or 32.
func ShuffleDown[T any](lanes [WarpSize]T, delta, width int) [WarpSize]T {
	last, out := lastInGroup("ShuffleDown", width), lanes
	for i := range out {
		if source := i + delta&(WarpSize-1); source <= i|last {
			out[i] = lanes[source]
		}
	}
	return out
}

// ShuffleXor is CUDA's __shfl_xor_sync with every lane taking part. Lane i gets
// the value of lane i^mask, or keeps its own if that lane is in a later group
// of width lanes; it does read from an earlier group. As on the GPU, mask is
// taken modulo 32. It panics unless width is 1, 2, 4, 8, 16 or 32.
func ShuffleXor[T any](lanes [WarpSize]T, mask, width int) [WarpSize]T {
	last, out := lastInGroup("ShuffleXor", width), lanes
	for i := range out {
		if source := (i ^ mask) & (WarpSize - 1); source <= i|last {
			out[i] = lanes[source]
		}
	}
	return out
}

// lastInGroup returns the mask of a lane's place in its group.
func lastInGroup(function string, width int) int {
	if width < 1 || width > WarpSize || width&(width-1) != 0 {
		panic("vec." + function + ": width " + strconv.Itoa(width) + " is not a power of two from 1 to 32")
	}
	return width - 1
}

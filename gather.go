package hilo

import (
	"unsafe"

	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/race"
	"github.com/hilo/hilo/internal/tier"
)

// Gather sets dst[i] to src[indices[i]], bit for bit. It panics, before it writes anything, if dst and
// indices differ in length, if an index is outside src, or if dst overlaps either of the others.
func Gather[T Plain](dst, src []T, indices []int) {
	const function = "hilo.Gather"
	check.Length(function, "dst", len(dst), "len(indices)", len(indices))
	checkApart(function, dst, src, indices)
	checkIndices(function, indices, "src", len(src))
	table, i := format.Address(src), 0
	if unsafe.Sizeof(T(0)) >= 4 && tier.Vectorized() && !race.Enabled { // The detector should see only the elements that are picked.
		i = len(dst) &^ 7
		gatherWide(dst[:i], src, indices)
	}
	for ; i+8 <= len(dst); i += 8 {
		to, at := (*[8]T)(dst[i:i+8]), (*[8]int)(indices[i:i+8])
		to[0] = *element[T](table, at[0])
		to[1] = *element[T](table, at[1])
		to[2] = *element[T](table, at[2])
		to[3] = *element[T](table, at[3])
		to[4] = *element[T](table, at[4])
		to[5] = *element[T](table, at[5])
		to[6] = *element[T](table, at[6])
		to[7] = *element[T](table, at[7])
	}
	for ; i < len(dst); i++ {
		dst[i] = src[indices[i]]
	}
}

// gatherWide takes a multiple of eight elements, of 4 or 8 bytes.
func gatherWide[T Plain](dst, src []T, indices []int) {
	const piece = layout.Piece / 4 // Every element may miss the cache.
	for i := 0; i < len(dst); i += piece {
		to := dst[i:min(i+piece, len(dst))]
		if unsafe.Sizeof(T(0)) == 4 {
			gather32(format.Cast[uint32](to), format.Cast[uint32](src), indices[i:])
		} else {
			gather64(format.Cast[uint64](to), format.Cast[uint64](src), indices[i:])
		}
	}
}

// Scatter sets dst[indices[i]] to src[i], bit for bit, and leaves the rest of dst as it is. If an index
// is repeated, its last value stays. It panics, before it writes anything, if src and indices differ
// in length, if an index is outside dst, or if dst overlaps either of the others.
func Scatter[T Plain](dst, src []T, indices []int) {
	const function = "hilo.Scatter"
	check.Length(function, "src", len(src), "len(indices)", len(indices))
	checkApart(function, dst, src, indices)
	checkIndices(function, indices, "dst", len(dst))
	table, i := format.Address(dst), 0
	for ; i+8 <= len(src); i += 8 {
		from, at := (*[8]T)(src[i:i+8]), (*[8]int)(indices[i:i+8])
		*element[T](table, at[0]) = from[0]
		*element[T](table, at[1]) = from[1]
		*element[T](table, at[2]) = from[2]
		*element[T](table, at[3]) = from[3]
		*element[T](table, at[4]) = from[4]
		*element[T](table, at[5]) = from[5]
		*element[T](table, at[6]) = from[6]
		*element[T](table, at[7]) = from[7]
	}
	for ; i < len(src); i++ {
		dst[indices[i]] = src[i]
	}
}

// element has no bounds check, which pays for checking all the indices first.
func element[T Plain](table unsafe.Pointer, i int) *T {
	return (*T)(unsafe.Add(table, uintptr(i)*unsafe.Sizeof(T(0))))
}

func checkApart[T Plain](function string, dst, src []T, indices []int) {
	if check.Meet(dst, src) || check.Meet(dst, indices) {
		check.Slice("dst", dst).Apart(function, check.Slice("src", src), check.Slice("indices", indices))
	}
}

// checkIndices panics unless every index is within the slice of that name and length.
func checkIndices(function string, indices []int, name string, length int) {
	race.Read(indices)
	for first := 0; first < len(indices); first += layout.Piece {
		piece := indices[first:min(first+layout.Piece, len(indices))]
		if indexBound(piece) < uint64(length) {
			continue
		}
		for i, index := range piece {
			if uint(index) >= uint(length) {
				panic(check.Message(function, "indices[", first+i, "] is ", index, " but len(", name, ") is ", length))
			}
		}
	}
}

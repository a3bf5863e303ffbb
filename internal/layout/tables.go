package layout

import "unsafe"

// Room is the scratch memory that CarveAs takes for n elements: whole cache lines, counted in float32s.
func Room[T any](n int) int { return RoundUp(n*int(unsafe.Sizeof(*new(T))), CacheLine) / 4 }

// CarveAs is Carve for a table of another type, which must hold no pointers.
func CarveAs[T any](scratch *[]float32, n int) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(Carve(scratch, Room[T](n))))), n)
}

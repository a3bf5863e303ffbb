package check

import "github.com/hilo/hilo/internal/race"

// Affine checks the slices of a quant.Affine, and reports them to the race detector. Each must be apart from dst, and have no
// element, one, or count of them. The argument's name and what is counted, such as "x.Rows", go in the message.
func Affine[T any](function string, dst Region, name string, scales []float32, zeros []T, countName string, count int) {
	length := func(field string, n int) {
		if n > 1 && n != count {
			panic(Message(function, "len(", name, field, ") is ", n, " but should be 0, 1 or ", countName, ", which is ", count))
		}
	}
	length(".Scales", len(scales))
	length(".ZeroPoints", len(zeros))
	dst.Apart(function, Slice("Scales", scales), Slice("ZeroPoints", zeros))
	race.Read(scales)
	race.Read(zeros)
}

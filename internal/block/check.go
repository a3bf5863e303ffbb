package block

import (
	"math/bits"

	"github.com/hilo/hilo/internal/check"
)

// Check returns the layout of f. It panics if hilo lacks f, or unless rows x
// cols elements are whole units that take exactly that many bytes.
func Check(function string, f Format, rows, cols, bytes int) *Layout {
	l := f.Layout()
	switch {
	case l == nil:
		panic(check.Message(function, "hilo lacks the format ", uint32(f), ", given for ", rows, " x ", cols, " elements in ", bytes, " bytes"))
	case rows < 0 || cols < 0:
		panic(check.Message(function, "a ", l.Name, " matrix has a negative size: ", rows, " x ", cols))
	case cols%l.Elements != 0:
		panic(check.Message(function, "a row of ", cols, " elements is not whole ", l.Name, " blocks of ", l.Elements))
	}
	tooMany, units := bits.Mul(uint(rows), uint(cols/l.Elements))
	tooLong, want := bits.Mul(units, uint(l.Bytes))
	switch {
	case tooMany != 0 || tooLong != 0 || int(want) < 0:
		panic(check.Message(function, "the size of ", rows, " x ", cols, " elements of ", l.Name, " overflows an int; there are ", bytes, " bytes"))
	case int(want) != bytes:
		panic(check.Message(function, rows, " x ", cols, " elements of ", l.Name, " take ", int(want), " bytes, but there are ", bytes))
	}
	return l
}

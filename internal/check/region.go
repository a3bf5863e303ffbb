package check

import (
	"math/bits"

	"github.com/hilo/hilo/internal/race"
)

// Region is the memory of a slice or a matrix.
type Region struct {
	name               string
	rows, cols         int
	start, width, step uintptr // in bytes
}

// Slice returns the region of s.
func Slice[T any](name string, s []T) Region {
	width := uintptr(len(s)) * size[T]()
	return Region{name, 1, len(s), start(s), width, width}
}

// Stride panics unless the sizes describe a matrix that fits data of that
// length. It returns the stride to index with, which is cols where the given
// one is 0 or is never used.
func Stride(function, name string, length, rows, cols, stride int) int {
	step := stride
	if step == 0 {
		step = cols
	}
	if !Fits(length, rows, cols, step) {
		problem := " doesn't fit its data"
		if rows < 0 || cols < 0 || step < cols {
			problem = " has a negative size, or a stride below its columns"
		}
		panic(Message(function, name, problem, ": ", rows, " x ", cols, ", stride ", stride, ", ", length, " elements"))
	}
	if rows <= 1 || cols == 0 {
		return cols
	}
	return step
}

// Matrix returns the region of a matrix, and its [Stride].
func Matrix[T any](function, name string, data []T, rows, cols, stride int) (Region, int) {
	stride = Stride(function, name, len(data), rows, cols, stride)
	return Region{name, rows, cols, start(data), uintptr(cols) * size[T](), uintptr(stride) * size[T]()}, stride
}

// Fits is Stride's test, for a stride that is given.
func Fits(length, rows, cols, stride int) bool {
	if rows < 0 || cols < 0 || stride < cols {
		return false
	}
	overflow, lastRow := bits.Mul(uint(rows-1), uint(stride))
	return rows == 0 || cols == 0 || overflow == 0 && cols <= length && lastRow <= uint(length-cols)
}

// Apart panics if r shares an element with any of the others.
func (r Region) Apart(function string, others ...Region) {
	for i := range others {
		if other := &others[i]; r.Overlaps(other) {
			panic(Message(function, r.name, " (", r.rows, " x ", r.cols, ") overlaps ", other.name, " (", other.rows, " x ", other.cols, ")"))
		}
	}
}

// SameOrApart is Apart, but lets r be exactly the other region.
func (r Region) SameOrApart(function string, other Region) {
	if r.start != other.start || r.rows != other.rows || r.width != other.width || r.step != other.step {
		r.Apart(function, other)
	}
}

func (r *Region) end() uintptr { return r.start + uintptr(r.rows-1)*r.step + r.width }

// Overlaps reports whether the two share an element.
func (r *Region) Overlaps(other *Region) bool {
	if r.rows == 0 || r.width == 0 || other.rows == 0 || other.width == 0 || r.end() <= other.start || other.end() <= r.start {
		return false
	}
	if r.step == other.step { // Then column slices, however tall, are told apart at once.
		offset := (other.start%r.step + r.step - r.start%r.step) % r.step
		if offset >= r.width && offset+other.width <= r.step {
			return false
		}
	}
	// The two interleave: walk their rows in address order.
	a, b := r.start, other.start
	for a < r.end() && b < other.end() {
		switch {
		case a+r.width <= b:
			a += r.step
		case b+other.width <= a:
			b += other.step
		default:
			return true
		}
	}
	return false
}

// Summary checks a matrix m, and a dst that takes a value for each of its rows
// or columns, and reports both to the race detector. It returns the stride as Matrix does.
func Summary[D, S any](function string, dst []D, data []S, rows, cols, stride int) int {
	m, stride := Matrix(function, "m", data, rows, cols, stride)
	Slice("dst", dst).Apart(function, m)
	race.Write(dst)
	race.ReadRows(data, rows, cols, stride)
	return stride
}

// Shape panics unless the matrix of that name has the wanted rows and columns.
func Shape(function, name string, rows, cols, wantRows, wantCols int) {
	if rows != wantRows || cols != wantCols {
		panic(Message(function, name, " is ", rows, " x ", cols, " but should be ", wantRows, " x ", wantCols))
	}
}

// Columns panics unless a matrix has a column for each of something else, such as "of w's inputs".
func Columns(function, name string, cols, want int, each string) {
	if cols != want {
		panic(Message(function, name, " has ", cols, " columns but should have ", want, ", one for each ", each))
	}
}

// Picks panics unless dst has a place of its own for each of the rows, and all are among a matrix's count.
func Picks[D any](function string, dst []D, rows []uint32, count int) {
	Slice("dst", dst).Apart(function, Slice("rows", rows))
	Length(function, "dst", len(dst), "len(rows)", len(rows))
	for i, r := range rows {
		if uint64(r) >= uint64(count) {
			panic(Message(function, "rows[", i, "] is ", r, " but m has ", count, " rows"))
		}
	}
}

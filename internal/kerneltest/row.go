package kerneltest

import (
	"fmt"
	"reflect"
	"strings"
)

// Row is a kernel over slices of one length.
type Row struct {
	function string // as its panics name it
	types    string
	dst      element
	sources  []element
	reduces  bool // dst has one element
	call     func(dst array, sources []array)
}

func typeNames(types ...reflect.Type) string {
	var names []string
	for _, t := range types {
		names = append(names, t.Name())
	}
	return strings.Join(names, ",")
}

// Unary is the row of a function that sets dst from one source.
func Unary[D, S any](function string, f func(dst []D, a []S)) Row {
	return Row{function, typeNames(reflect.TypeFor[D](), reflect.TypeFor[S]()), describe[D](), []element{describe[S]()}, false,
		func(dst array, s []array) { f(typed[D](dst), typed[S](s[0])) }}
}

// Binary is the row of a function that sets dst from two sources.
func Binary[D, S any](function string, f func(dst []D, a, b []S)) Row {
	row := Unary[D, S](function, nil)
	row.sources = append(row.sources, row.sources[0])
	row.call = func(dst array, s []array) { f(typed[D](dst), typed[S](s[0]), typed[S](s[1])) }
	return row
}

// Ternary is the row of a function that sets dst from three sources.
func Ternary[T any](function string, f func(dst, a, b, c []T)) Row {
	row := Binary[T, T](function, nil)
	row.sources = append(row.sources, row.sources[0])
	row.call = func(dst array, s []array) { f(typed[T](dst), typed[T](s[0]), typed[T](s[1]), typed[T](s[2])) }
	return row
}

// Reduction is the row of a function that returns one value for a slice.
func Reduction[R, S any](function string, f func(x []S) R) Row {
	row := Unary(function, func(dst []R, x []S) { dst[0] = f(x) })
	row.reduces = true
	return row
}

// Reduction2 is the row of a function that returns one value for two slices.
func Reduction2[R, A, B any](function string, f func(a []A, b []B) R) Row {
	return Row{function, typeNames(reflect.TypeFor[A](), reflect.TypeFor[B]()), describe[R](), []element{describe[A](), describe[B]()}, true,
		func(dst array, s []array) { typed[R](dst)[0] = f(typed[A](s[0]), typed[B](s[1])) }}
}

// With tells apart rows of one function by another argument.
func (r Row) With(argument any) Row {
	r.types += fmt.Sprint(",", argument)
	return r
}

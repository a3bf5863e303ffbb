// Package fallback has hilo's slice kernels in plain Go. They are the scalar
// tier, and the reference that tests hold the assembly to, bit for bit.
//
// Each function has the results and the panics of its namesake in package
// hilo, vmath or nn. A matrix is a slice and its sizes, where a stride of 0
// means the number of columns.
package fallback

import (
	"github.com/hilo/hilo/half"
	"github.com/hilo/hilo/internal/check"
)

// Float is hilo.Float.
type Float interface {
	~float32 | ~float64 | half.Half
}

// Format is hilo.Format.
type Format interface {
	Float | half.E4M3 | half.E5M2
}

func check2[D, S any](function string, dst []D, a, b []S) {
	check.Elementwise(function, dst, "a", a)
	check.Elementwise(function, dst, "b", b)
}

func check3[T any](function string, dst, a, b, c []T) {
	check2(function, dst, a, b)
	check.Elementwise(function, dst, "c", c)
}

package main

import (
	"fmt"
	"strings"
)

// A type that Go keeps in memory anyway calls the kernels that
// asm/kernels/vec.go describes. They work in place on the method's own copy of
// a, which leaves the method small enough to inline, and saves copies.

// InMemory reports whether the type is over the 32 bytes that the compiler keeps in registers.
func (v vector) InMemory() bool { return v.Width == 16 || v.Width == 8 && v.Format == "Float64" }

// Kernel is the name of a method's kernel.
func (v vector) Kernel(method string) string { return strings.ToLower(v.String()) + method }

// Last is the index of the last lane.
func (v vector) Last() int { return v.Width - 1 }

// Slice views a variable as its lanes.
func (v vector) Slice(variable string) string {
	return fmt.Sprintf("(*[%d]%s)(unsafe.Pointer(&%s))[:]", v.Width, v.Element(), variable)
}

// OnSlices is the body of a kernel's twin for the scalar tier.
func (v vector) OnSlices(m method) string {
	if m.IsReduction() {
		return "return " + fold(m.Lane, v.each("a[#]"))
	}
	return strings.Join(v.each("a[#] = "+m.Indexed("[#]")), "\n")
}

// Minimal calls three float32 kernels. Tests look at what the linker keeps, and build it outside the checkout.
package main

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/vmath"
)

func main() {
	x := []float32{0, 0, 0}
	vmath.Exp(x, x)
	println(int(hilo.ReduceFMax(x) + nn.Sum(x)))
}

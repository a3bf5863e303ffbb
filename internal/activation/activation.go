// Package activation has nn's activations, where a product can call them too.
package activation

import (
	"github.com/hilo/hilo"
)

// Kind is nn.Activation.
type Kind int

const (
	None Kind = iota
	WithReLU
	WithGELU
	WithGELUTanh
	WithSiLU
)

// Apply works in place. It is a switch, since a call through a function value would make x escape.
func (k Kind) Apply(x []float32) {
	switch k {
	case WithReLU:
		hilo.MaxScalar(x, x, 0)
	case WithGELU:
		GELU(x, x)
	case WithGELUTanh:
		GELUTanh(x, x)
	case WithSiLU:
		SiLU(x, x)
	}
}

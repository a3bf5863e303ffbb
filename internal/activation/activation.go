// Package activation has nn's activations, where a product can call them too.
package activation

import (
	"math"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/scalar"
)

// Kind is nn.Activation.
type Kind int

const (
	None Kind = iota
	WithReLU
	WithGELU
	WithGELUTanh
	WithSiLU
	WithReLU6
	WithLeakyReLU
	WithHardSwish
	WithHardSigmoid
	WithSigmoid
	WithClamp
	Kinds
)

// Parameters are those of nn.LinearOptions.
type Parameters struct{ Slope, Offset, Min, Max float32 }

// A Function is an activation. Either a kernel applies its Rectifier, or it is Late and Apply does the work. The zero Function is none.
type Function struct {
	scalar.Rectifier
	late Kind
}

// New returns a function of a known kind.
func New(k Kind, p Parameters) Function {
	switch k {
	case WithReLU:
		return clamp(0, float32(math.Inf(1)))
	case WithReLU6:
		return clamp(0, 6)
	case WithClamp:
		return clamp(p.Min, p.Max)
	case WithLeakyReLU:
		return Function{Rectifier: scalar.Rectifier{RectifierForm: scalar.Leak, Slope: p.Slope, ClampZero: scalar.NegativeZero()}}
	case WithHardSwish:
		return Function{Rectifier: scalar.Rectifier{RectifierForm: scalar.Swish, ClampZero: scalar.NegativeZero()}}
	case WithHardSigmoid:
		if p.Slope == 0 && p.Offset == 0 {
			p.Slope, p.Offset = 1.0/6, 0.5
		}
		return Function{Rectifier: scalar.Rectifier{RectifierForm: scalar.Ramp, Slope: p.Slope, Intercept: p.Offset, ClampHigh: 1}}
	}
	return Function{late: k}
}

func clamp(low, high float32) (f Function) {
	f.ClampLow, f.ClampHigh = low, high
	if math.Float32bits(low) != 0 {
		f.ClampZero = scalar.NegativeZero()
	}
	switch {
	case !(low < high) || high == 0 && math.Signbit(float64(high)):
		f.late = WithClamp
	case high > math.MaxFloat32:
		f.RectifierForm = scalar.Floor
	default:
		f.RectifierForm = scalar.Clamp
	}
	return f
}

// IsNone reports whether f changes nothing.
func (f *Function) IsNone() bool { return f.late == None && f.RectifierForm == scalar.Unbent }

// Late reports whether f is left to Apply.
func (f *Function) Late() bool { return f.late != None }

// Apply works in place, if f is Late. It is a switch, since a call through a function value would make x escape.
func (f *Function) Apply(x []float32) {
	switch f.late {
	case WithGELU:
		GELU(x, x)
	case WithGELUTanh:
		GELUTanh(x, x)
	case WithSiLU:
		SiLU(x, x)
	case WithSigmoid:
		Sigmoid(x, x)
	case WithClamp:
		hilo.Clamp(x, x, float64(f.ClampLow), float64(f.ClampHigh))
	}
}

package recurrent

import (
	"slices"
	"strings"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/exact"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/vmath"
)

// An activation works in place.
type activation func(x []float32)

// readActivations hands out the alphas and betas, in order, to the functions that have such a parameter.
func (l *layer) readActivations(n *engine.Node) {
	usual := slices.Repeat(l.kind.activations, l.directions)
	names := engine.Attribute(n, "activations", usual)
	if len(names) < len(usual) || len(names) > 2*len(l.kind.activations) {
		tensor.Fail("it has %d activations, where %d are needed", len(names), len(usual))
	}
	taker := func(attribute string) func(otherwise float32) float32 {
		values := engine.Attribute[[]float32](n, attribute, nil)
		return func(value float32) float32 {
			if len(values) > 0 {
				value, values = values[0], values[1:]
			}
			return value
		}
	}
	alpha, beta := taker("activation_alpha"), taker("activation_beta")
	l.isUsual = slices.EqualFunc(names[:len(usual)], usual, strings.EqualFold)
	for _, name := range names {
		l.activations = append(l.activations, activationOf(strings.ToLower(name), alpha, beta))
	}
}

func activationOf(name string, alpha, beta func(otherwise float32) float32) activation {
	each := func(f func(x float32) float32) activation {
		return func(x []float32) {
			for i, value := range x {
				x[i] = f(value)
			}
		}
	}
	switch name {
	case "relu":
		return func(x []float32) { nn.ReLU(x, x) }
	case "tanh":
		return func(x []float32) { vmath.Tanh(x, x) }
	case "sigmoid":
		return func(x []float32) { nn.Sigmoid(x, x) }
	case "softplus":
		return func(x []float32) { vmath.Softplus(x, x) }
	case "softsign":
		return each(func(x float32) float32 { return x / (1 + max(x, -x)) })
	case "leakyrelu":
		a := alpha(0.01)
		return func(x []float32) { nn.LeakyReLU(x, x, a) }
	case "hardsigmoid":
		a, b := alpha(0.2), beta(0.5)
		return func(x []float32) { nn.HardSigmoid(x, x, a, b) }
	case "affine":
		a, b := alpha(1), beta(0)
		return each(func(x float32) float32 { return float32(a*x) + b })
	case "scaledtanh":
		a, b := alpha(1), beta(1)
		return each(func(x float32) float32 { return a * float32(exact.Tanh(float64(b*x))) })
	case "elu":
		a := alpha(1)
		return each(func(x float32) float32 { return max(x, 0) + float32(a*float32(exact.Expm1(float64(min(x, 0))))) })
	case "thresholdedrelu":
		a := alpha(1)
		return each(func(x float32) float32 {
			if x <= a {
				return 0
			}
			return x
		})
	}
	tensor.Fail("an activation is %.100q", name)
	return nil
}

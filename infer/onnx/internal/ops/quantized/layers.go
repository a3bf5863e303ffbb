package quantized

import (
	"fmt"
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
	"github.com/hilo/hilo/nn"
)

// operands says where a product or a convolution has its inputs, after x and the weights.
type operands struct {
	// result is Int32 for the bare sums, or else Float32. Only then are there the scales and an ending.
	result       tensor.Type
	xZero, wZero int
}

var (
	integerOperands = operands{result: tensor.Int32, xZero: 2, wZero: 3}
	scaledOperands  = operands{result: tensor.Float32, xZero: 4, wZero: 5}
)

// The other places in layerSignature.
const (
	xScaleInput   = 2
	wScaleInput   = 3
	biasInput     = 6
	residualInput = 7
)

func (o operands) isScaled() bool { return o.result == tensor.Float32 }

// read checks the types, and returns the activation.
func (o operands) read(n *engine.Node) nn.LinearOptions {
	n.Accept(tensor.Bytes, 0, 1)
	n.Same(0, o.xZero)
	n.Same(1, o.wZero)
	n.Result(o.result, 0)
	if !o.isScaled() {
		return nn.LinearOptions{}
	}
	n.Accept(tensor.Set{tensor.Float32}, xScaleInput, wScaleInput, biasInput, residualInput)
	return engine.Attribute(n, "activation", nn.LinearOptions{})
}

// codes are a quantized tensor. The zero point and the scale may be nil.
type codes struct{ data, zero, scale *tensor.Tensor }

func (o operands) left(c *engine.Call) codes {
	x := codes{data: c.Strided(0), zero: c.In(o.xZero)}
	if o.isScaled() {
		x.scale = c.In(xScaleInput)
	}
	return x
}

func (o operands) right(c *engine.Call) codes {
	w := codes{data: c.In(1), zero: c.In(o.wZero)}
	if o.isScaled() {
		w.scale = c.In(wScaleInput)
	}
	return w
}

// packWeights is engine.Pack on the inputs that right reads.
func packWeights[T any](n *engine.Node, o operands, key any, pack func(*nn.Pool, codes) T) *T {
	inputs := []int{1, o.wZero}
	if o.isScaled() {
		inputs = append(inputs, wScaleInput)
	}
	return engine.Pack(n, fmt.Sprint(key), func(pool *nn.Pool, t []*tensor.Tensor) T {
		w := codes{data: t[0], zero: t[1]}
		if o.isScaled() {
			w.scale = t[2]
		}
		return pack(pool, w)
	}, inputs...)
}

// varies reports whether a scale or a zero point has other than one value for the whole tensor.
func varies(parameter *tensor.Tensor) bool { return parameter != nil && parameter.Len() != 1 }

// check fails unless the scale and the zero point are for the whole tensor, or for each of so many outputs.
func (q codes) check(outputs int) {
	for _, t := range []*tensor.Tensor{q.scale, q.zero} {
		if varies(t) && (t.Len() != outputs || !slices.Contains(t.Shape, outputs)) {
			tensor.Fail("%v has scales or zero points of %v, where 1 or %d are supported", q.data, t.Shape, outputs)
		}
	}
}

type sum interface{ int32 | float32 }

// forTypes picks among functions of the result's type and x's.
func forTypes[F any](result, x tensor.Type, intOfSigned, intOfUnsigned, floatOfSigned, floatOfUnsigned F) F {
	if result == tensor.Int32 {
		return forByte(x, intOfSigned, intOfUnsigned)
	}
	return forByte(x, floatOfSigned, floatOfUnsigned)
}

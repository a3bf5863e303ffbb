package elementwise

import (
	"cmp"
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// A Term is a tensor, or a function of other terms that is yet to be computed. A Plan writes a formula of them:
//
//	y := elementwise.Of(x).Sub(elementwise.Of(mean)).Abs().Compute(c)
//
// Arguments broadcast, and may lie in any layout. They have one type, which only Cast may find to be a half. The whole formula
// is one action that takes a piece at a time through the first cache, with the bits that separate actions would give.
type Term struct {
	Type   tensor.Type
	shape  []int
	tensor *tensor.Tensor // nil until it is computed

	kernel
	arguments [3]*Term // nil after the last
}

// A pieceFunc computes some elements from as many of each argument. dst may be an argument of its own type.
type pieceFunc func(dst, a, b, c []byte)

// A kernel has either form, or both with the same bits.
type kernel struct {
	each        pieceFunc
	withScalars pieceFunc // reads only one element of each argument after the first
	commutes    bool
	cost        int // for each element, beyond that of a copy
}

// Costs, which decide how soon the work is shared.
const (
	polynomial = 3
	scalarCode = 30
)

// Of returns the term that is t.
func Of(t *tensor.Tensor) *Term { return &Term{Type: t.Type, shape: t.Shape, tensor: t} }

// Constant returns a scalar of x's type.
func (x *Term) Constant(value float64) *Term {
	t := tensor.Zeros(x.Type)
	switch x.Type {
	case tensor.Float32:
		tensor.Data[float32](t)[0] = float32(value)
	case tensor.Float64:
		tensor.Data[float64](t)[0] = value
	default:
		conversion(x.Type, tensor.Float64)(t.Raw(), tensor.Scalar(value).Raw(), nil, nil)
	}
	return Of(t)
}

func apply(k kernel, result tensor.Type, arguments ...*Term) *Term {
	y := &Term{Type: result, shape: arguments[0].shape, kernel: k}
	for i, x := range arguments {
		y.arguments[i] = x
		if len(x.shape) > 0 && !slices.Equal(x.shape, y.shape) {
			y.shape = tensor.Broadcast(y.shape, x.shape)
		}
	}
	return y
}

func (x *Term) count() int { return tensor.Count(x.shape...) }

// Compute adds the actions that compute x, and returns the result. That is New, and laid out
// as the largest argument is, unless x is only a tensor.
func (x *Term) Compute(c *engine.Call) *tensor.Tensor { return x.compute(c, false) }

// compute lets the result take an argument's memory if overwrites is set. Then no later action of the node may read that.
func (x *Term) compute(c *engine.Call, overwrites bool) *tensor.Tensor {
	if x.tensor != nil {
		return x.tensor
	}
	leaves, steps := x.flatten(c)
	lead := leader(leaves)
	if !slices.Equal(lead.Shape, x.shape) {
		lead = lead.Expanded(x.shape...)
	}
	y := c.NewLike(lead, x.Type)
	schedule(c, y, leaves, steps)
	for _, leaf := range leaves {
		if overwrites && leaf.Type == y.Type {
			c.Overwrite(y, leaf.tensor)
		}
	}
	x.tensor = y
	return y
}

// Into adds the actions that set dst to x. dst has x's type, and may be one of the formula's tensors.
func (x *Term) Into(c *engine.Call, dst *tensor.Tensor) {
	if dst.Type != x.Type {
		tensor.Fail("a tensor is %v where %v is needed", x.Type, dst.Type)
	}
	if x.tensor != nil || dst.Span() != dst.Len() || !slices.Equal(dst.Shape, x.shape) {
		c.Copy(dst, x.Compute(c).Expanded(dst.Shape...))
		return
	}
	leaves, steps := x.flatten(c)
	schedule(c, dst, leaves, steps)
}

// flatten lists the tensors that x is made from, and the steps to x in an order in which they can run.
// A part with fewer elements than x becomes a tensor first, so that it is not computed again for each repetition.
func (x *Term) flatten(c *engine.Call) (leaves, steps []*Term) {
	f := flattener{call: c, count: x.count(), leaves: make([]*Term, 0, 2)}
	f.visit(x)
	return f.leaves, f.steps
}

type flattener struct {
	call          *engine.Call
	count         int
	leaves, steps []*Term
}

func (f *flattener) visit(x *Term) {
	switch {
	case x == nil || slices.Contains(f.leaves, x) || slices.Contains(f.steps, x):
	case x.tensor != nil || x.count() < f.count:
		x.Compute(f.call)
		f.leaves = append(f.leaves, x)
	default:
		for _, argument := range x.arguments {
			f.visit(argument)
		}
		f.steps = append(f.steps, x)
	}
}

// leader returns the tensor whose layout a result follows: the largest. Among equals it is
// one that is channels-last, since that comes from a convolution and is likely to go to another.
func leader(leaves []*Term) *tensor.Tensor {
	channelsLast := func(t *tensor.Tensor) int {
		if t.Rank() > 2 && t.Shape[1] > 1 && t.Strides[1] == 1 {
			return 1
		}
		return 0
	}
	return slices.MaxFunc(leaves, func(x, y *Term) int {
		a, b := x.tensor, y.tensor
		return cmp.Or(cmp.Compare(min(a.Len(), a.Span()), min(b.Len(), b.Span())), channelsLast(a)-channelsLast(b))
	}).tensor
}

package norm

import (
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/ops/elementwise"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
	"github.com/hilo/hilo/nn"
)

// A normalizer gives (x - mean) / sqrt(variance + eps) * gain + bias, and then an activation.
type normalizer struct {
	eps        float32
	centered   bool           // Otherwise the mean is taken to be 0.
	gain, bias *tensor.Tensor // of x's type, and broadcast against it; nil for none
	activation nn.LinearOptions
}

func epsilon(n *engine.Node, otherwise float32) float32 {
	eps := n.Float("epsilon", otherwise)
	if !(eps >= 0) {
		n.Refuse("with the epsilon %v", eps)
	}
	return eps
}

// parameter returns an input as that type, or nil if it is left out.
func parameter(c *engine.Call, input int, t tensor.Type) *tensor.Tensor {
	if !c.Has(input) {
		return nil
	}
	return elementwise.Cast(c, c.Strided(input), t)
}

// along normalizes along some axes. The result may take x's memory, so no later action may read x.
func (m normalizer) along(c *engine.Call, x *tensor.Tensor, axes []int) *tensor.Tensor {
	if x.Type == tensor.Float64 {
		mean, variance := moments(c, x, axes, m.centered)
		return m.finish(elementwise.Of(x).Sub(mean).Mul(inverseDeviation(variance, m.eps))).Compute(c)
	}
	r := rowsAlong(c, x, axes)
	gain := takeVector(c, &m.gain, x.Shape, axes)
	var bias *tensor.Tensor
	if m.gain == nil && m.centered {
		bias = takeVector(c, &m.bias, x.Shape, axes)
	}
	r.share(c, 2, func(lo, hi int) {
		dst, x := tensor.Matrix[float32](r.y), tensor.Matrix[float32](r.x)
		gain, bias := dataOf(gain), dataOf(bias)
		for i := lo; i < hi; i++ {
			if m.centered {
				nn.LayerNorm(dst.Row(i), x.Row(i), gain, bias, m.eps)
			} else {
				nn.RMSNorm(dst.Row(i), x.Row(i), gain, m.eps)
			}
		}
	})
	c.Overwrite(r.result, x)
	return m.finishInPlace(c, r.result)
}

// finish applies the steps that no kernel has taken.
func (m normalizer) finish(y *elementwise.Term) *elementwise.Term {
	if m.gain != nil {
		y = y.Mul(elementwise.Of(m.gain))
	}
	if m.bias != nil {
		y = y.Add(elementwise.Of(m.bias))
	}
	return y.Activate(m.activation)
}

func (m normalizer) finishInPlace(c *engine.Call, y *tensor.Tensor) *tensor.Tensor {
	if m.gain == nil && m.bias == nil && m.activation.Activation == nn.NoActivation {
		return y
	}
	finished := m.finish(elementwise.Of(y))
	if !variesOnlyAlong(m.gain, y.Shape, tensor.Axes(y.Rank())) || !variesOnlyAlong(m.bias, y.Shape, tensor.Axes(y.Rank())) {
		return finished.Compute(c) // which is larger
	}
	finished.Into(c, y)
	return y
}

// variesOnlyAlong reports whether t broadcasts to the shape, and has a size of 1 on all but those axes. It holds for nil.
func variesOnlyAlong(t *tensor.Tensor, shape, axes []int) bool {
	if t == nil {
		return true
	}
	for axis, size := range t.Shape {
		if size != 1 && !slices.Contains(axes, len(shape)-t.Rank()+axis) {
			return false
		}
	}
	return tensor.FitsIn(t.Shape, shape)
}

// takeVector returns a parameter with a value for each place on those axes, and leaves nil
// in its stead. It does nothing, and returns nil, if the parameter varies on other axes too.
func takeVector(c *engine.Call, parameter **tensor.Tensor, shape, axes []int) *tensor.Tensor {
	t := *parameter
	if t == nil || !variesOnlyAlong(t, shape, axes) {
		return nil
	}
	*parameter = nil
	own := slices.Repeat([]int{1}, len(shape))
	for _, axis := range axes {
		own[axis] = shape[axis]
	}
	return c.Contiguous(t.Expanded(own...))
}

func dataOf(t *tensor.Tensor) []float32 {
	if t == nil {
		return nil
	}
	return tensor.Data[float32](t)
}

// checkBroadcast fails unless the parameters leave x's shape as it is.
func (m normalizer) checkBroadcast(x *tensor.Tensor) {
	for _, t := range []*tensor.Tensor{m.gain, m.bias} {
		if !variesOnlyAlong(t, x.Shape, tensor.Axes(x.Rank())) {
			tensor.Fail("the scale or bias %v doesn't broadcast to %v", t, x)
		}
	}
}

// setStatistics sets the outputs that only training needs. Those of a negative number don't exist.
func (m normalizer) setStatistics(c *engine.Call, x *tensor.Tensor, axes []int, t tensor.Type, meanOutput, inverseOutput int) {
	wantsMean := meanOutput >= 0 && c.Wants(meanOutput)
	if !wantsMean && !c.Wants(inverseOutput) {
		return
	}
	mean, variance := moments(c, x, axes, m.centered)
	if wantsMean {
		c.Set(meanOutput, mean.Cast(t).Compute(c))
	}
	c.Set(inverseOutput, inverseDeviation(variance, m.eps).Cast(t).Compute(c))
}

// stashType is that of the statistics. They are always computed in float32 or better.
func stashType(n *engine.Node) tensor.Type {
	t := n.ElementType("stash_type", tensor.Float32)
	if !tensor.Floats.Has(t) {
		n.Refuse("with the stash_type %v", t)
		return tensor.Float32
	}
	return t
}

func layerNormalization(n *engine.Node) engine.Plan {
	n.Accept(tensor.Floats, 0, 1, 2)
	t, stash, axis, eps := n.Widen(), stashType(n), n.Int("axis", -1), epsilon(n, 1e-5)
	n.Result(n.Type(1), 0) // ONNX Runtime's own version lets this differ from X's.
	n.Result(stash, 1, 2)
	result := n.Type(1)
	return func(c *engine.Call) {
		x, m := c.Strided(0), normalizer{eps: eps, centered: true, gain: parameter(c, 1, t), bias: parameter(c, 2, t)}
		axes := axesFrom(axis, x.Rank())
		m.checkBroadcast(x)
		m.setStatistics(c, x, axes, stash, 1, 2)
		c.Set(0, elementwise.Cast(c, m.along(c, x, axes), result))
	}
}

func rmsNormalization(n *engine.Node) engine.Plan {
	n.Accept(tensor.Floats, 0, 1)
	t, stash, axis, eps := n.Widen(), stashType(n), n.Int("axis", -1), epsilon(n, 1e-5)
	result := n.Type(1)
	n.Result(result, 0)
	n.Result(stash, 1)
	return func(c *engine.Call) {
		x, m := c.Strided(0), normalizer{eps: eps, gain: parameter(c, 1, t)}
		axes := axesFrom(axis, x.Rank())
		m.checkBroadcast(x)
		m.setStatistics(c, x, axes, stash, -1, 1)
		c.Set(0, elementwise.Cast(c, m.along(c, x, axes), result))
	}
}

func meanVarianceNormalization(n *engine.Node) engine.Plan {
	n.Accept(tensor.Floats, 0)
	axes, eps := []int{0, 2, 3}, float32(1e-9)
	if n.HasAttribute("axes") {
		axes = n.Ints("axes")
	}
	if n.Version() >= 29 {
		eps = epsilon(n, eps)
	}
	return func(c *engine.Call) {
		x := c.Strided(0)
		mean, variance := moments(c, x, sortedAxes(axes, x.Rank()), true)
		deviation := variance.Sqrt().Add(variance.Constant(float64(eps)))
		c.Set(0, elementwise.Of(x).Cast(tensor.Float64).Sub(mean).Div(deviation).Cast(x.Type).Compute(c))
	}
}

// fusedNormalize is a norm that a file spells out. Its axes are as ReduceMean's, or all from the third on if it is spatial.
func fusedNormalize(n *engine.Node) engine.Plan {
	t, axes, isSpatial := n.Widen(), n.Ints("axes"), n.Bool("spatial", false)
	common := normalizer{eps: epsilon(n, 0), centered: n.Bool("centered", true), activation: fusedActivation(n)}
	return func(c *engine.Call) {
		x, m := c.Strided(0), common
		m.gain, m.bias = parameter(c, 1, t), parameter(c, 2, t)
		along := sortedAxes(axes, x.Rank())
		if isSpatial {
			along = axesFrom(2, x.Rank())
		}
		if m.isInstanceNorm(x, along) {
			c.Set(0, m.inGroups(c, x, x.Shape[1]))
		} else {
			c.Set(0, m.along(c, x, along))
		}
	}
}

// isInstanceNorm tells images, which are likely to be channels-last, from a transformer's [batch, tokens, width].
// It goes by shapes alone, since the two kernels round differently and no result may depend on a layout.
func (m normalizer) isInstanceNorm(x *tensor.Tensor, axes []int) bool {
	if !m.centered || x.Rank() < 3 || x.Len() == 0 || len(axes) != x.Rank()-2 || axes[0] != 2 {
		return false
	}
	return (m.gain != nil || x.Rank() > 3) && variesOnlyAlong(m.gain, x.Shape, []int{0, 1})
}

func fusedActivation(n *engine.Node) nn.LinearOptions {
	return engine.Attribute(n, "activation", nn.LinearOptions{})
}

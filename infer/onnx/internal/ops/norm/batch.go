package norm

import (
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/ops/elementwise"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
	"github.com/hilo/hilo/nn"
)

// The inputs of a batch norm.
const (
	batchScale = iota + 1
	batchBias
	batchMean
	batchVariance
)

type batchNorm struct {
	eps, momentum float32
	isTraining    bool
	isSpatial     bool // Otherwise each place in an image has its own parameters.
	statistics    tensor.Type
	activation    nn.LinearOptions
}

func batchNormalization(n *engine.Node) engine.Plan {
	n.Accept(tensor.Floats, 0, batchScale, batchBias, batchMean, batchVariance)
	n.Widen()
	b := batchNorm{eps: n.Float("epsilon", 1e-5), momentum: n.Float("momentum", 0.9), isSpatial: true, statistics: n.Type(batchMean)}
	n.Result(b.statistics, 1, 2, 3, 4)
	if n.Version() < 9 {
		b.isSpatial = n.Bool("spatial", true)
	}
	b.isTraining = n.Wants(1) || n.Wants(2) || n.Wants(3) || n.Wants(4)
	if n.Version() >= 14 {
		if mode := n.Bool("training_mode", false); mode || !b.isTraining {
			b.isTraining = mode
		} else {
			n.Refuse("with running statistics outside training_mode")
		}
	}
	return b.plan
}

// fusedBatchNorm is one for inference, with an activation.
func fusedBatchNorm(n *engine.Node) engine.Plan {
	n.Widen()
	return batchNorm{eps: n.Float("epsilon", 1e-5), isSpatial: true, activation: fusedActivation(n)}.plan
}

func (b batchNorm) plan(c *engine.Call) {
	input := c.Strided(0)
	x := input
	if x.Rank() == 1 { // It has one channel.
		x = x.Reshaped(x.Len(), 1)
	}
	mean, variance := b.parameter(c, batchMean, x), b.parameter(c, batchVariance, x)
	if b.isTraining {
		mean, variance = b.train(c, x, mean, variance)
	}
	scale := b.parameter(c, batchScale, x).Mul(inverseDeviation(variance, b.eps))
	shift := b.parameter(c, batchBias, x).Sub(mean.Mul(scale))
	y := scaleShift(c, x, scale.Compute(c), shift.Compute(c), b.activation)
	c.Overwrite(y, x)
	c.Set(0, y.Reshaped(input.Shape...))
}

// scaleShift has one kernel for a channels-last image, with the bits of the formula that serves any other.
func scaleShift(c *engine.Call, x, scale, shift *tensor.Tensor, a nn.LinearOptions) *tensor.Tensor {
	last := x.Moved(1, -1)
	src := last.AsRows(x.Rank() - 1)
	if src == nil || x.Type != tensor.Float32 || x.Len() == 0 || scale.Len() != x.Shape[1] || shift.Len() != x.Shape[1] {
		return elementwise.Of(x).MulAdd(elementwise.Of(scale), elementwise.Of(shift)).Activate(a).Compute(c)
	}
	y := c.New(x.Type, last.Shape...)
	dst := y.AsRows(x.Rank() - 1)
	c.Run(func() {
		nn.ScaleShift(c.Pool, tensor.Matrix[float32](dst), tensor.Matrix[float32](src), nn.ScaleShiftOptions{
			Scale: dataOf(scale), Shift: dataOf(shift), Activation: a.Activation, Slope: a.Slope, Offset: a.Offset, Min: a.Min, Max: a.Max,
		})
	})
	return y.Moved(-1, 1)
}

func (b batchNorm) parameter(c *engine.Call, input int, x *tensor.Tensor) *elementwise.Term {
	if b.isSpatial || len(c.Shape(input)) == 1 {
		return elementwise.Of(perChannel(c, input, x))
	}
	if channelsOf(x); !slices.Equal(c.Shape(input), x.Shape[1:]) {
		tensor.Fail("input %d has the shape %v, where that of one image, %v, is needed", input, c.Shape(input), x.Shape[1:])
	}
	return elementwise.Of(parameter(c, input, x.Type))
}

// train returns the batch's own statistics, and sets the outputs that are made of them.
func (b batchNorm) train(c *engine.Call, x *tensor.Tensor, oldMean, oldVariance *elementwise.Term) (mean, variance *elementwise.Term) {
	axes := []int{0}
	if len(c.Shape(batchMean)) == 1 {
		axes = slices.Delete(tensor.Axes(x.Rank()), 1, 2)
	}
	mean, variance = moments(c, x, axes, true)
	mean, variance = mean.Cast(x.Type), variance.Cast(x.Type)
	momentum := float64(b.momentum)
	running := func(old, current *elementwise.Term) *elementwise.Term {
		return old.Mul(old.Constant(momentum)).Add(current.Mul(old.Constant(1 - momentum)))
	}
	// As in ONNX Runtime, saved_var is the inverse of the deviation.
	for i, t := range []*elementwise.Term{running(oldMean, mean), running(oldVariance, variance), mean, inverseDeviation(variance, b.eps)} {
		if c.Wants(1 + i) {
			c.Set(1+i, c.Reshaped(t.Cast(b.statistics).Compute(c), c.Shape(batchMean)...))
		}
	}
	return mean, variance
}

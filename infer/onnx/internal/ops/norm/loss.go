package norm

import (
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/ops/elementwise"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// A loss is the weighted negative of each target's log-probability. Its inputs are those, the targets and the weights.
type loss struct {
	reduction string
	ignores   bool
	ignored   int64
	result    tensor.Type
}

func newLoss(n *engine.Node) loss {
	n.Accept(tensor.Floats, 0)
	n.Accept(tensor.Indices, 1)
	n.Same(0, 2)
	n.Widen()
	return loss{
		reduction: n.Choice("reduction", "mean", "sum", "none"), result: n.Type(0),
		ignores: n.HasAttribute("ignore_index"), ignored: engine.Attribute(n, "ignore_index", int64(0)),
	}
}

func negativeLogLikelihoodLoss(n *engine.Node) engine.Plan {
	l := newLoss(n)
	return func(c *engine.Call) { l.plan(c, c.Strided(0)) }
}

func softmaxCrossEntropyLoss(n *engine.Node) engine.Plan {
	l := newLoss(n)
	return func(c *engine.Call) {
		scores := c.Strided(0)
		channelsOf(scores)
		r := rowsAlong(c, scores, []int{1})
		logSoftmax(c, r)
		c.Set(1, r.result)
		l.plan(c, r.result)
	}
}

func (l loss) plan(c *engine.Call, logs *tensor.Tensor) {
	classes := channelsOf(logs)
	logs = c.Contiguous(logs.Moved(1, -1))
	targets := c.Contiguous(elementwise.Cast(c, c.Strided(1), tensor.Int64))
	if want := logs.Shape[:logs.Rank()-1]; !slices.Equal(targets.Shape, want) {
		tensor.Fail("the targets have the shape %v, where %v is needed", targets.Shape, want)
	}
	weights := tensor.Scalar(1.0).Expanded(classes)
	if c.Has(2) {
		weights = parameter(c, 2, tensor.Float64)
	}
	if weights.Rank() != 1 || weights.Len() != classes {
		tensor.Fail("the weights have the shape %v, for %d classes", weights.Shape, classes)
	}
	losses, total := c.New(tensor.Float64, targets.Shape...), c.New(tensor.Float64)
	c.Run(func() {
		each, sum, sumOfWeights := tensor.Data[float64](losses), 0.0, 0.0
		for i, target := range tensor.Data[int64](targets) {
			each[i] = 0
			if l.ignores && target == l.ignored {
				continue
			}
			if target < 0 || target >= int64(classes) {
				tensor.Fail("the target %d is out of range for %d classes", target, classes)
			}
			weight := realAt(weights, int(target)*weights.Strides[0])
			each[i] = float64(-weight * realAt(logs, i*classes+int(target)))
			sum, sumOfWeights = sum+each[i], sumOfWeights+weight
		}
		if l.reduction == "mean" {
			sum /= sumOfWeights
		}
		tensor.Data[float64](total)[0] = sum
	})
	if l.reduction == "none" {
		c.Set(0, elementwise.Cast(c, losses, l.result))
	} else {
		c.Set(0, elementwise.Cast(c, total, l.result))
	}
}

func realAt(t *tensor.Tensor, place int) float64 {
	if t.Type == tensor.Float32 {
		return float64(tensor.Data[float32](t)[place])
	}
	return tensor.Data[float64](t)[place]
}

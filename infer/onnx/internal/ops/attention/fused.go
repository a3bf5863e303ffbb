package attention

import (
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/ops/elementwise"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// The inputs of the fused operator that follow q, k and v.
const (
	firstMask = 3 + iota
	secondMask
	queryFactor
	keyFactor
	scoreFactor
	scoreDivisor
)

// fused is Softmax((q * q_factor) (k * k_factor) * factor / divisor + mask + second_mask) v.
// Exporters compute the factors from shapes, so only a plan can tell whether they are single numbers.
func fused(n *engine.Node) engine.Plan {
	n.Widen()
	axis := n.Int("axis", -1)
	return func(c *engine.Call) {
		scale := 1.0
		for _, input := range []int{scoreFactor, scoreDivisor} {
			if c.Has(input) && !isNumber(c, input) {
				c.Fallback()
				return
			}
		}
		scale *= c.Float(scoreFactor, 1) / c.Float(scoreDivisor, 1)
		q, k, v := factorOut(c, 0, queryFactor, &scale), factorOut(c, 1, keyFactor, &scale), c.Strided(2)
		shape, ok := commonShape(q, k, v)
		for _, input := range []int{firstMask, secondMask, queryFactor, keyFactor, scoreFactor, scoreDivisor} {
			isMask := input <= secondMask
			ok = ok && (!c.Has(input) || len(c.Shape(input)) <= len(shape) && (!isMask || tensor.FitsIn(c.Shape(input), shape)))
		}
		if !ok || !isUsable(float32(scale)) || axis != -1 && axis != len(shape)-1 {
			c.Fallback()
			return
		}

		leading := slices.Clip(shape[:len(shape)-2])
		asHeads := func(t *tensor.Tensor) *tensor.Tensor {
			return t.Expanded(slices.Concat([]int{1, 1}[len(leading):], leading, t.Shape[t.Rank()-2:])...)
		}
		h := Heads{Q: asHeads(q), K: asHeads(k).Moved(3, 2), V: asHeads(v), Scale: float32(scale)}
		for _, input := range []int{firstMask, secondMask} {
			if c.Has(input) {
				h.AddMask(c, c.Strided(input))
			}
		}
		y := h.Attend(c)
		c.Set(0, y.Reshaped(append(leading, y.Shape[2:]...)...))
	}
}

func isNumber(c *engine.Call, input int) bool {
	return c.IsFixed(input) && tensor.Count(c.Shape(input)...) == 1
}

// factorOut returns the product of two inputs. If either is a number, that goes into the scale.
func factorOut(c *engine.Call, input, factor int, scale *float64) *tensor.Tensor {
	if !c.Has(factor) {
		return c.Strided(input)
	}
	if isNumber(c, input) {
		input, factor = factor, input
	}
	if !isNumber(c, factor) || len(c.Shape(factor)) > len(c.Shape(input)) {
		return elementwise.Binary(c, elementwise.Mul, nil, c.Strided(input), c.Strided(factor))
	}
	*scale *= c.Float(factor, 1)
	return c.Strided(input)
}

// commonShape returns that of the scores, if the three are batches of matrices that aren't empty, with up to two leading axes.
func commonShape(q, k, v *tensor.Tensor) (shape []int, ok bool) {
	for _, t := range []*tensor.Tensor{q, k, v} {
		if t.Rank() < 2 || t.Rank() > 4 || t.Len() == 0 {
			return nil, false
		}
	}
	leading := tensor.Broadcast(q.Shape[:q.Rank()-2], k.Shape[:k.Rank()-2])
	shape = append(slices.Clip(leading), q.Shape[q.Rank()-2], k.Shape[k.Rank()-1])
	return shape, tensor.FitsIn(v.Shape[:v.Rank()-2], leading)
}

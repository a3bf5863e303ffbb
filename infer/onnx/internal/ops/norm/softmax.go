package norm

import (
	"math"
	"slices"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/exact"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/vmath"
)

// alongAxis builds an operator on rows. Before opset 13 a row was the axis and all that follow it.
func alongAxis(plan func(*engine.Call, rows)) func(*engine.Node) engine.Plan {
	return func(n *engine.Node) engine.Plan {
		n.Accept(tensor.Floats, 0)
		n.Widen()
		flattens, axis := n.Version() < 13, -1
		if flattens {
			axis = 1
		}
		axis = n.Int("axis", axis)
		return func(c *engine.Call) {
			x := c.Strided(0)
			axes := axesFrom(axis, x.Rank())
			if !flattens {
				axes = axes[:1]
			}
			r := rowsAlong(c, x, axes)
			plan(c, r)
			c.Overwrite(r.result, x)
			c.Set(0, r.result)
		}
	}
}

const softmaxCost = 4

func softmax(c *engine.Call, r rows) {
	if r.y.Type == tensor.Float64 {
		eachRow(c, r, softmaxCost, softmaxOfDoubles)
		return
	}
	r.share(c, softmaxCost, func(lo, hi int) {
		dst, x := tensor.Matrix[float32](r.y), tensor.Matrix[float32](r.x)
		nn.RowSoftmax(dst.Slice(lo, hi, 0, dst.Cols), x.Slice(lo, hi, 0, x.Cols))
		for i := lo; i < hi; i++ {
			markMasked(dst.Row(i), 0)
		}
	})
}

// markMasked turns the row that the kernels give for nothing but -Inf into NaNs, which ONNX's formula and ONNX Runtime give.
func markMasked(row []float32, masked float32) {
	if row[0] == masked && row[len(row)-1] == masked && hilo.ReduceMax(row) == masked {
		vmath.AddScalar(row, row, math.NaN())
	}
}

func softmaxOfDoubles(dst, x []float64) {
	vmath.SubScalar(dst, x, hilo.ReduceMax(x))
	vmath.Exp(dst, dst)
	vmath.DivScalar(dst, dst, sumOf(dst))
}

func sumOf(values []float64) (sum float64) {
	for _, value := range values {
		sum += value
	}
	return sum
}

func logSoftmax(c *engine.Call, r rows) {
	if r.y.Type == tensor.Float64 {
		eachRow(c, r, softmaxCost, logSoftmaxOfDoubles)
		return
	}
	eachRow(c, r, softmaxCost, func(dst, x []float32) {
		nn.LogSoftmax(dst, x)
		markMasked(dst, float32(math.Inf(-1)))
	})
}

// logSoftmaxOfDoubles leaves the largest element's 1 out of the sum, so that a probability near 1 isn't rounded.
func logSoftmaxOfDoubles(dst, x []float64) {
	vmath.SubScalar(dst, x, hilo.ReduceMax(x))
	largest := slices.Index(dst, 0)
	if largest < 0 {
		vmath.AddScalar(dst, dst, math.NaN())
		return
	}
	others := sumOfExps(dst[:largest]) + sumOfExps(dst[largest+1:])
	vmath.SubScalar(dst, dst, exact.Log1p(others))
}

func sumOfExps(values []float64) (sum float64) {
	var buffer [128]float64
	for part := range slices.Chunk(values, len(buffer)) {
		vmath.Exp(buffer[:len(part)], part)
		sum += sumOf(buffer[:len(part)])
	}
	return sum
}

func hardmax(c *engine.Call, r rows) {
	if r.y.Type == tensor.Float64 {
		eachRow(c, r, 1, markLargest[float64])
		return
	}
	eachRow(c, r, 1, markLargest[float32])
}

// markLargest takes the first of equals, and passes over NaNs.
func markLargest[T tensor.Real](dst, x []T) {
	at := max(slices.Index(x, hilo.ReduceFMax(x)), 0)
	clear(dst)
	dst[at] = 1
}

func lpNormalization(n *engine.Node) engine.Plan {
	n.Accept(tensor.Floats, 0)
	n.Widen()
	axis, p := n.Int("axis", -1), n.Int("p", 2)
	if p != 1 && p != 2 {
		n.Refuse("with p %d", p)
	}
	return func(c *engine.Call) {
		x := c.Strided(0)
		r := rowsAlong(c, x, []int{tensor.Axis(axis, x.Rank())})
		switch {
		case x.Type == tensor.Float64:
			eachRow(c, r, 4, func(dst, x []float64) { divideByNorm(dst, x, p) })
		case p == 1:
			eachRow(c, r, 4, func(dst, x []float32) { divideByNorm(dst, x, p) })
		default:
			eachRow(c, r, 2, nn.Normalize)
		}
		c.Overwrite(r.result, x)
		c.Set(0, r.result)
	}
}

// divideByNorm leaves zeros as they are. It divides by the largest element first, so that the sum can't overflow.
func divideByNorm[T tensor.Real](dst, x []T, p int) {
	largest := float64(hilo.ReduceAbsMax(x))
	if largest == 0 {
		clear(dst)
		return
	}
	if math.IsInf(largest, 0) {
		largest = 1
	}
	vmath.DivScalar(dst, x, largest)
	norm := 0.0
	for _, value := range dst {
		if p == 1 {
			norm += math.Abs(float64(value))
		} else {
			norm += float64(float64(value) * float64(value))
		}
	}
	if p == 2 {
		norm = math.Sqrt(norm)
	}
	vmath.DivScalar(dst, dst, norm)
}

package reduce

import (
	"math"
	"slices"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/ops/elementwise"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
	"github.com/hilo/hilo/linalg"
	"github.com/hilo/hilo/nn"
)

// An operation folds many values into one.
type operation int

const (
	sum operation = iota
	product
	largest
	smallest
)

// A reducer folds tensors of one shape along some of their axes.
type reducer struct {
	c            *engine.Call
	shape        []int
	kept, folded []int // axes
	count        int   // of the elements in each fold
	stored       tensor.Type
}

func newReducer(c *engine.Call, shape, axes []int, stored tensor.Type) reducer {
	r := reducer{c: c, shape: shape, stored: stored}
	for axis, isFolded := range tensor.AxisSet(axes, len(shape)) {
		if isFolded {
			r.folded = append(r.folded, axis)
		} else {
			r.kept = append(r.kept, axis)
		}
	}
	r.count = tensor.Count(r.sizesOf(r.folded)...)
	return r
}

func (r reducer) sizesOf(axes []int) []int {
	sizes := make([]int, len(axes))
	for i, axis := range axes {
		sizes[i] = r.shape[axis]
	}
	return sizes
}

// fold returns the result with a size of 1 along the folded axes.
func (r reducer) fold(op operation, t *term) *term {
	x, shape := t.Compute(r.c), slices.Clone(r.shape)
	for _, axis := range r.folded {
		shape[axis] = 1
	}
	y := r.c.New(x.Type, shape...)
	switch inner := r.innerAxes(); {
	case r.count == 0:
		r.c.Copy(y, r.neutral(op, x.Type).Expanded(shape...))
	case x.Type == tensor.Float32 && op != product && inner > 0:
		r.foldColumns(op, y, x, len(r.kept)-inner)
	default:
		rows := r.c.Rows(x.Transposed(slices.Concat(r.kept, r.folded)...), len(r.kept))
		tensor.ForWide(x.Type, foldRows[float32], foldRows[float64], foldRows[int64], foldRows[uint64])(r.c, op, y, rows)
	}
	return elementwise.Of(y)
}

// innerAxes says how many of the kept axes are likely to come after the folded ones in memory, so that columns are the quicker
// way. It guesses from the shape, since a sum's bits follow from the way and must not depend on the layout.
func (r reducer) innerAxes() int {
	const fewestColumns = 8
	isImage := len(r.shape) == 4 // whose channels are likely to be last
	inner := 0
	switch {
	case len(r.folded) == 0, isImage && slices.Equal(r.folded, []int{1}):
	case isImage && slices.Equal(r.folded, []int{2, 3}):
		inner = 1
	default:
		inner = len(r.kept) - r.folded[0]
	}
	if tensor.Count(r.sizesOf(r.kept[len(r.kept)-inner:])...) < fewestColumns {
		return 0
	}
	return inner
}

// neutral is the fold of no values.
func (r reducer) neutral(op operation, t tensor.Type) *tensor.Tensor {
	value := [...]float64{sum: 0, product: 1, largest: math.Inf(-1), smallest: math.Inf(1)}[op]
	switch {
	case t == tensor.Float32:
		return tensor.Scalar(float32(value))
	case t == tensor.Float64:
		return tensor.Scalar(value)
	case t == tensor.Uint64:
		return tensor.Scalar([...]uint64{product: 1, smallest: math.MaxUint64}[op])
	}
	lowest := int64(-1) << (8*r.stored.Size() - 1)
	return tensor.Scalar([...]int64{product: 1, largest: lowest, smallest: ^lowest}[op])
}

func (r reducer) foldColumns(op operation, y, x *tensor.Tensor, outerAxes int) {
	c, outer, inner := r.c, r.kept[:outerAxes], r.kept[outerAxes:]
	x = c.Rows(x.Transposed(slices.Concat(outer, r.folded, inner)...), len(r.shape)-len(inner))
	fold := [...]func(*nn.Pool, []float32, nn.Matrix[float32]){
		sum: nn.ColSumOn, largest: nn.ColMaxOn[float32], smallest: nn.ColMinOn[float32],
	}[op]
	cols := x.Shape[1]
	c.For(x.Shape[0]/r.count, r.count*cols/2, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			fold(c.Pool, tensor.Data[float32](y)[i*cols:][:cols], tensor.Matrix[float32](x).Slice(i*r.count, (i+1)*r.count, 0, cols))
		}
	})
}

func foldRows[T tensor.Number](c *engine.Call, op operation, y, x *tensor.Tensor) {
	fold := folderOf[T](op)
	c.For(x.Shape[0], 8+x.Shape[1]/2, func(lo, hi int) {
		results, rows := tensor.Data[T](y), tensor.Matrix[T](x)
		for i := lo; i < hi; i++ {
			results[i] = fold(rows.Data[i*rows.Stride:][:rows.Cols])
		}
	})
}

// folderOf returns a kernel if there is one, for at least one value.
func folderOf[T tensor.Number](op operation) func([]T) T {
	kernels := [...][2]any{
		sum:      {nn.Sum[float32], linalg.Sum[float64]},
		largest:  {hilo.ReduceMax[float32], hilo.ReduceMax[float64]},
		smallest: {hilo.ReduceMin[float32], hilo.ReduceMin[float64]},
	}
	for _, kernel := range kernels[op] {
		if fold, ok := kernel.(func([]T) T); ok {
			return fold
		}
	}
	switch op {
	case largest:
		return slices.Max[[]T]
	case smallest:
		return slices.Min[[]T]
	}
	return func(values []T) T {
		result := values[0]
		for _, value := range values[1:] {
			result = step(op, result, value)
		}
		return result
	}
}

// step adds or multiplies.
func step[T tensor.Number](op operation, a, b T) T {
	if op == product {
		return a * b
	}
	return a + b
}

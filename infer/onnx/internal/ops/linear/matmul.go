package linear

import (
	"slices"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/ops/elementwise"
	"github.com/hilo/hilo/infer/onnx/internal/ops/movement"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
	"github.com/hilo/hilo/linalg"
	"github.com/hilo/hilo/nn"
)

// A Batch is the matrices of numpy's matmul: a vector counts as a row on the left and a column on the right, and other axes broadcast.
type Batch struct {
	// A, B and Y have the same leading axes. The last two of A and Y are a matrix that kernels can take, and so are B's or,
	// if Transposed is set, its transpose.
	A, B, Y    *tensor.Tensor
	Transposed bool
	// Result is Y in the shape of the product.
	Result *tensor.Tensor
}

// NewBatch copies a side only if its matrices lie neither by rows nor, on the right and if that is allowed, by columns.
func NewBatch(c *engine.Call, a, b *tensor.Tensor, result tensor.Type, mayTranspose bool) *Batch {
	if a.Rank() == 0 || b.Rank() == 0 || a.Shape[a.Rank()-1] != b.Shape[max(b.Rank()-2, 0)] {
		tensor.Fail("%v can't be multiplied by %v", a, b)
	}
	shape := tensor.Broadcast(a.Shape[:max(a.Rank()-2, 0)], b.Shape[:max(b.Rank()-2, 0)])
	leading := slices.Clip(shape)
	if a.Rank() > 1 {
		shape = append(shape, a.Shape[a.Rank()-2])
	} else {
		a = a.Reshaped(1, a.Len())
	}
	if b.Rank() > 1 {
		shape = append(shape, b.Shape[b.Rank()-1])
	} else {
		b = b.Reshaped(b.Len(), 1)
	}
	p := &Batch{Result: c.New(result, shape...)}
	if tensor.Count(b.Shape[:b.Rank()-2]...) == 1 { // All of a's matrices meet the same one, and so are one tall matrix.
		a, b, leading = c.Rows(a, a.Rank()-1), b.Reshaped(b.Shape[b.Rank()-2:]...), nil
	}
	if !liesByRows(a) {
		a = c.Contiguous(a)
	}
	p.Transposed = mayTranspose && (!liesByRows(b) || b.Shape[b.Rank()-1] == 1) && liesByRows(b.Moved(-1, -2))
	if !p.Transposed && !liesByRows(b) {
		b = c.Contiguous(b)
	}
	rows, depth, cols := a.Shape[a.Rank()-2], a.Shape[a.Rank()-1], b.Shape[b.Rank()-1]
	p.A, p.B = a.Expanded(append(leading, rows, depth)...), b.Expanded(append(leading, depth, cols)...)
	p.Y = p.Result.Reshaped(append(leading, rows, cols)...)
	if p.Transposed {
		p.B = p.B.Moved(-1, -2)
	}
	return p
}

func liesByRows(t *tensor.Tensor) bool {
	last := t.Rank() - 1
	return t.Len() == 0 || (t.Shape[last] == 1 || t.Strides[last] == 1) && (t.Shape[last-1] == 1 || t.Strides[last-1] >= t.Shape[last])
}

// Each adds the action that calls f on each product, with the places of its matrices in Y, A and B.
func (p *Batch) Each(c *engine.Call, f func(y, a, b int)) {
	last := p.Y.Rank() - 1
	leading := func(t *tensor.Tensor) *tensor.Tensor {
		return &tensor.Tensor{Shape: t.Shape[:last-1], Strides: t.Strides[:last-1]}
	}
	loop := tensor.NewLoop(leading(p.Y), leading(p.A), leading(p.B))
	_, steps := loop.Run()
	cost := 100 + min(float64(p.Y.Shape[last-1]+4)*float64(p.Y.Shape[last])*float64(p.A.Shape[last])/8, 1<<30)
	c.For(loop.Len(), int(cost), func(lo, hi int) {
		loop.Each(lo, hi, func(at tensor.Places, n int) {
			for i := range n {
				f(at[0]+i*steps[0], at[1]+i*steps[1], at[2]+i*steps[2])
			}
		})
	})
}

// MatrixAt returns the matrix of t's last two axes that starts at that place in its data.
func MatrixAt[T tensor.Element](t *tensor.Tensor, place int) hilo.Matrix[T] {
	last, data := t.Rank()-1, tensor.Data[T](t)
	return hilo.Matrix[T]{
		Rows: t.Shape[last-1], Cols: t.Shape[last], Stride: max(t.Strides[last-1], t.Shape[last]), Data: data[min(place, len(data)):],
	}
}

// MatMul is numpy's, on tensors of one type that is not a half. The result is New and contiguous.
func MatMul(c *engine.Call, a, b *tensor.Tensor) *tensor.Tensor {
	stored, inner := a.Type, computedIn(a.Type)
	p := NewBatch(c, elementwise.Cast(c, a, inner), elementwise.Cast(c, b, inner), inner, true)
	multiply := multiplierOf(inner)
	p.Each(c, func(y, a, b int) { multiply(c, p, y, a, b) })
	return elementwise.Cast(c, p.Result, stored)
}

// computedIn gives all integers one type, since their products wrap around alike.
func computedIn(t tensor.Type) tensor.Type {
	if tensor.Floats.Has(t) {
		return t
	}
	return tensor.Int64
}

func multiplierOf(t tensor.Type) func(c *engine.Call, p *Batch, y, a, b int) {
	return tensor.ForWide(t, multiplyFloats, multiplyDoubles, multiplyIntegers, nil)
}

func multiplyFloats(c *engine.Call, p *Batch, y, a, b int) {
	if p.Transposed {
		nn.MatMulT(c.Pool, MatrixAt[float32](p.Y, y), MatrixAt[float32](p.A, a), MatrixAt[float32](p.B, b))
	} else {
		nn.MatMul(c.Pool, MatrixAt[float32](p.Y, y), MatrixAt[float32](p.A, a), MatrixAt[float32](p.B, b))
	}
}

func multiplyDoubles(c *engine.Call, p *Batch, y, a, b int) {
	linalg.Gemm(c.Pool, false, p.Transposed, 1, MatrixAt[float64](p.A, a), MatrixAt[float64](p.B, b), 0, MatrixAt[float64](p.Y, y))
}

func multiplyIntegers(c *engine.Call, p *Batch, y, a, b int) {
	dst, left, right := MatrixAt[int64](p.Y, y), MatrixAt[int64](p.A, a), MatrixAt[int64](p.B, b)
	depthStep, colStep := right.Stride, 1
	if p.Transposed {
		depthStep, colStep = colStep, depthStep
	}
	for i := range dst.Rows {
		c.CheckContext()
		sums := dst.Row(i)
		clear(sums)
		for k, factor := range left.Row(i) {
			for j := range sums {
				sums[j] += factor * right.Data[k*depthStep+j*colStep]
			}
		}
	}
}

func groupedMatMul(n *engine.Node) engine.Plan {
	n.Accept(tensor.Floats, 0)
	n.Accept(tensor.Indices, 2)
	n.Same(0, 1, 3)
	multiply, transposed := multiplierOf(n.Widen()), n.Bool("transB", false)
	return func(c *engine.Call) {
		x, w, bias := c.In(0), c.In(1), c.In(3)
		groups := c.Contiguous(elementwise.Cast(c, c.Strided(2), tensor.Int64))
		inAxis, outAxis := 1, 2
		if transposed {
			inAxis, outAxis = 2, 1
		}
		if x.Rank() != 2 || w.Rank() != 3 || groups.Rank() != 2 || groups.Shape[0] != x.Shape[0] || w.Shape[inAxis] != x.Shape[1] ||
			bias != nil && !slices.Equal(bias.Shape, []int{w.Shape[0], w.Shape[outAxis]}) {
			tensor.Fail("the input %v, the weights %v, the indices %v and the bias don't fit together", x.Shape, w.Shape, groups.Shape)
		}
		in, out, picks := x.Shape[1], w.Shape[outAxis], groups.Shape[1]
		y := c.New(x.Type, x.Shape[0], picks, out)
		p := &Batch{A: x.Reshaped(x.Shape[0], 1, in), B: w, Y: y.Reshaped(groups.Len(), 1, out), Transposed: transposed}
		c.For(groups.Len(), in*out, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				group := tensor.Data[int64](groups)[i]
				if group < 0 || group >= int64(w.Shape[0]) {
					tensor.Fail("the index %d is out of range for %d groups", group, w.Shape[0])
				}
				multiply(c, p, i*out, i/picks*in, int(group)*in*out)
			}
		})
		if bias != nil && y.Len() > 0 {
			elementwise.Binary(c, elementwise.Add, y, y, movement.Gather(c, bias, groups, 0))
		}
		c.Set(0, y)
	}
}

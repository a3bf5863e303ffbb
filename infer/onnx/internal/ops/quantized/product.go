package quantized

import (
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/ops/linear"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/quant"
)

func product(o operands) func(*engine.Node) engine.Plan {
	return func(n *engine.Node) engine.Plan {
		activation, transposed := o.read(n), n.Bool("transB", false)
		var packed **nn.PackedBytes
		if w := n.Constant(1); w != nil && len(w.Shape) == 2 && w.Len() > 0 {
			pack := forByte(w.Type, packMatrix[int8], packMatrix[uint8])
			packed = packWeights(n, o, transposed, func(pool *nn.Pool, w codes) *nn.PackedBytes { return pack(pool, w, transposed) })
		}
		apply := forTypes(o.result, n.Type(0),
			multiply[int32, int8], multiply[int32, uint8], multiply[float32, int8], multiply[float32, uint8])

		return func(c *engine.Call) {
			x := o.left(c)
			e := linear.Ending{Bias: c.Strided(biasInput), Residual: c.Strided(residualInput), Activation: activation}
			if packed == nil {
				c.Set(0, e.Apply(c, multiplyVariables(c, o.result, x, o.right(c), transposed)))
				return
			}
			if varies(x.scale) || varies(x.zero) {
				x.data = c.Contiguous(x.data) // The layer takes the rows as they lie.
				x = x.forRows(c, x.data.Shape[:max(x.data.Rank()-1, 0)])
			}
			outputs, depth := (*packed).Dims()
			layer := linear.NewLayer(c, x.data, o.result, depth, outputs, e)
			apply(c, layer, x, *packed)
			c.Set(0, layer.Finish(c, layer.Result))
		}
	}
}

// forRows writes out the scale and the zero point for each of those rows, unless there is only one. A vector is for a matrix's rows.
func (q codes) forRows(c *engine.Call, rows []int) codes {
	return q.mapped(func(t *tensor.Tensor) *tensor.Tensor {
		if t.Rank() == 1 {
			t = t.Reshaped(t.Len(), 1)
		}
		return c.Contiguous(t.Expanded(slices.Concat(rows, []int{1})...))
	})
}

// forColumns is the same for the columns of each product of a batch.
func (q codes) forColumns(c *engine.Call, products []int, columns int) codes {
	return q.mapped(func(t *tensor.Tensor) *tensor.Tensor {
		if t.Len() == columns && t.Shape[t.Rank()-1] == columns {
			t = t.Reshaped(columns)
		}
		return c.Contiguous(t.Expanded(slices.Concat(products, []int{1, columns})...))
	})
}

func (q codes) mapped(f func(*tensor.Tensor) *tensor.Tensor) codes {
	if varies(q.scale) {
		q.scale = f(q.scale)
	}
	if varies(q.zero) {
		q.zero = f(q.zero)
	}
	return q
}

func packMatrix[W quant.Byte](pool *nn.Pool, w codes, transposed bool) *nn.PackedBytes {
	if transposed {
		w.check(w.data.Shape[0])
		return nn.PackBytes(pool, tensor.Matrix[W](w.data), affineOf[W](w.scale, w.zero))
	}
	w.check(w.data.Shape[1])
	return nn.PackBytesTransposed(pool, tensor.Matrix[W](w.data), affineOf[W](w.scale, w.zero))
}

func multiply[D sum, X quant.Byte](c *engine.Call, l *linear.Layer, x codes, w *nn.PackedBytes) {
	c.Run(func() {
		nn.LinearBytes(c.Pool, tensor.Matrix[D](l.Dst), tensor.Matrix[X](l.X), affineOf[X](x.scale, x.zero), w, l.Options())
	})
}

func multiplyVariables(c *engine.Call, result tensor.Type, a, b codes, transposed bool) *tensor.Tensor {
	if transposed {
		b.data = b.data.Moved(-1, -2)
	}
	p := linear.NewBatch(c, a.data, b.data, result, false)
	if p.Result.Len() == 0 {
		return p.Result
	}
	rows := []int{1}
	if a.data.Rank() > 1 {
		rows = tensor.Broadcast(a.data.Shape[:a.data.Rank()-1], slices.Concat(b.data.Shape[:max(b.data.Rank()-2, 0)], rows))
	}
	a = a.forRows(c, rows)
	b = b.forColumns(c, p.Y.Shape[:p.Y.Rank()-2], p.Y.Shape[p.Y.Rank()-1])
	apply := forTypes(result, a.data.Type, batch[int32, int8], batch[int32, uint8], batch[float32, int8], batch[float32, uint8])
	apply(c, p, a, b)
	return p.Result
}

func batch[D sum, A quant.Byte](c *engine.Call, p *linear.Batch, a, b codes) {
	forByte(b.data.Type, multiplyEach[D, A, int8], multiplyEach[D, A, uint8])(c, p, a, b)
}

func multiplyEach[D sum, A, B quant.Byte](c *engine.Call, p *linear.Batch, a, b codes) {
	p.Each(c, func(y, left, right int) {
		dst := linear.MatrixAt[D](p.Y, y)
		index := y / (dst.Rows * dst.Cols)
		nn.MatMulBytes(c.Pool, dst, linear.MatrixAt[A](p.A, left), affineAt[A](a, index, dst.Rows),
			linear.MatrixAt[B](p.B, right), affineAt[B](b, index, dst.Cols), nn.LinearOptions{})
	})
}

// affineAt returns the quantization in one product of a batch, which has so many rows or columns.
func affineAt[T quant.Byte](q codes, index, count int) quant.Affine[T] {
	affine := affineOf[T](q.scale, q.zero)
	if len(affine.Scales) > count {
		affine.Scales = affine.Scales[index*count:][:count]
	}
	if len(affine.ZeroPoints) > count {
		affine.ZeroPoints = affine.ZeroPoints[index*count:][:count]
	}
	return affine
}

package quantized

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/ops/elementwise"
	"github.com/hilo/hilo/infer/onnx/internal/ops/movement"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
	"github.com/hilo/hilo/quant"
)

var (
	codeTypes   = tensor.Set{tensor.Int8, tensor.Uint8, tensor.Int16, tensor.Uint16}
	numberTypes = slices.Concat(tensor.Floats, tensor.Set{tensor.Int32}) // of what is quantized, and of its scale
)

// A granularity says which elements share a scale and a zero point.
type granularity struct{ axis, block int }

func readGranularity(n *engine.Node) granularity {
	n.Accept(numberTypes, 1)
	g := granularity{n.Int("axis", 1), n.Int("block_size", 0)}
	if g.block < 0 {
		n.Refuse("with a block_size of %d", g.block)
	}
	return g
}

// spread returns a scale or a zero point so that it broadcasts over x.
func (g granularity) spread(c *engine.Call, parameter, x *tensor.Tensor) *elementwise.Term {
	if parameter.Len() == 1 {
		return elementwise.Of(parameter.Reshaped())
	}
	axis := tensor.Axis(g.axis, x.Rank())
	shape, size := slices.Repeat([]int{1}, x.Rank()), x.Shape[axis]
	if g.block == 0 {
		shape[axis] = size
		return elementwise.Of(c.Reshaped(parameter, shape...))
	}
	shape = slices.Clone(x.Shape)
	shape[axis] = blocksIn(size, g.block)
	blocks := c.Zeros(tensor.Int64, size)
	for i := range size {
		tensor.Data[int64](blocks)[i] = int64(i / g.block)
	}
	return elementwise.Of(movement.Gather(c, parameter.Expanded(shape...), blocks, axis))
}

// blocksIn counts the last one too, if it is not full.
func blocksIn(size, block int) int { return size/block + min(size%block, 1) }

// zeroPoint returns input 2, or else a 0.
func zeroPoint(c *engine.Call, t tensor.Type) *tensor.Tensor {
	if c.Has(2) {
		return c.Strided(2)
	}
	return tensor.Zeros(t)
}

func quantizeLinear(n *engine.Node) engine.Plan {
	n.Accept(numberTypes, 0)
	n.Ignore("saturate") // which is for 8-bit floats
	g, t := readGranularity(n), cmp.Or(n.ElementType("output_dtype", tensor.Undefined), n.Type(2), tensor.Uint8)
	if t.Size() > 0 && !codeTypes.Has(t) || n.Has(2) && n.Type(2) != t {
		n.Refuse("with codes of type %v", t)
	}
	n.Result(t, 0)
	precision := cmp.Or(n.ElementType("precision", tensor.Undefined), n.Type(1))
	if !tensor.Floats.Has(precision) {
		precision = tensor.Float64
	}
	return func(c *engine.Call) {
		x, scale, zero := c.Strided(0), c.Strided(1), zeroPoint(c, t)
		if t.Size() == 1 && precision == tensor.Float32 && scale.Len() == 1 && zero.Len() == 1 {
			x, scale = elementwise.Cast(c, x, precision), elementwise.Cast(c, scale, precision)
			c.Set(0, forByte(t, quantizeAll[int8], quantizeAll[uint8])(c, x, scale, zero))
			return
		}
		rounded := func(v *elementwise.Term) *elementwise.Term { return v.Cast(precision).Cast(precision.Wide()) }
		y := rounded(rounded(elementwise.Of(x)).Div(rounded(g.spread(c, scale, x)))).Round()
		y = y.Add(g.spread(c, zero, x).Cast(y.Type))
		y = y.Saturated(t)
		c.Set(0, y.Cast(t).Compute(c))
	}
}

// forByte picks between the functions for int8 and for uint8.
func forByte[F any](t tensor.Type, signed, unsigned F) F {
	if t == tensor.Int8 {
		return signed
	}
	return unsigned
}

// flatPair returns a New tensor in x's layout, and both as one row in the order of their memory.
func flatPair(c *engine.Call, x *tensor.Tensor, t tensor.Type) (y, flatY, flatX *tensor.Tensor) {
	order := x.Order()
	y = c.NewInOrder(order, t, x.Shape...)
	return y, y.Transposed(order...), c.Contiguous(x.Transposed(order...))
}

func row[T tensor.Element](t *tensor.Tensor, lo, hi int) hilo.Matrix[T] {
	return hilo.Matrix[T]{Rows: 1, Cols: hi - lo, Data: tensor.Data[T](t)[lo:hi]}
}

// affineOf is for actions. Either tensor may be nil.
func affineOf[T quant.Byte](scale, zero *tensor.Tensor) (q quant.Affine[T]) {
	if scale != nil {
		q.Scales = tensor.Data[float32](scale)
	}
	if zero != nil {
		q.ZeroPoints = tensor.Data[T](zero)
	}
	return q
}

func quantizeAll[T quant.Byte](c *engine.Call, x, scale, zero *tensor.Tensor) *tensor.Tensor {
	y, dst, src := flatPair(c, x, tensor.TypeOf[T]())
	c.For(y.Len(), 1, func(lo, hi int) {
		quant.QuantizeLinear(row[T](dst, lo, hi), row[float32](src, lo, hi), affineOf[T](scale, zero))
	})
	return y
}

func dequantizeAll[T quant.Byte](c *engine.Call, x, scale, zero *tensor.Tensor) *tensor.Tensor {
	y, dst, src := flatPair(c, x, tensor.Float32)
	c.For(y.Len(), 1, func(lo, hi int) {
		quant.DequantizeLinear(row[float32](dst, lo, hi), row[T](src, lo, hi), affineOf[T](scale, zero))
	})
	return y
}

func dequantizeLinear(n *engine.Node) engine.Plan {
	n.Accept(append(tensor.Set{tensor.Int32}, codeTypes...), 0)
	n.Same(0, 2)
	g, t := readGranularity(n), cmp.Or(n.ElementType("output_dtype", tensor.Undefined), n.Type(1))
	if t.Size() > 0 && !tensor.Floats.Has(t) {
		n.Refuse("with a result of type %v", t)
	}
	n.Result(t, 0)
	return func(c *engine.Call) {
		x, scale := c.Strided(0), elementwise.Cast(c, c.Strided(1), t.Wide())
		zero := zeroPoint(c, x.Type)
		if x.Type.Size() == 1 && scale.Type == tensor.Float32 && scale.Len() == 1 && zero.Len() == 1 {
			c.Set(0, forByte(x.Type, dequantizeAll[int8], dequantizeAll[uint8])(c, x, scale, zero))
			return
		}
		steps := elementwise.Of(x).Cast(scale.Type).Sub(g.spread(c, zero, x).Cast(scale.Type))
		c.Set(0, steps.Mul(g.spread(c, scale, x)).Compute(c))
	}
}

func dynamicQuantize(n *engine.Node) engine.Plan {
	n.Accept(tensor.Set{tensor.Float32}, 0)
	n.Result(tensor.Uint8, 0, 2)
	return func(c *engine.Call) {
		y, dst, src := flatPair(c, c.Strided(0), tensor.Uint8)
		c.Set(0, y)
		scale, zero := c.Out(1, tensor.Float32), c.Out(2, tensor.Uint8)
		c.Run(func() {
			s, z := quant.DynamicQuantizeLinear(row[uint8](dst, 0, y.Len()), row[float32](src, 0, y.Len()))
			tensor.Data[float32](scale)[0], tensor.Data[uint8](zero)[0] = s, z
		})
	}
}

var formats = []quant.Format{
	quant.Q4_0, quant.Q4_1, quant.Q5_0, quant.Q5_1, quant.Q8_0, quant.Q4_K, quant.Q5_K, quant.Q6_K, quant.IQ4_NL, quant.MXFP4,
}

func dequantizePacked(n *engine.Node) engine.Plan {
	n.Accept(tensor.Set{tensor.Uint8}, 0)
	n.Require("format", "shape")
	t, shape, name := n.ElementType("output_dtype", tensor.Float32), n.Ints("shape"), engine.Attribute(n, "format", "")
	n.Result(t, 0)
	i := slices.IndexFunc(formats, func(f quant.Format) bool { return "gguf:"+strings.ToLower(f.String()) == name })
	if i < 0 || !tensor.Floats.Has(t) {
		tensor.Fail("the format is %.100q, and the result %v", name, t)
	}
	elements, bytes := formats[i].Block()
	return func(c *engine.Call) {
		x, y := c.In(0), c.New(tensor.Float32, shape...)
		if y.Len()%elements != 0 || y.Len()/elements*bytes != x.Len() {
			tensor.Fail("%d bytes are not %v in %s", x.Len(), shape, name)
		}
		c.For(y.Len()/elements, elements, func(lo, hi int) {
			quant.Dequantize(tensor.Data[float32](y)[lo*elements:hi*elements], x.Raw()[lo*bytes:hi*bytes], formats[i])
		})
		c.Set(0, elementwise.Cast(c, y, t))
	}
}

package quantized

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/ops/elementwise"
	"github.com/hilo/hilo/infer/onnx/internal/ops/linear"
	"github.com/hilo/hilo/infer/onnx/internal/ops/movement"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
	"github.com/hilo/hilo/nn"
)

// A blocked matrix has codes of a few bits, the first lowest in each byte, with a scale and a zero point for each block of a row.
type blocked struct {
	out, in, bits, block int
}

// blockedData is the tensors of such a matrix, each with whole rows. The zero points are packed as the codes are, or floats, or nil.
type blockedData struct{ codes, scales, zeros *tensor.Tensor }

func readBlocked(n *engine.Node, bits, usualBlock int) blocked {
	b := blocked{bits: bits, block: n.Int("block_size", usualBlock)}
	isPowerOfTwo := b.block&(b.block-1) == 0
	if b.bits != 2 && b.bits != 4 && b.bits != 8 || b.block < 16 || b.block > 1<<20 || !isPowerOfTwo {
		tensor.Fail("bits is %d and block_size %d", b.bits, b.block)
	}
	return b
}

func (b *blocked) readSizes(n *engine.Node) {
	b.out, b.in = n.Int("N", 0), n.Int("K", 0)
	if b.out < 1 || b.in < 1 {
		tensor.Fail("N is %d and K %d", b.out, b.in)
	}
	tensor.Count(b.out, b.in)
}

func (b blocked) blocks() int { return blocksIn(b.in, b.block) }

func (b blocked) bytesFor(codes int) int { return blocksIn(codes, 8/b.bits) }

// check is for rows of so many codes, which may be padded to whole blocks.
func (b blocked) check(d blockedData, codesInRow int) {
	zerosInRow := b.blocks()
	if d.zeros != nil && d.zeros.Type == tensor.Uint8 {
		zerosInRow = b.bytesFor(zerosInRow)
	}
	has := func(t *tensor.Tensor, inRow int) bool { return t == nil || t.Len() == tensor.Count(b.out, inRow) }
	if !has(d.codes, b.bytesFor(codesInRow)) || !has(d.scales, b.blocks()) || !has(d.zeros, zerosInRow) {
		tensor.Fail("the codes %v, scales %v and zero points don't suit %d x %d in blocks of %d", d.codes, d.scales, b.out, b.in, b.block)
	}
}

func (b blocked) code(bytes []byte, i int) byte {
	return bytes[i*b.bits/8] >> (i * b.bits % 8) & (1<<b.bits - 1)
}

func (b blocked) rowOf(bytes *tensor.Tensor, row int) []byte {
	return bytes.Raw()[row*(bytes.Len()/b.out):]
}

// zerosOf sets dst to a row's zero points. d's floats are float32.
func (b blocked) zerosOf(dst []float32, d blockedData, row int) {
	switch {
	case d.zeros == nil:
		for i := range dst {
			dst[i] = float32(int(1) << (b.bits - 1))
		}
	case d.zeros.Type == tensor.Uint8:
		packed := b.rowOf(d.zeros, row)
		for i := range dst {
			dst[i] = float32(b.code(packed, i))
		}
	default:
		copy(dst, tensor.Data[float32](d.zeros)[row*len(dst):])
	}
}

// dequantize adds the action that turns the whole matrix into floats.
func (b blocked) dequantize(c *engine.Call, d blockedData) *tensor.Tensor {
	w, zeros := c.New(tensor.Float32, b.out, b.in), c.New(tensor.Float32, b.out, b.blocks())
	c.For(b.out, 4*b.in, func(lo, hi int) {
		for row := lo; row < hi; row++ {
			weights, codes, zeros := tensor.Matrix[float32](w).Row(row), b.rowOf(d.codes, row), tensor.Matrix[float32](zeros).Row(row)
			b.zerosOf(zeros, d, row)
			for block, scale := range tensor.Data[float32](d.scales)[row*len(zeros):][:len(zeros)] {
				for i := block * b.block; i < min((block+1)*b.block, b.in); i++ {
					weights[i] = (float32(b.code(codes, i)) - zeros[block]) * scale
				}
			}
		}
	})
	return w
}

var scaleTypes = tensor.Set{tensor.Float32, tensor.Float16, tensor.BFloat16}

// blockedWeights has one of the two.
type blockedWeights struct {
	forBytes  *nn.Packed
	forFloats *strips
}

// matMulNBits keeps the weights as codes. It rounds x to bytes only if the node allows that.
func matMulNBits(n *engine.Node) engine.Plan {
	n.Accept(scaleTypes, 0)
	n.Accept(tensor.Set{tensor.Uint8}, 1)
	n.Accept(append(tensor.Set{tensor.Uint8}, n.Type(0)), 3)
	n.Same(0, 2, 5)
	n.Without(4)
	n.Off("weight_prepacked")
	n.Widen()
	b := readBlocked(n, n.Int("bits", 4), 0)
	b.readSizes(n)
	paddedRow := b.blocks() * b.block

	const bytesSuffice = 4 // the accuracy level
	mayRound := n.Int("accuracy_level", 0) == bytesSuffice
	packed := engine.Pack(n, fmt.Sprint(b, mayRound), func(pool *nn.Pool, t []*tensor.Tensor) (w blockedWeights) {
		d := blockedData{t[0], tensor.Widened(t[1]), tensor.Widened(t[2])}
		b.check(d, paddedRow)
		if mayRound {
			w.forBytes = b.packAsGGUF(pool, d)
		}
		if w.forBytes == nil {
			w.forFloats = b.inStrips(d)
		}
		return w
	}, 1, 2, 3)

	return func(c *engine.Call) {
		x, e, w := c.Strided(0), linear.Ending{Bias: c.Strided(5)}, packed
		if w == nil {
			d := blockedData{c.In(1), c.In(2), c.In(3)}
			b.check(d, paddedRow)
			w = &blockedWeights{}
			c.Run(func() { w.forFloats = b.inStrips(d) })
		}
		if w.forBytes != nil {
			c.Set(0, linear.Times(c, x, w.forBytes, e))
			return
		}
		c.Set(0, e.Apply(c, b.timesStrips(c, x, &w.forFloats)))
	}
}

// gatherBlockQuantized takes packed bytes, or narrow integers. A rewrite packs those again if they are a plain table.
func gatherBlockQuantized(n *engine.Node, b *graph.Builder) values {
	codes, indices, scales, zeros := n.Input(0), n.Input(1), n.Input(2), n.Input(3)
	if codes.Constant == nil || codes.Constant.Bits == 0 {
		attributes := n.Pass("bits", "block_size", "gather_axis", "quantize_axis")
		return values{b.Op("hilo.GatherBlocks", codes, indices, scales, zeros, attributes)}
	}
	n.Ignore("bits")
	blocks := graph.Attributes{"axis": int64(n.Int("quantize_axis", 1)), "block_size": int64(n.Int("block_size", usualTableBlock))}
	table := b.Op("DequantizeLinear", codes, scales, zeros, blocks)
	return values{b.Op("Gather", table, indices, graph.Attributes{"axis": int64(n.Int("gather_axis", 0))})}
}

const usualTableBlock = 128

// gatherBlocks looks up rows of a blocked matrix, and dequantizes only those. If they are padded, columns is their length.
func gatherBlocks(n *engine.Node) engine.Plan {
	n.Accept(tensor.Set{tensor.Uint8}, 0, 3)
	n.Accept(tensor.Indices, 1)
	n.Accept(scaleTypes, 2)
	n.Result(n.Type(2), 0)
	n.Off("gather_axis")
	format, axis, columns := readBlocked(n, n.Int("bits", 4), usualTableBlock), n.Int("quantize_axis", 1), n.Int("columns", 0)
	return func(c *engine.Call) {
		table, indices := c.Shape(0), c.Strided(1)
		last := len(table) - 1
		if last < 1 || tensor.Axis(axis, len(table)) != last {
			tensor.Fail("the quantize_axis %d is not the last of several in %v", axis, table)
		}
		b := format
		b.out, b.in = tensor.Count(table[:last]...), table[last]*(8/b.bits)
		b.check(blockedData{c.Strided(0), c.Strided(2), c.Strided(3)}, b.in)
		picked := func(input int) *tensor.Tensor {
			if !c.Has(input) {
				return nil
			}
			if shape := c.Shape(input); len(shape) != len(table) || !slices.Equal(shape[:last], table[:last]) {
				tensor.Fail("the scales or zero points %v don't suit the codes %v", shape, table)
			}
			return c.Contiguous(movement.Gather(c, c.Strided(input), indices, 0))
		}
		d := blockedData{picked(0), elementwise.Cast(c, picked(2), tensor.Float32), picked(3)}
		rows := slices.Concat(indices.Shape, table[1:last])
		b.out = tensor.Count(rows...)
		b.in = cmp.Or(columns, b.in)
		c.Set(0, b.dequantize(c, d).Reshaped(append(rows, b.in)...))
	}
}

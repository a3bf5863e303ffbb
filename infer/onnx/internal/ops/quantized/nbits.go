package quantized

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/ops/elementwise"
	"github.com/hilo/hilo/infer/onnx/internal/ops/linear"
	"github.com/hilo/hilo/infer/onnx/internal/ops/movement"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/quant"
)

// A blocked matrix has codes of a few bits, the first lowest in each byte, with a scale and a zero point for each block of a row.
type blocked struct {
	out, in, bits, block int
}

// blockedData is the tensors of such a matrix, each with whole rows. The zero points are packed as the codes are, or floats, or nil.
type blockedData struct{ codes, scales, zeros *tensor.Tensor }

func readBlocked(n *engine.Node, usualBlock int) blocked {
	b := blocked{bits: n.Int("bits", 4), block: n.Int("block_size", usualBlock)}
	isPowerOfTwo := b.block&(b.block-1) == 0
	if b.bits != 2 && b.bits != 4 && b.bits != 8 || b.block < 16 || b.block > 1<<20 || !isPowerOfTwo {
		tensor.Fail("bits is %d and block_size %d", b.bits, b.block)
	}
	return b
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

func (b blocked) code(bytes []byte, i int) int {
	return int(bytes[i*b.bits/8]) >> (i * b.bits % 8) & (1<<b.bits - 1)
}

// blockAt returns the bytes from a block's first code on, its scale and its zero point. d's floats are float32.
func (b blocked) blockAt(d blockedData, row, block int) (codes []byte, scale, zero float32) {
	bytesOf := func(t *tensor.Tensor) []byte { return t.Raw()[row*(t.Len()/b.out):] }
	place := row*b.blocks() + block
	switch {
	case d.zeros == nil:
		zero = float32(int(1) << (b.bits - 1))
	case d.zeros.Type == tensor.Uint8:
		zero = float32(b.code(bytesOf(d.zeros), block))
	default:
		zero = tensor.Data[float32](d.zeros)[place]
	}
	return bytesOf(d.codes)[block*b.bytesFor(b.block):], tensor.Data[float32](d.scales)[place], zero
}

// dequantize sets the rows from lo up to hi.
func (b blocked) dequantize(dst *tensor.Tensor, d blockedData, lo, hi int) {
	for row := lo; row < hi; row++ {
		for block := range b.blocks() {
			codes, scale, zero := b.blockAt(d, row, block)
			weights := tensor.Matrix[float32](dst).Row(row)[block*b.block:]
			for i := range min(b.block, len(weights)) {
				weights[i] = (float32(b.code(codes, i)) - zero) * scale
			}
		}
	}
}

// planFloats adds the action that dequantizes the whole matrix.
func (b blocked) planFloats(c *engine.Call, d blockedData) *tensor.Tensor {
	w := c.New(tensor.Float32, b.out, b.in)
	c.For(b.out, 4*b.in, func(lo, hi int) { b.dequantize(w, d, lo, hi) })
	return w
}

// asGGUF returns the same codes in Q4_0, or in Q8_0 if they don't fit that. It reports false if Float16 is too coarse for a scale.
func (b blocked) asGGUF(d blockedData) (quant.Matrix, bool) {
	m := quant.Matrix{Format: quant.Q8_0, Rows: b.out, Cols: b.in}
	if b.bits == 4 && d.zeros == nil {
		m.Format = quant.Q4_0
	}
	_, size := m.Format.Block()
	m.Data = make([]byte, 0, b.out*b.in/ggufBlock*size)
	for row := range b.out {
		for col := 0; col < b.in; col += ggufBlock {
			codes, scale, zero := b.blockAt(d, row, col/b.block)
			if magnitude := math.Abs(float64(scale)); scale != 0 && !(magnitude >= 0x1p-17 && magnitude < 0x1p15) {
				return m, false
			}
			b.appendBlock(&m, codes[b.bytesFor(col%b.block):], scale, int(zero))
		}
	}
	return m, true
}

// ggufBlock is the number of weights in a block of Q4_0 or Q8_0.
const ggufBlock = 32

func (b blocked) appendBlock(m *quant.Matrix, codes []byte, scale float32, zero int) {
	var half [1]hilo.Float16
	hilo.Convert(half[:], []float32{scale})
	m.Data = binary.LittleEndian.AppendUint16(m.Data, uint16(half[0]))
	if m.Format == quant.Q4_0 {
		for i := range ggufBlock / 2 {
			m.Data = append(m.Data, byte(b.code(codes, i)|b.code(codes, i+ggufBlock/2)<<4))
		}
		return
	}
	for i := range ggufBlock {
		m.Data = append(m.Data, byte(b.code(codes, i)-zero))
	}
}

var scaleTypes = tensor.Set{tensor.Float32, tensor.Float16, tensor.BFloat16}

// matMulNBits keeps the weights as codes where the node allows x to be rounded to bytes. Otherwise they become float32.
func matMulNBits(n *engine.Node) engine.Plan {
	n.Accept(scaleTypes, 0)
	n.Accept(tensor.Set{tensor.Uint8}, 1)
	n.Accept(append(tensor.Set{tensor.Uint8}, n.Type(0)), 3)
	n.Same(0, 2, 5)
	n.Without(4)
	n.Off("weight_prepacked")
	n.Widen()
	b := readBlocked(n, 0)
	b.out, b.in = n.Int("N", 0), n.Int("K", 0)
	if b.out < 1 || b.in < 1 {
		tensor.Fail("N is %d and K %d", b.out, b.in)
	}
	tensor.Count(b.out, b.in)
	paddedRow := b.blocks() * b.block

	const bytesSuffice = 4 // the accuracy level
	stepsFitBytes := !n.Has(3) || b.bits < 8 && n.Type(3) == tensor.Uint8
	fitsGGUF := n.Int("accuracy_level", 0) == bytesSuffice && b.in%ggufBlock == 0 && b.block >= ggufBlock && stepsFitBytes
	packed := engine.Pack(n, fmt.Sprint(b, fitsGGUF), func(pool *nn.Pool, t []*tensor.Tensor) *nn.Packed {
		d := blockedData{t[0], tensor.Widened(t[1]), tensor.Widened(t[2])}
		b.check(d, paddedRow)
		if fitsGGUF {
			if m, ok := b.asGGUF(d); ok {
				return nn.PackQuantizedOn(pool, m)
			}
		}
		w := tensor.Zeros(tensor.Float32, b.out, b.in)
		b.dequantize(w, d, 0, b.out)
		return nn.PackOn(pool, tensor.Matrix[float32](w))
	}, 1, 2, 3)

	return func(c *engine.Call) {
		x, e := c.Strided(0), linear.Ending{Bias: c.Strided(5)}
		if packed != nil {
			c.Set(0, linear.Times(c, x, *packed, e))
			return
		}
		d := blockedData{c.In(1), c.In(2), c.In(3)}
		b.check(d, paddedRow)
		c.Set(0, e.Apply(c, linear.MatMul(c, x, b.planFloats(c, d).Moved(0, 1))))
	}
}

// gatherBlocks looks up rows of a blocked matrix, and dequantizes only those.
func gatherBlocks(n *engine.Node) engine.Plan {
	n.Accept(tensor.Set{tensor.Uint8}, 0, 3)
	n.Accept(tensor.Indices, 1)
	n.Accept(scaleTypes, 2)
	n.Result(n.Type(2), 0)
	n.Off("gather_axis")
	format, axis := readBlocked(n, 128), n.Int("quantize_axis", 1)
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
		c.Set(0, b.planFloats(c, d).Reshaped(append(rows, b.in)...))
	}
}

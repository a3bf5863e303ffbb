package quantized

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/ops/linear"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/quant"
)

// A blocked matrix has codes of a few bits, the first lowest in each byte, with a scale and a zero point for each block of a row.
type blocked struct {
	out, in, bits, block int
}

// blockedData is the tensors of such a matrix. zeros may be nil.
type blockedData struct{ codes, scales, zeros *tensor.Tensor }

func (b blocked) blocks() int { return (b.in + b.block - 1) / b.block }

func (b blocked) check(d blockedData) {
	blocks := tensor.Count(b.out, b.blocks())
	zeros := blocks
	if d.zeros != nil && d.zeros.Type == tensor.Uint8 {
		zeros = b.out * ((b.blocks()*b.bits + 7) / 8)
	}
	if d.codes.Len() != tensor.Count(blocks, b.block)/8*b.bits || d.scales.Len() != blocks || d.zeros != nil && d.zeros.Len() != zeros {
		tensor.Fail("the codes %v, scales %v and zero points don't suit %d x %d in blocks of %d", d.codes, d.scales, b.out, b.in, b.block)
	}
}

func (b blocked) code(bytes []byte, i int) int {
	return int(bytes[i*b.bits/8]) >> (i * b.bits % 8) & (1<<b.bits - 1)
}

// eachBlock gives f the place of a block's first weight, its codes, its scale and its zero point.
func (b blocked) eachBlock(d blockedData, f func(row, col int, codes []byte, scale, zero float32)) {
	b.check(d)
	scales, blocks, size := d.scales.Floats(), b.blocks(), b.block*b.bits/8
	var zeros []float64
	if d.zeros != nil && d.zeros.Type != tensor.Uint8 {
		zeros = d.zeros.Floats()
	}
	for i, scale := range scales {
		zero := float32(int(1) << (b.bits - 1))
		if zeros != nil {
			zero = float32(zeros[i])
		} else if d.zeros != nil {
			zero = float32(b.code(d.zeros.Raw()[i/blocks*(d.zeros.Len()/b.out):], i%blocks))
		}
		f(i/blocks, i%blocks*b.block, d.codes.Raw()[i*size:][:size], float32(scale), zero)
	}
}

func (b blocked) dequantize(dst hilo.Matrix[float32], d blockedData) {
	b.eachBlock(d, func(row, col int, codes []byte, scale, zero float32) {
		weights := dst.Row(row)[col:]
		for i := range min(b.block, len(weights)) {
			weights[i] = (float32(b.code(codes, i)) - zero) * scale
		}
	})
}

// asGGUF returns the same codes in Q4_0, or in Q8_0 if they don't fit that. It reports false if a scale is no ordinary Float16.
func (b blocked) asGGUF(d blockedData) (m quant.Matrix, ok bool) {
	m, ok = quant.Matrix{Format: quant.Q8_0, Rows: b.out, Cols: b.in}, true
	if b.bits == 4 && d.zeros == nil {
		m.Format = quant.Q4_0
	}
	elements, size := m.Format.Block()
	m.Data = make([]byte, 0, b.out*b.in/elements*size)
	b.eachBlock(d, func(_, col int, codes []byte, scale, zero float32) {
		magnitude := math.Abs(float64(scale))
		ok = ok && (scale == 0 || magnitude >= 0x1p-17 && magnitude < 0x1p15)
		var half [1]hilo.Float16
		hilo.Convert(half[:], []float32{scale})
		for first := 0; first < min(b.block, b.in-col); first += elements {
			m.Data = binary.LittleEndian.AppendUint16(m.Data, uint16(half[0]))
			for i := first; i < first+size-2; i++ {
				if m.Format == quant.Q4_0 {
					m.Data = append(m.Data, byte(b.code(codes, i)|b.code(codes, i+elements/2)<<4))
				} else {
					m.Data = append(m.Data, byte(b.code(codes, i)-int(zero)))
				}
			}
		}
	})
	return m, ok
}

// matMulNBits keeps the weights as codes where the node allows x to be rounded to bytes. Otherwise they become float32.
func matMulNBits(n *engine.Node) engine.Plan {
	n.Accept(tensor.Set{tensor.Float32, tensor.Float16, tensor.BFloat16}, 0)
	n.Accept(tensor.Set{tensor.Uint8}, 1)
	n.Accept(append(tensor.Set{tensor.Uint8}, n.Type(0)), 3)
	n.Same(0, 2, 5)
	n.Without(4)
	n.Off("weight_prepacked")
	n.Widen()
	b := blocked{n.Int("N", 0), n.Int("K", 0), n.Int("bits", 4), n.Int("block_size", 0)}
	if b.out < 1 || b.in < 1 || b.bits != 2 && b.bits != 4 && b.bits != 8 || b.block < 16 || b.block > 1<<20 || b.block&(b.block-1) != 0 {
		tensor.Fail("N is %d, K %d, bits %d and block_size %d", b.out, b.in, b.bits, b.block)
	}
	tensor.Count(b.out, b.in)
	const bytesSuffice = 4
	fitsGGUF := n.Int("accuracy_level", 0) == bytesSuffice && b.in%32 == 0 && b.block >= 32 && (!n.Has(3) || b.bits < 8 && n.Type(3) == tensor.Uint8)
	packed := engine.Pack(n, fmt.Sprint(b, fitsGGUF), func(pool *nn.Pool, t []*tensor.Tensor) *nn.Packed {
		d := blockedData{t[0], t[1], t[2]}
		b.check(d)
		if fitsGGUF {
			if m, ok := b.asGGUF(d); ok {
				return nn.PackQuantizedOn(pool, m)
			}
		}
		w := tensor.Matrix[float32](tensor.Zeros(tensor.Float32, b.out, b.in))
		b.dequantize(w, d)
		return nn.PackOn(pool, w)
	}, 1, 2, 3)

	return func(c *engine.Call) {
		x, e := c.Strided(0), linear.Ending{Bias: c.Strided(5)}
		if packed == nil {
			d := blockedData{c.In(1), c.In(2), c.In(3)}
			b.check(d)
			w := c.New(tensor.Float32, b.out, b.in)
			c.Run(func() { b.dequantize(tensor.Matrix[float32](w), d) })
			c.Set(0, e.Apply(c, linear.MatMul(c, x, w.Moved(0, 1))))
			return
		}
		c.Set(0, linear.Times(c, x, *packed, e))
	}
}

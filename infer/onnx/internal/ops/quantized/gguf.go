package quantized

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/quant"
	"github.com/hilo/hilo/vmath"
)

// This file hands a blocked matrix to the kernels of GGUF's formats, which round x to bytes and the scales to Float16.

// ggufBlock is the number of weights in a block of Q4_0, Q4_1 or Q8_0.
const ggufBlock = 32

// packAsGGUF returns nil if no format has those weights.
func (b blocked) packAsGGUF(pool *nn.Pool, d blockedData) (packed *nn.Packed) {
	m := quant.Matrix{Format: quant.Q4_0, Rows: b.out, Cols: b.in}
	switch {
	case b.in%ggufBlock != 0 || b.block < ggufBlock || d.zeros != nil && (b.bits == 8 || d.zeros.Type != tensor.Uint8):
		return nil
	case b.bits == 8:
		m.Format = quant.Q8_0
	case b.bits == 4 && d.zeros != nil:
		m.Format = quant.Q4_1
	}
	if !suitHalves(tensor.Data[float32](d.scales)) {
		return nil
	}
	_, size := m.Format.Block()
	graph.Lend(b.out*b.in/ggufBlock*size, func(memory []byte) {
		m.Data = memory
		b.writeGGUF(m, d)
		packed = nn.PackQuantizedOn(pool, m)
	})
	return packed
}

// suitHalves reports false if Float16 is too coarse for a scale, or if Q4_1's minimum could overflow.
func suitHalves(scales []float32) bool {
	least, end := math.Float32bits(0x1p-17), math.Float32bits(0x1p12)
	for _, scale := range scales {
		if magnitude := math.Float32bits(scale) &^ (1 << 31); magnitude-least >= end-least && magnitude != 0 {
			return false
		}
	}
	return true
}

func (b blocked) writeGGUF(m quant.Matrix, d blockedData) {
	_, size := m.Format.Block()
	blocks, shift := b.blocks(), bits.TrailingZeros(uint(b.block/ggufBlock))
	zeros, minima, halves := make([]float32, blocks), make([]float32, blocks), make([]hilo.Float16, blocks)
	writeHalves := func(dst []byte, values []float32) {
		hilo.Convert(halves, values)
		for i := range b.in / ggufBlock {
			binary.LittleEndian.PutUint16(dst[i*size:], uint16(halves[i>>shift]))
		}
	}
	for output := range b.out {
		dst, codes, scales := m.Row(output), b.rowOf(d.codes, output), tensor.Data[float32](d.scales)[output*blocks:][:blocks]
		writeHalves(dst, scales)
		switch {
		case b.bits == 8:
			writeSigned(dst, codes)
		case b.bits == 2:
			b.zerosOf(zeros, d, output)
			b.writeAroundEight(dst, codes, zeros)
		case m.Format == quant.Q4_1:
			b.zerosOf(zeros, d, output)
			vmath.Mul(minima, zeros, scales)
			vmath.Neg(minima, minima)
			writeHalves(dst[2:], minima)
			fallthrough
		default:
			writeNibbles(dst, codes, size)
		}
	}
}

// writeSigned fills in the codes of a row of Q8_0.
func writeSigned(dst, codes []byte) {
	for block := range slices.Chunk(dst, 2+ggufBlock) {
		for i := 0; i < ggufBlock; i, codes = i+8, codes[8:] {
			binary.LittleEndian.PutUint64(block[2+i:], binary.LittleEndian.Uint64(codes)^0x8080808080808080)
		}
	}
}

// writeNibbles fills in the codes that end each block of that size. A byte gets code i and code i+16.
func writeNibbles(dst, codes []byte, size int) {
	const length = ggufBlock / 2
	for i := range len(dst) / size {
		to, from := (*[length]byte)(dst[(i+1)*size-length:]), (*[length]byte)(codes[i*length:])
		binary.LittleEndian.PutUint64(to[:], spreadNibbles(from[:])|spreadNibbles(from[8:])<<4)
		binary.LittleEndian.PutUint64(to[8:], spreadNibbles(from[4:])|spreadNibbles(from[12:])<<4)
	}
}

// writeAroundEight moves narrower codes to the zero point of Q4_0.
func (b blocked) writeAroundEight(dst, codes []byte, zeros []float32) {
	const length = ggufBlock / 2
	for k := 0; k < b.in; k, dst = k+ggufBlock, dst[2+length:] {
		offset := 8 - byte(zeros[k/b.block])
		for i := range length {
			dst[2+i] = (b.code(codes, k+i) + offset) | (b.code(codes, k+i+length)+offset)<<4
		}
	}
}

// spreadNibbles gives each of the first eight a byte.
func spreadNibbles(codes []byte) uint64 {
	word := uint64(binary.LittleEndian.Uint32(codes))
	word = (word | word<<16) & 0x0000ffff0000ffff
	word = (word | word<<8) & 0x00ff00ff00ff00ff
	return (word | word<<4) & 0x0f0f0f0f0f0f0f0f
}

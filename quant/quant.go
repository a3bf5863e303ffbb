// Package quant reads and writes the block formats of GGUF files, which are
// little-endian on every machine. To multiply by such weights, see nn.PackQuantized.
// It also has ONNX's linear quantization to bytes: see [Affine], and nn.LinearBytes.
//
// A function on blocks panics, before it writes anything, on a format that hilo lacks, a
// row that isn't whole blocks, data of the wrong length, or a dst that overlaps
// its source. Only [Quantize] returns an error for the format instead.
package quant

import (
	"github.com/hilo/hilo/internal/block"
	"github.com/hilo/hilo/internal/check"
)

// Format has the value of GGUF's tensor type, so quant.Format(t) converts.
type Format uint32

// The block formats, named as GGUF names them.
const (
	Q4_0   Format = 2
	Q4_1   Format = 3
	Q5_0   Format = 6
	Q5_1   Format = 7
	Q8_0   Format = 8
	Q2_K   Format = 10
	Q3_K   Format = 11
	Q4_K   Format = 12
	Q5_K   Format = 13
	Q6_K   Format = 14
	IQ4_NL Format = 20
	IQ4_XS Format = 23
	MXFP4  Format = 39
)

// Floats are blocks of one element. Every file has some.
const (
	F32  Format = 0
	F16  Format = 1
	BF16 Format = 30
)

// String returns the format's name, such as "Q4_K", or "Format(16)" for one that hilo lacks.
func (f Format) String() string { return block.Format(f).String() }

// Block returns the size of one block, or 0, 0 for a format that hilo lacks.
func (f Format) Block() (elements, bytes int) {
	if l := block.Format(f).Layout(); l != nil {
		return l.Elements, l.Bytes
	}
	return 0, 0
}

// Matrix is a tensor as it lies in a file: rows of whole blocks, at any
// alignment. Data holds exactly those.
type Matrix struct {
	Format     Format
	Rows, Cols int
	Data       []byte
}

// Row returns the bytes of row i, sharing their memory. It panics if there is no such row, or m doesn't fit its data.
func (m Matrix) Row(i int) []byte {
	const function = "quant.Matrix.Row"
	block.Check(function, block.Format(m.Format), m.Rows, m.Cols, len(m.Data))
	if uint(i) >= uint(m.Rows) {
		panic(check.Message(function, "no row ", i, " in ", m.Rows, " x ", m.Cols, " of ", m.Format.String()))
	}
	size := len(m.Data) / m.Rows
	return m.Data[i*size:][:size:size]
}

// Package integer has the exact products and convolutions of linearly quantized bytes.
//
// Weights are kept unsigned, in panels of 16 outputs with four inputs to a lane (pack.go). A task prepares a band of x's rows in the
// form that its tier multiplies (product.go), and the zero points go into the sums' starting values. A convolution gathers those
// rows from the image's windows (gather.go). Depthwise layers have a kernel of their own (depthwise.go).
//
// VNNI and Arm's dot product multiply four bytes in one instruction, VPDPBUSD or UDOT. Plain NEON uses UMULL and UADALP. Other x86
// CPUs use VPMADDWD on 16-bit values, since VPMADDUBSW would saturate. With enough rows they widen the weights once, and
// Winograd's inner product then halves the multiplications. asm/kernels/bytetiles.go has the tiles.
//
// Sums wrap as int32s, so their order, and how the work is cut, never change a result.
package integer

import (
	"slices"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/activation"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/product"
	"github.com/hilo/hilo/internal/scalar"
)

// Sum is the types of a result.
type Sum interface{ int32 | float32 }

// Codes is a matrix of signed or unsigned bytes with an explicit stride, and its quantization.
type Codes struct {
	hilo.Matrix[byte]
	scales []float32 // one, or one for each row or column
	zeros  []byte    // likewise
	flip   byte      // makes a code unsigned
}

var (
	unitScale = [1]float32{1}
	plainZero [1]byte
)

// NewCodes takes a checked matrix, and the checked fields of its quant.Affine.
func NewCodes[T format.Byte](m hilo.Matrix[T], scales []float32, zeros []T) Codes {
	c := Codes{Matrix: cast[byte](m), scales: scales, zeros: format.Cast[byte](zeros)}
	if format.IsSigned[T](8) {
		c.flip = 0x80
	}
	if len(scales) == 0 {
		c.scales = unitScale[:]
	}
	switch {
	case len(zeros) == 0:
		c.zeros = plainZero[:]
	case slices.Equal(c.zeros[1:], c.zeros[:len(zeros)-1]): // Models often list the same one for each column.
		c.zeros = c.zeros[:1]
	}
	return c
}

func cast[D, S any](m hilo.Matrix[S]) hilo.Matrix[D] {
	return hilo.Matrix[D]{Rows: m.Rows, Cols: m.Cols, Stride: m.Stride, Data: format.Cast[D](m.Data)}
}

// step is how far a row or column moves through the scales or the zero points.
func step[T any](values []T) int { return min(len(values)-1, 1) }

func (c *Codes) scale(i int) float32 { return c.scales[i*step(c.scales)] }
func (c *Codes) zero(i int) byte     { return c.zeros[i*step(c.zeros)] }

// unsigned returns the value of a code, or of a zero point, once it is flipped.
func (c *Codes) unsigned(code byte) int32 { return int32(code ^ c.flip) }

// fill sets every element of s.
func fill(s []byte, value byte) {
	if len(s) > 0 {
		s[0] = value
	}
	for done := 1; done < len(s); done *= 2 {
		copy(s[done:], s[:done])
	}
}

// Result is where the sums go, and what becomes of them.
type Result struct {
	dst      hilo.Matrix[float32] // Unless it is scaled, it really holds int32s.
	scaled   bool
	epilogue product.Epilogue[float32]
}

// CheckResult takes a checked dst. It panics, in the name of the function, unless the nn.LinearOptions suit it.
func CheckResult[D Sum, A ~int](function string, dst hilo.Matrix[D], o product.Options[A]) Result {
	r := Result{dst: cast[float32](dst)}
	_, r.scaled = any(D(0)).(float32)
	r.epilogue = product.CheckOptions(function, r.dst, o)
	if !r.scaled && (o.Bias != nil || o.Residual.Data != nil || o.Accumulate || activation.Kind(o.Activation) != activation.None) {
		panic(check.Message(function, "dst (", dst.Rows, " x ", dst.Cols, ") holds int32s, which take no options"))
	}
	return r
}

func (r *Result) isEmpty() bool { return r.dst.Rows == 0 || r.dst.Cols == 0 }

// direct is the ending with which a kernel writes the result from a row and column on, if the epilogue WorksInPlace. activate must follow.
func (r *Result) direct(row, col int) scalar.IntegerEnding {
	return scalar.IntegerEnding{
		Dst: r.dst.Data[row*r.dst.Stride+col:], DstStride: r.dst.Stride, Scaled: r.scaled, Ending: r.epilogue.Ending(row, col),
	}
}

func (r *Result) activate(b layout.Block) {
	r.epilogue.ActivateRows(r.dst.Data[b.Row*r.dst.Stride+b.Col:], b.Rows, b.Cols, r.dst.Stride)
}

// staged is the ending with which a kernel writes to scratch memory instead. finish must follow.
func (r *Result) staged(sums []float32, stride int) scalar.IntegerEnding {
	return scalar.IntegerEnding{Dst: sums, DstStride: stride, Scaled: r.scaled}
}

// finish takes staged sums to their block of the result, which isn't empty or wider than layout.Piece.
func (r *Result) finish(b layout.Block, sums []float32, stride int) {
	height := layout.Piece / b.Cols
	for i := 0; i < b.Rows; i += height {
		part := hilo.Matrix[float32]{Rows: min(height, b.Rows-i), Cols: b.Cols, Stride: stride, Data: sums[i*stride:]}
		if r.scaled {
			r.epilogue.Finish(&r.dst, b.Row+i, b.Col, part)
			continue
		}
		dst := r.dst.Data[(b.Row+i)*r.dst.Stride+b.Col:]
		copyRows(hilo.View[byte](dst), hilo.View[byte](part.Data), part.Rows, 4*b.Cols, 4*r.dst.Stride, 4*stride)
	}
}

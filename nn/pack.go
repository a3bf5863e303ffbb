package nn

import (
	"encoding/binary"
	"math"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/block"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/dense"
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/internal/product"
	"github.com/hilo/hilo/internal/race"
	"github.com/hilo/hilo/quant"
)

// Packed is weights in the order that [Linear] reads them. It never changes, so goroutines can share it.
type Packed struct{ inner product.Packed }

// Dims returns the numbers of outputs and inputs.
func (w *Packed) Dims() (out, in int) { return w.inner.Out, w.inner.In }

// Row sets dst to the weights of output i. That lets a model whose embeddings
// are tied to its last layer keep one copy. It panics if there is no such
// output, or dst doesn't have an element for each input.
func (w *Packed) Row(dst []float32, i int) {
	const function = "nn.Packed.Row"
	out, in := w.Dims()
	check.Length(function, "dst", len(dst), "the number of inputs", in)
	if uint(i) >= uint(out) {
		panic(check.Message(function, "no row ", i, " in ", out, " x ", in))
	}
	w.inner.Row(dst, i)
}

// Pack copies weights for [Linear]. Each matrix is [out, in], as in
// checkpoints. Several are stacked, so that one call computes all their
// outputs. Halves stay halves. It panics if the numbers of inputs differ.
func Pack[W Weight](w ...Matrix[W]) *Packed { return pack("nn.Pack", nil, w) }

// PackOn is [Pack] on a pool.
func PackOn[W Weight](p *Pool, w ...Matrix[W]) *Packed { return pack("nn.PackOn", p, w) }

// PackTransposed is [PackOn] for one matrix of [in, out], as ONNX's and TensorFlow's products have it.
func PackTransposed[W Weight](p *Pool, w Matrix[W]) *Packed {
	const function = "nn.PackTransposed"
	dense.Source(function, "w", &w)
	addOutputs(function, nil, w.Cols, w.Rows)
	return &Packed{product.PackTransposed(p.open(function), w)}
}

func pack[W Weight](function string, p *Pool, w []Matrix[W]) *Packed {
	workers := p.open(function)
	var stack product.Stack
	var in int
	for _, m := range w {
		in = w[0].Cols
		dense.Region(function, "a matrix", &m)
		check.Shape(function, "a matrix", m.Rows, m.Cols, m.Rows, in)
		stack = addOutputs(function, stack, m.Rows, in)
	}
	read := func(dst []W, matrix, row, k int) { copy(dst, w[matrix].Row(row)[k:]) }
	return &Packed{product.PackFloats(workers, stack, in, read)}
}

func addOutputs(function string, stack product.Stack, rows, in int) product.Stack {
	if rows > math.MaxInt/max(in, 1)-product.GroupCols-stack.Outputs() {
		panic(check.Message(function, rows, " more rows of ", in, " overflow an int"))
	}
	return append(stack, stack.Outputs()+rows)
}

// PackQuantized is [Pack] for block formats. The matrices may differ in format,
// as Q, K and V do in a Q4_K_M file, and any bytes are valid. A large result is
// within 1.15x of their size. [Linear] says how it multiplies by them.
//
// Matrices that are all F32, all F16 or all BF16 get what Pack gives. It panics
// if those are mixed with another format, if the numbers of inputs differ, or
// if a matrix is invalid as package quant describes.
func PackQuantized(w ...quant.Matrix) *Packed { return packQuantized("nn.PackQuantized", nil, w) }

// PackQuantizedOn is [PackQuantized] on a pool.
func PackQuantizedOn(p *Pool, w ...quant.Matrix) *Packed {
	return packQuantized("nn.PackQuantizedOn", p, w)
}

// stackFormats checks that valid matrices can be stacked, and counts their inputs.
func stackFormats(function string, w []quant.Matrix) (stack product.Stack, in int) {
	for _, m := range w {
		in = w[0].Cols
		l, first := block.Format(m.Format).Layout(), block.Format(w[0].Format).Layout()
		check.Shape(function, "a "+l.Name+" matrix", m.Rows, m.Cols, m.Rows, in)
		if l != first && (l.Scaling == block.Unscaled || first.Scaling == block.Unscaled) {
			panic(check.Message(function, "a ", m.Rows, " x ", in, " matrix of ", l.Name,
				" can't join one of ", first.Name, ": floats mix with no other format"))
		}
		stack = addOutputs(function, stack, m.Rows, in)
	}
	return stack, in
}

func packQuantized(function string, p *Pool, w []quant.Matrix) *Packed {
	workers := p.open(function)
	for _, m := range w {
		block.Check(function, block.Format(m.Format), m.Rows, m.Cols, len(m.Data))
		race.Read(m.Data)
	}
	stack, in := stackFormats(function, w)
	switch {
	case in == 0 || w[0].Format == quant.F32:
		return packStored[float32](workers, stack, in, w)
	case w[0].Format == quant.F16:
		return packStored[hilo.Float16](workers, stack, in, w)
	case w[0].Format == quant.BF16:
		return packStored[hilo.BFloat16](workers, stack, in, w)
	}
	return &Packed{product.PackQuantized(workers, stack, w)}
}

// packStored packs floats as a file stores them.
func packStored[W Weight](workers *pool.Pool, stack product.Stack, in int, w []quant.Matrix) *Packed {
	read := func(dst []W, matrix, row, k int) {
		_, size := w[matrix].Format.Block()
		hilo.Decode[W](dst, w[matrix].Row(row)[k*size:][:len(dst)*size], binary.LittleEndian)
	}
	return &Packed{product.PackFloats(workers, stack, in, read)}
}

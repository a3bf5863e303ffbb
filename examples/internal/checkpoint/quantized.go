package checkpoint

import (
	"cmp"
	"fmt"
	"io"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/examples/internal/gguf"
	"github.com/hilo/hilo/examples/internal/safetensors"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/quant"
)

// FromGGUF returns a loader for the file's tensors. The file stays the caller's to close.
func FromGGUF(file *gguf.File) *Loader {
	l := newLoader(file.Name, "its settings imply")
	for _, t := range file.Tensors {
		// The three float formats have the same names in both kinds of file.
		l.tensors[t.Name] = tensor{safetensors.Tensor{Name: t.Name, DType: safetensors.DType(t.Format.String()), Shape: t.Shape, Data: t.Data}, t.Format}
	}
	return l
}

func (t tensor) inBlocks() bool {
	elements, _ := t.format.Block()
	return elements > 1
}

func bytesFor(f quant.Format, elements int64) int {
	count, bytes := f.Block()
	return int(elements / int64(count) * int64(bytes))
}

// readBlocks fills dst with the tensor's bytes.
func (l *Loader) readBlocks(dst []byte, t tensor) {
	if _, err := io.ReadFull(io.NewSectionReader(t.Data, 0, int64(len(dst))), dst); err != nil {
		l.err = cmp.Or(l.err, fmt.Errorf("reading tensor %q: %w", t.Name, err))
	}
}

// dequantize is for the rare matrix that shares a stack with floats.
func (l *Loader) dequantize(dst []float32, t tensor) {
	data := make([]byte, bytesFor(t.format, t.Len()))
	l.readBlocks(data, t)
	quant.Dequantize(dst, data, t.format)
}

// quantize fills dst with the floats of t, a piece at a time.
func (l *Loader) quantize(dst []byte, t tensor, f quant.Format) {
	if l.values == nil {
		l.values = make([]float32, len(l.piece))
	}
	done := 0
	l.err = cmp.Or(l.err, t.Pieces(l.piece, func(piece []byte) error {
		values := l.values[:len(piece)*8/t.DType.Bits()]
		safetensors.Decode(values, piece, t.DType)
		if err := quant.Quantize(dst[bytesFor(f, int64(done)):][:bytesFor(f, int64(len(values)))], values, f); err != nil {
			return fmt.Errorf("tensor %q, counting from element %d: %w", t.Name, done, err)
		}
		done += len(values)
		return nil
	}))
}

// packBlocks stacks tensors that are in blocks, or else floats that become blocks of the format given.
func (l *Loader) packBlocks(cols int, tensors []tensor, forFloats quant.Format) *nn.Packed {
	total := 0
	for _, t := range tensors {
		total += bytesFor(cmp.Or(forFloats, t.format), t.Len())
	}
	staging, matrices := hilo.View[byte](l.stage(total)), make([]quant.Matrix, len(tensors))
	for i, t := range tensors {
		f := cmp.Or(forFloats, t.format)
		size := bytesFor(f, t.Len())
		matrices[i], staging = quant.Matrix{Format: f, Rows: int(t.Shape[0]), Cols: cols, Data: staging[:size]}, staging[size:]
		if t.inBlocks() {
			l.readBlocks(matrices[i].Data, t)
		} else {
			l.quantize(matrices[i].Data, t, f)
		}
	}
	return nn.PackQuantized(matrices...)
}

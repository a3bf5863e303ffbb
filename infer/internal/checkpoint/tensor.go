package checkpoint

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/infer/gguf"
	"github.com/hilo/hilo/infer/safetensors"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/quant"
)

// A tensor is from either kind of file. The three float formats have the same names in both.
type tensor struct {
	name   string
	shape  []int64
	data   io.ReaderAt
	dtype  safetensors.DType // as stored
	format quant.Format      // the same, or F32 for a type that package nn lacks
}

func fromGGUF(t gguf.Tensor) tensor {
	return tensor{t.Name, t.Shape, t.Data, safetensors.DType(t.Format.String()), t.Format}
}

func fromSafetensors(t safetensors.Tensor) tensor {
	format := quant.F32
	switch t.DType {
	case safetensors.F16:
		format = quant.F16
	case safetensors.BF16:
		format = quant.BF16
	}
	return tensor{t.Name, t.Shape, t.Data, t.DType, format}
}

func (t tensor) len() int64     { return safetensors.Tensor{Shape: t.shape}.Len() }
func (t tensor) inBlocks() bool { return !isFloat(t.format) }

// storedSize returns the bytes that so many elements take in the file.
func (t tensor) storedSize(elements int64) int64 {
	if t.inBlocks() {
		return sizeOf(t.format, elements)
	}
	return elements * int64(t.dtype.Bits()/8)
}

func isFloat(f quant.Format) bool {
	elements, _ := f.Block()
	return elements == 1
}

func sizeOf(f quant.Format, elements int64) int64 {
	count, bytes := f.Block()
	return elements / int64(count) * int64(bytes)
}

// pieceLength is how many elements are converted at a time: whole blocks of any format, and few enough to stay in the cache.
const pieceLength = 64 << 10

// scratch holds a piece that changes its format.
type scratch struct {
	stored []byte
	values []float32
}

// A scratchList keeps as many as have been in use at once.
type scratchList struct {
	mutex sync.Mutex
	free  []*scratch
}

func (l *scratchList) take() *scratch {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	last := len(l.free) - 1
	if last < 0 {
		return new(scratch)
	}
	s := l.free[last]
	l.free = l.free[:last]
	return s
}

func (l *scratchList) give(s *scratch) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.free = append(l.free, s)
}

// converted is a tensor in its own format, in F32, or in one that quant.Quantize writes. It is read in whole blocks of both formats.
type converted struct {
	loader *Loader
	tensor
	format quant.Format
}

func (c converted) ReadAt(dst []byte, offset int64) (int, error) {
	if err := c.loader.ctx.Err(); err != nil {
		return 0, err
	}
	if err := c.fill(dst, offset); err != nil {
		return 0, err
	}
	return len(dst), nil
}

func (c converted) fill(dst []byte, offset int64) error {
	if string(c.dtype) == c.format.String() {
		return c.readAt(dst, offset)
	}
	s := c.loader.scratch.take()
	defer c.loader.scratch.give(s)
	elements, bytes := c.format.Block()
	start := offset / int64(bytes) * int64(elements)
	for piece := range slices.Chunk(dst, int(sizeOf(c.format, pieceLength))) {
		if err := c.convert(piece, start, len(piece)/bytes*elements, s); err != nil {
			return err
		}
		start += pieceLength
	}
	return nil
}

// convert fills dst with n elements, from start on.
func (c converted) convert(dst []byte, start int64, n int, s *scratch) error {
	size := int(c.storedSize(int64(n)))
	s.stored = slices.Grow(s.stored[:0], size)[:size]
	s.values = slices.Grow(s.values[:0], n)[:n]
	if err := c.readAt(s.stored, c.storedSize(start)); err != nil {
		return err
	}
	if c.inBlocks() {
		quant.Dequantize(s.values, s.stored, c.tensor.format)
	} else {
		safetensors.Decode(s.values, s.stored, c.dtype)
	}
	if c.format == quant.F32 {
		hilo.Encode[float32](dst, s.values, binary.LittleEndian)
		return nil
	}
	if err := quant.Quantize(dst, s.values, c.format); err != nil {
		return fmt.Errorf("tensor %q, counting from element %d: %w", c.name, start, err)
	}
	return nil
}

func (t tensor) readAt(dst []byte, offset int64) error {
	n, err := t.data.ReadAt(dst, offset)
	if err == io.EOF {
		err = errors.New("the file has become shorter")
	}
	if n < len(dst) {
		return fmt.Errorf("reading tensor %q: %w", t.name, err)
	}
	return nil
}

// readWhole returns the tensor in that format. The pool's workers share the pieces.
func (l *Loader) readWhole(t tensor, format quant.Format) []byte {
	if l.err != nil {
		return nil
	}
	data := nn.MakeLarge[byte](l.source.pool, int(sizeOf(format, t.len())))
	size := int(sizeOf(format, pieceLength))
	errs := make([]error, len(data)/size+1)
	l.source.pool.For(len(data), size, func(_, start, end int) {
		_, errs[start/size] = converted{l, t, format}.ReadAt(data[start:end], int64(start))
	})
	l.err = cmp.Or(errs...)
	return data
}

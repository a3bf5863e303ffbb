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

// pieceLength is how many elements are read at a time: whole blocks of any format, and few enough to stay in the cache.
const pieceLength = 64 << 10

// scratch holds a piece that changes its format.
type scratch struct {
	stored []byte
	values []float32
}

// A scratchList keeps as many as have been in use at once.
type scratchList struct {
	mutex sync.Mutex
	free  []scratch
}

func (l *scratchList) take() (s scratch) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if last := len(l.free) - 1; last >= 0 {
		s, l.free = l.free[last], l.free[:last]
	}
	return s
}

func (l *scratchList) give(s scratch) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.free = append(l.free, s)
}

func (t tensor) pieces() int { return int((t.len() + pieceLength - 1) / pieceLength) }

// readPiece fills one piece of whole, which is the tensor in its own format, in F32, or in one that quant.Quantize writes.
func (t tensor) readPiece(whole []byte, format quant.Format, piece int, s *scratch) error {
	start := int64(piece) * pieceLength
	end := min(start+pieceLength, t.len())
	dst, n := whole[sizeOf(format, start):sizeOf(format, end)], int(end-start)
	if string(t.dtype) == format.String() {
		return t.readAt(dst, t.storedSize(start))
	}
	size := int(t.storedSize(int64(n)))
	s.stored = slices.Grow(s.stored[:0], size)[:size]
	s.values = slices.Grow(s.values[:0], n)[:n]
	if err := t.readAt(s.stored, t.storedSize(start)); err != nil {
		return err
	}
	if t.inBlocks() {
		quant.Dequantize(s.values, s.stored, t.format)
	} else {
		safetensors.Decode(s.values, s.stored, t.dtype)
	}
	if format == quant.F32 {
		hilo.Encode[float32](dst, s.values, binary.LittleEndian)
		return nil
	}
	if err := quant.Quantize(dst, s.values, format); err != nil {
		return fmt.Errorf("tensor %q, counting from element %d: %w", t.name, start, err)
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

// read fills dst with the tensor in that format. The pool's workers share the pieces.
func (l *Loader) read(dst []byte, t tensor, format quant.Format) error {
	errs := make([]error, t.pieces())
	l.source.pool.For(len(errs), 1, func(_, piece, _ int) {
		errs[piece] = l.ctx.Err()
		if errs[piece] == nil {
			s := l.scratch.take()
			errs[piece] = t.readPiece(dst, format, piece, &s)
			l.scratch.give(s)
		}
	})
	return cmp.Or(errs...)
}

// readWhole is read into new memory.
func (l *Loader) readWhole(t tensor, format quant.Format) []byte {
	if l.err != nil {
		return nil
	}
	data := make([]byte, sizeOf(format, t.len()))
	l.err = l.read(data, t, format)
	return data
}

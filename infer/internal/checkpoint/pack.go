package checkpoint

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"runtime/debug"
	"slices"
	"sync/atomic"

	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/quant"
)

// plan finds the matrices of a stack, and chooses the format of each. Floats get quantized, unless that is zero.
func (l *Loader) plan(quantized quant.Format, cols int, parts ...Part) stack {
	s := stack{packed: new(nn.Packed)}
	elements, _ := quantized.Block()
	for _, part := range parts {
		t := l.findPart(part, cols)
		format := t.format
		if cols%elements != 0 {
			l.Unquantized = append(l.Unquantized, part.Name)
		} else if quantized != 0 {
			format = quantized
		}
		s.tensors, s.formats = append(s.tensors, t), append(s.formats, format)
	}
	// Floats stack with no other format, and float32 holds every other exactly.
	isMixed := slices.ContainsFunc(s.formats, func(f quant.Format) bool { return f != s.formats[0] })
	if isMixed && slices.ContainsFunc(s.formats, isFloat) {
		s.formats = slices.Repeat([]quant.Format{quant.F32}, len(parts))
	}
	l.reserve(s.size())
	return s
}

// reserve counts the bytes of a tensor or a stack. It refuses a model that a 32-bit program has no addresses for.
func (l *Loader) reserve(bytes int64) {
	if l.err != nil {
		return
	}
	if bytes > math.MaxInt/2 || bytes > math.MaxInt-l.size {
		l.err = fmt.Errorf("the weights are too large for a %d-bit program", bits.UintSize)
	}
	l.size += bytes
}

// A stack is matrices that take the same inputs, so that one nn.Linear applies them all.
type stack struct {
	tensors []tensor
	formats []quant.Format
	packed  *nn.Packed // empty until pack has run
}

func (s stack) size() (bytes int64) {
	for i, t := range s.tensors {
		bytes += sizeOf(s.formats[i], t.len())
	}
	return bytes
}

// pack reads a stack into staging, which has room for it, and packs that.
func (l *Loader) pack(s stack, staging []byte) error {
	matrices := make([]quant.Matrix, len(s.tensors))
	for i, t := range s.tensors {
		size := sizeOf(s.formats[i], t.len())
		matrices[i] = quant.Matrix{Format: s.formats[i], Rows: int(t.shape[0]), Cols: int(t.shape[1]), Data: staging[:size]}
		staging = staging[size:]
		if err := l.read(matrices[i].Data, t, s.formats[i]); err != nil {
			return err
		}
	}
	*s.packed = *nn.PackQuantizedOn(l.source.pool, matrices...)
	return nil
}

// packLayers packs the pending stacks, several at a time. Each lane of work needs room for the largest,
// so there are only as many lanes as fit in a tenth of the model's size.
func (l *Loader) packLayers() error {
	var largest int64 = 1
	for _, s := range l.pending {
		largest = max(largest, s.size())
	}
	lanes := int(min(max(l.size/10/largest, 1), int64(l.source.pool.Workers())))
	errs := make([]error, len(l.pending))
	var taken atomic.Int64
	l.source.pool.For(lanes, 1, func(_, _, _ int) {
		staging := make([]byte, largest)
		for {
			i := int(taken.Add(1) - 1)
			if i >= len(l.pending) {
				return
			}
			errs[i] = l.pack(l.pending[i], staging)
			if errs[i] != nil {
				taken.Add(int64(len(l.pending))) // which stops every lane
			}
		}
	})
	return cmp.Or(errs...)
}

// Table packs a matrix of embeddings that is multiplied by too. That is far larger than a layer's, and is held twice
// for a moment. So it is packed at once, while the layers take no memory yet.
func (l *Loader) Table(name string, rows, cols int) *nn.Packed {
	s := l.plan(l.tableFormat(), cols, Part{Name: name, Rows: rows})
	if l.err == nil {
		l.err = l.pack(s, make([]byte, s.size()))
	}
	if l.err != nil {
		return nil
	}
	if s.size() > 4<<20 {
		debug.FreeOSMemory() // or the buffer would count until the heap had doubled
	}
	return s.packed
}

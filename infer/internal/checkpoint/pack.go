package checkpoint

import (
	"fmt"
	"math"
	"math/bits"
	"slices"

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
	packed  *nn.Packed // empty until packPending has run
}

func (s stack) size() (bytes int64) {
	for i, t := range s.tensors {
		bytes += sizeOf(s.formats[i], t.len())
	}
	return bytes
}

// packPending reads and packs all the stacks that have been asked for, as one job of the pool.
func (l *Loader) packPending() error {
	stored := make([][]nn.StoredMatrix, len(l.pending))
	for i, s := range l.pending {
		for j, t := range s.tensors {
			data := converted{l, t, s.formats[j]}
			stored[i] = append(stored[i], nn.StoredMatrix{Format: data.format, Rows: int(t.shape[0]), Cols: int(t.shape[1]), Data: data})
		}
	}
	packed, err := nn.PackFrom(l.source.pool, stored...)
	for i, w := range packed {
		*l.pending[i].packed = *w
	}
	return err
}

// Table is a matrix of embeddings that is multiplied by too. It is empty until Finish has succeeded.
func (l *Loader) Table(name string, rows, cols int) *nn.Packed {
	s := l.plan(l.tableFormat(), cols, Part{Name: name, Rows: rows})
	if l.err != nil {
		return nil
	}
	l.pending = append(l.pending, s)
	return s.packed
}

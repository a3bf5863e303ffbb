package nn

import (
	"io"
	"math"

	"github.com/hilo/hilo/internal/block"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/product"
	"github.com/hilo/hilo/quant"
)

// StoredMatrix is a [quant.Matrix] whose bytes are read on demand, as from a file.
type StoredMatrix struct {
	Format     quant.Format
	Rows, Cols int
	Data       io.ReaderAt
}

// PackFrom is [PackQuantizedOn] for weights that are not in memory, and the fastest way to load a model. It returns
// a Packed for each of the stacks. Give it all of a model's at once, so that the workers share them without waiting.
// It reads pieces that fit the cache and packs each at once, so it needs little memory besides its results.
//
// It reads each byte once, in whole rows, and on several of the pool's workers at a time. If reading fails, it returns the
// error of the earliest piece, or [io.ErrUnexpectedEOF] for Data that is too short. It panics as PackQuantized does.
func PackFrom(p *Pool, stacks ...[]StoredMatrix) ([]*Packed, error) {
	const function = "nn.PackFrom"
	workers := p.open(function)
	var loading product.Loading
	packed := make([]*Packed, len(stacks))
	for i, stack := range stacks {
		s, in := checkStored(function, stack)
		if in == 0 {
			packed[i] = PackQuantized(s.Shapes...)
		} else {
			packed[i] = &Packed{loading.Add(s)}
		}
	}
	if err := loading.Compute(workers); err != nil {
		return nil, err
	}
	return packed, nil
}

func checkStored(function string, stack []StoredMatrix) (s *product.Stored, in int) {
	s = new(product.Stored)
	for _, m := range stack {
		m.check(function)
		s.Shapes = append(s.Shapes, quant.Matrix{Format: m.Format, Rows: m.Rows, Cols: m.Cols})
		s.Readers = append(s.Readers, m.Data)
	}
	s.Stack, in = stackFormats(function, s.Shapes)
	return s, in
}

func (m StoredMatrix) check(function string) {
	bytes := 0 // If it has no size, block.Check says why.
	if elements, size := m.Format.Block(); elements > 0 && m.Rows > 0 && m.Cols > 0 && m.Cols/elements <= math.MaxInt/size/m.Rows {
		bytes = m.Cols / elements * size * m.Rows
	}
	block.Check(function, block.Format(m.Format), m.Rows, m.Cols, bytes)
	if m.Data == nil && bytes > 0 {
		panic(check.Message(function, "a ", m.Rows, " x ", m.Cols, " matrix has nil Data"))
	}
}

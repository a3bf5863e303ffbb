package paged

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/nn"
)

// A Shape is what a store holds for each token: in each layer, Width keys and Width values.
type Shape struct {
	Format        Format
	Layers, Width int
}

// A Format is the type of keys and values.
type Format struct {
	bytes int
	open  func(layout) Store
}

// Formats has each format by its name.
var Formats = map[string]Format{"f16": formatOf[hilo.Float16](), "bf16": formatOf[hilo.BFloat16](), "f32": formatOf[float32]()}

func formatOf[W nn.Weight]() Format {
	return Format{binary.Size(W(0)), func(l layout) Store { return &store[W]{layout: l} }}
}

// PageBytes returns the size of one page.
func (s Shape) PageBytes() int64 {
	return 2 * Rows * int64(s.Layers) * int64(s.Width) * int64(s.Format.bytes)
}

// MostPages returns how many pages fit in that many bytes, and in what a program can address.
func (s Shape) MostPages(bytes int64) int {
	const addressable = min(1<<40, math.MaxInt/2+1)
	mostBlocks := int64(math.MaxInt32 / Rows)
	return int(min(min(bytes, addressable)/s.PageBytes(), mostBlocks/int64(2*s.Layers)))
}

// A Store holds the keys and values of numbered pages. Only the pages that have been written take memory.
type Store interface {
	// Begin makes the pages of a batch usable, until the next call.
	Begin(batch []nn.Sequence) error
	// Put sets a token's keys and values. Calls for different tokens may be concurrent.
	Put(layer int, page int32, row int, keys, values []float32)
	// Attend is nn.AttentionBatch on one layer.
	Attend(pool *nn.Pool, layer int, dst, queries hilo.Matrix[float32], batch []nn.Sequence, o nn.AttentionOptions)
	// Close gives the memory back.
	Close() error
}

// NewStore sets addresses aside for that many pages, which must be from 1 to what [Shape.MostPages] allows.
func NewStore(s Shape, pages int) (Store, error) {
	size := pages * int(s.PageBytes())
	memory, err := reserve(size)
	if err != nil {
		return nil, fmt.Errorf("reserving %d bytes for the cache: %w", size, err)
	}
	return s.Format.open(layout{s, memory}), nil
}

// In memory, a page is a block of Rows keys and a block of Rows values for each layer in turn.
// So the pages in use are one stretch, which grows at its end and never moves.
type layout struct {
	Shape
	memory *region
}

type store[W nn.Weight] struct {
	layout
	data []W

	// Attend's batch, with each page numbered by its first block.
	batch  []nn.Sequence
	blocks []int32
}

func (s *store[W]) Begin(batch []nn.Sequence) error {
	last := int32(0)
	for _, sequence := range batch {
		for _, page := range sequence.Pages {
			last = max(last, page)
		}
	}
	size := (int(last) + 1) * int(s.PageBytes())
	bytes, err := s.memory.grow(size)
	if err != nil {
		return fmt.Errorf("growing the cache to %d bytes: %w", size, err)
	}
	s.data = hilo.View[W](bytes)
	return nil
}

// from returns all rows from the first page's block of that number on.
func (s *store[W]) from(block int) hilo.Matrix[W] {
	rows := len(s.data)/s.Width - (2*s.Layers-1)*Rows
	return hilo.Matrix[W]{Rows: rows, Cols: s.Width, Data: s.data[block*Rows*s.Width:]}
}

func (s *store[W]) Put(layer int, page int32, row int, keys, values []float32) {
	at := ((int(page)*s.Layers+layer)*2*Rows + row) * s.Width
	hilo.Convert(s.data[at:][:s.Width], keys)
	hilo.Convert(s.data[at+Rows*s.Width:][:s.Width], values)
}

func (s *store[W]) Attend(pool *nn.Pool, layer int, dst, queries hilo.Matrix[float32], batch []nn.Sequence, o nn.AttentionOptions) {
	s.batch, s.blocks = append(s.batch[:0], batch...), s.blocks[:0]
	for i, sequence := range batch {
		start := len(s.blocks)
		for _, page := range sequence.Pages {
			s.blocks = append(s.blocks, page*int32(2*s.Layers))
		}
		s.batch[i].Pages = s.blocks[start:]
	}
	nn.AttentionBatch(pool, dst, queries, s.from(2*layer), s.from(2*layer+1), Rows, s.batch, o)
}

func (s *store[W]) Close() error {
	s.data = nil
	return s.memory.release()
}

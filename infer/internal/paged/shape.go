// Package paged keeps what a decoder remembers of its texts: keys and values in pages, which texts with a common
// prefix share, and the states of recurrent layers. A [Book] says whose each page and state is, and a [Store]
// holds what is in them.
//
// The idea is from Kwon et al., "Efficient Memory Management for Large Language Model Serving with PagedAttention".
package paged

import "math"

const (
	// Rows is the number of tokens in a page. Attention takes keys 16 at a time, so smaller pages would slow it down.
	Rows = 16
	// StepTokens is the most tokens that a text may add in one step.
	StepTokens = 256
)

// PagesFor returns how many pages that many tokens take.
func PagesFor(tokens int) int { return (tokens + Rows - 1) / Rows }

// A Kind says what a layer remembers of a text.
type Kind uint8

// The kinds of layer.
const (
	Full      Kind = iota // every token's keys and values
	Sliding               // those of the last Shape.Window tokens
	Recurrent             // a state of a fixed size

	kinds = 3
)

// A Shape is what a model needs a store to hold.
type Shape struct {
	Format Format
	Layers []Kind
	Width  int // the number of keys, and of values, that a token has in a full or sliding layer
	Window int // how many tokens a query sees in a sliding layer, its own among them
	State  int // the number of float32s in one recurrent layer's state
}

// slotBytes returns the size of the unit in which each kind's memory is handed out: a page of all full layers,
// a page of all sliding layers, and the state of all recurrent layers. It is 0 for a kind that the model lacks.
func (s Shape) slotBytes() (bytes [kinds]int64) {
	for _, kind := range s.Layers {
		if kind == Recurrent {
			bytes[kind] += 4 * int64(s.stateStride())
		} else {
			bytes[kind] += 2 * Rows * int64(s.rowStride()) * int64(s.Format.bytes)
		}
	}
	return bytes
}

// rowStride is the elements from one token's keys to the next's. Attention reads a page's rows side by side, and
// rows that are a multiple of 2 KiB apart would compete for one or two sets of the first cache. Those get a line more.
func (s Shape) rowStride() int {
	const crowding, cacheLine = 2 << 10, 64
	if s.Width%(crowding/s.Format.bytes) == 0 {
		return s.Width + cacheLine/s.Format.bytes
	}
	return s.Width
}

// stateStride starts each layer's state on a cache line.
func (s Shape) stateStride() int { return (s.State + 15) &^ 15 }

// windowStart returns the first page that the token at a position sees in a sliding layer.
func (s Shape) windowStart(position int) int { return max(position-s.Window+1, 0) / Rows }

// mostSliding returns how many sliding pages a text holds at most: those of its trail, its window and a step.
func (s Shape) mostSliding() int {
	return trailPages + PagesFor(s.Window-1) + PagesFor(Rows-1+StepTokens)
}

// TextBytes returns the memory that a text of that many tokens needs.
func (s Shape) TextBytes(tokens int) int64 {
	const beyondAnyMemory = 1 << 53
	size, pages := s.slotBytes(), PagesFor(tokens)
	full := float64(size[Full]) * float64(pages)
	sliding := float64(size[Sliding]) * float64(min(pages, s.mostSliding()))
	return int64(min(full+sliding+float64(size[Recurrent]), beyondAnyMemory))
}

// StateBytes returns the memory of one text's recurrent layers, or of a snapshot of them.
func (s Shape) StateBytes() int64 { return s.slotBytes()[Recurrent] }

// MostTokens returns the length of the longest text that fits in that many bytes, or math.MaxInt if any does.
func (s Shape) MostTokens(bytes int64) int {
	size := s.slotBytes()
	bytes -= size[Recurrent]
	if bytes < 0 {
		return 0
	}
	window := int64(s.mostSliding())
	switch {
	case size[Sliding] > 0 && bytes/(size[Full]+size[Sliding]) < window:
		return int(bytes/(size[Full]+size[Sliding])) * Rows
	case size[Full] > 0:
		return int(min((bytes-window*size[Sliding])/size[Full], math.MaxInt/Rows)) * Rows
	}
	return math.MaxInt
}

// MostBytes returns the largest budget that a program can address.
func (s Shape) MostBytes() int64 {
	const addressable = min(1<<40, math.MaxInt/2+1)
	regions := int64(0) // Each kind sets addresses aside for the whole budget.
	for _, size := range s.slotBytes() {
		regions += min(size, 1)
	}
	most := addressable / max(regions, 1)
	if s.Width > 0 {
		most = min(most, math.MaxInt32*int64(s.rowStride())*int64(s.Format.bytes)) // A row's number is an int32.
	}
	return most
}

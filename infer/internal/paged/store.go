package paged

import (
	"errors"
	"fmt"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/nn"
)

// A Store holds the pages and the states. Only those that have been written take memory.
//
// Put, Attend and State are for the model, during the step that [Book.Begin] has begun.
// They take the model's own numbers for its layers.
type Store struct {
	shape     Shape
	budget    int64
	slotBytes [kinds]int64
	layers    [kinds]int     // how many there are of each kind
	rank      []int          // for each layer, how many of its kind come before it
	regions   [kinds]*region // nil for a kind that the model lacks
	data      [kinds][]byte  // the usable start of each region

	// The current step.
	paged   [Recurrent]stepPages
	guesses []int   // for each span
	states  []int32 // for each span, the index of its slot
}

// stepPages says where a step's pages of one kind are.
//
// In memory, a page is a block of Rows keys and a block of Rows values for each layer of its kind in turn.
// So the pages are one stretch, which grows at its end and never moves. A row has one token's keys, or its values.
type stepPages struct {
	batch  []nn.Sequence // for each span, with each page numbered by its first block
	blocks []int32       // the memory of those lists
	rows   []int         // for each token, the row of its keys in the first layer
}

// NewStore sets addresses aside for a budget in bytes, which must be from s.TextBytes(1) to s.MostBytes().
func NewStore(s Shape, budget int64) (*Store, error) {
	store := &Store{shape: s, budget: budget, slotBytes: s.slotBytes()}
	for _, kind := range s.Layers {
		store.rank = append(store.rank, store.layers[kind])
		store.layers[kind]++
	}
	for kind, size := range store.slotBytes {
		if size == 0 {
			continue
		}
		memory, err := reserve(int(budget / size * size))
		if err != nil {
			return nil, errors.Join(fmt.Errorf("reserving %d bytes for the cache: %w", budget, err), store.Close())
		}
		store.regions[kind] = memory
	}
	return store, nil
}

// Put sets the keys and values of the token in that row of the step. Calls for different rows may be concurrent.
func (s *Store) Put(layer, row int, keys, values []float32) {
	kind, width, stride := s.shape.Layers[layer], s.shape.Width, s.shape.rowStride()
	at := (s.paged[kind].rows[row] + 2*s.rank[layer]*Rows) * stride
	s.shape.Format.put(s.data[kind], at, keys[:width])
	s.shape.Format.put(s.data[kind], at+Rows*stride, values[:width])
}

// Attend is causal attention in one layer, within the window if that is a sliding one. It sets o.Causal and o.Window itself.
// queries has rows for the last counts[i] tokens of each part i.
func (s *Store) Attend(pool *nn.Pool, layer int, dst, queries hilo.Matrix[float32], counts []int, o nn.AttentionOptions) {
	kind := s.shape.Layers[layer]
	o.Causal, o.Window = true, 0
	if kind == Sliding {
		o.Window = s.shape.Window
	}
	batch := s.paged[kind].batch
	for i, guesses := range s.guesses {
		batch[i].Queries = counts[0] + guesses // One sequence reads the keys once for all.
		counts = counts[1+guesses:]
	}
	from := layerPages{data: s.data[kind], width: s.shape.Width, stride: s.shape.rowStride(), layers: s.layers[kind], rank: s.rank[layer]}
	s.shape.Format.attend(pool, dst, queries, from, batch, o)
}

// State returns a recurrent layer's state for a part of the step, which the model updates in place by all of the part's tokens.
// It is zeros at the start of a text. Calls may be concurrent.
func (s *Store) State(layer, part int) []float32 {
	state := hilo.View[float32](s.bytesOf(Recurrent, s.states[part]))
	return state[s.rank[layer]*s.shape.stateStride():][:s.shape.State:s.shape.State]
}

// Close gives the memory back.
func (s *Store) Close() (err error) {
	for _, memory := range s.regions {
		if memory != nil {
			err = errors.Join(err, memory.release())
		}
	}
	s.regions, s.data = [kinds]*region{}, [kinds][]byte{}
	return err
}

func (s *Store) bytesOf(kind Kind, index int32) []byte {
	size := int(s.slotBytes[kind])
	return s.data[kind][int(index)*size:][:size]
}

// grow makes that many slots of a kind usable.
func (s *Store) grow(kind Kind, slots int) error {
	size := slots * int(s.slotBytes[kind])
	if size <= len(s.data[kind]) {
		return nil
	}
	data, err := s.regions[kind].grow(size)
	if err != nil {
		return fmt.Errorf("growing the cache to %d bytes: %w", size, err)
	}
	s.data[kind] = data
	return nil
}

// vacate gives a slot's memory back to the system.
func (s *Store) vacate(place *slot) error {
	size := int(s.slotBytes[place.kind])
	start := int(place.index) * size
	if err := s.regions[place.kind].discard(start, start+size); err != nil {
		return fmt.Errorf("giving back a part of the cache: %w", err)
	}
	return nil
}

func (s *Store) begin(spans []Span) {
	s.guesses = s.guesses[:0]
	for _, span := range spans {
		s.guesses = append(s.guesses, span.Guesses)
	}
	for kind := range Recurrent {
		if s.layers[kind] > 0 {
			s.paged[kind].set(spans, kind, 2*s.layers[kind])
		}
	}
	if s.slotBytes[Recurrent] == 0 {
		return
	}
	s.states = s.states[:0]
	for _, span := range spans {
		t := span.Table
		s.states = append(s.states, t.state.index)
		state := s.bytesOf(Recurrent, t.state.index)
		if t.source != nil {
			copy(state, s.bytesOf(Recurrent, t.source.index))
		} else if t.Filled == 0 {
			clear(state)
		}
	}
}

func (p *stepPages) set(spans []Span, kind Kind, blocksInPage int) {
	p.batch, p.blocks, p.rows = p.batch[:0], p.blocks[:0], p.rows[:0]
	for _, span := range spans {
		start, end := len(p.blocks), span.Table.Filled+span.Count+span.Guesses
		for _, page := range span.Table.pages[kind][:PagesFor(end)] {
			block := int32(-1)
			if page != nil {
				block = page.index * int32(blocksInPage)
			}
			p.blocks = append(p.blocks, block)
		}
		blocks := p.blocks[start:]
		p.batch = append(p.batch, nn.Sequence{Keys: end, Pages: blocks})
		for position := span.Table.Filled; position < end; position++ {
			p.rows = append(p.rows, int(blocks[position/Rows])*Rows+position%Rows)
		}
	}
}

package nn

import (
	"cmp"
	"slices"
	"unsafe"

	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/internal/race"
	"github.com/hilo/hilo/internal/recurrent"
)

// A Recurrence is one sequence of a batch in [GatedDeltaRule] or [CausalConvolve]. It owns the next Rows rows
// of the matrices, a row for each token. State is what it remembers of earlier tokens, and the call updates it.
//
// A new sequence's State is all zeros, and a copy of a State continues as the original would. It is fastest if it starts on a cache line.
type Recurrence struct {
	Rows  int
	State []float32
}

// checkRecurrences panics unless the batch has that many rows, and states of that size which share no memory with the operands.
func checkRecurrences(function string, batch []Recurrence, rows, size int, operands ...check.Region) []recurrent.Sequence {
	left := rows
	for i, r := range batch {
		if r.Rows < 0 || r.Rows > left {
			panic(check.Message(function, "batch[", i, "] has ", r.Rows, " rows, but ", left, " of dst's ", rows, " are left"))
		}
		if len(r.State) != size {
			panic(check.Message(function, "batch[", i, "] has a State of ", len(r.State), " elements, but needs ", size))
		}
		check.Slice("a State", r.State).Apart(function, operands...)
		race.Write(r.State)
		left -= r.Rows
	}
	if left > 0 {
		panic(check.Message(function, "the batch's Rows add up to ", rows-left, " but dst has ", rows))
	}
	if len(batch) > 1 && size > 0 {
		checkStatesApart(function, batch)
	}
	return unsafe.Slice((*recurrent.Sequence)(unsafe.SliceData(batch)), len(batch))
}

// checkStatesApart sorts the states by address, since comparing every pair would be slow for a large batch.
func checkStatesApart(function string, batch []Recurrence) {
	type sorting struct{}
	type place struct {
		address uintptr
		index   int
	}
	w, leased := pool.Lease(&sorting{})
	defer pool.GiveBack(w, leased)
	w.Reserve(layout.Room[place](len(batch)))
	scratch := w.Memory
	places := layout.CarveAs[place](&scratch, len(batch))
	for i, r := range batch {
		places[i] = place{uintptr(unsafe.Pointer(&r.State[0])), i}
	}
	slices.SortFunc(places, func(a, b place) int { return cmp.Compare(a.address, b.address) })
	for i := range places[1:] {
		a, b := places[i].index, places[i+1].index
		if check.Meet(batch[a].State, batch[b].State) {
			panic(check.Message(function, "the States of batch[", min(a, b), "] and batch[", max(a, b), "] overlap"))
		}
	}
}

package attention

import (
	"math"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pass"
	"github.com/hilo/hilo/internal/scalar"
)

// A keyStep takes a task's rows through one block of keys. That has three parts: score the keys against the queries, turn
// the scores into weights, and add up the weighted values. This file has the middle part, and mask.go its masks.
// The other two are matrix products: prompt.go has them for many rows, and decode.go for a few, with the same bits.
type keyStep[W Weight] struct {
	taskRows[W]
	firstKey int
	from, to int // the block's keys that any of the rows sees

	reachStart, reachEnd int // see Options.reach

	scaledQueries  []float32
	queryStride    int
	scores, chains []float32 // Rows of scores are keyBlock apart. A chain is a row's sum of values in the block.
	states, maxima []float32
	joinedMasks    []float32
	cacheRows      []int // of the block's keys and those to prefetch. A key that isn't seen has the nearest one's that is.
	places         []int // each row's query and head, since dividing for them is slow

	packing[W]
	keyRows, valueRows rowLists
	prefetching        bool // The task is past its first sweep.
	stage, widened     []float32
}

// weighedRows is the most rows in one step of the softmax.
const weighedRows = 2 * layout.TileRows

// stepElements is the scratch that both kinds of step need.
func (r *taskRows[W]) stepElements() int {
	return keyBlock + 4*keyBlock + 4*layout.RoundUp(r.count, layout.Panel)
}

func (s *keyStep[W]) start(scratch []float32) {
	s.reachStart, s.reachEnd = s.reach(s.Sequence)
	s.joinedMasks, s.cacheRows = layout.Carve(&scratch, keyBlock), carveInts(&scratch, 2*keyBlock)
	s.places = carveInts(&scratch, 2*layout.RoundUp(s.count, layout.Panel))
	if s.isDirect() {
		s.startDirect(scratch)
	} else {
		s.startPacked(scratch)
	}
	var scales [tallestStack]float32
	scalar.Fill(scales[:min(s.count, tallestStack)], s.Scale)
	s.eachStack(func(k stack) { s.takeQueries(&k, scales[:k.count]) })
}

// takeQueries scales a stack's queries into scratch, and notes their places.
func (s *keyStep[W]) takeQueries(k *stack, scales []float32) {
	for j := range k.count {
		i := k.first + j*k.step
		s.places[2*i], s.places[2*i+1] = k.place(j)
	}
	q, scaled := s.Q.Data[(s.firstRow+k.query)*s.Q.Stride+k.head*s.dim:], s.scaledQueries[k.first*s.queryStride:]
	for d := 0; d < s.dim; d += widestCall {
		scaleRows(scales, scaled[d:], q[d:], min(widestCall, s.dim-d), k.step*s.queryStride, k.stride(&s.Q, s.dim))
	}
}

func carveInts(scratch *[]float32, n int) []int {
	return hilo.View[int](layout.Carve(scratch, 2*n))[:n]
}

func (s *keyStep[W]) startRun(state []float32) {
	s.states, s.maxima = layout.Carve(&state, s.count*s.stateSize), state[:s.count]
	scalar.Clear(s.states)
	scalar.Fill(s.maxima, minusInf())
}

// attendRun sets the rows' states to what one run of keys gives.
func (s *keyStep[W]) attendRun(run int, state []float32) {
	s.startRun(state)
	stop := min(s.spanEnd, (run+1)*keyRun)
	for key := max(run*keyRun, s.spanStart/keyBlock*keyBlock); key < stop; key += keyBlock {
		switch {
		case !s.enterBlock(key):
		case s.sharing == sharesKeys:
			s.addRecord()
		case s.isDirect():
			s.attendDirectly()
		default:
			for head := range s.heads {
				s.attendPacked(head)
			}
		}
	}
}

// enterBlock turns to the block that starts at a key, and reports whether the rows see any of it.
func (s *keyStep[W]) enterBlock(key int) bool {
	s.firstKey, s.from, s.to = key, max(s.spanStart-key, 0), min(s.spanEnd-key, keyBlock)
	if s.Masked {
		from, to := s.unmasked(s.patch(), key/keyBlock)
		s.from, s.to = max(s.from, from), min(s.to, to)
	}
	if s.from >= s.to {
		return false
	}
	s.locate(min(s.spanEnd-key, len(s.cacheRows)))
	return true
}

// locate fills cacheRows, given the end of the keys that are seen.
func (s *keyStep[W]) locate(end int) {
	for j := s.from; j < end; {
		cacheRow, stop := s.firstKey+j, end
		if s.PageRows > 0 {
			page, within := cacheRow/s.PageRows, cacheRow%s.PageRows
			cacheRow, stop = int(s.Pages[page])*s.PageRows+within, j+min(end-j, s.PageRows-within)
		}
		for rows, i := s.cacheRows[j:stop], 0; i < len(rows); i++ {
			rows[i] = cacheRow + i
		}
		j = stop
	}
	start, stop := wholeCalls(s.from, end)
	scalar.Fill(s.cacheRows[start:s.from], s.cacheRows[s.from])
	scalar.Fill(s.cacheRows[end:min(stop+longestSweep, len(s.cacheRows))], s.cacheRows[end-1])
}

// place returns the query and the head of row i.
func (s *keyStep[W]) place(i int) (query, head int) { return s.places[2*i], s.places[2*i+1] }

// capScores applies Softcap to the keys from start to stop of that many rows.
func (s *keyStep[W]) capScores(scores []float32, rows, start, stop int) {
	if stop-start == keyBlock {
		rows, stop = 1, rows*keyBlock
	}
	for i := 0; i < rows && s.Softcap > 0; i++ {
		softcap(scores[i*keyBlock+start:i*keyBlock+stop], scores[i*keyBlock+start:i*keyBlock+stop], s.Softcap)
	}
}

// weigh turns the scores of the rows from first to end into weights relative to each row's running maximum.
func (s *keyStep[W]) weigh(first, end int, scores []float32, width int) {
	var centers, factors [weighedRows]float32
	maxima := s.maxima[first:end]
	hilo.RowFMax(centers[:len(maxima)], hilo.Matrix[float32]{Rows: len(maxima), Cols: width, Stride: keyBlock, Data: scores})
	raiseMaxima(maxima, centers[:], factors[:])
	states := s.states[first*s.stateSize:]
	if s.valueDim <= layout.Piece {
		weigh(centers[:len(maxima)], factors[:], scores, states, width, keyBlock, s.stateSize)
	} else { // Go can be preempted, and packing such a head takes far longer.
		scalar.Weigh(centers[:len(maxima)], factors[:], scores, states, width, keyBlock, s.stateSize)
	}
}

// addChain adds a block's sum of values to row i's state.
func (s *keyStep[W]) addChain(i int, chain []float32) {
	sums := s.states[i*s.stateSize+layout.Panel:][:s.stateSize-layout.Panel]
	for d := 0; d < len(sums); d += layout.Piece {
		pass.AddRows(sums[d:min(d+layout.Piece, len(sums))], chain[d:], 1, 0)
	}
}

func allFinite(x []float32) bool { return hilo.ReduceAbsMax(x) <= math.MaxFloat32 }

func wholePanels(from, to int) (start, stop int) {
	return from / layout.Panel * layout.Panel, layout.RoundUp(to, layout.Panel)
}

package recurrent

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/dense"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/internal/scalar"
)

// The gated delta rule keeps a matrix for each head, with a row for each element of a key and a column for each of a value.
// Its columns are independent, so it is stored in strips of 32, each of which stays in the first cache while tokens pass over it.
// A token's query reads the old state along with its key, and the dot product of the two accounts for what the token adds.
// So one walk down a strip can update it for one token and read for the next: in a prompt the same strip, and in a step the following.
//
// The decay would cost a multiplication for each element. So a strip is stored divided by a scale, and a token decays only that.
// The elements are multiplied when the scale gets too small. Tiny ones are rounded to zero there, before they can become subnormal.
// The scale is part of the state, so it doesn't matter where a call ends. In a state of zeros it is 0, which the first token resets.

const (
	stripHeader   = layout.CacheLine / 4 // holds the scale
	smallestScale = 0x1p-40
	smallestDecay = 0x1p-64 // Less counts as zero, so that its product with a scale is a normal number.

	mostTokens      = 64      // that go over a strip in one call
	mostKeyElements = 1 << 13 // in those tokens together, which bounds the call to about 40 µs
)

// StateSize is the length of a state. It reports false if that overflows. No size is negative.
func StateSize(heads, keyDim, valueDim int) (size int, ok bool) {
	const largest = int(^uint(0) >> 1)
	if keyDim > largest/(2*scalar.StripColumns) || valueDim > largest/2 {
		return 0, false
	}
	size = stripSize(keyDim)
	for _, factor := range []int{layout.CeilDiv(valueDim, scalar.StripColumns), heads} {
		if factor > 0 && size > largest/factor {
			return 0, false
		}
		size *= factor
	}
	return size, true
}

func stripRows(keyDim int) int { return layout.RoundUp(keyDim, scalar.StripRowGroup) }
func stripSize(keyDim int) int { return stripHeader + stripRows(keyDim)*scalar.StripColumns }

// A DeltaRule has checked arguments, with explicit strides, and at least one result.
type DeltaRule struct {
	Dst, Q, K, V, Decay, Beta hilo.Matrix[float32]
	Batch                     []Sequence
	Heads, KeyHeads           int
	Scale, Eps                float32 // An Eps of 0 leaves keys and queries as they are.

	split
	keyDim, valueDim int
	strips           int // in a head
	stripsInPart     int
	pitch            int // of a key or a query in scratch memory
	chunk            int // tokens
}

// Compute applies the rule.
func (d *DeltaRule) Compute(p *pool.Pool) {
	d.keyDim, d.valueDim = d.K.Cols/d.KeyHeads, d.V.Cols/d.Heads
	d.strips = layout.CeilDiv(d.valueDim, scalar.StripColumns)
	d.pitch = layout.RoundUp(max(d.keyDim, 1), layout.Panel)
	d.chunk = min(max(mostKeyElements/d.pitch, 1), mostTokens, d.Dst.Rows)

	const workPerToken, workPerVisit = 3, 8 // for each element of a state. A visit may fetch it from memory.
	elements := float64(d.Heads) * float64(d.strips) * float64(stripSize(d.keyDim))
	team := p.Begin(elements * (workPerToken*float64(d.Dst.Rows) + workPerVisit*float64(len(d.Batch))))
	defer team.End()
	tasks := team.Tasks(4)
	d.stripsInPart = 1
	if d.Heads >= 4*team.Workers() || d.Heads%team.Workers() == 0 { // Then whole heads are fair, and no keys are prepared twice.
		d.stripsInPart = d.strips
	}
	d.split = newSplit(d.Batch, d.Heads*d.strips/d.stripsInPart, tasks)
	scratch := d.chunk*(2*d.pitch+scalar.StripColumns+1) + 2*scalar.StripColumns + layout.Room[scalar.DeltaGates](d.chunk)
	pool.Execute(team, d, d.tasks(), scratch)
}

// A deltaTask has the memory of one task.
type deltaTask struct {
	*DeltaRule
	strip    scalar.DeltaStrip
	row      int       // of the strip's first token
	staged   []float32 // the values and results of a strip that isn't full
	overlaps []float32 // each token's dot product of its key and its query
}

// Run takes a range of strips through each of its sequences.
func (d *DeltaRule) Run(task, _ int, scratch []float32) {
	t := deltaTask{DeltaRule: d, strip: scalar.DeltaStrip{Rows: stripRows(d.keyDim), Pitch: d.pitch}}
	t.strip.Keys = layout.Carve(&scratch, d.chunk*2*d.pitch)
	t.strip.Gates = layout.CarveAs[scalar.DeltaGates](&scratch, d.chunk)
	t.strip.Reads = layout.Carve(&scratch, 2*scalar.StripColumns)
	t.staged, t.overlaps = layout.Carve(&scratch, d.chunk*scalar.StripColumns), layout.Carve(&scratch, d.chunk)
	first, end := d.partsOf(task)
	for row, sequence := range d.sequencesOf(task) {
		for done := 0; done < sequence.Rows; done += d.chunk {
			t.row, t.strip.Tokens = row+done, min(d.chunk, sequence.Rows-done)
			t.runStrips(sequence.State, first*d.stripsInPart, end*d.stripsInPart)
		}
	}
}

// runStrips takes a chunk of tokens over the strips from first to end.
func (t *deltaTask) runStrips(state []float32, first, end int) {
	size, group := stripSize(t.keyDim), t.Heads/t.KeyHeads
	for head := first / t.strips; head*t.strips < end; head++ {
		start := max(first, head*t.strips)
		if start == first || head%group == 0 {
			t.prepareKeys(head / group)
		}
		scale := t.prepareGates(head, state[start*size])
		for i := start; i < min(end, (head+1)*t.strips); i++ {
			strip, column := state[i*size:][:size], (i-head*t.strips)*scalar.StripColumns
			strip[0] = scale
			t.lookAhead(state[:end*size], i, i+1 < (head/group+1)*group*t.strips)
			t.runColumns(strip[stripHeader:], head*t.valueDim+column, min(scalar.StripColumns, t.valueDim-column))
		}
	}
}

// lookAhead tells the kernel what follows strip i in the task's part of a state.
func (t *deltaTask) lookAhead(state []float32, i int, nextHasSameKeys bool) {
	const distance = 2048 // of a prefetch from its read
	s, size := &t.strip, stripSize(t.keyDim)
	s.IsRead = s.ReadsAhead
	s.ReadsAhead = nextHasSameKeys && (i+1)*size < len(state)
	if s.ReadsAhead {
		s.Following = state[(i+1)*size+stripHeader:]
	}
	s.Prefetch = state[min(i*size+distance, len(state)-size):]
	s.FollowingPrefetch = state[min((i+1)*size+distance, len(state)-size):]
}

// runColumns runs one strip, which has that many of v's columns.
func (t *deltaTask) runColumns(strip []float32, column, width int) {
	s := &t.strip
	if width == scalar.StripColumns {
		s.Values, s.ValueStride = t.V.Data[t.row*t.V.Stride+column:], t.V.Stride
		s.Results, s.ResultStride = t.Dst.Data[t.row*t.Dst.Stride+column:], t.Dst.Stride
		runAnyStrip(strip, s)
		return
	}
	clear(t.staged[:s.Tokens*scalar.StripColumns])
	for i := range s.Tokens {
		copy(t.staged[i*scalar.StripColumns:], dense.Row(&t.V, t.row+i)[column:][:width])
	}
	s.Values, s.ValueStride = t.staged, scalar.StripColumns
	s.Results, s.ResultStride = t.staged, scalar.StripColumns
	runAnyStrip(strip, s)
	for i := range s.Tokens {
		copy(dense.Row(&t.Dst, t.row+i)[column:][:width], t.staged[i*scalar.StripColumns:])
	}
}

func runAnyStrip(strip []float32, s *scalar.DeltaStrip) {
	if s.Rows > longestChain {
		scalar.RunStrip(strip, s)
	} else {
		runStrip(strip, s)
	}
}

// prepareKeys copies one head's keys and queries to where they are close together, and normalizes them if that is wanted.
func (t *deltaTask) prepareKeys(keyHead int) {
	s := &t.strip
	for i := range s.Tokens {
		for j, m := range [...]*hilo.Matrix[float32]{&t.K, &t.Q} {
			padded := s.Keys[(2*i+j)*t.pitch:][:t.pitch]
			scalar.Copy(padded[:t.keyDim], dense.Row(m, t.row+i)[keyHead*t.keyDim:])
			clear(padded[t.keyDim:])
		}
	}
	if t.pitch > longestChain {
		scalar.PairKeys(t.overlaps[:s.Tokens], s.Keys, t.pitch, t.Eps, t.Eps > 0)
	} else {
		pairKeys(t.overlaps[:s.Tokens], s.Keys, t.pitch, t.Eps, t.Eps > 0)
	}
}

// prepareGates follows one head's scale through the tokens, and returns where it ends.
func (t *deltaTask) prepareGates(head int, scale float32) float32 {
	for i := range t.strip.Tokens {
		decay, beta := dense.Row(&t.Decay, t.row+i)[head], dense.Row(&t.Beta, t.row+i)[head]
		if -smallestDecay < decay && decay < smallestDecay {
			decay = 0
		}
		scale *= decay
		gates := scalar.DeltaGates{Decayed: scale, ShowOld: scale * t.Scale}
		if !(smallestScale <= scale && scale <= 1) {
			gates.Rescales, scale = 1, 1
		}
		gates.Write, gates.ShowNew = beta/scale, scale*t.Scale*t.overlaps[i]
		t.strip.Gates[i] = gates
	}
	return scale
}

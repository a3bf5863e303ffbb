// Package mixture runs a mixture of experts.
//
// It sorts the tokens' choices by expert, so that each expert's weights are read once for all its tokens, and cuts them into
// bands of rows. As many bands as fit in scratch memory make a wave, and a wave is two rounds of tasks (rounds.go). The first
// computes the hidden values. In the second, each task owns some columns of the result, and adds every band's share to them in
// turn. So a token's experts are always added in the order of their ids, and no worker waits for another's sums.
package mixture

import (
	"slices"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/activation"
	"github.com/hilo/hilo/internal/dense"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/internal/product"
)

// An Expert is nn.Expert.
type Expert struct{ GateUp, Down *product.Packed }

// Call has the checked arguments of nn.Experts, with explicit strides. Dst has at least one row and column.
type Call struct {
	Dst, X     hilo.Matrix[float32]
	Experts    []Expert
	IDs        hilo.Matrix[uint32]
	Weights    hilo.Matrix[float32]
	Activation activation.Kind
	Accumulate bool
}

const (
	mostChoices = 1 << 15 // that are sorted at one time
	waveSize    = 1 << 19 // float32s of hidden values, which wait in the last cache for the second round
)

// A job is a call, with the memory that later calls reuse.
type job struct {
	Call
	*tables
	clears bool // The wave is the tokens' first, and must ignore what Dst holds.
	// The first round's tasks are in the tables, and these are the second's.
	columns product.Tasks
}

type tables struct {
	// The choices, in order of expert and then of token.
	ends    []int // for each expert
	tokens  []uint32
	factors []float32

	bands  []band // of the wave
	slices []slice
	hidden pool.Scratch
	lone   []float32 // a call's only token, rounded for the first band
}

// A band is some tokens that chose one expert.
type band struct {
	Expert
	tokens  []uint32
	factors []float32
	hidden  product.Left
}

// Compute runs the call.
func (c *Call) Compute(p *pool.Pool) {
	w, j := pool.Lease(&job{Call: *c})
	defer pool.GiveBack(w, j)
	j.tables = pool.Slot[tables](w)
	defer j.endWave()
	together := max(mostChoices/max(c.IDs.Cols, 1), 1)
	for first := 0; first < c.X.Rows; first += together {
		j.take(c, first, first+min(together, c.X.Rows-first))
		j.sortChoices()
		j.runWaves(p, &w.Scratch)
	}
}

// take narrows the job to the call's tokens from first to end.
func (j *job) take(c *Call, first, end int) {
	j.Dst, j.X = rowsOf(c.Dst, first, end), rowsOf(c.X, first, end)
	j.IDs, j.Weights = rowsOf(c.IDs, first, end), rowsOf(c.Weights, first, end)
	j.clears = !c.Accumulate
}

func rowsOf[T any](m hilo.Matrix[T], first, end int) hilo.Matrix[T] {
	m.Rows, m.Data = end-first, m.Data[first*m.Stride:]
	return m
}

func resized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// sortChoices is a counting sort, and so keeps the order of the tokens.
func (j *job) sortChoices() {
	next := resized(j.ends, len(j.Experts))
	clear(next)
	for token := range j.IDs.Rows {
		for _, id := range dense.Row(&j.IDs, token) {
			next[id]++
		}
	}
	total := 0
	for id, count := range next {
		next[id] = total
		total += count
	}
	j.tokens, j.factors = resized(j.tokens, total), resized(j.factors, total)
	for token := range j.IDs.Rows {
		weights := dense.Row(&j.Weights, token)
		for i, id := range dense.Row(&j.IDs, token) {
			j.tokens[next[id]], j.factors[next[id]] = uint32(token), weights[i]
			next[id]++
		}
	}
	j.ends = next
}

func (j *job) runWaves(p *pool.Pool, scratch *pool.Scratch) {
	first, size := 0, 0
	for id, end := range j.ends {
		for first < end {
			e := j.Experts[id]
			next := first + e.bandRows(end-first)
			b := band{Expert: e, tokens: j.tokens[first:next], factors: j.factors[first:next]}
			if size > 0 && size+b.size() > waveSize {
				j.runWave(p, size, scratch)
				size = 0
			}
			j.bands = append(j.bands, b)
			first, size = next, size+b.size()
		}
	}
	j.runWave(p, size, scratch)
}

// bandRows is the height of the next band, for an expert with so many tokens left. They are shared out evenly, since a low band is slow.
func (e Expert) bandRows(left int) int {
	if left == 1 {
		return 1
	}
	grain := e.GateUp.PartGrain()
	bands := layout.CeilDiv(left, min(grain.Tallest, e.Down.PartGrain().Tallest))
	return layout.CeilDiv(left, bands)
}

// hiddenStride is an odd number of cache lines, so that the rows don't crowd one set.
func (b *band) hiddenStride() int {
	return (layout.CeilDiv(b.Down.In, layout.Panel) | 1) * layout.Panel
}

// size is the float32s that hold the band's hidden values.
func (b *band) size() int { return len(b.tokens)*b.hiddenStride() + b.Down.RoundedSize(len(b.tokens)) }

func (j *job) runWave(p *pool.Pool, size int, scratch *pool.Scratch) {
	j.hidden.Reserve(size)
	free := j.hidden.Memory
	var hiddenWork, outputWork float64
	for i := range j.bands {
		b := &j.bands[i]
		rows, stride := len(b.tokens), b.hiddenStride()
		b.hidden.X = hilo.Matrix[float32]{Rows: rows, Cols: b.Down.In, Stride: stride, Data: layout.Carve(&free, rows*stride)}
		b.hidden.Rounded = layout.Carve(&free, b.Down.RoundedSize(rows))
		hiddenWork += b.GateUp.Work(rows)
		outputWork += b.Down.Work(rows)
	}
	team := p.Begin(hiddenWork + outputWork)
	defer team.End()
	(*hiddenRound)(j).compute(team, hiddenWork, scratch)
	(*outputRound)(j).compute(team, scratch)
	j.clears = false
	j.endWave()
}

// endWave also lets the experts' weights be collected.
func (t *tables) endWave() {
	clear(t.bands)
	t.bands = t.bands[:0]
	t.hidden.Release()
}

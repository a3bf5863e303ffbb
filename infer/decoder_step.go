package infer

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/infer/internal/garbage"
	"github.com/hilo/hilo/infer/internal/paged"
	"github.com/hilo/hilo/infer/internal/schedule"
	"github.com/hilo/hilo/nn"
)

// A step takes one batch through a decoder. The batch has some tokens of each of several texts, and the step
// knows which row belongs where, so that the model's layers don't have to. One step serves every batch in turn.
type step struct {
	model *decoder
	cache *paged.Store
	pool  *nn.Pool

	parts     []schedule.Part
	abandoned func() bool
	queries   []int       // for each part, how many of its last tokens have a row
	tokens    []stepToken // for each row
	dropped   bool        // Only the rows whose logits are wanted are left.
	layer     int
	residual  *residual

	x, normed activations
	angles    []struct{ cos, sin activations } // for each of the model's rotations
	logits    activations
	chosen    hilo.Matrix[uint32] // each row's experts
	states    []nn.Recurrence

	// Each sublayer uses these as it likes. narrow may share its memory with normed.
	wide, narrow, update stepRows

	rowFunc rowFunc
	doRows  func(worker, lo, hi int) // A closure allocates, so this is built once.
}

type stepToken struct{ id, position int }

// A rowFunc does the work between two products for one token.
type rowFunc func(s *step, row int)

func newStep(m *decoder, cache *paged.Store, pool *nn.Pool) *step {
	s := &step{model: m, cache: cache, pool: pool}
	s.doRows = func(_, lo, hi int) {
		for row := lo; row < hi; row++ {
			s.rowFunc(s, row)
		}
	}
	s.narrow.view(0, max(m.width, m.heads*m.headDim))
	s.wide.view(0, max(2*m.innerWidth, (m.heads+2*m.kvHeads)*m.headDim))
	s.x, s.normed = new(stepRows).view(0, m.width), s.narrow.view(0, m.width)
	s.angles = make([]struct{ cos, sin activations }, len(m.rotations))
	for i := range s.angles {
		s.angles[i].cos = new(stepRows).view(schedule.StepTokens, m.rotaryDim/2)
		s.angles[i].sin = new(stepRows).view(schedule.StepTokens, m.rotaryDim/2)
	}
	return s
}

// stepRows is memory with a row for each token of a step. It has the shape that was last asked for.
type stepRows struct{ activations }

// view loses the content if the rows have to grow.
func (r *stepRows) view(rows, cols int) activations {
	if cols > r.Stride {
		// Rows that start an odd number of cache lines apart don't compete for the same sets.
		const line = 16
		r.Stride = ((cols+line-1)/line | 1) * line
		r.Data = make([]float32, schedule.StepTokens*r.Stride)
	}
	r.Rows, r.Cols = rows, cols
	return r.activations
}

// eachRow shares the rows among the workers.
func (s *step) eachRow(do rowFunc) {
	const grain = 8
	s.rowFunc = do
	s.pool.For(s.x.Rows, grain, s.doRows)
}

// run is a schedule.Model.
func (s *step) run(parts []schedule.Part, abandoned func() bool) error {
	garbage.Limit()
	s.parts, s.abandoned, s.dropped = parts, abandoned, false
	s.queries, s.tokens = s.queries[:0], s.tokens[:0]
	for _, part := range parts {
		s.queries = append(s.queries, len(part.Tokens))
		for i, id := range part.Tokens {
			s.tokens = append(s.tokens, stepToken{id, part.Position + i})
		}
	}
	s.x.Rows, s.normed.Rows = len(s.tokens), len(s.tokens)
	return s.model.forward(s)
}

// dropSpentRows keeps only the rows whose logits are wanted, if this is the last layer: once that has
// cached a row, the row can change nothing. The rows of beside, if it has any, move with those of x.
func (s *step) dropSpentRows(beside activations) {
	if s.layer < len(s.model.blocks)-1 || s.dropped {
		return
	}
	kept, end := 0, 0
	for i, part := range s.parts {
		end += len(part.Tokens)
		s.queries[i] = 0
		if part.Logits == nil {
			continue
		}
		copy(s.x.Row(kept), s.x.Row(end-1))
		if beside.Rows > 0 {
			copy(beside.Row(kept), beside.Row(end-1))
		}
		s.queries[i] = 1
		kept++
	}
	s.x.Rows, s.normed.Rows, s.dropped = kept, kept, true
}

// writeLogits multiplies normed by the output layer, and gives each row to the part that wants it.
func (s *step) writeLogits() {
	rows := s.normed.Rows
	if rows > s.logits.Rows {
		s.logits = newMatrix[float32](min(max(rows, 2*s.logits.Rows), schedule.StepParts), s.model.vocabulary)
	}
	nn.Linear(s.pool, rowsOf(s.logits, 0, rows), s.normed, s.model.output, nn.LinearOptions{})
	row := 0
	for _, part := range s.parts {
		if part.Logits != nil {
			copy(part.Logits, s.logits.Row(row))
			s.model.finishLogits(part.Logits)
			row++
		}
	}
}

package infer

import (
	"github.com/hilo/hilo/infer/internal/garbage"
	"github.com/hilo/hilo/infer/internal/paged"
	"github.com/hilo/hilo/infer/internal/schedule"
	"github.com/hilo/hilo/nn"
)

// A step takes one batch through a decoder. The batch has some tokens of each of several texts, and the step
// knows which row belongs where, so that the model's forward pass doesn't have to. One step serves every batch in turn.
type step struct {
	model *llamaModel
	cache *paged.Store
	pool  *nn.Pool

	parts     []schedule.Part
	abandoned func() bool
	queries   []int       // for each part, how many of its last tokens have a row
	tokens    []stepToken // for each row
	layer     int

	x, normed, qkv, attended, gateUp, gated, cos, sin activations
	logits                                            activations

	embedRows, rotateRows, gateRows func(worker, lo, hi int) // A closure allocates, so these are built once.
}

type stepToken struct{ id, position int }

// stepGrain is how many rows a worker takes at a time between the products.
const stepGrain = 8

func newStep(m *llamaModel, cache *paged.Store, pool *nn.Pool) *step {
	s := &step{model: m, cache: cache, pool: pool}
	s.embedRows, s.rotateRows, s.gateRows = eachRow(s.embedRow), eachRow(s.rotateRow), eachRow(s.gateRow)

	// What is never needed at the same time shares its memory.
	queries, qkv := m.heads*m.headDim, (m.heads+2*m.kvHeads)*m.headDim
	narrow, wide := newStepRows(max(m.width, queries)), newStepRows(max(qkv, 2*m.innerWidth))
	s.x = newStepRows(m.width)
	s.normed, s.attended = colsOf(narrow, 0, m.width), colsOf(narrow, 0, queries)
	s.qkv, s.gateUp, s.gated = colsOf(wide, 0, qkv), colsOf(wide, 0, 2*m.innerWidth), colsOf(wide, 0, m.innerWidth)
	s.cos, s.sin = newStepRows(m.headDim/2), newStepRows(m.headDim/2)
	return s
}

// newStepRows starts the rows an odd number of cache lines apart, so that they don't compete for the same sets.
func newStepRows(cols int) activations {
	const line = 16
	stride := ((cols+line-1)/line | 1) * line
	return colsOf(newMatrix[float32](schedule.StepTokens, stride), 0, cols)
}

func eachRow(do func(row int)) func(worker, lo, hi int) {
	return func(_, lo, hi int) {
		for row := lo; row < hi; row++ {
			do(row)
		}
	}
}

// run is a schedule.Model.
func (s *step) run(parts []schedule.Part, abandoned func() bool) error {
	garbage.Limit()
	s.parts, s.abandoned = parts, abandoned
	s.queries, s.tokens = s.queries[:0], s.tokens[:0]
	for _, part := range parts {
		s.queries = append(s.queries, len(part.Tokens))
		for i, id := range part.Tokens {
			s.tokens = append(s.tokens, stepToken{id, part.Position + i})
		}
	}
	s.setRows(len(s.tokens))
	return s.model.forward(s)
}

func (s *step) setRows(rows int) {
	for _, a := range [...]*activations{&s.x, &s.normed, &s.qkv, &s.attended, &s.gateUp, &s.gated} {
		a.Rows = rows
	}
}

// embed sets x to the tokens' embeddings, and cos and sin to their positions' angles.
func (s *step) embed() { s.pool.For(s.x.Rows, stepGrain, s.embedRows) }

func (s *step) embedRow(row int) {
	s.model.embeddings.Row(s.x.Row(row), s.tokens[row].id)
	nn.RoPEAngles(s.cos.Row(row), s.sin.Row(row), s.tokens[row].position, s.model.frequencies)
}

// rotateAndCache turns the queries and keys in qkv by their positions, and puts the keys and values in the cache.
func (s *step) rotateAndCache(layer int) {
	s.layer = layer
	s.pool.For(s.x.Rows, stepGrain, s.rotateRows)
}

func (s *step) rotateRow(row int) {
	m, qkv := s.model, s.qkv.Row(row)
	keysAt, valuesAt := m.heads*m.headDim, (m.heads+m.kvHeads)*m.headDim
	if m.headNorms {
		queries := activations{Rows: m.heads, Cols: m.headDim, Data: qkv}
		keys := activations{Rows: m.kvHeads, Cols: m.headDim, Data: qkv[keysAt:]}
		m.blocks[s.layer].queryNorm.apply(nil, queries, queries)
		m.blocks[s.layer].keyNorm.apply(nil, keys, keys)
	}
	rotate := nn.RoPE
	if m.isGGUF && m.interleavedInGGUF {
		rotate = nn.RoPEInterleaved
	}
	rotate(qkv[:valuesAt], qkv[:valuesAt], s.cos.Row(row), s.sin.Row(row), m.headDim) // Queries and keys lie side by side.
	s.cache.Put(s.layer, row, qkv[keysAt:valuesAt], qkv[valuesAt:])
}

// keepLastTokens drops every row whose logits nobody wants, and reports whether any is left.
// Once the last layer's keys and values are cached, those rows can change nothing.
func (s *step) keepLastTokens() bool {
	kept, end := 0, 0
	for i, part := range s.parts {
		end += len(part.Tokens)
		s.queries[i] = 0
		if part.Logits != nil {
			copy(s.x.Row(kept), s.x.Row(end-1))
			copy(s.qkv.Row(kept), s.qkv.Row(end-1))
			s.queries[i] = 1
			kept++
		}
	}
	s.setRows(kept)
	return kept > 0
}

// attend sets attended to what each row's queries find in its text, up to its own position.
func (s *step) attend(layer int) {
	o := nn.AttentionOptions{Heads: s.model.heads, KVHeads: s.model.kvHeads}
	s.cache.Attend(s.pool, layer, s.attended, colsOf(s.qkv, 0, s.attended.Cols), s.queries, o)
}

// swiGLU sets gated to silu(gate) * up, from the two halves of gateUp.
func (s *step) swiGLU() { s.pool.For(s.x.Rows, stepGrain, s.gateRows) }

func (s *step) gateRow(row int) {
	gateUp := s.gateUp.Row(row)
	nn.SwiGLU(s.gated.Row(row), gateUp[:s.gated.Cols], gateUp[s.gated.Cols:])
}

// writeLogits multiplies normed by the output layer, and gives each row to the part that wants it.
func (s *step) writeLogits(output *nn.Packed) {
	rows := s.normed.Rows
	if rows > s.logits.Rows {
		s.logits = newMatrix[float32](min(max(rows, 2*s.logits.Rows), schedule.StepParts), s.model.vocabulary)
	}
	nn.Linear(s.pool, rowsOf(s.logits, 0, rows), s.normed, output, nn.LinearOptions{})
	row := 0
	for _, part := range s.parts {
		if part.Logits != nil {
			copy(part.Logits, s.logits.Row(row))
			row++
		}
	}
}

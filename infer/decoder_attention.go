package infer

import (
	"github.com/hilo/hilo/infer/internal/checkpoint"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/vmath"
)

// selfAttention is causal, grouped-query attention with rotary positions, over the whole text or over a window.
type selfAttention struct {
	qkv, out           checkpoint.Linear // Matrices that read the same input are stacked, and so cost one pass over it.
	queryNorm, keyNorm rmsNorm           // of each head, if the model has headNorms
	rotation           int               // which of the decoder's
	cacheRow           rowFunc
	gates              int // how many of the outputs get a gate: all, or none
}

func (f layerFile) attention() *selfAttention {
	queries, keys := f.heads*f.headDim, f.kvHeads*f.headDim
	q, k, v := f.part("self_attn.q_proj", queries), f.part("self_attn.k_proj", keys), f.part("self_attn.v_proj", keys)
	gates := 0
	if f.gatedAttention {
		gates = queries
	}
	q.Rows += gates
	parts := []checkpoint.Part{q, k, v}
	if f.isGGUF && f.has("attn_qkv") { // The converter can stack them too.
		parts = []checkpoint.Part{f.part("attn_qkv", q.Rows+k.Rows+v.Rows)}
	}
	a := &selfAttention{
		gates: gates,
		qkv:   f.load.Linear(f.width, f.attentionBias || f.qkvBias, parts...),
		out:   f.load.Linear(queries, f.attentionBias, f.part("self_attn.o_proj", f.width)),
	}
	if f.headNorms {
		a.queryNorm, a.keyNorm = f.norm("self_attn.q_norm", f.headDim), f.norm("self_attn.k_norm", f.headDim)
	}
	if f.layerType(f.index) == slidingAttention && f.slidingRoPE != (rope{}) {
		a.rotation = 1
	}
	a.cacheRow = a.rotateAndCache
	return a
}

func (a *selfAttention) apply(s *step) {
	m := s.model
	queries := m.heads * m.headDim
	projected := a.gates + queries + 2*m.kvHeads*m.headDim
	all := s.wide.view(s.x.Rows, projected+a.gates)
	a.qkv.Apply(s.pool, colsOf(all, 0, projected), s.normed, nn.LinearOptions{})
	s.eachRow(a.cacheRow)
	s.dropSpentRows(all)
	if s.x.Rows == 0 {
		return
	}

	attended := s.narrow.view(s.x.Rows, queries)
	o := nn.AttentionOptions{Heads: m.heads, KVHeads: m.kvHeads, Scale: m.attentionScale}
	s.cache.Attend(s.pool, s.layer, attended, all.Slice(0, s.x.Rows, a.gates, a.gates+queries), s.queries, o)
	if a.gates > 0 {
		s.eachRow(gateAttendedRow)
	}
	s.project(a.out, attended)
}

// rotateAndCache turns a row's queries and keys by its position, and puts its keys and values in the cache.
func (a *selfAttention) rotateAndCache(s *step, row int) {
	m, qkv := s.model, s.wide.Row(row)
	if a.gates > 0 {
		qkv = separateGates(qkv, m.heads, m.headDim)
	}
	keysAt, valuesAt := m.heads*m.headDim, (m.heads+m.kvHeads)*m.headDim
	if m.headNorms {
		queries := activations{Rows: m.heads, Cols: m.headDim, Data: qkv}
		keys := activations{Rows: m.kvHeads, Cols: m.headDim, Data: qkv[keysAt:]}
		a.queryNorm.apply(nil, queries, queries)
		a.keyNorm.apply(nil, keys, keys)
	}
	rotate, angles := nn.RoPE, &s.angles[a.rotation]
	if m.isGGUF && m.interleavedInGGUF {
		rotate = nn.RoPEInterleaved
	}
	rotate(qkv[:valuesAt], qkv[:valuesAt], angles.cos.Row(row), angles.sin.Row(row), m.headDim) // Queries and keys lie side by side.
	s.cache.Put(s.layer, row, qkv[keysAt:valuesAt], qkv[valuesAt:])
}

// separateGates takes a row that starts with each head's query and its gate, in turns. It moves the gates to the
// room at the row's end, and the queries up to the keys. It returns the queries, keys and values.
func separateGates(row []float32, heads, dim int) []float32 {
	gates := row[len(row)-heads*dim:]
	for head := heads - 1; head >= 0; head-- {
		query, gate := row[2*head*dim:][:dim], row[(2*head+1)*dim:][:dim]
		copy(gates[head*dim:], gate)
		copy(row[(heads+head)*dim:], query)
	}
	return row[heads*dim : len(row)-len(gates)]
}

// gateAttendedRow is the gate of Qiu et al., "Gated Attention for Large Language Models".
func gateAttendedRow(s *step, row int) {
	attended, all := s.narrow.Row(row), s.wide.Row(row)
	gates := all[len(all)-len(attended):]
	nn.Sigmoid(gates, gates)
	vmath.Mul(attended, attended, gates)
}

package docs_test

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/nn"
)

// This file has the decoder of nn.md.

const (
	width, inner            = 64, 96
	heads, kvHeads, headDim = 4, 2, 16
	queryCols, keyCols      = heads * headDim, kvHeads * headDim
)

type matrix = nn.Matrix[float32]

func newMatrix[T any](rows, cols int) nn.Matrix[T] {
	return nn.Matrix[T]{Rows: rows, Cols: cols, Data: make([]T, rows*cols)}
}

func columns(m matrix, start, end int) matrix { return m.Slice(0, m.Rows, start, end) }

type layer struct {
	attentionGain, mlpGain []float32
	qkv, out, gateUp, down *nn.Packed
	cache                  cache
}

// attend is x += out(attention(norm(x))).
func (l *layer) attend(pool *nn.Pool, x matrix, texts []nn.Sequence) {
	normed, qkv := newMatrix[float32](x.Rows, width), newMatrix[float32](x.Rows, queryCols+2*keyCols)
	nn.RowRMSNorm(pool, normed, x, l.attentionGain, 1e-6)
	nn.Linear(pool, qkv, normed, l.qkv, nn.LinearOptions{})

	cos, sin, row := make([]float32, headDim/2), make([]float32, headDim/2), 0
	for _, text := range texts {
		for position := text.Keys - text.Queries; position < text.Keys; position++ {
			queriesAndKeys, values := qkv.Row(row)[:queryCols+keyCols], qkv.Row(row)[queryCols+keyCols:]
			nn.RoPETable(cos, sin, position, 10000)
			nn.RoPE(queriesAndKeys, queriesAndKeys, cos, sin, headDim)
			l.cache.put(text.Pages, position, queriesAndKeys[queryCols:], values)
			row++
		}
	}

	attended := newMatrix[float32](x.Rows, queryCols)
	o := nn.AttentionOptions{Heads: heads, KVHeads: kvHeads, Causal: true}
	nn.AttentionBatch(pool, attended, columns(qkv, 0, queryCols), l.cache.keys, l.cache.values, pageRows, texts, o)
	nn.Linear(pool, x, attended, l.out, nn.LinearOptions{Accumulate: true})
}

// feedForward is x += down(silu(gate(norm(x))) * up(norm(x))).
func (l *layer) feedForward(pool *nn.Pool, x matrix) {
	normed, gateUp := newMatrix[float32](x.Rows, width), newMatrix[float32](x.Rows, 2*inner)
	nn.RowRMSNorm(pool, normed, x, l.mlpGain, 1e-6)
	nn.Linear(pool, gateUp, normed, l.gateUp, nn.LinearOptions{})
	gate, up := columns(gateUp, 0, inner), columns(gateUp, inner, 2*inner)
	pool.For(x.Rows, 8, func(_, lo, hi int) {
		for row := lo; row < hi; row++ {
			nn.SwiGLU(gate.Row(row), gate.Row(row), up.Row(row))
		}
	})
	nn.Linear(pool, x, gate, l.down, nn.LinearOptions{Accumulate: true})
}

const pageRows = 16

// A cache has one layer's keys and values, in pages of pageRows tokens.
type cache struct{ keys, values nn.Matrix[hilo.Float16] }

func (c cache) put(pages []int32, position int, keys, values []float32) {
	row := int(pages[position/pageRows])*pageRows + position%pageRows
	hilo.Convert(c.keys.Row(row), keys)
	hilo.Convert(c.values.Row(row), values)
}

// mix is x += the weighted sum of each token's two best experts.
func mix(pool *nn.Pool, x, normed matrix, router *nn.Packed, experts []nn.Expert) {
	logits := newMatrix[float32](x.Rows, len(experts))
	ids, weights := newMatrix[uint32](x.Rows, 2), newMatrix[float32](x.Rows, 2)
	nn.Linear(pool, logits, normed, router, nn.LinearOptions{})
	nn.Route(pool, ids, weights, logits, nn.RouteOptions{Renormalize: true})
	nn.Experts(pool, x, normed, experts, ids, weights, nn.ExpertsOptions{Accumulate: true})
}

func seeded(random *rand.Rand, rows, cols int) matrix {
	m := newMatrix[float32](rows, cols)
	for i := range m.Data {
		m.Data[i] = float32(random.IntN(64)-32) / 128
	}
	return m
}

// A decoder layer with a paged cache, and then a mixture of experts. A token has the same bits in a prompt as when it is decoded.
func Example_decoder() {
	pool := nn.NewPool(0)
	defer pool.Close()

	random := rand.New(rand.NewPCG(1, 2))
	weights := func(out, in int) matrix { return seeded(random, out, in) }
	l := &layer{
		qkv:    nn.Pack(weights(queryCols, width), weights(keyCols, width), weights(keyCols, width)),
		out:    nn.Pack(weights(width, queryCols)),
		gateUp: nn.Pack(weights(inner, width), weights(inner, width)),
		down:   nn.Pack(weights(width, inner)),
		cache:  cache{newMatrix[hilo.Float16](4*pageRows, keyCols), newMatrix[hilo.Float16](4*pageRows, keyCols)},
	}
	router, experts := nn.Pack(weights(3, width)), make([]nn.Expert, 3)
	for i := range experts {
		experts[i] = nn.Expert{GateUp: nn.Pack(weights(2*inner, width)), Down: nn.Pack(weights(width, inner))}
	}
	step := func(x matrix, texts ...nn.Sequence) {
		l.attend(pool, x, texts)
		l.feedForward(pool, x)
		normed := newMatrix[float32](x.Rows, width)
		nn.RowRMSNorm(pool, normed, x, nil, 1e-6)
		mix(pool, x, normed, router, experts)
	}

	whole := seeded(random, 20, width)
	tokens := matrix{Rows: 20, Cols: width, Data: slices.Clone(whole.Data)}
	step(whole, nn.Sequence{Queries: 20, Keys: 20, Pages: []int32{0, 1}})
	step(tokens.Slice(0, 19, 0, width), nn.Sequence{Queries: 19, Keys: 19, Pages: []int32{3, 2}})
	step(tokens.Slice(19, 20, 0, width), nn.Sequence{Queries: 1, Keys: 20, Pages: []int32{3, 2}})
	fmt.Printf("%.3f\n%.3f\n", whole.Row(19)[:3], tokens.Row(19)[:3])
	fmt.Println(slices.Equal(whole.Data, tokens.Data))
	// Output:
	// [1.592 -3.592 0.091]
	// [1.592 -3.592 0.091]
	// true
}

package nn

import (
	"cmp"
	"math"

	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/tier"
)

// AttentionOptions describe the heads and masks of [Attention].
type AttentionOptions struct {
	// Head h uses the cache's head h/(Heads/KVHeads). A KVHeads of 0 means Heads.
	Heads, KVHeads int
	// Causal lets the last query see every key, and each earlier query one
	// fewer. So pass only a cache's filled rows.
	Causal bool
	// Scale multiplies the scores. 0 means 1/sqrt(dim).
	Scale float32
	// Mask, if set, is added to the scaled scores. It is [queries, keys], or
	// one row for all queries. -Inf masks a key.
	Mask Matrix[float32]
}

// Attention sets each head of dst to softmax(q k' * Scale + Mask) v. q and dst
// are [queries, Heads*dim]; k and v are [keys, KVHeads*dim]. Its memory
// doesn't depend on the number of keys.
//
// A masked key contributes nothing, even if its rows hold NaN, and a query with
// no key left gives zeros. A query's result has the same bits in a long prompt
// as when it is decoded alone. Padding on the left may change the last bits.
//
// It panics if the shapes don't match, if dst overlaps an input, or if Causal
// is set with more queries than keys.
func Attention[W Weight](p *Pool, dst, q Matrix[float32], k, v Matrix[W], o AttentionOptions) {
	const function = "nn.Attention"
	workers := p.workers(function)
	destination(function, &dst).Apart(function,
		source(function, "q", &q), source(function, "k", &k), source(function, "v", &v), source(function, "Mask", &o.Mask))
	o.KVHeads = cmp.Or(o.KVHeads, o.Heads)
	if o.Heads <= 0 || o.KVHeads < 0 || o.Heads%o.KVHeads != 0 || q.Cols%o.Heads != 0 {
		panic(check.Message(function, "Heads is ", o.Heads, " and KVHeads is ", o.KVHeads,
			", but Heads must be a positive multiple of KVHeads and divide q's ", q.Cols, " columns"))
	}
	dim := q.Cols / o.Heads
	check.Shape(function, "dst", dst.Rows, dst.Cols, q.Rows, q.Cols)
	check.Shape(function, "k", k.Rows, k.Cols, k.Rows, o.KVHeads*dim)
	check.Shape(function, "v", v.Rows, v.Cols, k.Rows, k.Cols)
	masked := o.Mask.Rows != 0 || o.Mask.Cols != 0 || len(o.Mask.Data) != 0
	if masked && (o.Mask.Rows != 1 || o.Mask.Cols != k.Rows) {
		check.Shape(function, "Mask", o.Mask.Rows, o.Mask.Cols, q.Rows, k.Rows)
	}
	if o.Causal && q.Rows > k.Rows {
		panic(check.Message(function, "Causal is set with ", q.Rows, " queries but only ", k.Rows, " keys"))
	}
	if q.Rows == 0 || dim == 0 {
		return
	}
	if o.Mask.Rows == 1 {
		o.Mask.Stride = 0 // Every query reads row 0.
	}
	o.Scale = cmp.Or(o.Scale, float32(1/math.Sqrt(float64(dim))))

	a := attention[W]{dst: dst, q: q, k: k, v: v, AttentionOptions: o, masked: masked, dim: dim, group: o.Heads / o.KVHeads}
	a.paddedDim = roundUp(dim, tier.Panel)
	tasks := split(workers, 2, 8*float64(q.Rows)*float64(q.Cols)*float64(k.Rows))
	down := ceilDiv(q.Rows, max(attentionRows/a.group, 1))
	if tasks > o.KVHeads {
		down = max(down, min(ceilDiv(2*workers, o.KVHeads), q.Rows/tier.TileRows))
	}
	a.taskQueries = ceilDiv(q.Rows, down)
	// With few queries a task takes several heads, and so reads the cache in longer runs.
	a.taskHeads = max(min(attentionRows/(a.taskQueries*a.group), ceilDiv(o.KVHeads, min(tasks, workers))), 1)
	execute(p, &a, ceilDiv(q.Rows, a.taskQueries)*ceilDiv(o.KVHeads, a.taskHeads), a.scratchSize())
}

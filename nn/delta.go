package nn

import (
	"cmp"
	"math"
	"strconv"

	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/dense"
	"github.com/hilo/hilo/internal/recurrent"
)

// DeltaRuleOptions describe the heads of [GatedDeltaRule].
type DeltaRuleOptions struct {
	// Head h uses the keys and queries of head h/(Heads/KeyHeads). A KeyHeads of 0 means Heads.
	Heads, KeyHeads int
	// Scale multiplies the results. 0 means 1/sqrt(keyDim).
	Scale float32
	// NormEps, if positive, first divides each head's key and query by sqrt(its sum of squares + NormEps). Qwen has 1e-6.
	NormEps float32
}

// DeltaStateSize is the length of a sequence's state in [GatedDeltaRule]: a little more than heads * keyDim * valueDim.
// The state's layout is the same on every CPU, but may change in a later release. It panics if a size is negative, or the length overflows.
func DeltaStateSize(heads, keyDim, valueDim int) int {
	return deltaStateSize("nn.DeltaStateSize", heads, keyDim, valueDim)
}

func deltaStateSize(function string, heads, keyDim, valueDim int) int {
	if min(heads, keyDim, valueDim) >= 0 {
		if size, ok := recurrent.StateSize(heads, keyDim, valueDim); ok {
			return size
		}
	}
	panic(check.Message(function, "a state of ", heads, " heads of ", keyDim, " x ", valueDim, " has a negative size, or is too large"))
}

// GatedDeltaRule is the linear attention of Qwen3.5 and Qwen3-Next, from Yang, Kautz and Hatamizadeh, "Gated Delta Networks".
// Each head of a sequence remembers a matrix S of keyDim x valueDim, and takes the sequence's tokens in order:
//
//	S   = decay * S
//	S   = S + k' * beta * (v - k * S)
//	dst = q * S * Scale
//
// q and k are [tokens, KeyHeads*keyDim], v and dst are [tokens, Heads*valueDim], and decay and beta are [tokens, Heads].
// decay is the factor itself, usually from 0 to 1: transformers' g is its logarithm. Each State has [DeltaStateSize] elements.
//
// Results and states have the same bits however the tokens are cut into calls, and in any batch. Prompts and single tokens
// may be mixed. A token may change an element of S by a further 1e-19, which keeps a fading state clear of slow subnormals.
// Values and elements of S must stay below 1e25. A NaN in v stays in its own column of S, and one in k or a gate in its heads.
//
// dst may be v itself. It panics if the shapes don't match, if the batch's rows don't add up to
// dst's, if dst or a State overlaps anything else, or if NormEps is negative.
func GatedDeltaRule(p *Pool, dst, q, k, v, decay, beta Matrix[float32], batch []Recurrence, o DeltaRuleOptions) {
	const function = "nn.GatedDeltaRule"
	workers := p.open(function)
	regions := [...]check.Region{
		dense.Destination(function, &dst), dense.Source(function, "v", &v),
		dense.Source(function, "q", &q), dense.Source(function, "k", &k),
		dense.Source(function, "decay", &decay), dense.Source(function, "beta", &beta),
	}
	regions[0].SameOrApart(function, regions[1])
	regions[0].Apart(function, regions[2:]...)

	o.KeyHeads = cmp.Or(o.KeyHeads, o.Heads)
	if o.Heads <= 0 || o.KeyHeads < 0 || o.Heads%o.KeyHeads != 0 || v.Cols%o.Heads != 0 || k.Cols%o.KeyHeads != 0 {
		panic(check.Message(function, "Heads is ", o.Heads, " and KeyHeads is ", o.KeyHeads,
			", but Heads must be a positive multiple of KeyHeads, and they must divide v's ", v.Cols, " columns and k's ", k.Cols))
	}
	if !(o.NormEps >= 0) {
		panic(check.Message(function, "NormEps is ", strconv.FormatFloat(float64(o.NormEps), 'g', -1, 32), " but must be 0 or positive"))
	}
	check.Shape(function, "dst", dst.Rows, dst.Cols, v.Rows, v.Cols)
	check.Shape(function, "k", k.Rows, k.Cols, v.Rows, k.Cols)
	check.Shape(function, "q", q.Rows, q.Cols, k.Rows, k.Cols)
	check.Shape(function, "decay", decay.Rows, decay.Cols, v.Rows, o.Heads)
	check.Shape(function, "beta", beta.Rows, beta.Cols, v.Rows, o.Heads)
	keyDim := k.Cols / o.KeyHeads
	size := deltaStateSize(function, o.Heads, keyDim, v.Cols/o.Heads)
	sequences := checkRecurrences(function, batch, dst.Rows, size, regions[:]...)
	if dst.Rows == 0 || dst.Cols == 0 {
		return
	}
	scale := cmp.Or(o.Scale, float32(1/math.Sqrt(float64(max(keyDim, 1)))))
	rule := recurrent.DeltaRule{
		Dst: dst, Q: q, K: k, V: v, Decay: decay, Beta: beta, Batch: sequences,
		Heads: o.Heads, KeyHeads: o.KeyHeads, Scale: scale, Eps: o.NormEps,
	}
	rule.Compute(workers)
}

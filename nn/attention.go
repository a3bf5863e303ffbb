package nn

import (
	"unsafe"

	"github.com/hilo/hilo/internal/attention"
	"github.com/hilo/hilo/internal/check"
)

// AttentionOptions describe the heads and masks of [Attention]. From Mask on, a zero value means none.
type AttentionOptions struct {
	// Head h uses the cache's head h/(Heads/KVHeads). A KVHeads of 0 means Heads.
	Heads, KVHeads int
	// Causal lets the last query see every key, and each earlier query one
	// fewer. So pass only a cache's filled rows.
	Causal bool
	// Scale multiplies the scores. 0 means 1/sqrt(dim).
	Scale float32
	// Mask is added to the scaled scores. It is [queries, keys], or one row for
	// all queries. -Inf masks a key. Blocks of masked keys are skipped, so prefer
	// it to a large negative number.
	Mask Matrix[float32]
	// Window lets a query see its own key, the Window-1 before it and, unless Causal
	// is set, the Window-1 after it. So a band of 64 keys on each side is a Window
	// of 65. The last query's own key is the last key. The result has the bits of
	// the equal Mask. Keys before every query's window are never read.
	Window int
	// Softcap replaces a scaled score with Softcap * tanh(score / Softcap), before the masks.
	Softcap float32
	// HeadMasks has a matrix like Mask for each head, which is added to Mask.
	HeadMasks []Matrix[float32]
	// Sinks has a logit for each head, which joins the softmax and has no value.
	Sinks []float32
	// LogSumExp is an output, [queries, Heads], for merging partial results: the
	// natural logarithm of the softmax's denominator, with the sink. It is -Inf
	// with neither key nor sink.
	LogSumExp Matrix[float32]
}

// Attention sets each head of dst to softmax(q k' * Scale + Mask) v. q is
// [queries, Heads*dim] and k is [keys, KVHeads*dim]. v's heads may have another
// width: v is [keys, KVHeads*width] and dst is [queries, Heads*width]. Its memory has a bound
// that doesn't depend on the number of keys, except for two bytes for each 6 x 128 elements of a mask.
//
// A masked key contributes nothing, even if its rows hold NaN, and a query with
// no key left gives zeros. A query's result has the same bits in a long prompt
// as when it is decoded alone. Padding on the left may change the last bits.
// A score of +Inf gives NaN, and a weighted sum of values can overflow once they pass 3e35.
//
// It panics if the shapes don't match, if an output overlaps anything, if Causal or
// Window is set with more queries than keys, or if Window or Softcap is negative.
func Attention[W Weight](p *Pool, dst, q Matrix[float32], k, v Matrix[W], o AttentionOptions) {
	const function = "nn.Attention"
	workers := p.open(function)
	c := attentionCheck[W]{function: function}
	c.Call = attention.Call[W]{Dst: dst, Q: q, K: k, V: v, Options: attention.Options(o)}
	c.matricesAndOptions()
	if c.Positional() && q.Rows > k.Rows {
		panic(check.Message(function, "Causal or Window is set with ", q.Rows, " queries but only ", k.Rows, " keys"))
	}
	if q.Rows > 0 {
		first, _ := c.Seen(&attention.Sequence{Queries: q.Rows, Keys: k.Rows}, 0)
		c.reportReads(first, k.Rows-first)
	}
	c.Compute(workers)
}

// A Sequence owns the next Queries rows of q and dst in [AttentionBatch]. Its key j
// is row Pages[j/pageRows]*pageRows + j%pageRows of k and v. Sequences may share
// pages. A page wholly before every query's window is neither read nor checked,
// so a server can free it and put -1 there.
type Sequence struct {
	Queries, Keys int
	Pages         []int32
}

// AttentionBatch gives each sequence the bits of [Attention] on its gathered
// rows, and reads the pages where they lie. Prompts and single queries may be mixed.
//
// It panics as Attention does, and if Mask or HeadMasks is set, a page is out of
// range, a sequence has too few pages, or the queries don't add up to q's rows.
func AttentionBatch[W Weight](p *Pool, dst, q Matrix[float32], k, v Matrix[W], pageRows int, batch []Sequence, o AttentionOptions) {
	const function = "nn.AttentionBatch"
	workers := p.open(function)
	if isSet(&o.Mask) || len(o.HeadMasks) > 0 {
		panic(check.Message(function, "Mask and HeadMasks must be unset"))
	}
	if pageRows < 1 {
		panic(check.Message(function, "pageRows is ", pageRows, " but must be positive"))
	}
	c := attentionCheck[W]{function: function}
	c.Call = attention.Call[W]{Dst: dst, Q: q, K: k, V: v, Options: attention.Options(o), PageRows: pageRows}
	c.Batch = unsafe.Slice((*attention.Sequence)(unsafe.SliceData(batch)), len(batch))
	c.matricesAndOptions()
	left := q.Rows
	for i := range batch {
		c.sequence(i)
		left -= batch[i].Queries
		if left < 0 {
			panic(check.Message(function, "the Queries up to batch[", i, "] are more than q's ", q.Rows, " rows"))
		}
	}
	if left > 0 {
		panic(check.Message(function, "the Queries add up to ", q.Rows-left, " but q has ", q.Rows, " rows"))
	}
	c.Compute(workers)
}

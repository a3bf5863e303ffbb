package nn

import (
	"cmp"
	"math"
	"strconv"

	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/dense"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/race"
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
	// all queries. -Inf masks a key.
	Mask Matrix[float32]
	// Window needs Causal. A query then sees its own key and the Window-1 before
	// it. Keys before every query's window are never read.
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
// width: v is [keys, KVHeads*width] and dst is [queries, Heads*width]. Its memory
// doesn't depend on the number of keys.
//
// A masked key contributes nothing, even if its rows hold NaN, and a query with
// no key left gives zeros. A query's result has the same bits in a long prompt
// as when it is decoded alone. Padding on the left may change the last bits.
// A score of +Inf gives NaN, and a weighted sum of values can overflow once they pass 3e35.
//
// It panics if the shapes don't match, if an output overlaps anything, if Causal
// is set with more queries than keys, or if Window or Softcap is negative.
func Attention[W Weight](p *Pool, dst, q Matrix[float32], k, v Matrix[W], o AttentionOptions) {
	const function = "nn.Attention"
	workers := p.workers(function)
	a := attention[W]{dst: dst, q: q, k: k, v: v, AttentionOptions: o, whole: Sequence{Queries: q.Rows, Keys: k.Rows}}
	a.check(function)
	if o.Causal && q.Rows > k.Rows {
		panic(check.Message(function, "Causal is set with ", q.Rows, " queries but only ", k.Rows, " keys"))
	}
	if q.Rows > 0 {
		first, end := a.seenByAll(&a.whole)
		a.reportReads(first, end-first)
		a.compute(p, workers)
	}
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
	workers := p.workers(function)
	if isSet(&o.Mask) || len(o.HeadMasks) > 0 {
		panic(check.Message(function, "Mask and HeadMasks must be unset"))
	}
	if pageRows < 1 {
		panic(check.Message(function, "pageRows is ", pageRows, " but must be positive"))
	}
	a := attention[W]{dst: dst, q: q, k: k, v: v, AttentionOptions: o, batch: batch, pageRows: pageRows}
	outputs, left := a.check(function), q.Rows
	for i := range batch {
		if left -= a.checkSequence(function, i, &outputs); left < 0 {
			panic(check.Message(function, "the Queries up to batch[", i, "] are more than q's ", q.Rows, " rows"))
		}
	}
	if left > 0 {
		panic(check.Message(function, "the Queries add up to ", q.Rows-left, " but q has ", q.Rows, " rows"))
	}
	if q.Rows > 0 {
		a.compute(p, workers)
	}
}

// attention is a checked call.
type attention[W Weight] struct {
	dst, q Matrix[float32]
	k, v   Matrix[W]
	AttentionOptions
	batch    []Sequence
	whole    Sequence // in place of a batch
	pageRows int      // 0 without a batch

	masked               bool
	dim, valueDim, group int
	paddedValues         int
	*attentionPlan
}

func isSet(m *Matrix[float32]) bool { return m.Rows != 0 || m.Cols != 0 || len(m.Data) != 0 }

// attentionOutputs are dst and LogSumExp.
type attentionOutputs [2]check.Region

func (o *attentionOutputs) apart(function string, inputs ...check.Region) {
	o[0].Apart(function, inputs...)
	o[1].Apart(function, inputs...)
}

// check also fills in the defaults and sizes.
func (a *attention[W]) check(function string) attentionOutputs {
	outputs, sums := attentionOutputs{dense.Destination(function, &a.dst)}, &a.LogSumExp
	outputs[1] = dense.Region(function, "LogSumExp", sums)
	race.WriteRows(sums.Data, sums.Rows, sums.Cols, sums.Stride)
	outputs[0].Apart(function, outputs[1])
	outputs.apart(function, dense.Source(function, "q", &a.q), dense.Region(function, "k", &a.k), dense.Region(function, "v", &a.v), check.Slice("Sinks", a.Sinks))

	a.KVHeads = cmp.Or(a.KVHeads, a.Heads)
	if a.Heads <= 0 || a.KVHeads < 0 || a.Heads%a.KVHeads != 0 || a.q.Cols%a.Heads != 0 {
		panic(check.Message(function, "Heads is ", a.Heads, " and KVHeads is ", a.KVHeads,
			", but Heads must be a positive multiple of KVHeads and divide q's ", a.q.Cols, " columns"))
	}
	a.dim, a.valueDim, a.group = a.q.Cols/a.Heads, a.v.Cols/a.KVHeads, a.Heads/a.KVHeads
	a.paddedValues = layout.RoundUp(a.valueDim, layout.Panel)
	check.Shape(function, "k", a.k.Rows, a.k.Cols, a.k.Rows, a.KVHeads*a.dim)
	check.Shape(function, "v", a.v.Rows, a.v.Cols, a.k.Rows, a.KVHeads*a.valueDim)
	check.Shape(function, "dst", a.dst.Rows, a.dst.Cols, a.q.Rows, a.Heads*a.valueDim)
	if isSet(sums) {
		check.Shape(function, "LogSumExp", sums.Rows, sums.Cols, a.q.Rows, a.Heads)
	}
	if len(a.Sinks) > 0 {
		check.Length(function, "Sinks", len(a.Sinks), "Heads", a.Heads)
	}
	if len(a.HeadMasks) > 0 {
		check.Length(function, "HeadMasks", len(a.HeadMasks), "Heads", a.Heads)
	}
	a.checkMask(function, "Mask", a.Mask, &outputs)
	for _, m := range a.HeadMasks {
		a.checkMask(function, "one of HeadMasks", m, &outputs)
	}
	if a.Window < 0 || a.Window > 0 && !a.Causal {
		panic(check.Message(function, "Window is ", a.Window, ", but must not be negative, and needs Causal"))
	}
	if !(a.Softcap >= 0) {
		panic(check.Message(function, "Softcap is ", strconv.FormatFloat(float64(a.Softcap), 'g', -1, 32), " but must be 0 or positive"))
	}
	if a.Softcap > math.MaxFloat32 {
		a.Softcap = 0
	}
	a.Scale = cmp.Or(a.Scale, float32(1/math.Sqrt(float64(a.dim))))
	return outputs
}

func (a *attention[W]) checkMask(function, name string, m Matrix[float32], outputs *attentionOutputs) {
	if !isSet(&m) {
		return
	}
	a.masked = true
	outputs.apart(function, dense.Source(function, name, &m))
	if m.Rows != 1 || m.Cols != a.k.Rows {
		check.Shape(function, name, m.Rows, m.Cols, a.q.Rows, a.k.Rows)
	}
}

// checkSequence returns the number of its queries.
func (a *attention[W]) checkSequence(function string, i int, outputs *attentionOutputs) int {
	s := &a.batch[i]
	if s.Queries < 0 || s.Keys < 0 || a.Causal && s.Queries > s.Keys {
		panic(check.Message(function, "batch[", i, "] has ", s.Queries, " queries and ", s.Keys,
			" keys, but neither may be negative, and Causal needs a key for each query"))
	}
	pages := countRanges(s.Keys, a.pageRows)
	if len(s.Pages) < pages {
		panic(check.Message(function, "batch[", i, "] has ", len(s.Pages), " pages of ", a.pageRows, " rows for ", s.Keys, " keys"))
	}
	if s.Queries == 0 {
		return 0
	}
	outputs.apart(function, check.Slice("Pages", s.Pages))
	first, _ := a.seenByAll(s)
	whole, rest := a.k.Rows/a.pageRows, a.k.Rows%a.pageRows
	for j := first / a.pageRows; j < pages; j++ {
		page, used := int(s.Pages[j]), min(a.pageRows, s.Keys-j*a.pageRows)
		if page < 0 || page > whole || page == whole && used > rest {
			panic(check.Message(function, "batch[", i, "].Pages[", j, "] is ", page, ", but pages have ", a.pageRows, " rows and k has ", a.k.Rows))
		}
		skipped := max(first-j*a.pageRows, 0)
		a.reportReads(page*a.pageRows+skipped, used-skipped)
	}
	return s.Queries
}

// reportReads names only the cache's rows that are read. A server may be writing the others.
func (a *attention[W]) reportReads(first, rows int) {
	race.ReadRows(a.k.Data[first*a.k.Stride:], rows, a.k.Cols, a.k.Stride)
	race.ReadRows(a.v.Data[first*a.v.Stride:], rows, a.v.Cols, a.v.Stride)
}

// seen returns the keys that causality and the window let a query of s see.
func (a *attention[W]) seen(s *Sequence, query int) (first, end int) {
	if !a.Causal {
		return 0, s.Keys
	}
	if end = s.Keys - s.Queries + query + 1; a.Window == 0 {
		return 0, end
	}
	return max(end-a.Window, 0), end
}

func (a *attention[W]) seenByAll(s *Sequence) (first, end int) {
	first, _ = a.seen(s, 0)
	return first, s.Keys
}

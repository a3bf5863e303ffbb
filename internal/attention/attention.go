// Package attention computes nn.Attention and nn.AttentionBatch, on checked arguments.
//
// It takes the keys a block at a time with an online softmax (Milakov and Gimelshein), as FlashAttention does.
// survey.go finds what the masks hide, plan.go, sharedkeys.go and sharedhead.go cut a call into tasks,
// keystep.go takes a task through one block, and merge.go joins the results.
package attention

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pool"
)

// Weight is the formats of a cache.
type Weight interface{ float32 | hilo.Half }

// Options is nn.AttentionOptions, and the two convert to each other.
type Options struct {
	Heads, KVHeads int
	Causal         bool
	Scale          float32
	Mask           hilo.Matrix[float32]
	Window         int
	Softcap        float32
	HeadMasks      []hilo.Matrix[float32]
	Sinks          []float32
	LogSumExp      hilo.Matrix[float32]
}

// Sequence is nn.Sequence.
type Sequence struct {
	Queries, Keys int
	Pages         []int32
}

// A Call has explicit strides, and no default left in its options.
type Call[W Weight] struct {
	Dst, Q hilo.Matrix[float32]
	K, V   hilo.Matrix[W]
	Options
	Masked   bool // by Mask or HeadMasks
	Batch    []Sequence
	PageRows int // 0 without a batch: all of Q and K are then one sequence

	whole                Sequence
	dim, valueDim, group int // group is how many heads share one of the cache's
	paddedValues         int
	*wave
}

// Positional reports whether the keys that a query sees depend on its position. Each query then has a key of its own.
func (o *Options) Positional() bool { return o.Causal || o.Window > 0 }

// reach returns the keys that causality and the window let a query of s see, less the query's number.
// They may lie beyond either end of the sequence.
func (o *Options) reach(s *Sequence) (first, end int) {
	afterOwn := s.Keys - s.Queries + 1
	first, end = -s.Queries, s.Keys
	if o.Window > 0 {
		first, end = afterOwn-min(o.Window, s.Keys), afterOwn+min(o.Window, s.Queries)-1
	}
	if o.Causal {
		end = afterOwn
	}
	return first, end
}

// Seen returns the keys that causality and the window let a query of s see.
func (o *Options) Seen(s *Sequence, query int) (first, end int) {
	first, end = o.reach(s)
	return max(query+first, 0), min(query+end, s.Keys)
}

// Compute sets Dst and LogSumExp.
func (c *Call[W]) Compute(p *pool.Pool) {
	c.whole = Sequence{Queries: c.Q.Rows, Keys: c.K.Rows}
	c.dim, c.valueDim, c.group = c.Q.Cols/c.Heads, c.V.Cols/c.KVHeads, c.Heads/c.KVHeads
	c.paddedValues = layout.RoundUp(c.valueDim, layout.Panel)
	if c.Q.Rows == 0 || c.valueDim == 0 && c.LogSumExp.Rows == 0 {
		return
	}
	w, shared := pool.Lease(c)
	defer pool.GiveBack(w, shared)
	shared.wave = pool.Slot[wave](w)
	defer shared.wave.end()
	shared.own = &w.Scratch
	if c.Masked {
		shared.surveyMasks(p)
	}
	shared.planAndRun(p)
}

func (c *Call[W]) sequences() int {
	if c.PageRows == 0 {
		return 1
	}
	return len(c.Batch)
}

func (c *Call[W]) sequence(i int) *Sequence {
	if c.PageRows == 0 {
		return &c.whole
	}
	return &c.Batch[i]
}

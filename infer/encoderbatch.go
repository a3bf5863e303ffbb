package infer

import (
	"slices"

	"github.com/hilo/hilo/infer/internal/lifetime"
	"github.com/hilo/hilo/nn"
)

// A passage is one text, or one pair of texts, on its way through an encoder.
type passage struct {
	ids, segments []int // Without segments, all are 0.
	unpooled      int   // the tokens at its start that pooling leaves out
	result        []float32
	call          *call

	start            int // its first row in its batch
	firstRow, endRow int // the rows that are still computed for it
}

func (p *passage) segment(i int) int {
	if p.segments == nil {
		return 0
	}
	return p.segments[i]
}

// rows is the passage's part of one of its batch's matrices.
func (p *passage) rows(m activations) activations { return rowsOf(m, p.firstRow, p.endRow) }

// An encoderBatch is passages laid end to end, with no padding. The linear layers, which do nearly all
// the work, take it as one matrix; only attention needs to know where a passage ends.
type encoderBatch struct {
	life     *lifetime.Lifetime
	passages []*passage
	tokens   int

	x, qkv, attended, inner activations
	memory                  []float32 // of those four, kept for the next batch
}

func (b *encoderBatch) add(p *passage) {
	p.start, p.firstRow, p.endRow = b.tokens, b.tokens, b.tokens+len(p.ids)
	b.passages = append(b.passages, p)
	b.tokens += len(p.ids)
}

func (b *encoderBatch) reset() {
	clear(b.passages)
	b.passages, b.tokens = b.passages[:0], 0
}

// layOut makes room for the activations. Attention and the feed-forward step take turns, and so share theirs.
func (b *encoderBatch) layOut(c *encoderConfig) {
	// Rows a multiple of 4 KiB apart would evict each other from the first cache.
	const stagger = 16
	matrix := func(offset, cols int) activations {
		return activations{Rows: b.tokens, Cols: cols, Stride: cols + stagger, Data: b.memory[offset:][:b.tokens*(cols+stagger)]}
	}
	perToken := c.Width + stagger + max(4*c.Width+2*stagger, c.InnerWidth+stagger)
	if len(b.memory) < b.tokens*perToken {
		b.memory = make([]float32, roomFor(b.tokens)*perToken)
	}
	b.x = matrix(0, c.Width)
	b.inner = matrix(len(b.x.Data), c.InnerWidth)
	b.qkv = matrix(len(b.x.Data), 3*c.Width)
	b.attended = matrix(len(b.x.Data)+len(b.qkv.Data), c.Width)
}

// roomFor rounds a batch's tokens up, so that its memory seldom has to grow.
func roomFor(tokens int) int {
	if tokens <= batchTokens/4 {
		return batchTokens / 4
	}
	return max(batchTokens, tokens) * 5 / 4
}

// keepFirstTokens drops all rows but each passage's first, except in qkv.
func (b *encoderBatch) keepFirstTokens() {
	for i, p := range b.passages {
		copy(b.x.Row(i), b.x.Row(p.start))
		p.firstRow, p.endRow = i, i+1
	}
	count := len(b.passages)
	b.x, b.attended, b.inner = rowsOf(b.x, 0, count), rowsOf(b.attended, 0, count), rowsOf(b.inner, 0, count)
}

func (b *encoderBatch) eachPassage(pool *nn.Pool, step func(*passage)) {
	if len(b.passages) == 1 {
		step(b.passages[0])
		return
	}
	pool.For(len(b.passages), 1, func(_, i, _ int) { step(b.passages[i]) })
}

// abandoned reports whether nobody waits for any of the passages.
func (b *encoderBatch) abandoned() bool {
	return b.life.IsClosing() || !slices.ContainsFunc(b.passages, func(p *passage) bool { return p.call.ctx.Err() == nil })
}

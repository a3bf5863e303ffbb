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

	angles []activations // for each rotation: the cosines and then the sines of each position
}

func (b *encoderBatch) add(p *passage) {
	p.start, p.firstRow, p.endRow = b.tokens, b.tokens, b.tokens+len(p.ids)
	b.passages = append(b.passages, p)
	b.tokens += len(p.ids)
}

func (b *encoderBatch) reset() {
	clear(b.passages)
	b.passages = b.passages[:0]
	if b.tokens > mostKeptTokens {
		*b = encoderBatch{life: b.life, passages: b.passages}
	}
	b.tokens = 0
}

// mostKeptTokens keeps one long text from holding its memory for as long as the model is open.
const mostKeptTokens = 1024

// layOut makes room for the activations. Attention and the feed-forward step take turns, and so share theirs.
func (b *encoderBatch) layOut(c *encoderConfig) {
	// Rows a multiple of 4 KiB apart would evict each other from the first cache.
	const stagger = 16
	matrix := func(offset, cols int) activations {
		return activations{Rows: b.tokens, Cols: cols, Stride: cols + stagger, Data: b.memory[offset:][:b.tokens*(cols+stagger)]}
	}
	narrow := c.Width + stagger
	innerStart, innerCols := narrow, c.InnerWidth
	if c.gated { // The step's normed input lies in attended.
		innerStart, innerCols = 2*narrow, 2*c.InnerWidth
	}
	perToken := max(2*narrow+3*c.Width, innerStart+innerCols) + stagger
	if len(b.memory) < b.tokens*perToken {
		b.memory = make([]float32, roomFor(b.tokens)*perToken)
	}
	b.x = matrix(0, c.Width)
	b.attended = matrix(b.tokens*narrow, c.Width)
	b.qkv = matrix(b.tokens*2*narrow, 3*c.Width)
	b.inner = matrix(b.tokens*innerStart, innerCols)
}

// roomFor rounds a batch's tokens up, so that its memory seldom has to grow.
func roomFor(tokens int) int {
	switch {
	case tokens <= batchTokens/4:
		return batchTokens / 4
	case tokens > mostKeptTokens:
		return tokens
	}
	return max(batchTokens, tokens) * 5 / 4
}

// setAngles makes b.angles reach the end of the longest passage.
func (b *encoderBatch) setAngles(rotations []rotation) {
	longest := 0
	for _, p := range b.passages {
		longest = max(longest, len(p.ids))
	}
	if b.angles != nil && b.angles[0].Rows >= longest {
		return
	}
	b.angles = nil
	for _, r := range rotations {
		pairs := len(r.frequencies)
		table := newMatrix[float32](roomFor(longest), 2*pairs)
		for position := range table.Rows {
			r.angles(table.Row(position)[:pairs], table.Row(position)[pairs:], position)
		}
		b.angles = append(b.angles, table)
	}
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

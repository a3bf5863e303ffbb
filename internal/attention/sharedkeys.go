package attention

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pass"
)

// This file gives each worker some blocks of keys, when a few queries have too few runs of keys to keep them busy.
// Giving each some heads would be simpler, but then it reads only a part of each row of the cache, which takes up to twice as long.
//
// A block's weights depend on the blocks before it only through their largest scores. So there are three stages:
//  1. Each worker scores its blocks.
//  2. It weighs them, given the earlier blocks' maxima, and sums each one's values from zero.
//  3. Each worker takes some heads, and adds up all the blocks' results in order.
//
// No sum changes its order.

// mostSharingRows is for each of the cache's heads. With more, the arithmetic hides the slower reading.
const mostSharingRows = 4

// recordElements is the size of one block's record, for all the sequence's rows.
func (r *taskRows[W]) recordElements() int {
	rows := r.perHead * r.KVHeads
	return rows*(keyBlock+r.paddedValues) + layout.RoundUp(rows, layout.Panel)
}

// A record is what the stages pass on about one block, from the task's first row on.
type record struct {
	scores []float32 // The second stage turns them into weights.
	chains []float32
	maxima []float32 // of the block's own scores
}

func (s *keyStep[W]) record(block int) record {
	rows, first := s.perHead*s.KVHeads, s.perHead*s.firstHead
	memory := s.sharedScores.Memory[s.scoresAt+block*s.recordElements():]
	scores, chains := layout.Carve(&memory, rows*keyBlock), layout.Carve(&memory, rows*s.paddedValues)
	return record{scores[first*keyBlock:], chains[first*s.paddedValues:], memory[first:][:s.count]}
}

// planSharedKeys plans t's sequence for that many workers, and reports whether it suits this file.
func (c *Call[W]) planSharedKeys(t task, workers int) bool {
	s := c.sequence(t.sequence)
	t.queries, t.sharing = s.Queries, sharesKeys
	rows := c.rowsOf(&t)
	if workers < 2 || c.Masked || rows.perHead > mostSharingRows || !rows.isDirect() {
		return false
	}
	t.spanStart, t.spanEnd = rows.span()
	first, end := t.blocks()
	// It takes a few blocks to repay the stages. With too few for all the workers, the heads are divided too.
	stretches, fewestBlocks := workers, max(rows.perHead, 2)
	for stretches > 1 && (workers%stretches != 0 || stretches*fewestBlocks > end-first) {
		stretches--
	}
	heads := min(layout.CeilDiv(c.KVHeads, workers/stretches), c.mostHeads(s.Queries))
	readsWider, elements := heads > c.headsPerTask(s, s.Queries, workers), (end-first)*rows.recordElements()
	if stretches == 1 || !readsWider || elements > workers*waveElements {
		return false
	}
	t.scoresAt = c.scored - first*rows.recordElements()
	c.scored += elements
	for i := range stretches {
		part := t
		part.spanStart, part.spanEnd = t.cut(i, stretches), t.cut(i+1, stretches)
		for part.firstHead = 0; part.firstHead < c.KVHeads; part.firstHead += heads {
			part.heads = min(heads, c.KVHeads-part.firstHead)
			partRows := c.rowsOf(&part)
			c.scorings, c.largest = append(c.scorings, part), max(c.largest, partRows.scratchElements())
		}
	}
	heads = min(layout.CeilDiv(c.KVHeads, workers), heads)
	for t.firstHead = 0; t.firstHead < c.KVHeads; t.firstHead += heads {
		t.heads = min(heads, c.KVHeads-t.firstHead)
		c.enlist(t, false)
	}
	return true
}

// cut returns where the i-th of n stretches of t's span starts. That is between two blocks.
func (t *task) cut(i, n int) int {
	switch i {
	case 0:
		return t.spanStart
	case n:
		return t.spanEnd
	}
	return (t.spanStart + (t.spanEnd-t.spanStart)*i/n + keyBlock/2) / keyBlock * keyBlock
}

// scoreIntoRecord is the first stage, on the current block.
func (s *keyStep[W]) scoreIntoRecord() {
	r, record := s.startReading(s.dim), s.record(s.firstKey/keyBlock)
	s.scores = record.scores
	s.scoreDirectly(&r)
	s.hideUnseen(&r)
	hilo.RowFMax(record.maxima, hilo.Matrix[float32]{Rows: s.count, Cols: r.stop - r.start, Stride: keyBlock, Data: s.scores[r.start:]})
}

// summing is the job of the second stage.
type summing[W Weight] Call[W]

// Run takes one stretch of blocks. The states that it leaves behind are of no use.
func (j *summing[W]) Run(task, _ int, scratch []float32) {
	c := (*Call[W])(j)
	s := keyStep[W]{taskRows: c.rowsOf(&c.scorings[task])}
	if s.sharing != sharesKeys { // It is another sequence's, which shares a head.
		return
	}
	state := layout.Carve(&scratch, s.stateElements())
	s.start(scratch)
	first, end := s.blocks()
	sequenceStart, _ := s.span()
	for block := max(first*keyBlock/keyRun*keyRun, sequenceStart) / keyBlock; block < end; block++ {
		if s.states == nil || block*keyBlock%keyRun == 0 {
			s.startRun(state)
		}
		record := s.record(block)
		if block < first {
			s.raiseMaxima(record.maxima)
		} else if s.enterBlock(block * keyBlock) {
			r := s.startReading(s.columns)
			s.scores = record.scores
			s.weighAndSum(&r)
			for i := range s.count {
				copy(record.chains[i*s.paddedValues:], s.chain(i))
			}
		}
	}
}

// raiseMaxima takes in a block's largest scores, and scales the states to suit.
func (s *keyStep[W]) raiseMaxima(largest []float32) {
	for i := 0; i < s.count; i += weighedRows {
		var centers, factors [weighedRows]float32
		rows, states := copy(centers[:], largest[i:]), s.states[i*s.stateSize:]
		raiseMaxima(s.maxima[i:][:rows], centers[:], factors[:])
		scaleRows(factors[:rows], states, states, s.stateSize, s.stateSize, s.stateSize)
	}
}

// addRecord is the third stage, on the current block. It does to the states what weigh and addChain do.
func (s *keyStep[W]) addRecord() {
	record := s.record(s.firstKey / keyBlock)
	s.raiseMaxima(record.maxima)
	start, stop := wholeCalls(s.from, s.to)
	for i := range s.count {
		pass.AddRows(s.states[i*s.stateSize:][:layout.Panel], record.scores[i*keyBlock+start:], (stop-start)/layout.Panel, layout.Panel)
		s.addChain(i, record.chains[i*s.paddedValues:])
	}
}

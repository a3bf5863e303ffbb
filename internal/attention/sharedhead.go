package attention

import "github.com/hilo/hilo/internal/layout"

// This file lets several workers share one of the cache's heads, when a few queries have too few heads and runs of keys
// to keep them busy. It takes the cases that sharedkeys.go leaves, such as a cache with one head.
// The workers first score a stretch of the keys each. Then each takes the whole softmax, which is little work,
// and sums some columns of the values. No sum changes its order, and the cache is read once.

const (
	fewestColumns = 2 * layout.Panel // a cache line of halves
	worthSharing  = 1 << 17          // work for each worker, which pays for waiting twice for the others
)

// workersPerHead returns how many workers should share each head of s, which has that part of the call's work.
func (c *Call[W]) workersPerHead(s *Sequence, part float64) int {
	workers := int(min(float64(c.team.Workers())*part+0.5, c.work(s)/worthSharing)) / c.KVHeads
	if workers < 2*c.wholeRuns(s) || c.valueDim < 2*fewestColumns || !c.readsDirectly(s.Queries*c.group) {
		return 1
	}
	return workers
}

func (c *Call[W]) wholeRuns(s *Sequence) int { return max(c.keysPerQuery(s)/keyRun, 1) }

// planSharedHeads gives each head of t's sequence to that many workers.
func (c *Call[W]) planSharedHeads(t task, workers int) {
	s := c.sequence(t.sequence)
	t.queries, t.heads, t.sharing = s.Queries, 1, sharesHead
	rows, runs := c.rowsOf(&t), c.wholeRuns(s)
	columns := layout.RoundUp(layout.CeilDiv(c.valueDim, workers/runs), fewestColumns)
	if runs > 1 {
		c.reserveMerged(rows.mergedElements())
	}
	// Scores last for one wave, so none may end from here on. There are about as many tasks as workers.
	for t.firstHead = range c.KVHeads {
		t.spanStart, t.spanEnd = rows.span()
		c.planScorings(&t, workers)
		first, last := rows.runs()
		if runs == 1 {
			last = first
		}
		for t.firstColumn = 0; t.firstColumn < c.valueDim; t.firstColumn += columns {
			t.columns = min(columns, c.valueDim-t.firstColumn)
			for t.run = first; t.run <= last; t.run++ {
				c.enlist(t, last > first)
			}
		}
	}
}

// planScorings gives t's scores a place, and cuts its keys into that many stretches of whole calls.
func (c *Call[W]) planScorings(t *task, parts int) {
	perBlock := t.queries * c.group * keyBlock
	first, end := t.blocks()
	t.scoresAt = c.scored - first*perBlock
	c.scored += (end - first) * perBlock
	start, stop := wholeCalls(t.spanStart, t.spanEnd)
	keys := layout.RoundUp(layout.CeilDiv(stop-start, parts), keysPerCall())
	for key := start; key < stop; key += keys {
		part := *t
		part.spanStart, part.spanEnd = max(key, t.spanStart), min(key+keys, t.spanEnd)
		c.scorings = append(c.scorings, part)
	}
}

// scoring is the job that sets the shared scores.
type scoring[W Weight] Call[W]

// Run scores one stretch of keys.
func (j *scoring[W]) Run(task, _ int, scratch []float32) {
	c := (*Call[W])(j)
	s := keyStep[W]{taskRows: c.rowsOf(&c.scorings[task])}
	s.start(scratch)
	for key := s.spanStart / keyBlock * keyBlock; key < s.spanEnd; key += keyBlock {
		switch {
		case !s.enterBlock(key):
		case s.sharing == sharesKeys:
			s.scoreIntoRecord()
		default:
			r := s.startReading(s.dim)
			s.scores = s.sharedBlock()
			s.scoreDirectly(&r)
		}
	}
}

// sharedBlock returns the shared scores of the rows on the current block.
func (s *keyStep[W]) sharedBlock() []float32 {
	return s.sharedScores.Memory[s.scoresAt+s.firstKey*s.count:][:s.count*keyBlock]
}

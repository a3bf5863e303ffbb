package attention

import (
	"slices"
	"unsafe"

	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pool"
)

// This file cuts attention into tasks. A row is one head of one query. A task takes the rows of
// some queries that use some of the cache's heads, on all their keys or on one run of them.

const (
	mostRows     = 384     // in a task on ordinary heads, which share one packing of a block
	waveTasks    = 512     // that are planned at a time
	waveElements = 1 << 18 // of their unmerged runs, unless that leaves a worker idle
)

// A sharing says how workers divide rows that have too few heads or runs of keys for a task each.
type sharing uint8

const (
	alone      sharing = iota
	sharesHead         // see sharedhead.go
	sharesKeys         // see sharedkeys.go
)

type task struct {
	sequence, firstRow  int // firstRow is the sequence's, in Q
	firstQuery, queries int
	firstHead, heads    int
	spanStart, spanEnd  int // see span
	// A task sums all columns of its heads' values, unless it shares a head with others. See sharedhead.go.
	firstColumn, columns int
	sharing              sharing
	scoresAt             int // in the wave's sharedScores, of key 0's scores or record. It is negative if the first blocks are left out.
	// A task on one run leaves its result in the wave, at slot. Any other has a slot of -1.
	run, slot int
}

// A wave is the tasks that run together. Waves keep the memory the same for any batch and any number of keys.
type wave struct {
	team pool.Team
	own  *pool.Scratch

	tasks   []task
	largest int // scratch of any task

	slots, merged pool.Scratch
	slotted       int // the size of all slots
	mergeRows     int // the most rows in a slot
	rowsPerMerge  int

	scorings     []task // that run first. Those that share keys then run again, to sum.
	sharedScores pool.Scratch
	scored       int // the size of all shared scores

	survey
	surveyed pool.Scratch // the survey's memory
}

func (w *wave) end() {
	w.clear()
	w.slots.Release()
	w.merged.Release()
	w.sharedScores.Release()
	w.surveyed.Release()
	w.team, w.own, w.survey = pool.Team{}, nil, survey{}
}

func (w *wave) clear() {
	w.tasks, w.scorings = w.tasks[:0], w.scorings[:0]
	w.largest, w.slotted, w.mergeRows, w.scored = 0, 0, 0, 0
}

func (w *wave) isFull() bool {
	workers := w.team.Workers()
	return len(w.tasks) >= max(waveTasks, workers) || w.slotted >= waveElements && len(w.tasks) >= workers
}

// work estimates the multiply-adds of a sequence. Reading the cache counts as four rows.
func (c *Call[W]) work(s *Sequence) float64 {
	if s.Queries == 0 {
		return 0
	}
	return float64(s.Queries*c.Heads+4*c.KVHeads) * float64(c.keysPerQuery(s)) * float64(c.dim+c.valueDim)
}

// keysPerQuery is about the most keys that one query of s sees.
func (c *Call[W]) keysPerQuery(s *Sequence) int {
	query := s.Queries - 1
	if !c.Causal {
		query /= 2 // The last has only half of a window on both sides.
	}
	first, end := c.Seen(s, query)
	return end - first
}

func (c *Call[W]) planAndRun(p *pool.Pool) {
	total := 1.0
	for i := range c.sequences() {
		total += c.work(c.sequence(i))
	}
	c.team = p.Begin(total)
	defer c.team.End()
	tasks, firstRow := c.team.Shares(2), 0
	for i := range c.sequences() {
		s := c.sequence(i)
		if s.Queries > 0 {
			t, part := task{sequence: i, firstRow: firstRow, columns: c.valueDim}, c.work(s)/total
			c.plan(t, int(float64(tasks)*part)+1, c.workersPerHead(s, part))
		}
		firstRow += s.Queries
	}
	c.runWave()
}

// plan takes the first way that suits the sequence of t.
func (c *Call[W]) plan(t task, wanted, workersPerHead int) {
	switch {
	case c.planSharedKeys(t, min(wanted, c.team.Workers())):
	case workersPerHead > 1:
		c.planSharedHeads(t, workersPerHead)
	default:
		c.planSequence(t, wanted)
	}
}

// planSequence cuts the sequence of t into about as many tasks as wanted, or more.
func (c *Call[W]) planSequence(t task, wanted int) {
	s := c.sequence(t.sequence)
	queries := c.queriesPerTask(s, wanted)
	heads := c.headsPerTask(s, queries, wanted)
	byRuns := layout.CeilDiv(s.Queries, queries)*layout.CeilDiv(c.KVHeads, heads) < wanted

	// Later queries see more keys, so they go first, and the short tasks fill the gaps.
	for t.firstQuery = (s.Queries - 1) / queries * queries; t.firstQuery >= 0; t.firstQuery -= queries {
		t.queries = min(queries, s.Queries-t.firstQuery)
		for t.firstHead = 0; t.firstHead < c.KVHeads; t.firstHead += heads {
			t.heads = min(heads, c.KVHeads-t.firstHead)
			c.add(t, byRuns)
		}
	}
}

func (c *Call[W]) queriesPerTask(s *Sequence, wanted int) int {
	down := layout.CeilDiv(s.Queries, max(mostRows/c.group, 1))
	// Twice the rows of narrow heads take the time and the cache of ordinary ones, and halve the packing.
	// Enough tasks must remain for the workers to finish together.
	const narrowHead, spare = 64, 4
	if fewer := layout.CeilDiv(down, 2); max(c.dim, c.valueDim) <= narrowHead && fewer*c.KVHeads >= spare*wanted {
		down = fewer
	}
	if wanted > c.KVHeads {
		down = max(down, min(layout.CeilDiv(wanted, c.KVHeads), s.Queries/layout.TileRows))
	}
	queries := layout.CeilDiv(s.Queries, down)
	if c.Masked && queries > 4*cellQueries { // A tile then has one row of the survey's cells, and skips the most.
		return min(layout.RoundUp(queries, cellQueries), s.Queries)
	}
	return queries
}

func (c *Call[W]) mostHeads(queries int) int {
	return min(mostRows/(queries*c.group), widestStretch/max(c.dim, c.valueDim, 1))
}

// headsPerTask gives a task of few queries several heads, so that it reads longer stretches of the cache.
// Short stretches of a long cache take up to twice the time, so there the runs of keys make most of the tasks.
func (c *Call[W]) headsPerTask(s *Sequence, queries, wanted int) int {
	const fewRuns, manyRuns = 4, 16
	dim := max(c.dim, c.valueDim, 1)
	heads := c.mostHeads(queries)
	runs, workers := c.keysPerQuery(s)/keyRun, min(wanted, c.team.Workers())
	switch {
	case runs < fewRuns:
		heads = min(heads, layout.CeilDiv(c.KVHeads, workers))
	case runs < min(manyRuns, 4*workers):
		parts := layout.CeilDiv(4*workers, runs)
		heads = min(heads, max(layout.CeilDiv(c.KVHeads, min(parts, workers)), longRow/dim/int(unsafe.Sizeof(W(0)))))
	}
	return max(heads, 1)
}

// add puts t in the wave, or else a task for each of its runs.
func (c *Call[W]) add(t task, byRuns bool) {
	rows := c.rowsOf(&t)
	t.spanStart, t.spanEnd = rows.span()
	first, last := rows.runs()
	if !byRuns {
		last = first
	}
	if last > first {
		c.reserveMerged(rows.mergedElements())
	}
	for t.run = first; t.run <= last; t.run++ {
		if c.isFull() {
			c.runWave()
		}
		c.enlist(t, last > first)
	}
}

// enlist puts t in the wave, however full that is.
func (c *Call[W]) enlist(t task, onOneRun bool) {
	rows := c.rowsOf(&t)
	t.slot = -1
	if onOneRun {
		t.slot = c.slotted
		c.slotted += rows.stateElements()
		c.mergeRows = max(c.mergeRows, rows.count)
	}
	c.tasks = append(c.tasks, t)
	c.largest = max(c.largest, rows.scratchElements())
}

func (c *Call[W]) reserveMerged(elements int) {
	if len(c.merged.Memory) < elements {
		c.runWave() // The merged rows of earlier tasks must be finished before their memory is replaced.
		c.merged.Reserve(elements)
	}
}

func (c *Call[W]) runWave() {
	if len(c.scorings) > 0 {
		c.sharedScores.Reserve(c.scored)
		c.team.Run((*scoring[W])(c), len(c.scorings), c.largest, c.own)
	}
	if slices.ContainsFunc(c.scorings, func(t task) bool { return t.sharing == sharesKeys }) {
		c.team.Run((*summing[W])(c), len(c.scorings), c.largest, c.own)
	}
	c.slots.Reserve(c.slotted)
	c.team.Run(c, len(c.tasks), c.largest, c.own)
	if c.slotted > 0 {
		c.mergeSlots()
	}
	c.clear()
}

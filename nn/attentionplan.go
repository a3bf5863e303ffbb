package nn

import (
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pool"
)

// This file cuts attention into tasks. A row is one head of one query. A task takes
// the rows of some queries that use some of the cache's heads, on all their keys or on one run.

const (
	attentionRows = 384     // that share one packing of a block
	waveTasks     = 512     // that are planned at a time
	waveElements  = 1 << 18 // of their unmerged runs, unless that leaves a worker idle
)

type attentionTask struct {
	sequence, firstRow  int // firstRow is the sequence's, in q
	firstQuery, queries int
	firstHead, heads    int
	// A task on one run leaves its result in the plan, at slot. Any other has a slot of -1.
	run, slot int
}

// attentionPlan is a wave of tasks. Waves keep the memory the same for any batch and any number of keys.
type attentionPlan struct {
	tasks            []attentionTask
	slotted, largest int // the size of all slots, and of any task's scratch
	slots, merged    pool.Scratch
}

func (p *attentionPlan) end() {
	p.tasks, p.slotted, p.largest = p.tasks[:0], 0, 0
	p.slots.Release()
	p.merged.Release()
}

func (a *attention[W]) sequence(i int) *Sequence {
	if a.pageRows == 0 {
		return &a.whole
	}
	return &a.batch[i]
}

// cost estimates the multiply-adds of a sequence. Reading the cache counts as four rows.
func (a *attention[W]) cost(s *Sequence) float64 {
	first, end := a.seen(s, s.Queries-1)
	return float64(s.Queries*a.Heads+4*min(s.Queries, 1)*a.KVHeads) * float64(end-first) * float64(a.dim+a.valueDim)
}

func (a *attention[W]) compute(p *Pool, workers int) {
	if a.valueDim == 0 && a.LogSumExp.Rows == 0 {
		return
	}
	w, shared := pool.Lease(a)
	defer pool.GiveBack(w, shared)
	plan := pool.Slot[attentionPlan](w)
	defer plan.end()
	shared.attentionPlan = plan

	count, total := max(len(a.batch), 1), 1.0
	for i := range count {
		total += a.cost(a.sequence(i))
	}
	tasks := pool.Split(workers, 2, total)
	for i, firstRow := 0, 0; i < count; i++ {
		s := a.sequence(i)
		if s.Queries > 0 {
			wanted := int(float64(tasks)*a.cost(s)/total) + 1
			shared.plan(p, workers, &w.Scratch, attentionTask{sequence: i, firstRow: firstRow}, wanted)
		}
		firstRow += s.Queries
	}
	shared.runWave(p, &w.Scratch)
}

// plan cuts the sequence of t into about as many tasks as wanted, or more.
func (a *attention[W]) plan(p *Pool, workers int, own *pool.Scratch, t attentionTask, wanted int) {
	s := a.sequence(t.sequence)
	down := layout.CeilDiv(s.Queries, max(attentionRows/a.group, 1))
	if wanted > a.KVHeads {
		down = max(down, min(layout.CeilDiv(wanted, a.KVHeads), s.Queries/layout.TileRows))
	}
	queries := layout.CeilDiv(s.Queries, down)
	// With few queries a task takes several heads, and so reads longer stretches of the cache.
	heads := min(attentionRows/(queries*a.group), widestStretch/max(a.dim, a.valueDim, 1))
	first, end := a.seen(s, s.Queries-1)
	if (end-first)/keyRun < 2*wanted {
		heads = min(heads, layout.CeilDiv(a.KVHeads, min(wanted, workers)))
	}
	heads = max(heads, 1)
	byRuns := layout.CeilDiv(s.Queries, queries)*layout.CeilDiv(a.KVHeads, heads) < wanted

	// Later queries see more keys, so they go first, and the short tasks fill the gaps.
	for t.firstQuery = (s.Queries - 1) / queries * queries; t.firstQuery >= 0; t.firstQuery -= queries {
		t.queries = min(queries, s.Queries-t.firstQuery)
		for t.firstHead = 0; t.firstHead < a.KVHeads; t.firstHead += heads {
			t.heads = min(heads, a.KVHeads-t.firstHead)
			rows := a.rowsOf(&t)
			firstRun, lastRun := rows.runs()
			if t.slot = -1; !byRuns {
				lastRun = firstRun
			}
			for t.run = firstRun; t.run <= lastRun; t.run++ {
				if len(a.tasks) >= max(waveTasks, workers) || a.slotted >= waveElements && len(a.tasks) >= workers {
					a.runWave(p, own)
				}
				if lastRun > firstRun {
					t.slot = a.slotted
					a.slotted += rows.stateElements()
				}
				a.tasks, a.largest = append(a.tasks, t), max(a.largest, rows.scratchElements())
			}
		}
	}
}

// runWave runs the tasks, and then merges their runs in the order that a single task would.
func (a *attention[W]) runWave(p *Pool, own *pool.Scratch) {
	a.slots.Reserve(a.slotted)
	p.inner().Run(a, len(a.tasks), a.largest, own)
	for i := 0; i < len(a.tasks) && a.slotted > 0; i++ {
		t := &a.tasks[i]
		if t.slot < 0 {
			continue
		}
		rows := a.rowsOf(t)
		if firstRun, _ := rows.runs(); t.run == firstRun {
			a.merged.Reserve(2 * rows.stateElements())
		}
		rows.merge(t.run, a.slots.Memory[t.slot:], a.merged.Memory)
	}
	a.tasks, a.slotted, a.largest = a.tasks[:0], 0, 0
}

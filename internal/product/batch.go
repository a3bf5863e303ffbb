package product

import (
	"slices"

	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pool"
)

// ComputeAll takes several products as one job, so that small ones keep every worker busy. No result may overlap another product.
func ComputeAll(p *pool.Pool, products []Linear) {
	w, nothing := pool.Lease(&struct{}{})
	defer pool.GiveBack(w, nothing)
	computeAll(p, w, products)
}

// A batch is the job of some products. It runs in two rounds: first the steps that prepare, and then the tasks.
type batch struct {
	products           []Linear
	stepEnds, taskEnds []int // running totals, with one for each product
	shared             pool.Scratch
}

func computeAll(p *pool.Pool, w *pool.Workspace, products []Linear) {
	var work float64
	for i := range products {
		work += products[i].weightedWork()
	}
	team := p.Begin(work)
	defer team.End()
	b := pool.Slot[batch](w)
	defer b.end()
	b.products = products

	var steps, tasks, scratch, shared int
	for i := range products {
		l := &products[i]
		l.plan(team, work)
		steps, tasks = steps+l.needs.steps, tasks+l.tasks()
		scratch, shared = max(scratch, l.needs.scratch), shared+l.needs.shared
		b.stepEnds, b.taskEnds = append(b.stepEnds, steps), append(b.taskEnds, tasks)
	}
	if steps > 0 {
		b.shared.Reserve(shared)
		free := b.shared.Memory
		for i := range products {
			products[i].shared = layout.Carve(&free, products[i].needs.shared)
		}
		team.Run((*preparation)(b), steps, 0, &w.Scratch)
	}
	team.Run(b, tasks, scratch, &w.Scratch)
}

func (b *batch) end() {
	b.products, b.stepEnds, b.taskEnds = nil, b.stepEnds[:0], b.taskEnds[:0]
	b.shared.Release()
}

// locate takes the running totals of some parts' sizes. It returns the part that holds item n, and the item's number there.
func locate(ends []int, n int) (part, within int) {
	part, _ = slices.BinarySearch(ends, n+1)
	if part > 0 {
		n -= ends[part-1]
	}
	return part, n
}

func (b *batch) Run(task, _ int, scratch []float32) {
	i, task := locate(b.taskEnds, task)
	l := &b.products[i]
	l.W.weights.run(l, task, scratch)
}

// preparation is a batch's first round.
type preparation batch

func (p *preparation) Run(step, _ int, _ []float32) {
	i, step := locate(p.stepEnds, step)
	l := &p.products[i]
	l.W.weights.prepare(l, step)
}

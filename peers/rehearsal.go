package main

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/nn"
)

// A rehearsal stands in for a machine with many cores. It has a call cut for them, runs
// the tasks one after another, and keeps the best time of each, in nanoseconds.
type rehearsal struct {
	rounds  [][]float64 // A call waits for all of a round's tasks before it starts the next.
	round   int
	inTasks time.Duration
	serial  float64
}

func (r *rehearsal) runRound(j pool.Job, tasks int, scratch []float32) {
	if r.round == len(r.rounds) {
		r.rounds = append(r.rounds, slices.Repeat([]float64{math.Inf(1)}, tasks))
	}
	begun := time.Now()
	last := begun
	for task, best := range r.rounds[r.round] {
		j.Run(task, 0, scratch)
		now := time.Now()
		r.rounds[r.round][task] = min(best, float64(now.Sub(last)))
		last = now
	}
	r.inTasks += last.Sub(begun)
	r.round++
}

func (r *rehearsal) time(call func()) {
	r.round, r.inTasks = 0, 0
	start := time.Now()
	call()
	r.serial = min(r.serial, float64(time.Since(start)-r.inTasks))
}

// span is the call's time if each task goes to the first core that is free, and memory keeps up.
func (r *rehearsal) span(cores int) (total, longestTask float64) {
	total = r.serial
	for _, tasks := range r.rounds {
		busy := make([]float64, cores)
		for _, task := range tasks {
			busy[slices.Index(busy, slices.Min(busy))] += task
		}
		total, longestTask = total+slices.Max(busy), max(longestTask, slices.Max(tasks))
	}
	return total, longestTask
}

func cutForCores(b *bench, call pooled, cores int) {
	r := &rehearsal{serial: math.Inf(1)}
	p := (*nn.Pool)(pool.NewStandIn(cores, r.runRound))
	b.cleanups = append(b.cleanups, p.Close)
	cut := call(p)
	b.hilo(func() { r.time(cut) })
	alone := b.onNilPool(inProcess(call(nil)))
	b.against(1/1.15, alone)
	b.remark = func() string {
		whole, _ := alone.nanoseconds()
		span, longest := r.span(cores)
		return fmt.Sprintf("longest task %s, serial part %s, which allow %.1fx", formatTime(longest), formatTime(r.serial), whole/span)
	}
}

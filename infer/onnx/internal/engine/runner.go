package engine

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// MostPlans is how many plans a Runner keeps, unless there are more processors than that to run them.
const MostPlans = 8

// A Runner runs a program. It is safe for concurrent use.
type Runner struct {
	// WeightBytes is the size of the constants that it has read.
	WeightBytes int64

	program *Program
	options Options

	mutex  sync.Mutex
	frames []*frame // that no run is using, the last used at the end
	arenas []*arena // the same
}

// A run is one call of a Runner, through all the graphs inside its nodes.
type run struct {
	Options
	ctx   context.Context
	arena *arena
	inUse int  // bytes
	dry   bool // The nodes are planned, and no action runs.

	times   map[*instruction]*NodeTime // nil unless they are wanted
	ordered []*NodeTime
	timed   time.Duration // their sum
}

// A NodeTime is what one node took, less the nodes of the graphs inside it.
type NodeTime struct {
	Name, Op string
	Calls    int
	Time     time.Duration
}

// Run takes contiguous inputs of the graph's types, and changes none. The outputs are contiguous, and the caller's.
func (r *Runner) Run(ctx context.Context, inputs []*tensor.Tensor) ([]*tensor.Tensor, error) {
	return r.execute(&run{Options: r.options, ctx: ctx}, inputs)
}

// Profile is Run, and also times the nodes.
func (r *Runner) Profile(ctx context.Context, inputs []*tensor.Tensor) ([]*tensor.Tensor, []*NodeTime, error) {
	current := &run{Options: r.options, ctx: ctx, times: map[*instruction]*NodeTime{}}
	outputs, err := r.execute(current, inputs)
	return outputs, current.ordered, err
}

// Describe returns the outputs' types and shapes, from inputs that have no data. It fails if a plan needs their values.
func (r *Runner) Describe(inputs []*tensor.Tensor) ([]*tensor.Tensor, error) {
	f := newFrame(r.program)
	if err := f.compute(&run{Options: r.options, ctx: context.Background(), dry: true}, inputs); err != nil {
		return nil, err
	}
	var outputs []*tensor.Tensor
	for _, index := range r.program.outputs {
		outputs = append(outputs, f.slots[index].tensor)
	}
	return outputs, nil
}

// Fill is one Run that sets dst to one of the outputs, and keeps no plan.
func (r *Runner) Fill(dst *tensor.Tensor, output int, inputs []*tensor.Tensor) error {
	f := newFrame(r.program)
	if err := f.compute(&run{Options: r.options, ctx: context.Background(), arena: &arena{}}, inputs); err != nil {
		return err
	}
	tensor.Copy(dst, f.slots[r.program.outputs[output]].tensor)
	return nil
}

func (r *Runner) execute(current *run, inputs []*tensor.Tensor) ([]*tensor.Tensor, error) {
	var f *frame
	f, current.arena = r.take(inputs)
	outputs, err := f.execute(current, inputs)
	current.arena.endRun()
	if err != nil {
		f = nil
	}
	r.give(f, current.arena)
	return outputs, err
}

// take returns the plan for those shapes. With none, and no room for one more, it returns the oldest, to be planned again.
func (r *Runner) take(inputs []*tensor.Tensor) (f *frame, a *arena) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if last := len(r.arenas) - 1; last >= 0 {
		a = r.arenas[last]
		r.arenas = slices.Delete(r.arenas, last, last+1)
	} else {
		a = &arena{}
	}
	i := len(r.frames) - 1
	for i >= 0 && !r.frames[i].fits(inputs) {
		i--
	}
	if i < 0 && len(r.frames) < MostPlans {
		return newFrame(r.program), a
	}
	i = max(i, 0)
	f = r.frames[i]
	r.frames = slices.Delete(r.frames, i, i+1)
	return f, a
}

// give drops what a burst of concurrent runs has left beyond the usual need.
func (r *Runner) give(f *frame, a *arena) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if f != nil {
		r.frames = append(r.frames, f)
	}
	if len(r.frames) > MostPlans && len(r.frames) > runtime.GOMAXPROCS(0) {
		r.frames = slices.Delete(r.frames, 0, 1)
	}
	if len(r.arenas) < MostPlans || len(r.arenas) < runtime.GOMAXPROCS(0) {
		r.arenas = append(r.arenas, a)
	}
}

func (r *run) checkContext() {
	if err := r.ctx.Err(); err != nil {
		panic(passed{err})
	}
}

func (r *run) record(step *instruction, took time.Duration) {
	if r.times[step] == nil {
		r.times[step] = &NodeTime{Name: step.name, Op: step.op}
		r.ordered = append(r.ordered, r.times[step])
	}
	r.times[step].Calls++
	r.times[step].Time += took
	r.timed += took
}

package engine

import "github.com/hilo/hilo/infer/onnx/internal/tensor"

// elementsPerTask is enough simple work to repay handing it to another core.
const elementsPerTask = 24 << 10

// Run adds an action.
func (c *Call) Run(action func()) { c.actions = append(c.actions, action) }

// For adds an action that has the pool call f on ranges of n items. Each item is about as much work as copying
// cost elements. The ranges don't depend on the pool, and a cancelled run stops between two of them.
func (c *Call) For(n, cost int, f func(lo, hi int)) { c.Do(tensor.Job{Items: n, Cost: cost, Do: f}) }

// Do is For.
func (c *Call) Do(job tensor.Job) { c.Run(c.action(job)) }

// Copy adds an action that sets dst to src.
func (c *Call) Copy(dst, src *tensor.Tensor) { c.Do(tensor.PlanCopy(dst, src)) }

// Clear adds an action that sets t to zeros.
func (c *Call) Clear(t *tensor.Tensor) { c.Copy(t, tensor.Zeros(t.Type).Expanded(t.Shape...)) }

func grainOf(cost int) int { return max(elementsPerTask/max(cost, 1), 1) }

func (c *Call) action(job tensor.Job) func() {
	grain := grainOf(job.Cost)
	if job.Items == 0 {
		return func() {}
	}
	if job.Items < 2*grain {
		return func() { job.Do(0, job.Items) }
	}
	task := func(_, lo, hi int) {
		c.CheckContext()
		job.Do(lo, hi)
	}
	return func() { c.Pool.For(job.Items, grain, task) }
}

// Lanes returns how many goroutines are worth sharing n items of that cost, so that each can get scratch of its own.
func (c *Call) Lanes(n, cost int) int { return max(min(c.Pool.Workers(), n/grainOf(cost)), 1) }

// ForLanes is For with one range for each lane. The lanes depend on the pool, so no result may depend on the ranges.
func (c *Call) ForLanes(lanes, n int, f func(lane, lo, hi int)) {
	each := (n + lanes - 1) / lanes
	c.For(lanes, elementsPerTask, func(first, end int) {
		for lane := first; lane < end; lane++ {
			f(lane, min(lane*each, n), min((lane+1)*each, n))
		}
	})
}

// CheckContext ends a run that is cancelled. A loop that can take long calls it now and then.
func (c *Call) CheckContext() { c.run.checkContext() }

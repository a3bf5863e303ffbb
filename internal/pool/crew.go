package pool

import (
	"sync"
	"sync/atomic"

	"github.com/hilo/hilo/internal/layout"
)

// A crew is a pool's helpers.
type crew struct {
	size, awake atomic.Int64
	provided    atomic.Int64 // elements of scratch that each helper has
	_           padding

	sync.Mutex
	all       []*helper
	asleep    []*helper // The last to fall asleep is woken first, since its cache is the warmest.
	dismissed bool
	exited    chan struct{}
}

// hire starts helpers until there are that many.
func (p *Pool) hire(helpers int) {
	c := &p.crew
	c.Lock()
	defer c.Unlock()
	for len(c.all) < helpers && !c.dismissed {
		h := &helper{pool: p, number: len(c.all), alarm: make(chan struct{}, 1)}
		h.memory.Store(new(layout.Aligned[float32](int(c.provided.Load()))))
		c.all = append(c.all, h)
		c.asleep = append(c.asleep, h)
		go h.serve(true)
	}
	c.size.Store(int64(len(c.all)))
}

// provide gives every helper that much scratch. If each took its own on first need, a warm call might still allocate.
func (c *crew) provide(size int) {
	if size > mostKept || int64(size) <= c.provided.Load() {
		return
	}
	c.Lock()
	defer c.Unlock()
	old := int(c.provided.Load())
	if size <= old {
		return
	}
	size = grown(old, size)
	for _, h := range c.all {
		h.memory.Store(new(layout.Aligned[float32](size)))
	}
	c.provided.Store(int64(size))
}

// recruit wakes a few helpers if seats are vacant and processors are free. Each one that finds a
// seat recruits in turn, so a job that is over before they come has cost only those few.
func (p *Pool) recruit() {
	const atOnce = 4
	awake := p.crew.awake.Load()
	if awake == p.crew.size.Load() {
		return
	}
	idle := awake
	for e := range p.queue.each(p.queue.taken.Load()) {
		idle -= e.helpers()
	}
	var vacancies int64
	mayBeStuck := false
	for e := range p.queue.each(p.queue.board.Load()) {
		if vacant := e.vacancies(); vacant > 0 {
			vacancies += vacant
			mayBeStuck = mayBeStuck || e.blocks.Load()
		}
	}
	freeProcessors := p.processors.Load() - p.callers.Load() - awake
	wanted := min(vacancies-idle, freeProcessors, atOnce)
	if mayBeStuck && idle <= 0 { // Workers that seem to hold a processor may be waiting for the task that nobody has begun.
		wanted = max(wanted, 1)
	}
	if wanted > 0 {
		p.crew.wake(int(wanted))
	}
}

func (c *crew) wake(helpers int) {
	c.Lock()
	defer c.Unlock()
	staying := max(len(c.asleep)-helpers, 0)
	for _, h := range c.asleep[staying:] {
		c.awake.Add(1)
		h.alarm <- struct{}{}
	}
	c.asleep = c.asleep[:staying]
}

// dismiss returns once every helper has exited.
func (c *crew) dismiss() {
	c.Lock()
	all := c.all
	for _, h := range c.asleep {
		close(h.alarm)
	}
	c.dismissed, c.all, c.asleep = true, nil, nil
	c.Unlock()
	for range all {
		<-c.exited
	}
}

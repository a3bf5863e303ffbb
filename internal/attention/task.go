package attention

import (
	"math"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/layout"
)

// No float32 sum is long: each block's chain of fmas starts from zero, and a run of blocks is then merged
// with the earlier runs in float64. Blocks and runs are counted from key 0, and fix the order of the sums.
const (
	keyBlock = layout.KeyBlock
	keyRun   = 8 * keyBlock
)

const minusInfBits = 0xff800000

func minusInf() float32 { return math.Float32frombits(minusInfBits) }

// taskRows is a task's rows: by the cache's head, then by query, then by the heads that share the cache's.
type taskRows[W Weight] struct {
	*Call[W]
	*task
	*Sequence
	perHead, count int
	// A row's state is a panel of sums of weights, and then its sums of values. See scalar.Weigh.
	stateSize int
}

func (c *Call[W]) rowsOf(t *task) taskRows[W] {
	perHead := t.queries * c.group
	return taskRows[W]{c, t, c.sequence(t.sequence), perHead, perHead * t.heads, layout.Panel + layout.RoundUp(t.columns, layout.Panel)}
}

// stateElements is the size of the rows' states, and then of their largest scores.
func (r *taskRows[W]) stateElements() int {
	return r.count*r.stateSize + layout.RoundUp(r.count, layout.Panel)
}

func (r *taskRows[W]) scratchElements() int {
	states := r.stateElements() + r.mergedElements()
	if r.isDirect() {
		return states + r.directElements()
	}
	return states + r.packedElements()
}

func (r *taskRows[W]) patch() patch {
	return patch{r.firstQuery, r.firstQuery + r.queries - 1, r.firstHead * r.group, (r.firstHead+r.heads)*r.group - 1}
}

// span returns a stretch of keys, outside which the rows attend to none.
func (r *taskRows[W]) span() (first, end int) {
	first, _ = r.Seen(r.Sequence, r.firstQuery)
	_, end = r.Seen(r.Sequence, r.firstQuery+r.queries-1)
	if r.Masked {
		return r.trimMasked(r.patch(), first, end)
	}
	return first, end
}

// blocks returns the blocks that t's span touches.
func (t *task) blocks() (first, end int) {
	return t.spanStart / keyBlock, layout.CeilDiv(t.spanEnd, keyBlock)
}

func (t *task) runs() (first, last int) { return t.spanStart / keyRun, max(t.spanEnd-1, 0) / keyRun }

// A stack is some of a task's rows that are evenly spaced in Q and Dst too, so that one call takes them all.
// They are one head of successive queries or, if the task has one query, successive heads.
type stack struct {
	first, step, count int // among the task's rows
	query, head        int // of the first
	acrossHeads        bool
}

const tallestStack = 32

// stride is the distance between the stack's rows in m, whose heads have that width.
func (k *stack) stride(m *hilo.Matrix[float32], width int) int {
	if k.acrossHeads {
		return width
	}
	return m.Stride
}

// place returns the query and the head of the stack's row j.
func (k *stack) place(j int) (query, head int) {
	if k.acrossHeads {
		return k.query, k.head + j
	}
	return k.query + j, k.head
}

func (r *taskRows[W]) eachStack(f func(stack)) {
	if r.queries == 1 {
		for i := 0; i < r.count; i += tallestStack {
			f(stack{i, 1, min(tallestStack, r.count-i), r.firstQuery, r.firstHead*r.group + i, true})
		}
		return
	}
	for shared := range r.heads {
		for j := 0; j < r.queries; j += tallestStack {
			for member := range r.group {
				first, head := shared*r.perHead+j*r.group+member, (r.firstHead+shared)*r.group+member
				f(stack{first, r.group, min(tallestStack, r.queries-j), r.firstQuery + j, head, false})
			}
		}
	}
}

// widestCall is how many of a stack's columns one call into assembly takes.
const widestCall = layout.Piece / tallestStack

// Run takes one of the wave's tasks.
func (c *Call[W]) Run(task, _ int, scratch []float32) {
	s := keyStep[W]{taskRows: c.rowsOf(&c.tasks[task])}
	state := layout.Carve(&scratch, s.stateElements())
	merged := layout.Carve(&scratch, s.mergedElements())
	s.start(scratch)
	if s.slot >= 0 {
		s.attendRun(s.run, c.slots.Memory[s.slot:])
		return
	}
	first, last := s.runs()
	if first == last {
		s.attendRun(first, state)
		s.eachStack(func(k stack) { s.finishOneRun(&k, state) })
		return
	}
	for run := first; run <= last; run++ {
		s.attendRun(run, state)
		s.mergeRange(0, s.count, run, state, merged)
	}
}

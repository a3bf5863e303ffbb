package nn

import (
	"math"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/dense"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/scalar"
)

// This file is attention with an online softmax (Milakov and Gimelshein), as in
// FlashAttention. No float32 sum is long: each block's chain of fmas starts from
// zero, and a run of blocks is then merged with the earlier runs in float64.
// Blocks and runs are counted from key 0, and fix the order of the sums.

const (
	keyBlock = layout.KeyBlock
	keyRun   = 8 * keyBlock
	minusInf = 0xff800000
)

// taskRows is a task's rows: by the cache's head, then by query, then by the heads that share the cache's.
type taskRows[W Weight] struct {
	*attention[W]
	*attentionTask
	*Sequence
	perHead, count int
	stateSize      int // of a row; see scalar.Weigh
}

func (a *attention[W]) rowsOf(t *attentionTask) taskRows[W] {
	perHead := t.queries * a.group
	return taskRows[W]{a, t, a.sequence(t.sequence), perHead, perHead * t.heads, layout.Panel + a.paddedValues}
}

// stateElements is the size of the rows' states, and then of their largest scores.
func (r *taskRows[W]) stateElements() int {
	return r.count*r.stateSize + layout.RoundUp(r.count, layout.Panel)
}

func (r *taskRows[W]) scratchElements() int {
	if r.isDirect() {
		return 3*r.stateElements() + r.directElements()
	}
	return 3*r.stateElements() + r.packedElements()
}

// span is the keys that any of the rows sees.
func (r *taskRows[W]) span() (first, end int) {
	first, _ = r.seen(r.Sequence, r.firstQuery)
	_, end = r.seen(r.Sequence, r.firstQuery+r.queries-1)
	return first, end
}

func (r *taskRows[W]) runs() (first, last int) { return runsOf(r.span()) }

func runsOf(firstKey, endKey int) (first, last int) {
	return firstKey / keyRun, max(endKey-1, 0) / keyRun
}

func (r *taskRows[W]) eachRow(f func(i, query, head int)) {
	i := 0
	for shared := r.firstHead; shared < r.firstHead+r.heads; shared++ {
		for query := r.firstQuery; query < r.firstQuery+r.queries; query++ {
			for head := shared * r.group; head < (shared+1)*r.group; head, i = head+1, i+1 {
				f(i, query, head)
			}
		}
	}
}

func (a *attention[W]) Run(task, _ int, scratch []float32) {
	b := keyStep[W]{taskRows: a.rowsOf(&a.tasks[task])}
	state, merged := layout.Carve(&scratch, b.stateElements()), layout.Carve(&scratch, 2*b.stateElements())
	b.start(scratch)
	if b.slot >= 0 {
		b.attendRun(b.attentionTask.run, a.slots.Memory[b.slot:])
		return
	}
	for run, last := b.runs(); run <= last; run++ {
		b.attendRun(run, state)
		b.merge(run, state, merged)
	}
}

// merge takes in the rows' state on one run, and writes the results of those that end there.
// A row that sees a single run never leaves float32, whatever the other rows see.
func (r *taskRows[W]) merge(run int, state, merged []float32) {
	size := r.stateSize
	wideStates, wideMaxima := hilo.View[float64](merged[:2*r.count*size]), merged[2*r.count*size:]
	r.eachRow(func(i, query, head int) {
		first, last := runsOf(r.seen(r.Sequence, query))
		own, largest, wide := state[i*size:][:size], state[r.count*size+i], wideStates[i*size:][:size]
		dst := dense.Row(&r.dst, r.firstRow+query)[head*r.valueDim:][:r.valueDim]
		// Adding +0 to a result hides whether a masked key was skipped or weighed by zero.
		switch {
		case run < first || run > last:
		case first == last:
			factor := r.normalizer(query, head, float64(foldPanel((*[layout.Panel]float32)(own))), largest)
			standardize(dst, own[layout.Panel:][:len(dst)], 0, float32(factor), 0)
		case run == first:
			hilo.Convert(wide, own)
			wideMaxima[i] = largest
		default:
			old := wideMaxima[i]
			wideMaxima[i] = max(old, largest)
			center := float64(centerOn(wideMaxima[i]))
			addWide(wide, wide, own, scalar.Exp64(float64(old)-center), scalar.Exp64(float64(largest)-center))
			if run < last {
				return
			}
			var total float64
			for _, sum := range wide[:layout.Panel] {
				total += sum
			}
			narrowScaled(dst, wide[layout.Panel:][:len(dst)], r.normalizer(query, head, total, wideMaxima[i]))
		}
	})
}

// normalizer returns the factor for a row's sum of values, and writes its LogSumExp.
func (r *taskRows[W]) normalizer(query, head int, total float64, largest float32) float64 {
	sink := math.Float32frombits(minusInf)
	if len(r.Sinks) > 0 {
		sink = r.Sinks[head]
	}
	if r.LogSumExp.Rows > 0 {
		dense.Row(&r.LogSumExp, r.firstRow+query)[head] = scalar.LogSumExp(total, largest, sink)
	}
	return scalar.Normalizer(total, largest, sink)
}

// foldPanel is scalar.Fold, unrolled.
func foldPanel(s *[layout.Panel]float32) float32 {
	quarter := func(i int) float32 { return (s[i] + s[i+8]) + (s[i+4] + s[i+12]) }
	return (quarter(0) + quarter(2)) + (quarter(1) + quarter(3))
}

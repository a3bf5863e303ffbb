package attention

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/dense"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pass"
	"github.com/hilo/hilo/internal/scalar"
)

// This file joins a row's states on successive runs of keys, and turns the last into its result.

// mergedSize is the float32s that hold a mergedRow, in whole cache lines.
// It is the same for all tasks, since they take turns on one memory.
func (r *taskRows[W]) mergedSize() int { return 2*(layout.Panel+r.paddedValues) + layout.Panel }

func (r *taskRows[W]) mergedElements() int { return r.count * r.mergedSize() }

// mergeSlots merges the runs that had tasks of their own, in the order that a single task would. Workers share out the rows.
func (c *Call[W]) mergeSlots() {
	const elementsPerTask = 1 << 13 // about two microseconds
	tasks := max(min(c.team.Workers(), c.slotted/elementsPerTask), 1)
	c.rowsPerMerge = layout.CeilDiv(c.mergeRows, tasks)
	c.team.Run((*merging[W])(c), layout.CeilDiv(c.mergeRows, c.rowsPerMerge), 0, c.own)
}

// merging is the job of mergeSlots.
type merging[W Weight] Call[W]

// Run merges the same few rows of every slot.
func (m *merging[W]) Run(part, _ int, _ []float32) {
	c := (*Call[W])(m)
	for n := range c.tasks {
		t := &c.tasks[n]
		if t.slot < 0 {
			continue
		}
		r := c.rowsOf(t)
		r.mergeRange(part*c.rowsPerMerge, min((part+1)*c.rowsPerMerge, r.count), t.run, c.slots.Memory[t.slot:], c.merged.Memory)
	}
}

// mergeRange is merge for the rows from first to end.
func (r *taskRows[W]) mergeRange(first, end, run int, states, merged []float32) {
	for i := first; i < end; i++ {
		shared, within := r.firstHead+i/r.perHead, i%r.perHead
		query, head := r.firstQuery+within/r.group, shared*r.group+within%r.group
		r.merge(i, query, head, run, states, merged)
	}
}

// merge takes in row i's state on one run, and writes its result after the task's last.
// A row that attends to a single run never leaves float32, whatever the other rows see and whatever hides the other runs.
// Adding +0 to a result hides whether a masked key was skipped or weighed by zero.
func (r *taskRows[W]) merge(i, query, head, run int, states, merged []float32) {
	state, largest := states[i*r.stateSize:][:r.stateSize], states[r.count*r.stateSize+i]
	m := r.mergedRow(merged, i)
	first, last := r.runs()
	if run == first {
		*m.runs, *m.weighty = 0, 0
	}
	alone := run == last && *m.runs == 0
	if !alone && !isBlank(state, largest) {
		m.add(state, largest)
	}
	if run < last {
		return
	}
	dst := dense.Row(&r.Dst, r.firstRow+query)[head*r.valueDim+r.firstColumn:][:r.columns]
	if *m.weighty > 1 {
		var total float64
		for _, sum := range m.state[:layout.Panel] {
			total += sum
		}
		pass.NarrowScaled(dst, m.state[layout.Panel:][:len(dst)], r.normalizer(query, head, total, *m.largest))
		return
	}
	if !alone {
		hilo.Convert(state, m.state) // exactly the state of that one run
		largest = *m.largest
	}
	total := foldPanel((*[layout.Panel]float32)(state))
	factor := r.normalizer(query, head, float64(total), largest)
	pass.Standardize(dst, state[layout.Panel:][:len(dst)], 0, float32(factor), 0)
}

// isBlank reports whether a run has left a row's state as it started.
func isBlank(state []float32, largest float32) bool {
	return isMasked(largest) && hilo.ReduceAbsMax(state) == 0
}

// A mergedRow is a row's state on the runs so far.
type mergedRow struct {
	state   []float64
	largest *float32 // score
	runs    *float32 // that weren't blank
	// weighty counts the runs with a score above -Inf. Any other adds only NaNs, and only to some columns.
	// So it must not decide how the rest are rounded, which another task may be computing.
	weighty *float32
}

func (r *taskRows[W]) mergedRow(merged []float32, i int) mergedRow {
	row := merged[i*r.mergedSize():]
	wide := layout.Carve(&row, 2*r.stateSize)
	return mergedRow{hilo.View[float64](wide), &row[0], &row[1], &row[2]}
}

func (m mergedRow) add(state []float32, largest float32) {
	*m.runs++
	if !isMasked(largest) {
		*m.weighty++
	}
	if *m.runs == 1 {
		hilo.Convert(m.state, state)
		*m.largest = largest
		return
	}
	old := *m.largest
	*m.largest = max(old, largest)
	center := float64(pass.CenterOn(*m.largest))
	pass.AddWide(m.state, m.state, state, scalar.Exp64(float64(old)-center), scalar.Exp64(float64(largest)-center))
}

// finishOneRun is merge for a stack whose rows all see the same run and no other, as in a short text.
func (r *taskRows[W]) finishOneRun(k *stack, states []float32) {
	var factors [tallestStack]float32
	maxima, plain := states[r.count*r.stateSize:], len(r.Sinks) == 0 && r.LogSumExp.Rows == 0
	for j := range k.count {
		i := k.first + j*k.step
		total := float64(foldPanel((*[layout.Panel]float32)(states[i*r.stateSize:])))
		if plain {
			factors[j] = float32(scalar.Normalizer(total, 0, minusInf()))
		} else {
			query, head := k.place(j)
			factors[j] = float32(r.normalizer(query, head, total, maxima[i]))
		}
	}
	dst := r.Dst.Data[(r.firstRow+k.query)*r.Dst.Stride+k.head*r.valueDim+r.firstColumn:]
	sums := states[k.first*r.stateSize+layout.Panel:]
	for d := 0; d < r.columns; d += widestCall {
		cols := min(widestCall, r.columns-d)
		normalizeRows(factors[:k.count], dst[d:], sums[d:], cols, k.stride(&r.Dst, r.valueDim), k.step*r.stateSize)
	}
}

// normalizer returns the factor for a row's sum of values, and writes its LogSumExp.
func (r *taskRows[W]) normalizer(query, head int, total float64, largest float32) float64 {
	sink := minusInf()
	if len(r.Sinks) > 0 {
		sink = r.Sinks[head]
	}
	if r.LogSumExp.Rows > 0 && r.firstColumn == 0 {
		dense.Row(&r.LogSumExp, r.firstRow+query)[head] = scalar.LogSumExp(total, largest, sink)
	}
	return scalar.Normalizer(total, largest, sink)
}

// foldPanel is scalar.Fold, unrolled.
func foldPanel(s *[layout.Panel]float32) float32 {
	a := (s[0] + s[8]) + (s[4] + s[12])
	b := (s[1] + s[9]) + (s[5] + s[13])
	c := (s[2] + s[10]) + (s[6] + s[14])
	d := (s[3] + s[11]) + (s[7] + s[15])
	return (a + c) + (b + d)
}

// Package recurrent has the layers that carry a state along a sequence: the gated delta rule, and the causal convolution.
package recurrent

import (
	"iter"

	"github.com/hilo/hilo/internal/layout"
)

// A Sequence is nn.Recurrence.
type Sequence struct {
	Rows  int
	State []float32
}

// longestChain is the most multiply-adds in one sum that assembly takes. It can't be preempted, so more are left to plain Go.
const longestChain = 1 << 14

// A split cuts a call into tasks. A state is made of parts that are independent, such as channels. Each task takes
// some of the parts of every sequence, which is fair whatever their lengths. Only if the parts are too few are the sequences dealt out too.
type split struct {
	batch  []Sequence
	parts  int
	ranges int // of parts
	hands  int // of sequences
}

func newSplit(batch []Sequence, parts, tasks int) split {
	ranges := min(tasks, parts)
	return split{batch, parts, ranges, min(tasks/ranges, len(batch))}
}

func (s *split) tasks() int { return s.ranges * s.hands }

// partsOf returns a task's range of parts.
func (s *split) partsOf(task int) (first, end int) {
	return layout.Share(s.parts, s.ranges, task%s.ranges)
}

// sequencesOf yields a task's sequences, each after the number of its first row.
func (s *split) sequencesOf(task int) iter.Seq2[int, Sequence] {
	return func(yield func(int, Sequence) bool) {
		row, hand := 0, task/s.ranges
		for i, sequence := range s.batch {
			if i%s.hands == hand && sequence.Rows > 0 && !yield(row, sequence) {
				return
			}
			row += sequence.Rows
		}
	}
}

package recurrent

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/activation"
	"github.com/hilo/hilo/internal/dense"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/internal/scalar"
)

// channelsInPart is the most that any tier takes in one step.
const channelsInPart = 128

// A Convolution has checked arguments, with explicit strides, and at least one result.
type Convolution struct {
	Dst, X, Weights hilo.Matrix[float32]
	Batch           []Sequence
	Bias            []float32
	SiLU            bool

	split
}

// Compute does the convolution.
func (c *Convolution) Compute(p *pool.Pool) {
	const workPerTap, workPerResult = 4, 24
	team := p.Begin(float64(c.X.Rows) * float64(c.X.Cols) * (workPerResult + workPerTap*float64(c.Weights.Rows)))
	defer team.End()
	c.split = newSplit(c.Batch, layout.CeilDiv(c.X.Cols, channelsInPart), team.Tasks(2))
	pool.Execute(team, c, c.tasks(), 0)
}

// Run takes a range of channels through each of its sequences, in blocks whose weights and taps stay in the second cache.
func (c *Convolution) Run(task, _ int, _ []float32) {
	const mostWeights = 1 << 14
	block := max(mostWeights/channelsInPart/c.Weights.Rows, 1) * channelsInPart
	first, end := c.partsOf(task)
	end = min(end*channelsInPart, c.X.Cols)
	for left := first * channelsInPart; left < end; left += block {
		right := min(left+block, end)
		for row, sequence := range c.sequencesOf(task) {
			c.convolve(sequence, row, left, right)
			c.remember(sequence, row, left, right)
		}
	}
}

// convolve sets the channels from left to right, for a sequence that starts at that row.
func (c *Convolution) convolve(s Sequence, row, left, right int) {
	taps := scalar.CausalTaps{Weights: c.Weights.Data[left:], WeightStride: c.Weights.Stride, StateStride: c.X.Cols, XStride: c.X.Stride}
	if c.Bias != nil {
		taps.Bias, taps.Biased = c.Bias[left:], true
	}
	for t := range s.Rows {
		taps.New = min(t+1, c.Weights.Rows)
		taps.Old = c.Weights.Rows - taps.New
		if taps.Old > 0 {
			taps.State = s.State[t*c.X.Cols+left:]
		}
		taps.X = c.X.Data[(row+t+1-taps.New)*c.X.Stride+left:]
		dst := dense.Row(&c.Dst, row+t)[left:right]
		if c.Weights.Rows > longestChain/4 { // A block is four times as wide as a strip.
			scalar.SumTaps(dst, &taps)
		} else {
			sumTaps(dst, &taps)
		}
		if c.SiLU {
			activation.SiLU(dst, dst)
		}
	}
}

// remember moves the sequence's latest rows into its state, the oldest first.
func (c *Convolution) remember(s Sequence, row, left, right int) {
	kept := c.Weights.Rows - 1
	stored := func(i int) []float32 { return s.State[i*c.X.Cols:][left:right] }
	for i := range kept {
		if from := i + s.Rows; from < kept {
			copy(stored(i), stored(from))
		} else {
			copy(stored(i), dense.Row(&c.X, row+from-kept)[left:right])
		}
	}
}

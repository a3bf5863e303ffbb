package recurrent

import (
	"math"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/vmath"
)

var (
	rnn  = kind{"RNN", []int{0}, []string{"tanh"}, stepRNN}
	gru  = kind{"GRU", []int{1, 0, 2}, []string{"sigmoid", "tanh"}, stepGRU}
	lstm = kind{"LSTM", []int{0, 2, 3, 1}, []string{"sigmoid", "tanh", "tanh"}, stepLSTM}
)

// A state is some sequences of one direction, at one step.
type state struct {
	*layer
	pool *nn.Pool
	w    *weights
	f    []activation

	hidden, cell         matrix
	fromInput, fromState matrix // the two products, with a block of columns for each gate
	spare                matrix
	peepholes            []float32
}

// gate returns a block of one row of m.
func (s *state) gate(m matrix, row, block int) []float32 {
	return m.Row(row)[block*s.hidden.Cols:][:s.hidden.Cols]
}

// activate applies one of the layer's activations in place.
func (s *state) activate(which int, x []float32) {
	if s.clip < math.MaxFloat32 {
		hilo.Clamp(x, x, -math.Abs(s.clip), math.Abs(s.clip))
	}
	s.f[which](x)
}

func stepRNN(s *state) {
	nn.Linear(s.pool, s.fromInput, s.hidden, s.w.state, nn.LinearOptions{Accumulate: true})
	for row := range s.hidden.Rows {
		copy(s.hidden.Row(row), s.fromInput.Row(row))
		s.activate(0, s.hidden.Row(row))
	}
}

func stepLSTM(s *state) {
	nn.Linear(s.pool, s.fromInput, s.hidden, s.w.state, nn.LinearOptions{Accumulate: true})
	if s.isUsual {
		nn.LSTMGates(s.pool, s.hidden, s.cell, s.fromInput, s.cell)
		return
	}
	for row := range s.hidden.Rows {
		in, forget := s.gate(s.fromInput, row, 0), s.gate(s.fromInput, row, 1)
		candidate, out := s.gate(s.fromInput, row, 2), s.gate(s.fromInput, row, 3)
		hidden, cell := s.hidden.Row(row), s.cell.Row(row)
		// The peepholes are in ONNX's order: in, out, forget.
		open := func(gate []float32, peephole int) {
			if s.peepholes != nil {
				vmath.FMA(gate, s.peepholes[peephole*len(cell):][:len(cell)], cell, gate)
			}
			s.activate(0, gate)
		}
		open(in, 0)
		open(forget, 2)
		if s.coupled {
			vmath.Neg(forget, in)
			vmath.AddScalar(forget, forget, 1)
		}
		s.activate(1, candidate)
		vmath.Mul(cell, cell, forget)
		vmath.FMA(cell, in, candidate, cell)
		open(out, 1)
		copy(hidden, cell)
		s.f[2](hidden)
		vmath.Mul(hidden, hidden, out)
	}
}

func stepGRU(s *state) {
	rows, width := s.hidden.Rows, s.hidden.Cols
	early, _ := s.w.state.Dims()
	nn.Linear(s.pool, s.fromState.Slice(0, rows, 0, early), s.hidden, s.w.state, nn.LinearOptions{Bias: s.w.stateBias})
	late := func() {
		nn.Linear(s.pool, s.fromState.Slice(0, rows, 2*width, 3*width), s.spare, s.w.lateState, nn.LinearOptions{})
	}
	switch {
	case s.isUsual && s.resetsProduct:
		nn.GRUGates(s.pool, s.hidden, s.fromInput, s.fromState, s.hidden)
		return
	case s.isUsual:
		nn.GRUReset(s.pool, s.spare, s.fromInput, s.fromState, s.hidden)
		late()
		nn.GRUUpdate(s.pool, s.hidden, s.fromInput, s.fromState, s.hidden)
		return
	}
	for row := range rows {
		resetAndUpdate := s.fromInput.Row(row)[:2*width]
		vmath.Add(resetAndUpdate, resetAndUpdate, s.fromState.Row(row)[:2*width])
		s.activate(0, resetAndUpdate)
		vmath.Mul(s.spare.Row(row), resetAndUpdate[:width], s.hidden.Row(row))
	}
	if !s.resetsProduct {
		late()
	}
	for row := range rows {
		hidden, candidate, product := s.hidden.Row(row), s.gate(s.fromInput, row, 2), s.gate(s.fromState, row, 2)
		if s.resetsProduct {
			vmath.Mul(product, product, s.gate(s.fromInput, row, 0))
		}
		vmath.Add(candidate, candidate, product)
		s.activate(1, candidate)
		vmath.Sub(hidden, hidden, candidate)
		vmath.FMA(hidden, hidden, s.gate(s.fromInput, row, 1), candidate)
	}
}

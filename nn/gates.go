package nn

import (
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/dense"
	"github.com/hilo/hilo/internal/pass"
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/internal/race"
)

// LSTMGates ends a step of an LSTM, for a batch with a row for each sequence. gates is the sum of the step's two
// products and their biases. It has four blocks of columns, each as wide as the state, in torch's order: i, f, g and o.
// ONNX's weights have the order i, o, f, g, so swap their blocks of rows before packing them.
//
//	cell   = sigmoid(f) * oldCell + sigmoid(i) * tanh(g)
//	hidden = sigmoid(o) * tanh(cell)
//
// Each of those three products is within 1e-6 of its own size, plus 1e-29 times its second factor. A sigmoid is
// exactly 1 from 20 up and 0 from -89 down, and a tanh is ±1 from ±10 on, infinities included. A NaN reaches only its own element.
//
// cell may be oldCell itself. It panics if the shapes don't match, or if a result overlaps anything else.
func LSTMGates(p *Pool, hidden, cell, gates, oldCell Matrix[float32]) {
	const function = "nn.LSTMGates"
	workers := p.open(function)
	s := gateStep{kind: lstmStep, dst: hidden, cell: cell, old: oldCell, fromInput: gates}
	hiddenRegion, cellRegion := gateResult(function, "hidden", &s.dst), gateResult(function, "cell", &s.cell)
	gatesRegion, oldRegion := dense.Source(function, "gates", &s.fromInput), dense.Source(function, "oldCell", &s.old)
	check.Shape(function, "hidden", hidden.Rows, hidden.Cols, oldCell.Rows, oldCell.Cols)
	check.Shape(function, "cell", cell.Rows, cell.Cols, oldCell.Rows, oldCell.Cols)
	s.checkGates(function, "gates", gates, 4)
	hiddenRegion.Apart(function, cellRegion, gatesRegion, oldRegion)
	cellRegion.Apart(function, gatesRegion)
	cellRegion.SameOrApart(function, oldRegion)
	s.compute(workers)
}

// GRUGates ends a step of a GRU, for a batch with a row for each sequence. This is torch's GRU, and ONNX's with
// linear_before_reset. fromInput is the product of the step's input and fromState that of old, each with its bias.
// Each has three blocks of columns as wide as the state, in torch's order: r, z and n. ONNX's weights have the order
// z, r, n, so swap their blocks of rows before packing them. With x for fromInput and h for fromState:
//
//	reset, update = sigmoid(x.r + h.r), sigmoid(x.z + h.z)
//	hidden = (1 - update) * tanh(x.n + reset * h.n) + update * old
//
// Given the float32 sums in the sigmoids, and an h.n up to 1e30, the error is within 1e-6 * (1 + |old| + |reset * h.n|).
// Gates saturate as in [LSTMGates], so an update of 1 keeps old exactly. A NaN reaches only its own element.
//
// hidden may be old itself. It panics if the shapes don't match, or if hidden overlaps anything else.
func GRUGates(p *Pool, hidden, fromInput, fromState, old Matrix[float32]) {
	s := gateStep{kind: gruStep, dst: hidden, old: old, fromInput: fromInput, fromState: fromState}
	s.computeGRU("nn.GRUGates", "hidden", p)
}

// GRUReset sets dst to reset * old, within 1e-6 of its size plus 1e-38 times old. It takes the arguments of [GRUGates], and
// uses only their blocks r.
//
// It is for a GRU that resets its state before the product, as ONNX's does without linear_before_reset. Such a step sets
// the blocks r and z of fromState from old, calls GRUReset, sets the block n from dst, and ends with [GRUUpdate].
func GRUReset(p *Pool, dst, fromInput, fromState, old Matrix[float32]) {
	s := gateStep{kind: gruResetStep, dst: dst, old: old, fromInput: fromInput, fromState: fromState}
	s.computeGRU("nn.GRUReset", "dst", p)
}

// GRUUpdate is [GRUGates] with a reset of 1, to follow [GRUReset]. It uses only the blocks z and n.
func GRUUpdate(p *Pool, hidden, fromInput, fromState, old Matrix[float32]) {
	s := gateStep{kind: gruUpdateStep, dst: hidden, old: old, fromInput: fromInput, fromState: fromState}
	s.computeGRU("nn.GRUUpdate", "hidden", p)
}

type gateKind int

const (
	lstmStep gateKind = iota
	gruStep
	gruResetStep
	gruUpdateStep
)

// A gateStep is one call. An LSTM has all its gates in fromInput, and a GRU has no cell.
type gateStep struct {
	kind                 gateKind
	dst, cell, old       Matrix[float32]
	fromInput, fromState Matrix[float32]
}

// gateResult is dense.Destination under another name.
func gateResult(function, name string, m *Matrix[float32]) check.Region {
	region := dense.Region(function, name, m)
	race.WriteRows(m.Data, m.Rows, m.Cols, m.Stride)
	return region
}

// checkGates divides, since the width times the blocks could overflow.
func (s *gateStep) checkGates(function, name string, m Matrix[float32], blocks int) {
	if m.Rows != s.old.Rows || m.Cols/blocks != s.old.Cols || m.Cols%blocks != 0 {
		panic(check.Message(function, name, " is ", m.Rows, " x ", m.Cols,
			" but should have ", blocks, " gates for a state of ", s.old.Rows, " x ", s.old.Cols))
	}
}

func (s *gateStep) computeGRU(function, dstName string, p *Pool) {
	workers := p.open(function)
	dst := gateResult(function, dstName, &s.dst)
	dst.SameOrApart(function, dense.Source(function, "old", &s.old))
	dst.Apart(function, dense.Source(function, "fromInput", &s.fromInput), dense.Source(function, "fromState", &s.fromState))
	check.Shape(function, dstName, s.dst.Rows, s.dst.Cols, s.old.Rows, s.old.Cols)
	s.checkGates(function, "fromInput", s.fromInput, 3)
	s.checkGates(function, "fromState", s.fromState, 3)
	s.compute(workers)
}

func (s *gateStep) compute(workers *pool.Pool) {
	const workPerElement = 64
	if s.old.Cols > 0 && !pool.ShareRows(workers, s, s.old.Rows, 1, workPerElement*float64(s.old.Cols)) {
		s.Take(0, s.old.Rows)
	}
}

// Take does the rows from first to end.
func (s *gateStep) Take(first, end int) {
	width := s.old.Cols
	for i := first; i < end; i++ {
		x := func(block int) []float32 { return dense.Row(&s.fromInput, i)[block*width:][:width] }
		h := func(block int) []float32 { return dense.Row(&s.fromState, i)[block*width:][:width] }
		dst, old := dense.Row(&s.dst, i), dense.Row(&s.old, i)
		switch s.kind {
		case lstmStep:
			pass.LSTM(dst, dense.Row(&s.cell, i), old, x(0), x(1), x(2), x(3))
		case gruStep:
			pass.GRU(dst, old, x(0), h(0), x(1), h(1), x(2), h(2))
		case gruResetStep:
			pass.GRUReset(dst, old, x(0), h(0))
		case gruUpdateStep:
			pass.GRUUpdate(dst, old, x(1), h(1), x(2), h(2))
		}
	}
}

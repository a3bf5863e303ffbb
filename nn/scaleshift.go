package nn

import (
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/dense"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/internal/product"
	"github.com/hilo/hilo/internal/race"
	"github.com/hilo/hilo/internal/scalar"
)

// ScaleShiftOptions are the steps of [ScaleShift], in their order. A zero value means none.
type ScaleShiftOptions struct {
	Scale, Shift []float32 // a value for each column
	// Activation has the bits of a separate call. It and its parameters are as in [LinearOptions].
	Activation              Activation
	Slope, Offset, Min, Max float32
}

// ScaleShift sets column j of dst to x * Scale[j] + Shift[j], rounded once. On images with a column for each
// channel, that is a batch norm whose statistics are folded in or, for one image, a squeeze-and-excitation gate.
//
// dst may be x itself. It panics if the shapes don't match, the activation is unknown, or dst overlaps anything else.
func ScaleShift(p *Pool, dst, x Matrix[float32], o ScaleShiftOptions) {
	const function = "nn.ScaleShift"
	workers := p.open(function)
	s := scaleShift{columnMap: columnMap{dst: dst, x: x, scale: o.Scale, shift: o.Shift}}
	s.check(function, "Scale", "Shift", LinearOptions{Activation: o.Activation, Slope: o.Slope, Offset: o.Offset, Min: o.Min, Max: o.Max})
	if x.Rows == 0 || x.Cols == 0 {
		return
	}
	switch {
	case o.Scale != nil && o.Shift != nil:
		s.form = scalar.ScaledAndShifted
	case o.Scale != nil:
		s.form = scalar.Scaled
	case o.Shift != nil:
		s.form = scalar.Shifted
	}
	s.fold = s.foldFor(x.Rows)
	team := workers.Begin(s.work())
	defer team.End()
	s.perTask = s.rowsPerTask(team, x.Rows)
	pool.Execute(team, &s, layout.CeilDiv(x.Rows, s.perTask), 2*widestFold)
}

type scaleShift struct {
	columnMap
	perTask int
}

// Run takes one task's rows.
func (s *scaleShift) Run(task, _ int, scratch []float32) {
	m := s.columnMap
	if m.fold > 1 {
		m.scale = repeated(scratch[:m.fold*len(m.scale)], m.scale)
		m.shift = repeated(scratch[widestFold:][:m.fold*len(m.shift)], m.shift)
	}
	first := task * s.perTask
	m.mapRows(first, min(s.perTask, m.x.Rows-first))
}

// check takes the names that the caller has for the scale and the shift, and options with only an activation.
func (m *columnMap) check(function, scaleName, shiftName string, activation LinearOptions) {
	dst := dense.Destination(function, &m.dst)
	dst.SameOrApart(function, dense.Source(function, "x", &m.x))
	check.Shape(function, "dst", m.dst.Rows, m.dst.Cols, m.x.Rows, m.x.Cols)
	vector := func(name string, values []float32) {
		if values != nil {
			check.Length(function, name, len(values), "x.Cols", m.x.Cols)
			dst.Apart(function, check.Slice(name, values))
			race.Read(values)
		}
	}
	vector(scaleName, m.scale)
	vector(shiftName, m.shift)
	m.epilogue = product.CheckOptions(function, m.dst, activation)
}

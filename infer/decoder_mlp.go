package infer

import (
	"github.com/hilo/hilo/infer/internal/checkpoint"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/vmath"
)

// A gatedMLP is down(activation(gate(x)) * up(x)), from Shazeer, "GLU Variants Improve Transformer".
type gatedMLP struct {
	gateUp, down checkpoint.Linear
	gateRow      rowFunc
}

// mlp takes swiGLURow or geGLURow.
func (f layerFile) mlp(gateRow rowFunc) *gatedMLP {
	return &gatedMLP{
		gateUp:  f.load.Linear(f.width, f.mlpBias, f.part("mlp.gate_proj", f.innerWidth), f.part("mlp.up_proj", f.innerWidth)),
		down:    f.load.Linear(f.innerWidth, f.mlpBias, f.part("mlp.down_proj", f.width)),
		gateRow: gateRow,
	}
}

func (w *gatedMLP) apply(s *step) {
	gateUp := s.wide.view(s.x.Rows, 2*s.model.innerWidth)
	w.gateUp.Apply(s.pool, gateUp, s.normed, nn.LinearOptions{})
	s.eachRow(w.gateRow)
	s.project(w.down, colsOf(gateUp, 0, s.model.innerWidth))
}

func gateAndUp(s *step, row int) (gate, up []float32) {
	both := s.wide.Row(row)
	return both[:len(both)/2], both[len(both)/2:]
}

func swiGLURow(s *step, row int) {
	gate, up := gateAndUp(s, row)
	nn.SwiGLU(gate, gate, up)
}

func geGLURow(s *step, row int) {
	gate, up := gateAndUp(s, row)
	nn.GELUTanh(gate, gate)
	vmath.Mul(gate, gate, up)
}

package infer

import (
	"fmt"

	"github.com/hilo/hilo/infer/internal/checkpoint"
	"github.com/hilo/hilo/infer/internal/schedule"
	"github.com/hilo/hilo/infer/internal/settings"
	"github.com/hilo/hilo/nn"
)

// A mixture gives each token to the few SwiGLU layers that a router picks for it, and weighs their results.
// It is from Shazeer et al., "Outrageously Large Neural Networks".
type mixture struct {
	expertsConfig
	router  checkpoint.Linear
	experts []nn.Expert
}

type expertsConfig struct {
	count, perToken, width int
	renormalize            bool // The chosen experts' weights are scaled to add up to 1.
}

// mostExperts is for each layer. Kimi K2 has 384.
const mostExperts = 1 << 12

func (e *expertsConfig) check() error {
	err := settings.CheckSizes(map[string]int{"the number of experts": e.count, "num_experts_per_tok": e.perToken, "an expert's width": e.width})
	switch {
	case err != nil:
		return err
	case e.perToken > e.count:
		return fmt.Errorf("num_experts_per_tok is %d, but there are only %d experts", e.perToken, e.count)
	case e.count > mostExperts || e.width > widestLayer:
		return fmt.Errorf("a layer has %d experts of width %d, and the limits are %d and %d", e.count, e.width, mostExperts, widestLayer)
	}
	return nil
}

func (e *expertsConfig) readGGUF(k *ggufKeys, width int) {
	e.count, e.perToken, e.width = k.size("expert_count"), k.size("expert_used_count"), width
	k.fail(e.check())
}

// expertNames are the tensors of a mixture. gateUp and down each hold all experts.
type expertNames struct{ router, gateUp, down string }

var usualExperts = expertNames{router: "mlp.gate", gateUp: "mlp.experts.gate_up_proj", down: "mlp.experts.down_proj"}

func (f layerFile) mixture(e expertsConfig, names expertNames) *mixture {
	w := &mixture{expertsConfig: e, router: f.floatLinear(f.width, f.part(names.router, e.count))}
	for i := 0; i < e.count && f.load.Err() == nil; i++ {
		gateUp, down := f.expertParts(e, names, i)
		w.experts = append(w.experts, nn.Expert{
			GateUp: f.load.Linear(f.width, false, gateUp...).Weight,
			Down:   f.load.Linear(e.width, false, down).Weight,
		})
	}
	return w
}

// expertParts finds one expert, in any of the three ways that files have them.
func (f layerFile) expertParts(e expertsConfig, names expertNames, i int) (gateUp []checkpoint.Part, down checkpoint.Part) {
	slice := func(name string, rows int) checkpoint.Part {
		return checkpoint.Part{Name: f.name(name), Rows: rows, Index: i, Of: e.count}
	}
	switch {
	case f.has(names.gateUp) || names != usualExperts:
		return []checkpoint.Part{slice(names.gateUp, 2*e.width)}, slice(names.down, f.width)
	case f.isGGUF:
		return []checkpoint.Part{slice("mlp.experts.gate_proj", e.width), slice("mlp.experts.up_proj", e.width)}, slice(names.down, f.width)
	}
	at := fmt.Sprintf("mlp.experts.%d.", i)
	return []checkpoint.Part{f.part(at+"gate_proj", e.width), f.part(at+"up_proj", e.width)}, f.part(at+"down_proj", f.width)
}

func (w *mixture) apply(s *step) {
	if s.chosen.Cols != w.perToken {
		s.chosen = newMatrix[uint32](schedule.StepTokens, w.perToken)
	}
	routing := s.wide.view(s.x.Rows, w.count+w.perToken)
	logits, weights, chosen := colsOf(routing, 0, w.count), colsOf(routing, w.count, routing.Cols), rowsOf(s.chosen, 0, s.x.Rows)
	w.router.Apply(s.pool, logits, s.normed, nn.LinearOptions{})
	nn.Route(s.pool, chosen, weights, logits, nn.RouteOptions{Renormalize: w.renormalize})
	dst, accumulate := s.target()
	nn.Experts(s.pool, dst, s.normed, w.experts, chosen, weights, nn.ExpertsOptions{Accumulate: accumulate})
}

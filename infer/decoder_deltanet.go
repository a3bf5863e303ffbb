package infer

import (
	"fmt"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/infer/internal/checkpoint"
	"github.com/hilo/hilo/infer/internal/settings"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/vmath"
)

// deltaNetConfig has the sizes of a layer of linear attention.
type deltaNetConfig struct {
	keyHeads, valueHeads int
	keyDim, valueDim     int
	taps                 int // of its convolution
}

func (d deltaNetConfig) keys() int     { return d.keyHeads * d.keyDim }
func (d deltaNetConfig) values() int   { return d.valueHeads * d.valueDim }
func (d deltaNetConfig) channels() int { return 2*d.keys() + d.values() }

// A layer's state is that of the delta rule, and then that of the convolution.
func (d deltaNetConfig) ruleSize() int  { return nn.DeltaStateSize(d.valueHeads, d.keyDim, d.valueDim) }
func (d deltaNetConfig) stateSize() int { return d.ruleSize() + (d.taps-1)*d.channels() }

func (d *deltaNetConfig) readGGUF(k *ggufKeys) {
	d.keyHeads, d.valueHeads = k.size("ssm.group_count"), k.size("ssm.time_step_rank")
	d.keyDim, d.taps = k.size("ssm.state_size"), k.size("ssm.conv_kernel")
	values := k.size("ssm.inner_size")
	d.valueDim = values / max(d.valueHeads, 1)
	if d.valueHeads > 0 && values != d.values() {
		k.fail(fmt.Errorf("%sssm.inner_size is %d, which is no multiple of the %d value heads", k.at, values, d.valueHeads))
	}
}

// check keeps a state below 2^28 elements. The 27B model has 48 value heads of 128 x 128, and 4 taps.
func (d deltaNetConfig) check() error {
	const mostHeads, longestHead, mostTaps = 256, 512, 64
	err := settings.CheckSizes(map[string]int{
		"linear_num_key_heads": d.keyHeads, "linear_num_value_heads": d.valueHeads,
		"linear_key_head_dim": d.keyDim, "linear_value_head_dim": d.valueDim, "linear_conv_kernel_dim": d.taps,
	})
	switch {
	case err != nil:
		return err
	case d.valueHeads%d.keyHeads != 0:
		return fmt.Errorf("linear_num_value_heads is %d, which is no multiple of the %d key heads", d.valueHeads, d.keyHeads)
	case d.valueHeads > mostHeads || max(d.keyDim, d.valueDim) > longestHead || d.taps > mostTaps:
		return fmt.Errorf("linear attention has %d heads of %d x %d and %d taps, and the limits are %d of %d x %[6]d and %d",
			d.valueHeads, d.keyDim, d.valueDim, d.taps, mostHeads, longestHead, mostTaps)
	}
	return nil
}

// A deltaNet is the layer of Yang, Kautz and Hatamizadeh, "Gated Delta Networks". Queries, keys and values
// go through a short convolution and the gated delta rule. Each head's result is then normalized, and gated by z.
type deltaNet struct {
	deltaNetConfig
	qkvz, betaAlpha, out checkpoint.Linear
	convolution          activations
	stepBias, rates      []float32 // A head decays by exp(rate * softplus(alpha + stepBias)).
	norm                 rmsNorm

	// transformers keeps the value heads of one key head together, so one call of the rule takes them all. llama.cpp
	// stores each key head's first, then each one's second, and so on. Each of those rounds is a call.
	rounds int

	gatesRow, normRow rowFunc
}

// Newer versions of llama.cpp join the matrices that have the same input.
const joinedQKVZ, joinedBetaAlpha = "attn_qkv_gate", "ssm_beta_alpha"

var deltaNetGGUFNames = []string{
	"linear_attn.in_proj_qkv", "attn_qkv", "linear_attn.in_proj_z", "attn_gate",
	"linear_attn.in_proj_b", "ssm_beta", "linear_attn.in_proj_a", "ssm_alpha",
	"linear_attn.conv1d", "ssm_conv1d", "linear_attn.dt_bias", "ssm_dt.bias", "linear_attn.A_log", "ssm_a",
	"linear_attn.norm", "ssm_norm", "linear_attn.out_proj", "ssm_out",
}

func (f layerFile) deltaNet(d deltaNetConfig) *deltaNet {
	pair := func(joined, first string, firstRows int, second string, secondRows int) []checkpoint.Part {
		if f.isGGUF && f.has(joined) {
			return []checkpoint.Part{f.part(joined, firstRows+secondRows)}
		}
		return []checkpoint.Part{f.part("linear_attn."+first, firstRows), f.part("linear_attn."+second, secondRows)}
	}
	w := &deltaNet{
		deltaNetConfig: d,
		qkvz:           f.load.Linear(f.width, false, pair(joinedQKVZ, "in_proj_qkv", d.channels(), "in_proj_z", d.values())...),
		betaAlpha:      f.floatLinear(f.width, pair(joinedBetaAlpha, "in_proj_b", d.valueHeads, "in_proj_a", d.valueHeads)...),
		out:            f.load.Linear(d.values(), false, f.part("linear_attn.out_proj", f.width)),
		convolution:    f.causalWeights("linear_attn.conv1d", d.channels(), d.taps),
		stepBias:       f.load.Vector(d.valueHeads, f.name("linear_attn.dt_bias")),
		rates:          f.load.Vector(d.valueHeads, f.name("linear_attn.A_log")),
		norm:           rmsNorm{f.load.Vector(d.valueDim, f.name("linear_attn.norm.weight")), f.epsilon}, // This gain is never less 1.
		rounds:         d.valueHeads / d.keyHeads,
	}
	if !f.isGGUF {
		w.rounds = 1
		vmath.Exp(w.rates, w.rates)
		vmath.Neg(w.rates, w.rates)
	}
	w.gatesRow, w.normRow = w.computeGates, w.normalizeAndGate
	return w
}

// causalWeights loads a depthwise convolution as nn.CausalConvolve takes it.
func (f layerFile) causalWeights(name string, channels, taps int) activations {
	shape := []int64{int64(channels), 1, int64(taps)}
	if f.isGGUF {
		shape = []int64{int64(channels), int64(taps)}
	}
	stored := f.load.Floats(f.name(name+".weight"), shape...)
	if stored == nil {
		return activations{}
	}
	w := newMatrix[float32](taps, channels)
	hilo.Transpose(w, activations{Rows: channels, Cols: taps, Data: stored})
	return w
}

// deltaColumns are a layer's parts of s.wide. The rule's results replace the convolved values.
type deltaColumns struct {
	qkvz, convolved, betaAlpha activations
}

func (w *deltaNet) columns(all activations) deltaColumns {
	end := 0
	next := func(width int) activations {
		end += width
		return colsOf(all, end-width, end)
	}
	return deltaColumns{next(w.channels() + w.values()), next(w.channels()), next(2 * w.valueHeads)}
}

func (w *deltaNet) apply(s *step) {
	c := w.columns(s.wide.view(s.x.Rows, 2*w.channels()+w.values()+2*w.valueHeads))
	w.qkvz.Apply(s.pool, c.qkvz, s.normed, nn.LinearOptions{})
	w.betaAlpha.Apply(s.pool, c.betaAlpha, s.normed, nn.LinearOptions{})
	s.eachRow(w.gatesRow)
	batch := s.recurrences(w.ruleSize(), w.stateSize())
	nn.CausalConvolve(s.pool, c.convolved, colsOf(c.qkvz, 0, w.channels()), w.convolution, batch, nn.CausalOptions{SiLU: true})

	q, k := colsOf(c.convolved, 0, w.keys()), colsOf(c.convolved, w.keys(), 2*w.keys())
	values := colsOf(c.convolved, 2*w.keys(), w.channels())
	heads, size := w.valueHeads/w.rounds, w.ruleSize()/w.rounds
	o := nn.DeltaRuleOptions{Heads: heads, KeyHeads: w.keyHeads, NormEps: 1e-6}
	for round := range w.rounds {
		first, end := round*heads, (round+1)*heads
		v := colsOf(values, first*w.valueDim, end*w.valueDim)
		beta, decay := colsOf(c.betaAlpha, first, end), colsOf(c.betaAlpha, w.valueHeads+first, w.valueHeads+end)
		nn.GatedDeltaRule(s.pool, v, q, k, v, decay, beta, s.recurrences(round*size, (round+1)*size), o)
	}
	s.eachRow(w.normRow)
	s.project(w.out, values)
}

// computeGates turns a row's two projections into beta and the decay.
func (w *deltaNet) computeGates(s *step, row int) {
	c := w.columns(s.wide.activations)
	beta, alpha := c.betaAlpha.Row(row)[:w.valueHeads], c.betaAlpha.Row(row)[w.valueHeads:]
	nn.Sigmoid(beta, beta)
	vmath.Add(alpha, alpha, w.stepBias)
	vmath.Softplus(alpha, alpha)
	vmath.Mul(alpha, alpha, w.rates)
	vmath.Exp(alpha, alpha)
}

func (w *deltaNet) normalizeAndGate(s *step, row int) {
	c := w.columns(s.wide.activations)
	results, z := c.convolved.Row(row)[2*w.keys():], c.qkvz.Row(row)[w.channels():]
	heads := activations{Rows: w.valueHeads, Cols: w.valueDim, Data: results}
	w.norm.apply(nil, heads, heads)
	nn.SwiGLU(results, z, results)
}

// recurrences gives each part the elements from first to end of its state in this layer. The result lasts until the next call.
func (s *step) recurrences(first, end int) []nn.Recurrence {
	s.states = s.states[:0]
	for i, part := range s.parts {
		s.states = append(s.states, nn.Recurrence{Rows: len(part.Tokens), State: s.cache.State(s.layer, i)[first:end]})
	}
	return s.states
}

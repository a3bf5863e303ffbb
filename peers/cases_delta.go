package main

import (
	"fmt"
	"math"

	"github.com/hilo/hilo/linalg"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/vmath"
)

func init() { register(family{19, "delta", "The gated delta rule", deltaWorks}) }

func deltaWorks(add addWork) {
	add("a step, 32 heads of 128 x 128", deltaShape{1, 32, 16, 128, 128}.step(3))
	add("a step, 4 heads of 128 x 128", deltaShape{1, 4, 4, 128, 128}.step(noTarget))
	add("a step, 30 heads of 90 x 100", deltaShape{1, 30, 30, 90, 100}.step(noTarget))
	add("a step of 64 sequences, 135 MB", deltaShape{64, 32, 16, 128, 128}.step(noTarget))
	add("a prompt of 512, 16 heads of 128 x 128", deltaShape{512, 16, 16, 128, 128}.prompt)
	for _, kind := range []string{"sudden decays", "a fading state", "zero keys", "NaNs"} {
		add("a prompt of 128 with "+kind, deltaShape{128, 4, 4, 128, 128}.unfriendly(kind))
	}
	for _, tokens := range []int{1, 512} {
		add(fmt.Sprint("CausalConvolve, ", tokens, " x 6144"), causalConvolution(tokens, 6144))
	}
}

type deltaShape struct{ tokens, heads, keyHeads, keyDim, valueDim int }

type deltaInputs struct {
	deltaShape
	dst, q, k, v, decay, beta nn.Matrix[float32]
	states                    []float32
	batch                     []nn.Recurrence
}

// inputs gives each of the sequences an equal part of the tokens.
func (s deltaShape) inputs(b *bench, prefix string, sequences int) *deltaInputs {
	draw := func(name string, lo, hi float32, cols int) nn.Matrix[float32] {
		return matrix(uniform[float32](b, prefix+name, lo, hi, s.tokens, cols), cols)
	}
	keys, values, size := s.keyHeads*s.keyDim, s.heads*s.valueDim, nn.DeltaStateSize(s.heads, s.keyDim, s.valueDim)
	in := &deltaInputs{
		deltaShape: s, dst: draw("result", 0, 0, values),
		q: draw("q", -1, 1, keys), k: draw("k", -1, 1, keys), v: draw("v", -1, 1, values),
		decay: draw("decay", 0.8, 1, s.heads), beta: draw("beta", 0, 1, s.heads),
		states: zeros[float32](b, prefix+"states", sequences, size),
	}
	for i := range sequences {
		in.batch = append(in.batch, nn.Recurrence{Rows: s.tokens / sequences, State: in.states[i*size:][:size]})
	}
	return in
}

func (in *deltaInputs) run() {
	o := nn.DeltaRuleOptions{Heads: in.heads, KeyHeads: in.keyHeads, NormEps: 1e-6}
	nn.GatedDeltaRule(nil, in.dst, in.q, in.k, in.v, in.decay, in.beta, in.batch, o)
}

// composed is a step of each sequence, from the other kernels. It takes a head at a time, so that only
// its first product reads from memory, and the decay is the factor with which the update adds to the state.
func (in *deltaInputs) composed(b *bench) func() {
	size := in.keyDim * in.valueDim
	states := zeros[float32](b, "plain states", in.tokens*in.heads, size)
	q, k, miss := make([]float32, in.keyDim), make([]float32, in.keyDim), make([]float32, in.valueDim)
	scale := float32(1 / math.Sqrt(float64(in.keyDim)))
	return func() {
		for i := range in.tokens * in.heads {
			token, head := i/in.heads, i%in.heads
			state, key := matrix(states[i*size:][:size], in.valueDim), head/(in.heads/in.keyHeads)*in.keyDim
			decay, beta := in.decay.Row(token)[head], in.beta.Row(token)[head]
			nn.Normalize(q, in.q.Row(token)[key:][:in.keyDim])
			nn.Normalize(k, in.k.Row(token)[key:][:in.keyDim])
			copy(miss, in.v.Row(token)[head*in.valueDim:])
			linalg.Gemv(nil, true, -decay*beta, state, k, beta, miss)
			linalg.Gemm(nil, false, false, 1, matrix(k, 1), matrix(miss, in.valueDim), decay, state)
			linalg.Gemv(nil, true, scale, state, q, 0, in.dst.Row(token)[head*in.valueDim:][:in.valueDim])
		}
	}
}

func (s deltaShape) step(target float64) func(*bench) {
	return func(b *bench) {
		in, moved := s.inputs(b, "", s.tokens), zeros[float32](b, "moved", s.tokens*s.heads*s.keyDim*s.valueDim)
		b.hilo(in.run)
		b.countBytes(8 * float64(len(moved)))
		b.against(target, b.ourselves("composed of other kernels", in.composed(b)))
		inPlace := b.ourselves("", func() { vmath.Neg(moved, moved) })
		b.against(noTarget, yardstick("a bare read and write", fastest(b.bareMove(moved, moved, 1), inPlace)))
	}
}

func (s deltaShape) prompt(b *bench) {
	multiplyAdds := 3 * s.tokens * s.heads * s.keyDim * s.valueDim // the two reads and the update
	b.hilo(s.inputs(b, "", 1).run)
	b.countFlops(2 * float64(multiplyAdds))
	b.against(noTarget, yardstick("peak FMA", b.bare("peak_fma", multiplyAdds)))
}

func (s deltaShape) unfriendly(kind string) func(*bench) {
	return func(b *bench) {
		in := s.inputs(b, "odd ", 1)
		in.run()
		switch kind {
		case "sudden decays": // Every token rescales the state.
			vmath.MulScalar(in.decay.Data, in.decay.Data, 1e-15)
		case "a fading state": // Plain arithmetic would leave it full of subnormals.
			clear(in.v.Data)
		case "zero keys":
			clear(in.k.Data)
		case "NaNs":
			in.k.Data[0], in.v.Data[s.valueDim] = float32(math.NaN()), float32(math.NaN())
		}
		b.hilo(in.run)
		b.against(noTarget, b.ourselves("ordinary inputs", s.inputs(b, "", 1).run))
	}
}

func causalConvolution(tokens, channels int) func(*bench) {
	return func(b *bench) {
		dst, x := zeros[float32](b, "dst", tokens, channels), input[float32](b, "x", tokens, channels)
		w := matrix(input[float32](b, "w", 4, channels), channels)
		batch := []nn.Recurrence{{Rows: tokens, State: zeros[float32](b, "state", 3*channels)}}
		b.hilo(func() {
			nn.CausalConvolve(nil, matrix(dst, channels), matrix(x, channels), w, batch, nn.CausalOptions{SiLU: true})
		})
		b.against(noTarget, b.ourselves("SiLU alone", func() { nn.SiLU(dst, x) }))
	}
}

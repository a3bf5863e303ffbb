package main

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/nn"
)

// A sampler keeps the k likeliest tokens, then the fewest of those that have a share p of their
// probability, and draws one. A seed gives the same draws on every machine.
type sampler struct {
	candidates, nucleus []int
	weights, cumulative []float32
	scale, p            float32
	random              *rand.Rand
}

func newSampler(k int, p, temperature float64, seed uint64) *sampler {
	scale := float32(1 / temperature)
	if scale > 1e30 { // the limit of a falling temperature is greedy choice
		k = 1
	}
	return &sampler{make([]int, k), make([]int, k), make([]float32, k), make([]float32, k), scale, float32(p), rand.New(rand.NewPCG(seed, 0))}
}

var errNotFinite = errors.New("the logits are not finite: the weights are damaged, or the cache overflowed (try -cache f32)")

func (s *sampler) next(logits []float32) (int, error) {
	best := hilo.ArgMax(logits) // stops at a NaN
	if top := float64(logits[best]); math.IsNaN(top) || math.IsInf(top, 0) {
		return 0, errNotFinite
	}
	if len(s.candidates) == 1 {
		return best, nil
	}
	if s.p < 1 && len(s.candidates) == len(logits) { // Nothing needs them all ranked.
		nn.SoftmaxScaled(s.weights, logits, s.scale)
		return s.drawFromNucleus(), nil
	}
	nn.TopK(s.candidates, logits)
	for i, token := range s.candidates {
		s.weights[i] = logits[token]
	}
	if nn.SoftmaxScaled(s.weights, s.weights, s.scale); s.p < 1 {
		return s.candidates[s.drawFromNucleus()], nil
	}
	return s.candidates[s.draw(s.weights)], nil
}

func (s *sampler) drawFromNucleus() int {
	kept := s.cumulative[:nn.TopP(s.nucleus, s.weights, s.p)]
	for i := range kept {
		kept[i] = s.weights[s.nucleus[i]]
	}
	return s.nucleus[s.draw(kept)]
}

// draw picks a position by weights that needn't add up to 1.
func (s *sampler) draw(weights []float32) int {
	cumulative := s.cumulative[:len(weights)]
	nn.CumSum(cumulative, weights)
	i, _ := slices.BinarySearch(cumulative, s.random.Float32()*cumulative[len(cumulative)-1])
	return i
}

// A penalty makes the tokens so far less likely, as transformers' repetition_penalty does.
type penalty struct {
	factor float32
	seen   map[int]bool
	logits []float32
}

func newPenalty(factor float32, vocabulary int, prompt []int) *penalty {
	p := &penalty{factor, map[int]bool{}, make([]float32, vocabulary)}
	for _, token := range prompt {
		p.note(token)
	}
	return p
}

func (p *penalty) note(token int) {
	if p.factor != 1 {
		p.seen[token] = true
	}
}

// apply leaves the logits as they are. Its result is valid until the next call.
func (p *penalty) apply(logits []float32) []float32 {
	if p.factor == 1 {
		return logits
	}
	copy(p.logits, logits)
	for token := range p.seen {
		if logits[token] < 0 {
			p.logits[token] *= p.factor
		} else {
			p.logits[token] /= p.factor
		}
	}
	return p.logits
}

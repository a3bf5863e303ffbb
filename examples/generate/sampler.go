package main

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/nn"
)

// A sampler draws one of the k likeliest tokens. A seed gives the same draws on every machine.
type sampler struct {
	candidates []int
	weights    []float32
	cumulative []float32
	scale      float32
	random     *rand.Rand
}

func newSampler(k int, temperature float64, seed uint64) *sampler {
	scale := float32(1 / temperature)
	if scale > 1e30 { // the limit of a falling temperature is greedy choice
		k = 1
	}
	return &sampler{make([]int, k), make([]float32, k), make([]float32, k), scale, rand.New(rand.NewPCG(seed, 0))}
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
	nn.TopK(s.candidates, logits)
	for i, token := range s.candidates {
		s.weights[i] = logits[token]
	}
	nn.SoftmaxScaled(s.weights, s.weights, s.scale)
	nn.CumSum(s.cumulative, s.weights)
	// Rounding leaves the total a little off 1.
	i, _ := slices.BinarySearch(s.cumulative, s.random.Float32()*s.cumulative[len(s.cumulative)-1])
	return s.candidates[i], nil
}

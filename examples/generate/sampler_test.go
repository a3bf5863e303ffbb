package main

import (
	"errors"
	"math"
	"testing"

	"github.com/hilo/hilo/examples/internal/modeltest"
)

func TestSamplerFollowsTheSoftmaxOfWhatItKeeps(t *testing.T) {
	logits := []float32{0, 2 * math.Ln2, -1, math.Ln2}
	for _, c := range []struct {
		k              int
		p, temperature float64
		want           []float32
	}{
		{1, 1, 1, []float32{0, 1, 0, 0}},
		{3, 1, 0, []float32{0, 1, 0, 0}},
		{3, 1, 1, []float32{1. / 7, 4. / 7, 0, 2. / 7}},
		{2, 1, 0.5, []float32{0, 0.8, 0, 0.2}},
		{3, 0.85, 1, []float32{0, 2. / 3, 0, 1. / 3}},
		{4, 0.85, 1, []float32{1. / 7, 4. / 7, 0, 2. / 7}},
		{4, 0, 1, []float32{0, 1, 0, 0}},
	} {
		const draws = 2000
		s, shares := newSampler(c.k, c.p, c.temperature, 1), make([]float32, len(logits))
		for range draws {
			token, err := s.next(logits)
			modeltest.Must(t, err)
			shares[token] += 1. / draws
		}
		modeltest.Near(t, shares, c.want, 0.04)
	}
}

func TestSamplerRefusesBrokenLogits(t *testing.T) {
	for _, bad := range []float64{math.NaN(), math.Inf(1)} {
		if _, err := newSampler(2, 1, 1, 1).next([]float32{1, float32(bad)}); !errors.Is(err, errNotFinite) {
			t.Errorf("%v: got %v", bad, err)
		}
	}
}

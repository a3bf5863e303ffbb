// Package sample chooses a text's next token from its logits. A seed gives the same choices on every machine.
package sample

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/nn"
)

// Settings say how to choose. The zero value takes the likeliest token.
type Settings struct {
	Temperature float32
	TopK        int     // 0: all tokens
	TopP        float32 // 0: all tokens
	Seed        uint64
	Penalty     Penalty

	// Adjust, if set, may change the model's logits before anything else does.
	Adjust func(logits []float32)
}

var (
	// ErrNotFinite means that the model gave a NaN or an infinite logit.
	ErrNotFinite = errors.New("the logits are not finite")
	// ErrNoChoice means that Adjust left a NaN or +Inf, or nothing but -Inf.
	ErrNoChoice = errors.New("no token can be chosen: a logit is NaN or +Inf, or all are -Inf")
)

// A Sampler keeps the TopK likeliest tokens, then the fewest of those that have a share TopP of their
// probability, and draws one. It serves one text.
type Sampler struct {
	Settings
	random *rand.Rand
}

// New returns a sampler whose draws start from the seed.
func New(s Settings) *Sampler { return &Sampler{s, rand.New(rand.NewPCG(s.Seed, 0))} }

// scratch has several times the logits' size, so texts share it.
type scratch struct {
	logProbs, weights, sums []float32
	candidates, nucleus     []int
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// resize returns *buffer with n elements of any value.
func resize[T any](buffer *[]T, n int) []T {
	*buffer = slices.Grow((*buffer)[:0], n)[:n]
	return *buffer
}

// Next chooses the token that follows text. It changes the logits, and returns the token's
// log probability by what they were.
func (s *Sampler) Next(logits []float32, text []int) (token int, logProb float32, err error) {
	room := scratches.Get().(*scratch)
	defer scratches.Put(room)
	best, ok := likeliest(logits)
	if !ok {
		return 0, 0, ErrNotFinite
	}
	logProbs := resize(&room.logProbs, len(logits))
	nn.LogSoftmax(logProbs, logits)

	if s.Adjust != nil {
		s.Adjust(logits)
	}
	if s.Adjust != nil || s.Penalty.isSet() {
		s.Penalty.apply(logits, text, room)
		if best, ok = likeliest(logits); !ok {
			return 0, 0, ErrNoChoice
		}
	}
	token = best
	if !s.isGreedy() {
		token = s.choose(logits, room)
	}
	return token, logProbs[token], nil
}

// likeliest also reports whether the logits are those of a distribution.
func likeliest(logits []float32) (int, bool) {
	best := hilo.ArgMax(logits) // stops at a NaN
	return best, math.Abs(float64(logits[best])) <= math.MaxFloat32
}

// isGreedy counts a temperature so low that its inverse might overflow.
func (s *Sampler) isGreedy() bool { return s.Temperature < 1e-30 || s.TopK == 1 }

func (s *Sampler) choose(logits []float32, room *scratch) int {
	scale := 1 / s.Temperature
	if s.TopK == 0 || s.TopK >= len(logits) {
		nn.SoftmaxScaled(logits, logits, scale)
		return s.draw(logits, room)
	}
	candidates, weights := resize(&room.candidates, s.TopK), resize(&room.weights, s.TopK)
	nn.TopK(candidates, logits)
	for i, token := range candidates {
		weights[i] = logits[token]
	}
	nn.SoftmaxScaled(weights, weights, scale)
	return candidates[s.draw(weights, room)]
}

// draw picks a position by its probability. It goes through them from the likeliest on, so it seldom has to rank many.
func (s *Sampler) draw(probabilities []float32, room *scratch) int {
	nucleus, share := resize(&room.nucleus, len(probabilities)), s.random.Float32()
	if s.TopP == 0 || s.TopP >= 1 {
		at := nn.TopP(nucleus, probabilities, share) - 1
		for probabilities[nucleus[at]] == 0 { // Rounding can leave their sum short of share.
			at--
		}
		return nucleus[at]
	}
	sums := resize(&room.sums, nn.TopP(nucleus, probabilities, s.TopP))
	for i := range sums {
		sums[i] = probabilities[nucleus[i]]
	}
	nn.CumSum(sums, sums)
	at, _ := slices.BinarySearch(sums, share*sums[len(sums)-1])
	return nucleus[at]
}

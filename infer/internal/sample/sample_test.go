package sample

import (
	"errors"
	"math"
	"slices"
	"testing"
)

var inf, nan = float32(math.Inf(1)), float32(math.NaN())

func TestDrawsFollowTheSoftmaxOfWhatIsKept(t *testing.T) {
	logits := []float32{0, 2 * math.Ln2, -inf, math.Ln2, 0}
	logProbs := []float64{-3 * math.Ln2, -math.Ln2, math.Inf(-1), -2 * math.Ln2, -3 * math.Ln2}
	for _, c := range []struct {
		Settings
		want []float64
	}{
		{Settings{}, []float64{0, 1, 0, 0, 0}},
		{Settings{TopK: 3, TopP: 0.9}, []float64{0, 1, 0, 0, 0}},
		{Settings{Temperature: 1e-44}, []float64{0, 1, 0, 0, 0}},
		{Settings{Temperature: 1, TopK: 1}, []float64{0, 1, 0, 0, 0}},
		{Settings{Temperature: 1}, []float64{1. / 8, 4. / 8, 0, 2. / 8, 1. / 8}},
		{Settings{Temperature: 1, TopK: 99, TopP: 1}, []float64{1. / 8, 4. / 8, 0, 2. / 8, 1. / 8}},
		{Settings{Temperature: math.MaxFloat32}, []float64{0.25, 0.25, 0, 0.25, 0.25}},
		{Settings{Temperature: 1, TopK: 3}, []float64{1. / 7, 4. / 7, 0, 2. / 7, 0}},
		{Settings{Temperature: 0.5, TopK: 2}, []float64{0, 0.8, 0, 0.2, 0}},
		{Settings{Temperature: 1, TopK: 3, TopP: 0.85}, []float64{0, 2. / 3, 0, 1. / 3, 0}},
		{Settings{Temperature: 1, TopP: 0.85}, []float64{1. / 7, 4. / 7, 0, 2. / 7, 0}},
		{Settings{Temperature: 1, TopP: 1e-9}, []float64{0, 1, 0, 0, 0}},
		{Settings{Adjust: func(l []float32) { l[1] = -inf }}, []float64{0, 0, 0, 1, 0}},
		{Settings{Penalty: Penalty{Factor: 3}}, []float64{0, 0, 0, 1, 0}},
	} {
		const draws = 2000
		s, shares := New(c.Settings), make([]float64, len(logits))
		for range draws {
			token, logProb, err := s.Next(slices.Clone(logits), []int{1})
			if err != nil || !(math.Abs(float64(logProb)-logProbs[token]) < 1e-6) {
				t.Fatalf("%+v: token %d has the log probability %v, and the error %v", c.Settings, token, logProb, err)
			}
			shares[token] += 1. / draws
		}
		near := func(got, want float64) bool { return math.Abs(got-want) < 0.04 && (got == 0) == (want == 0) }
		if !slices.EqualFunc(shares, c.want, near) {
			t.Errorf("%+v: got %v, want %v", c.Settings, shares, c.want)
		}
	}
}

func TestLogitsWithoutADistributionAreRefused(t *testing.T) {
	for _, bad := range [][]float32{{1, nan}, {inf, 1}, {-inf, -inf}} {
		if _, _, err := New(Settings{}).Next(bad, nil); !errors.Is(err, ErrNotFinite) {
			t.Errorf("%v from the model: got %v", bad, err)
		}
		s := New(Settings{Temperature: 1, Adjust: func(logits []float32) { copy(logits, bad) }})
		if _, _, err := s.Next([]float32{1, 2}, nil); !errors.Is(err, ErrNoChoice) {
			t.Errorf("%v from Adjust: got %v", bad, err)
		}
	}
}

func TestThePenaltyCountsEachRecentTokenOnce(t *testing.T) {
	for last, want := range map[int][]float32{0: {1.5, 1.5, -6, -3}, 3: {1.5, 3, -6, -3}, 9: {1.5, 1.5, -6, -3}} {
		logits := []float32{3, 3, -3, -3}
		Penalty{Factor: 2, Last: last}.apply(logits, []int{1, 0, 0, 2}, new(scratch))
		if !slices.Equal(logits, want) {
			t.Errorf("the last %d: got %v, want %v", last, logits, want)
		}
	}
}

package nn_test

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/hilo/hilo"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/nn"
)

func newIDs(tokens, k int) nn.Matrix[uint32] {
	return nn.Matrix[uint32]{Rows: tokens, Cols: k, Data: make([]uint32, tokens*k)}
}

func routed(p *nn.Pool, logits matrix, k int, o nn.RouteOptions) (nn.Matrix[uint32], matrix) {
	ids, weights := newIDs(logits.Rows, k), zeros(logits.Rows, k)
	nn.Route(p, ids, weights, logits, o)
	return ids, weights
}

// routeInFloat64 is the definition, for one token.
func routeInFloat64(logits []float32, k int, o nn.RouteOptions) (ids []uint32, weights []float64) {
	var total, chosenTotal float64
	for id, logit := range logits {
		total += math.Exp(float64(logit))
		ids = append(ids, uint32(id))
	}
	score := func(id uint32) float64 {
		if o.Sigmoid {
			return sigmoid64(logits[id])
		}
		return math.Exp(float64(logits[id])) / total
	}
	key := score
	if o.ChoiceBias != nil {
		key = func(id uint32) float64 { return score(id) + float64(o.ChoiceBias[id]) }
	}
	slices.SortStableFunc(ids, func(a, b uint32) int { return cmp.Compare(key(b), key(a)) })
	for _, id := range ids[:k] {
		chosenTotal += score(id)
	}
	if !o.Renormalize {
		chosenTotal = 1
	}
	for _, id := range ids[:k] {
		weights = append(weights, score(id)/chosenTotal*float64(cmp.Or(o.Scale, 1)))
	}
	return ids[:k], weights
}

func TestRoute(t *testing.T) {
	random, pool := kt.Random(), newPool(t, 3)
	shapes := [][3]int{{1, 1, 1}, {2, 5, 5}, {3, 32, 8}, {70, 128, 8}, {9, 257, 6}, {2, 3000, 3}, {3, 64, 40}}
	if testing.Short() {
		shapes = shapes[:3]
	}
	for _, shape := range shapes {
		tokens, experts, k := shape[0], shape[1], shape[2]
		values, bias := make([]float32, tokens*experts), make([]float32, experts)
		for i := range values {
			values[i], bias[i%experts] = float32(random.IntN(200)-100)/16, float32(random.IntN(8))/4 // with ties
		}
		logits := laidOut(t, values, experts, random.IntN(3))
		for _, o := range []nn.RouteOptions{
			{}, {Renormalize: true}, {Sigmoid: true}, {ChoiceBias: bias, Scale: -2},
			{Sigmoid: true, ChoiceBias: bias, Renormalize: true, Scale: 2.5},
		} {
			what := fmt.Sprint(shape, o.Sigmoid, o.Renormalize, o.Scale)
			ids := newIDs(tokens, k+1).Slice(0, tokens, 0, k)
			weights := kt.SameOnEveryTier(t, what, func() []float32 {
				old := randomMatrix[float32](t, random, tokens, k)
				return written(t, old, func(weights matrix) { nn.Route(pool, ids, weights, logits, o) })
			})
			for token := range tokens {
				wantIDs, wantWeights := routeInFloat64(logits.Row(token), k, o)
				aloneIDs, alone := routed(nil, oneRow(logits.Row(token)), k, o)
				if !slices.Equal(ids.Row(token), wantIDs) || !slices.Equal(aloneIDs.Data, wantIDs) {
					t.Fatalf("%s: token %d has experts %v, and %v alone, want %v", what, token, ids.Row(token), aloneIDs.Data, wantIDs)
				}
				kt.Equal(t, what+" alone", alone.Data, weights[token*k:][:k])
				for i, want := range wantWeights {
					near(t, what, alone.Data[i], want, 1e-6, 0)
				}
			}
		}
	}
}

func TestRouteInputsThatBrokeOthers(t *testing.T) {
	softmax, sigmoid := nn.RouteOptions{Renormalize: true}, nn.RouteOptions{Sigmoid: true}
	biased := nn.RouteOptions{Sigmoid: true, Renormalize: true, ChoiceBias: []float32{0, 2, 2}}
	kt.Tiers(t, func(t *testing.T) {
		for name, c := range map[string]struct {
			logits  []float32
			options nn.RouteOptions
			ids     []uint32
			weights []float32
		}{
			"ties":                      {[]float32{1, 3, 3, 3}, softmax, []uint32{1, 2}, []float32{0.5, 0.5}},
			"zeros of both signs":       {[]float32{negativeZero, 0, 0}, softmax, []uint32{0, 1}, []float32{0.5, 0.5}},
			"all NaN":                   {[]float32{nan, nan, nan}, softmax, []uint32{0, 1}, []float32{nan, nan}},
			"one NaN":                   {[]float32{-1, 0, -nan}, sigmoid, []uint32{2, 1}, []float32{nan, 0.5}},
			"one NaN under a bias":      {[]float32{nan, 0, 0}, biased, []uint32{0, 1}, []float32{nan, nan}},
			"all masked":                {[]float32{-inf, -inf, -inf}, softmax, []uint32{0, 1}, []float32{0, 0}},
			"scores that underflow":     {[]float32{-900, 500, -800}, softmax, []uint32{1, 2}, []float32{1, 0}},
			"scores that saturate":      {[]float32{30, 50, 40}, sigmoid, []uint32{1, 2}, []float32{1, 1}},
			"a sum of subnormal scores": {[]float32{9, -100, -100}, biased, []uint32{1, 2}, []float32{0.5, 0.5}},
		} {
			ids, weights := routed(nil, oneRow(c.logits), 2, c.options)
			if !slices.Equal(ids.Data, c.ids) {
				t.Errorf("%s: the experts are %v, want %v", name, ids.Data, c.ids)
			}
			kt.Equal(t, name, weights.Data, c.weights)
		}
	})
}

func TestRouteOfNothing(t *testing.T) {
	weights := matrix{Rows: 3, Data: []float32{7}}
	nn.Route(nil, newIDs(3, 0), weights, zeros(3, 0), nn.RouteOptions{})
	weights.Rows, weights.Cols = 0, 1
	nn.Route(nil, newIDs(0, 1), weights, zeros(0, 4), nn.RouteOptions{})
	kt.Equal(t, "the memory", weights.Data, []float32{7})
}

func TestRouteMisuse(t *testing.T) {
	ids, weights, logits := newIDs(2, 2), zeros(2, 2), zeros(2, 4)
	weights.Data[0] = 7
	asIDs := func(m matrix) nn.Matrix[uint32] {
		return nn.Matrix[uint32]{Rows: 2, Cols: 2, Data: hilo.View[uint32](m.Data)}
	}
	route := func(ids nn.Matrix[uint32], weights, logits matrix, bias ...float32) func() {
		return func() { nn.Route(nil, ids, weights, logits, nn.RouteOptions{ChoiceBias: bias}) }
	}
	for words, call := range map[string]func(){
		"ids is 2 x 2 but should be 3 x 2":     route(ids, weights, zeros(3, 4)),
		"weights is 2 x 2 but should be 2 x 3": route(newIDs(2, 3), weights, logits),
		"can't choose 2 of 1 experts":          route(ids, weights, zeros(2, 1)),
		"logits doesn't fit":                   route(ids, weights, matrix{Rows: 2, Cols: 4}),
		"ChoiceBias":                           route(ids, weights, logits, 1, 2, 3),
		"weights (2 x 2) overlaps ChoiceBias":  route(ids, weights, logits, weights.Data...),
		"weights (2 x 2) overlaps logits":      route(ids, weights, weights),
		"ids (2 x 2) overlaps weights":         route(asIDs(weights), weights, logits),
		"ids (2 x 2) overlaps logits":          route(asIDs(logits), weights, logits),
	} {
		kt.Panics(t, call, "nn.Route", words)
	}
	kt.Equal(t, "weights after the panics", weights.Data, []float32{7, 0, 0, 0})
}

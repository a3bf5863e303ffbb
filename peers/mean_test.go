package main

import (
	"math"
	"testing"
)

func TestAMeanFollowsItsLastWork(t *testing.T) {
	model := &mean{"model", 1.2}
	layer := func(speedup float64, of *mean) result {
		return result{hilo: 10, mean: of, ratios: []ratio{{time: 10 * speedup, speedup: speedup}}}
	}
	results := withMeans([]result{layer(0.5, model), layer(9, nil), layer(2, model), layer(9, nil)})
	if len(results) != 5 || results[3].name != "model, geometric mean of 2" {
		t.Fatalf("got %+v", results)
	}
	if r := results[3].ratios[0]; math.Abs(r.speedup-1) > 1e-12 || r.time != 25 || !r.missed() {
		t.Errorf("got %+v", r)
	}
}

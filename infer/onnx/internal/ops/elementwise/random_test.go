package elementwise

import (
	"math"
	"slices"
	"testing"

	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/onnxtest"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

func TestDistributions(t *testing.T) {
	const count = 20001
	shape := []int64{count}
	chances, logits := singles(0.25).Expanded(count).Clone(), tensor.Of([]float32{0, -inf, math.Ln2, 0}, 1, 4)
	for _, c := range []struct {
		node            onnxtest.Node
		mean, deviation float64
		withinOne       float64 // the share of values within a deviation of the mean
	}{
		{onnxtest.Node{Op: "RandomNormalLike", Inputs: of(chances), Attributes: with{}}, 0, 1, 0.6827},
		{onnxtest.Node{Op: "RandomNormal", Attributes: with{"shape": shape, "dtype": int64(11), "mean": float32(3)}}, 3, 1, 0.6827},
		{onnxtest.Node{Op: "RandomUniform", Attributes: with{"shape": shape, "low": float32(-2)}}, -0.5, 0.866, 0.5774},
		{onnxtest.Node{Op: "RandomUniformLike", Inputs: of(chances), Attributes: with{"dtype": int64(10)}}, 0.5, 0.2887, 0.5774},
		{onnxtest.Node{Op: "Bernoulli", Inputs: of(chances), Attributes: with{"dtype": int64(9)}}, 0.25, 0.433, 0.75},
		{onnxtest.Node{Op: "Multinomial", Inputs: of(logits), Attributes: with{"sample_size": int64(count)}}, 1.75, 1.09, 0.5},
	} {
		c.node.Attributes["seed"] = float32(7)
		values := c.node.Run(t, Operators)[0].Floats()
		var mean, variance, withinOne, neighbours float64
		for i, value := range values {
			z := (value - c.mean) / c.deviation
			mean, variance = mean+z/count, variance+z*z/count
			neighbours += z * (values[(i+randomBlock/2)%count] - c.mean) / c.deviation / count
			if math.Abs(z) < 1 {
				withinOne += 1.0 / count
			}
		}
		if max(math.Abs(mean), math.Abs(variance-1), math.Abs(withinOne-c.withinOne), math.Abs(neighbours)) > 0.03 {
			t.Errorf("%s: mean %v, variance %v, share %v, correlation %v", c.node.Op, mean, variance, withinOne, neighbours)
		}
	}
}

func TestRunsDifferWithoutASeed(t *testing.T) {
	b := graph.Builder{Version: 22}
	x := tensor.Zeros(tensor.Float32, 200)
	drawn, mask := b.Op("RandomNormalLike", x), b.Node("Dropout", 2, x, nil, tensor.Scalar(true)).Outputs[1]
	r := onnxtest.Compile(t, Operators, nil, b.Finish(drawn, mask))
	first, second := onnxtest.Run(t, r), onnxtest.Run(t, r)
	for i := range first {
		if slices.Equal(first[i].Floats(), second[i].Floats()) {
			t.Errorf("output %d was the same twice", i)
		}
	}
}

func TestASeedGivesTheseValuesEverywhere(t *testing.T) {
	seeded := with{"shape": []int64{3}, "seed": float32(1)}
	onnxtest.Check(t, Operators, []onnxtest.Case{
		{Op: "RandomNormal", Attributes: seeded, Want: singles(-0.26046097, -1.2231565, -0.28229082)},
		{Op: "RandomUniform", Attributes: seeded, Want: singles(0.9288909, 0.2219649, 0.7053562)},
		// numpy's RandomState(0) starts with 0.549, 0.715, 0.603, 0.545, 0.424 and 0.646.
		{
			Op: "Dropout", Inputs: of(singles(1, 2, 3, 4, 5, 6), singles(0.5), truths(true)),
			Attributes: with{"seed": int64(0)}, Want: singles(2, 4, 6, 8, 0, 12),
		},
	})
}

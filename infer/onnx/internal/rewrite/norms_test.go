package rewrite

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

func TestNormsInEachExportersForm(t *testing.T) {
	expand := strings.NewReplacer(
		"MEAN", "a:ReduceMean(x)", "D", "(x - a:ReduceMean(x))",
		"VARIANCE", "(a:ReduceMean((x - a:ReduceMean(x)) * (x - a:ReduceMean(x))) + 1e-3)",
	).Replace
	random := rand.New(rand.NewPCG(1, 1))
	for _, c := range []struct {
		rule    *rule
		version int
		formula string
		applies int
	}{
		{&findLayerNorm, 11, "D / Sqrt(a:ReduceMean(Pow(D, 2)) + 1e-3) * gain + bias", 1},
		{&findLayerNorm, 13, "gain * (D / Sqrt(VARIANCE)) + bias", 1},
		{&findLayerNorm, 13, "D * Reciprocal(Sqrt(VARIANCE))", 1},
		{&findLayerNorm, 13, "(x - twin:ReduceMean(x)) / Sqrt(VARIANCE)", 1},
		{&findLayerNorm, 18, "(x - ReduceMean(x, axes)) / Sqrt(ReduceMean(Pow(x - ReduceMean(x, axes), 2), axes) + 1e-3)", 1},
		{&findLayerNorm, 13, "(x - first:ReduceMean(x)) / Sqrt(VARIANCE)", 0},
		{&findLayerNorm, 13, "D / Sqrt(VARIANCE) + MEAN", 0},
		{&findRMSNorm, 13, "x * (1 / Sqrt(a:ReduceMean(Pow(x, 2)) + 1e-3)) * gain", 1},
		{&findRMSNorm, 13, "x / Sqrt(a:ReduceMean(x * x) + 1e-3) * gain + bias", 1},
		{&findRMSNorm, 13, "x * Pow(a:ReduceMean(x * x) + 1e-3, -0.5)", 1},
		{&findRMSNorm, 13, "x / Sqrt(ReduceMean(x * x) + 1e-3)", 0},
		{&findTensorFlowNorm, 13, "x * (Reciprocal(Sqrt(VARIANCE)) * gain) + (bias - MEAN * (Reciprocal(Sqrt(VARIANCE)) * gain))", 1},
		{&takeInGain, 13, "D / Sqrt(VARIANCE) * gain * bias", 1},
		{&takeInBias, 13, "(D / Sqrt(VARIANCE) + bias) * gain + bias", 1},
		{&activateNorm, 13, "Relu(LeakyRelu(D / Sqrt(VARIANCE) * gain + bias))", 1},
	} {
		for seed := range 12 {
			shape := []int{1 + random.IntN(2), 6, 2 + random.IntN(20), 5}[:3+random.IntN(2)]
			axes := [][]int64{{-1}, {1}, {2}, {-1, 2}, {2, 1}}[random.IntN(5)]
			axes = axes[:min(len(axes), len(shape)-2)]
			// A value for each place on the last axis, or for each channel, or for each image and channel, or more than x has.
			parameter := func() *tensor.Tensor {
				ones := slices.Repeat([]int{1}, len(shape)-2)
				last, channels := shape[len(shape)-1:], append([]int{6}, ones...)
				shapes := [][]int{last, channels, slices.Concat(shape[:2], ones), append([]int{2}, shape...)}
				return widerFloats(random, shapes[(seed+random.IntN(4)/3)%4]...)
			}
			s := speller{
				Builder:    graph.Builder{Version: c.version},
				inputs:     map[string]*tensor.Tensor{"x": widerFloats(random, shape...), "gain": parameter()},
				constants:  map[string]*tensor.Tensor{"bias": parameter(), "axes": tensor.Vector(axes...)},
				attributes: map[string]graph.Attributes{"a": {"axes": axes}, "twin": {"axes": axes}, "first": {"axes": []int64{0}}},
			}
			build, inputs := s.spelled(expand(c.formula), seed)
			if got := holds(t, c.rule, 1e-4, build, inputs...); got != c.applies {
				t.Errorf("%s: the rule applied %d times, and gave %v", c.formula, got, operatorsOf(t, build()))
			}
		}
	}
}

func TestGroupNormsAndTheirFallback(t *testing.T) {
	const core = "Reshape(InstanceNormalization(Reshape(x, grouped), ones, zeros), Shape(y))"
	random := rand.New(rand.NewPCG(1, 1))
	for seed, shapes := range [][2][]int{
		{{2, 6, 4, 5}, {2, 6, 4, 5}},
		{{1, 6, 1, 3}, {1, 6, 1, 3}},
		{{2, 4, 6, 5}, {2, 6, 4, 5}}, // The groups cut through channels.
		{{2, 6, 5, 4}, {2, 6, 4, 5}},
	} {
		s := speller{
			Builder: graph.Builder{Version: 14},
			inputs:  map[string]*tensor.Tensor{"x": widerFloats(random, shapes[0]...), "y": widerFloats(random, shapes[1]...)},
			constants: map[string]*tensor.Tensor{
				"grouped": tensor.Vector[int64](0, 3, -1),
				"ones":    tensor.Vector[float32](1, 1, 1), "zeros": tensor.Vector[float32](0, 0, 0),
				"gain": widerFloats(random, 6, 1, 1), "bias": widerFloats(random, 6, 1, 1),
			},
		}
		affine := "(" + core + " * gain + bias)"
		formulas := map[*rule]string{&findGroupNorm: core, &findGroupNormWithGain: affine, &activateNorm: affine + " * Sigmoid" + affine}
		for r, formula := range formulas {
			build, inputs := s.spelled(formula, seed)
			if holds(t, r, 1e-5, build, inputs...) != 1 || !slices.Equal(operatorsOf(t, build()), []string{"Shape", "GroupNorm"}) {
				t.Errorf("%s gave %v", r.name, operatorsOf(t, build()))
			}
		}
		build, inputs := s.spelled(strings.Replace(core, "zeros", "ones", 1), seed)
		if holds(t, &findGroupNorm, 0, build, inputs...) != 0 {
			t.Error("a bias for each group was dropped")
		}
	}
}

func TestSkipAndBatchNorms(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	s := speller{
		Builder: graph.Builder{Version: 14},
		inputs:  map[string]*tensor.Tensor{"x": widerFloats(random, 2, 9, 9), "skip": widerFloats(random, 9, 9)},
		constants: map[string]*tensor.Tensor{
			"a": widerFloats(random, 9), "b": widerFloats(random, 9), "c": widerFloats(random, 9), "low": tensor.Scalar[float32](-1),
		},
	}
	for formula, r := range map[string]*rule{
		"com.microsoft.SkipLayerNormalization(x, skip, a, b, c)":        &splitSkipNorm,
		"com.microsoft.SkipLayerNormalization(x, skip, a)":              &splitSkipNorm,
		"com.microsoft.SkipSimplifiedLayerNormalization(x, skip, a, b)": &splitSkipNorm,
		"Clip(BatchNormalization(x, a, b, c, Abs(a)), low)":             &activateNorm,
		"HardSigmoid(BatchNormalization(x, a, b, c, Abs(a)))":           &activateNorm,
	} {
		build, inputs := s.spelled(formula, 0)
		if holds(t, r, 1e-5, build, inputs...) != 1 {
			t.Errorf("%s gave %v", formula, operatorsOf(t, build()))
		}
	}
}

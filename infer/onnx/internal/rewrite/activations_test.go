package rewrite

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

func TestActivationsInEachExportersForm(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	s := speller{attributes: map[string]graph.Attributes{
		"relu6": {"min": float32(0), "max": float32(6)}, "relu5": {"min": float32(0), "max": float32(5)},
		"sixth": {"alpha": float32(0.1666667)}, "one": {"alpha": float32(1)},
	}}
	for _, c := range []struct {
		rule    *rule
		version int
		formula string
		applies int
	}{
		{&findGELU, 11, "(x * (Erf(x / 1.4142135) + 1)) * 0.5", 1},
		{&findGELU, 14, "(x * 0.5) * (Erf(x / 1.4142135) + 1)", 1},
		{&findGELU, 18, "x * (0.5 * (Erf(x * 0.70710677) + 1))", 1},
		{&findGELU, 15, "(0.5 * x) * (1 - Erf(Neg(x) * 0.70710677))", 1},
		{&findGELU, 13, "com.microsoft.Gelu(x)", 1},
		{&findGELU, 13, "(x * (Erf(x / 1.42) + 1)) * 0.5", 0},
		{&findGELU, 13, "(y * (Erf(x / 1.4142135) + 1)) * 0.5", 0},
		{&findGELUTanh, 20, "(x * 0.5) * (Tanh((x + Pow(x, 3) * 0.044715) * 0.7978846) + 1)", 1},
		{&findGELUTanh, 14, "0.5 * (x * (1 + Tanh(0.7978846 * (x + 0.044715 * (x * (x * x))))))", 1},
		{&findGELUTanh, 14, "(x * 0.5) * (1 + Tanh((x * 0.79788456) * (1 + (0.044715 * x) * x)))", 1},
		{&splitBiasGELU, 13, "com.microsoft.BiasGelu(x, y)", 1},
		{&splitBiasGELU, 13, "com.microsoft.FastGelu(x, y)", 1},
		{&findSiLU, 11, "x * Sigmoid(x)", 1},
		{&findSiLU, 11, "x * Sigmoid(x * 1)", 1},
		{&findSiLU, 11, "x / (1 + Exp(Neg(x)))", 1},
		{&findSiLU, 11, "one:com.microsoft.QuickGelu(x)", 1},
		{&findSiLU, 11, "com.microsoft.QuickGelu(x)", 0},
		{&findMish, 11, "x * Tanh(Softplus(x))", 1},
		{&findMish, 11, "x * Tanh(Log(Exp(x) + 1))", 1},
		{&findHardSigmoid, 11, "Clip(x + 3, 0, 6) / 6", 1},
		{&findHardSwish, 11, "x * sixth:HardSigmoid(x)", 1},
		{&findHardSwish, 11, "x * HardSigmoid(x)", 0},
		{&findHardSwish, 11, "(x * Clip(x + 3, 0, 6)) / 6", 1},
		{&findHardSwish, 13, "x * (Clip(x + 3, 0, 6) * 0.16666667)", 1},
		{&findHardSwish, 9, "(x * relu6:Clip(x + 3)) / 6", 1},
		{&findHardSwish, 9, "(x * relu5:Clip(x + 3)) / 6", 0},
		{&findHardSwish, 11, "(x * Clip(x + 3)) / 6", 0},
	} {
		for seed := range 3 {
			shape := []int{2, 1 + random.IntN(40)}[seed:]
			s.Version = c.version
			s.inputs = map[string]*tensor.Tensor{"x": widerFloats(random, shape...), "y": widerFloats(random, shape...)}
			build, inputs := s.spelled(c.formula, seed)
			if got := holds(t, c.rule, 1e-6, build, inputs...); got != c.applies {
				t.Errorf("%s: the rule applied %d times, and gave %v", c.formula, got, operatorsOf(t, build()))
			}
		}
	}
}

func TestIntegersKeepTheirRounding(t *testing.T) {
	s := speller{Builder: graph.Builder{Version: 13}, inputs: map[string]*tensor.Tensor{"x": tensor.Vector[int32](-1, 1, 2)}}
	number := tensor.Scalar[int32]
	s.constants = map[string]*tensor.Tensor{"zero": number(0), "three": number(3), "six": number(6)}
	build, _ := s.spelled("Clip(x + three, zero, six) / six", 0)
	if got := operatorsOf(t, build()); !slices.Equal(got, []string{"Add", "Clip", "Div"}) {
		t.Errorf("got %v", got)
	}
}

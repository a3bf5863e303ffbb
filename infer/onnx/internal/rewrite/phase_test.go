package rewrite

import (
	"math"
	"testing"

	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/onnxtest"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

func TestPhasesFollowONNXRuntime(t *testing.T) {
	phaseOf := func(numbers string) string {
		x, y := "last:Gather("+numbers+", re)", "last:Gather("+numbers+", im)"
		angle := "Atan(" + y + " / " + x + ")"
		turned := "Where(Greater(" + y + ", 0), " + angle + " + 3.1415927, " + angle + " - 3.1415927)"
		return "Where(Less(" + x + ", 0), " + turned + ", " + angle + ")"
	}
	s := speller{
		Builder: graph.Builder{Version: 20},
		constants: map[string]*tensor.Tensor{
			"re": tensor.Scalar[int64](0), "im": tensor.Scalar[int64](1),
			"two": tensor.Scalar[int64](2), "three": tensor.Scalar[int64](3), "window": tensor.Vector[float32](1, 1, 1),
		},
		attributes: map[string]graph.Attributes{"last": {"axis": int64(-1)}},
	}
	for _, c := range []struct {
		numbers string
		x, want *tensor.Tensor
	}{
		{"DFT(x, three)", tensor.Of([]float32{-1, 0, 0}, 3, 1), tensor.Vector[float32](math.Pi, math.Pi, math.Pi)},
		{"STFT(x, three, window)", tensor.Of([]float32{-1, 0, 0, 0, 0, 0}, 1, 6, 1), tensor.Of([]float32{math.Pi, math.Pi, 0, 0}, 1, 2, 2)},
		{"DFT(x, two)", tensor.Of([]float32{-1, 0}, 2, 1), tensor.Vector[float32](-math.Pi, -math.Pi)},
		{"x", tensor.Of([]float32{-2, 0, -1, 1}, 2, 2), tensor.Vector[float32](-math.Pi, 0.75*math.Pi)},
	} {
		s.inputs = map[string]*tensor.Tensor{"x": c.x}
		build, inputs := s.spelled(phaseOf(c.numbers), 0)
		r, _ := rewritten(t, build(), rules)
		onnxtest.Near(t, onnxtest.Run(t, r, inputs...)[0], c.want, 1e-6)
	}
}

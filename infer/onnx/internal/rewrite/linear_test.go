package rewrite

import (
	"math/rand/v2"
	"testing"

	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/onnxtest"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

func TestProductsTakeInTheirEndings(t *testing.T) {
	random, taken := rand.New(rand.NewPCG(1, 1)), 0
	for range 200 {
		some := func(shape ...int) *tensor.Tensor { return onnxtest.Random(random, tensor.Float32, shape...) }
		rows, in, out, isGemm := 1+random.IntN(8), 1+random.IntN(20), 1+random.IntN(20), random.IntN(2) == 0
		shapes := [][]int{{out}, {1, out}, {rows, out}, {rows, 1}, {}, {2, rows, out}, {1, 1, out}}
		x, w, bias := some(rows, in), some(in, out), some(shapes[random.IntN(4)]...)
		constant, variable := some(shapes[random.IntN(len(shapes))]...), some(shapes[random.IntN(len(shapes))]...)
		steps := random.Perm(5)[:3]
		build := func() *graph.Graph {
			b := &graph.Builder{Version: 20}
			input, other := b.Input("x", tensor.Float32), b.Op("Neg", b.Input("other", tensor.Float32))
			y := b.Op("MatMul", input, w)
			if isGemm {
				y = b.Op("Gemm", input, w.Moved(0, 1).Clone(), bias, graph.Attributes{"transB": int64(1)})
			}
			for _, step := range steps {
				switch step {
				case 0:
					y = b.Op("Add", constant, y)
				case 1:
					y = b.Op("Add", y, other)
				case 2:
					y = b.Op("Relu", y)
				case 3:
					y = b.Op("Gelu", y)
				}
			}
			return b.Finish(y)
		}
		taken += holds(t, &takeInEnding, 0, build, x, variable)
		holds(t, &findLinear, 0, build, x, variable)
	}
	if taken < 200 {
		t.Errorf("only %d nodes were taken in", taken)
	}
}

func TestWeightsTakeInTheirTransposition(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	x, w := onnxtest.Random(random, tensor.Float32, 2, 5), onnxtest.Random(random, tensor.Float32, 5, 5)
	for first, want := range []int{0, 1} {
		build := func() *graph.Graph {
			b := &graph.Builder{Version: 20}
			turned := b.Op("Transpose", w, graph.Attributes{"perm": []int64{int64(first), int64(1 - first)}})
			return b.Finish(b.Op("MatMul", b.Input("x", x.Type), turned))
		}
		if applied := holds(t, &takeInTransposition, 0, build, x); applied != want {
			t.Errorf("with axis %d first: applied %d times", first, applied)
		}
	}
}

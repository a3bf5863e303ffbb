package rewrite

import (
	"math/rand/v2"
	"testing"

	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/onnxtest"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

func TestConvolutionsTakeInTheirNeighbours(t *testing.T) {
	random, applied := rand.New(rand.NewPCG(1, 1)), map[*rule]int{}
	for range 100 {
		some := func(shape ...int) *tensor.Tensor { return onnxtest.Random(random, tensor.Float32, shape...) }
		op, groups := []string{"Conv", "ConvTranspose"}[random.IntN(2)], 1+random.IntN(2)
		shapes := [][]int{{4, 1, 1}, {1, 4, 1, 1}, {}, {4}, {4, 1}, {1, 1, 4, 1, 1}, {2, 4, 4, 4}}
		x, other, w, bias := some(2, 4, 2, 2), some(shapes[random.IntN(len(shapes))]...), some(4, 4/groups, 3, 3), some(4)
		constant, steps, padding := some(shapes[random.IntN(len(shapes))]...), random.Perm(6)[:4], tensor.Scalar(float32(random.IntN(3)/2))
		build := func() *graph.Graph {
			b := &graph.Builder{Version: 13}
			y := b.Op("Pad", b.Input("x", tensor.Float32), tensor.Vector[int64](0, 0, 2, 0, 0, 0, 0, 2), padding)
			y = b.Op(op, y, w, bias, graph.Attributes{"group": int64(groups), "pads": []int64{1, 1, 1, 1}})
			residual := b.Op("Neg", b.Input("other", tensor.Float32))
			for i, step := range steps {
				switch {
				case step == 0 && i == 0:
					y = b.Op("BatchNormalization", y, bias, bias, bias, tensor.Vector[float32](1, 2, 3, 4))
				case step == 1:
					y = b.Op("Mul", constant, y)
				case step == 2:
					y = b.Op("Add", y, constant)
				case step == 3:
					y = b.Op("Add", residual, y)
				case step == 4:
					y = b.Op("Clip", y, tensor.Scalar[float32](0), tensor.Scalar[float32](6))
				}
			}
			return b.Finish(y)
		}
		for _, r := range []*rule{&takeInPadding, &takeInChannelMap, &findConvolution, &takeInEnding} {
			applied[r] += holds(t, r, 1e-5, build, x, other)
		}
	}
	for r, count := range applied {
		if count < 20 {
			t.Errorf("the rule %q applied %d times", r.name, count)
		}
	}
}

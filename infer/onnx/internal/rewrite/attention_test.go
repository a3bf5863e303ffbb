package rewrite

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/onnxtest"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

func TestAttentionInItsUsualForms(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for trial := range 300 {
		size := func() int { return 1 + random.IntN(5) }
		some := func(shape ...int) *tensor.Tensor { return onnxtest.Random(random, tensor.Float32, shape...) }
		orOne := func(size int) int { return []int{1, size}[random.IntN(2)] }
		batch, heads, queries, keys, width := size(), size(), size(), size(), size()
		maskShape := []int{orOne(batch), orOne(heads), orOne(queries), orOne(keys)}[random.IntN(4):]
		if trial%10 == 0 {
			maskShape = []int{2, 1, 1, 1, keys} // which the kernel can't take
		}
		inputs := onnxtest.Inputs(some(batch, queries, heads, width), some(orOne(batch), keys, heads, width),
			some(batch, orOne(heads), keys, 3),
			some(maskShape...), onnxtest.Random(random, tensor.Bool, maskShape...), some(heads, 1, 1))
		scaling, masking := random.IntN(6), random.IntN(5)
		build := func() *graph.Graph {
			b := &graph.Builder{Version: 13}
			var in []*graph.Value
			for _, x := range inputs {
				in = append(in, b.Input("x", x.Type))
			}
			q := b.Op("Transpose", in[0], graph.Attributes{"perm": []int64{0, 2, 1, 3}})
			k := b.Op("Transpose", in[1], graph.Attributes{"perm": []int64{0, 2, 3, 1}})
			scores := maskedBy(b, masking, scaledBy(b, scaling, q, k, in[5]), in[3], in[4])
			weights := b.Op("Softmax", scores)
			if trial%3 == 0 {
				weights = b.Op("Where", b.Op("IsNaN", weights), tensor.Scalar[float32](0), weights)
			}
			return b.Finish(b.Op("MatMul", weights, in[2]))
		}
		if holds(t, &findAttention, 1e-5, build, inputs...) != 1 {
			t.Fatalf("scaling %d and masking %d were not found", scaling, masking)
		}
	}
}

func scaledBy(b *graph.Builder, way int, q, k, forEachHead *graph.Value) *graph.Value {
	number := tensor.Scalar[float32](0.7)
	switch way {
	case 0:
		return b.Op("Div", b.Op("MatMul", q, k), number)
	case 1:
		return b.Op("MatMul", b.Op("Mul", number, q), b.Op("Mul", k, number))
	case 2:
		return b.Op("MatMul", b.Op("Div", q, number), k)
	case 3:
		return b.Op("Mul", forEachHead, b.Op("MatMul", q, k))
	case 4:
		return b.Op("MatMul", b.Op("Mul", q, forEachHead), k)
	}
	return b.Op("MatMul", q, k)
}

func maskedBy(b *graph.Builder, way int, scores, mask, flags *graph.Value) *graph.Value {
	lowest := tensor.Scalar[float32](-math.MaxFloat32) // A row of these alone is uniform.
	switch way {
	case 0:
		return b.Op("Add", mask, scores)
	case 1:
		return b.Op("Add", b.Op("Add", scores, mask), mask)
	case 2:
		return b.Op("Where", flags, lowest, scores)
	case 3:
		return b.Op("Where", flags, scores, lowest)
	}
	return scores
}

func TestSoftmaxInSteps(t *testing.T) {
	x := onnxtest.Random(rand.New(rand.NewPCG(1, 1)), tensor.Float32, 3, 4, 5)
	for _, sumAxis := range []int64{1, 2} {
		build := func() *graph.Graph {
			b := &graph.Builder{Version: 13}
			in := b.Input("x", tensor.Float32)
			shifted := func() *graph.Value {
				return b.Op("Sub", in, b.Op("ReduceMax", in, graph.Attributes{"axes": []int64{1}}))
			}
			sum := func(v *graph.Value) *graph.Value { return b.Op("ReduceSum", v, tensor.Vector(sumAxis)) }
			e, d := b.Op("Exp", shifted()), shifted()
			return b.Finish(b.Op("Div", e, sum(e)), b.Op("Sub", d, b.Op("Log", sum(b.Op("Exp", d)))))
		}
		if got := holds(t, &findSoftmax, 1e-6, build, x); got != 2*int(2-sumAxis) {
			t.Errorf("with a sum along axis %d, it applied %d times", sumAxis, got)
		}
	}
}

package rewrite

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/onnxtest"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

func TestIdentitiesAndTwins(t *testing.T) {
	build := func() *graph.Graph {
		b := graph.Builder{Version: 13}
		x := b.Input("x", tensor.Float32)
		other := graph.Attributes{"perm": []int64{1, 0, 2}}
		b.Op("Transpose", b.Op("Transpose", x)) // unused
		return b.Finish(b.Op("Transpose", b.Op("Identity", x)), b.Op("Transpose", x), b.Op("Transpose", x, other), b.Op("Identity", x))
	}
	x := onnxtest.Random(rand.New(rand.NewPCG(1, 1)), tensor.Float32, 2, 3, 4)
	if holds(t, &dropIdentities, 0, build, x) != 2 || holds(t, &mergeTwins, 0, build, x) != 1 {
		t.Error("a rule didn't apply")
	}
	if got := operatorsOf(t, build()); !slices.Equal(got, []string{"Transpose", "Transpose"}) {
		t.Errorf("got %v", got)
	}
}

func TestLargeConstantsAreFoldedOnlyWhenNeeded(t *testing.T) {
	for _, size := range []int{3, 300} {
		w, reads := onnxtest.Random(rand.New(rand.NewPCG(1, 1)), tensor.Float32, size, 200), 0
		build := func() *graph.Graph {
			b := graph.Builder{Version: 13}
			v := graph.NewConstant("w", graph.Lazy(w.Type, w.Shape, func(dst *tensor.Tensor) error {
				reads++
				tensor.Copy(dst, w)
				return nil
			}))
			return b.Finish(b.Op("Transpose", b.Op("Transpose", b.Op("Transpose", v))))
		}
		if got := holds(t, &foldConstants, 0, build); got != 3 {
			t.Errorf("%d nodes were folded", got)
		}
		reads = 0
		if _, err := apply(build(), testOptions, rules); err != nil || (reads == 0) != (size == 300) {
			t.Errorf("%d rows were read %d times: %v", size, reads, err)
		}
	}
}

package hilo_test

import (
	"slices"
	"testing"

	"github.com/hilo/hilo"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/nn"
)

func testIndicesWhileFlushing[T hilo.Float](t *testing.T, subnormals ...float64) {
	for _, copies := range []int{1, 7, 1500} {
		for _, x := range [][]T{slices.Repeat(values[T](subnormals[:3]...), copies), slices.Repeat(values[T](subnormals[3:]...), copies)} {
			kt.FlushingToZero(t, func() {
				for _, r := range rules[T]() {
					if i := r.arg(x); i < 0 || i >= len(x) {
						t.Errorf("Arg%s of %d subnormals is %d", r.name, len(x), i)
					}
				}
			})
		}
	}
}

func TestIndicesStayInRangeUnderFlushToZero(t *testing.T) {
	kt.Tiers(t, func(t *testing.T) {
		testIndicesWhileFlushing[float32](t, 1e-45, 1e-44, 4e-45, -1e-45, -1e-44, -4e-45)
		testIndicesWhileFlushing[float64](t, 1e-320, 1e-319, 4e-320, -1e-320, -1e-319, -4e-320)
		testIndicesWhileFlushing[hilo.BFloat16](t, 1e-39, 4e-39, 2e-39, -1e-39, -4e-39, -2e-39)
		for _, v := range []float32{1e-44, -1e-44} {
			x, indices := slices.Repeat([]float32{v}, 50000), make([]int, 5)
			kt.FlushingToZero(t, func() {
				if top, bottom := nn.TopK(indices, x), nn.BottomK(indices, x); top != 5 || bottom != 5 {
					t.Errorf("TopK found %d of 5, and BottomK %d", top, bottom)
				}
			})
		}
	})
}

package nn_test

import (
	"math"
	"slices"
	"testing"
	"unsafe"

	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/nn"
)

func TestMakeLargeGivesAlignedZeros(t *testing.T) {
	lengths := []int{0, 1, 1000, 40_000}
	if !testing.Short() {
		lengths = append(lengths, 3_000_001)
	}
	for _, pool := range []*nn.Pool{nil, newPool(t, 3)} {
		for _, n := range lengths {
			s := nn.MakeLarge[float32](pool, n)
			if len(s) != n || cap(s) != n || slices.ContainsFunc(s, func(x float32) bool { return x != 0 }) {
				t.Fatalf("%d elements: got %d of %d, or one that isn't zero", n, len(s), cap(s))
			}
			if n > 0 && uintptr(unsafe.Pointer(&s[0]))%64 != 0 {
				t.Errorf("%d elements start at %p", n, &s[0])
			}
		}
	}
}

func TestMakeLargeMisuse(t *testing.T) {
	kt.Panics(t, func() { nn.MakeLarge[byte](nil, -1) }, "nn.MakeLarge", "-1")
	kt.Panics(t, func() { nn.MakeLarge[float32](nil, math.MaxInt/4) }, "nn.MakeLarge")
}

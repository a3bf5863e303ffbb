package tensor

import (
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestListActsAsASliceAndStaysBalanced(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	want := []*Tensor{Scalar[int8](1), Scalar[int8](2), Scalar[int8](3)}
	list := ListOf(want...)
	for step := range 1500 {
		old, oldItems := list, slices.Clone(want)
		at := []int{0, len(want), random.IntN(len(want) + 1)}[step/500]
		if random.IntN(3) == 0 && len(want) > 0 {
			at = min(at, len(want)-1)
			list, want = list.Delete(at), slices.Delete(want, at, at+1)
		} else {
			item := Scalar(int8(step))
			list, want = list.Insert(at, item), slices.Insert(want, at, item)
		}
		if !slices.Equal(slices.Collect(list.All()), want) || at < len(want) && list.At(at) != want[at] {
			t.Fatalf("step %d: the items are wrong", step)
		}
		if !slices.Equal(slices.Collect(old.All()), oldItems) {
			t.Fatalf("step %d: the old list has changed", step)
		}
		if list.levels() > 3*bits.Len(uint(len(want)))/2 || list.footprint() != int64(len(want))*(1+ItemOverhead) {
			t.Fatalf("step %d: %d items have %d levels and %d bytes", step, len(want), list.levels(), list.footprint())
		}
	}
}

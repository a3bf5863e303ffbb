package tensor

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// elements reads t by its definition, one index at a time.
func elements(t *Tensor) []int32 {
	values := make([]int32, t.Len())
	for i := range values {
		at := 0
		for axis, rest := t.Rank()-1, i; axis >= 0; axis-- {
			at += rest % t.Shape[axis] * t.Strides[axis]
			rest /= t.Shape[axis]
		}
		values[i] = Data[int32](t)[at]
	}
	return values
}

func counting(shape ...int) *Tensor {
	t := Zeros(Int32, shape...)
	for i := range Data[int32](t) {
		Data[int32](t)[i] = int32(i)
	}
	return t
}

func randomView(random *rand.Rand) *Tensor {
	shape := make([]int, random.IntN(5))
	for i := range shape {
		shape[i] = []int{1, 2, 3, 4, 6}[random.IntN(5)]
	}
	if len(shape) > 0 && random.IntN(3) == 0 {
		shape[random.IntN(len(shape))] = random.IntN(200)
	}
	t := counting(shape...)
	if random.IntN(2) == 0 {
		t = t.Transposed(random.Perm(t.Rank())...)
	}
	for axis, size := range t.Shape {
		switch choice := random.IntN(8); {
		case choice == 0 && size > 1:
			step := 1 + random.IntN(2)
			t = t.Sliced(axis, 1, size/2, step)
		case choice == 1 && size == 1:
			wider := slices.Clone(t.Shape)
			wider[axis] = 3
			t = t.Expanded(wider...)
		}
	}
	return t
}

func TestCopiesBetweenAnyLayoutsInAnyPieces(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 3000 {
		src := randomView(random)
		order := random.Perm(src.Rank())
		dst := Zeros(Int32, src.Transposed(order...).Shape...).Transposed(Inverse(order)...)
		job := PlanCopy(dst, src)
		for lo := 0; lo < job.Items; {
			hi := lo + 1 + random.IntN(job.Items-lo)
			job.Do(lo, hi)
			lo = hi
		}
		if !slices.Equal(elements(dst), elements(src)) {
			t.Fatalf("from %v by %v, to %v", src, src.Strides, dst.Strides)
		}
	}
}

func TestReshapedKeepsTheOrderOfElements(t *testing.T) {
	random, views := rand.New(rand.NewPCG(2, 2)), 0
	for range 3000 {
		x := randomView(random)
		var shape []int
		for rest := x.Len(); rest != 1 && len(shape) < MaxRank-1; {
			size := 1 + random.IntN(8)
			if rest%size != 0 || rest == 0 {
				size = rest
			}
			shape, rest = append(shape, size), max(rest, 1)/max(size, 1)
		}
		y := x.Reshaped(shape...)
		if y != nil && !slices.Equal(elements(y), elements(x)) || y == nil && x.IsContiguous() || x.Reshaped(x.Shape...) == nil {
			t.Fatalf("%v by %v, as %v", x, x.Strides, shape)
		}
		if y != nil && !x.IsContiguous() {
			views++
		}
	}
	if views < 100 {
		t.Errorf("only %d tensors with gaps were reshaped without a copy", views)
	}
}

func TestImpossibleViewsFail(t *testing.T) {
	x := counting(2, 3)
	for name, view := range map[string]func(){
		"a repeated axis":    func() { x.Transposed(0, 0) },
		"too many axes":      func() { x.Transposed(0, 1, 2) },
		"past the end":       func() { x.Sliced(1, 1, 2, 2) },
		"another count":      func() { x.Reshaped(4, 2) },
		"a negative size":    func() { x.Reshaped(-2, -3) },
		"an overflow":        func() { Count(0, 1<<30, 1<<30, 1<<30) },
		"fewer axes":         func() { x.Expanded(3) },
		"unlike sizes":       func() { Broadcast(x.Shape, []int{2}) },
		"another type":       func() { Data[float32](x) },
		"an axis of nothing": func() { Axis(0, 0) },
	} {
		func() {
			defer func() {
				if _, ok := recover().(Error); !ok {
					t.Errorf("%s gave no Error", name)
				}
			}()
			view()
		}()
	}
}

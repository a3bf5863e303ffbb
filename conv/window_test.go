package conv_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/hilo/hilo/conv"
	kt "github.com/hilo/hilo/internal/kerneltest"
)

func ExampleAxis_Outputs() {
	fmt.Println(conv.Axis{Size: 224, Kernel: 7, Stride: 2, Before: 3, After: 3}.Outputs())
	fmt.Println(conv.Axis{Size: 112, Kernel: 3, Stride: 2, Ceil: true}.Outputs())
	fmt.Println(conv.Axis{Size: 2, Kernel: 3}.Outputs())
	// Output:
	// 112
	// 56
	// 0
}

func TestOutputs(t *testing.T) {
	for _, c := range []struct {
		axis conv.Axis
		want int
	}{
		{conv.Axis{}, 1},
		{conv.Axis{Kernel: 1}, 0},
		{conv.Axis{Kernel: 2, Before: 2, After: 1}, 2},
		{conv.Axis{Size: 10, Kernel: 4, Before: 3}, 10},
		{conv.Axis{Size: 10, Kernel: 3, Dilation: 4}, 2},
		{conv.Axis{Size: 2, Kernel: 3, Stride: 2}, 0},
		{conv.Axis{Size: 2, Kernel: 3, Stride: 2, Ceil: true}, 1},
		{conv.Axis{Size: 5, Kernel: 2, Stride: 2, Ceil: true}, 3},
		{conv.Axis{Size: 5, Kernel: 2, Stride: 2, Before: 1, After: 1, Ceil: true}, 3}, // A fourth would start in the padding.
		{conv.Axis{Size: 1, Kernel: math.MaxInt}, 0},
	} {
		if got := c.axis.Outputs(); got != c.want {
			t.Errorf("%+v has %d outputs, want %d", c.axis, got, c.want)
		}
	}
}

func TestAxisMisuse(t *testing.T) {
	const function = "conv.Axis.Outputs"
	for _, a := range []conv.Axis{
		{Size: 7}, {Size: 7, Kernel: -1}, {Size: 7, Kernel: 1, Stride: -1}, {Size: 7, Kernel: 1, Dilation: -1},
		{Size: 7, Kernel: 1, Before: -1}, {Size: 7, Kernel: 1, After: -1}, {Size: -7, Kernel: 1},
	} {
		kt.Panics(t, func() { a.Outputs() }, function, "negative", "7")
	}
	for _, a := range []conv.Axis{
		{Size: 7, Kernel: 3, Dilation: math.MaxInt/2 + 1}, {Size: 7, Kernel: 2, Dilation: math.MaxInt},
		{Size: 7, Kernel: 1, Before: math.MaxInt / 2, After: math.MaxInt / 2}, {Size: 7, Kernel: 1, Stride: math.MaxInt},
	} {
		kt.Panics(t, func() { a.Outputs() }, function, "overflows", "7")
	}
}

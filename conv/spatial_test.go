package conv_test

// What depthwise layers, pooling and resizing are all held to.

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"slices"
	"testing"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/conv"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/nn"
)

func depthwise(w conv.Window, channels int, o conv.Options) imageFunction {
	ky, kx := explicit(w.Y).Kernel, explicit(w.X).Kernel
	f := conv.Pack(patterned(channels, ky*kx), ky, kx, channels)
	return func(p *nn.Pool, dst, x hilo.Matrix[float32]) { conv.Convolve(p, dst, x, f, w, o) }
}

func TestSpatialMatchesTorch(t *testing.T) {
	const channels = 2
	text, err := os.ReadFile("testdata/spatial.json")
	if err != nil {
		t.Fatal(err)
	}
	var cases []struct {
		Layer    string
		Pixels   int
		Window   conv.Window
		Resizing conv.Resizing
		Want     []float64
	}
	if err := json.Unmarshal(text, &cases); err != nil || len(cases) == 0 {
		t.Fatalf("%d cases, and the error is %v", len(cases), err)
	}
	for _, c := range cases {
		f := map[string]imageFunction{
			"depthwise": depthwise(c.Window, channels, conv.Options{}), "resize": resizer(c.Resizing),
			"max": maxPool(c.Window), "mean": meanPool(c.Window, false), "padded mean": meanPool(c.Window, true),
		}[c.Layer]
		dst := zeros(len(c.Want)/channels, channels)
		f(nil, dst, patterned(c.Pixels, channels))
		within(t, fmt.Sprintf("%+v", c), dst.Data, c.Want, slices.Repeat([]float64{1}, len(c.Want)), 1e-4)
	}
}

// A spatialCall takes an image of side by side pixels to so many.
type spatialCall struct {
	name    string
	outputs int
	f       imageFunction
}

func spatialCalls(side, channels int) []spatialCall {
	strided, same, larger := square(side, 3, 2), square(side, 5, 1), conv.Scaling{From: side, To: side + 4}
	return []spatialCall{
		{"depthwise", outputsOf(strided), depthwise(strided, channels, conv.Options{Activation: nn.WithReLU6})},
		{"depthwise, staged", outputsOf(strided), depthwise(strided, channels, conv.Options{Activation: nn.WithSiLU, Accumulate: true})},
		{"max", outputsOf(strided), maxPool(strided)},
		{"mean", outputsOf(strided), meanPool(strided, false)},
		{"mean in two steps", outputsOf(same), meanPool(same, true)},
		{"global mean", 1, meanPool(wholeImage(side, side), false)},
		{"linear", larger.To * larger.To, resizer(conv.Resizing{Y: larger, X: larger})},
		{"nearest", larger.To * larger.To, resizer(conv.Resizing{Y: larger, X: larger, Interpolation: conv.NearestHalfUp})},
	}
}

// The scalar tiers of two architectures could differ, and each still match its own assembly.
func TestSpatialSameBitsEverywhere(t *testing.T) {
	const side, channels = 9, 3
	kt.Tiers(t, func(t *testing.T) {
		var sum kt.Checksum
		for _, c := range spatialCalls(side, channels) {
			dst := zeros(c.outputs, channels)
			c.f(nil, dst, patterned(side*side, channels))
			sum.Add(dst.Data...)
		}
		if sum != 0x476cb11bc600fb75 {
			t.Errorf("the checksum is %#x", sum)
		}
	})
}

func TestSpatialAllocatesNothing(t *testing.T) {
	if testing.Short() {
		t.Skip("is the same on every CPU")
	}
	const side, channels = 70, 32 // enough for two parts of a global mean
	x, pool := patterned(side*side, channels), newPool(t, 2)
	for _, c := range spatialCalls(side, channels) {
		dst := zeros(c.outputs, channels)
		t.Run(c.name, func(t *testing.T) {
			kt.NoAllocation(t, func() {
				c.f(nil, dst, x)
				c.f(pool, dst, x)
			})
		})
	}
}

func TestPoolAndResizeMisuse(t *testing.T) {
	dst, x, closed := matrixOf(2, slices.Repeat([]float32{7}, 8)...), zeros(4, 2), nn.NewPool(1)
	closed.Close()
	w, same := square(2, 3, 1), conv.Scaling{From: 2, To: 2}
	for function, f := range map[string]imageFunction{
		"conv.MaxPool": maxPool(w), "conv.MeanPool": meanPool(w, true), "conv.Resize": resizer(conv.Resizing{Y: same, X: same}),
	} {
		for words, call := range map[string]func(){
			"dst is 4 x 2 but should be 4 x 3":              func() { f(nil, dst, zeros(4, 3)) },
			"x has 5 rows, which are not whole images of 2": func() { f(nil, dst, zeros(5, 2)) },
			"dst has 4 rows but should have 2 images":       func() { f(nil, dst, zeros(8, 2)) },
			"dst (4 x 2) overlaps x":                        func() { f(nil, dst, dst) },
			"x doesn't fit its data":                        func() { f(nil, dst, hilo.Matrix[float32]{Rows: 4, Cols: 2}) },
			"closed":                                        func() { f(closed, dst, x) },
		} {
			kt.Panics(t, call, function, words)
		}
	}
	kt.Panics(t, func() { conv.MaxPool(nil, dst, x, conv.Window{X: conv.Axis{Size: 4}}) }, "conv.MaxPool", "X", "no kernel")
	for words, r := range map[string]conv.Resizing{
		"unknown Interpolation 5":             {Interpolation: 5},
		"unknown Coordinates -1":              {Coordinates: -1},
		"Y can't go from 0 pixels to 4":       {Y: conv.Scaling{To: 4}},
		"X can't go from 4 pixels to -4":      {X: conv.Scaling{From: 4, To: -4}},
		"X can't go from 2147483647 pixels":   {X: conv.Scaling{From: math.MaxInt32, To: 4}},
		"X, from 4 pixels to 4, has a Scale":  {X: conv.Scaling{From: 4, To: 4, Scale: nan}},
		"Y, from 4 pixels to 4, has a Scale":  {Y: conv.Scaling{From: 4, To: 4, Scale: -1}},
		"Scale that is not from 2^-24 to 2^2": {X: conv.Scaling{From: 4, To: 4, Scale: 1e30}},
	} {
		kt.Panics(t, func() { conv.Resize(nil, dst, x, r) }, "conv.Resize", words)
	}
	kt.Equal(t, "dst after the panics", dst.Data, slices.Repeat([]float32{7}, 8))
}

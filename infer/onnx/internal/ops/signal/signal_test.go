package signal

import (
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"testing"

	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/onnxtest"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

type with = graph.Attributes

var (
	of      = onnxtest.Inputs
	singles = tensor.Vector[float32]
	integer = tensor.Scalar[int64]
)

// byDefinition takes and gives [signals, samples, parts].
func byDefinition(t transform, x *tensor.Tensor) *tensor.Tensor {
	values, samples, parts := x.Floats(), x.Shape[1], x.Shape[2]
	bins, resultParts, sign, scale := t.length, 2, -1.0, complex(1, 0)
	switch {
	case t.oneSided && t.inverse:
		resultParts = 1
	case t.oneSided:
		bins = t.length/2 + 1
	}
	if t.inverse {
		sign, scale = 1, complex(1/float64(t.length), 0)
	}
	roots := make([]complex128, t.length)
	for k := range roots {
		roots[k] = cmplx.Rect(1, sign*2*math.Pi*float64(k)/float64(t.length))
	}
	var results []float64
	for signal := range x.Shape[0] {
		for k := range bins {
			var sum complex128
			for j := range t.length {
				at, mirror := j, 1.0
				if resultParts == 1 && j > t.length/2 {
					at, mirror = t.length-j, -1
				}
				if at < samples {
					value := values[(signal*samples+at)*parts:]
					sum += complex(value[0], mirror*float64(parts-1)*value[parts-1]) * roots[j*k%t.length]
				}
			}
			results = append(results, []float64{real(sum * scale), imag(sum * scale)}[:resultParts]...)
		}
	}
	return tensor.Of(results, x.Shape[0], bins, resultParts)
}

func near(t *testing.T, got, want *tensor.Tensor) {
	t.Helper()
	tolerance := map[tensor.Type]float64{tensor.Float32: 2e-5, tensor.Float64: 1e-13}[got.Type]
	onnxtest.Near(t, tensor.Of(got.Floats(), got.Shape...), want, tolerance)
}

func TestDFTAtAnyLength(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, length := range []int{1, 2, 3, 4, 8, 15, 20, 31, 37, 49, 74, 128, 210, 257} {
		for mode := range int64(8) {
			how := transform{length: length, inverse: mode&1 == 1, oneSided: mode&2 == 2}
			parts, signals := 1+random.IntN(2), []int{2, fewestForProduct}[random.IntN(2)]
			if how.oneSided && !how.inverse {
				parts = 1
			}
			x := onnxtest.Random(random, tensor.Floats[mode/4], signals, max(length+random.IntN(7)-3, 0), parts)
			t.Run(fmt.Sprint(how, x), func(t *testing.T) {
				attributes := with{"inverse": mode & 1, "onesided": mode & 2 / 2}
				inputs := of(x.Moved(1, 0).Clone(), integer(int64(length)), integer(0))
				node := onnxtest.Node{Op: "DFT", Inputs: inputs, Attributes: attributes}
				near(t, node.Run(t, Operators)[0].Moved(0, 1), byDefinition(how, x))
			})
		}
	}
}

func TestSTFTIsTheDFTOfEachFrame(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, c := range []struct{ samples, length, step int }{{500, 20, 5}, {50, 20, 30}, {400, 400, 1}, {2000, 7, 9}} {
		x, window := onnxtest.Random(random, tensor.Float32, 1, c.samples), onnxtest.Random(random, tensor.Float32, c.length)
		var frames []float32
		for start := 0; start+c.length <= c.samples; start += c.step {
			for i, weight := range tensor.Data[float32](window) {
				frames = append(frames, weight*tensor.Data[float32](x)[start+i])
			}
		}
		want := byDefinition(transform{length: c.length, oneSided: true}, tensor.Of(frames, len(frames)/c.length, c.length, 1))
		got := onnxtest.Node{Op: "STFT", Inputs: of(x, integer(int64(c.step)), window)}.Run(t, Operators)[0]
		near(t, got, want.Reshaped(1, want.Shape[0], want.Shape[1], 2))
	}
}

func TestResultsAndErrors(t *testing.T) {
	symmetric := with{"periodic": int64(0)}
	signal, hertz := tensor.Zeros(tensor.Float32, 1, 4, 1), tensor.Scalar[float32]
	onnxtest.Check(t, Operators, []onnxtest.Case{
		{Op: "HannWindow", Inputs: of(integer(4)), Want: singles(0, 0.5, 1, 0.5)},
		{Op: "HannWindow", Inputs: of(integer(0)), Want: singles()},
		{Op: "HammingWindow", Version: 17, Inputs: of(integer(3)), Attributes: symmetric, Want: singles(4.0/46, 1, 4.0/46)},
		{
			Op: "MelWeightMatrix", Inputs: of(integer(1), integer(12), integer(60), hertz(0), hertz(30)),
			Want: tensor.Of([]float32{0, 0.5, 1, 0.5, 0, 0, 0}, 7, 1),
		},

		{Op: "HannWindow", Inputs: of(integer(-1)), Error: "negative"},
		{Op: "MelWeightMatrix", Inputs: of(integer(2), integer(8), integer(100), hertz(0), hertz(500)), Error: "500 Hz"},
		{Op: "DFT", Inputs: of(signal, integer(0)), Error: "length 0"},
		{Op: "DFT", Inputs: of(signal, integer(1<<27)), Error: "limit"},
		{Op: "DFT", Inputs: of(signal, nil, integer(-1)), Error: "imaginary"},
		{Op: "DFT", Inputs: of(signal.Reshaped(1, 4)), Error: "neither"},
		{Op: "STFT", Inputs: of(signal.Reshaped(1, 2, 2), integer(1)), Error: "onesided"},
		{Op: "STFT", Inputs: of(signal, integer(0)), Error: "0 apart"},
		{Op: "STFT", Inputs: of(signal, integer(1), nil, integer(5)), Error: "frames of 5"},
		{Op: "STFT", Inputs: of(signal, integer(1), singles(1, 1), integer(3)), Error: "window"},
	})
}

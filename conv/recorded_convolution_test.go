package conv_test

import (
	_ "embed"
	"encoding/json"
	"math"
	"testing"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/conv"
)

//go:embed testdata/convolutions.json
var torchConvolutions []byte

// A torchLayer is a line that testdata/record_convolutions.py wrote.
type torchLayer struct {
	Channels                                       [2]int
	Size, Kernel, Stride, Dilation, Padding, Extra []int
	Groups, Elements, Step                         int
	Values                                         []float64
}

// torchOperand is the script's formula.
func torchOperand(prime, rows, cols int) hilo.Matrix[float32] {
	m := zeros(rows, cols)
	for i := range m.Data {
		root := (i + 1) % prime
		m.Data[i] = float32(root*root*37%prime-prime/2) / 512
	}
	return m
}

func (l *torchLayer) compute() []float32 {
	var axes [2]conv.Axis
	var spreads [2]conv.TransposedAxis
	pixels, taps := 1, 1
	for i, size := range l.Size {
		at, pad := i+2-len(l.Size), l.Padding[i]
		axes[at] = conv.Axis{Size: size, Kernel: l.Kernel[i], Stride: l.Stride[i], Dilation: l.Dilation[i], Before: pad, After: pad}
		if l.Extra != nil {
			spreads[at] = conv.TransposedAxis{
				Size: size, Kernel: l.Kernel[i], Stride: l.Stride[i], Dilation: l.Dilation[i], Before: pad, After: pad, Extra: l.Extra[i],
			}
		}
		pixels, taps = pixels*size, taps*l.Kernel[i]
	}
	in, out := l.Channels[0], l.Channels[1]
	dst, x, o := zeros(l.Elements/out, out), torchOperand(1009, pixels, in), conv.Options{Bias: torchOperand(1019, 1, out).Data}
	if l.Extra != nil {
		w := conv.TransposedWindow{Y: spreads[0], X: spreads[1]}
		conv.ConvolveTransposed(nil, dst, x, conv.PackTransposed(torchOperand(1013, in, out/l.Groups*taps), w, l.Groups), w, o)
	} else {
		f := conv.Pack(torchOperand(1013, out, in/l.Groups*taps), taps/axes[1].Kernel, axes[1].Kernel, l.Groups)
		conv.Convolve(nil, dst, x, f, conv.Window{Y: axes[0], X: axes[1]}, o)
	}
	return dst.Data
}

func TestConvolutionsMatchPythons(t *testing.T) {
	var layers []torchLayer
	if err := json.Unmarshal(torchConvolutions, &layers); err != nil || len(layers) == 0 {
		t.Fatalf("%d layers, and the error %v", len(layers), err)
	}
	for number, l := range layers {
		got := l.compute()
		for i, want := range l.Values {
			if !(math.Abs(float64(got[i*l.Step])-want) <= 5e-5) {
				t.Fatalf("layer %d: element %d is %v, and torch's %v", number, i*l.Step, got[i*l.Step], want)
			}
		}
	}
}

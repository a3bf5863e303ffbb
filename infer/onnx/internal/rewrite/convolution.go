package rewrite

import (
	"maps"
	"math"
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
	"github.com/hilo/hilo/vmath"
)

// takeInPadding makes zeros around an image the padding of its convolution. TensorFlow's models have them apart.
var takeInPadding = rule{
	name:    "padding",
	pattern: "Conv(pad:Pad(x, pads?, 0?), w, bias?)",
	replace: func(m *match) *graph.Value {
		pad, own := m.node("pad"), attribute[[]int64](m.root, "pads", nil)
		pads := attribute[[]int64](pad, "pads", nil)
		if c := m.constant("pads"); c != nil && c.Type == tensor.Int64 && c.Len() <= 2*tensor.MaxRank {
			pads = tensor.Data[int64](load(c))
		}
		rank := len(pads) / 2
		if rank < 3 || len(pads) != 2*rank || len(own) > 0 && len(own) != 2*rank-4 || slices.Min(pads) < 0 || slices.Max(pads) > 1<<20 ||
			slices.Max(slices.Concat(pads[:2], pads[rank:][:2])) > 0 || attribute(m.root, "auto_pad", "NOTSET") != "NOTSET" ||
			attribute(pad, "mode", "constant") != "constant" || attribute[float32](pad, "value", 0) != 0 {
			return nil
		}
		total := slices.Concat(pads[2:rank], pads[rank+2:])
		for i, amount := range own {
			total[i] += amount
		}
		attributes := graph.Attributes{}
		maps.Copy(attributes, m.root.Attributes)
		attributes["pads"] = total
		return m.Op("Conv", m.value("x"), m.value("w"), m.value("bias"), attributes)
	},
}

const aConvolution = "c:(Conv(x, w, bias?) | ConvTranspose(x, w, bias?))"

// takeInChannelMap folds a factor and a shift for each channel into the weights and the bias.
var takeInChannelMap = rule{
	name: "channel map",
	pattern: "BatchNormalization(" + aConvolution + ", gain, shift, mean, variance) | " +
		aConvolution + " * gain | " + aConvolution + " + shift",
	replace: func(m *match) *graph.Value {
		c, w := m.node("c"), m.constant("w")
		if w == nil || w.Type != tensor.Float32 || len(w.Shape) < 3 || w.Len() == 0 || attribute[int64](m.root, "training_mode", 0) != 0 {
			return nil
		}
		groups, channels := tensor.Int(attribute[int64](c, "group", 1)), w.Shape[0]
		if c.Op == "ConvTranspose" {
			channels = w.Shape[1] * groups
		}
		var vectors [5][]float64
		for i, name := range []string{"bias", "gain", "shift", "mean", "variance"} {
			broadcasts := i > 0 && m.root.Op != "BatchNormalization"
			vectors[i] = channelValues(m.value(name), channels, len(w.Shape), broadcasts, map[string]float64{"gain": 1}[name])
			if vectors[i] == nil {
				return nil
			}
		}
		bias, gain, shift, mean, variance := vectors[0], vectors[1], vectors[2], vectors[3], vectors[4]
		factors, sums := make([]float32, channels), make([]float32, channels)
		for i := range factors {
			if m.value("variance") != nil {
				gain[i] /= math.Sqrt(variance[i] + float64(attribute[float32](m.root, "epsilon", 1e-5)))
			}
			factors[i], sums[i] = float32(gain[i]), float32(float64((bias[i]-mean[i])*gain[i])+shift[i])
			if !(math.Abs(gain[i]) <= math.MaxFloat32) {
				return nil
			}
		}
		weights := m.value("w")
		if m.value("gain") != nil {
			if !m.editor.mayDerive(w) {
				return nil
			}
			scaled := m.editor.derive(w, func(dst *tensor.Tensor) { scaleChannels(dst, factors, c.Op, groups) })
			weights = graph.NewConstant(weights.Name, scaled)
		}
		return m.Op(c.Op, m.value("x"), weights, tensor.Vector(sums...), c.Attributes)
	},
}

// channelValues returns a constant's value for each channel, or nil if it has no such thing. One that is absent has the default.
// If it broadcasts, it does so over images of that rank; otherwise it is a vector.
func channelValues(v *graph.Value, channels, rank int, broadcasts bool, otherwise float64) []float64 {
	if v == nil {
		return slices.Repeat([]float64{otherwise}, channels)
	}
	c := v.Constant
	switch {
	case c == nil || len(c.Shape) > rank:
		return nil
	case broadcasts && c.Len() == 1:
		return slices.Repeat(load(c).Floats(), channels)
	case c.Len() != channels:
		return nil
	case broadcasts && (len(c.Shape) < rank-1 || c.Shape[len(c.Shape)-rank+1] != channels), !broadcasts && len(c.Shape) != 1:
		return nil
	}
	return load(c).Floats()
}

func scaleChannels(w *tensor.Tensor, factors []float32, op string, groups int) {
	rows := tensor.Matrix[float32](w.AsRows(1))
	if op == "ConvTranspose" {
		rows = tensor.Matrix[float32](w.AsRows(2))
	}
	perGroup := len(factors) / groups
	for i := range rows.Rows {
		channel := i/(rows.Rows/groups)*perGroup + i%perGroup
		vmath.MulScalar(rows.Row(i), rows.Row(i), float64(factors[channel]))
	}
}

// findConvolution makes it one of the layers that can take in what follows.
var findConvolution = rule{
	name:    "convolution",
	pattern: aConvolution,
	replace: func(m *match) *graph.Value {
		return m.Op("hilo."+m.root.Op, m.value("x"), m.value("w"), m.value("bias"), nil, m.root.Attributes)
	},
}

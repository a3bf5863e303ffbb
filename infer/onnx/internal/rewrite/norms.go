package rewrite

import (
	"maps"
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// These rules find the norms that exporters spell out. Most become hilo.Normalize, which takes any axes, gain and bias.

// meanOf has a name for the node, and one for its axes. tf2onnx writes a mean from the third axis on as a pool.
func meanOf(name, x string) string {
	return name + ":(ReduceMean(" + x + ", " + name + "Axes?) | GlobalAveragePool(" + x + "))"
}

func squareOf(x string) string { return "(" + x + " * " + x + " | Pow(" + x + ", 2))" }

func overRootOf(x, square string) string {
	return x + " / Sqrt(" + square + ") | " + x + " * " + inverseRootOf(square)
}

func inverseRootOf(x string) string {
	return "(Reciprocal(Sqrt(" + x + ")) | 1 / Sqrt(" + x + ") | Pow(" + x + ", -0.5))"
}

var (
	// The variance may have a mean of its own.
	varianceAndEps = meanOf("variance", squareOf("deviation:(x - "+meanOf("inner", "x")+")")) + " + eps"

	findLayerNorm = rule{name: "layer norm", pattern: overRootOf("(x - "+meanOf("mean", "x")+")", varianceAndEps), replace: normalize}
	findRMSNorm   = rule{name: "rms norm", pattern: overRootOf("x", meanOf("variance", squareOf("x"))+" + eps"), replace: normalize}

	// TensorFlow folds the mean into the bias.
	findTensorFlowNorm = rule{
		name: "tensorflow's norm",
		pattern: "x * scale:(" + inverseRootOf(varianceAndEps) + " * gain) + " +
			"(bias - " + meanOf("mean", "x") + " * scale | bias + Neg(" + meanOf("mean", "x") + ") * scale)",
		replace: normalize,
	}
)

func normalize(m *match) *graph.Value {
	x, rank := m.value("x"), m.leastRank
	eps, ok := m.scalar("eps")
	axes, isMean := axesOfMean(m.node("variance"))
	if !ok || !isMean || !(eps >= 0) || x.Type != tensor.Float32 && !x.Type.IsHalf() {
		return nil
	}
	isCentered := m.value("mean") != nil
	if isCentered {
		for _, name := range []string{"mean", "inner"} {
			if own, isMean := axesOfMean(m.node(name)); !isMean || !slices.Equal(own, axes) {
				return nil
			}
		}
	}
	if max(rank, m.leastRank) == 1 { // x has an axis anyway.
		m.leastRank = 0
	}
	attributes := graph.Attributes{"epsilon": float32(eps), "axes": axes, "spatial": flag(axes == nil), "centered": flag(isCentered)}
	return m.Op("hilo.Normalize", x, m.value("gain"), m.value("bias"), attributes)
}

func flag(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

// axesOfMean is keptAxes, but gives nil for a pool.
func axesOfMean(n *graph.Node) (axes []int64, ok bool) {
	if n.Op == "GlobalAveragePool" {
		return nil, true
	}
	return keptAxes(n)
}

// keptAxes returns a reduction's, in order. It reports false unless they are listed, known and kept.
func keptAxes(n *graph.Node) (axes []int64, ok bool) {
	axes = attribute[[]int64](n, "axes", nil)
	if len(n.Inputs) > 1 && n.Inputs[1] != nil {
		c := n.Inputs[1].Constant
		if c == nil || c.Type != tensor.Int64 || c.Len() > tensor.MaxRank {
			return nil, false
		}
		axes = tensor.Data[int64](load(c))
	}
	return slices.Sorted(slices.Values(axes)), len(axes) > 0 && attribute[int64](n, "keepdims", 1) != 0
}

const aNorm = "norm:hilo.Normalize(x, gain?, bias?)"

var (
	takeInGain = rule{name: "gain of a norm", pattern: aNorm + " * factor", replace: func(m *match) *graph.Value {
		if m.value("gain") != nil || m.value("bias") != nil {
			return nil
		}
		return m.Op("hilo.Normalize", m.value("x"), m.value("factor"), m.node("norm").Attributes)
	}}
	takeInBias = rule{name: "bias of a norm", pattern: aNorm + " + term", replace: func(m *match) *graph.Value {
		if m.value("bias") != nil {
			return nil
		}
		return m.Op("hilo.Normalize", m.value("x"), m.value("gain"), m.value("term"), m.node("norm").Attributes)
	}}
)

// torch writes a group norm as an instance norm, between reshapes that would undo a channels-last layout.
const groupNorm = "Reshape(norm:InstanceNormalization(Reshape(x, groupedShape), ones, zeros), shape)"

var (
	findGroupNormWithGain = rule{name: "group norm with a gain", pattern: groupNorm + " * gain + bias", replace: normalizeGroups}
	findGroupNorm         = rule{name: "group norm", pattern: groupNorm, replace: normalizeGroups}
)

func normalizeGroups(m *match) *graph.Value {
	ones, zeros := m.constant("ones"), m.constant("zeros")
	if !isVectorOf(ones, 1) || !isVectorOf(zeros, 0) || ones.Len() != zeros.Len() {
		return nil
	}
	attributes := graph.Attributes{"groups": int64(ones.Len()), "epsilon": attribute[float32](m.node("norm"), "epsilon", 1e-5)}
	return m.fuse("hilo.GroupNorm", m.value("x"), m.value("groupedShape"), m.value("shape"), m.value("gain"), m.value("bias"), attributes)
}

func isVectorOf(c *graph.Constant, value float64) bool {
	if c == nil || len(c.Shape) != 1 || c.Len() == 0 || c.Size() > smallConstant {
		return false
	}
	return !slices.ContainsFunc(load(c).Floats(), func(element float64) bool { return element != value })
}

// splitSkipNorm undoes a fusion of ONNX Runtime's, since the product before it can take in the bias and the skip.
var splitSkipNorm = rule{
	name: "skip and norm",
	pattern: "com.microsoft.SkipLayerNormalization(x, skip, gain, shift?, bias?)" +
		" | com.microsoft.SkipSimplifiedLayerNormalization(x, skip, gain, bias?)",
	replace: func(m *match) *graph.Value {
		sum := m.value("x")
		if sum.Type != tensor.Float32 { // Each sum of halves would be rounded.
			return nil
		}
		if m.value("bias") != nil {
			sum = m.Op("Add", sum, m.value("bias"))
		}
		attributes := graph.Attributes{
			"epsilon": attribute[float32](m.root, "epsilon", 1e-12), "axes": []int64{-1},
			"centered": flag(m.root.Op == "SkipLayerNormalization"),
		}
		return m.Op("hilo.Normalize", m.Op("Add", sum, m.value("skip")), m.value("gain"), m.value("shift"), attributes)
	},
}

// activateNorm comes after the convolutions have taken in what batch norms they can.
var activateNorm = rule{
	name:    "activation of a norm",
	pattern: anActivationOf("norm:(hilo.Normalize(...) | hilo.GroupNorm(...) | BatchNormalization(...))"),
	replace: func(m *match) *graph.Value {
		norm := m.node("norm")
		activation, ok := activationOf(m.root)
		if !ok || norm.Attributes["activation"] != nil {
			return nil
		}
		op, attributes := norm.Op, maps.Clone(norm.Attributes)
		if op == "BatchNormalization" {
			if len(norm.Outputs) > 1 || attribute[int64](norm, "training_mode", 0) != 0 || attribute[int64](norm, "spatial", 1) == 0 {
				return nil
			}
			op, attributes = "BatchNorm", graph.Attributes{"epsilon": attribute[float32](norm, "epsilon", 1e-5)}
		}
		attributes["activation"] = activation
		arguments := []any{attributes}
		for _, v := range norm.Inputs {
			arguments = append(arguments, v)
		}
		if norm.Fallback != nil {
			return m.fuse("hilo."+op, arguments...)
		}
		return m.Op("hilo."+op, arguments...)
	},
}

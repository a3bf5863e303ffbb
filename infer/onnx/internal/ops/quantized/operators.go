// Package quantized has the operators on linearly quantized tensors. Products and convolutions of bytes are exact.
// The others expand to their operator on floats, between a DequantizeLinear and a QuantizeLinear.
package quantized

import (
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/graph"
)

const (
	layerSignature  = "x w x_scale? w_scale? x_zero_point? w_zero_point? bias? residual? -> y"
	binarySignature = "A A_scale A_zero_point? B B_scale B_zero_point? C_scale C_zero_point? -> C"
	unarySignature  = "X X_scale X_zero_point? Y_scale Y_zero_point? -> Y"
)

// Operators is this family's part of the table.
var Operators = slices.Concat(standard, inDomain(graph.Microsoft, microsoft), inDomain(graph.Fused, []engine.Operator{
	{Name: "LinearBytes", Signature: layerSignature, Build: product(scaledOperands)},
	{Name: "ConvBytes", Signature: layerSignature, Build: convolution(scaledOperands)},
	{Name: "GatherBlocks", Signature: "data indices scales zero_points? -> output", Build: gatherBlocks},
	{Name: "MoveAxis", Signature: "x -> y", Build: moveAxis},
}))

var standard = []engine.Operator{
	{Name: "QuantizeLinear", Since: 10, Signature: "x y_scale y_zero_point? -> y", Build: quantizeLinear},
	{Name: "DequantizeLinear", Since: 10, Signature: "x x_scale x_zero_point? -> y", Build: dequantizeLinear},
	{Name: "DynamicQuantizeLinear", Since: 11, Signature: "x -> y y_scale y_zero_point", Build: dynamicQuantize},
	{Name: "DequantizePacked", Since: 29, Signature: "x -> y", Build: dequantizePacked},
	{Name: "MatMulInteger", Since: 10, Signature: "A B a_zero_point? b_zero_point? -> Y", Build: product(integerOperands)},
	{Name: "ConvInteger", Since: 10, Signature: "x w x_zero_point? w_zero_point? -> y", Build: convolution(integerOperands)},
	{
		Name: "QLinearMatMul", Since: 10, Expand: qLinearMatMul,
		Signature: "a a_scale a_zero_point b b_scale b_zero_point y_scale y_zero_point -> y",
	},
	{
		Name: "QLinearConv", Since: 10, Expand: qLinearConv,
		Signature: "x x_scale x_zero_point w w_scale w_zero_point y_scale y_zero_point B? -> y",
	},
}

var microsoft = []engine.Operator{
	{Name: "QuantizeLinear", Signature: "x y_scale y_zero_point? -> y", Build: quantizeLinear},
	{Name: "DequantizeLinear", Signature: "x x_scale x_zero_point? -> y", Build: dequantizeLinear},
	{Name: "MatMulNBits", Signature: "A B scales zero_points? g_idx? bias? -> Y", Build: matMulNBits},
	{Name: "MatMulBnb4", Signature: "A B absmax -> Y", Build: matMulBnb4},
	{Name: "GatherBlockQuantized", Signature: "data indices scales zero_points? -> output", Expand: gatherBlockQuantized},
	{Name: "MatMulIntegerToFloat", Signature: "A B a_scale b_scale a_zero_point? b_zero_point? bias? -> Y", Expand: integerToFloat},
	{Name: "DynamicQuantizeMatMul", Signature: "A B b_scale b_zero_point? bias? -> Y", Expand: dynamicMatMul},
	{Name: "QGemm", Signature: "A a_scale a_zero_point B b_scale b_zero_point C? y_scale? y_zero_point? -> Y", Expand: qGemm},
	{Name: "QLinearAdd", Signature: binarySignature, Expand: inFloats("Add", 2)},
	{Name: "QLinearMul", Signature: binarySignature, Expand: inFloats("Mul", 2)},
	{Name: "QLinearSigmoid", Signature: unarySignature, Expand: inFloats("Sigmoid", 1)},
	{Name: "QLinearLeakyRelu", Signature: unarySignature, Expand: inFloats("LeakyRelu", 1, "alpha")},
	{Name: "QLinearSoftmax", Signature: unarySignature, Expand: qLinearSoftmax},
	{Name: "QLinearGlobalAveragePool", Signature: unarySignature, Expand: pooled("GlobalAveragePool")},
	{
		Name: "QLinearAveragePool", Signature: unarySignature,
		Expand: pooled("AveragePool", "auto_pad", "ceil_mode", "count_include_pad", "kernel_shape", "pads", "strides"),
	},
	{Name: "QLinearConcat", Signature: "Y_scale Y_zero_point inputs... -> Y", Expand: qLinearConcat},
	{
		Name: "QLinearWhere", Expand: qLinearWhere,
		Signature: "condition X x_scale x_zero_point Y y_scale y_zero_point z_scale z_zero_point -> Z",
	},
	{
		Name: "DynamicQuantizeLSTM", Expand: dynamicLSTM,
		Signature: "X W R B? sequence_lens? initial_h? initial_c? P? W_scale W_zero_point R_scale R_zero_point -> Y? Y_h? Y_c?",
	},
}

func inDomain(domain string, operators []engine.Operator) []engine.Operator {
	for i := range operators {
		operators[i].Domain, operators[i].Since = domain, 1
	}
	return operators
}

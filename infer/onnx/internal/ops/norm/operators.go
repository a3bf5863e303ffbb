// Package norm has the operators that scale elements by a measure of their neighbours: softmax, the norms, and the losses.
package norm

import (
	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/graph"
)

// Operators is this family's part of the table.
var Operators = []engine.Operator{
	{Name: "Softmax", Since: 1, Signature: "input -> output", Build: alongAxis(softmax)},
	{Name: "LogSoftmax", Since: 1, Signature: "input -> output", Build: alongAxis(logSoftmax)},
	{Name: "Hardmax", Since: 1, Signature: "input -> output", Build: alongAxis(hardmax)},
	{Name: "LpNormalization", Since: 1, Signature: "input -> output", Build: lpNormalization},
	// ONNX Runtime's optimizer writes these two in the default domain, whatever the opset.
	{Name: "LayerNormalization", Since: 1, Signature: "X Scale B? -> Y Mean? InvStdDev?", Build: layerNormalization},
	{Name: "SimplifiedLayerNormalization", Since: 1, Signature: "X scale -> Y inv_std_var?", Build: rmsNormalization},
	{Name: "RMSNormalization", Since: 23, Signature: "X scale -> Y", Build: rmsNormalization},
	{Name: "MeanVarianceNormalization", Since: 9, Signature: "X -> Y", Build: meanVarianceNormalization},
	{
		Name: "BatchNormalization", Since: 7, Until: 13, Build: batchNormalization,
		Signature: batchInputs + "mean? var? saved_mean? saved_var?",
	},
	{Name: "BatchNormalization", Since: 14, Signature: batchInputs + "running_mean? running_var?", Build: batchNormalization},
	{Name: "InstanceNormalization", Since: 6, Signature: "input scale B -> output", Build: instanceNormalization},
	{Name: "GroupNormalization", Since: 18, Signature: "X scale bias -> Y", Build: groupNormalization},
	{Name: "NegativeLogLikelihoodLoss", Since: 12, Signature: "input target weight? -> loss", Build: negativeLogLikelihoodLoss},
	{Name: "SoftmaxCrossEntropyLoss", Since: 12, Signature: "scores labels weights? -> output log_prob?", Build: softmaxCrossEntropyLoss},

	{
		Domain: graph.Microsoft, Name: "SkipLayerNormalization", Since: 1, Build: skipNormalization(true),
		Signature: "input skip gamma beta? bias? -> output mean? inv_std_var? input_skip_bias_sum?",
	},
	{
		Domain: graph.Microsoft, Name: "SkipSimplifiedLayerNormalization", Since: 1, Build: skipNormalization(false),
		Signature: "input skip gamma bias? -> output mean? inv_std_var? input_skip_bias_sum?",
	},
	{
		Domain: graph.Microsoft, Name: "QEmbedLayerNormalization", Since: 1, Build: qEmbedLayerNormalization,
		Signature: "input_ids segment_ids? words positions segments? gamma beta mask? words_scale positions_scale segments_scale? " +
			"gamma_scale beta_scale words_zero_point positions_zero_point segments_zero_point? gamma_zero_point beta_zero_point " +
			"-> layernorm_out mask_index_out",
	},
	{
		Domain: graph.Microsoft, Name: "EmbedLayerNormalization", Since: 1, Build: embedLayerNormalization,
		Signature: "input_ids segment_ids? word_embedding position_embedding segment_embedding? gamma beta mask? position_ids?" +
			" -> output mask_index? embedding_sum?",
	},
	{Domain: graph.Microsoft, Name: "GroupNorm", Since: 1, Signature: "X gamma beta -> Y", Build: microsoftGroupNorm},
	{Domain: graph.Microsoft, Name: "SkipGroupNorm", Since: 1, Signature: "X gamma beta skip bias? -> Y S?", Build: microsoftGroupNorm},

	{Domain: graph.Fused, Name: "Normalize", Since: 1, Signature: "x gain? bias? -> y", Build: fusedNormalize},
	{Domain: graph.Fused, Name: "GroupNorm", Since: 1, Signature: "x groupedShape shape gain? bias? -> y", Build: fusedGroupNorm},
	{Domain: graph.Fused, Name: "BatchNorm", Since: 1, Signature: batchInputs, Build: fusedBatchNorm},
}

const batchInputs = "X scale B mean var -> Y "

// Package signal has the Fourier transforms, and the windows and filters that go with them.
package signal

import "github.com/hilo/hilo/infer/onnx/internal/engine"

// Operators is this family's part of the table.
var Operators = []engine.Operator{
	{Name: "DFT", Since: 17, Until: 19, Signature: "input dft_length? -> output", Build: dft},
	{Name: "DFT", Since: 20, Signature: "input dft_length? axis? -> output", Build: dft},
	{Name: "STFT", Since: 17, Signature: "signal frame_step window? frame_length? -> output", Build: stft},
	{Name: "HannWindow", Since: 17, Signature: "size -> output", Build: hannWindow},
	{Name: "HammingWindow", Since: 17, Signature: "size -> output", Build: hammingWindow},
	{Name: "BlackmanWindow", Since: 17, Signature: "size -> output", Build: blackmanWindow},
	{
		Name: "MelWeightMatrix", Since: 17, Build: melWeightMatrix,
		Signature: "num_mel_bins dft_length sample_rate lower_edge_hertz upper_edge_hertz -> output",
	},
}

package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hilo/hilo/examples/internal/modeltest"
	"github.com/hilo/hilo/examples/internal/safetensors"
	"github.com/hilo/hilo/quant"
)

// The wanted logits are those of transformers in float32.
func TestOtherArchitecturesMatchTransformers(t *testing.T) {
	const llama3 = `{"rope_type": "llama3", "factor": 8, "low_freq_factor": 1, "high_freq_factor": 4, "original_max_position_embeddings": 32}`
	for _, c := range []struct {
		old, new string
		more     map[string]int64 // in each layer's attention
		want     []float32
	}{
		{`"rope_scaling": null`, `"rope_scaling": ` + llama3, nil, []float32{1.69194, -1.90635, -1.69475, 0.01024}},
		{`"rope_scaling": null`, `"rope_parameters": {"type": "linear", "factor": 4}`, nil, []float32{1.15543, -1.75883, -1.01668, 0.66862}},
		{`"llama"`, `"qwen2"`, map[string]int64{"q_proj.bias": 80, "k_proj.bias": 40, "v_proj.bias": 40}, []float32{0.95801, -1.51247, 0.09688, 0.73708}},
		{`"llama"`, `"qwen3"`, map[string]int64{"q_norm.weight": 20, "k_norm.weight": 20}, []float32{1.05722, -0.62096, -1.81604, 1.19995}},
	} {
		tensors := tinyTensors(safetensors.BF16)
		for name, size := range c.more {
			for layer := range 2 {
				tensors = append(tensors, modeltest.Random(fmt.Sprintf("model.layers.%d.self_attn.%s", layer, name), safetensors.BF16, size))
			}
		}
		folder := modeltest.Folder(t, map[string]string{"config.json": strings.Replace(tinyConfig, c.old, c.new, 1)}, tensors)
		modeltest.Near(t, logitsOf(load(t, folder))[:len(c.want)], c.want, 1e-4)
		if c.more != nil {
			modeltest.Near(t, logitsOf(load(t, qwenGGUF(t, strings.Trim(c.new, `"`), tensors)))[:len(c.want)], c.want, 1e-4)
		}
	}
}

func storedAsFloats(name string, values []float32, shape ...int64) modeltest.GGUFTensor {
	data := make([]byte, 4*len(values))
	safetensors.Encode(data, values, safetensors.F32)
	return modeltest.GGUFTensor{Name: name, Shape: shape, Data: data}
}

// qwenGGUF keeps the order of the rows, as llama.cpp does for these architectures.
func qwenGGUF(t *testing.T, architecture string, tensors []safetensors.Tensor) string {
	g := modeltest.GGUF{Settings: map[string]any{}}
	for key, value := range tinyGGUF(t, tinySizes, all(quant.F32)).Settings {
		g.Settings[strings.Replace(key, "llama", architecture, 1)] = value
	}
	g.Settings["general.architecture"] = architecture
	for _, tensor := range tensors {
		g.Tensors = append(g.Tensors, storedAsFloats(ggufNames.Replace(tensor.Name), floatsOf(t, tensor), tensor.Shape...))
	}
	return save(t, g)
}

func TestGGUFScalesRoPEBothWays(t *testing.T) {
	want := logitsOf(load(t, tinyFolder(t, `"rope_scaling": null`, `"rope_scaling": {"type": "linear", "factor": 4}`)))
	bySetting, byTensor := tinyGGUF(t, tinySizes, all(quant.F32)), tinyGGUF(t, tinySizes, all(quant.F32))
	bySetting.Settings["llama.rope.scaling.factor"] = float32(4)
	byTensor.Tensors = append(byTensor.Tensors, storedAsFloats(ggufDivisors, slices.Repeat([]float32{4}, 10), 10))
	for _, g := range []modeltest.GGUF{bySetting, byTensor} {
		modeltest.Near(t, logitsOf(load(t, save(t, g))), want, 1e-5)
	}
}

func TestTheCacheGrows(t *testing.T) {
	m := loadTiny(t, safetensors.BF16)
	d := newDecoder[float32](m, nil, 2)
	var got []float32
	for batch := range slices.Chunk(someTokens(19), 2) {
		got = d.feed(batch)
	}
	modeltest.Near(t, got, logitsOf(m), 0)
}

func TestRepetitionPenalty(t *testing.T) {
	p := newPenalty(2, 4, []int{0, 0})
	p.note(2)
	modeltest.Near(t, p.apply([]float32{3, 3, -3, -3}), []float32{1.5, 3, -6, -3}, 0)
}

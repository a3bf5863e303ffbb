package infer

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hilo/hilo/infer/internal/settings"
)

// An architecture is what sets a family of decoders apart. Only loadBlock is required.
type architecture struct {
	keys      settings.Known  // its own keys of config.json
	afterKeys func() error    // works out what follows from those
	readGGUF  func(*ggufKeys) // reads its own settings from a GGUF file, after the common ones
	ggufNames []string        // pairs of transformers' and llama.cpp's names, which win over commonGGUFNames
	loadBlock func(layerFile) decoderBlock
}

// A describer sets a config's defaults to those of transformers, and returns an architecture that fills in that config.
type describer func(*decoderConfig) architecture

// The architectures, by the model_type of config.json and by the general.architecture of a GGUF file.
var (
	decoders = map[string]describer{
		"llama": llama, "mistral": mistral, "qwen2": qwen2, "qwen3": qwen3, "qwen3_moe": qwen3MoE,
		"granite": granite, "granitemoe": graniteMoE, "gemma3_text": gemma3, "qwen3_5_text": qwen35,
	}
	ggufDecoders = map[string]describer{
		"llama": llama, "qwen2": qwen2, "qwen3": qwen3, "qwen3moe": qwen3MoE,
		"granite": granite, "granitemoe": graniteMoE, "gemma3": gemma3, "qwen35": qwen35,
	}
)

// textModels has the model_type of the decoder within each model that also has a vision tower.
var textModels = map[string]string{"gemma3": "gemma3_text", "qwen3_5": "qwen3_5_text"}

func (c *decoderConfig) setArchitecture(known map[string]describer, name string) error {
	if describe := known[name]; describe != nil {
		c.epsilon, c.embeddingScale, c.residualScale, c.logitDivisor = 1e-6, 1, 1, 1
		c.positions.theta = 10000
		c.architecture = describe(c)
		return nil
	}
	advice := ""
	if strings.Contains(name, "bert") || name == "mpnet" {
		advice = "; this is an encoder, for OpenEmbedder or OpenReranker"
	}
	names := strings.Join(slices.Sorted(maps.Keys(known)), ", ")
	return fmt.Errorf("unsupported architecture %.100q: a Generator runs %s%s", name, names, advice)
}

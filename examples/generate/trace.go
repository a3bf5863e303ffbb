package main

import (
	"encoding/json"

	"github.com/hilo/hilo/examples/internal/safetensors"
)

// A trace records a run, for comparing it with another machine or another implementation.
type trace struct {
	prompt, generated []int
	logits            []float32 // a row for each generated token
	wantsPrompt       bool
	promptLogits      []float32 // a row for each of the prompt's, if wanted
}

// record does nothing on a nil trace.
func (t *trace) record(token int, logits []float32) {
	if t != nil {
		t.generated, t.logits = append(t.generated, token), append(t.logits, logits...)
	}
}

func (t *trace) save(path string) error {
	if t == nil {
		return nil
	}
	prompt, _ := json.Marshal(t.prompt) // integers cannot fail
	generated, _ := json.Marshal(t.generated)
	matrix := func(name string, logits []float32, rows int) safetensors.Tensor {
		return safetensors.NewTensor(name, safetensors.F32, logits, int64(rows), int64(len(logits)/rows))
	}
	tensors := []safetensors.Tensor{matrix("logits", t.logits, len(t.generated))}
	if t.wantsPrompt {
		tensors = append(tensors, matrix("prompt_logits", t.promptLogits, len(t.prompt)))
	}
	return safetensors.Save(path, map[string]string{"prompt": string(prompt), "generated": string(generated)}, tensors...)
}

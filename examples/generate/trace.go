package main

import (
	"context"
	"encoding/json"
	"os"

	"github.com/hilo/hilo/examples/internal/atomicfile"
	"github.com/hilo/hilo/infer"
	"github.com/hilo/hilo/infer/safetensors"
)

// A trace has a row of logits for each token, for comparing a run with another machine or another implementation.
type trace []float32

func (t *trace) record(_ []int, logits []float32) { *t = append(*t, logits...) }

func (t trace) tensor(name string, rows int) safetensors.Tensor {
	return safetensors.NewTensor(name, safetensors.F32, []float32(t), int64(rows), int64(len(t)/rows))
}

// retrace returns the logits after each of the tokens, by having the model say them one at a time.
func (s session) retrace(ctx context.Context, ids []int) (t trace, err error) {
	r := infer.Request{PromptIDs: ids[:1], MaxTokens: len(ids), IgnoreEnd: true}
	r.Logits = func(generated []int, logits []float32) {
		t.record(generated, logits)
		clear(logits)
		logits[ids[(len(generated)+1)%len(ids)]] = 1
	}
	for _, err := range s.Generate(ctx, r) {
		if err != nil {
			return nil, err
		}
	}
	return t, nil
}

func (s session) saveTrace(ctx context.Context, t trace, prompt, generated []int) error {
	tensors := []safetensors.Tensor{t.tensor("logits", len(generated))}
	if s.tracePrompt {
		ofPrompt, err := s.retrace(ctx, prompt)
		if err != nil {
			return err
		}
		tensors = append(tensors, ofPrompt.tensor("prompt_logits", len(prompt)))
	}
	promptIDs, _ := json.Marshal(prompt) // Integers can't fail.
	generatedIDs, _ := json.Marshal(generated)
	metadata := map[string]string{"prompt": string(promptIDs), "generated": string(generatedIDs)}
	return atomicfile.Write(s.trace, func(file *os.File) error { return safetensors.Write(file, metadata, tensors...) })
}

package infer

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"sync"
	"testing"

	"github.com/hilo/hilo/infer/internal/modeltest"
)

// Prompts and single tokens meet in these steps, and each has to find its own state.
func TestQwen35KeepsItsBitsInCompany(t *testing.T) {
	files := recordedGGUF(t, "qwen3_5_text")
	shared := openTiny(t, files, Options{})
	var requests []Request
	var alone [][]Token
	for i := range 6 {
		r := Request{PromptIDs: someIDs(1 + 30*i)[i:], MaxTokens: 20, IgnoreEnd: true}
		requests, alone = append(requests, r), append(alone, tokensFor(t, openTiny(t, files, Options{}), r))
	}
	var running sync.WaitGroup
	for i, r := range requests {
		running.Go(func() {
			got, err := collect(t, shared, r)
			if err != nil || !slices.Equal(got, alone[i]) {
				t.Errorf("request %d gave %v and %v, but alone %v", i, got, err, alone[i])
			}
		})
	}
	running.Wait()
}

// A slow head still has a decay where exp(alpha) overflows.
func TestDeltaNetDecaysAtAnyAlpha(t *testing.T) {
	alphas := []float32{-200, -15, 0, 15, 21, 200}
	heads := len(alphas)
	w := &deltaNet{deltaNetConfig: deltaNetConfig{valueHeads: heads}}
	w.stepBias, w.rates = slices.Repeat([]float32{0.5}, heads), slices.Repeat([]float32{-0.0078125}, heads)
	s := new(step)
	decays := w.columns(s.wide.view(1, 3*heads)).betaAlpha.Row(0)[heads:]
	copy(decays, alphas)
	w.computeGates(s, 0)
	var want []float32
	for _, alpha := range alphas {
		want = append(want, float32(math.Exp(-0.0078125*math.Log1p(math.Exp(float64(alpha)+0.5)))))
	}
	modeltest.Near(t, decays, want, 2e-7)
}

func TestQwen35RefusesImpossibleSettings(t *testing.T) {
	for want, changes := range map[string]object{
		"linear_num_key_heads of 0":      {"linear_num_key_heads": 0},
		"no multiple of the 4 key heads": {"linear_num_key_heads": 4},
		"limits are 256 of 512 x 512":    {"linear_value_head_dim": 1 << 20},
		"has the shape [38 1 4]":         {"linear_conv_kernel_dim": 2},
		"interval between layers":        {"full_attention_interval": 0},
		"attn_output_gate":               {"attn_output_gate": false},
		"output_gate_type":               {"output_gate_type": "sigmoid"},
		"partial_rotary_factor of 2":     {"rope_parameters": object{"partial_rotary_factor": 2}},
		"can't turn 3 of a head's 16":    {"rope_parameters": nil, "partial_rotary_factor": 0.2},
		"sliding_attention":              {"layer_types": []string{linearAttention, slidingAttention, linearAttention}},
	} {
		wantRefusal(t, recordedFolder(t, "qwen3_5_text", changes), Options{}, want)
	}
	for _, c := range []struct {
		model, key string
		value      uint32
		want       string
	}{
		{"qwen3_5", "nextn_predict_layers", 6, "nextn_predict_layers is 6, of 5 layers"},
		{"qwen3_5", "nextn_predict_layers", 0, `no tensor "blk.4.attn_qkv.weight"`},
		{"qwen3_5", "full_attention_interval", 2, `"blk.1.attn_qkv.weight" has the shape [38 16]`},
		{"qwen3_5", "ssm.time_step_rank", 0, "of 0"},
		{"qwen3_5", "ssm.inner_size", 19, "no multiple of the 6 value heads"},
		{"qwen3_5", "rope.dimension_count", 18, "can't turn 18"},
		{"qwen3_5_text", "block_count", 4, "lists 3 layers, and the file has 4"},
	} {
		files := recordedGGUF(t, c.model)
		_, typeAndValue, _ := bytes.Cut(files["tiny"].Data, []byte("qwen35."+c.key))
		binary.LittleEndian.PutUint32(typeAndValue[4:], c.value)
		wantRefusal(t, files, Options{}, c.want)
	}
}

package infer_test

import (
	"bytes"
	"io"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/hilo/hilo/infer"
	"github.com/hilo/hilo/infer/gguf"
	"github.com/hilo/hilo/infer/internal/modeltest"
	"github.com/hilo/hilo/nn"
)

// modernBERTFile returns the tiny model as llama.cpp's converter wrote it, with changes to its settings. A nil removes one.
func modernBERTFile(t *testing.T, changes map[string]any) modeltest.GGUF {
	data, err := os.ReadFile(encoderData + "modernbert.gguf")
	modeltest.Must(t, err)
	file, err := gguf.Read(bytes.NewReader(data), int64(len(data)))
	modeltest.Must(t, err)
	changed := modeltest.GGUF{Settings: file.Metadata}
	for key, value := range changes {
		changed.Settings["modern-bert."+key] = value
	}
	maps.DeleteFunc(changed.Settings, func(_ string, value any) bool { return value == nil })
	for _, tensor := range file.Tensors {
		content, err := io.ReadAll(tensor.Data)
		modeltest.Must(t, err)
		copied := modeltest.GGUFTensor{Name: tensor.Name, Format: tensor.Format, Shape: tensor.Shape, Data: content}
		changed.Tensors = append(changed.Tensors, copied)
	}
	return changed
}

// asEncoder puts a GGUF file in the place of the folder.
func asEncoder(file modeltest.GGUF) tinyEncoder { return tinyEncoder{"model": {Data: file.Bytes()}} }

func TestModernBERTFromGGUFHasTheFoldersBits(t *testing.T) {
	texts := append(encoderTexts(4, 60), "", "a </s> é")
	for _, c := range []struct {
		changes         map[string]any
		config, pooling string
	}{
		{nil, `{}`, "cls"},
		{map[string]any{"pooling_type": uint32(3), "classifier.pooling_type": nil}, `{}`, "lasttoken"},
		{
			map[string]any{
				"pooling_type": uint32(1), "classifier.pooling_type": uint32(2), "attention.sliding_window_pattern": uint32(2),
				"hidden_activation": "silu", "classifier.activation": "relu", "attention.layer_norm_epsilon": float32(1),
			},
			`{"classifier_pooling": "cls", "layer_types": null, "global_attn_every_n_layers": 2,
				"hidden_activation": "silu", "classifier_activation": "relu"}`,
			"mean",
		},
	} {
		file, o := asEncoder(modernBERTFile(t, c.changes)), infer.Options{}
		folder := tinyReranker(t, "modernbert").setting(t, "config.json", c.config)
		got, err := file.reranker(t, o).Score(t.Context(), "blue sky", texts)
		modeltest.Must(t, err)
		want, err := folder.reranker(t, o).Score(t.Context(), "blue sky", texts)
		modeltest.Must(t, err)
		modeltest.Near(t, got, want, 0)

		folder.with("modules.json", encoderModules+"]").with("pool/config.json", `{"pooling_mode": "`+c.pooling+`"}`)
		vectors := embedAll(t, file.embedder(t, o), texts...)
		for i, vector := range embedAll(t, folder.embedder(t, o), texts...) {
			nn.Normalize(vector, vector)
			modeltest.Near(t, vectors[i], vector, 0)
		}
	}
}

func TestEncoderFilesAreRefusedByName(t *testing.T) {
	for want, changes := range map[string]map[string]any{
		"modern-bert.decision.block_count": {"decision.block_count": uint32(2)},
		"attention.causal of true":         {"attention.causal": true},
		"rope.scaling.type of yarn":        {"rope.scaling.type": "yarn"},
		"block_count is missing":           {"block_count": nil},
		"num_attention_heads of 0":         {"attention.head_count": uint32(0)},
		`no tensor "layers.4.`:             {"block_count": uint32(5)},
		"open it with OpenReranker":        {"pooling_type": nil},
	} {
		encoderFails(t, asEncoder(modernBERTFile(t, changes)).embedderError(t), want)
	}

	file := modernBERTFile(t, map[string]any{"pooling_type": nil})
	file.Tensors = slices.DeleteFunc(file.Tensors, func(t modeltest.GGUFTensor) bool { return strings.HasPrefix(t.Name, "cls") })
	encoderFails(t, asEncoder(file).rerankerError(t), "open it with OpenEmbedder")
	warnings := ""
	asEncoder(file).embedder(t, infer.Options{Warn: func(message string) { warnings += message }})
	if !strings.Contains(warnings, "names no pooling") {
		t.Errorf("got the warnings %q", warnings)
	}
	file.Settings["general.architecture"] = "nomic-bert"
	encoderFails(t, asEncoder(file).embedderError(t), `unsupported architecture "nomic-bert"`)
}

func TestModernBERTReadsALongTextInBoundedMemory(t *testing.T) {
	tokens := 8192
	if testing.Short() {
		tokens = 1100
	}
	files := tinyEmbedder(t, "modernbert").setting(t, "config.json", `{"max_position_embeddings": 8192}`)
	files = files.with("sentence_bert_config.json", `{"max_seq_length": 8192}`)
	pool := nn.NewPool(1) // A helper's scratch memory would depend on which tasks it happens to get.
	t.Cleanup(pool.Close)
	first, second := files.embedder(t, infer.Options{Pool: pool}), files.embedder(t, infer.Options{Pool: pool})
	long, before := strings.Repeat(" sky", tokens-2), embedAll(t, second, "red sky")[0]
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // which empties each sync.Pool
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}

	const activations = 4 * 5 * 32 // the bytes of a token's; its scores for one head would take 32 KiB
	var vectors [][]float32
	if used := modeltest.Allocated(func() { vectors = embedAll(t, first, "red sky", long) }); used > 3*activations*tokens+4<<20 {
		t.Errorf("it allocated %d bytes for each token", used/tokens)
	}
	// The kernels keep their scratch memory, and have it by now. What the second model adds is its own.
	embedAll(t, first, "red sky")
	idle := heap()
	embedAll(t, second, "red sky", long)
	after := embedAll(t, second, "red sky")[0]
	if kept := heap() - idle; kept > activations*tokens/2 {
		t.Errorf("it keeps %d bytes for each token", kept/tokens)
	}
	if !slices.Equal(vectors[0], before) || !slices.Equal(after, before) {
		t.Error("a long text changes a short one's vector")
	}
}

package settings

import (
	"math"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/hilo/hilo/infer/gguf"
	"github.com/hilo/hilo/infer/hub"
	"github.com/hilo/hilo/infer/internal/modeltest"
)

type config struct {
	width, length int
	theta         float64
	stops         List[int]
}

func (c *config) known() Known {
	return Known{
		"hidden_size": &c.width, "max_seq_length": &c.length, "eos_token_id": &c.stops,
		"hidden_act": Only{`"silu"`, `"swish"`}, "rope_parameters": Known{"rope_theta": &c.theta},
	}.With(Model())
}

const sample = `{"hidden_size": 8, "max_seq_length": 9, "eos_token_id": [1, null, 2], "hidden_act": "swish", "num_beams": 1.0,
	"rope_parameters": {"rope_theta": 1e4}, "novelty": null, "pruned_heads": { }}`

func TestDecode(t *testing.T) {
	var c config
	modeltest.Must(t, c.known().Decode([]byte(sample)))
	if c.width != 8 || c.length != 9 || c.theta != 1e4 || !slices.Equal(c.stops, List[int]{1, 2}) {
		t.Errorf("got %+v", c)
	}
	modeltest.Must(t, c.known().Decode([]byte(`{"eos_token_id": 7, "hidden_size": null}`)))
	if c.width != 8 || !slices.Equal(c.stops, List[int]{7}) {
		t.Errorf("got %+v", c)
	}
}

func TestHarmlessKeysLoad(t *testing.T) {
	for key := range strings.FieldsSeq(`max_sequence_length use_flash_attention_2 organization _name_or_path transformers_version
		author License model_description source_url base_model unsloth_fixed attention_dropout embd_pdrop gradient_checkpointing
		train_batch_size learning_rate trust_remote_code flash_attn seq_length padding_side pretraining_tp temperature`) {
		if err := new(config).known().Decode([]byte(`{"` + key + `": "anything"}`)); err != nil {
			t.Error(err)
		}
	}
}

func TestOthersAreRefusedByName(t *testing.T) {
	for key := range strings.FieldsSeq(`attn_logit_softcapping embedding_multiplier sliding_window attention_chunk_size alibi clip_qkv
		num_local_experts norm_type rope_scaling use_qk_norm Hidden_Size update_gate constraints sequence_bias forced_eos_token_id`) {
		modeltest.Refused(t, new(config).known().Decode([]byte(`{"`+key+`": 2}`)), "unknown setting "+key+", of 2")
	}
	for content, want := range map[string]string{
		`{"hidden_act": "gelu"}`:               `hidden_act, of "gelu"; only "silu" or "swish"`,
		`{"quantization_config": {"bits": 4}}`: `unsupported setting quantization_config, of {"bits": 4}`,
		`{"auto_map": {"AutoModel": "my.M"}}`:  "auto_map",
		`{"num_beams": 4}`:                     "num_beams",
		`{"hidden_size": "8"}`:                 `hidden_size can't be "8"`,
		`{"hidden_size": 8.5}`:                 "hidden_size can't be 8.5; write a whole number",
		`{"eos_token_id": ["</s>"]}`:           "eos_token_id",
		`{"rope_parameters": {"beta": 1}}`:     "rope_parameters.beta",
		`{"rope_parameters": 1}`:               "rope_parameters should be an object",
		`null`:                                 "should be an object",
		`[]`:                                   "should be an object",
	} {
		modeltest.Refused(t, new(config).known().Decode([]byte(content)), want)
	}
}

func TestLargeValuesCostLittle(t *testing.T) {
	list := "[" + strings.Repeat("0, ", 1<<20) + "0]"
	data := []byte(`{"hidden_act": ` + list + `, "` + strings.Repeat("k", 1<<20) + `": ` + list + "}")
	var err error
	if used := modeltest.Allocated(func() { err = new(config).known().Decode(data) }); used > 2*len(data) {
		t.Errorf("%d bytes took %d", len(data), used)
	}
	if err == nil || len(err.Error()) > 1000 {
		t.Errorf("got %.1000v", err)
	}
}

func TestMutations(t *testing.T) {
	var c config
	modeltest.Fuzz(t, 5000, []byte(sample), modeltest.JSONPieces, c.known().Decode)
}

func TestModelType(t *testing.T) {
	read := func(name, content string) (string, error) {
		files, err := hub.Open(".", hub.Options{FS: fstest.MapFS{name: {Data: []byte(content)}}})
		modeltest.Must(t, err)
		return ModelType(t.Context(), files)
	}
	if got, err := read("config.json", `{"model_type": "bert", "novelty": 1}`); got != "bert" {
		t.Error(got, err)
	}
	_, err := read("config.json", "{}")
	modeltest.Refused(t, err, "has no model_type")
	_, err = read("model.gguf", "")
	modeltest.Refused(t, err, "has no config.json", "name the file itself")
}

func TestCheckSizes(t *testing.T) {
	modeltest.Must(t, CheckSizes(map[string]int{"least": 1, "most": LargestSize}))
	modeltest.Refused(t, CheckSizes(map[string]int{"fine": 1, "heads": 0}), "heads of 0")
	modeltest.Refused(t, CheckSizes(map[string]int{"width": LargestSize + 1}), "width of 16777217")
}

func TestGGUF(t *testing.T) {
	file := &gguf.File{Name: "m.gguf", Metadata: map[string]any{
		"a.small": uint8(3), "a.huge": uint64(math.MaxUint64), "a.float": float32(0.5), "a.list": []string{" x"}, "a.spare": true, "b": "",
	}}
	g := FromGGUF(file)
	if Need[int64](g, "a.small") != 3 || Get[int64](g, "a.huge", 0) != math.MaxInt64 || Get(g, "a.float", 1.0) != 0.5 ||
		Get(g, "absent", "fallback") != "fallback" || g.Strings("a.list")[0] != " x" {
		t.Error("a value is wrong")
	}
	if unasked := g.Unasked("a."); g.Err() != nil || !slices.Equal(unasked, []string{"a.spare"}) {
		t.Error(unasked, g.Err())
	}
	for want, ask := range map[string]func(*GGUF){
		"m.gguf: the setting absent is missing":                func(g *GGUF) { Need[bool](g, "absent") },
		"a.float is a float, but should be an integer":         func(g *GGUF) { Get[int64](g, "a.float", 0) },
		"list of string values, but should be a list of int32": func(g *GGUF) { g.Int32s("a.list") },
		"b is a text, but should be a list of float32 values":  func(g *GGUF) { g.Float32s("b") },
	} {
		g := FromGGUF(file)
		ask(g)
		Need[string](g, "later")
		modeltest.Refused(t, g.Err(), want)
	}
}

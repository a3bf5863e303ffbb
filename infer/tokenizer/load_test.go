package tokenizer

import (
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/text/encoding/unicode"

	"github.com/hilo/hilo/infer/hub"
	"github.com/hilo/hilo/infer/internal/modeltest"
)

// folder has a tiny tokenizer.json, a tokenizer_config.json with those keys, and more files as pairs of name and text.
func folder(t *testing.T, model, rest, config string, more ...string) fstest.MapFS {
	files := fstest.MapFS{
		"tokenizer.json":        {Data: recorded(t).file(t, model, object{"added_tokens": nil}, keys(t, rest))},
		"tokenizer_config.json": {Data: []byte("{" + config + "}")},
	}
	for file := range slices.Chunk(more, 2) {
		files[file[0]] = &fstest.MapFile{Data: []byte(file[1])}
	}
	return files
}

func load(t testing.TB, files fs.FS, o Options) *Tokenizer {
	t.Helper()
	words, err := Load(files, o)
	modeltest.Must(t, err)
	return words
}

const bertClass = `"tokenizer_class": "BertTokenizerFast", "cls_token": "<s>", "sep_token": {"content": "</s>"}`

func TestSettingsBesideTheFile(t *testing.T) {
	const cased = `"normalizer": {"type": "BertNormalizer", "lowercase": false}, "pre_tokenizer": {"type": "BertPreTokenizer"}`
	for _, c := range []struct{ model, rest, config, text, want string }{
		{"wordpiece", cased, ``, "T", "T"},
		{"wordpiece", cased, `"do_lower_case": true`, "T", "t"},
		{"wordpiece", cased, `"do_lower_case": true, "tokenizer_class": "PreTrainedTokenizerFast"`, "T", "T"},
		{"wordpiece", cased, bertClass, "É", "<s>|e|</s>"},
		{"wordpiece", cased, bertClass + `, "strip_accents": false`, "É", "<s>|é|</s>"},
		{"bytes", asBytes, `"tokenizer_class": "RobertaTokenizer", "add_prefix_space": true`, "the</s>", "<s>|Ġthe|</s>|</s>"},
		{"bytes", asBytes, `"tokenizer_class": "GPT2Tokenizer", "add_prefix_space": true`, "the", "Ġthe"},
		{"unigram", asSigns, `"tokenizer_class": "XLMRobertaTokenizer"`, "the  the ", "<s>|▁the|▁the|</s>"},
		{"fallback", ``, `"tokenizer_class": "LlamaTokenizer"`, "the<s>the", "▁the|<s>|the"},
		{"fallback", ``, `"tokenizer_class": "LlamaTokenizer", "legacy": true`, "the<s>the", "▁the|<s>|▁the"},
		{"bytes", asBytes, `"added_tokens_decoder": {"9": {"content": "<x>", "rstrip": true}}`, "<x>  the", "<x>|the"},
		{"bytes", asBytes, `"image_token": "<x>", "additional_special_tokens": ["<y>"]`, "<x><y>", "<x>|<y>"},
		{"bytes", asBytes + `, "padding": {"strategy": {"Fixed": 9}}, "truncation": {"max_length": 1}`,
			`"padding": "max_length", "truncation": true, "max_sequence_length": 1, "organization": "x", "use_flash_attention_2": true`,
			"the the", "the|Ġthe"},
	} {
		words := load(t, folder(t, c.model, c.rest, c.config), Options{})
		if ids, _ := words.Encode(c.text); spellIDs(words, ids) != c.want {
			t.Errorf("%s: got %s, want %s", c.config, spellIDs(words, ids), c.want)
		}
	}
	lowered := load(t, folder(t, "wordpiece", cased, ``), Options{Lowercase: true})
	if got := spell(t, lowered, Part{Text: "É"}); got != "é" {
		t.Errorf("with Lowercase: got %s", got)
	}
}

func TestTokenTypesAreThoseThatTransformersPasses(t *testing.T) {
	for config, want := range map[string]int{
		``: 1, bertClass: 1,
		`"tokenizer_class": "PreTrainedTokenizerFast"`:                                          0,
		`"tokenizer_class": "PreTrainedTokenizerFast", "model_input_names": ["token_type_ids"]`: 1,
		bertClass + `, "model_input_names": ["input_ids"]`:                                      0,
	} {
		_, types := load(t, folder(t, "wordpiece", asBert, config), Options{}).FramePair([]int{5}, []int{5}, 0)
		if slices.Max(types) != want {
			t.Errorf("%s: got %v", config, types)
		}
	}
}

func TestSpecialTokens(t *testing.T) {
	size := tiny(t, "letters", `"added_tokens": []`).Size()
	files := folder(t, "letters", ``, `"bos_token": "a", "unk_token": null, "model_max_length": 77`,
		"special_tokens_map.json", `{"bos_token": {"content": "<s>"}, "pad_token": "<pad>"}`,
		"added_tokens.json", `{"<b>": 2, "<a>": 1}`)
	words := load(t, files, Options{})
	if want := map[string]string{"bos_token": "<s>", "pad_token": "<pad>"}; !maps.Equal(words.SpecialTokens, want) ||
		words.MaxTokens != 77 {
		t.Errorf("got %v and %d", words.SpecialTokens, words.MaxTokens)
	}
	if ids, _ := words.Encode("<a><b><pad>"); !slices.Equal(ids, []int{size, size + 1, size + 2}) {
		t.Errorf("got %v after %d tokens", ids, size)
	}
	if id, ok := load(t, files, Options{Vocabulary: size + 2}).ID("<pad>"); ok {
		t.Errorf("a padding token that the model lacks has the id %d", id)
	}
}

// offline knows nothing of one file.
type offline struct {
	files   fstest.MapFS
	unknown string
}

func (o offline) Open(name string) (fs.File, error) {
	if name == o.unknown {
		return nil, hub.ErrNotCached
	}
	return o.files.Open(name)
}

func TestChatTemplates(t *testing.T) {
	const listed = `"chat_template": [{"name": "tool_use", "template": "tools"}, {"name": "default", "template": "usual"}]`
	const toolFile = "additional_chat_templates/tool_use.jinja"
	inUTF16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("é")
	for want, files := range map[[2]string]fs.FS{
		{"", ""}:           folder(t, "letters", ``, ``),
		{" a ", " a "}:     folder(t, "letters", ``, `"chat_template": " a "`),
		{"usual", "tools"}: offline{folder(t, "letters", ``, listed), "chat_template.jinja"},
		{"b", "b"}:         folder(t, "letters", ``, listed, "chat_template.jinja", "\uFEFFb"),
		{"é", "c"}:         folder(t, "letters", ``, ``, "chat_template.jinja", inUTF16, toolFile, "c"),
	} {
		words := load(t, files, Options{})
		if withTools, err := words.ToolTemplate(); [2]string{words.ChatTemplate, withTools} != want || err != nil {
			t.Errorf("got %q and %q, %v; want %q", words.ChatTemplate, withTools, err, want)
		}
	}
	words := load(t, offline{folder(t, "letters", ``, ``, "chat_template.jinja", "a"), toolFile}, Options{})
	if _, err := words.ToolTemplate(); !errors.Is(err, hub.ErrNotCached) {
		t.Errorf("a tool template that may exist: got %v", err)
	}
}

func TestNotKnownIsNotAbsent(t *testing.T) {
	for _, name := range []string{"tokenizer_config.json", "chat_template.jinja"} {
		if _, err := Load(offline{folder(t, "letters", ``, ``), name}, Options{}); !errors.Is(err, hub.ErrNotCached) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	for _, name := range []string{"special_tokens_map.json", "added_tokens.json", "chat_template.jinja"} { // An encoder needs none.
		load(t, offline{folder(t, "wordpiece", asBert, bertClass), name}, Options{})
	}
}

func TestBadFoldersAreNamed(t *testing.T) {
	with := func(name, text string) fs.FS { return folder(t, "letters", ``, ``, name, text) }
	for want, files := range map[string]fs.FS{
		"tokenizer.json":                        fstest.MapFS{},
		"tokenizer.json: unexpected end":        with("tokenizer.json", `{"model": `),
		"vocab should be like":                  with("tokenizer.json", `{"model": {"vocab": {"a": 1.5}}}`),
		`or [["the", -5.2]]`:                    with("tokenizer.json", `{"model": {"vocab": [["a"], ["b", 1]]}}`),
		"merges should be like":                 with("tokenizer.json", `{"model": {"merges": [["a", "b", "c"]]}}`),
		"git lfs pull":                          with("tokenizer.json", "version https://git-lfs.github.com/spec/v1\n"),
		"chat_template.jinja:2":                 with("chat_template.jinja", "\ncaf\xe9"),
		"tokenizer_config.json should be an":    with("tokenizer_config.json", "[]"),
		"unknown setting novelty":               folder(t, "letters", ``, `"novelty": 1`),
		"split_special_tokens":                  folder(t, "letters", ``, `"split_special_tokens": true`),
		`tokenizer_class "MeCabTokenizer"`:      folder(t, "letters", ``, `"tokenizer_class": "MeCabTokenizer"`),
		"the cls_token of a BertTokenizer":      folder(t, "letters", ``, `"tokenizer_class": "BertTokenizer"`),
		"the setting model_max_length can't be": folder(t, "letters", ``, `"model_max_length": "9"`),
	} {
		_, err := Load(files, Options{})
		modeltest.Refused(t, err, want)
	}
}

func TestMutatedSettings(t *testing.T) {
	files := folder(t, "wordpiece", asBert, bertClass+`, "do_lower_case": false, "model_max_length": 1e30, "truncation_side": "left",
		"added_tokens_decoder": {"70": {"content": "<x>", "normalized": true}}, "extra_special_tokens": {"a_token": "<a>"},
		"chat_template": [{"name": "default", "template": "a"}]`)
	pieces := append(strings.Fields("Roberta XLMRoberta Llama _token"), modeltest.JSONPieces...)
	modeltest.Fuzz(t, 2000, files["tokenizer_config.json"].Data, pieces, func(data []byte) error {
		files["tokenizer_config.json"] = &fstest.MapFile{Data: data}
		words, err := Load(files, Options{})
		if err == nil {
			use(t, words, "The <x><a> cat")
		}
		return err
	})
}

// peers/models/check_tokenizers.py compares thousands of texts. These ids are from transformers too.
func TestRealModels(t *testing.T) {
	modeltest.RequireRealModels(t)
	const text = "Größe\u00a0 река 春 😀\t12"
	for name, want := range map[string][]int{
		"sentence-transformers/all-MiniLM-L6-v2": {
			101, 24665, 2080, 17499, 1195, 15290, 28598, 1867, 100, 2260, 102,
		},
		"sentence-transformers/all-mpnet-base-v2": {
			0, 24669, 2084, 17503, 1199, 15294, 28602, 1871, 104, 2264, 2,
		},
		"sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": {
			0, 66461, 105424, 6, 12590, 21119, 427, 2,
		},
		"cross-encoder/ms-marco-MiniLM-L6-v2": {
			101, 24665, 2080, 17499, 1195, 15290, 28598, 1867, 100, 2260, 102,
		},
		"FacebookAI/roberta-base": {
			0, 15536, 3671, 7804, 242, 50141, 1437, 24269, 25482, 41171, 26161, 47416, 711, 8210, 17841, 7471, 50117, 1092, 2,
		},
		"FacebookAI/xlm-roberta-base": {
			0, 66461, 105424, 6, 12590, 21119, 427, 2,
		},
		"HuggingFaceTB/SmolLM2-135M-Instruct": {
			27302, 7466, 34878, 85, 15442, 216, 36554, 34536, 17097, 242, 115, 40303, 218, 197, 33, 34,
		},
	} {
		model, err := hub.Open(name, hub.Options{})
		modeltest.Must(t, err)
		if got, err := load(t, model.FS(t.Context()), Options{}).Encode(text); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, %v; want %v", name, got, err, want)
		}
	}
}

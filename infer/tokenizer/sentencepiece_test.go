package tokenizer

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/hilo/hilo/infer/hub"
	"github.com/hilo/hilo/infer/internal/modeltest"
)

// pieceVocabulary has the special tokens, every byte, and then the pieces with falling scores. As in Llama 2, two spaces come
// first but have the lowest score.
func pieceVocabulary(pieces ...string) (f pieceFile) {
	add := func(token string, kind int32, score float32) {
		f.tokens, f.kinds, f.scores = append(f.tokens, token), append(f.kinds, kind), append(f.scores, score)
	}
	add("<unk>", unknownToken, 0)
	add("<s>", controlToken, 0)
	add("</s>", controlToken, 0)
	for b := range 256 {
		add(fmt.Sprintf("<0x%02X>", b), byteToken, 0)
	}
	add("▁▁", normalToken, -1e9)
	for i, piece := range pieces {
		add(piece, normalToken, -float32(i))
	}
	return f
}

var fewPieces = strings.Fields("at ▁a ▁at ▁ a t")

func (f pieceFile) gguf() object {
	return object{
		"model": "llama", "pre": "default", "merges": nil, "bos_token_id": nil, "metaspace.prepend_scheme": "first",
		"tokens": f.tokens, "token_type": f.kinds, "scores": f.scores,
	}
}

func numberField(number protowire.Number, value uint64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(nil, number, protowire.VarintType), value)
}

func bytesField(number protowire.Number, parts ...[]byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), slices.Concat(parts...))
}

// folder has a tokenizer.model with Llama 2's settings, and then any more fields.
func (f pieceFile) folder(modelType, config string, more ...[]byte) fstest.MapFS {
	var data []byte
	for id, token := range f.tokens {
		score := protowire.AppendFixed32(protowire.AppendTag(nil, 2, protowire.Fixed32Type), math.Float32bits(f.scores[id]))
		data = append(data, bytesField(1, bytesField(1, []byte(token)), score, numberField(3, uint64(f.kinds[id])))...)
	}
	data = slices.Concat(data, bytesField(2, numberField(3, 2), numberField(35, 1)), bytesField(3, numberField(4, 0)))
	return fstest.MapFS{
		"tokenizer.model":       {Data: append(data, slices.Concat(more...)...)},
		"tokenizer_config.json": {Data: []byte("{" + config + "}")},
		"config.json":           {Data: []byte(`{"model_type": "` + modelType + `"}`)},
	}
}

const llamaClass = `"tokenizer_class": "LlamaTokenizer"`

// peers/models/check_tokenizers.py holds the same forms to transformers, with real vocabularies.
func TestFoldersWithOnlyATokenizerModel(t *testing.T) {
	for _, c := range []struct{ modelType, config, want string }{
		{"llama", llamaClass, "▁at|▁▁|a|<s>|a|<0x0A>"},
		{"llama", llamaClass + `, "legacy": true, "add_bos_token": true`, "<s>|▁at|▁▁|a|<s>|▁a|<0x0A>"},
		{"mistral", llamaClass + `, "add_eos_token": true`, "▁|▁at|▁|▁a|<s>|▁a|<0x0A>|</s>"},
		{"mistral", llamaClass + `, "legacy": false`, "▁at|▁|▁a|<s>|a|<0x0A>"},
		{"gemma3_text", `"tokenizer_class": "GemmaTokenizer"`, "▁at|▁▁|a|<s>|a|<0x0A>"},
	} {
		words := load(t, pieceVocabulary(fewPieces...).folder(c.modelType, c.config), Options{})
		if ids, _ := words.Encode(" at  a<s>a\n"); spellIDs(words, ids) != c.want {
			t.Errorf("%s, %s: got %s, want %s", c.modelType, c.config, spellIDs(words, ids), c.want)
		}
	}
}

func TestOtherTokenizerModelsAreRefusedWithAdvice(t *testing.T) {
	f := pieceVocabulary(fewPieces...)
	userDefined := bytesField(1, bytesField(1, []byte("<b>")), numberField(3, userToken))
	for want, files := range map[string]fstest.MapFS{
		"only BPE":           f.folder("llama", llamaClass, bytesField(2, numberField(3, 1))),
		"leaves the text":    f.folder("llama", llamaClass, bytesField(3, bytesField(2, []byte("rules")))),
		"is damaged":         f.folder("llama", llamaClass, []byte("IQ== 0\n")),
		"user-defined":       f.folder("mistral", llamaClass, userDefined),
		"two ids":            f.folder("llama", llamaClass, userDefined, userDefined),
		"renames":            f.folder("llama", llamaClass+`, "added_tokens_decoder": {"1": {"content": "<|user|>"}}`),
		`class "T5Tokenizer`: f.folder("t5", `"tokenizer_class": "T5Tokenizer"`),
		"tokenizer.json":     {"vocab.txt": {}},
	} {
		_, err := Load(files, Options{})
		modeltest.Refused(t, err, want, "save_pretrained")
	}
}

func TestMutatedTokenizerModels(t *testing.T) {
	for _, modelType := range []string{"llama", "mistral"} {
		f := pieceVocabulary(fewPieces...)
		f.tokens, f.kinds, f.scores = slices.Delete(f.tokens, 4, 259), slices.Delete(f.kinds, 4, 259), slices.Delete(f.scores, 4, 259)
		files := f.folder(modelType, llamaClass+`, "add_bos_token": true`)
		modeltest.Fuzz(t, 500, files["tokenizer.model"].Data, modeltest.Extremes, func(data []byte) error {
			files["tokenizer.model"] = &fstest.MapFile{Data: data}
			words, err := Load(files, Options{})
			if err == nil {
				use(t, words, "at  a<s>\n")
			}
			return err
		})
	}
}

func TestTheModelsTypeCanOverruleLlamasClass(t *testing.T) {
	const legacy = `"normalizer": {"type": "Sequence", "normalizers": [{"type": "Prepend", "prepend": "▁"},
		{"type": "Replace", "pattern": {"String": " "}, "content": "▁"}]}`
	for modelType, want := range map[string]string{"llama": "▁the", "mistral": "▁|▁the"} {
		files := folder(t, "fallback", legacy, llamaClass, "config.json", `{"model_type": "`+modelType+`"}`)
		if got := spell(t, load(t, files, Options{}), Part{Text: " the"}); got != want {
			t.Errorf("%s: got %s, want %s", modelType, got, want)
		}
		if _, err := Load(offline{files, "config.json"}, Options{}); !errors.Is(err, hub.ErrNotCached) {
			t.Errorf("with a config.json that may exist: got %v", err)
		}
	}
}

func TestQwen35KeepsItsPatternUnderQwen2sClass(t *testing.T) {
	const config = `"tokenizer_class": "Qwen2Tokenizer", "pretokenize_regex": "-"`
	for modelType, want := range map[string]string{"qwen3": "12", "qwen3_5": "1|2"} {
		files := folder(t, "bytes", asBytes, config, "config.json", `{"model_type": "`+modelType+`"}`)
		if got := spell(t, load(t, files, Options{}), Part{Text: "12"}); got != want {
			t.Errorf("%s: got %s, want %s", modelType, got, want)
		}
	}
}

func TestAControlTokenThatTheModelLacks(t *testing.T) {
	o := Options{Vocabulary: tiny(t, "bytes", `"added_tokens": []`).Size()}
	words := load(t, folder(t, "bytes", asBytes, `"added_tokens_decoder": {"999": {"content": "<t>", "special": true}}`), o)
	_, err := words.Encode("a<t>")
	modeltest.Refused(t, err, `"<t>"`, "the model lacks")
	if got := spell(t, words, Part{"<t>", true}); got != "<|t|>" {
		t.Errorf("as plain text: got %s", got)
	}
	_, err = Load(folder(t, "bytes", asBytes, `"added_tokens_decoder": {"999": {"content": "<t>"}}`), o)
	modeltest.Refused(t, err, "but the model has")
}

func TestAFoldersTextsEndWithItsTurns(t *testing.T) {
	const tokens = `"eos_token": "</s>", "additional_special_tokens": ["<end_of_turn>", "<|im_end|>"]`
	for template, want := range map[string]string{"": "", "a</s>": "</s>", "a<end_of_turn>": "<end_of_turn>", "<|im_end|>": "<|im_end|>"} {
		words := load(t, folder(t, "bytes", asBytes, tokens, "chat_template.jinja", template), Options{})
		if got := spellIDs(words, words.Ends); got != want {
			t.Errorf("%q: got %s, want %s", template, got, want)
		}
	}
}

func TestGGUFSentencePieceHasLlamasUsualIDs(t *testing.T) {
	words := fromGGUF(t, vocabularyWith(pieceVocabulary(fewPieces...).gguf()))
	ids, _ := words.Encode("at  a")
	if got := spellIDs(words, append(ids, words.Ends...)); got != "<s>|▁at|▁|▁a|</s>" {
		t.Errorf("got %s", got)
	}
}

func TestGemmasTurnsAreControlTokensWhateverTheirType(t *testing.T) {
	f := pieceVocabulary("▁", "<start_of_turn>", "<end_of_turn>")
	f.kinds[len(f.kinds)-1] = userToken
	words := fromGGUF(t, vocabularyWith(f.gguf()))
	for _, token := range []string{"<start_of_turn>", "<end_of_turn>"} {
		own, plain := spell(t, words, Part{token, false}), spell(t, words, Part{token, true})
		if own != token || strings.Contains(plain, token) {
			t.Errorf("got %s from the template, and %s from a user", own, plain)
		}
	}
}

func TestCutsBetweenPiecesChangeNoID(t *testing.T) {
	draw, letters := rand.New(rand.NewPCG(4, 5)), strings.Fields("▁ a b c d e é 中")
	pick := func(from []string) string { return from[draw.IntN(len(from))] }
	for range 50 {
		pieces := slices.Clone(letters)
		for len(pieces) < 40 {
			if piece := pick(pieces) + pick(pieces); piece != "▁▁" && !slices.Contains(pieces, piece) {
				pieces = append(pieces, piece)
			}
		}
		cut := fromGGUF(t, vocabularyWith(pieceVocabulary(pieces...).gguf()))
		whole := fromGGUF(t, vocabularyWith(pieceVocabulary(append(pieces, "<0x0A><0x0B>")...).gguf())) // which forbids cuts
		for range 50 {
			text := ""
			for range draw.IntN(12) {
				text += pick([]string{pick(pieces), pick(pieces), " ", "?", "\xe2"})
			}
			if got, want := spell(t, cut, Part{Text: text}), spell(t, whole, Part{Text: text}); got != want {
				t.Fatalf("%q with %q: got %s, want %s", text, pieces, got, want)
			}
		}
	}
}

func TestATextOfSentencePieceIsNotOneLongWord(t *testing.T) {
	settings := pieceVocabulary(fewPieces...).gguf()
	words, text := fromGGUF(t, vocabularyWith(settings)), strings.Repeat("at ", 1<<20)
	var ids []int
	if used := modeltest.Allocated(func() { ids, _ = words.Encode(text) }); used > 16*len(text) || len(ids) != 1<<20+2 {
		t.Errorf("%d ids took %d times the text", len(ids), used/len(text))
	}
}

func TestTokensOfBytesStillMerge(t *testing.T) {
	words := fromGGUF(t, vocabularyWith(pieceVocabulary("▁", "<0x0A><0x0B>").gguf()))
	if got := spell(t, words, Part{Text: "\n\v"}); got != "▁|<0x0A><0x0B>" {
		t.Errorf("got %s", got)
	}
}

package tokenizer

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/hilo/hilo/infer/gguf"
	"github.com/hilo/hilo/infer/internal/modeltest"
)

// vocabularyWith returns a byte-level vocabulary with more control tokens, and changes to the keys after "tokenizer.ggml.".
func vocabularyWith(changes object, controls ...string) *gguf.File {
	tokens := append(strings.Fields("1 2 Ġ a t e Ì ģ Ã © 12 at ta <bos>"), controls...)
	kinds := append(slices.Repeat([]int32{normalToken}, 13), slices.Repeat([]int32{controlToken}, 1+len(controls))...)
	all := object{
		"model": "gpt2", "pre": "gpt-2", "tokens": tokens, "token_type": kinds,
		"merges": []string{"1 2", "a t"}, "bos_token_id": uint32(13),
	}
	maps.Copy(all, changes)
	file := &gguf.File{Name: "m.gguf", Metadata: object{}}
	for key, value := range all {
		if value != nil {
			file.Metadata[ggml+key] = value
		}
	}
	return file
}

func fromGGUF(t *testing.T, file *gguf.File) *Tokenizer {
	t.Helper()
	words, err := FromGGUF(file, Options{})
	modeltest.Must(t, err)
	return words
}

func TestGGUFFamilies(t *testing.T) {
	for names, want := range map[string]string{
		"gpt-2":                     "t|a|12|12|e|Ì|ģ",
		"smollm refact starcoder":   "t|a|1|2|1|2|e|Ì|ģ",
		"qwen2 deepseek-r1-qwen":    "t|a|1|2|1|2|Ã|©",
		"llama-bpe llama3 llama-v3": "<bos>|ta|12|1|2|e|Ì|ģ",
		"qwen35":                    "t|a|1|2|1|2|Ã|©",
		"tekken pixtral":            "<bos>|ta|1|2|1|2|e|Ì|ģ",
		"modern-bert":               "t|a|12|12|Ã|©",
	} {
		for name := range strings.FieldsSeq(names) {
			words := fromGGUF(t, vocabularyWith(object{"pre": name}))
			if ids, _ := words.Encode("ta1212e\u0301"); spellIDs(words, ids) != want {
				t.Errorf("%s: got %s, want %s", name, spellIDs(words, ids), want)
			}
		}
	}
}

var sentencePiece = object{
	"model": "llama", "pre": "default", "merges": nil, "bos_token_id": uint32(1),
	"tokens":     strings.Fields("<unk> <s> <0x0A> ▁ a t at ▁a ▁▁"),
	"token_type": []int32{unknownToken, controlToken, byteToken, 1, 1, 1, 1, 1, 1},
	"scores":     []float32{0, 0, 0, -9, -9, -9, -1, -2, -3},
}

func TestGGUFSentencePiece(t *testing.T) {
	words := fromGGUF(t, vocabularyWith(sentencePiece))
	ids, _ := words.Encode("at   a\n<s>a??")
	if got, want := spellIDs(words, ids), "<s>|▁|at|▁▁|▁a|<0x0A>|<s>|▁a|<unk>"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got := words.Decode(ids[1:6]); got != "at   a\n" {
		t.Errorf("decoded as %q", got)
	}
}

func TestGGUFTextsEndWhereLlamaCppEndsThem(t *testing.T) {
	for _, c := range []struct {
		changes        object
		controls, want string
	}{
		{nil, "<|im_start|> <|im_end|> <|end|> </s> <|file_sep|> <reponame>", "<|im_end|>|<|end|>|</s>|<|file_sep|>|<reponame>"},
		{object{"eos_token_id": uint32(3), "eot_token_id": uint32(4), "eom_token_id": uint32(5)}, "", "a|t|e"},
		{object{"fim_sep_token_id": uint32(3), "eot_token_id": uint32(1<<32 - 1)}, "<|file_sep|>", "a"},
		{nil, "<|end|> <|return|> <|call|>", "<|return|>|<|call|>"},
		{nil, "</s> <|tool_response>", "<|tool_response>"},
		{nil, "<eos> </s> <start_of_turn> <end_of_turn>", "<eos>|<end_of_turn>"},
	} {
		words := fromGGUF(t, vocabularyWith(c.changes, strings.Fields(c.controls)...))
		if got := spellIDs(words, words.Ends); got != c.want {
			t.Errorf("%v %s: got %s, want %s", c.changes, c.controls, got, c.want)
		}
	}
}

func TestGGUFTemplatesAndFrame(t *testing.T) {
	changes := object{"add_bos_token": true, "add_eos_token": true, "eos_token_id": uint32(14), "padding_token_id": uint32(99)}
	file := vocabularyWith(changes, "<e>")
	file.Metadata["tokenizer.chat_template"], file.Metadata["tokenizer.chat_template.tool_use"] = " a\n ", "b"
	words := fromGGUF(t, file)
	withTools, _ := words.ToolTemplate()
	if words.ChatTemplate != " a\n " || withTools != "b" {
		t.Errorf("got the templates %q and %q", words.ChatTemplate, withTools)
	}
	if want := map[string]string{"bos_token": "<bos>", "eos_token": "<e>"}; !maps.Equal(words.SpecialTokens, want) {
		t.Errorf("got %v", words.SpecialTokens)
	}
	if got := words.Frame([]int{3}, 0); !slices.Equal(got, []int{13, 3, 14}) {
		t.Errorf("framed as %v", got)
	}
}

func TestGGUFModernBERT(t *testing.T) {
	for _, addsSeparator := range []bool{false, true} {
		changes := object{"pre": "modern-bert", "add_bos_token": true, "add_eos_token": true, "eos_token_id": uint32(14)}
		changes["add_sep_token"] = addsSeparator
		words := fromGGUF(t, vocabularyWith(changes, "[SEP]", "[MASK]"))
		first, _ := words.EncodeBare("a  [MASK]")
		if ids, _ := words.FramePair(first, []int{4}, 0); spellIDs(words, ids) != "<bos>|a|[MASK]|[SEP]|t|[SEP]" {
			t.Errorf("got %s", spellIDs(words, ids))
		}
	}
}

func TestBadGGUFVocabulariesAreNamed(t *testing.T) {
	for want, changes := range map[string]object{
		`model "t5"`:                        {"model": "t5"},
		`pre-tokenizer "falcon"`:            {"pre": "falcon"},
		`pre-tokenizer "default"`:           {"pre": nil},
		"tokenizer.ggml.merges":             {"merges": nil},
		"tokenizer.ggml.tokens":             {"tokens": "a"},
		"14 tokens and 1 token types":       {"token_type": []int32{1}},
		"two ids":                           {"tokens": slices.Repeat([]string{"a"}, 14)},
		"unsupported type 9":                {"token_type": slices.Repeat([]int32{9}, 14)},
		"eos_token_id is 14, but the vocab": {"eos_token_id": uint32(14)},
		"eos_token_id is missing":           {"add_eos_token": true},
		"add_space_prefix":                  {"add_space_prefix": true},
		"add_sep_token":                     {"add_sep_token": true},
		"remove_extra_whitespaces":          {"remove_extra_whitespaces": true},
		"tokenizer.ggml.novelty":            {"novelty": true},
	} {
		_, err := FromGGUF(vocabularyWith(changes), Options{})
		modeltest.Refused(t, err, "m.gguf", want)
	}
	_, err := FromGGUF(vocabularyWith(nil), Options{Vocabulary: 15})
	modeltest.Refused(t, err, "the model has 15")
}

func TestMutatedGGUFVocabularies(t *testing.T) {
	byteLevel := vocabularyWith(object{"pre": "llama3", "eos_token_id": uint32(14)}, "</s>")
	for _, file := range []*gguf.File{byteLevel, vocabularyWith(sentencePiece)} {
		modeltest.Fuzz(t, 4000, modeltest.GGUF{Settings: file.Metadata}.Bytes(), modeltest.Extremes, func(data []byte) error {
			mutated, err := gguf.Read(bytes.NewReader(data), int64(len(data)))
			if err != nil {
				return err
			}
			words, err := FromGGUF(mutated, Options{})
			if err == nil {
				use(t, words, "at 12<bos><s>\n?")
			}
			return err
		})
	}
}

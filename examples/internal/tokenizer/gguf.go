package tokenizer

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hilo/hilo/examples/internal/gguf"
)

// A family is what llama.cpp knows from a pre-tokenizer's name.
type family struct {
	steps                       []preTokenizerSpec
	composes, wholeWords, opens bool // to NFC; ignore_merges; add_bos_token
}

func splitBy(pattern string) []preTokenizerSpec {
	return []preTokenizerSpec{{Type: "Split", Behavior: "Isolated", Pattern: struct{ Regex string }{pattern}}, {Type: "ByteLevel", UseRegex: new(false)}}
}

var families = map[string]family{
	"gpt-2":     {steps: []preTokenizerSpec{{Type: "ByteLevel"}}},
	"smollm":    {steps: []preTokenizerSpec{{Type: "Digits", IndividualDigits: true}, {Type: "ByteLevel"}}},
	"qwen2":     {steps: splitBy(qwen2Pattern), composes: true},
	"llama-bpe": {steps: splitBy(llama3Pattern), wholeWords: true, opens: true},
}

// endTokens end a text in llama.cpp, since a file can't list as many as generation_config.json does.
var endTokens = []string{"<|endoftext|>", "<|im_end|>", "<|end_of_text|>", "<|eot_id|>", "<|eom_id|>"}

// GGUF's kinds of token.
const normalToken, unknownToken, controlToken, userToken, unusedToken = 1, 2, 3, 4, 5

// FromGGUF is Load for the tokenizer inside a GGUF file.
func FromGGUF(f *gguf.File, vocabularySize int) (*Tokenizer, error) {
	t, err := fromGGUF(f, vocabularySize)
	if f.Err() != nil {
		return nil, f.Err()
	}
	if err != nil {
		return nil, fmt.Errorf("the tokenizer of %s: %w", f.Name, err)
	}
	return t, nil
}

func fromGGUF(f *gguf.File, vocabularySize int) (*Tokenizer, error) {
	const at = "tokenizer.ggml."
	if kind := gguf.Need[string](f, at+"model"); kind != "gpt2" {
		return nil, fmt.Errorf("unsupported model %q; only byte-level BPE (\"gpt2\") works", kind)
	}
	pre := gguf.Get(f, at+"pre", "default")
	family, ok := families[pre]
	if !ok {
		return nil, fmt.Errorf("unsupported pre-tokenizer %q; only %q work", pre, slices.Sorted(maps.Keys(families)))
	}
	for _, key := range []string{"add_space_prefix", "remove_extra_whitespaces", "add_sep_token", "normalizer.lowercase", "normalizer.strip_accents"} {
		if gguf.Get(f, at+key, false) {
			return nil, fmt.Errorf("unsupported setting %s", at+key)
		}
	}
	tokens, kinds, merges := f.Strings(at+"tokens"), f.Int32s(at+"token_type"), f.Strings(at+"merges")
	if len(tokens) != vocabularySize || len(kinds) != vocabularySize {
		return nil, fmt.Errorf("it has %d tokens and %d token types, but the model has %d", len(tokens), len(kinds), vocabularySize)
	}
	s := &spec{
		PreTokenizer: preTokenizerSpec{Type: "Sequence", Steps: family.steps},
		Model:        modelSpec{Type: "BPE", IgnoreMerges: family.wholeWords, Vocab: make(vocabulary, len(tokens)), Merges: make([]merge, len(merges))},
	}
	if gguf.Get(f, at+"normalizer.nfc", family.composes) {
		s.Normalizer.Type = "NFC"
	}
	for id, token := range tokens {
		switch _, repeated := s.Model.Vocab[token]; {
		case kinds[id] == unusedToken:
			continue
		case repeated:
			return nil, fmt.Errorf("the token %q has two ids", token)
		case kinds[id] == unknownToken || kinds[id] == controlToken || kinds[id] == userToken:
			s.AddedTokens = append(s.AddedTokens, addedToken{ID: id, Content: token})
		case kinds[id] != normalToken:
			return nil, fmt.Errorf("the token %q has the unsupported type %d", token, kinds[id])
		}
		s.Model.Vocab[token] = id
	}
	for i, joined := range merges {
		s.Model.Merges[i][0], s.Model.Merges[i][1], _ = strings.Cut(joined, " ")
	}
	end := func(name string, usual bool) []int {
		if gguf.Get(f, at+"add_"+name+"_token", usual) {
			return []int{int(gguf.Need[int64](f, at+name+"_token_id"))}
		}
		return nil
	}
	s.prefix, s.suffix = end("bos", family.opens), end("eos", false)
	t, err := build(s, vocabularySize)
	if err != nil {
		return nil, err
	}
	t.Chat = Chat{gguf.Get(f, "tokenizer.chat_template", ""), map[string]string{}}
	for name, key := range map[string]string{"bos_token": "bos", "eos_token": "eos", "unk_token": "unknown", "pad_token": "padding"} {
		if id := gguf.Get[int64](f, at+key+"_token_id", -1); id >= 0 && id < int64(len(tokens)) {
			t.Chat.Tokens[name] = tokens[id]
		}
	}
	for _, token := range endTokens {
		if id, ok := t.added[token]; ok {
			t.Ends = append(t.Ends, id)
		}
	}
	for _, key := range f.Unasked(at) {
		if !strings.HasSuffix(key, "_token_id") && key != at+"scores" && key != at+"clean_spaces" {
			return nil, fmt.Errorf("unsupported setting %s", key)
		}
	}
	return t, nil
}

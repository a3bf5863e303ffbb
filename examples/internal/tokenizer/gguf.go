package tokenizer

import (
	"fmt"
	"strings"

	"github.com/hilo/hilo/examples/internal/gguf"
)

// ggufPreTokenizers has tokenizer.json's steps for each name that llama.cpp gives them.
var ggufPreTokenizers = map[string][]preTokenizerSpec{
	"gpt-2":  {{Type: "ByteLevel"}},
	"smollm": {{Type: "Digits", IndividualDigits: true}, {Type: "ByteLevel"}},
}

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
	if ggufPreTokenizers[pre] == nil {
		return nil, fmt.Errorf("unsupported pre-tokenizer %q; only \"gpt-2\" and \"smollm\" work", pre)
	}
	for _, key := range []string{"add_space_prefix", "remove_extra_whitespaces", "add_sep_token"} {
		if gguf.Get(f, at+key, false) {
			return nil, fmt.Errorf("unsupported setting %s", at+key)
		}
	}
	tokens, kinds, merges := f.Strings(at+"tokens"), f.Int32s(at+"token_type"), f.Strings(at+"merges")
	if len(tokens) != vocabularySize || len(kinds) != vocabularySize {
		return nil, fmt.Errorf("it has %d tokens and %d token types, but the model has %d", len(tokens), len(kinds), vocabularySize)
	}
	s := &spec{
		PreTokenizer: preTokenizerSpec{Type: "Sequence", Steps: ggufPreTokenizers[pre]},
		Model:        modelSpec{Type: "BPE", Vocab: make(vocabulary, len(tokens)), Merges: make([]merge, len(merges))},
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
	end := func(name string) []int {
		if gguf.Get(f, at+"add_"+name+"_token", false) {
			return []int{int(gguf.Need[int64](f, at+name+"_token_id"))}
		}
		return nil
	}
	s.prefix, s.suffix = end("bos"), end("eos")
	return build(s, vocabularySize)
}

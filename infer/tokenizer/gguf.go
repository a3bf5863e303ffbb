package tokenizer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hilo/hilo/infer/gguf"
	"github.com/hilo/hilo/infer/internal/settings"
)

// FromGGUF reads the tokenizer inside a GGUF file: byte-level BPE, or SentencePiece's BPE as in Llama 2.
func FromGGUF(file *gguf.File, o Options) (*Tokenizer, error) {
	g := &ggufVocabulary{GGUF: settings.FromGGUF(file)}
	t, err := g.tokenizer(o)
	if g.Err() != nil {
		return nil, g.Err()
	}
	if err != nil {
		return nil, fmt.Errorf("the tokenizer of %s: %w", cmp.Or(file.Name, "the GGUF file"), err)
	}
	return t, nil
}

const ggml = "tokenizer.ggml."

type ggufVocabulary struct {
	*settings.GGUF
	spec
	tokens []string
	kinds  []int32
	opens  bool // a text starts with the bos token, unless the file says otherwise

	isModernBERT bool
	usualIDs     map[string]int // by names such as bos, unless the file says otherwise
}

func (g *ggufVocabulary) flag(key string, usual bool) bool {
	return settings.Get(g.GGUF, ggml+key, usual)
}

func (g *ggufVocabulary) tokenizer(o Options) (*Tokenizer, error) {
	model := settings.Need[string](g.GGUF, ggml+"model")
	readSteps, ok := map[string]func() error{"gpt2": g.readByteLevel, "llama": g.readSentencePiece}[model]
	if !ok {
		return nil, fmt.Errorf(`unsupported model %.40q; only "gpt2" and "llama" work`, model)
	}
	if err := g.readTokens(o.Vocabulary); err != nil {
		return nil, err
	}
	if err := readSteps(); err != nil {
		return nil, err
	}
	named, err := g.namedIDs()
	if err != nil {
		return nil, err
	}
	ends := endsOfText(g.Model.Vocab.ids, named)
	for i := range g.AddedTokens {
		token := &g.AddedTokens[i]
		token.Special = token.Special || slices.Contains(ends, int(token.ID))
	}
	t, err := build(&g.spec, o)
	if err != nil {
		return nil, err
	}
	t.Ends = ends
	t.ChatTemplate = settings.Get(g.GGUF, "tokenizer.chat_template", "")
	t.toolTemplate = settings.Get(g.GGUF, "tokenizer.chat_template.tool_use", "")
	t.SpecialTokens = map[string]string{}
	for name, key := range map[string]string{"bos_token": "bos", "eos_token": "eos", "unk_token": "unknown", "pad_token": "padding"} {
		if id, ok := named[key]; ok {
			t.SpecialTokens[name] = g.tokens[id]
		}
	}
	if t.framing, err = g.framing(named, t.Size()); err != nil {
		return nil, err
	}
	return t, g.refuseOtherSettings()
}

func (g *ggufVocabulary) readTokens(modelSize int) error {
	g.tokens, g.kinds = g.Strings(ggml+"tokens"), g.Int32s(ggml+"token_type")
	size := cmp.Or(modelSize, len(g.tokens))
	if len(g.tokens) != size || len(g.kinds) != size {
		return fmt.Errorf("it has %d tokens and %d token types, but the model has %d", len(g.tokens), len(g.kinds), size)
	}
	ids := make(map[string]int32, size)
	for id, token := range g.tokens {
		_, repeated := ids[token]
		switch kind := g.kinds[id]; {
		case kind == unusedToken:
			continue
		case repeated:
			return fmt.Errorf("the token %.40q has two ids", token)
		case kind == unknownToken || kind == controlToken || kind == userToken || marksGemmasTurn(token):
			g.AddedTokens = append(g.AddedTokens, addedToken{ID: int32(id), Content: token, Special: kind != userToken})
		case kind != normalToken && kind != byteToken:
			return fmt.Errorf("the token %.40q has the unsupported type %d", token, kind)
		}
		ids[token] = int32(id)
	}
	g.Model = modelSpec{Type: "BPE", Vocab: vocabulary{ids: ids}}
	return nil
}

// namedIDs returns the ids that the file gives names, such as "eos".
func (g *ggufVocabulary) namedIDs() (map[string]int, error) {
	named := map[string]int{}
	for name := range strings.FieldsSeq("bos eos eot eom unknown padding fim_pad fim_rep fim_sep") {
		key := ggml + name + "_token_id"
		id := int64(-1)
		if usual, ok := g.usualIDs[name]; ok && usual < len(g.tokens) && g.kinds[usual] != normalToken && g.kinds[usual] != byteToken {
			id = int64(usual)
		}
		id = settings.Get(g.GGUF, key, id)
		switch isUsed := name != "unknown" && name != "padding"; {
		case id >= 0 && id < int64(len(g.tokens)):
			named[name] = int(id)
		case id != -1 && id != 1<<32-1 && isUsed: // Both of those stand for no token.
			return nil, fmt.Errorf("%s is %d, but the vocabulary has %d tokens", key, id, len(g.tokens))
		}
	}
	return named, nil
}

func (g *ggufVocabulary) framing(named map[string]int, size int) (framing, error) {
	var ends [2][]int32
	for i, name := range []string{"bos", "eos"} {
		if !g.flag("add_"+name+"_token", name == "bos" && g.opens) {
			continue
		}
		id, ok := named[name]
		if !ok || id >= size {
			return framing{}, fmt.Errorf("a text needs the %s token, but %s%[1]s_token_id is missing", name, ggml)
		}
		ends[i] = []int32{int32(id)}
	}
	addsSeparator := g.flag("add_sep_token", false)
	switch {
	case g.isModernBERT: // Its pairs have one [SEP] between them, whatever the converter wrote.
		return plainFraming(ends[0], nil, ends[1], 0), nil
	case addsSeparator:
		return framing{}, fmt.Errorf("unsupported setting %sadd_sep_token", ggml)
	}
	return plainFraming(ends[0], ends[0], ends[1], 0), nil
}

func (g *ggufVocabulary) refuseOtherSettings() error {
	for _, key := range []string{"remove_extra_whitespaces", "normalizer.lowercase", "normalizer.strip_accents"} {
		if g.flag(key, false) {
			return fmt.Errorf("unsupported setting %s", ggml+key)
		}
	}
	for _, key := range g.Unasked(ggml) {
		if !strings.HasSuffix(key, "_token_id") && key != ggml+"scores" && key != ggml+"clean_spaces" {
			return fmt.Errorf("unsupported setting %.100s", key)
		}
	}
	return nil
}

// A family is what llama.cpp knows from a pre-tokenizer's name. Whether it composes to NFC is from the model's tokenizer.json.
type family struct {
	preTokenizer                step
	composes, wholeWords, opens bool
}

func splitThenBytes(regex string) step {
	split := step{Type: "Split", Behavior: "Isolated", Pattern: pattern{Regex: regex}}
	return sequence(split, step{Type: "ByteLevel", UseRegex: new(false)})
}

var (
	smolLMFamily = family{preTokenizer: sequence(step{Type: "Digits", IndividualDigits: true}, step{Type: "ByteLevel"})}
	qwen2Family  = family{preTokenizer: splitThenBytes(qwen2Pattern), composes: true}
	llama3Family = family{preTokenizer: splitThenBytes(llama3Pattern), wholeWords: true, opens: true}
	tekkenFamily = family{preTokenizer: splitThenBytes(tekkenPattern), wholeWords: true, opens: true}

	families = map[string]family{
		"gpt-2":  {preTokenizer: step{Type: "ByteLevel"}},
		"smollm": smolLMFamily, "starcoder": smolLMFamily, "refact": smolLMFamily,
		"qwen2": qwen2Family, "deepseek-r1-qwen": qwen2Family,
		"llama-bpe": llama3Family, "llama3": llama3Family, "llama-v3": llama3Family,
		"tekken": tekkenFamily, "pixtral": tekkenFamily,
		"qwen35":      {preTokenizer: splitThenBytes(qwen35Pattern), composes: true},
		"modern-bert": {preTokenizer: step{Type: "ByteLevel"}, composes: true},
	}
)

func (g *ggufVocabulary) readByteLevel() error {
	name := settings.Get(g.GGUF, ggml+"pre", "default")
	f, ok := families[name]
	if !ok {
		return fmt.Errorf("unsupported pre-tokenizer %.40q; only %q work", name, slices.Sorted(maps.Keys(families)))
	}
	if g.flag("add_space_prefix", false) {
		return fmt.Errorf("unsupported setting %sadd_space_prefix", ggml)
	}
	g.PreTokenizer, g.Model.IgnoreMerges, g.opens = f.preTokenizer, f.wholeWords, f.opens
	if g.flag("normalizer.nfc", f.composes) {
		g.Normalizer.Type = "NFC"
	}
	g.isModernBERT = name == "modern-bert"
	for i := 0; i < len(g.AddedTokens) && g.isModernBERT; i++ { // GGUF has no place for these options.
		token := &g.AddedTokens[i]
		token.LStrip, token.Normalized = token.Content == "[MASK]", !token.Special
	}
	merges := g.Strings(ggml + "merges")
	g.Model.Merges = make([]merge, len(merges))
	for i, joined := range merges {
		g.Model.Merges[i][0], g.Model.Merges[i][1], _ = strings.Cut(joined, " ")
	}
	return nil
}

func (g *ggufVocabulary) readSentencePiece() error {
	for _, key := range []string{"pre", "metaspace.prepend_scheme"} { // llama.cpp ignores them here too.
		settings.Get(g.GGUF, ggml+key, "")
	}
	scores := g.Float32s(ggml + "scores")
	if len(scores) != len(g.tokens) {
		return fmt.Errorf("it has %d tokens and %d scores", len(g.tokens), len(scores))
	}
	if id := slices.Index(g.kinds, unknownToken); id >= 0 {
		g.Model.Unknown = g.tokens[id]
	}
	g.Model.ByteFallback, g.Model.FuseUnknown, g.opens = true, true, true
	g.usualIDs = map[string]int{"unknown": 0, "bos": 1, "eos": 2}
	addsSpace := g.flag("add_space_prefix", true)
	g.Normalizer, g.Decoder = sentencePieceNormalizer(addsSpace), sentencePieceDecoder(addsSpace)
	return g.Model.findMergesByScore(g.tokens, g.kinds, scores)
}

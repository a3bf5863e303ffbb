package tokenizer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A tokenizerClass is what one of transformers' classes does beyond tokenizer.json.
// Most rebuild some steps from tokenizer_config.json, whatever tokenizer.json says.
type tokenizerClass struct {
	usualTokens   map[string]string // unless the settings name others
	hasTokenTypes bool
	rebuild       func(c *config, s *spec) error
}

var (
	bertTokens = map[string]string{
		"unk_token": "[UNK]", "sep_token": "[SEP]", "pad_token": "[PAD]", "cls_token": "[CLS]", "mask_token": "[MASK]",
	}
	llamaTokens = map[string]string{"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>"}
	gpt2Tokens  = map[string]string{"bos_token": endOfText, "eos_token": endOfText, "unk_token": endOfText}
	qwen2Tokens = map[string]string{"eos_token": endOfText, "unk_token": endOfText, "pad_token": endOfText}
	gemmaTokens = map[string]string{
		"bos_token": "<bos>", "eos_token": "<eos>", "unk_token": "<unk>", "pad_token": "<pad>", "mask_token": "<mask>",
	}
	robertaTokens = map[string]string{
		"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>", "sep_token": "</s>", "pad_token": "<pad>", "cls_token": "<s>",
		"mask_token": "<mask>",
	}
)

const endOfText = "<|endoftext|>"

// classes has those that work, without "Fast".
var classes = map[string]tokenizerClass{
	"":                    {rebuild: (*config).adjustUnnamed},
	"PreTrainedTokenizer": {},
	plainClass:            {},
	"BertTokenizer":       {bertTokens, true, (*config).rebuildBert},
	"ElectraTokenizer":    {bertTokens, true, (*config).rebuildBert},
	"DistilBertTokenizer": {bertTokens, false, (*config).rebuildBert},
	"MPNetTokenizer":      {robertaTokens, false, (*config).rebuildMPNet},
	"RobertaTokenizer":    {robertaTokens, false, (*config).rebuildRoberta},
	"XLMRobertaTokenizer": {robertaTokens, false, (*config).rebuildXLMRoberta},
	"GPT2Tokenizer":       {gpt2Tokens, false, (*config).setPrefixSpace},
	"Qwen2Tokenizer":      {qwen2Tokens, false, (*config).setPrefixSpace},
	"LlamaTokenizer":      {llamaTokens, false, (*config).rebuildLlama},
	"GemmaTokenizer":      {gemmaTokens, false, (*config).rebuildGemma},
	"Qwen3_5Tokenizer":    {qwen2Tokens, false, (*config).rebuildQwen35},
}

// classOfModel has the values of config.json's model_type for which transformers overrules the class that the settings name.
var classOfModel = map[string]string{
	"mistral": plainClass, "mistral3": plainClass, "ministral": plainClass, "ministral3": plainClass, "mixtral": plainClass,
	"qwen3_5": "Qwen3_5Tokenizer", "qwen3_5_moe": "Qwen3_5Tokenizer", "qwen3_5_moe_text": "Qwen3_5Tokenizer",
}

// plainClass takes tokenizer.json as it is.
const plainClass = "TokenizersBackend"

// className is the key of classes.
func (c *config) className() string {
	return cmp.Or(classOfModel[c.modelType], strings.TrimSuffix(c.class, "Fast"))
}

// adjustUnnamed is for settings that name no class, which transformers then takes from the model's type.
// Only what they state is laid over tokenizer.json.
func (c *config) adjustUnnamed(s *spec) error {
	if n := &s.Normalizer; n.Type == "BertNormalizer" {
		n.Lowercase = cmp.Or(c.lowercase, n.Lowercase)
		n.ChineseChars = cmp.Or(c.chinese, n.ChineseChars)
		n.StripAccents = cmp.Or(c.stripAccents, n.StripAccents)
	}
	if c.addPrefixSpace == nil {
		return nil
	}
	return c.setPrefixSpace(s)
}

func (c *config) rebuildBert(s *spec) error {
	s.Normalizer = step{Type: "BertNormalizer", Lowercase: c.lowercase, ChineseChars: c.chinese, StripAccents: c.stripAccents}
	s.PreTokenizer = step{Type: "BertPreTokenizer"}
	return c.setFrame(s, "BertProcessing", "cls_token", "sep_token")
}

func (c *config) rebuildMPNet(s *spec) error {
	err := c.rebuildBert(s)
	s.PostProcessor.Type = "RobertaProcessing"
	return err
}

func (c *config) rebuildRoberta(s *spec) error {
	s.Normalizer = step{}
	s.PreTokenizer = step{Type: "ByteLevel", AddPrefixSpace: c.addPrefixSpace}
	return c.setFrame(s, "RobertaProcessing", "cls_token", "sep_token")
}

func (c *config) rebuildXLMRoberta(s *spec) error {
	steps, err := s.Normalizer.flatten()
	if err != nil {
		return err
	}
	s.Normalizer = sequence(slices.DeleteFunc(steps, func(s step) bool { return s.Type != "Precompiled" })...)
	s.Decoder = step{Type: "Metaspace", Replacement: spaceSign, AddPrefixSpace: c.addPrefixSpace}
	s.PreTokenizer = sequence(step{Type: "WhitespaceSplit"}, s.Decoder)
	return c.setFrame(s, "RobertaProcessing", "bos_token", "eos_token")
}

// rebuildLlama is for SentencePiece's vocabularies. Some byte-level ones name this class too, and keep their steps.
func (c *config) rebuildLlama(s *spec) error {
	if !s.Model.ByteFallback {
		return nil
	}
	s.Normalizer = step{}
	s.PreTokenizer = step{Type: "Metaspace", Replacement: spaceSign, AddPrefixSpace: c.addPrefixSpace, Split: new(false)}
	if !valueOr(c.legacy, false) {
		s.PreTokenizer.PrependScheme = "first"
	}
	s.Decoder = sentencePieceDecoder(valueOr(c.addPrefixSpace, true))
	return nil
}

func (c *config) rebuildGemma(s *spec) error {
	s.Normalizer, s.PreTokenizer, s.Decoder = sentencePieceNormalizer(false), step{}, sentencePieceDecoder(false)
	s.Model.Unknown, s.Model.ByteFallback, s.Model.FuseUnknown, s.Model.IgnoreMerges = c.named["unk_token"].Content, true, true, false
	return nil
}

// rebuildQwen35 restores the model's own pattern. Its settings name Qwen2's class, so a copy that was saved again may have Qwen2's.
func (c *config) rebuildQwen35(s *spec) error {
	s.Normalizer, s.PreTokenizer = step{Type: "NFC"}, splitThenBytes(qwen35Pattern)
	return c.setPrefixSpace(s)
}

// setPrefixSpace keeps the other steps of tokenizer.json, with which the model was trained, though transformers 5 drops them.
func (c *config) setPrefixSpace(s *spec) error {
	steps, err := s.PreTokenizer.flatten()
	for i := range steps {
		if steps[i].Type == "ByteLevel" {
			steps[i].AddPrefixSpace = c.addPrefixSpace
		}
	}
	s.PreTokenizer = sequence(steps...)
	return err
}

func (c *config) setFrame(s *spec, kind, opening, closing string) error {
	ids := numberAddedTokens(s.AddedTokens, &s.Model.Vocab)
	for _, name := range []string{opening, closing} {
		if _, ok := ids[c.named[name].Content]; !ok {
			return fmt.Errorf("the %s of a %s is missing, or is not in the vocabulary", name, c.class)
		}
	}
	cls, sep := ids[c.named[opening].Content], ids[c.named[closing].Content]
	s.PostProcessor = step{Type: kind, CLS: &numberedToken{cls}, SEP: &numberedToken{sep}}
	return nil
}

// frameBySettings is for a folder with no tokenizer.json, where add_bos_token and add_eos_token count.
func (t *Tokenizer) frameBySettings(c *config) {
	around := func(name string, wanted bool) []int32 {
		if id, ok := t.ID(c.named[name].Content); ok && wanted && id < t.idLimit {
			return []int32{int32(id)}
		}
		return nil
	}
	opening, closing, cutsLeft := around("bos_token", c.addBOS), around("eos_token", c.addEOS), t.cutsLeft
	t.framing = plainFraming(opening, opening, closing, 1)
	t.cutsLeft = cutsLeft
}

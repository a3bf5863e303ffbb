package tokenizer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// spec is the part of tokenizer.json that decides the ids.
type spec struct {
	AddedTokens   []addedToken `json:"added_tokens"`
	Normalizer    normalizerSpec
	PreTokenizer  preTokenizerSpec  `json:"pre_tokenizer"`
	PostProcessor postProcessorSpec `json:"post_processor"`
	Model         modelSpec
	Decoder       struct{ Type string }
	Truncation    struct{ Direction string }

	prefix, suffix []int // around every text, for a file that has no post-processor
}

type addedToken struct {
	ID                         int
	Content                    string
	SingleWord                 bool `json:"single_word"`
	LStrip, RStrip, Normalized bool
	Special                    bool
}

// UnmarshalJSON takes a bare text too.
func (a *addedToken) UnmarshalJSON(data []byte) error {
	type fields addedToken
	if *a = (addedToken{}); data[0] == '"' {
		return json.Unmarshal(data, &a.Content)
	}
	return json.Unmarshal(data, (*fields)(a))
}

type normalizerSpec struct {
	Type         string
	CleanText    bool  `json:"clean_text"`
	ChineseChars bool  `json:"handle_chinese_chars"`
	StripAccents *bool `json:"strip_accents"` // null follows Lowercase
	Lowercase    bool
}

type preTokenizerSpec struct {
	Type             string
	Steps            []preTokenizerSpec `json:"pretokenizers"`
	IndividualDigits bool               `json:"individual_digits"`
	AddPrefixSpace   bool               `json:"add_prefix_space"`
	UseRegex         *bool              `json:"use_regex"`
	Pattern          struct{ Regex string }
	Behavior         string
	Invert           bool
}

// String lists the steps, each with any option that departs from the supported ones.
func (p preTokenizerSpec) String() string {
	switch {
	case p.Type == "Sequence":
		return strings.Trim(fmt.Sprint(p.Steps), "[]")
	case p.Type == "Digits" && !p.IndividualDigits:
		return "Digits(grouped)"
	case p.Type == "Split" && (p.Behavior != "Isolated" || p.Invert):
		return fmt.Sprintf("Split(%s, invert %t)", p.Behavior, p.Invert)
	case p.Type == "Split":
		return "Split(" + p.Pattern.Regex + ")"
	case p.AddPrefixSpace:
		return p.Type + "(add_prefix_space)"
	case p.UseRegex != nil && !*p.UseRegex:
		return p.Type + "(no regex)"
	}
	return p.Type
}

type postProcessorSpec struct {
	Type     string
	Steps    []postProcessorSpec `json:"processors"`
	Single   []struct{ SpecialToken, Sequence *templateItem }
	Specials map[string]struct{ IDs []int } `json:"special_tokens"`
}

type templateItem struct {
	ID      string
	Segment int `json:"type_id"`
}

// frame returns the ids that go before and after every text.
func (p postProcessorSpec) frame() (prefix, suffix []int, err error) {
	if !slices.Contains([]string{"", "ByteLevel", "Sequence", "TemplateProcessing"}, p.Type) {
		return nil, nil, fmt.Errorf("unsupported post-processor %q", p.Type)
	}
	for _, step := range p.Steps {
		before, after, err := step.frame()
		if err != nil {
			return nil, nil, err
		}
		prefix, suffix = append(before, prefix...), append(suffix, after...)
	}
	side := &prefix
	for _, item := range p.Single {
		switch either := cmp.Or(item.SpecialToken, item.Sequence); {
		case either == nil || either.Segment != 0 || item.Sequence != nil && side == &suffix:
			return nil, nil, errors.New("unsupported post-processor: it repeats the text, or has a type_id other than 0")
		case item.Sequence != nil:
			side = &suffix
		default:
			*side = append(*side, p.Specials[either.ID].IDs...)
		}
	}
	return prefix, suffix, nil
}

type modelSpec struct {
	Type         string
	Vocab        vocabulary
	Merges       []merge
	Unknown      string `json:"unk_token"`
	Continuation string `json:"continuing_subword_prefix"`
	EndOfWord    string `json:"end_of_word_suffix"`
	MaxWordChars int    `json:"max_input_chars_per_word"`
	IgnoreMerges bool   `json:"ignore_merges"`
	ByteFallback bool   `json:"byte_fallback"`
	FuseUnknown  bool   `json:"fuse_unk"`
	Dropout      float64
}

// kind is the model's type, which older files leave out.
func (m modelSpec) kind() string {
	switch {
	case m.Type != "":
		return m.Type
	case m.Merges != nil:
		return "BPE"
	case m.MaxWordChars > 0:
		return "WordPiece"
	}
	return ""
}

type vocabulary map[string]int

// UnmarshalJSON skips a Unigram model's list, so that the error can name the model's type.
func (v *vocabulary) UnmarshalJSON(data []byte) error {
	if data[0] == '[' {
		return nil
	}
	return json.Unmarshal(data, (*map[string]int)(v))
}

type merge [2]string

// UnmarshalJSON takes both spellings: ["a", "b"] and "a b".
func (m *merge) UnmarshalJSON(data []byte) error {
	if data[0] == '[' {
		return json.Unmarshal(data, (*[2]string)(m))
	}
	var joined string
	err := json.Unmarshal(data, &joined)
	m[0], m[1], _ = strings.Cut(joined, " ")
	return err
}

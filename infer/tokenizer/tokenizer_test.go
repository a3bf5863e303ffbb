package tokenizer

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

const bpeJSON = `{
	"added_tokens": [{"id": 20, "content": "<e>"}, {"id": 21, "content": "<e>>"}],
	"normalizer": null,
	"pre_tokenizer": {"type": "Sequence", "pretokenizers": [
		{"type": "Digits", "individual_digits": true}, {"type": "ByteLevel", "use_regex": true}]},
	"post_processor": null,
	"model": {"type": "BPE", "unk_token": null,
		"vocab": {"a": 0, "b": 1, "s": 2, "'": 3, "1": 4, "Ġ": 5, "Ċ": 6, "Ã": 7, "©": 8,
			"bb": 9, "ab": 10, "Ġa": 11, "ĠĠ": 12, "11": 13, "'s": 14, "Ã©": 15, "abb": 16},
		"merges": ["b b", ["a", "b"], "Ġ a", "Ġ Ġ", "1 1", "' s", "Ã ©", "a bb"]}}`

const wordPieceJSON = `{
	"added_tokens": [{"id": 2, "content": "[SEP]"}],
	"normalizer": {"type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": true,
		"strip_accents": null, "lowercase": true},
	"pre_tokenizer": {"type": "BertPreTokenizer"},
	"post_processor": {"type": "TemplateProcessing",
		"single": [{"SpecialToken": {"id": "[CLS]"}}, {"Sequence": {"id": "A"}}, {"SpecialToken": {"id": "[SEP]"}}],
		"special_tokens": {"[CLS]": {"ids": [1]}, "[SEP]": {"ids": [2]}}},
	"model": {"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##", "max_input_chars_per_word": 6,
		"vocab": {"[UNK]": 0, "[CLS]": 1, "[SEP]": 2, "ca": 3, "cafe": 4, "##fe": 5, "##s": 6, "$": 7, "中": 8}}}`

func parse(text string) (*Tokenizer, error) {
	var s spec
	if err := json.Unmarshal([]byte(text), &s); err != nil {
		return nil, err
	}
	return build(&s, 22)
}

func mustParse(t *testing.T, text string) *Tokenizer {
	t.Helper()
	tokenizer, err := parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return tokenizer
}

func TestBPE(t *testing.T) {
	tokenizer := mustParse(t, bpeJSON)
	for text, want := range map[string][]int{
		"":         nil,
		"abbb":     {16, 1}, // merges go by rank, then from the left
		"a   a":    {0, 12, 11},
		"a  ":      {0, 12},
		"a  11":    {0, 12, 4, 4},
		"a's\né":   {0, 14, 6, 15},
		"''s":      {3, 3, 2},
		"\xc3 a":   {7, 11}, // any bytes will do
		"<e>a<e>>": {20, 0, 21},
	} {
		got, _ := tokenizer.Encode(text)
		var back strings.Builder
		for _, id := range got {
			back.WriteString(tokenizer.Text(id))
		}
		if !slices.Equal(got, want) || back.String() != text {
			t.Errorf("%q: got %v, want %v; decoded as %q", text, got, want, back.String())
		}
	}
}

func TestLaterPatterns(t *testing.T) {
	const text = "I'LL pay  $12345.\r\n \n  x\u00a0\u00a0y "
	for pattern, want := range map[string]string{
		qwen2Pattern:  "I|'LL| pay| | $|1|2|3|4|5|.\r\n| \n| | x|\u00a0|\u00a0y| ",
		llama3Pattern: "I|'LL| pay| | $|123|45|.\r\n| \n| | x|\u00a0|\u00a0y| ",
	} {
		var words []string
		newSplitter(splitting{pattern: pattern}).eachWord(text, func(word string) { words = append(words, word) })
		if got := strings.Join(words, "|"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestBPEOptions(t *testing.T) {
	for _, c := range []struct {
		old, new, text string
		want           []int
	}{
		{`"normalizer": null`, `"normalizer": {"type": "NFC"}`, "e\u0301", []int{15}},
		{`"vocab": {`, `"ignore_merges": true, "vocab": {"sa": 17, `, "sa", []int{17}},
		{`"vocab": {`, `"vocab": {"sa": 17, `, "sa", []int{2, 0}},
		{"", "", strings.Repeat("b", 600_001), append(slices.Repeat([]int{9}, 300_000), 1)}, // hours, if merging is quadratic
	} {
		if got, _ := mustParse(t, strings.Replace(bpeJSON, c.old, c.new, 1)).Encode(c.text); !slices.Equal(got, c.want) {
			t.Errorf("with %s: got %v", c.new, got[:min(len(got), 9)])
		}
	}
}

func TestWordPiece(t *testing.T) {
	tokenizer := mustParse(t, wordPieceJSON)
	for text, want := range map[string][]int{
		"":                   {1, 2},
		"CAFÉS":              {1, 4, 6, 2},
		"ca\u00adfe\u00a0ca": {1, 4, 3, 2}, // a soft hyphen vanishes; a hard space splits
		"ca$中中":              {1, 3, 7, 8, 8, 2},
		"cafex ca":           {1, 0, 3, 2},
		"cafess cafesss":     {1, 4, 6, 6, 0, 2},
		"ca[SEP]ca":          {1, 3, 2, 3, 2},
	} {
		if got, _ := tokenizer.Encode(text); !slices.Equal(got, want) {
			t.Errorf("%q: got %v, want %v", text, got, want)
		}
	}
	if got := tokenizer.Frame([]int{3, 4, 7}, 4); !slices.Equal(got, []int{1, 3, 4, 2}) {
		t.Errorf("truncated to %v", got)
	}
}

func TestOtherSettingsAreRefused(t *testing.T) {
	for _, c := range []struct{ base, old, new, want string }{
		{bpeJSON, `"BPE"`, `"Unigram"`, `model "Unigram"`},
		{bpeJSON, `"ByteLevel"`, `"Metaspace"`, "Metaspace"},
		{bpeJSON, `"use_regex": true`, `"use_regex": false`, "no regex"},
		{bpeJSON, `"use_regex": true`, `"add_prefix_space": true`, "add_prefix_space"},
		{bpeJSON, `"individual_digits": true`, `"individual_digits": false`, "grouped"},
		{bpeJSON, `"normalizer": null`, `"normalizer": {"type": "NFKC"}`, "NFKC"},
		{bpeJSON, `"post_processor": null`, `"post_processor": {"type": "RobertaProcessing"}`, "RobertaProcessing"},
		{bpeJSON, `"unk_token": null`, `"dropout": 0.1`, "BPE options"},
		{bpeJSON, `"id": 20,`, `"id": 20, "lstrip": true,`, "added token"},
		{bpeJSON, `"b b"`, `"b a"`, "merge"},
		{bpeJSON, `"id": 21`, `"id": 22`, "the model has 22"},
		{wordPieceJSON, `"BertPreTokenizer"`, `"Whitespace"`, "Whitespace"},
		{wordPieceJSON, `"[UNK]": 0,`, ``, "unknown token"},
	} {
		if _, err := parse(strings.Replace(c.base, c.old, c.new, 1)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %s: got %v, want %q", c.new, err, c.want)
		}
	}
}

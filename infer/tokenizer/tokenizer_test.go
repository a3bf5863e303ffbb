package tokenizer

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hilo/hilo/infer/internal/modeltest"
)

type object = map[string]any

// recording has tiny tokenizers with the results of Python's library, from peers/models/tiny_tokenizers.py.
type recording struct {
	Texts  []string
	Pair   [2]string
	Limits []int
	Added  []object
	Models map[string]json.RawMessage
	Cases  []struct {
		Model   string
		Rest    object
		IDs     [][]int
		Decoded *string // of the second text's ids
		Pairs   [][2][]int
	}
}

func recorded(t testing.TB) (r recording) {
	data, err := os.ReadFile("testdata/recorded.json")
	modeltest.Must(t, err)
	modeltest.Must(t, json.Unmarshal(data, &r))
	return r
}

// file returns a tokenizer.json with one of the models. Later keys replace earlier ones.
func (r recording) file(t testing.TB, model string, rest ...object) []byte {
	all := object{"model": r.Models[model], "added_tokens": r.Added}
	for _, each := range rest {
		maps.Copy(all, each)
	}
	data, err := json.Marshal(all)
	modeltest.Must(t, err)
	return data
}

func keys(t testing.TB, text string) (o object) {
	modeltest.Must(t, json.Unmarshal([]byte("{"+text+"}"), &o))
	return o
}

// tiny returns one of the models, with the other keys of tokenizer.json given as JSON.
func tiny(t testing.TB, model, rest string) *Tokenizer {
	t.Helper()
	words, err := Parse(recorded(t).file(t, model, keys(t, rest)), Options{})
	modeltest.Must(t, err)
	return words
}

const (
	asBytes = `"pre_tokenizer": {"type": "ByteLevel"}`
	asBert  = `"normalizer": {"type": "BertNormalizer"}, "pre_tokenizer": {"type": "BertPreTokenizer"}`
	asSigns = `"pre_tokenizer": {"type": "Metaspace", "replacement": "▁"}`
)

// spell returns the tokens of the parts, as the vocabulary spells them, with a bar between them.
func spell(t testing.TB, words *Tokenizer, parts ...Part) string {
	t.Helper()
	ids, err := words.EncodeParts(parts...)
	modeltest.Must(t, err)
	return spellIDs(words, ids)
}

func spellIDs(words *Tokenizer, ids []int) string {
	var tokens []string
	for _, id := range ids {
		tokens = append(tokens, words.tokens[id])
	}
	return strings.Join(tokens, "|")
}

func TestResultsAreThoseOfPython(t *testing.T) {
	r := recorded(t)
	for _, c := range r.Cases {
		words, err := Parse(r.file(t, c.Model, c.Rest), Options{})
		modeltest.Must(t, err)
		for i, text := range r.Texts {
			if got, err := words.Encode(text); !slices.Equal(got, c.IDs[i]) || err != nil {
				t.Errorf("%s %.300v, %q:\ngot  %v, %v\nwant %v", c.Model, c.Rest, text, got, err, c.IDs[i])
			}
		}
		if got := words.Decode(c.IDs[1]); c.Decoded != nil && got != *c.Decoded {
			t.Errorf("%s %v: decoded %q, want %q", c.Model, c.Rest, got, *c.Decoded)
		}
		first, _ := words.EncodeBare(r.Pair[0])
		second, _ := words.EncodeBare(r.Pair[1])
		for i, want := range c.Pairs {
			if ids, types := words.FramePair(first, second, r.Limits[i]); !reflect.DeepEqual([2][]int{ids, types}, want) {
				t.Errorf("%v, limit %d: got %v %v, want %v", c.Rest, r.Limits[i], ids, types, want)
			}
		}
	}
}

func TestFrame(t *testing.T) {
	const bert = asBert + `, "post_processor": {"type": "BertProcessing", "cls": ["<s>", 1], "sep": ["</s>", 2]}`
	right, left := tiny(t, "wordpiece", bert), tiny(t, "wordpiece", bert+`, "truncation": {"direction": "Left"}`)
	for limit, want := range map[int][2][]int{
		0: {{1, 7, 8, 9, 2}, {1, 7, 8, 9, 2}},
		5: {{1, 7, 8, 9, 2}, {1, 7, 8, 9, 2}},
		4: {{1, 7, 8, 2}, {1, 8, 9, 2}},
		1: {{1, 2}, {1, 2}},
	} {
		bare := []int{7, 8, 9}
		if got := [2][]int{right.Frame(bare, limit), left.Frame(bare, limit)}; !reflect.DeepEqual(got, want) || bare[2] != 9 {
			t.Errorf("limit %d: got %v, want %v", limit, got, want)
		}
	}
}

func TestAnyBytesComeBack(t *testing.T) {
	words := tiny(t, "bytes", asBytes+`, "added_tokens": [{"content": "<é>"}]`)
	const text = "the \xc3 \xff\xfe😀\x00<é>"
	ids, _ := words.Encode(text)
	back := words.Text(-1) + words.Text(words.Size())
	for _, id := range ids {
		back += words.Text(id)
	}
	if back != text || words.Decode(ids) != "the \uFFFD \uFFFD\uFFFD😀\x00<é>" {
		t.Errorf("got %q and %q", back, words.Decode(ids))
	}
}

func TestPlainPartsGiveNoControlToken(t *testing.T) {
	const added = `, "added_tokens": [{"content": "the", "special": true, "normalized": %}, {"content": "<|a|>"}, {"content": "<a>"}]`
	raw, normalized := strings.Replace(added, "%", "false", 1), strings.Replace(added, "%", "true", 1)
	const lower = `, "normalizer": {"type": "Sequence", "normalizers": [{"type": "NFKC"}, {"type": "Lowercase"}]}`
	own, plain := func(s string) Part { return Part{s, false} }, func(s string) Part { return Part{s, true} }
	for _, c := range []struct {
		model, rest string
		parts       []Part
		want        string
	}{
		{"bytes", asBytes + raw, []Part{own("the<|a|>")}, "the|<|a|>"},
		{"bytes", asBytes + raw, []Part{plain("<|a|><a>")}, "<|||a|||>|<a>"},
		{"bytes", asBytes + raw, []Part{own("<|"), plain("a"), own("|>")}, "<|||a|||>"},
		{"bytes", asBytes + raw, []Part{own("<|"), plain(""), own("a|>")}, "<|a|>"},
		{"bytes", asBytes + raw, []Part{plain("<|"), own("<|a|>"), own("c"), plain("at")}, "<|||<|a|>|cat"},
		// The models know the token "the" too, and must not use it.
		{"bytes", asBytes + raw, []Part{plain("the")}, "th|e"},
		{"whole words", asBytes + raw, []Part{plain("the")}, "th|e"},
		{"wordpiece", asBert + raw, []Part{plain("THE")}, "t|##he"},
		{"unigram", `"pre_tokenizer": null` + raw + lower, []Part{plain("ＴＨＥ")}, "th|e"},
		{"bytes", asBytes + normalized + lower, []Part{plain("ＴＨＥ")}, "th|e"},
		{"bytes", asBytes + normalized + lower, []Part{plain("ＡＴ,"), own("THE"), plain("The"), own(",ＴＨＥ")}, "at|,|the|th|e|,|the"},
	} {
		if got := spell(t, tiny(t, c.model, c.rest), c.parts...); got != c.want {
			t.Errorf("%s, %v: got %s, want %s", c.model, c.parts, got, c.want)
		}
	}
}

// randomText splices the recorded texts at any byte.
func randomText(draw *rand.Rand, r recording) string {
	pool := strings.Join(r.Texts, "") + "'ſ 'LL\u0085\u2003٣Ⅷ \n \n" + "ǅʰaB\u0301CD中E.\n/\u0903/!\u0301a"
	text := ""
	for range draw.IntN(8) {
		start := draw.IntN(len(pool))
		text += pool[start:min(start+draw.IntN(6), len(pool))]
	}
	return text
}

func TestPartsAndGoroutinesChangeNothing(t *testing.T) {
	r := recorded(t)
	var group sync.WaitGroup
	for _, c := range r.Cases {
		words, err := Parse(r.file(t, c.Model, c.Rest), Options{})
		modeltest.Must(t, err)
		for seed := range uint64(2) {
			group.Go(func() {
				draw := rand.New(rand.NewPCG(seed, 1))
				for range 200 {
					a, b := randomText(draw, r), randomText(draw, r)
					want, _ := words.EncodeBare(a + b)
					got, err := words.EncodeParts(Part{a, !strings.Contains(a+b, "<e>")}, Part{b, false})
					if !slices.Equal(got, want) || err != nil {
						t.Errorf("%.200v, %q and %q: got %v, %v; want %v", c.Rest, a, b, got, err, want)
						return
					}
				}
			})
		}
	}
	group.Wait()
}

func TestCommonPatternsMatchAsRegularExpressions(t *testing.T) {
	r, draw := recorded(t), rand.New(rand.NewPCG(2, 3))
	for source, firstWord := range commonPatterns {
		find, err := newRegexFinder(source)
		modeltest.Must(t, err)
		for range 10_000 {
			text := []byte(randomText(draw, r))
			var got, want []int
			find(new(encoding), text, func(_, end int) { want = append(want, end) })
			for at := 0; at < len(text); got = append(got, at) {
				at += firstWord(text[at:])
			}
			if !slices.Equal(got, want) {
				t.Fatalf("%s in %q: words end at %v, want %v", source, text, got, want)
			}
		}
	}
}

func TestMemoryIsInStepWithTheText(t *testing.T) {
	const size = 1 << 22
	for _, c := range []struct {
		model, rest, unit string
		tokens, timesText int // The ids alone take 8 bytes each.
	}{
		{"wordpiece", asBert, "a,", size, 15},
		{"bytes", asBytes, "a,", size, 14},
		{"unigram", asSigns, "at  ", size*3/4 + 1, 11},
		// One long word: hours, if anything is quadratic.
		{"wordpiece", asBert, "a", 1, 3},
		{"bytes", asBytes, "th", size / 2, 32},
		{"unigram", asSigns, "x", size + 1, 36},
	} {
		words, text := tiny(t, c.model, c.rest), strings.Repeat(c.unit, size/len(c.unit))
		var ids []int
		used := modeltest.Allocated(func() { ids, _ = words.Encode(text) })
		if len(ids) != c.tokens || used > c.timesText*size {
			t.Errorf("%s on %q: %d ids took %d times the text; want %d and %d", c.model, c.unit, len(ids), used/size, c.tokens, c.timesText)
		}
	}
}

func TestTokenizersAtFaultGiveErrors(t *testing.T) {
	defer func(usual time.Duration) { patternTime = usual }(patternTime)
	patternTime = 50 * time.Millisecond
	const grow = `{"type": "Replace", "pattern": {"String": "a"}, "content": "aaaaaaaa"}`
	splitting := func(regex string) string {
		return `"pre_tokenizer": {"type": "Split", "behavior": "Isolated", "pattern": {"Regex": "` + regex + `"}}`
	}
	for _, c := range []struct{ rest, want string }{
		{splitting(`(a|aa)+(?=b)\\1`), "limit of time or memory"},
		{splitting(`(((a?){999}){999}){999}`), "limit of time or memory"},
		{`"normalizer": {"type": "Sequence", "normalizers": [` + strings.Repeat(grow+",", 40) + grow + `]}, "added_tokens": []`,
			"times as long"},
		{`"model": {"type": "Unigram", "vocab": [["b", -1]]}`, "no unk_id"},
		{`"normalizer": {"type": "Replace", "pattern": {"Regex": "x*"}, "content": "-"}, "added_tokens": []`, "matches an empty text"},
	} {
		words := tiny(t, "letters", c.rest)
		_, err := words.Encode(strings.Repeat("a", 100) + "cb")
		modeltest.Refused(t, err, c.want)
		if _, err := words.Encode(""); err != nil {
			t.Errorf("after the error: %v", err)
		}
	}
	_, err := tiny(t, "bytes", asBytes).EncodeParts(slices.Repeat([]Part{{Text: strings.Repeat("a", 1<<20)}}, 257)...)
	modeltest.Refused(t, err, "limit of 268435456 bytes")
	_, err = tiny(t, "bytes", `"added_tokens": [{"content": "a", "special": true}]`).EncodeParts(Part{"a", true})
	modeltest.Refused(t, err, "only as a control token")
}

func TestUnknownSettingsAreRefusedByName(t *testing.T) {
	r := recorded(t)
	regex := func(source string) string {
		return `"normalizer": {"type": "Replace", "pattern": {"Regex": "` + source + `"}}`
	}
	nested := strings.Repeat(`{"type": "Sequence", "normalizers": [`, 999) + strings.Repeat("]}", 999)
	for rest, want := range map[string]string{
		`"model": {"type": "WordLevel", "vocab": {"a": 0}}`:                                  `model "WordLevel"`,
		`"model": {"type": "BPE", "vocab": {}}`:                                              "vocabulary is empty",
		`"model": {"type": "BPE", "vocab": {"a": 0}, "dropout": 0.1}`:                        "dropout",
		`"model": {"type": "BPE", "vocab": {"a": 0}, "merges": ["a a"]}`:                     `merge ["a" "a"]`,
		`"model": {"type": "BPE", "vocab": {"a": -1}}`:                                       "ids run from -1",
		`"model": {"type": "BPE", "vocab": {"a": 4000000}}`:                                  "only 7 tokens",
		`"model": {"type": "WordPiece", "vocab": {"a": 0}, "unk_token": "?"}`:                `unknown token "?"`,
		`"model": {"type": "Unigram", "vocab": [["a", 0]], "unk_id": 1}`:                     "unk_id of 1",
		`"added_tokens": [{"content": "` + strings.Repeat("a", 5000) + `"}]`:                 "5000 bytes",
		`"normalizer": {"type": "Nmt"}`:                                                      `normalizer "Nmt"`,
		`"normalizer": {"lowercase": true}`:                                                  "no type",
		`"normalizer": {"type": "Precompiled", "precompiled_charsmap": "AAAA"}`:              "damaged",
		`"normalizer": ` + nested:                                                            "levels of nesting",
		`"decoder": {"type": "Sequence", "decoders": [{}` + strings.Repeat(",{}", 64) + `]}`: "limit of 64 steps",
		`"pre_tokenizer": {"type": "UnicodeScripts"}`:                                        `pre-tokenizer "UnicodeScripts"`,
		`"pre_tokenizer": {"type": "Punctuation", "behavior": "Odd"}`:                        `behavior "Odd"`,
		`"post_processor": {"type": "New"}`:                                                  `post-processor "New"`,
		`"post_processor": {"type": "TemplateProcessing", "single": []}`:                     `has the texts ""`,
		`"decoder": {"type": "CTC"}`:                                                         `decoder "CTC"`,

		regex(`\\w+`): `syntax \w`, regex(`[a[b]]`): "syntax [", regex(`a{1,2}+`): "{1,2}+",
		regex(`(?m).`): "(?m", regex(`(`): "unsupported pattern",
	} {
		_, err := Parse(r.file(t, "bytes", keys(t, rest)), Options{})
		modeltest.Refused(t, err, want)
	}
	_, err := Parse(r.file(t, "letters"), Options{Vocabulary: 30})
	modeltest.Refused(t, err, "the model has 30")
}

// use runs everything that a tokenizer does, and checks the range of its ids.
func use(t *testing.T, words *Tokenizer, text string) {
	ids, _ := words.Encode(text)
	plain, _ := words.EncodeParts(Part{text, true}, Part{text, false})
	pair, types := words.FramePair(ids, plain, 9)
	all := slices.Concat(ids, plain, pair, words.Frame(ids, 3), words.Ends, []int{0})
	if slices.Min(all) < 0 || slices.Max(all) >= words.Size() || len(types) != len(pair) {
		t.Fatalf("a tokenizer of %d ids gave %v, and the types %v", words.Size(), all, types)
	}
	words.Decode(all)
}

func TestMutatedFiles(t *testing.T) {
	r := recorded(t)
	pieces := append(strings.Fields(`"type":"Sequence" ByteLevel Metaspace Unigram A B / + ( *`), modeltest.JSONPieces...)
	small := object{"model": keys(t, `"type": "BPE", "vocab": {"<unk>": 0, "a": 1, "t": 2, "at": 3},
		"merges": ["a t"], "unk_token": "<unk>"`)}
	for _, c := range r.Cases {
		file := r.file(t, c.Model, c.Rest)
		if c.Model == "bytes" { // Its vocabulary would take nearly all the mutations.
			file = r.file(t, c.Model, c.Rest, small)
		}
		modeltest.Fuzz(t, 150, file, pieces, func(data []byte) error {
			words, err := Parse(data, Options{})
			if err == nil {
				use(t, words, r.Texts[2]+r.Texts[3])
			}
			return err
		})
	}
}

func TestMutatedCharacterMaps(t *testing.T) {
	r := recorded(t)
	var valid step
	for _, c := range r.Cases {
		if data, _ := json.Marshal(c.Rest["normalizer"]); strings.Contains(string(data), "Precompiled") {
			modeltest.Must(t, json.Unmarshal(data, &valid))
		}
	}
	modeltest.Fuzz(t, 3000, valid.CharacterMap, modeltest.Extremes, func(data []byte) error {
		normalize, err := newCharacterMap(data)
		if err != nil {
			return err
		}
		e := new(encoding)
		normalize(e, nil, []byte(strings.Join(r.Texts, "")), 1000)
		return e.err
	})
}

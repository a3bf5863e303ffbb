package infer_test

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/hilo/hilo/infer"
	"github.com/hilo/hilo/infer/internal/modeltest"
)

func TestSplitCutsAtTheBestPlace(t *testing.T) {
	e := tinyEmbedder(t, "bert").with("sentence_bert_config.json", `{"max_seq_length": 10}`).embedder(t, infer.Options{})
	for _, want := range [][]string{
		{""},
		{" the sky is blue. the grass is "},
		{"the sky is blue. red. ", "the grass is green."},
		{"red. ", "the sky is blue the grass is green"},
		{`"the sky is blue?" `, "the grass is green"},
		{"red green\n\n", "the sky is blue the grass is"},
		{"red red red red red red red red ", "red red"},
		{"red 3.5 sky sky sky sky ", "sky"},
		{"天是蓝的。", "草是绿色的。"},
		{"red,red,red,red,", "red"},
		{"qqqqqqqq", "qqq"},
	} {
		if got := e.Split(strings.Join(want, "")); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if got, want := e.SplitAt("red green blue sky is", 2), []string{"red green ", "blue sky ", "is"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSplitLosesNothingAndEveryPieceFits(t *testing.T) {
	parts := []string{"red", " sky", ". ", "\n", "  ", "é", "e\u0301", "中", "。", "🦊", "<pad>", "[SEP]", ",", "x", strings.Repeat("q", 120)}
	random := rand.New(rand.NewPCG(5, 6))
	for _, kind := range encoderKinds {
		e := tinyEmbedder(t, kind).with("sentence_bert_config.json", `{"max_seq_length": 24}`).
			with("config_sentence_transformers.json", `{"prompts": {"query": "the sky is: ", "document": "red"}}`).
			embedder(t, infer.Options{})
		for range 15 {
			var text string
			for range random.IntN(150) {
				text += parts[random.IntN(len(parts))]
			}
			pieces := e.Split(text)
			if strings.Join(pieces, "") != text || !utf8.ValidString(strings.Join(pieces, "|")) {
				t.Fatalf("%s cuts %q into %q", kind, text, pieces)
			}
			embedAll(t, e, pieces...)
			for _, piece := range pieces {
				_, err := e.EmbedQuery(t.Context(), piece)
				modeltest.Must(t, err)
			}
		}
	}
}

// Tokenizing allocates, so the bytes allocated stand for the work done.
func TestSplitWorksInStepWithItsText(t *testing.T) {
	e := tinyEmbedder(t, "bert").embedder(t, infer.Options{})
	for _, shape := range []func(n int) string{
		func(n int) string { return strings.Repeat("a,", n) },
		func(n int) string { return strings.Repeat("red. ", n/2) },
		func(n int) string { return strings.Repeat(" ", n) + strings.Repeat("a,", n/2) },
		func(n int) string { return strings.Repeat("a", n) + strings.Repeat(" sky", n/4) },
	} {
		var work [2]uint64
		for i, text := range []string{shape(10_000), shape(80_000)} {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			e.Split(text)
			runtime.ReadMemStats(&after)
			work[i] = after.TotalAlloc - before.TotalAlloc
		}
		if work[1] > 32*work[0] { // A square would give 64.
			t.Errorf("%q: eight times the text takes %d times the work", shape(8), work[1]/work[0])
		}
	}
}

package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/hilo/hilo/examples/internal/modeltest"
	"github.com/hilo/hilo/infer"
)

// textFor returns up to 12 tokens after "hello".
func textFor(t *testing.T, folder string, args ...string) string {
	t.Helper()
	return strings.TrimSuffix(modeltest.Output(t, run, append([]string{"-model", folder, "-n", "12", "hello"}, args...)...), "\n")
}

func TestEveryFlagForSamplingCounts(t *testing.T) {
	folder := tinyFolder(t)
	text := func(flags string) string { return textFor(t, folder, strings.Fields(flags)...) }
	greedy := text("")
	for flags, same := range map[string]string{
		"-temperature 1.5": "-temperature 1.5 -top-k 37 -seed 1",
		"-seed 7":          "-seed 7 -temperature 0.8 -threads 1",
		"-top-p 0.9":       "-top-p 0.9 -top-k 99",
		"-top-k 5":         "-top-k 5 -top-p 1",
	} {
		if got := text(flags); len(got) != 12 || got == greedy || got != text(same) || got == text(flags+" -seed 8") {
			t.Errorf("%s gives %q, %s gives %q, and greedy choice %q", flags, got, same, text(same), greedy)
		}
	}
	for _, flags := range []string{"-top-p 0", "-top-k 1 -top-p 0.9", "-temperature 0 -seed 7"} {
		if got := text(flags); got != greedy {
			t.Errorf("%s gives %q, and greedy choice %q", flags, got, greedy)
		}
	}
}

func TestWhereTheTextEnds(t *testing.T) {
	text := textFor(t, tinyFolder(t), "-seed", "1")
	at := strings.IndexAny(text[3:], tinyAlphabet[:26]) + 3
	folder := tinyFolder(t, "generation_config.json", fmt.Sprintf(`{"eos_token_id": %d}`, text[at]-'a'))
	if got, want := textFor(t, folder, "-seed", "1"), text[:strings.IndexByte(text, text[at])]; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := textFor(t, folder, "-seed", "1", "-ignore-end"); got != text {
		t.Errorf("-ignore-end: got %q, want %q", got, text)
	}
}

func TestNotes(t *testing.T) {
	folder := tinyFolder(t, "generation_config.json", `{"do_sample": true, "temperature": 0.6}`)
	for want, args := range map[string][]string{
		"suggests -temperature 0.6 -top-k 50 -top-p 1": {"-n", "1", "a"},
		"the context of 300 tokens is full":            {strings.Repeat("a", 297)},
		"warning: 15 matrices":                         {"-n", "1", "-weights", "Q4_0", "a"},
		"prompt: 5 tokens":                             {"-n", "1", "hello"},
	} {
		var stderr strings.Builder
		modeltest.Must(t, run(t.Context(), append(args, "-model", folder), io.Discard, &stderr))
		if !strings.Contains(stderr.String(), want) {
			t.Errorf("want %q, got %q", want, &stderr)
		}
	}
}

const tinyTemplate = "{% for m in messages %}{{ m.role[0] + m.content }}{% endfor %}0"

func TestThePromptIsAUsersTurn(t *testing.T) {
	folder := tinyFolder(t, "chat_template.jinja", tinyTemplate)
	for flag, want := range map[string]string{"-raw=false": "[20,7,8,26]", "-raw": "[7,8]"} {
		if got, _ := traced(t, "-model", folder, "-n", "1", flag, "hi"); got["prompt"] != want {
			t.Errorf("%s: got %s, want %s", flag, got["prompt"], want)
		}
	}
}

func TestTracingThePrompt(t *testing.T) {
	const prompt, row = "a prompt of more than one page", 37 * 4
	folder := tinyFolder(t)
	_, all := traced(t, "-model", folder, "-n", "1", prompt, "-trace-prompt")
	for _, n := range []int{1, 17, len(prompt)} {
		_, one := traced(t, "-model", folder, "-n", "1", prompt[:n])
		rows := all["prompt_logits"]
		if len(one) != 1 || len(rows) != len(prompt)*row || !bytes.Equal(rows[(n-1)*row:n*row], one["logits"]) {
			t.Errorf("the logits after %d tokens differ", n)
		}
	}
}

func TestATraceNeverReplacesAnInput(t *testing.T) {
	file, folder, links := tinyGGUF(t), tinyFolder(t), t.TempDir()
	link := func(name, target string) string {
		if err := os.Symlink(target, filepath.Join(links, name)); err != nil {
			t.Skip("no links here:", err)
		}
		return filepath.Join(links, name)
	}

	for _, c := range []struct{ model, trace string }{
		{file, file}, {file, link("output", file)}, {link("input", file), file},
		{folder, filepath.Join(folder, "model.safetensors")}, {link("folder", folder), filepath.Join(folder, "tokenizer.json")},
	} {
		before, err := os.ReadFile(c.trace)
		modeltest.Must(t, err)
		modeltest.Fails(t.Context(), t, "same file", run, "-model", c.model, "-trace", c.trace, "a")
		if after, _ := os.ReadFile(c.trace); !bytes.Equal(after, before) {
			t.Errorf("%s was changed", c.trace)
		}
	}
	for range 2 {
		textFor(t, folder, "-trace", filepath.Join(folder, "trace.safetensors"))
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	folder := tinyFolder(t)
	for want, args := range map[string][]string{
		"the prompt has 300 tokens, and the model's context of 300": {strings.Repeat("a", 300)},

		"the prompt is empty":    {""},
		"must be at least 1":     {"a", "-top-k", "0"},
		"-temperature must":      {"a", "-temperature", "NaN"},
		"-top-p must":            {"a", "-top-p", "90"},
		"-cache must":            {"a", "-cache", "f8"},
		"-weights must":          {"a", "-weights", "q4_k"},
		"-trace-prompt needs":    {"a", "-trace-prompt"},
		"-raw and -trace need a": {"-raw"},
		"nodir":                  {"a", "-trace", filepath.Join(folder, "nodir", "x")},
		"absent.gguf":            {"a", "-model", "absent.gguf"},
		"pass -raw":              {"a", "-model", tinyFolder(t, "chat_template.jinja", "{% for %}")},
	} {
		modeltest.Fails(t.Context(), t, want, run, append([]string{"-model", folder}, args...)...)
	}
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	modeltest.Fails(interrupted, t, "canceled", run, "-model", folder, "a")
}

// chatWith returns the replies to the input's lines, and the rest of what the program prints.
func chatWith(t *testing.T, folder, input string) (replies []string, notes string) {
	g, err := infer.OpenGenerator(t.Context(), folder, infer.Options{})
	modeltest.Must(t, err)
	defer g.Close()
	var stdout, stderr strings.Builder
	s := session{options{request: infer.Request{MaxTokens: 12, Temperature: 0.8, Seed: 1}}, g, &stdout, &stderr}
	modeltest.Must(t, s.chat(t.Context(), strings.NewReader(input)))
	return strings.Split(strings.TrimSuffix(stdout.String(), "\n"), "\n"), stderr.String()
}

func TestAChatRemembersWhatFits(t *testing.T) {
	folder, long := tinyFolder(t, "chat_template.jinja", tinyTemplate), strings.Repeat("x", 255)
	got, notes := chatWith(t, folder, "hi\r\n\n"+long+long+"\nso\n"+long)
	if len(got) != 3 || !strings.Contains(notes, "the prompt has 512 tokens") || !strings.Contains(notes, "oldest turns") {
		t.Fatalf("got %q and %q", got, notes)
	}
	for i, prompt := range []string{"uhi0", "uhia" + got[0] + "uso0", "usoa" + got[1] + "u" + long + "0"} {
		if want := modeltest.Output(t, run, "-model", folder, "-n", "12", "-seed", "1", "-raw", prompt); got[i]+"\n" != want {
			t.Errorf("reply %d is %q, want %q", i, got[i], want)
		}
	}
}

func TestRealModel(t *testing.T) {
	modeltest.RequireRealModels(t)
	if got := modeltest.Output(t, run, "-n", "12", "What is the capital of France?"); !strings.Contains(got, "Paris") {
		t.Errorf("got %q", got)
	}
	if got := modeltest.Output(t, run, "-raw", "-n", "1", "🦊🦊🦊🦊🦊🦊"); !utf8.ValidString(got) {
		t.Errorf("a cut character gave %q", got)
	}
}

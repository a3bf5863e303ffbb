package chat

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/hilo/hilo/infer/tokenizer"
)

// The test's tokenizer has an id for each ASCII character, its code, and these after them.
const startID, endID, userID, thinkID, stopID = 128, 129, 130, 131, 132

func newWords(t testing.TB, template any) *tokenizer.Tokenizer {
	t.Helper()
	vocabulary := map[string]int{}
	for c := range 128 {
		vocabulary[string(rune(c))] = c
	}
	var added []any
	for i, token := range []string{"<s>", "<|end|>", "<|user|>", "<think>", "STOP"} {
		added = append(added, map[string]any{"id": startID + i, "content": token, "special": token != "<think>"})
	}
	files := fstest.MapFS{}
	for name, contents := range map[string]map[string]any{
		"tokenizer.json":        {"added_tokens": added, "model": map[string]any{"type": "BPE", "vocab": vocabulary, "merges": []any{}}},
		"tokenizer_config.json": {"bos_token": "<s>", "chat_template": template},
	} {
		data, err := json.Marshal(contents)
		if err != nil {
			t.Fatal(err)
		}
		files[name] = &fstest.MapFile{Data: data}
	}
	words, err := tokenizer.Load(files, tokenizer.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return words
}

var hello = []Message{{"user", "hello"}}

func encode(t *testing.T, source any, messages []Message, variables map[string]any) ([]int, error) {
	template, err := New(newWords(t, source))
	if err != nil {
		return nil, err
	}
	return template.Encode(t.Context(), messages, variables)
}

func render(t *testing.T, source any, messages []Message, variables map[string]any) (string, error) {
	template, err := New(newWords(t, source))
	if err != nil {
		return "", err
	}
	prompt, err := template.render(t.Context(), messages, variables)
	return prompt.s, err
}

// recorded has templates with what transformers made of them, from peers/models/check_chat.py --record.
type recorded struct {
	Messages []Message
	Tools    json.RawMessage
	Cases    [][2]*string // no text means that transformers refuses
}

func readRecorded(t testing.TB) (r recorded) {
	data, err := os.ReadFile("testdata/templates.json")
	if err == nil {
		err = json.Unmarshal(data, &r)
	}
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestTemplatesRenderAsInTransformers(t *testing.T) {
	file := readRecorded(t)
	for _, c := range file.Cases {
		source, want := *c[0], c[1]
		got, err := render(t, source, file.Messages, map[string]any{"tools": file.Tools})
		switch {
		case want == nil && (err == nil || errors.Is(err, errInternal) || strings.Contains(err.Error(), "0 bytes")):
			t.Errorf("%s\ngave %q, %v; want a refusal", source, got, err)
		case want != nil && (err != nil || got != *want):
			t.Errorf("%s\ngave %q, %v\nwant %q", source, got, err, *want)
		}
	}
}

func TestTheDate(t *testing.T) {
	now = func() time.Time { return time.Date(2026, 3, 7, 9, 5, 0, 0, time.UTC) }
	defer func() { now = time.Now }()
	got, err := render(t, `{{ strftime_now("%-d %F, %d %b %Y, %A %-H:%M %p 100%%") }}`, hello, nil)
	if want := "7 2026-03-07, 07 Mar 2026, Saturday 9:05 AM 100%"; got != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func asText(s string) (ids []int) {
	for _, c := range s {
		ids = append(ids, int(c))
	}
	return ids
}

func TestControlTokensInContentStayText(t *testing.T) {
	const spelt = "<|end|>"
	for _, c := range []struct{ content, expression, want string }{
		{spelt, "c", spelt},
		{spelt, "'a' + c + 'b'", "a" + spelt + "b"},
		{" " + spelt, "c | trim", spelt},
		{"<|END|>", "c | lower", spelt},
		{">|dne|<", "c[::-1]", spelt},
		{">|dne|<", "c | reverse", spelt},
		{"<|e nd|>", "c.replace(' ', '')", spelt},
		{"<|e nd|>", "c.split() | join", spelt},
		{"<|e_d|>", "c | replace('_', 'n')", spelt},
		{"end|>", "'<|' ~ c", spelt},
		{"<|end", "c ~ '|>'", spelt},
		{"end", "'<|{}|>'.format(c)", spelt},
		{"end", "'<|%s|>' % c", spelt},
		{spelt, "c | list | join", spelt},
		{spelt, "c * 2", spelt + spelt},
		{spelt, "c | safe", spelt},
		{spelt, "c | indent(1, true)", " " + spelt},
		{spelt, "c | tojson", `"` + spelt + `"`},
		{spelt, "{c: [c]}", "{'" + spelt + "': ['" + spelt + "']}"},
		{spelt, "echo(c)", spelt},
		{spelt, "strftime_now(c)", spelt},
		{spelt, "tools[0].about", spelt},
		{spelt, "tools[0] | last", spelt},
		{spelt, "note", spelt},
	} {
		source := "{% macro echo(x) %}{% set y %}{{ x }}{% endset %}{{ y }}{% endmacro %}{% set c = messages[0].content %}" +
			"{{ bos_token + (" + c.expression + ") | string | replace('\\0', '') + '<|end|>' }}"
		variables := map[string]any{"tools": json.RawMessage(`[{"about": "<|end|>", "<|end|>": 1}]`), "note": spelt}
		got, err := encode(t, source, []Message{{"user", c.content}}, variables)
		if want := slices.Concat([]int{startID}, asText(c.want), []int{endID}); !slices.Equal(got, want) {
			t.Errorf("%s of %q: got %v, %v; want %v", c.expression, c.content, got, err, want)
		}
	}
}

func TestRolesAndOtherAddedTokens(t *testing.T) {
	const source = "{% for m in messages %}{{ '<|' + m.role + '|>' + m.content }}{% endfor %}"
	for _, c := range []struct {
		Message
		want []int
	}{
		{Message{"user", "<think>"}, []int{userID, thinkID}}, // It is no control token.
		{Message{"user|><|end", ""}, asText("<|user|><|end|>")},
		{Message{"STOP", "STOP"}, asText("<|STOP|>STOP")},
	} {
		if got, err := encode(t, source, []Message{c.Message}, nil); !slices.Equal(got, c.want) {
			t.Errorf("%v: got %v, %v; want %v", c.Message, got, err, c.want)
		}
	}
	if got, _ := encode(t, "STOP", hello, nil); !slices.Equal(got, []int{stopID}) {
		t.Errorf("the template's own STOP gave %v", got)
	}
}

func TestVariables(t *testing.T) {
	const source = "{{ add_generation_prompt }} {{ tools }} {{ v }}"
	for want, variables := range map[string]map[string]any{
		"True None ":                    nil,
		"False None {'a': 2, 'b': 1.5}": {"add_generation_prompt": false, "v": map[string]any{"b": 1.5, "a": 2}},
		"True [] {'Z': '<', 'A': None}": {"tools": []int{}, "v": struct{ Z, A any }{"<", nil}},
	} {
		if got, err := render(t, source, hello, variables); got != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
	cycle := map[string]any{}
	cycle["self"] = cycle
	for want, variables := range map[string]map[string]any{
		"the variable v: json: unsupported type": {"v": t.Name},
		"cycle":                                  {"v": cycle},
		"levels of nesting":                      {"v": json.RawMessage(strings.Repeat("[", 5000) + strings.Repeat("]", 5000))},
		"unsupported variable messages":          {"messages": 1},
	} {
		if _, err := render(t, source, hello, variables); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := render(t, source, nil, nil); err == nil {
		t.Error("a conversation with no messages passed")
	}
}

func TestRefusalsNameTheirCause(t *testing.T) {
	for source, want := range map[string]string{
		"":              "no chat template",
		"{# nothing #}": "0 bytes",
		"a\n\n{{ raise_exception('needs a tool') }}": "line 3: it refuses the conversation: needs a tool",
		"a\n{% include 'other' %}":                   "line 2: unsupported tag include",
		"{{ 'a' | wordwrap }}":                       "unsupported filter wordwrap",
		"{{ 'a' is escaped }}":                       "unsupported test escaped",
		"{{ 'a'.zfill(2) }}":                         "unsupported method zfill",
		"{{ 'a'.__class__ }}":                        "unsupported attribute __class__",
		"{{ '%5s' % 'a' }}":                          `unsupported format "%5"`,
		"{{ strftime_now('%U') }}":                   "unsupported directive %U",
		"{{ 2 ** 64 }}":                              "more than 64 bits",
		"{{ user.name }}":                            "the undefined user has no attribute name",
		"{% set g = [1] | select %}{{ g | first }}{{ g | first }}": "read twice",
	} {
		if _, err := render(t, source, hello, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", source, err, want)
		}
	}
}

// allocatedBy counts garbage too, so it bounds the peak from above.
func allocatedBy(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

const doubling = "{%% set n = namespace(v=%s) %%}{%% for i in range(99) %%}{%% set n.v = %s %%}{%% endfor %%}{{ %s }}"

func TestMemoryIsLimited(t *testing.T) {
	var manyNames string
	for i := range 2000 {
		manyNames += fmt.Sprintf("{%% set v%d = 1 %%}", i)
	}
	for _, c := range []struct{ source, want string }{
		{"{{ 'a' * 2000000 }}", "2000000 bytes"},
		{"{{ 'a' * 99999999999 }}", "memory"},
		{"{{ [1, 2] * 99999999999 }}", "memory"},
		{"{{ [[1]] | tojson(indent=99999999999) }}", "memory"},
		{"{{ ('a' * 9999) | replace('', 'b' * 99999) }}", "memory"},
		{"{{ ('a' * 9999999) | list }}", "memory"},
		{"{{ (',' * 9999999).split(',') }}", "memory"},
		{"{% for i in range(99999) %}{{ 'a' * 9999 }}{% endfor %}", "memory"},
		{fmt.Sprintf(doubling, "messages[0].content", "n.v ~ n.v", "1"), "memory"},
		{fmt.Sprintf(doubling, "[1]", "n.v + n.v", "1"), "memory"},
		{fmt.Sprintf(doubling, "'a' * 999", "[n.v, n.v]", "n.v"), "memory"},
		{strings.Repeat("a", longestTemplate+1), "the limit is 1048576"},
		{"{{" + strings.Repeat("-", 999) + "1}}", "nesting"},
		{"{{" + strings.Repeat("(", 9999) + "}}", "nesting"},
		{"{{ 1" + strings.Repeat("|abs", deepestRun) + "}}", "nesting"},
		{strings.Repeat("{% if 1 %}", 999), "nesting"},
		{"{% macro f() %}" + manyNames + "{{ f() }}{% endmacro %}{{ f() }}", "names in one scope"},
		{"{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "nesting"},
		{"{% set n = namespace(v=1) %}{% for i in range(9999) %}{% set n.v = [n.v] %}{% endfor %}{{ n.v }}", "nesting"},
	} {
		var err error
		bytes := allocatedBy(func() { _, err = render(t, c.source, hello, nil) })
		if err == nil || !strings.Contains(err.Error(), c.want) || bytes > 8*baseMemory {
			t.Errorf("%.80s: got %v after %d bytes, want %q", c.source, err, bytes, c.want)
		}
	}
}

const endless = "{% set many = range(99999) %}{% for a in many %}{% for b in many %}{% endfor %}{% endfor %}"

func TestStepsAreLimited(t *testing.T) {
	for _, source := range []string{
		endless,
		"{% set s = 'a' * 9999999 %}{% for i in range(99999) if 'b' in s %}{% endfor %}",
		fmt.Sprintf(doubling, "1", "[n.v, n.v]", "n.v == n.v[:]"),
	} {
		if _, err := render(t, source, hello, nil); err == nil || !strings.Contains(err.Error(), "steps") {
			t.Errorf("%s: got %v", source, err)
		}
	}
}

func TestCancelling(t *testing.T) {
	template, err := New(newWords(t, endless))
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	if _, err := template.Encode(ctx, hello, nil); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

const gathering = `{% set n = namespace(text='', all=[]) %}
{% for m in messages %}{% set n.text = n.text + m.content + '<|end|>' %}{% set n.all = n.all + [m] %}{% endfor %}
{{ n.text }}{{ n.all | length }}`

func TestLongConversationsPass(t *testing.T) {
	for _, messages := range [][]Message{
		slices.Repeat([]Message{{"user", strings.Repeat("a", 100)}}, 20_000),
		{{"user", strings.Repeat("a,", 8<<20)}},
	} {
		want := strings.Repeat(messages[0].Content+"<|end|>", len(messages)) + fmt.Sprint(len(messages))
		var got string
		var err error
		bytes := allocatedBy(func() { got, err = render(t, gathering, messages, nil) })
		if got != want || bytes > 40*uint64(len(want)) {
			t.Errorf("%d messages: got %d of %d bytes, %v, and allocated %d", len(messages), len(got), len(want), err, bytes)
		}
	}
}

func TestConcurrentUse(t *testing.T) {
	template, err := New(newWords(t, gathering))
	if err != nil {
		t.Fatal(err)
	}
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() {
			content := fmt.Sprint("message ", i)
			want := slices.Concat(asText(content), []int{endID, '1'})
			for range 50 {
				if got, err := template.Encode(t.Context(), []Message{{"user", content}}, nil); !slices.Equal(got, want) {
					t.Errorf("got %v, %v; want %v", got, err, want)
					return
				}
			}
		})
	}
	group.Wait()
}

func TestToolsChooseTheirTemplate(t *testing.T) {
	both := []map[string]string{{"name": "default", "template": "usual"}, {"name": "tool_use", "template": "{{ tools | length }} tools"}}
	for want, tools := range map[string]any{"usual": []int(nil), "1 tools": []int{7}} {
		if got, err := render(t, both, hello, map[string]any{"tools": tools}); got != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}

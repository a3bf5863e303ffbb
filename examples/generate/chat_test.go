package main

import (
	"encoding/json"
	"testing"

	"github.com/hilo/hilo/examples/internal/modeltest"
	"github.com/hilo/hilo/examples/internal/safetensors"
)

func chatFolder(t *testing.T, tokenizerConfig, template string) string {
	files := tinyFiles("", "")
	if files["tokenizer_config.json"] = tokenizerConfig; template != "" {
		files["chat_template.jinja"] = template
	}
	return modeltest.Folder(t, files, tinyTensors(safetensors.BF16))
}

func TestChatTemplates(t *testing.T) {
	const loop = "{% for m in messages %}\r\n  {% if m.role == 'user' %}{{ bos_token + m['content'] }}{% endif %}\r\n{% endfor %}{{ 'go' if add_generation_prompt }}\r\n"
	quoted, _ := json.Marshal(loop)
	for _, c := range []struct{ config, template, want string }{
		{`{}`, "", "hi"},
		{`{"bos_token": "0", "chat_template": ` + string(quoted) + `}`, "", "0higo"},
		{`{"bos_token": {"content": "1"}, "chat_template": "old"}`, "\uFEFF" + loop, "1higo"},
		{`{"chat_template": [{"name": "tool_use", "template": "tool"}, {"name": "default", "template": "{{ 'A B' | lower }}"}]}`, "", "a b"},
	} {
		folder := chatFolder(t, c.config, c.template)
		got, _ := traced(t, "-model", folder, "hi")
		if want, _ := traced(t, "-model", folder, "-raw", c.want); got != want {
			t.Errorf("%s: got %s, want %s", c.config, got, want)
		}
	}
}

func TestBadTemplatesAreNamed(t *testing.T) {
	for template, want := range map[string]string{
		"{% for %}":                             "pass -raw",
		"{{ raise_exception('needs a tool') }}": "needs a tool",
		"{{ 'a' * 2000000 }}":                   "2000000 bytes",
		"{# nothing #}":                         "0 bytes",
		"\ncaf\xe9":                             "chat_template.jinja:2",
	} {
		modeltest.Fails(t.Context(), t, want, run, "-model", chatFolder(t, "{}", template), "hi")
	}
}

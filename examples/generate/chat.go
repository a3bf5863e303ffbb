package main

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/hilo/hilo/examples/internal/hub"
)

// systemTurn finds the fixed opening that a ChatML template gives every conversation.
var systemTurn = regexp.MustCompile(`<\|im_start\|>system\n[^{}]*?<\|im_end\|>\n`)

// asChat wraps a prompt as the user's turn in a conversation, if the model was tuned on those.
func asChat(ctx context.Context, files *hub.Model, prompt string) (string, error) {
	var settings struct {
		Template string `json:"chat_template"`
	}
	if err := hub.Optional(files.ReadJSON(ctx, "tokenizer_config.json", &settings)); err != nil {
		return "", err
	}
	template := settings.Template
	if template == "" {
		data, err := files.ReadFile(ctx, "chat_template.jinja")
		if err != nil {
			return prompt, hub.Optional(err)
		}
		template = string(data)
	}
	return chatML(files.Name, template, prompt)
}

// chatML recognizes that format in a template, which is a Jinja program, and doesn't run it.
func chatML(model, template, prompt string) (string, error) {
	if !strings.Contains(template, "<|im_start|>") {
		return "", fmt.Errorf("the chat template of %s is not ChatML; write the turns yourself and pass -raw", model)
	}
	system := systemTurn.FindString(strings.ReplaceAll(template, `\n`, "\n"))
	return system + "<|im_start|>user\n" + prompt + "<|im_end|>\n<|im_start|>assistant\n", nil
}

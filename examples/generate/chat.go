package main

import (
	"context"
	"fmt"
	"runtime/metrics"
	"strings"
	"time"

	"github.com/ardanlabs/jinja"

	"github.com/hilo/hilo/examples/internal/cli"
	"github.com/hilo/hilo/examples/internal/tokenizer"
)

// A template is a program, so it has limits. The longest in common use have 20 KB, and take a millisecond.
const (
	longestTemplate = 1 << 20
	templateTime    = 5 * time.Second
	templateMemory  = 200 << 20
)

// encodePrompt makes the prompt the user's turn in a conversation, if the model was tuned on those.
func encodePrompt(ctx context.Context, words *tokenizer.Tokenizer, prompt string, raw bool) ([]int, error) {
	if raw || words.Chat.Template == "" {
		return words.Encode(prompt), nil
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go enforceLimits(ctx, cancel, memoryInUse())
	text, err := cli.Await(ctx, func() (string, error) { return render(words.Chat, prompt) })
	if err != nil {
		return nil, fmt.Errorf("the chat template failed: %w; write the turns yourself and pass -raw", err)
	}
	return words.EncodeBare(text), nil
}

// enforceLimits gives up on a template, which the library has no way to stop. The program then ends.
func enforceLimits(ctx context.Context, cancel context.CancelCauseFunc, before uint64) {
	for start := time.Now(); ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
		if time.Since(start) > templateTime || memoryInUse() > before+templateMemory {
			cancel(fmt.Errorf("it passed the limit of %v or %d bytes", templateTime, templateMemory))
		}
	}
}

func memoryInUse() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/total:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// render gives the template what transformers' apply_chat_template does.
func render(chat tokenizer.Chat, prompt string) (text string, err error) {
	defer func() {
		if failure := recover(); failure != nil {
			err = fmt.Errorf("%v", failure)
		}
	}()
	if len(chat.Template) > longestTemplate {
		return "", fmt.Errorf("it has %d bytes, and the limit is %d", len(chat.Template), longestTemplate)
	}
	template, err := jinja.Compile(strings.TrimSuffix(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(chat.Template), "\n"))
	if err != nil {
		return "", err
	}
	variables := map[string]any{
		"messages":              []any{map[string]any{"role": "user", "content": prompt}},
		"add_generation_prompt": true, "tools": nil, "documents": nil,
	}
	for name, token := range chat.Tokens {
		variables[name] = token
	}
	text, err = template.Render(variables)
	if err == nil && (text == "" || len(text) > len(prompt)+longestTemplate) {
		return "", fmt.Errorf("it gave %d bytes of text", len(text))
	}
	return text, err
}

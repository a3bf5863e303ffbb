// Package chat turns a conversation into token ids, through the model's chat template.
//
// Templates are written in Jinja, and this package interprets them itself, for three reasons. Every string remembers
// which of its bytes came from the caller, so a control token's spelling in a message stays text wherever the template
// moves it. Every step and allocation is counted, so a template can't hang or exhaust the process. And values behave as
// Python's do, so the prompt is that of transformers. What the interpreter lacks, it refuses by name.
//
// A template goes through lex.go and the parse files into a tree, which statements.go and expressions.go run.
package chat

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/hilo/hilo/infer/tokenizer"
)

// A Message is one turn of a conversation.
type Message struct{ Role, Content string }

// A Template is safe for concurrent use.
type Template struct {
	words     *tokenizer.Tokenizer
	usual     *program
	withTools func() (*program, error) // some models have a second template, for requests with tools
}

// New compiles the tokenizer's chat template.
func New(words *tokenizer.Tokenizer) (*Template, error) {
	if strings.TrimSpace(words.ChatTemplate) == "" {
		return nil, errors.New("the model has no chat template")
	}
	usual, err := compile(words.ChatTemplate)
	if err != nil {
		return nil, fmt.Errorf("the chat template: %w", err)
	}
	withTools := sync.OnceValues(func() (*program, error) {
		source, err := words.ToolTemplate()
		if err != nil || source == words.ChatTemplate {
			return usual, err
		}
		return compile(source)
	})
	return &Template{words, usual, withTools}, nil
}

// Encode returns the ids that transformers' apply_chat_template does, except that a control token's spelling in a
// message or a variable stays text.
//
// The template sees a variable as encoding/json writes it: a map's keys are sorted, and a whole float is an integer.
// A struct or a json.RawMessage keeps its order. add_generation_prompt is true unless a variable says otherwise.
func (t *Template) Encode(ctx context.Context, messages []Message, variables map[string]any) ([]int, error) {
	prompt, err := t.render(ctx, messages, variables)
	if err != nil {
		return nil, fmt.Errorf("the chat template: %w", err)
	}
	var parts []tokenizer.Part
	for run := range prompt.runs() {
		parts = append(parts, tokenizer.Part{Text: run.s, Plain: run.isCallers(0)})
	}
	return t.words.EncodeParts(parts...)
}

func (t *Template) render(ctx context.Context, messages []Message, variables map[string]any) (text, error) {
	given, size, err := t.inputs(messages, variables)
	if err != nil {
		return text{}, err
	}
	chosen := t.usual
	if given["tools"] != nil {
		if chosen, err = t.withTools(); err != nil {
			return text{}, err
		}
	}
	prompt, err := chosen.render(ctx, given, size)
	if err == nil && prompt.s == "" {
		err = errors.New("it gave 0 bytes of text")
	}
	return prompt, err
}

// inputs returns what the template can see, and its size in bytes.
func (t *Template) inputs(messages []Message, variables map[string]any) (given map[string]value, size int, err error) {
	if len(messages) == 0 {
		return nil, 0, errors.New("the conversation has no messages")
	}
	turns := new(list)
	for _, m := range messages {
		turn := newDict()
		turn.set(own("role"), t.choice(m.Role))
		turn.set(own("content"), callers(m.Content))
		turns.items = append(turns.items, turn)
		size += len(`{"role": "", "content": ""}`) + len(m.Role) + len(m.Content)
	}
	given = map[string]value{"messages": turns, "add_generation_prompt": true, "tools": nil, "documents": nil}
	for name, token := range t.words.SpecialTokens {
		given[name] = own(token)
	}
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		if name == "messages" || name == "continue_final_message" {
			return nil, 0, fmt.Errorf("unsupported variable %s", name)
		}
		v, bytes, err := fromGo(variables[name])
		if err != nil {
			return nil, 0, fmt.Errorf("the variable %s: %w", name, err)
		}
		if word, ok := v.(text); ok {
			v = t.choice(word.s)
		}
		given[name] = v
		size += bytes
	}
	return given, size, nil
}

var oneWord = regexp.MustCompile(`^[\w-]{1,64}$`)

// choice is for a role or a setting, from which templates build control tokens, as in '<|' + role + '|>'.
// So one word counts as the template's own text, unless it spells a control token by itself.
func (t *Template) choice(s string) text {
	if !oneWord.MatchString(s) {
		return callers(s)
	}
	counting, err := t.words.EncodeBare(s)
	plain, plainErr := t.words.EncodeParts(tokenizer.Part{Text: s, Plain: true})
	if err != nil || plainErr != nil || !slices.Equal(counting, plain) {
		return callers(s)
	}
	return own(s)
}

package infer

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/hilo/hilo/infer/internal/chat"
)

// A Message is one turn of a conversation. Role is usually "system", "user" or "assistant".
type Message struct{ Role, Content string }

// A Request asks a [Generator] for one text. It has exactly one of Messages, Prompt and PromptIDs.
type Request struct {
	Messages  []Message // through the chat template; a control token's spelling in Content stays text
	Prompt    string    // or else raw text to continue, in which control tokens count
	PromptIDs []int     // or else token ids, taken as they are

	// Variables go to the chat template, such as "tools" or "enable_thinking". A value is anything that encoding/json marshals.
	Variables map[string]any

	MaxTokens int      // 0: until the model ends, or its context is full
	Stop      []string // The text ends before the first of these to appear in it.
	IgnoreEnd bool     // go on past the model's end tokens

	Temperature       float32 // 0: greedy
	TopK              int     // 0: all tokens
	TopP              float32 // 0: all tokens
	Seed              uint64
	RepetitionPenalty float32 // 0: the model's own; 1: none

	// Logits, if set, may change the model's logits before each token is chosen: -Inf rules a token out.
	// It gets the ids generated so far, and must not change those or keep either slice.
	// It runs on the goroutine that loops over the tokens, after the loop's body has had all of those.
	Logits func(generated []int, logits []float32)

	// NoGuessing makes each token take a pass over the weights, as a benchmark may want. Otherwise a pass also tries the tokens
	// that followed the same words earlier in the text. That changes no token and no LogProb, only the speed.
	NoGuessing bool
}

// The limits of a request.
const (
	longestPrompt = 16 << 20 // bytes
	mostStops     = 1024
	longestStop   = 1024 // bytes
)

// check looks at everything that needs no model.
func (r *Request) check() error {
	isFinite := func(x float32) bool { return x >= 0 && x <= math.MaxFloat32 }
	sources := min(len(r.Messages), 1) + min(len(r.Prompt), 1) + min(len(r.PromptIDs), 1)
	switch {
	case sources == 0:
		return errors.New("the prompt is empty: a request needs Messages, a Prompt or PromptIDs")
	case sources > 1:
		return errors.New("a request takes only one of Messages, Prompt and PromptIDs")
	case len(r.Variables) > 0 && len(r.Messages) == 0:
		return errors.New("a request's Variables are for the chat template, which only Messages go through")
	case r.MaxTokens < 0:
		return fmt.Errorf("MaxTokens is %d, but must not be negative", r.MaxTokens)
	case r.TopK < 0:
		return fmt.Errorf("TopK is %d, but must not be negative", r.TopK)
	case !(r.TopP >= 0 && r.TopP <= 1):
		return fmt.Errorf("TopP is %v, but must be from 0 to 1", r.TopP)
	case !isFinite(r.Temperature):
		return fmt.Errorf("the Temperature is %v, but must be finite and not negative", r.Temperature)
	case r.RepetitionPenalty != 0 && !isPenalty(r.RepetitionPenalty):
		return fmt.Errorf("RepetitionPenalty is %v, but must be %s", r.RepetitionPenalty, penaltyRange)
	case len(r.Stop) > mostStops:
		return fmt.Errorf("the request has %d stop texts, and the limit is %d", len(r.Stop), mostStops)
	}
	for i, stop := range r.Stop {
		if stop == "" || len(stop) > longestStop || !utf8.ValidString(stop) {
			return fmt.Errorf("the request's Stop[%d] is %.40q, but must be from 1 to %d bytes of valid UTF-8", i, stop, longestStop)
		}
	}
	size := int64(len(r.Prompt))
	for _, m := range r.Messages {
		size += int64(len(m.Role)) + int64(len(m.Content))
	}
	if size > longestPrompt {
		return fmt.Errorf("%w: the prompt has %d bytes, and the limit is %d", ErrTooLong, size, longestPrompt)
	}
	return nil
}

// Encode returns the token ids of a request's prompt, however many they are.
// [Generator.Generate] continues from those, unless [Options.Truncate] cuts them.
func (g *Generator) Encode(ctx context.Context, r Request) (ids []int, err error) {
	if g.life.IsClosing() {
		return nil, ErrClosed
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if err := r.check(); err != nil {
		return nil, err
	}
	switch {
	case len(r.Messages) > 0:
		ids, err = g.encodeMessages(ctx, r.Messages, r.Variables)
	case r.Prompt != "":
		ids, err = g.words.Encode(r.Prompt)
	default:
		ids, err = slices.Clone(r.PromptIDs), g.config.checkIDs("PromptIDs", r.PromptIDs)
	}
	if err != nil {
		return nil, err
	}
	if len(ids) == 0 {
		return nil, errors.New("the prompt is empty: it has no tokens of the model's vocabulary")
	}
	return ids, nil
}

func (g *Generator) encodeMessages(ctx context.Context, messages []Message, variables map[string]any) ([]int, error) {
	if g.templateErr != nil {
		return nil, g.templateErr
	}
	turns := make([]chat.Message, len(messages))
	for i, m := range messages {
		if m.Role == "" {
			return nil, fmt.Errorf(`the request's Messages[%d] has no Role, such as "user"`, i)
		}
		turns[i] = chat.Message(m)
	}
	return g.template.Encode(ctx, turns, variables)
}

// fit returns the prompt if it leaves room for a reply, or else what Options.Truncate keeps of it.
func (g *Generator) fit(prompt []int, maxTokens int) ([]int, error) {
	context := g.config.context
	if len(prompt) < context {
		return prompt, nil
	}
	if !g.truncate || context < 2 {
		return nil, fmt.Errorf("%w: the prompt has %d tokens, and the model's context of %d must hold the reply too",
			ErrTooLong, len(prompt), context)
	}
	reply := context / 2
	if maxTokens > 0 {
		reply = min(reply, maxTokens)
	}
	kept := prompt[len(prompt)-(context-reply):]
	// A model that was trained with an opening token goes astray without it.
	if opening, ok := g.words.ID(g.words.SpecialTokens["bos_token"]); ok && prompt[0] == opening {
		kept[0] = opening
	}
	return kept, nil
}

package infer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"

	"github.com/hilo/hilo/infer/internal/sample"
	"github.com/hilo/hilo/infer/internal/schedule"
	"github.com/hilo/hilo/infer/internal/stream"
)

// A Token is one step of a generated text.
type Token struct {
	ID      int
	Text    string  // valid UTF-8; empty while a character or a possible stop text is incomplete
	LogProb float32 // the model's own: before Request.Logits, the repetition penalty, temperature, TopK and TopP
	End     End     // on the last token: why the text ended
}

// End is the reason why a text ended. It is zero while the text goes on.
type End int

// The reasons. Where several hold, the first is given.
const (
	EndStop      End = iota + 1 // one of Request.Stop appeared, and is left out of the text
	EndModel                    // the model chose an end token, which adds nothing to the text
	EndMaxTokens                // the text has Request.MaxTokens tokens
	EndContext                  // the model's context is full
)

func (e End) String() string {
	if e < 0 || e > EndContext {
		return "End(" + strconv.Itoa(int(e)) + ")"
	}
	return [...]string{"not ended", "stop text", "end token", "max tokens", "context full"}[e]
}

// Generate yields a text's tokens as they are computed. The last one has End set, unless an error ends the loop first.
// Each loop over the result runs the request anew. Leaving the loop, or cancelling ctx, frees the request's memory.
//
// Concurrent requests are computed together, and a prompt that starts as an earlier text did reuses its keys and values.
// Neither changes a token or a bit of a LogProb. While the cache is full, a request waits. One that needs more than
// the whole cache, or whose prompt fills the model's context, gets [ErrTooLong].
func (g *Generator) Generate(ctx context.Context, r Request) iter.Seq2[Token, error] {
	return func(yield func(Token, error) bool) {
		if err := g.generate(ctx, r, yield); err != nil {
			yield(Token{}, explain(err))
		}
	}
}

// generate returns an error only while the loop's body still wants tokens.
func (g *Generator) generate(ctx context.Context, r Request, yield func(Token, error) bool) error {
	prompt, err := g.Encode(ctx, r)
	if err != nil {
		return err
	}
	if prompt, err = g.fit(prompt, r.MaxTokens); err != nil {
		return err
	}
	if len(prompt) > g.capacity {
		return fmt.Errorf("%w: the prompt has %d tokens, and Options.CacheBytes has room for %d", ErrTooLong, len(prompt), g.capacity)
	}
	text := g.newReply(r, prompt)
	sequence := g.scheduler.Start(ctx, text.guessUpTo())
	defer sequence.Close()
	sequence.Feed(prompt...)
	for {
		logits, err := sequence.Wait()
		if err != nil {
			return err
		}
		token, err := text.next(logits)
		if err != nil {
			return err
		}
		fits := len(text.ids) <= g.capacity
		if token.End == 0 && fits {
			sequence.Feed(token.ID) // first, so that the model works while the loop's body does
		} else {
			sequence.Close()
		}
		if !yield(token, nil) || token.End != 0 {
			return nil
		}
		if !fits {
			return fmt.Errorf("%w: the text has outgrown the %d tokens that Options.CacheBytes has room for", ErrTooLong, g.capacity)
		}
	}
}

// explain puts an inner package's error in this one's terms.
func explain(err error) error {
	switch {
	case errors.Is(err, schedule.ErrStopped):
		return ErrClosed
	case errors.Is(err, sample.ErrNotFinite):
		return fmt.Errorf(`%w: the weights are damaged, or the cache's format overflowed (try "f32")`, err)
	case errors.Is(err, sample.ErrNoChoice):
		return fmt.Errorf("after Request.Logits, %w", err)
	}
	return err
}

// A reply is the text of one request, as it grows.
type reply struct {
	*Generator
	request Request
	ids     []int // the prompt's, and then its own
	start   int   // of its own
	sampler *sample.Sampler
	shown   stream.Text
}

func (g *Generator) newReply(r Request, prompt []int) *reply {
	text := &reply{Generator: g, request: r, ids: prompt, start: len(prompt), shown: stream.Text{Stops: slices.Clone(r.Stop)}}
	how := sample.Settings{Temperature: r.Temperature, TopK: r.TopK, TopP: r.TopP, Seed: r.Seed, Penalty: g.config.penalty}
	how.Penalty.Factor = cmp.Or(r.RepetitionPenalty, how.Penalty.Factor)
	if r.Logits != nil {
		how.Adjust = func(logits []float32) { r.Logits(slices.Clip(text.ids[text.start:]), logits) }
	}
	text.sampler = sample.New(how)
	return text
}

// guessUpTo returns the length of the longest text whose logits the reply may need, or 0 if it takes no guesses.
func (r *reply) guessUpTo() int {
	if r.request.NoGuessing {
		return 0
	}
	room := r.config.context - r.start
	return r.start + min(cmp.Or(r.request.MaxTokens, room), room) - 1
}

// lastBytes returns the text of the newest token. SentencePiece starts every text with a space,
// which belongs to a continuation, but not to a message of its own.
func (r *reply) lastBytes() string {
	last := r.ids[len(r.ids)-1:]
	bytes := r.words.Text(last[0])
	if len(r.request.Messages) > 0 && len(r.ids) == r.start+1 && bytes == " "+r.words.Decode(last) {
		return bytes[1:]
	}
	return bytes
}

// next chooses a token and adds it.
func (r *reply) next(logits []float32) (token Token, err error) {
	token.ID, token.LogProb, err = r.sampler.Next(logits, r.ids)
	if err != nil {
		return Token{}, err
	}
	r.ids = append(r.ids, token.ID)
	bytes := r.lastBytes()
	switch {
	case !r.request.IgnoreEnd && slices.Contains(r.config.ends, token.ID):
		token.End, bytes = EndModel, ""
	case len(r.ids)-r.start == r.request.MaxTokens:
		token.End = EndMaxTokens
	case len(r.ids) == r.config.context:
		token.End = EndContext
	}
	text, stopped := r.shown.Add(bytes, token.End != 0)
	if stopped {
		token.End = EndStop
	}
	token.Text = text
	return token, nil
}

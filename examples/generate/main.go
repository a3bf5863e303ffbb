// Generate streams text from a Llama, Qwen2 or Qwen3 model, with hilo doing all the arithmetic.
//
//	generate "Why is the sky blue?"
//	generate -model SmolLM2-360M-Instruct-Q4_K_M.gguf "Why is the sky blue?"
//	generate -raw -top-p 0.9 -seed 7 "Once upon a time"
//
// The forward pass is in decoder.go. Its output is the same on every CPU and for any thread count.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"slices"
	"time"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/examples/internal/cli"
	"github.com/hilo/hilo/examples/internal/tokenizer"
	"github.com/hilo/hilo/nn"
)

const defaultModel = "HuggingFaceTB/SmolLM2-135M-Instruct"

// usualReply is the most tokens that the cache has room for before it has to grow.
const usualReply = 2048

func main() { cli.Main("generate", run) }

func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	o, err := parseOptions(args, stderr)
	if err != nil {
		return err
	}
	from, err := openSource(o.model, o.weights, stderr)
	if err != nil {
		return err
	}
	defer from.Close()
	c, err := from.config(ctx)
	if err != nil {
		return err
	}
	words, err := from.tokenizer(ctx, c.Vocabulary)
	if err != nil {
		return err
	}
	if c.sampling != "" && o.topK == 1 {
		fmt.Fprintf(stderr, "note: choosing greedily, where the model's do_sample suggests %s\n", c.sampling)
	}
	c.Stops = append(c.Stops, words.Ends...)
	prompt, err := encodePrompt(ctx, words, o.prompt, o.raw)
	if err != nil {
		return fmt.Errorf("%s: %w", o.model, err)
	}
	if len(prompt) == 0 {
		return errors.New("the prompt is empty")
	}
	if len(prompt) >= c.Context {
		return fmt.Errorf("the prompt has %d tokens, and the model's context of %d must hold the reply too", len(prompt), c.Context)
	}
	// A large model's batch takes seconds, which an interrupt shouldn't wait for.
	t, err := cli.Await(ctx, func() (*trace, error) {
		m, err := from.model(ctx, c)
		if err != nil {
			return nil, err
		}
		debug.FreeOSMemory() // The loader's buffers make way for the decoder's.
		return generate(ctx, m, words, prompt, o, stdout, stderr)
	})
	if err != nil {
		return err
	}
	return t.save(o.trace)
}

func generate(ctx context.Context, m *model, words *tokenizer.Tokenizer, prompt []int, o options, stdout, stderr io.Writer) (*trace, error) {
	var pool *nn.Pool // nil is the calling goroutine
	if o.threads > 1 {
		pool = nn.NewPool(o.threads)
		defer pool.Close()
	}
	limit := min(o.tokens, m.Context-len(prompt))
	d := decoders[o.cache](m, pool, len(prompt)+min(limit, usualReply))
	s := newSampler(min(o.topK, m.Vocabulary), o.topP, o.temperature, o.seed)
	repeats := newPenalty(m.RepetitionPenalty, m.Vocabulary, prompt)
	var t *trace
	if o.trace != "" {
		t = &trace{prompt: prompt, wantsPrompt: o.tracePrompt}
	}

	start := time.Now()
	logits, err := feedPrompt(ctx, d, prompt, t, stderr)
	if err != nil {
		return nil, err
	}
	promptTime, start := time.Since(start), time.Now()

	count, next := 0, make([]int, 1)
	for {
		if next[0], err = s.next(repeats.apply(logits)); err != nil {
			return nil, err
		}
		count++
		repeats.note(next[0])
		t.record(next[0], logits)
		if !o.ignoreEnd && slices.Contains(m.Stops, next[0]) {
			break
		}
		if _, err := io.WriteString(stdout, words.Text(next[0])); err != nil || ctx.Err() != nil {
			return nil, errors.Join(err, ctx.Err())
		}
		if count == limit {
			break
		}
		logits = d.feed(next)
	}
	// The first token came with the prompt, so it doesn't count towards the rate.
	rate := float64(count-1) / max(time.Since(start), 1).Seconds()

	fmt.Fprintln(stdout)
	if len(prompt)+count == m.Context {
		fmt.Fprintf(stderr, "the context of %d tokens is full\n", m.Context)
	}
	fmt.Fprintf(stderr, "prompt: %d tokens, %.1f tokens/s; generated: %d tokens, %.1f tokens/s; tier: %v; threads: %d\n",
		len(prompt), float64(len(prompt))/promptTime.Seconds(), count, rate, hilo.ActiveTier(), o.threads)
	return t, nil
}

func feedPrompt(ctx context.Context, d decoder, prompt []int, t *trace, stderr io.Writer) (logits []float32, err error) {
	bar := cli.Progress(stderr, "reading the prompt", int64(len(prompt)))
	defer bar.Clear()
	step, traced := batchSize, t != nil && t.wantsPrompt
	if traced { // A batch gives only its last token's logits.
		step = 1
	}
	for batch := range slices.Chunk(prompt, step) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if logits = d.feed(batch); traced {
			t.promptLogits = append(t.promptLogits, logits...)
		}
		bar.Add(len(batch))
	}
	return logits, nil
}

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
	"math"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/examples/internal/cli"
	"github.com/hilo/hilo/examples/internal/tokenizer"
	"github.com/hilo/hilo/nn"
)

const defaultModel = "HuggingFaceTB/SmolLM2-135M-Instruct"

// usualReply is the most tokens that the cache has room for before it has to grow.
const usualReply = 2048

type options struct {
	prompt, model, cache, trace, weights string
	tokens, topK, threads                int
	topP, temperature                    float64
	seed                                 uint64
	raw, ignoreEnd, tracePrompt          bool
}

func main() { cli.Main("generate", run) }

func parseOptions(args []string, stderr io.Writer) (o options, err error) {
	flags := cli.NewFlags(stderr, "generate", "Answers or continues a prompt with a Llama, Qwen2 or Qwen3 model.", "PROMPT")
	flags.StringVar(&o.model, "model", defaultModel, "a Hugging Face model's `name`, a folder, or a GGUF file")
	flags.StringVar(&o.weights, "weights", "", "quantize a safetensors model to this `format` as it loads: q8_0 or q4_0")
	flags.IntVar(&o.tokens, "n", 256, "the most tokens to generate")
	flags.IntVar(&o.topK, "top-k", 1, "sample among this many likeliest tokens; 1 is greedy")
	flags.Float64Var(&o.topP, "top-p", 1, "keep the fewest of those that have this `share` of the probability; without -top-k, of all tokens")
	flags.Float64Var(&o.temperature, "temperature", 0.8, "how evenly to sample among them")
	flags.Uint64Var(&o.seed, "seed", 1, "the seed for sampling")
	flags.IntVar(&o.threads, "threads", runtime.GOMAXPROCS(0), "the number of threads")
	flags.StringVar(&o.cache, "cache", "f16", "the key and value cache's `format`: f16, bf16 or f32")
	flags.BoolVar(&o.raw, "raw", false, "continue the prompt as it is, without the chat template")
	flags.BoolVar(&o.ignoreEnd, "ignore-end", false, "go on past the end-of-text token")
	flags.StringVar(&o.trace, "trace", "", "save the token ids and logits to this safetensors `file`")
	flags.BoolVar(&o.tracePrompt, "trace-prompt", false, "with -trace, save the logits after each of the prompt's tokens too")
	operands, err := flags.Parse(args)
	o.weights = strings.ToLower(o.weights)
	switch {
	case err != nil:
		return o, err
	case min(o.tokens, o.topK, o.threads) < 1:
		return o, flags.Misuse("-n, -top-k and -threads must be at least 1")
	case !(o.temperature >= 0 && o.temperature <= 100):
		return o, flags.Misuse("-temperature must be from 0 to 100")
	case !(o.topP >= 0 && o.topP <= 1):
		return o, flags.Misuse("-top-p must be from 0 to 1")
	case decoders[o.cache] == nil:
		return o, flags.Misuse("-cache must be f16, bf16 or f32, not %q", o.cache)
	case o.weights != "" && weightFormats[o.weights] == 0:
		return o, flags.Misuse("-weights must be q8_0 or q4_0, not %q", o.weights)
	case o.tracePrompt && o.trace == "":
		return o, flags.Misuse("-trace-prompt needs -trace")
	}
	if flags.Given("top-p") && !flags.Given("top-k") {
		o.topK = math.MaxInt
	}
	o.prompt, o.threads = operands[0], min(o.threads, runtime.GOMAXPROCS(0))
	return o, nil
}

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
	m, err := from.model(ctx, c)
	if err != nil {
		return err
	}
	debug.FreeOSMemory() // The loader's buffers make way for the decoder's.
	return generate(ctx, m, words, prompt, o, stdout, stderr)
}

func generate(ctx context.Context, m *model, words *tokenizer.Tokenizer, prompt []int, o options, stdout, stderr io.Writer) error {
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
		return err
	}
	promptTime, start := time.Since(start), time.Now()

	count, next := 0, make([]int, 1)
	for {
		if next[0], err = s.next(repeats.apply(logits)); err != nil {
			return err
		}
		count++
		repeats.note(next[0])
		t.record(next[0], logits)
		if !o.ignoreEnd && slices.Contains(m.Stops, next[0]) {
			break
		}
		if _, err := io.WriteString(stdout, words.Text(next[0])); err != nil || ctx.Err() != nil {
			return errors.Join(err, ctx.Err())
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
	return t.save(o.trace)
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

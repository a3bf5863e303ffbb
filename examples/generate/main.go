// Generate streams text from a language model, through [infer.Generator].
//
//	generate "Why is the sky blue?"
//	generate -model SmolLM2-360M-Instruct-Q4_K_M.gguf "Why is the sky blue?"
//	generate -raw -top-p 0.9 -seed 7 "Once upon a time"
//
// With no prompt, on a terminal, it is a chat. Its output is the same on every CPU and for any thread count.
package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"time"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/examples/internal/cli"
	"github.com/hilo/hilo/infer"
	"github.com/hilo/hilo/nn"
)

const defaultModel = "HuggingFaceTB/SmolLM2-135M-Instruct"

func main() { cli.Main("generate", run) }

// A session is an open model, with the command line.
type session struct {
	options
	*infer.Generator
	stdout, stderr io.Writer
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	o, err := parseOptions(args, stderr)
	if err != nil {
		return err
	}
	if o.trace != "" {
		if err := cli.CheckOutput(o.trace, o.model); err != nil {
			return err
		}
	}
	pool := nn.NewPool(o.threads)
	defer pool.Close()
	g, err := infer.OpenGenerator(ctx, o.model, infer.Options{
		Pool: pool, Weights: o.weights, Cache: o.cache,
		CacheBytes: math.MaxInt64, // One text is bounded by the model's context.
		Progress:   cli.Downloads(stderr),
		Warn:       func(message string) { fmt.Fprintln(stderr, "warning:", message) },
	})
	if err != nil {
		return err
	}
	defer g.Close()

	if info := g.Info(); info.Temperature > 0 && !o.choseSampling {
		fmt.Fprintf(stderr, "note: choosing greedily, where the model suggests -temperature %v -top-k %d -top-p %v\n",
			info.Temperature, cmp.Or(info.TopK, info.Vocabulary), info.TopP)
	}
	s := session{o, g, stdout, stderr}
	if o.isChat {
		return s.chat(ctx, os.Stdin)
	}
	return s.answer(ctx)
}

// answer replies to the command line's prompt.
func (s session) answer(ctx context.Context) error {
	r := s.request
	if s.raw || !s.Info().Chat {
		r.Prompt = s.prompt
	} else {
		r.Messages = []infer.Message{{Role: "user", Content: s.prompt}}
	}
	prompt, err := s.Encode(ctx, r)
	if err != nil && len(r.Messages) > 0 {
		return fmt.Errorf("%w; to do without the chat template, write the turns yourself and pass -raw", err)
	} else if err != nil {
		return err
	}
	var t trace
	if s.trace != "" {
		r.Logits = t.record
	}

	got, err := s.print(ctx, r)
	if err != nil {
		return err
	}
	// The first token came with the prompt, so it doesn't count towards the rate.
	fmt.Fprintf(s.stderr, "prompt: %d tokens, %.1f tokens/s; generated: %d tokens, %.1f tokens/s; tier: %v; threads: %d\n",
		len(prompt), rate(len(prompt), got.promptTime), len(got.ids), rate(len(got.ids)-1, got.decodingTime),
		hilo.ActiveTier(), s.threads)
	if s.trace == "" {
		return nil
	}
	return s.saveTrace(ctx, t, prompt, got.ids)
}

func rate(tokens int, took time.Duration) float64 { return float64(tokens) / max(took, 1).Seconds() }

type reply struct {
	ids                      []int
	text                     string
	end                      infer.End
	promptTime, decodingTime time.Duration
}

// print writes a reply as it comes.
func (s session) print(ctx context.Context, r infer.Request) (got reply, err error) {
	var text strings.Builder
	start := time.Now()
	for token, err := range s.Generate(ctx, r) {
		if err != nil {
			return got, err
		}
		if len(got.ids) == 0 {
			got.promptTime = time.Since(start)
		}
		got.ids, got.end = append(got.ids, token.ID), token.End
		text.WriteString(token.Text)
		if _, err := io.WriteString(s.stdout, token.Text); err != nil {
			return got, err
		}
	}
	got.text, got.decodingTime = text.String(), time.Since(start)-got.promptTime
	_, err = fmt.Fprintln(s.stdout)
	if got.end == infer.EndContext {
		fmt.Fprintf(s.stderr, "the context of %d tokens is full\n", s.Info().Context)
	}
	return got, err
}

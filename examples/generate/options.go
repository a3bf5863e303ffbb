package main

import (
	"io"
	"math"
	"runtime"
	"strings"

	"github.com/hilo/hilo/examples/internal/cli"
)

type options struct {
	prompt, model, cache, trace, weights string
	tokens, topK, threads                int
	topP, temperature                    float64
	seed                                 uint64
	raw, ignoreEnd, tracePrompt          bool
}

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

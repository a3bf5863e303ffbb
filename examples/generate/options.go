package main

import (
	"io"
	"os"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/term"

	"github.com/hilo/hilo/examples/internal/cli"
	"github.com/hilo/hilo/infer"
)

type options struct {
	prompt, model, cache, trace, weights string
	threads                              int
	raw, tracePrompt, isChat             bool
	request                              infer.Request // all but its prompt
	choseSampling                        bool          // The command line has one of the flags for sampling.
}

func parseOptions(args []string, stderr io.Writer) (o options, err error) {
	const summary = "Answers or continues a prompt with a language model. With no prompt, on a terminal, it chats.\n" +
		"It takes the likeliest token, unless one of -temperature, -top-k, -top-p and -seed is given."
	flags, r := cli.NewFlags(stderr, "generate", summary, "[PROMPT]"), &o.request
	flags.StringVar(&o.model, "model", defaultModel, "a Hugging Face model's `name`, a folder, or a GGUF file")
	flags.StringVar(&o.weights, "weights", "", "quantize float weights to this `format` as they load: q8_0 or q4_0")
	flags.IntVar(&r.MaxTokens, "n", 256, "the most tokens in a reply")
	flags.IntVar(&r.TopK, "top-k", 0, "sample among this many likeliest tokens; 1 is greedy (default all)")
	topP := flags.Float64("top-p", 1, "keep the fewest of those that have this `share` of the probability")
	temperature := flags.Float64("temperature", 0.8, "a higher one gives more varied text; 0 is greedy")
	flags.Uint64Var(&r.Seed, "seed", 1, "the seed for sampling")
	flags.IntVar(&o.threads, "threads", runtime.GOMAXPROCS(0), "the number of threads")
	flags.StringVar(&o.cache, "cache", "f16", "the key and value cache's `format`: f16, bf16 or f32")
	flags.BoolVar(&o.raw, "raw", false, "continue the prompt as it is, without the chat template")
	flags.BoolVar(&r.IgnoreEnd, "ignore-end", false, "go on past the end-of-text token")
	flags.BoolVar(&r.NoGuessing, "no-guessing", false, "take a pass over the weights for each token, as a benchmark does")
	flags.StringVar(&o.trace, "trace", "", "save the token ids and logits to this safetensors `file`")
	flags.BoolVar(&o.tracePrompt, "trace-prompt", false, "with -trace, save the logits after each of the prompt's tokens too")
	operands, err := flags.Parse(args)
	o.weights, o.isChat = strings.ToLower(o.weights), len(operands) == 0
	switch {
	case err != nil:
		return o, err
	case min(r.MaxTokens, o.threads) < 1 || flags.Given("top-k") && r.TopK < 1:
		return o, flags.Misuse("-n, -top-k and -threads must be at least 1")
	case !(*temperature >= 0 && *temperature <= 100):
		return o, flags.Misuse("-temperature must be from 0 to 100")
	case !(*topP >= 0 && *topP <= 1):
		return o, flags.Misuse("-top-p must be from 0 to 1")
	case !slices.Contains([]string{"f16", "bf16", "f32"}, o.cache):
		return o, flags.Misuse("-cache must be f16, bf16 or f32, not %q", o.cache)
	case !slices.Contains([]string{"", "q8_0", "q4_0"}, o.weights):
		return o, flags.Misuse("-weights must be q8_0 or q4_0, not %q", o.weights)
	case o.tracePrompt && o.trace == "":
		return o, flags.Misuse("-trace-prompt needs -trace")
	case o.isChat && (o.raw || o.trace != ""):
		return o, flags.Misuse("-raw and -trace need a PROMPT")
	case o.isChat && !term.IsTerminal(int(os.Stdin.Fd())):
		return o, flags.Misuse("want a PROMPT, or a terminal to chat on")
	}

	o.prompt, o.threads = strings.Join(operands, ""), min(o.threads, runtime.GOMAXPROCS(0))
	o.choseSampling = slices.ContainsFunc([]string{"temperature", "top-k", "top-p", "seed"}, flags.Given)
	r.TopP = float32(*topP)
	if o.choseSampling && r.TopP > 0 { // A share of 0 keeps only the likeliest token.
		r.Temperature = float32(*temperature)
	}
	return o, nil
}

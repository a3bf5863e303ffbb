// Timeguessing prints how fast an infer.Generator decodes with guessing and without, for answers that
// edit their prompt and for free text. It fails if guessing changes a token.
//
//	timeguessing [-weights q4_0] [-threads 2] MODEL edit|code|free
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/hilo/hilo/examples/internal/cli"
	"github.com/hilo/hilo/infer"
	"github.com/hilo/hilo/nn"
)

var prompts = map[string]string{
	"edit": "Repeat this text, with its spelling corrected:\n\nThe ferry left the harbour at seven, with forty pasengers and a load of " +
		"timber. By noon the wind had turned to the north, and the captain decided to wait behind the island untill the evening. " +
		"Nobody complained, since the cook had baked bread, and there was enough cofee for all. They reached the mainland a day late, " +
		"just as the market was closing.",
	"code": "Rename the variable `total` to `amount` in this function:\n\n```python\ndef invoice(items, tax_rate, discount):\n" +
		"    total = 0\n    for item in items:\n        if item.quantity < 0:\n            raise ValueError(\"negative quantity\")\n" +
		"        total += item.price * item.quantity\n    if discount is not None:\n        total -= discount.value\n" +
		"    return round(total * (1 + tax_rate), 2)\n```",
	"free": "Tell me a story about a lighthouse keeper.",
}

func main() { cli.Main("timeguessing", run) }

func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	flags := cli.NewFlags(stderr, "timeguessing", "Times decoding with guessing and without.", "MODEL", "WORK")
	weights := flags.String("weights", "", "quantize float weights to this `format`")
	threads := flags.Int("threads", 1, "the number of threads")
	tokens := flags.Int("n", 80, "the most tokens in an answer")
	rounds := flags.Int("rounds", 2, "the best of this many counts")
	operands, err := flags.Parse(args)
	if err != nil {
		return err
	}
	prompt, ok := prompts[operands[1]]
	if !ok || min(*threads, *tokens-1, *rounds) < 1 {
		return flags.Misuse("WORK must be edit, code or free; -threads and -rounds at least 1, and -n at least 2")
	}
	pool := nn.NewPool(*threads)
	defer pool.Close()
	g, err := infer.OpenGenerator(ctx, operands[0], infer.Options{Weights: *weights, Pool: pool})
	if err != nil {
		return err
	}
	defer g.Close()

	r := infer.Request{Messages: []infer.Message{{Role: "user", Content: prompt}}, MaxTokens: *tokens}
	var best [2]float64
	var answers [2][]infer.Token
	for round := range 2 * *rounds {
		side := round % 2
		r.NoGuessing = side == 0
		answer, rate, err := decode(ctx, g, r)
		if err != nil {
			return err
		}
		answers[side], best[side] = answer, max(best[side], rate)
	}
	if !slices.Equal(answers[0], answers[1]) {
		return errors.New("guessing changed the answer")
	}
	_, err = fmt.Fprintf(stdout, "%s, %d tokens: %.1f tokens/s without guessing, %.1f with it, %.2fx\n",
		operands[1], len(answers[0]), best[0], best[1], best[1]/best[0])
	return err
}

// decode returns an answer, and its tokens a second from the first on.
func decode(ctx context.Context, g *infer.Generator, r infer.Request) (answer []infer.Token, rate float64, err error) {
	var start time.Time
	for token, err := range g.Generate(ctx, r) {
		if err != nil {
			return nil, 0, err
		}
		if len(answer) == 0 {
			start = time.Now()
		}
		answer = append(answer, token)
	}
	return answer, float64(len(answer)-1) / time.Since(start).Seconds(), nil
}

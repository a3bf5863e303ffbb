// Timegenerate times an infer.Generator for the scripts in peers/models, and prints its figures as JSON.
//
//	timegenerate MODEL open|batch|chat
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"github.com/hilo/hilo/examples/internal/cli"
	"github.com/hilo/hilo/infer"
)

// The work. llama-batched-bench is given the same.
const (
	requests     = 16
	promptTokens = 32
	decoded      = 32 // after the token that comes with the prompt
	chatTokens   = 2000
)

func main() { cli.Main("timegenerate", run) }

func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	flags := cli.NewFlags(stderr, "timegenerate", "Times loading, concurrent requests, or a chat's next turn.", "MODEL", "WORK")
	operands, err := flags.Parse(args)
	if err != nil {
		return err
	}
	work := map[string]func(*bench) map[string]float64{
		"open": (*bench).open, "batch": (*bench).batch, "chat": (*bench).chat,
	}[operands[1]]
	if work == nil {
		return flags.Misuse("WORK must be open, batch or chat")
	}
	start := time.Now()
	g, err := infer.OpenGenerator(ctx, operands[0], infer.Options{})
	if err != nil {
		return err
	}
	defer g.Close()

	b := &bench{ctx: ctx, Generator: g, opening: time.Since(start), random: rand.New(rand.NewPCG(1, 0))}
	b.generate(infer.Request{Prompt: "a", MaxTokens: 2}) // touches every weight
	figures := work(b)
	if b.err != nil {
		return b.err
	}
	return json.NewEncoder(stdout).Encode(figures)
}

type bench struct {
	*infer.Generator
	ctx     context.Context
	random  *rand.Rand
	opening time.Duration

	mutex sync.Mutex
	err   error
}

func (b *bench) note(err error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.err = errors.Join(b.err, err)
}

func (b *bench) generate(r infer.Request) (text string) {
	r.IgnoreEnd = true
	for token, err := range b.Generate(b.ctx, r) {
		if text += token.Text; err != nil {
			b.note(err)
		}
	}
	return text
}

func (b *bench) open() map[string]float64 { return map[string]float64{"seconds": b.opening.Seconds()} }

func (b *bench) batch() map[string]float64 {
	return map[string]float64{
		"one": b.rate(1, false), "all": b.rate(requests, false),
		"one with prompts": b.rate(1, true), "all with prompts": b.rate(requests, true),
	}
}

// rate returns the tokens a second that so many concurrent requests decode in all. Their prompts are random, so none is reused.
// Unless the prompts' time counts, the requests wait for each other after their prompts, and the clock starts then.
func (b *bench) rate(count int, withPrompts bool) float64 {
	var prompted, done sync.WaitGroup
	prompted.Add(count)
	start := time.Now()
	for range count {
		r := infer.Request{MaxTokens: 1 + decoded, NoGuessing: true}
		for range promptTokens {
			r.PromptIDs = append(r.PromptIDs, b.random.IntN(b.Info().Vocabulary))
		}
		arrive := sync.OnceFunc(prompted.Done)
		if !withPrompts {
			r.Logits = func([]int, []float32) {
				arrive()
				prompted.Wait()
			}
		}
		done.Go(func() {
			defer arrive()
			b.generate(r)
		})
	}
	if !withPrompts {
		prompted.Wait()
		start = time.Now()
	}
	done.Wait()
	return float64(count*decoded) / time.Since(start).Seconds()
}

// chat returns the seconds to the first token of a conversation's next turn: as it follows the
// turns before it, and with another first word, so that nothing is reused.
func (b *bench) chat() map[string]float64 {
	turns := []infer.Message{{Role: "system", Content: "You are brief."}}
	for i := 0; b.err == nil && b.length(turns) < chatTokens; i++ {
		turns = append(turns,
			infer.Message{Role: "user", Content: fmt.Sprintf("What happened on day %d of the voyage?", i)},
			infer.Message{Role: "assistant", Content: strings.Repeat("The wind turned, and we sailed on. ", 4)})
	}
	turns = append(turns, infer.Message{Role: "user", Content: "And then?"})
	reply := b.generate(infer.Request{Messages: turns, MaxTokens: 16})
	turns = append(turns,
		infer.Message{Role: "assistant", Content: reply},
		infer.Message{Role: "user", Content: "Please sum the whole voyage up in one sentence."})

	firstToken := func() float64 {
		start := time.Now()
		b.generate(infer.Request{Messages: turns, MaxTokens: 1})
		return time.Since(start).Seconds()
	}
	reused := firstToken()
	turns[0].Content = "We are brief."
	return map[string]float64{"reused": reused, "fresh": firstToken(), "tokens": float64(b.length(turns))}
}

func (b *bench) length(turns []infer.Message) int {
	ids, err := b.Encode(b.ctx, infer.Request{Messages: turns})
	b.note(err)
	return len(ids)
}

package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hilo/hilo/examples/internal/cli"
	"github.com/hilo/hilo/infer"
)

// chat takes each line as a turn of the user's, until the input ends.
func (s session) chat(ctx context.Context, input io.Reader) error {
	if !s.Info().Chat {
		return fmt.Errorf("%s has no chat template, so it needs a PROMPT to continue", s.model)
	}
	fmt.Fprintln(s.stderr, "Type a message, or Ctrl-D to leave.")
	lines := bufio.NewReader(input)
	var turns []infer.Message
	for {
		fmt.Fprint(s.stderr, "> ")
		line, readErr := cli.Await(ctx, func() (string, error) { return lines.ReadString('\n') })
		if readErr != nil && !errors.Is(readErr, io.EOF) {
			return readErr
		}
		if line = strings.TrimSpace(line); line != "" {
			longer, err := s.takeTurn(ctx, turns, line)
			switch {
			case err == nil:
				turns = longer
			case ctx.Err() != nil:
				return err
			default: // One bad line shouldn't cost the conversation.
				fmt.Fprintln(s.stderr, "generate:", err)
			}
		}
		if readErr != nil {
			fmt.Fprintln(s.stderr)
			return nil
		}
	}
}

// takeTurn returns the conversation with the line and its reply.
func (s session) takeTurn(ctx context.Context, turns []infer.Message, line string) ([]infer.Message, error) {
	r, limit := s.request, s.Info().Context
	r.Messages = append(slices.Clip(turns), infer.Message{Role: "user", Content: line})
	for {
		prompt, err := s.Encode(ctx, r)
		if err != nil {
			return nil, err
		}
		if len(r.Messages) == 1 || len(prompt)+min(r.MaxTokens, limit/4) <= limit {
			break
		}
		// What is left has to be computed again, so half of the exchanges go at once.
		exchanges := len(r.Messages) / 2
		r.Messages = r.Messages[2*((exchanges+1)/2):]
		fmt.Fprintln(s.stderr, "note: the context is nearly full, so the oldest turns are left out")
	}
	got, err := s.print(ctx, r)
	if got.end == infer.EndMaxTokens {
		fmt.Fprintf(s.stderr, "note: the reply was cut at %d tokens; -n allows more\n", r.MaxTokens)
	}
	return append(r.Messages, infer.Message{Role: "assistant", Content: got.text}), err
}

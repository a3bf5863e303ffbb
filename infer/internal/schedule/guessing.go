package schedule

import (
	"slices"
	"time"
)

// This file gets more than one token of a text out of a step.
//
// A step of few tokens mostly waits for the weights, so a few more cost little. It therefore also takes guesses at a text's
// next tokens, and computes the logits after each. The reader still chooses every token itself. When it chooses the one
// that was guessed, the logits after that are ready, and they have the same bits, since a token's don't depend on its step.
// A wrong guess leaves keys and values past the text's end, in pages that are the text's own, where they get overwritten.

const (
	// guessedRows is the most tokens in a step with guesses. Larger steps are bound by arithmetic, and have nothing to gain.
	guessedRows = 16

	// What a rowCost starts at, and its bounds.
	firstRowCost                 = 0.5
	leastRowCost, highestRowCost = 0.1, 1.0
)

// A rowCost is the time that one more token adds to a step of one, as a share of that step's.
// It is measured as the scheduler runs, since it depends on the model, its format, the CPU and the threads.
type rowCost struct {
	share float32
	plain time.Duration // of the last step that had one token
}

// observe learns from a step that decoded one text, with that many guesses.
func (c *rowCost) observe(guesses int, took time.Duration) {
	switch {
	case guesses == 0:
		c.plain = took
		c.share += (firstRowCost - c.share) / 1024 // or a disturbed measurement could end all guessing, and so all measuring
	case c.plain > 0:
		share := (float32(took)/float32(c.plain) - 1) / float32(guesses)
		c.share += (min(max(share, leastRowCost), highestRowCost) - c.share) / 4
	}
}

// breakEven returns how likely a guess must be to save more time than it takes, in a step that decodes that many texts.
// That is a row's cost over a token's.
func (c *rowCost) breakEven(texts int) float32 {
	return c.share * float32(texts) / (1 + c.share*float32(texts-1))
}

// addGuesses adds the guesses that are worth their time to a step that only decodes. Each is a part of its own.
func (s *Scheduler) addGuesses() {
	texts := len(s.members)
	if texts == 0 || texts > guessedRows/2 || s.short {
		return
	}
	least := s.rowCost.breakEven(texts)
	for i, q := range slices.Backward(s.members) {
		if q.guesser == nil {
			continue
		}
		q.guesses = q.guesser.Append(nil, min(guessedRows/texts-1, q.guessUpTo-len(q.tokens)), least)
		if len(q.guesses) == 0 || !s.book.Extend(&q.table, len(q.tokens)+len(q.guesses), texts-1) {
			q.guesses = nil
			continue
		}
		s.spans[i].Guesses = len(q.guesses)
		for j := range q.guesses {
			part := Part{Tokens: q.guesses[j : j+1], Position: len(q.tokens) + j, Logits: s.lendLogits(q)}
			s.parts = slices.Insert(s.parts, i+1+j, part)
		}
	}
}

// settleGuesses tells the book of the guesses that have come true.
func (s *Scheduler) settleGuesses() {
	for _, q := range s.running {
		if q.confirmed > 0 {
			s.book.Fill(&q.table, q.tokens[:q.table.Filled+q.confirmed])
			q.confirmed = 0
		}
	}
}

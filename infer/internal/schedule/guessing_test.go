package schedule

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func randomTokens(seed uint64, n, vocabulary int) (tokens []int) {
	random := rand.New(rand.NewPCG(seed, 1))
	for range n {
		tokens = append(tokens, random.IntN(vocabulary))
	}
	return tokens
}

// editing returns a reader whose answer is its prompt, with one token in every so many changed.
func editing(prompt []int, every int) reader {
	answer := slices.Clone(prompt)
	for i := every - 1; i < len(answer); i += every {
		answer[i]++
	}
	return reader{prompt: prompt, answer: answer, count: len(answer), guesses: true}
}

func TestAnEditTakesFewSteps(t *testing.T) {
	onEachBench(t, 1, 608, func(t *testing.T, b *bench) {
		together(t, b, editing(randomTokens(1, 300, 1000), 50))
		stats := b.Stats()
		if b.book.CanGuess() && stats.Steps > 100 || !b.book.CanGuess() && stats.Guesses > 0 || stats.Tokens != 599 {
			t.Errorf("%+v", stats)
		}
	})
}

func TestGuessedTokensAreReused(t *testing.T) {
	onEachBench(t, 8, 600, func(t *testing.T, b *bench) {
		r := editing(randomTokens(1, 200, 1000), 1000)
		together(t, b, r)
		together(t, b, reader{prompt: slices.Concat(r.prompt, r.answer), count: 1})
		if again := b.Stats().Tokens - 400; again > 32 {
			t.Errorf("%d tokens were computed again", again)
		}
	})
}

func TestGuessingPaysOrBacksOff(t *testing.T) {
	free := reader{prompt: randomTokens(2, 50, 8), answer: randomTokens(3, 600, 8), count: 600, guesses: true}
	edit := editing(randomTokens(1, 600, 1000), 40)
	for _, c := range []struct {
		name    string
		reader  reader
		rowTime time.Duration
		least   float64
	}{
		{"an edit", edit, stepTime / 8, 2.5},
		{"an edit, with dear rows", edit, stepTime / 3, 1.5},
		{"an edit, bound by arithmetic", edit, stepTime, 0.97},
		{"free text", free, stepTime / 8, 0.97},
		{"free text, bound by arithmetic", free, stepTime, 0.97},
	} {
		var took [2]time.Duration
		for i := range took {
			onBench(t, 100, func(t *testing.T, b *bench) {
				b.rowTime, c.reader.guesses = c.rowTime, i == 1
				took[i] = together(t, b, c.reader)[0]
				if i == 0 && b.Stats().Guesses > 0 {
					t.Errorf("%s: it guessed unasked", c.name)
				}
			})
		}
		if gain := took[0].Seconds() / took[1].Seconds(); gain < c.least {
			t.Errorf("%s: guessing is %.3f times as fast, want %v", c.name, gain, c.least)
		}
	}
}

func TestReadersWhoGuessShareSteps(t *testing.T) {
	onBench(t, 1000, func(t *testing.T, b *bench) {
		free := reader{prompt: run(1, 3), answer: randomTokens(4, 100, 1000), count: 100, guesses: true}
		times := together(t, b, editing(randomTokens(1, 100, 1000), 50), free, editing(randomTokens(2, 100, 1000), 50))
		if b.Stats().Steps > 102 || max(times[0], times[2]) > times[1]*2/3 {
			t.Errorf("they took %v, with %+v", times, b.Stats())
		}
	})
}

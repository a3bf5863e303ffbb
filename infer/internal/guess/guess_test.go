package guess

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func tokens(text string) (ids []int) {
	for _, letter := range text {
		ids = append(ids, int(letter))
	}
	return ids
}

func TestGuesses(t *testing.T) {
	for name, c := range map[string]struct {
		text, want string
		least      float32
	}{
		"no text":                 {"", "", 0},
		"one token is no match":   {"abcdea", "", 0},
		"two are":                 {"abcdefgab", "cdef", 0},
		"the latest of equals":    {"ab1234ab5678ab", "5678", 0},
		"the longest":             {"xab1234ab5678xab", "1234", 0},
		"a repetition":            {"xababab", "abab", 0},
		"a run":                   {"aaa", "aaaa", 0},
		"a short match is unsure": {"abcdefgab", "", 0.4},
		"a longer one less so":    {"abcdefgh1234-abcdefgh", "123", 0.4},
	} {
		text, added := tokens(c.text), New(nil)
		for _, token := range text {
			added.Add(token)
		}
		if got := New(text).Append(nil, 4, c.least); !slices.Equal(got, tokens(c.want)) {
			t.Errorf("%s: got %c, want %q", name, got, c.want)
		}
		if got := added.Append(nil, 4, 0); c.least == 0 && !slices.Equal(got, tokens(c.want)) {
			t.Errorf("%s, a token at a time: got %c, want %q", name, got, c.want)
		}
	}
}

// Random tokens of a small vocabulary have matches everywhere, and those say nothing.
func TestItBacksOffAndComesBack(t *testing.T) {
	random, g := rand.New(rand.NewPCG(1, 0)), New(nil)
	var text []int
	guessed := 0
	for range 2000 {
		guessed += len(g.Append(nil, 8, 0.5))
		text = append(text, random.IntN(6))
		g.Add(text[len(text)-1])
	}
	if guessed > 40 {
		t.Errorf("it made %d guesses in 2000 random tokens", guessed)
	}
	for _, token := range text[100:140] {
		g.Add(token)
	}
	if got := g.Append(nil, 8, 0.5); !slices.Equal(got, text[140:148]) {
		t.Errorf("in a quotation it guessed %v, want %v", got, text[140:148])
	}
}

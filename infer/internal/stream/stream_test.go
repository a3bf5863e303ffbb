package stream

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

// pieces returns what each token gives, up to the one that stops the text.
func pieces(stops, tokens []string) (out []string) {
	text := Text{Stops: stops}
	for i, token := range tokens {
		piece, stopped := text.Add(token, i == len(tokens)-1)
		if out = append(out, piece); stopped {
			break
		}
	}
	return out
}

func TestWhatEachTokenGives(t *testing.T) {
	type list = []string
	for name, c := range map[string]struct{ stops, tokens, want list }{
		"a stop text spans tokens":    {list{"bc"}, list{"ab", "cd", "e"}, list{"a", ""}},
		"it doesn't come after all":   {list{"bcd"}, list{"ab", "c", "x", "b"}, list{"a", "", "bcx", "b"}},
		"it overlaps a false start":   {list{"aab"}, list{"a", "a", "a", "b", "c"}, list{"", "", "a", ""}},
		"the earliest of several":     {list{"d", "bcd"}, list{"abcde", "f"}, list{"a"}},
		"it comes in the last token":  {list{"c"}, list{"a", "bcd"}, list{"a", "b"}},
		"it is a character in pieces": {list{"🦊"}, list{"a\xf0\x9f", "\xa6", "\x8a", "b"}, list{"a", "", ""}},
		"a character in pieces":       {nil, list{"\xf0\x9f", "\xa6", "\x8a\xc3", "\xa9"}, list{"", "", "🦊", "é"}},
		"a character is cut":          {nil, list{"a\xf0\x9f", "\xa6"}, list{"a", "\uFFFD"}},
		"broken characters":           {nil, list{"\xf0\x9f", "a\x80\x80\xed\xa0", "\xff"}, list{"", "\uFFFDa\uFFFD\uFFFD\uFFFD\uFFFD", "\uFFFD"}},
	} {
		if got := pieces(c.stops, c.tokens); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestWhereTokensEndChangesNoText(t *testing.T) {
	random, alphabet := rand.New(rand.NewPCG(1, 0)), []string{"a", "b", "é", "🦊", "\xf0\x9f", "\x80"}
	word := func(letters, longest int) (text string) {
		for range 1 + random.IntN(longest) {
			text += alphabet[random.IntN(letters)]
		}
		return text
	}
	for range 5000 {
		stop, all := word(4, 3), word(6, 30)
		want, _, _ := strings.Cut(pieces(nil, []string{all})[0], stop)
		var tokens []string
		for rest := all; rest != ""; {
			n := 1 + random.IntN(min(len(rest), 5))
			tokens, rest = append(tokens, rest[:n]), rest[n:]
		}
		got := pieces([]string{stop}, tokens)
		if strings.Join(got, "") != want || slices.ContainsFunc(got, func(s string) bool { return !utf8.ValidString(s) }) {
			t.Fatalf("%q up to %q: got %q, want %q", tokens, stop, got, want)
		}
	}
}

package chat

import (
	"errors"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// The recorded templates lend each other their tokens, so that many mutants get past the parser.
func TestMutatedTemplates(t *testing.T) {
	const secret, rounds = "<|end|>", 20_000
	file := readRecorded(t)
	cutter := regexp.MustCompile(`(?s)\{[{%#]|[}%#]\}|'[^']*'|\w+|.`)
	var templates [][]string
	pool := []string{"messages[0].content", "99999", "-9223372036854775807", "2147483648", "1e308", "\xff", `'\`, "\x00"}
	for _, c := range file.Cases {
		tokens := cutter.FindAllString(*c[0], -1)
		templates, pool = append(templates, tokens), append(pool, tokens...)
	}
	draw := rand.New(rand.NewPCG(1, 2))
	host, err := New(newWords(t, "a"))
	if err != nil {
		t.Fatal(err)
	}
	rendered := 0
	for range rounds / 100 {
		bytes := allocatedBy(func() {
			for range 100 {
				tokens := slices.Clone(templates[draw.IntN(len(templates))])
				at := draw.IntN(len(tokens))
				others := [][]string{pool, tokens, pool[:8], pool[:1]}[draw.IntN(4)]
				tokens = slices.Replace(tokens, at, at+min(draw.IntN(4), 1), others[draw.IntN(len(others))])
				source := strings.Join(tokens, "")
				var ids []int
				if host.usual, err = compile(source); err == nil {
					ids, err = host.Encode(t.Context(), []Message{{"user", secret}}, nil)
				}
				if errors.Is(err, errInternal) || slices.Contains(ids, endID) {
					t.Fatalf("%q gave %v, %v", source, ids, err)
				}
				if err == nil {
					rendered++
				}
			}
		})
		if bytes > 8*baseMemory {
			t.Fatalf("100 templates allocated %d bytes", bytes)
		}
	}
	if rendered < rounds/10 || rendered > rounds*9/10 {
		t.Errorf("%d of %d templates rendered", rendered, rounds)
	}
}

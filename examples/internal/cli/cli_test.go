package cli

import (
	"errors"
	"flag"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hilo/hilo/infer/hub"
)

func TestParse(t *testing.T) {
	for _, c := range []struct {
		line, operands, to string
		err                error
	}{
		{"-to x a b", "a b", "x", nil},
		{"a --to=x b", "a b", "x", nil},
		{"a b -to x", "a b", "x", nil},
		{"a - -to x", "a -", "x", nil},
		{"-to x -- -a -b", "-a -b", "x", nil},
		{"a -- -to", "a -to", "", nil},
		{"", "", "", ErrUsage},
		{"a b c", "", "", ErrUsage},
		{"a b -to", "", "", ErrUsage},
		{"a b -from x", "", "", ErrUsage},
		{"a -h", "", "", flag.ErrHelp},
	} {
		var stderr strings.Builder
		flags := NewFlags(&stderr, "copy", "Copies.", "IN", "OUT")
		to := flags.String("to", "", "")
		operands, err := flags.Parse(strings.Fields(c.line))
		if !errors.Is(err, c.err) || !slices.Equal(operands, strings.Fields(c.operands)) || *to != c.to {
			t.Errorf("%q: operands %q, -to %q, error %v", c.line, operands, *to, err)
		}
		if shown := strings.Contains(stderr.String(), "usage: copy [flags] IN OUT"); shown != (c.err != nil) {
			t.Errorf("%q printed %q", c.line, stderr.String())
		}
	}
}

func TestLastOperandMayBeOptional(t *testing.T) {
	for line, want := range map[string]error{"": ErrUsage, "a": nil, "a b": nil, "a b c": ErrUsage} {
		operands, err := NewFlags(io.Discard, "ask", "Asks.", "MODEL", "[PROMPT]").Parse(strings.Fields(line))
		if err != want || err == nil && !slices.Equal(operands, strings.Fields(line)) {
			t.Errorf("%q: %q, %v", line, operands, err)
		}
	}
}

func TestDownloadsNamesEachFileOnce(t *testing.T) {
	var stderr strings.Builder
	report := Downloads(&stderr)
	for _, p := range []hub.Progress{
		{File: "a", Total: -1, Wait: time.Minute}, {File: "a", Total: 9}, {File: "a", Done: 9, Total: 9}, {File: "b", Total: -1},
	} {
		p.Model = "m"
		report(p)
	}
	const want = "the hub limits the rate of requests; waiting 1m0s for a\ndownloading a of m\ndownloading b of m\n"
	if stderr.String() != want {
		t.Errorf("printed %q", stderr.String())
	}
}

package cli

import (
	"errors"
	"flag"
	"slices"
	"strings"
	"testing"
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

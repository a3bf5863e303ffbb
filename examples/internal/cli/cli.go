// Package cli gives the examples one command-line behaviour: flags anywhere, a clean stop on
// Ctrl-C, progress bars and exit statuses.
package cli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
)

// A Program is a command's body. It returns soon after ctx is cancelled.
type Program func(ctx context.Context, args []string, stdout, stderr io.Writer) error

// ErrUsage stands for a bad command line that has been explained to the user already.
var ErrUsage = errors.New("bad command line")

// Main runs a program and exits: with 1 on an error, 2 on a bad command line, 130 on an interrupt.
func Main(name string, run Program) {
	ctx, stop := signal.NotifyContext(context.Background(), stopSignals()...)
	context.AfterFunc(ctx, stop) // a second signal kills
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	eraseDownload()
	switch {
	case err == nil, errors.Is(err, flag.ErrHelp):
	case errors.Is(err, ErrUsage):
		os.Exit(2)
	case ctx.Err() != nil:
		fmt.Fprintf(os.Stderr, "\n%s: interrupted\n", name)
		os.Exit(130)
	default:
		fmt.Fprintf(os.Stderr, "%s: %v\n", name, err)
		os.Exit(1)
	}
}

// Await returns f's result, or else as soon as ctx ends. It is for work that can't watch ctx, and leaves nothing to clean up.
func Await[T any](ctx context.Context, f func() (T, error)) (T, error) {
	var result T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = f()
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return *new(T), context.Cause(ctx)
	}
}

// Flags is a flag set whose flags may come before, between or after the operands.
type Flags struct {
	*flag.FlagSet
	operands []string
}

// NewFlags describes a command that takes the named operands. The last is optional if it is in brackets.
func NewFlags(stderr io.Writer, name, summary string, operands ...string) Flags {
	f := Flags{flag.NewFlagSet(name, flag.ContinueOnError), operands}
	f.SetOutput(stderr)
	f.Usage = func() {
		fmt.Fprintf(stderr, "usage: %s [flags] %s\n\n%s\n\n", name, strings.Join(operands, " "), summary)
		f.PrintDefaults()
	}
	return f
}

// Parse sets the flags and returns the operands. Everything after "--" is an operand.
func (f Flags) Parse(args []string) ([]string, error) {
	var operands []string
	for len(args) > 0 {
		if err := f.FlagSet.Parse(args); errors.Is(err, flag.ErrHelp) {
			return nil, err
		} else if err != nil {
			return nil, ErrUsage
		}
		rest := f.Args()
		if used := len(args) - len(rest); len(rest) == 0 || used > 0 && args[used-1] == "--" {
			operands = append(operands, rest...)
			break
		}
		operands, args = append(operands, rest[0]), rest[1:]
	}
	required := len(f.operands)
	if required > 0 && strings.HasPrefix(f.operands[required-1], "[") {
		required--
	}
	if len(operands) < required || len(operands) > len(f.operands) {
		return nil, f.Misuse("want %s, got %q; put quotes around text with spaces",
			strings.Join(f.operands, " and "), operands)
	}
	return operands, nil
}

// Given reports whether the command line set a flag.
func (f Flags) Given(name string) (given bool) {
	f.Visit(func(set *flag.Flag) { given = given || set.Name == name })
	return given
}

// Misuse prints what is wrong with the command line, then the usage, and returns ErrUsage.
func (f Flags) Misuse(format string, args ...any) error {
	fmt.Fprintf(f.Output(), "%s: %s\n", f.Name(), fmt.Sprintf(format, args...))
	f.Usage()
	return ErrUsage
}

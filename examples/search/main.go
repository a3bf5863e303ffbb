// Search prints the lines of a text file that are closest in meaning to a query.
//
//	search notes.txt "when is the rent due?"
//
// Package infer makes the vectors, and index.go has the forms to keep them in.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/examples/internal/atomicfile"
	"github.com/hilo/hilo/examples/internal/cli"
	"github.com/hilo/hilo/infer"
	"github.com/hilo/hilo/infer/safetensors"
	"github.com/hilo/hilo/nn"
)

const defaultModel = "sentence-transformers/all-MiniLM-L6-v2"

type options struct {
	file, query, model, index, save string
	matches, threads                int
}

func main() { cli.Main("search", run) }

func parseOptions(args []string, stderr io.Writer) (o options, err error) {
	flags := cli.NewFlags(stderr, "search", "Prints the lines of a file that are closest in meaning to a query.", "FILE", "QUERY")
	flags.StringVar(&o.model, "model", defaultModel, "a Hugging Face model's `name`, or a folder")
	flags.StringVar(&o.index, "index", "f16", "the `form` to keep the vectors in: f16, int8 or bits")
	flags.IntVar(&o.matches, "n", 5, "the number of matches to print")
	flags.IntVar(&o.threads, "threads", runtime.GOMAXPROCS(0), "the number of threads")
	flags.StringVar(&o.save, "save", "", "write the lines' vectors to this safetensors `file`")
	operands, err := flags.Parse(args)
	o.index = strings.ToLower(o.index)
	switch {
	case err != nil:
		return o, err
	case min(o.matches, o.threads) < 1:
		return o, flags.Misuse("-n and -threads must be at least 1")
	case indexes[o.index] == nil:
		return o, flags.Misuse("-index must be f16, int8 or bits, not %q", o.index)
	case strings.TrimSpace(operands[1]) == "":
		return o, flags.Misuse("the query is empty")
	}
	o.file, o.query, o.threads = operands[0], operands[1], min(o.threads, runtime.GOMAXPROCS(0))
	if o.save == "" {
		return o, nil
	}
	return o, cli.CheckOutput(o.save, o.model, o.file)
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	o, err := parseOptions(args, stderr)
	if err != nil {
		return err
	}
	file, err := cli.Await(ctx, func() (document, error) { return readLines(o.file) })
	if err != nil {
		return err
	}
	pool := nn.NewPool(o.threads)
	defer pool.Close()
	warn := func(message string) { fmt.Fprintln(stderr, "warning:", message) }
	e, err := infer.OpenEmbedder(ctx, o.model, infer.Options{Pool: pool, Truncate: true, Progress: cli.Downloads(stderr), Warn: warn})
	if err != nil {
		return err
	}
	defer e.Close()
	if e.Similarity() != "cosine" {
		return fmt.Errorf("%s has a similarity_fn_name of %q, and search ranks only by the cosine", o.model, e.Similarity())
	}
	if len(e.Split(o.query)) > 1 {
		warn(fmt.Sprintf("the model reads only the first %d tokens of the query", e.MaxTokens()))
	}

	start := time.Now()
	query, err := e.EmbedQuery(ctx, o.query)
	if err != nil {
		return err
	}
	c, err := newCorpus(ctx, e, file.lines, indexes[o.index], stderr)
	if err != nil {
		return err
	}
	fmt.Fprintf(stderr, "embedded: %d lines and the query, %.1f sentences/s; tier: %v; threads: %d\n",
		len(file.lines), float64(len(file.lines)+1)/time.Since(start).Seconds(), hilo.ActiveTier(), pool.Workers())

	matches, err := c.search(ctx, pool, unitVector(query), o.matches)
	if err != nil {
		return err
	}
	for _, m := range matches {
		fmt.Fprintf(stdout, "%6.3f  %d: %s\n", m.cosine, file.numbers[m.line], file.lines[m.line])
	}
	if o.save == "" {
		return nil
	}
	metadata := map[string]string{"model": o.model}
	tensors := c.index.tensors(c.lineRows, metadata)
	return atomicfile.Write(o.save, func(file *os.File) error { return safetensors.Write(file, metadata, tensors...) })
}

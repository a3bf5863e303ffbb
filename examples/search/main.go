// Search prints the lines of a text file that are closest in meaning to a query, with hilo doing
// all the arithmetic of a BERT sentence encoder.
//
//	search notes.txt "when is the rent due?"
//
// The forward pass is in encoder.go.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"runtime"
	"strings"
	"time"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/examples/internal/atomicfile"
	"github.com/hilo/hilo/examples/internal/cli"
	"github.com/hilo/hilo/examples/internal/hub"
	"github.com/hilo/hilo/examples/internal/matrix"
	"github.com/hilo/hilo/examples/internal/safetensors"
	"github.com/hilo/hilo/nn"
)

const defaultModel = "sentence-transformers/all-MiniLM-L6-v2"

type options struct {
	file, query, model, save string
	matches, threads         int
}

func main() { cli.Main("search", run) }

func parseOptions(args []string, stderr io.Writer) (o options, err error) {
	flags := cli.NewFlags(stderr, "search", "Prints the lines of a file that are closest in meaning to a query.", "FILE", "QUERY")
	flags.StringVar(&o.model, "model", defaultModel, "a Hugging Face model's `name`, or a folder")
	flags.IntVar(&o.matches, "n", 5, "the number of matches to print")
	flags.IntVar(&o.threads, "threads", runtime.GOMAXPROCS(0), "the number of threads")
	flags.StringVar(&o.save, "save", "", "write the lines' vectors to this safetensors `file`")
	operands, err := flags.Parse(args)
	switch {
	case err != nil:
		return o, err
	case min(o.matches, o.threads) < 1:
		return o, flags.Misuse("-n and -threads must be at least 1")
	case strings.TrimSpace(operands[1]) == "":
		return o, flags.Misuse("the query is empty")
	}
	o.file, o.query, o.threads = operands[0], operands[1], min(o.threads, runtime.GOMAXPROCS(0))
	return o, atomicfile.CheckDistinct(o.file, o.save)
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	o, err := parseOptions(args, stderr)
	if err != nil {
		return err
	}
	lines, numbers, err := readLines(o.file)
	if err != nil {
		return err
	}
	files, err := hub.Open(o.model, stderr)
	if err != nil {
		return err
	}
	m, err := loadModel(ctx, files)
	if err != nil {
		return err
	}

	pool := nn.NewPool(o.threads)
	defer pool.Close()
	start := time.Now()
	all, err := embedAll(ctx, m, append(lines, o.query), pool, stderr)
	if err != nil {
		return err
	}
	fmt.Fprintf(stderr, "embedded: %d sentences, %.1f sentences/s; tier: %v; threads: %d\n",
		all.Rows, float64(all.Rows)/time.Since(start).Seconds(), hilo.ActiveTier(), o.threads)
	vectors, query := matrix.Rows(all, 0, len(lines)), all.Row(len(lines))

	scores := make([]float32, len(lines))
	nn.RowCosine(pool, scores, vectors, query)
	if math.IsNaN(float64(hilo.ReduceMax(scores))) {
		return errors.New("an embedding is NaN: the model's weights are damaged")
	}
	best := make([]int, min(o.matches, len(lines)))
	nn.TopK(best, scores)
	for _, i := range best {
		fmt.Fprintf(stdout, "%6.3f  %d: %s\n", scores[i], numbers[i], lines[i])
	}

	if o.save == "" {
		return nil
	}
	data := all.Data[:len(lines)*m.Width]
	return safetensors.Save(o.save, map[string]string{"model": o.model},
		safetensors.NewTensor("vectors", safetensors.F16, data, int64(len(lines)), int64(m.Width)))
}

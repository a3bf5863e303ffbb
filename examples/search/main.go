// Search prints the lines of a text file that are closest in meaning to a query, with hilo doing
// all the arithmetic of a BERT sentence encoder.
//
//	search notes.txt "when is the rent due?"
//
// The forward pass is in encoder.go, and the forms of the vectors are in index.go.
package main

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"slices"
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
	return o, atomicfile.CheckDistinct(o.file, o.save)
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	o, err := parseOptions(args, stderr)
	if err != nil {
		return err
	}
	file, err := cli.Await(ctx, func() (document, error) { return readLines(o.file) })
	lines, numbers := file.lines, file.numbers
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
	for _, warning := range m.warnings {
		fmt.Fprintln(stderr, "warning:", warning)
	}

	pool := nn.NewPool(o.threads)
	defer pool.Close()
	e, kept := newEmbedder(m, pool), indexes[o.index](len(lines), m.Width)
	query, err := fill(ctx, e, kept, lines, o.query, stderr)
	if err != nil {
		return err
	}
	best, cosines := kept.candidates(pool, query, o.matches)
	if cosines == nil {
		if best, cosines, err = rescore(ctx, e, lines, best, query, o.matches); err != nil {
			return err
		}
	}
	for rank, i := range best {
		fmt.Fprintf(stdout, "%6.3f  %d: %s\n", cosines[rank], numbers[i], lines[i])
	}

	if o.save == "" {
		return nil
	}
	metadata := map[string]string{"model": o.model}
	return safetensors.Save(o.save, metadata, kept.tensors(metadata)...)
}

// linesAtOnce is how many vectors exist outside the index at a time.
const linesAtOnce = 4096

// fill adds the lines to the index, and returns the query's vector.
func fill(ctx context.Context, e *embedder, kept index, lines []string, query string, stderr io.Writer) ([]hilo.Float16, error) {
	start, bar := time.Now(), cli.Progress(stderr, "embedding", int64(len(lines)+1))
	defer bar.Clear()
	var v vectors
	for first := 0; first < len(lines); first += linesAtOnce {
		count := min(linesAtOnce, len(lines)-first)
		texts := slices.Clip(lines[first:][:count])
		if first+count == len(lines) {
			texts = append(texts, query)
		}
		var err error
		if v, err = e.embed(ctx, texts, func(n int) { bar.Add(n) }); err != nil {
			return nil, err
		}
		kept.add(matrix.Rows(v, 0, count))
	}
	bar.Clear()
	if cut := e.truncated.Load(); cut > 0 {
		fmt.Fprintf(stderr, "warning: the model reads only the first %d tokens of a text, which cuts %d short\n", e.MaxTokens, cut)
	}
	fmt.Fprintf(stderr, "embedded: %d sentences, %.1f sentences/s; tier: %v; threads: %d\n",
		len(lines)+1, float64(len(lines)+1)/time.Since(start).Seconds(), hilo.ActiveTier(), e.pool.Workers())
	return v.Row(v.Rows - 1), nil
}

// rescore embeds the candidates again, where a database would read their vectors from disk. They get the same bits.
func rescore(ctx context.Context, e *embedder, lines []string, candidates []int, query []hilo.Float16, n int) (best []int, cosines []float32, err error) {
	slices.Sort(candidates) // Equal cosines go by line.
	texts := make([]string, len(candidates))
	for i, line := range candidates {
		texts[i] = lines[line]
	}
	v, err := e.embed(ctx, texts, func(int) {})
	if err != nil {
		return nil, nil, err
	}
	best, cosines = bestByCosine(e.pool, v, query, n)
	for rank, i := range best {
		best[rank] = candidates[i]
	}
	return best, cosines, nil
}

package main

import (
	"context"
	"hash/crc64"
	"io"
	"slices"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/examples/internal/cli"
	"github.com/hilo/hilo/infer"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/vmath"
)

const (
	// pieceTokens is the size of a long line's pieces: a few sentences. In more, the one that matches would drown.
	pieceTokens = 64
	// textsAtOnce is how many vectors exist outside the index at a time.
	textsAtOnce = 512
	// sampleLines is how many lines an index of codes is calibrated on.
	sampleLines = 512
)

// A vector has unit length.
type vector = []hilo.Float16

// unitVector scales x too.
func unitVector(x []float32) vector {
	nn.Normalize(x, x)
	v := make(vector, len(x))
	hilo.Convert(v, x)
	return v
}

// A corpus is lines and their vectors. A line that is too long for the model has a row in the index for each of its
// pieces, and then its own row, which is their mean. It matches as well as the best of those.
type corpus struct {
	embedder *infer.Embedder
	lines    []string
	pieces   map[int][]string // of the long lines
	index    index
	lineRows []int // each line's own row
}

func newCorpus(ctx context.Context, e *infer.Embedder, lines []string, form indexForm, stderr io.Writer) (*corpus, error) {
	c := &corpus{embedder: e, lines: lines}
	rows, err := cli.Await(ctx, func() (int, error) { return c.split(ctx) })
	if err != nil {
		return nil, err
	}
	c.index, err = form(rows, e.Dimensions(), func() ([]vector, error) { return c.sample(ctx) })
	if err != nil {
		return nil, err
	}

	bar := cli.Progress(stderr, "embedding", int64(rows))
	defer bar.Clear()
	all := make([]int, len(lines))
	for line := range all {
		all[line] = line
	}
	c.lineRows = make([]int, len(lines))
	row := 0
	return c, c.embed(ctx, all, func(line int, v vector) {
		c.index.add(v)
		c.lineRows[line] = row
		row++
		bar.Add(1)
	})
}

// split cuts the long lines into pieces, and returns the rows that the index will have.
func (c *corpus) split(ctx context.Context) (rows int, err error) {
	c.pieces = map[int][]string{}
	for line := 0; line < len(c.lines) && ctx.Err() == nil; line++ {
		if len(c.embedder.Split(c.lines[line])) > 1 {
			c.pieces[line] = c.embedder.SplitAt(c.lines[line], pieceTokens)
		}
		rows += len(c.pieces[line]) + 1
	}
	return rows, ctx.Err()
}

// sample embeds the distinct lines with the smallest hashes. So neither a file's order nor its repeats sway it.
func (c *corpus) sample(ctx context.Context) ([]vector, error) {
	table := crc64.MakeTable(crc64.ECMA)
	var hashes []uint64
	var texts []string
	for _, line := range c.lines {
		hash := crc64.Checksum([]byte(line), table)
		if at, found := slices.BinarySearch(hashes, hash); !found && at < sampleLines {
			hashes = slices.Insert(hashes, at, hash)[:min(len(hashes)+1, sampleLines)]
			texts = slices.Insert(texts, at, line)[:len(hashes)]
		}
	}
	embedded, err := c.embedder.EmbedDocuments(ctx, texts)
	var sample []vector
	for _, x := range embedded {
		sample = append(sample, unitVector(x))
	}
	return sample, err
}

// embed hands use the rows of some lines, in order.
func (c *corpus) embed(ctx context.Context, lines []int, use func(line int, v vector)) error {
	var texts []string
	var owners []int // the line of each text
	sum, summed := make([]float32, c.embedder.Dimensions()), 0
	flush := func() error {
		embedded, err := c.embedder.EmbedDocuments(ctx, texts)
		for i, x := range embedded {
			line := owners[i]
			use(line, unitVector(x))
			if c.pieces[line] == nil {
				continue
			}
			vmath.AddScaled(sum, sum, x, float64(len(texts[i])))
			summed++
			if summed == len(c.pieces[line]) {
				use(line, unitVector(sum))
				clear(sum)
				summed = 0
			}
		}
		texts, owners = texts[:0], owners[:0]
		return err
	}
	for _, line := range lines {
		pieces := c.pieces[line]
		if pieces == nil {
			pieces = c.lines[line : line+1]
		}
		for _, piece := range pieces {
			texts, owners = append(texts, piece), append(owners, line)
			if len(texts) < textsAtOnce {
				continue
			}
			if err := flush(); err != nil {
				return err
			}
		}
	}
	return flush()
}

type match struct {
	line   int
	cosine float32
}

// search returns the n best lines. Equal ones go by their order in the file.
func (c *corpus) search(ctx context.Context, pool *nn.Pool, query vector, n int) ([]match, error) {
	n = min(n, len(c.lines))
	rowScores, spare := c.index.scores(pool, query)
	scores, first := make([]float32, len(c.lines)), 0
	for line, last := range c.lineRows {
		scores[line] = slices.Max(rowScores[first : last+1])
		first = last + 1
	}

	if spare > 0 {
		// The candidates are embedded again, where a database would read their vectors from disk. They get the same bits.
		candidates := make([]int, min(max(n, 10)*spare, len(c.lines)))
		nn.TopK(candidates, scores)
		const belowAnyCosine = -2
		scores = slices.Repeat([]float32{belowAnyCosine}, len(scores))
		if err := c.embed(ctx, candidates, func(line int, v vector) { scores[line] = max(scores[line], nn.Cosine(v, query)) }); err != nil {
			return nil, err
		}
	}

	best, matches := make([]int, n), make([]match, n)
	nn.TopK(best, scores)
	for rank, line := range best {
		matches[rank] = match{line, scores[line]}
	}
	return matches, nil
}

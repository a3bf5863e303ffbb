package paged

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/nn"
)

func run(token, n int) []int { return slices.Repeat([]int{token}, n) }

// compute takes a text through the book, and returns how many of its tokens were reused.
func compute(t *testing.T, b *Book, tokens []int) int {
	t.Helper()
	var table Table
	b.Reuse(&table, tokens)
	reused := table.Filled
	if !b.Extend(&table, len(tokens), 0) {
		t.Fatalf("no room for %d tokens", len(tokens))
	}
	b.Fill(&table, tokens)
	b.Release(&table)
	return reused
}

func TestWholePagesBeforeTheLastTokenAreReused(t *testing.T) {
	b := NewBook(100)
	compute(t, b, run(1, 4*Rows))
	for _, c := range []struct {
		tokens []int
		want   int
	}{
		{run(1, 5*Rows), 4 * Rows},
		{run(1, 2*Rows+1), 2 * Rows},
		{run(1, 2*Rows), Rows},
		{run(1, 3), 0},
		{slices.Concat(run(1, Rows+3), run(2, 2*Rows)), Rows},
		{slices.Concat(run(2, Rows), run(1, 2*Rows)), 0},
	} {
		if got := compute(t, b, c.tokens); got != c.want {
			t.Errorf("%v: reused %d tokens, want %d", c.tokens, got, c.want)
		}
	}
}

func TestTheEndOfTheLongestUnusedTextGoesFirst(t *testing.T) {
	b := NewBook(6)
	compute(t, b, run(1, 3*Rows))
	compute(t, b, run(2, 2*Rows))
	compute(t, b, run(3, 2*Rows))
	for token, want := range map[int]int{1: 2 * Rows, 2: 2 * Rows} {
		var table Table
		if b.Reuse(&table, run(token, 5*Rows)); table.Filled != want {
			t.Errorf("text %d has %d tokens left, want %d", token, table.Filled, want)
		}
	}
}

// Each page is given the whole text up to its end as content, so one that is found wrongly or overwritten in use shows.
func TestRandomTextsKeepTheirContent(t *testing.T) {
	const capacity = 12
	random, b := rand.New(rand.NewPCG(1, 0)), NewBook(capacity)
	var content [capacity][]int
	var texts [4]struct {
		table  Table
		tokens []int
	}
	reused := 0
	for range 20000 {
		x := &texts[random.IntN(len(texts))]
		x.tokens = append(x.tokens, run(random.IntN(2), Rows/2*(1+random.IntN(4)))...)
		before := x.table.Filled
		b.Reuse(&x.table, x.tokens)
		reused += x.table.Filled - before
		if random.IntN(4) == 0 || !b.Extend(&x.table, len(x.tokens), 0) {
			b.Release(&x.table)
			x.tokens = nil
			continue
		}
		for i := x.table.Filled / Rows; i < len(x.table.Pages); i++ {
			content[x.table.Pages[i]] = slices.Clone(x.tokens[:min((i+1)*Rows, len(x.tokens))])
		}
		b.Fill(&x.table, x.tokens)

		used := map[int32]bool{}
		for _, x := range texts {
			for i, page := range x.table.Pages {
				used[page] = true
				if want := x.tokens[:min((i+1)*Rows, len(x.tokens))]; !slices.Equal(content[page], want) {
					t.Fatalf("page %d holds %v, want %v", page, content[page], want)
				}
			}
		}
		if b.InUse() != len(used) {
			t.Fatalf("%d pages are counted as in use, and %d are", b.InUse(), len(used))
		}
	}
	if reused == 0 {
		t.Error("nothing was reused")
	}
}

func TestAStoreGivesTheBitsOfPlainAttention(t *testing.T) {
	const layers, width, tokens = 3, 20, 2*Rows + 5
	random := rand.New(rand.NewPCG(2, 0))
	matrix := func(rows int) hilo.Matrix[float32] {
		m := hilo.Matrix[float32]{Rows: rows, Cols: width, Data: make([]float32, rows*width)}
		for i := range m.Data {
			m.Data[i] = float32(random.IntN(64)-32) / 32 // exact in every format
		}
		return m
	}
	for name, format := range Formats {
		s, err := NewStore(Shape{format, layers, width}, 9)
		if err != nil {
			t.Fatal(err)
		}
		pages := []int32{1, 8, 0}
		var keys, values [layers]hilo.Matrix[float32]
		for layer := range layers {
			keys[layer], values[layer] = matrix(tokens), matrix(tokens)
		}
		var batch []nn.Sequence
		for i := range tokens { // so that the store grows while it holds something
			batch = []nn.Sequence{{Queries: 1, Keys: i + 1, Pages: pages[:PagesFor(i+1)]}}
			if err := s.Begin(batch); err != nil {
				t.Fatal(err)
			}
			for layer := range layers {
				s.Put(layer, pages[i/Rows], i%Rows, keys[layer].Row(i), values[layer].Row(i))
			}
		}
		for layer := range layers {
			query, got, want, o := matrix(1), matrix(1), matrix(1), nn.AttentionOptions{Heads: 2, Causal: true}
			s.Attend(nil, layer, got, query, batch, o)
			nn.Attention(nil, want, query, keys[layer], values[layer], o)
			if !slices.Equal(got.Data, want.Data) {
				t.Errorf("%s, layer %d: got %v, want %v", name, layer, got.Data, want.Data)
			}
		}
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	}
}

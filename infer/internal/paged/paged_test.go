package paged_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/infer/internal/paged"
	"github.com/hilo/hilo/infer/internal/paged/pagedtest"
	"github.com/hilo/hilo/nn"
)

const rows, plenty = paged.Rows, 16 << 20

var dense = pagedtest.Shapes["full"]

func run(token, n int) []int { return slices.Repeat([]int{token}, n) }

// A bench takes texts through a book and the toy model, and checks every output.
type bench struct {
	*paged.Book
	t      *testing.T
	shape  paged.Shape
	store  *paged.Store
	copies int // of a state
}

func newBench(t *testing.T, shape paged.Shape, budget int64) *bench {
	store, err := paged.NewStore(shape, budget)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := store.Close(); err != nil {
			t.Error(err)
		}
	})
	return &bench{Book: paged.NewBook(store), t: t, shape: shape, store: store}
}

func eachShape(t *testing.T, test func(t *testing.T, shape paged.Shape)) {
	for name, shape := range pagedtest.Shapes {
		t.Run(name, func(t *testing.T) { test(t, shape) })
	}
}

// step computes up to room of the text's next tokens, and returns their outputs. It fails before the layer failAt, if there is one.
func (b *bench) step(table *paged.Table, text []int, room, failAt int) []int {
	count := b.Cut(table, len(text)-table.Filled, room)
	if table.CopiesState() {
		b.copies++
	}
	if err := b.Begin([]paged.Span{{Table: table, Count: count}}); err != nil {
		b.t.Fatal(err)
	}
	part := pagedtest.Part{Tokens: text[table.Filled:][:count], Position: table.Filled}
	got := pagedtest.Step(b.shape, b.store, []pagedtest.Part{part}, func(layer int) bool { return layer == failAt })
	if got != nil {
		b.Fill(table, text[:table.Filled+count])
	}
	return got
}

// request computes a prompt, and then an answer a token at a time. It returns how many of the prompt's tokens were not reused.
func (b *bench) request(prompt, answer []int) (computed int) {
	b.t.Helper()
	var table paged.Table
	text := slices.Concat(prompt, answer)
	want := pagedtest.Want(b.shape, text)
	b.Reuse(&table, prompt)
	computed = len(prompt) - table.Filled
	for table.Filled < len(text) {
		start := table.Filled
		known := text[:max(len(prompt), start+1)]
		b.Reuse(&table, known)
		if !b.Extend(&table, len(known), 0) {
			b.t.Fatalf("no room for %d tokens", len(known))
		}
		got := b.step(&table, known, paged.StepTokens, -1)
		if !slices.Equal(got, want[start:table.Filled]) {
			b.t.Fatalf("wrong outputs for the tokens from %d to %d", start, table.Filled)
		}
	}
	b.Release(&table)
	if err := b.Audit(); err != nil {
		b.t.Fatal(err)
	}
	return computed
}

func TestWholePagesBeforeTheLastTokenAreReused(t *testing.T) {
	b := newBench(t, dense, plenty)
	b.request(run(1, 4*rows), nil)
	for _, c := range []struct {
		tokens []int
		want   int
	}{
		{run(1, 5*rows), 4 * rows},
		{run(1, 2*rows+1), 2 * rows},
		{run(1, 2*rows), rows},
		{run(1, 3), 0},
		{slices.Concat(run(1, rows+3), run(2, 2*rows)), rows},
		{slices.Concat(run(2, rows), run(1, 2*rows)), 0},
	} {
		if got := len(c.tokens) - b.request(c.tokens, nil); got != c.want {
			t.Errorf("%v: reused %d tokens, want %d", c.tokens, got, c.want)
		}
	}
}

func TestTheEndOfTheLongestUnusedTextGoesFirst(t *testing.T) {
	b := newBench(t, dense, dense.TextBytes(6*rows))
	b.request(run(1, 3*rows), nil)
	b.request(run(2, 2*rows), nil)
	b.request(run(3, 2*rows), nil)
	for token, want := range map[int]int{1: 2 * rows, 2: 2 * rows} {
		var table paged.Table
		if b.Reuse(&table, run(token, 5*rows)); table.Filled != want {
			t.Errorf("text %d has %d tokens left, want %d", token, table.Filled, want)
		}
	}
}

func TestAChatPaysForItsNewTurn(t *testing.T) {
	const question = 21
	for name, c := range map[string]struct {
		history func(prompt, answer []int) (shared, rewritten []int)
		extra   int // the most shared tokens that may be computed again
	}{
		"as it was":       {func(p, a []int) ([]int, []int) { return slices.Concat(p, a), nil }, 2 * rows},
		"trimmed":         {func(p, a []int) ([]int, []int) { return slices.Concat(p, a[:len(a)-3]), nil }, 3 * rows},
		"without thought": {func(p, a []int) ([]int, []int) { return p[:len(p)-5], run(9, 30) }, 2 * rows},
	} {
		t.Run(name, func(t *testing.T) {
			eachShape(t, func(t *testing.T, shape paged.Shape) {
				// The budget holds the last turn and its checkpoints, but not those of all turns.
				b, prompt := newBench(t, shape, shape.TextBytes(3000)+6*shape.TextBytes(80)), run(1, 300)
				shared := []int{}
				for turn := range 16 {
					answer := run(2, 130+turn)
					if again := b.request(prompt, answer) - (len(prompt) - len(shared)); again >= c.extra {
						t.Errorf("turn %d computed %d tokens again", turn, again)
					}
					var rewritten []int
					shared, rewritten = c.history(prompt, answer)
					prompt = slices.Concat(shared, rewritten, run(3, question))
				}
			})
		})
	}
}

// The second request shows where the system prompt ends. From then on it stays, though later requests fill the cache many times.
func TestASystemPromptIsComputedAtMostTwice(t *testing.T) {
	eachShape(t, func(t *testing.T, shape paged.Shape) {
		const system, own = 1000, 200
		b := newBench(t, shape, shape.TextBytes(1500)+8*shape.TextBytes(80))
		for user := range 20 {
			computed := b.request(slices.Concat(run(0, system), run(user+1, own)), run(1, 70))
			if user >= 2 && computed >= own+rows {
				t.Errorf("request %d computed %d tokens", user, computed)
			}
		}
	})
}

func TestOnlyFullLayersGrowWithAText(t *testing.T) {
	for _, name := range []string{"sliding", "recurrent", "recurrent+sliding", "all"} {
		shape := pagedtest.Shapes[name]
		beyondNeed := func(prompt, answer int) int64 {
			b := newBench(t, shape, plenty)
			b.request(run(1, prompt), run(2, answer))
			_, taken := b.Bytes()
			return taken - shape.TextBytes(prompt+answer)
		}
		short, checkpoints := beyondNeed(1024, 256), 3*shape.StateBytes()
		if short > checkpoints {
			t.Errorf("%s: a text took %d bytes more than it needs", name, short)
		}
		for _, long := range []int64{beyondNeed(4096, 256), beyondNeed(1024, 2048)} {
			if long != short {
				t.Errorf("%s: a long text took %d bytes more than it needs, and a short one %d", name, long, short)
			}
		}
	}
	if s := pagedtest.Shapes["sliding"]; s.TextBytes(1<<20) > s.TextBytes(rows)*int64(4+paged.PagesFor(s.Window+paged.StepTokens)) {
		t.Errorf("a window needs %d bytes", s.TextBytes(1<<20))
	}
}

func TestDecodingCopiesItsStateOnceIn32Tokens(t *testing.T) {
	b := newBench(t, pagedtest.Shapes["recurrent+full"], plenty)
	if b.request(run(1, 1), run(2, 320)); b.copies != 10 {
		t.Errorf("320 tokens took %d copies", b.copies)
	}
}

func TestATextFitsInExactlyWhatItNeeds(t *testing.T) {
	eachShape(t, func(t *testing.T, shape paged.Shape) {
		for _, tokens := range []int{rows, 5 * rows, 22 * rows, 50 * rows} {
			budget := shape.TextBytes(tokens)
			if most, less := shape.MostTokens(budget), shape.MostTokens(budget-1); most < tokens || less >= tokens {
				t.Errorf("%d tokens need %d bytes, but those hold %d, and a byte less holds %d", tokens, budget, most, less)
			}
			b := newBench(t, shape, budget)
			b.request(run(1, tokens/2), nil)
			b.request(run(1, tokens-3), run(2, 3)) // It has no room for both a snapshot and its copy.
			b.request(run(3, 5), run(2, tokens-5))
		}
		isUnbounded := shape.MostTokens(plenty) == math.MaxInt
		if isUnbounded == slices.Contains(shape.Layers, paged.Full) {
			t.Errorf("the longest text has %d tokens", shape.MostTokens(plenty))
		}
	})
}

// Four texts, often with the same start, take steps of any size. Some steps fail halfway, and some texts start over.
func TestRandomTextsKeepTheirContent(t *testing.T) {
	eachShape(t, func(t *testing.T, shape paged.Shape) {
		for seed, window := range []int{1, 16, 17, 40} {
			shape.Window = window
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			b := newBench(t, shape, shape.TextBytes(150)*int64(1+seed))
			var texts [4][]int
			tables := []*paged.Table{{}, {}, {}, {}}
			reused := 0
			for range 1500 {
				i := random.IntN(len(texts))
				table := tables[i]
				if table.Filled == len(texts[i]) {
					texts[i] = append(texts[i], run(random.IntN(2), rows/2*(1+random.IntN(12)))...)
				}
				before := table.Filled
				b.Reuse(table, texts[i])
				start, failAt := table.Filled, random.IntN(20*len(shape.Layers))
				reused += start - before

				var got []int
				if b.Extend(table, len(texts[i]), random.IntN(2)) {
					got = b.step(table, texts[i], 1+random.IntN(80), failAt)
				}
				if got != nil && !slices.Equal(got, pagedtest.Want(shape, texts[i])[start:table.Filled]) {
					t.Fatalf("window %d: wrong outputs for the tokens from %d to %d", window, start, table.Filled)
				}
				if got == nil || random.IntN(8) == 0 {
					b.Release(table)
					if random.IntN(3) > 0 {
						*table, texts[i] = paged.Table{}, nil
					}
				}
				if err := b.Audit(tables...); err != nil {
					t.Fatal(err)
				}
			}
			if reused == 0 && seed > 1 {
				t.Errorf("window %d: nothing was reused", window)
			}
		}
	})
}

func TestAStoreGivesTheBitsOfPlainAttention(t *testing.T) {
	t.Run("narrow rows", func(t *testing.T) { compareWithPlainAttention(t, 20, 2) })
	t.Run("padded rows", func(t *testing.T) { compareWithPlainAttention(t, 1024, 16) })
}

func compareWithPlainAttention(t *testing.T, width, heads int) {
	const window, tokens = 19, 7*rows + 5
	layers := []paged.Kind{paged.Sliding, paged.Full, paged.Sliding, paged.Full, paged.Full}
	random := rand.New(rand.NewPCG(2, 0))
	matrix := func(rows int) hilo.Matrix[float32] {
		m := hilo.Matrix[float32]{Rows: rows, Cols: width, Data: make([]float32, rows*width)}
		for i := range m.Data {
			m.Data[i] = float32(random.IntN(64)-32) / 32 // exact in every format
		}
		return m
	}
	for name, format := range paged.Formats {
		b := newBench(t, paged.Shape{Format: format, Layers: layers, Width: width, Window: window}, plenty)
		var keys, values []hilo.Matrix[float32]
		for range layers {
			keys, values = append(keys, matrix(tokens)), append(values, matrix(tokens))
		}
		var table paged.Table
		for i := range tokens { // so that the store grows while it holds something
			b.Fill(&table, run(0, i))
			b.Reuse(&table, run(0, i+1))
			b.Extend(&table, i+1, 0)
			if err := b.Begin([]paged.Span{{Table: &table, Count: 1}}); err != nil {
				t.Fatal(err)
			}
			for layer := range layers {
				b.store.Put(layer, 0, keys[layer].Row(i), values[layer].Row(i))
			}
		}
		for layer, kind := range layers {
			query, got, want, o := matrix(1), matrix(1), matrix(1), nn.AttentionOptions{Heads: heads}
			b.store.Attend(nil, layer, got, query, []int{1}, o)
			if kind == paged.Sliding {
				o.Window = window
			}
			nn.Attention(nil, want, query, keys[layer], values[layer], o)
			if !slices.Equal(got.Data, want.Data) {
				t.Errorf("%s, layer %d: got %v, want %v", name, layer, got.Data, want.Data)
			}
		}
	}
}

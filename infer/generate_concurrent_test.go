package infer

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/hilo/hilo/infer/internal/modeltest"
	"github.com/hilo/hilo/infer/internal/paged"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/quant"
)

// tinyPageBytes is for tinyLlama's two layers of 40 keys and 40 values, in Float16.
const tinyPageBytes = paged.Rows * 2 * 80 * 2

// eventually gives other goroutines time to finish. The limit only keeps a failure from hanging.
func eventually(holds func() bool) bool {
	for start := time.Now(); !holds(); time.Sleep(time.Millisecond) {
		if time.Since(start) > 30*time.Second {
			return false
		}
	}
	return true
}

func awaitIdle(t *testing.T, g *Generator) {
	t.Helper()
	isIdle := func() bool {
		s := g.scheduler.Stats()
		return s.Running+s.Waiting == 0 && s.BytesInUse == 0
	}
	if !eventually(isIdle) {
		t.Errorf("left over: %+v", g.scheduler.Stats())
	}
}

// alone runs a request on a model that has seen no other, and without guessing.
func alone(t *testing.T, files fstest.MapFS, cache string, r Request) []Token {
	g := openTiny(t, files, Options{Cache: cache})
	defer g.Close()
	r.NoGuessing = true
	return tokensFor(t, g, r)
}

// eachKind runs a test on a dense model, and on the recorded ones that have windows, recurrent layers or experts.
func eachKind(t *testing.T, test func(t *testing.T, files fstest.MapFS, shape paged.Shape)) {
	shapeOf := func(t *testing.T, files fstest.MapFS) paged.Shape {
		return openTiny(t, files, Options{}).config.cacheShape(paged.Formats["f16"])
	}
	t.Run("llama", func(t *testing.T) { test(t, tinyLlama.folder(t), shapeOf(t, tinyLlama.folder(t))) })
	entries, err := os.ReadDir(recordedDecoders)
	modeltest.Must(t, err)
	for _, entry := range entries {
		files := recordedFolder(t, entry.Name(), nil)
		if shape := shapeOf(t, files); shape.Window > 0 || shape.State > 0 || strings.HasSuffix(entry.Name(), "moe") {
			t.Run(entry.Name(), func(t *testing.T) { test(t, files, shape) })
		}
	}
}

// quoting makes a request go on as someIDs does, which repeats itself, unless it samples something else.
func quoting(r Request) Request {
	text := someIDs(len(r.PromptIDs) + r.MaxTokens)[len(r.PromptIDs):]
	r.IgnoreEnd = true
	r.Logits = func(generated []int, logits []float32) { logits[text[len(generated)]] = slices.Max(logits) + 8 }
	return r
}

func TestAReusedPrefixChangesNoBit(t *testing.T) {
	folder := tinyLlama.folder(t)
	g, text := openTiny(t, folder, Options{}), someIDs(600)
	computed := 0
	for _, c := range []struct{ prompt, reused int }{
		{300, 0}, {600, 288}, {600, 592},
		{40, 32}, {32, 16}, {2, 0}, // The reused prefix is longer than the prompt.
	} {
		r := Request{PromptIDs: text[:c.prompt], MaxTokens: 3, Temperature: 1}
		if got, want := tokensFor(t, g, r), alone(t, folder, "", r); !slices.Equal(got, want) {
			t.Errorf("%d tokens: got %v, want %v", c.prompt, got, want)
		}
		computed += c.prompt - c.reused + 2
		if got := g.scheduler.Stats().Tokens; got != computed {
			t.Fatalf("after %d tokens: %d have been computed, want %d", c.prompt, got, computed)
		}
	}
}

func TestAChatPaysOnlyForItsNewTurn(t *testing.T) {
	folder := tinyLlama.folder(t)
	g, r := openTiny(t, folder, Options{}), forcing('x', 'y', 'z')
	r.Prompt, r.MaxTokens = "", 100
	for range 3 {
		r.Messages = append(r.Messages, Message{"user", "and then?"})
		before := g.scheduler.Stats().Tokens
		got := tokensFor(t, g, r)
		if want := alone(t, folder, "", r); !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
		const newTurn = 31
		if prompt := g.scheduler.Stats().Tokens - before - 99; prompt >= newTurn+paged.Rows {
			t.Errorf("after %d messages, %d of the prompt's tokens were computed", len(r.Messages), prompt)
		}
		r.Messages = append(r.Messages, Message{"assistant", textOf(got)})
	}
}

// Each turn leaves out the last few tokens of the text so far, or the answer and the last few of its prompt.
func TestEveryKindOfModelPaysOnlyForANewTurn(t *testing.T) {
	eachKind(t, func(t *testing.T, files fstest.MapFS, _ paged.Shape) {
		const answer, question = 70, 20
		g, shared := openTiny(t, files, Options{}), []int{}
		r := Request{PromptIDs: someIDs(150), MaxTokens: answer, Temperature: 1, IgnoreEnd: true}
		for turn, dropped := range []int{1, answer + 5, 3, answer, 0} {
			before := g.scheduler.Stats().Tokens
			got := tokensFor(t, g, r)
			if want := alone(t, files, "", r); !slices.Equal(got, want) {
				t.Errorf("turn %d: got %v, want %v", turn, got, want)
			}
			fresh := len(r.PromptIDs) - len(shared) + answer - 1
			if again := g.scheduler.Stats().Tokens - before - fresh; again >= 3*paged.Rows {
				t.Errorf("turn %d computed %d of %d shared tokens again", turn, again, len(shared))
			}
			shared = slices.Clone(r.PromptIDs)
			for _, token := range got {
				shared = append(shared, token.ID)
			}
			shared = shared[:len(shared)-dropped]
			r.PromptIDs = slices.Concat(shared, slices.Repeat([]int{100 + turn}, question))
		}
	})
}

func TestEveryKindOfModelSharesASystemPrompt(t *testing.T) {
	eachKind(t, func(t *testing.T, files fstest.MapFS, _ paged.Shape) {
		const system, own = 12 * paged.Rows, 70
		g := openTiny(t, files, Options{})
		for user := range 3 {
			r := Request{PromptIDs: append(someIDs(system), slices.Repeat([]int{100 + user}, own)...), MaxTokens: 1}
			before := g.scheduler.Stats().Tokens
			if got, want := tokensFor(t, g, r), alone(t, files, "", r); !slices.Equal(got, want) {
				t.Errorf("got %v, want %v", got, want)
			}
			if computed := g.scheduler.Stats().Tokens - before; user == 2 && computed != own {
				t.Errorf("the third request computed %d tokens", computed)
			}
		}
	})
}

// The budget is what 400 tokens need. That is past a window and a step, so only full layers need more for a longer text.
func TestOnlyFullLayersLimitATextsLength(t *testing.T) {
	eachKind(t, func(t *testing.T, files fstest.MapFS, shape paged.Shape) {
		g := openTiny(t, files, Options{CacheBytes: shape.TextBytes(400)})
		for _, prompt := range []int{390, 650} {
			r := Request{PromptIDs: someIDs(prompt), MaxTokens: 20, IgnoreEnd: true}
			want, wantErr := alone(t, files, "", r), error(nil)
			if slices.Contains(shape.Layers, paged.Full) {
				want, wantErr = want[:max(401-prompt, 0)], ErrTooLong
			}
			if got, err := collect(t, g, r); !slices.Equal(got, want) || !errors.Is(err, wantErr) {
				t.Errorf("%d tokens: got %v and %v, want %v and %v", prompt, got, err, want, wantErr)
			}
		}
	})
}

func TestGuessingChangesNoBit(t *testing.T) {
	eachKind(t, func(t *testing.T, files fstest.MapFS, shape paged.Shape) {
		for _, temperature := range []float32{0, 1} {
			g := openTiny(t, files, Options{})
			r := quoting(Request{PromptIDs: someIDs(75), MaxTokens: 90, Temperature: temperature, RepetitionPenalty: 1.01})
			if got, want := tokensFor(t, g, r), alone(t, files, "", r); !slices.Equal(got, want) {
				t.Errorf("got %v, want %v", got, want)
			}
			stats := g.scheduler.Stats()
			if (stats.Guesses > 0) != (shape.State == 0) || temperature == 0 && shape.State == 0 && stats.Steps >= r.MaxTokens {
				t.Errorf("at a temperature of %v: %+v", temperature, stats)
			}
			r.NoGuessing = true
			if tokensFor(t, g, r); g.scheduler.Stats().Guesses != stats.Guesses {
				t.Error("it guessed with NoGuessing")
			}
		}
	})
}

// The cache has room for only one of the two, and the outer loop doesn't read on until the inner one has ended.
func TestAStalledReaderGivesWay(t *testing.T) {
	folder := tinyLlama.folder(t)
	g := openTiny(t, folder, Options{CacheBytes: 4 * tinyPageBytes})
	outer, inner := Request{PromptIDs: someIDs(50), MaxTokens: 4}, Request{PromptIDs: someIDs(60)[5:], MaxTokens: 4}
	wantInner := alone(t, folder, "", inner)
	var got []Token
	for token, err := range g.Generate(t.Context(), outer) {
		modeltest.Must(t, err)
		got = append(got, token)
		if got := tokensFor(t, g, inner); !slices.Equal(got, wantInner) {
			t.Errorf("got %v, want %v", got, wantInner)
		}
	}
	if want := alone(t, folder, "", outer); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	awaitIdle(t, g)
}

// A mixedRequest has a reader with habits of its own.
type mixedRequest struct {
	Request
	want              []Token
	delay, pause      time.Duration
	leaveAt, cancelAt int           // after that many tokens
	deadline          time.Duration // or 0
}

func randomRequest(random *rand.Rand) (m mixedRequest) {
	m.PromptIDs = someIDs(200)[random.IntN(2):][:random.IntN(60)]
	for range 1 + random.IntN(12) {
		m.PromptIDs = append(m.PromptIDs, random.IntN(tinyVocabulary))
	}
	m.MaxTokens, m.Seed, m.IgnoreEnd = 1+random.IntN(40), random.Uint64(), true
	m.Temperature, m.TopK, m.TopP = float32(random.IntN(3)), 20*random.IntN(2), 0.45*float32(random.IntN(3))
	if random.IntN(3) == 0 {
		m.PromptIDs = someIDs(len(m.PromptIDs))
		m.Request = quoting(m.Request)
	}
	moment := func(longest time.Duration) time.Duration { return time.Duration(1 + random.Int64N(int64(longest))) }
	m.delay = moment(10 * time.Millisecond)
	switch pause := moment(2 * time.Millisecond); random.IntN(8) {
	case 0:
		m.pause = pause
	case 1:
		m.Logits = func([]int, []float32) { time.Sleep(pause) }
	case 2:
		m.leaveAt = 1 + random.IntN(m.MaxTokens)
	case 3:
		m.cancelAt = 1 + random.IntN(m.MaxTokens)
	case 4:
		m.deadline = moment(20 * time.Millisecond)
	}
	return m
}

func (m mixedRequest) check(t *testing.T, g *Generator) {
	time.Sleep(m.delay)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if m.deadline > 0 {
		defer time.AfterFunc(m.deadline, cancel).Stop()
	}
	var got []Token
	want := m.want
	for token, err := range g.Generate(ctx, m.Request) {
		if errors.Is(err, context.Canceled) && (m.deadline > 0 || len(got) == m.cancelAt) {
			want = want[:len(got)]
			continue
		}
		if got = append(got, token); err != nil || m.cancelAt > 0 && len(got) > m.cancelAt {
			t.Errorf("token %d of %+v came with %v", len(got), m, err)
		}
		if len(got) == m.leaveAt {
			want = want[:len(got)]
			break
		}
		if len(got) == m.cancelAt {
			cancel()
		}
		time.Sleep(m.pause)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestEachRequestGetsWhatItGetsAlone(t *testing.T) {
	checkMix(t, 1, 40, tinyLlama.folder(t), Options{Cache: "bf16", CacheBytes: 20 * tinyPageBytes}, 3)
	checkMix(t, 2, 24, asFile(blockLlama.gguf(t, quant.Q4_0)), Options{Cache: "f32", CacheBytes: 80 * tinyPageBytes}, 2)
	eachKind(t, func(t *testing.T, files fstest.MapFS, shape paged.Shape) {
		longest := shape.TextBytes(7 * paged.Rows)
		checkMix(t, 3, 16, files, Options{CacheBytes: longest}, 1)
		if !testing.Short() {
			checkMix(t, 4, 16, files, Options{CacheBytes: 3 * longest}, 2)
		}
	})
}

// checkMix runs that many random requests together.
func checkMix(t *testing.T, seed uint64, count int, files fstest.MapFS, o Options, workers int) {
	random, goroutines := rand.New(rand.NewPCG(seed, 0)), runtime.NumGoroutine()
	mix := make([]mixedRequest, count)
	for i := range mix {
		mix[i] = randomRequest(random)
		mix[i].want = alone(t, files, o.Cache, mix[i].Request)
	}

	o.Pool = nn.NewPool(workers)
	g := openTiny(t, files, o)
	var readers sync.WaitGroup
	for _, m := range mix {
		readers.Go(func() { m.check(t, g) })
	}
	readers.Wait()
	awaitIdle(t, g)
	t.Logf("seed %d: %+v", seed, g.scheduler.Stats())

	modeltest.Must(t, g.Close())
	o.Pool.Close()
	if !eventually(func() bool { return runtime.NumGoroutine() <= goroutines }) {
		t.Errorf("%d goroutines are left over", runtime.NumGoroutine()-goroutines)
	}
}

func TestClosingEndsRequestsThatRunAndWait(t *testing.T) {
	g := openTiny(t, tinyLlama.folder(t), Options{CacheBytes: 44 * tinyPageBytes})
	var readers sync.WaitGroup
	for i := range 8 {
		readers.Go(func() {
			var err error
			for err == nil {
				_, err = collect(t, g, Request{PromptIDs: someIDs(400)[i:]})
			}
			if !errors.Is(err, ErrClosed) {
				t.Errorf("got %v", err)
			}
		})
	}
	if !eventually(func() bool { return g.scheduler.Stats().Waiting > 0 }) {
		t.Error("no request had to wait")
	}
	modeltest.Must(t, g.Close())
	readers.Wait()
}

package schedule

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hilo/hilo/infer/internal/paged"
)

// The tests run on synctest's clock, where only stepTime and the readers' sleeps take time.
const stepTime = 10 * time.Millisecond

// A bench is a scheduler whose model caches the tokens themselves, and gives a digest of them as its one logit.
type bench struct {
	*Scheduler
	cache  [][paged.Rows]int
	broken bool
}

func digest(tokens []int) float32 {
	sum := 0
	for _, token := range tokens {
		sum = (sum*31 + token + 1) % 1000003
	}
	return float32(sum)
}

func (b *bench) model(parts []Part, abandoned func() bool) error {
	if b.broken {
		b.broken = false
		panic("broken")
	}
	if time.Sleep(stepTime); abandoned() {
		return ErrAbandoned
	}
	total := 0
	for _, part := range parts {
		total += len(part.Tokens)
		var text []int
		for at := range part.Position + len(part.Tokens) {
			slot := &b.cache[part.Pages[at/paged.Rows]][at%paged.Rows]
			if at >= part.Position {
				*slot = part.Tokens[at-part.Position]
			}
			text = append(text, *slot)
		}
		if part.Logits != nil {
			part.Logits[0] = digest(text)
		}
	}
	if total > StepTokens || len(parts) > StepParts {
		return errors.New("the step is too large")
	}
	return nil
}

// onBench also checks that nothing is left over.
func onBench(t *testing.T, pages int, test func(t *testing.T, b *bench)) {
	synctest.Test(t, func(t *testing.T) {
		b, stop := &bench{cache: make([][paged.Rows]int, pages)}, make(chan struct{})
		b.Scheduler = New(b.model, 1, pages, stop)
		go b.Run()
		defer close(stop)
		test(t, b)
		time.Sleep(2 * stepTime)
		if s := b.Stats(); s.Running+s.Waiting+s.PagesInUse != 0 {
			t.Errorf("left over: %+v", s)
		}
	})
}

// A reader decodes count tokens after its prompt. It takes the time choosing before each Feed, and reading after it.
type reader struct {
	prompt            []int
	count             int
	choosing, reading time.Duration
}

// read returns how long it took, and ends early if ctx does.
func (r reader) read(ctx context.Context, t *testing.T, b *bench) time.Duration {
	start, text, q := time.Now(), slices.Clone(r.prompt), b.Start(ctx)
	defer q.Close()
	q.Feed(text...)
	for i := 1; ; i++ {
		logits, err := q.Wait()
		if ctx.Err() != nil {
			break
		}
		if err != nil || logits[0] != digest(text) {
			t.Errorf("after %v: got %v and the error %v, want %v", text, logits, err, digest(text))
			break
		}
		if i == r.count {
			break
		}
		text = append(text, int(logits[0])%3)
		time.Sleep(r.choosing)
		q.Feed(text[len(text)-1])
		time.Sleep(r.reading)
	}
	return time.Since(start)
}

// together starts the readers in order, and returns each one's time.
func together(t *testing.T, b *bench, readers ...reader) []time.Duration {
	var all sync.WaitGroup
	times := make([]time.Duration, len(readers))
	for i, r := range readers {
		all.Go(func() { times[i] = r.read(t.Context(), t, b) })
		synctest.Wait()
	}
	all.Wait()
	return times
}

func run(token, n int) []int { return slices.Repeat([]int{token}, n) }

func TestReadersShareSteps(t *testing.T) {
	onBench(t, 1000, func(t *testing.T, b *bench) {
		var readers []reader
		for i := range 16 {
			readers = append(readers, reader{run(i, 3), 50, time.Duration(i) * 100 * time.Microsecond, stepTime / 2})
		}
		if together(t, b, readers...); b.Stats().Steps != 51 {
			t.Errorf("16 texts of 50 tokens took %d steps", b.Stats().Steps)
		}
	})
}

func TestMoreReadersThanAStepTakes(t *testing.T) {
	onBench(t, 1000, func(t *testing.T, b *bench) {
		together(t, b, slices.Repeat([]reader{{prompt: run(1, 1), count: 20, reading: 2 * stepTime}}, 3*StepParts)...)
	})
}

func TestASlowReaderHoldsUpNobody(t *testing.T) {
	for name, slow := range map[string]reader{
		"reading":  {run(1, 40), 8, 0, time.Hour},
		"choosing": {run(1, 40), 8, time.Hour, 0},
		"often":    {run(1, 5), 40, 5 * stepTime, 0},
	} {
		for _, pages := range []int{100, 4} { // The second has room for only one of them.
			onBench(t, pages, func(t *testing.T, b *bench) {
				times := together(t, b, slow, reader{prompt: run(2, 40), count: 20})
				if times[1] > 26*stepTime {
					t.Errorf("%s, %d pages: 20 tokens took %v", name, pages, times[1])
				}
			})
		}
	}
}

func TestALongPromptHoldsUpNobody(t *testing.T) {
	onBench(t, 1000, func(t *testing.T, b *bench) {
		times := together(t, b, reader{prompt: run(1, 8000), count: 1}, reader{prompt: run(2, 10), count: 10})
		if times[1] > 12*stepTime {
			t.Errorf("10 tokens took %v", times[1])
		}
	})
}

func TestPromptsThatArriveTogetherShareTheirPrefix(t *testing.T) {
	onBench(t, 2000, func(t *testing.T, b *bench) {
		var readers []reader
		for i := range 8 {
			readers = append(readers, reader{prompt: append(run(0, 2000), run(i+1, 10)...), count: 1})
		}
		if together(t, b, readers...); b.Stats().Tokens > 2300 {
			t.Errorf("%d tokens were computed", b.Stats().Tokens)
		}
	})
}

func TestCancellingALongPrompt(t *testing.T) {
	onBench(t, 1000, func(t *testing.T, b *bench) {
		const after = 3*stepTime + stepTime/2
		ctx, cancel := context.WithTimeout(t.Context(), after)
		defer cancel()
		took := reader{prompt: run(1, 8000), count: 1}.read(ctx, t, b)
		if time.Sleep(stepTime); took != after || b.Stats() != (Stats{Steps: 4, Tokens: 3 * StepTokens}) {
			t.Errorf("it took %v, with %+v", took, b.Stats())
		}
	})
}

func TestCancellingFreesThePagesOfAnAbsentReader(t *testing.T) {
	onBench(t, 10, func(t *testing.T, b *bench) {
		ctx, cancel := context.WithCancel(t.Context())
		b.Start(ctx).Feed(run(1, 40)...)
		if time.Sleep(time.Hour); b.Stats().PagesInUse != 3 {
			t.Errorf("%+v", b.Stats())
		}
		cancel()
	})
}

func TestAPanicFailsOnlyItsStep(t *testing.T) {
	onBench(t, 10, func(t *testing.T, b *bench) {
		b.broken = true
		q := b.Start(t.Context())
		defer q.Close()
		q.Feed(run(1, 40)...)
		if _, err := q.Wait(); err == nil || !strings.Contains(err.Error(), "broken") {
			t.Errorf("got %v", err)
		}
		together(t, b, reader{prompt: run(1, 40), count: 3})
	})
}

func TestRandomReadersUnderPressure(t *testing.T) {
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 0))
		steps := func(most int) time.Duration { return time.Duration(random.Int64N(int64(most) * int64(stepTime))) }
		onBench(t, 8+int(seed), func(t *testing.T, b *bench) {
			var all sync.WaitGroup
			for range 30 {
				prompt := append(run(random.IntN(2), random.IntN(50)), run(random.IntN(3), 1+random.IntN(18))...)
				r, delay, limit := reader{prompt: prompt, count: 1 + random.IntN(60)}, steps(50), 1000*time.Hour
				switch random.IntN(6) {
				case 0:
					r.choosing = steps(3)
				case 1:
					r.reading = steps(30)
				case 2:
					limit = steps(100)
				}
				all.Go(func() {
					time.Sleep(delay)
					ctx, cancel := context.WithTimeout(t.Context(), limit)
					defer cancel()
					if took := r.read(ctx, t, b); took > time.Hour {
						t.Errorf("seed %d: a reader was stuck", seed)
					}
				})
			}
			if all.Wait(); b.Stats().Evictions == 0 {
				t.Errorf("seed %d: nothing was evicted", seed)
			}
		})
	}
}

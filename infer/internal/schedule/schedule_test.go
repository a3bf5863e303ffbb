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
	"github.com/hilo/hilo/infer/internal/paged/pagedtest"
)

// The tests run on synctest's clock, where only stepTime and the readers' sleeps take time.
const stepTime = 10 * time.Millisecond

// A bench is a scheduler for the toy model, whose output is its one logit.
type bench struct {
	*Scheduler
	shape   paged.Shape
	budget  int64
	store   *paged.Store
	broken  bool
	rowTime time.Duration // what each part after the first adds to a step
}

func (b *bench) want(tokens []int) float32 {
	return float32(pagedtest.Want(b.shape, tokens)[len(tokens)-1])
}

// model takes its time before the last layer, so a step that fails there has changed the others' states.
func (b *bench) model(parts []Part, abandoned func() bool) error {
	var toyParts []pagedtest.Part
	for _, part := range parts {
		toyParts = append(toyParts, pagedtest.Part{Tokens: part.Tokens, Position: part.Position})
	}
	outputs := pagedtest.Step(b.shape, b.store, toyParts, func(layer int) bool {
		if layer < len(b.shape.Layers)-1 {
			return false
		}
		if b.broken {
			b.broken = false
			panic("broken")
		}
		time.Sleep(stepTime + time.Duration(len(parts)-1)*b.rowTime)
		return abandoned()
	})
	switch {
	case outputs == nil:
		return ErrAbandoned
	case len(outputs) > StepTokens || len(parts) > StepParts:
		return errors.New("the step is too large")
	case b.Stats().BytesTaken > b.budget:
		return errors.New("the cache is over its budget")
	}
	for _, part := range parts {
		if part.Logits != nil {
			part.Logits[0] = float32(outputs[len(part.Tokens)-1])
		}
		outputs = outputs[len(part.Tokens):]
	}
	return nil
}

var dense = pagedtest.Shapes["full"]

// onBench has a model with only full attention, and that many pages.
func onBench(t *testing.T, pages int, test func(t *testing.T, b *bench)) {
	onBenchOf(t, dense, dense.TextBytes(pages*paged.Rows), test)
}

// onEachBench has each mix of layers, with room for that many texts of that many tokens.
func onEachBench(t *testing.T, texts, tokens int, test func(t *testing.T, b *bench)) {
	for name, shape := range pagedtest.Shapes {
		t.Run(name, func(t *testing.T) { onBenchOf(t, shape, int64(texts)*shape.TextBytes(tokens), test) })
	}
}

// onBenchOf also checks that nothing is left over.
func onBenchOf(t *testing.T, shape paged.Shape, budget int64, test func(t *testing.T, b *bench)) {
	store, err := paged.NewStore(shape, budget)
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	synctest.Test(t, func(t *testing.T) {
		b, stop := &bench{shape: shape, budget: budget, store: store}, make(chan struct{})
		b.Scheduler = New(b.model, 1, store, stop)
		go b.Run()
		defer close(stop)
		test(t, b)
		time.Sleep(2 * stepTime)
		if s := b.Stats(); s.Running+s.Waiting != 0 || s.BytesInUse != 0 {
			t.Errorf("left over: %+v", s)
		}
	})
}

// A reader decodes count tokens after its prompt. It takes the time choosing before each Feed, and reading after it.
type reader struct {
	prompt            []int
	answer            []int // If nil, the logits decide.
	guesses           bool
	count             int
	choosing, reading time.Duration
}

// read returns how long it took, and ends early if ctx does.
func (r reader) read(ctx context.Context, t *testing.T, b *bench) time.Duration {
	guessUpTo := 0
	if r.guesses {
		guessUpTo = len(r.prompt) + r.count - 1
	}
	start, text, q := time.Now(), slices.Clone(r.prompt), b.Start(ctx, guessUpTo)
	defer q.Close()
	q.Feed(text...)
	for i := 1; ; i++ {
		logits, err := q.Wait()
		if ctx.Err() != nil {
			break
		}
		if err != nil || logits[0] != b.want(text) {
			t.Errorf("after %v: got %v and the error %v, want %v", text, logits, err, b.want(text))
			break
		}
		if i == r.count {
			break
		}
		text = append(text, int(logits[0])%3)
		if r.answer != nil {
			text[len(text)-1] = r.answer[i-1]
		}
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
			choosing := time.Duration(i) * 100 * time.Microsecond
			readers = append(readers, reader{prompt: run(i, 3), count: 50, choosing: choosing, reading: stepTime / 2})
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
		"reading":  {prompt: run(1, 40), count: 8, reading: time.Hour},
		"choosing": {prompt: run(1, 40), count: 8, choosing: time.Hour},
		"often":    {prompt: run(1, 5), count: 40, choosing: 5 * stepTime},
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
	onEachBench(t, 16, 2010, func(t *testing.T, b *bench) {
		var readers []reader
		for i := range 8 {
			readers = append(readers, reader{prompt: append(run(0, 2000), run(i+1, 10)...), count: 1})
		}
		if together(t, b, readers...); b.Stats().Tokens > 2000+2*StepTokens {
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
		time.Sleep(stepTime)
		if took != after || b.Stats() != (Stats{Steps: 4, Tokens: 3 * StepTokens, BytesTaken: dense.TextBytes(8000)}) {
			t.Errorf("it took %v, with %+v", took, b.Stats())
		}
	})
}

func TestCancellingFreesThePagesOfAnAbsentReader(t *testing.T) {
	onBench(t, 10, func(t *testing.T, b *bench) {
		ctx, cancel := context.WithCancel(t.Context())
		b.Start(ctx, 0).Feed(run(1, 40)...)
		if time.Sleep(time.Hour); b.Stats().BytesInUse != dense.TextBytes(40) {
			t.Errorf("%+v", b.Stats())
		}
		cancel()
	})
}

func TestAPanicFailsOnlyItsStep(t *testing.T) {
	onEachBench(t, 4, 100, func(t *testing.T, b *bench) {
		together(t, b, reader{prompt: run(1, 70), count: 1}) // The step that fails starts from this one's checkpoint.
		b.broken = true
		q := b.Start(t.Context(), 0)
		defer q.Close()
		q.Feed(run(1, 90)...)
		if _, err := q.Wait(); err == nil || !strings.Contains(err.Error(), "broken") {
			t.Errorf("got %v", err)
		}
		together(t, b, reader{prompt: run(1, 90), count: 3})
	})
}

func TestRandomReadersUnderPressure(t *testing.T) {
	seeds := 8
	if testing.Short() {
		seeds = 2
	}
	for name, shape := range pagedtest.Shapes {
		t.Run(name, func(t *testing.T) {
			evictions, guesses := 0, 0
			for seed := range seeds {
				// The longest text fits with nothing to spare, or with a little. The longer ones are past what a window needs.
				longest := 128 + seed%2*400
				budget := shape.TextBytes(longest) * int64(2+seed/2) / 2
				onBenchOf(t, shape, budget, func(t *testing.T, b *bench) {
					readAtRandom(t, b, rand.New(rand.NewPCG(uint64(seed), 0)), longest)
					evictions, guesses = evictions+b.Stats().Evictions, guesses+b.Stats().Guesses
				})
			}
			if evictions == 0 || (guesses == 0) != slices.Contains(shape.Layers, paged.Recurrent) {
				t.Errorf("there were %d evictions and %d guesses", evictions, guesses)
			}
		})
	}
}

func readAtRandom(t *testing.T, b *bench, random *rand.Rand, longest int) {
	steps := func(most int) time.Duration { return time.Duration(random.Int64N(int64(most) * int64(stepTime))) }
	var all sync.WaitGroup
	for range 30 {
		prompt := append(run(random.IntN(2), random.IntN(longest-76)), run(random.IntN(3), 1+random.IntN(18))...)
		r, delay, limit := reader{prompt: prompt, count: 1 + random.IntN(60)}, steps(50), 1000*time.Hour
		r.guesses = random.IntN(4) > 0
		if random.IntN(2) == 0 { // an answer that is easy to guess, but not always
			r.answer = slices.Concat(run(0, random.IntN(30)), run(1, random.IntN(30)), run(2, r.count))
		}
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
				t.Error("a reader was stuck")
			}
		})
	}
	all.Wait()
}

package engine_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/infer/internal/modeltest"
	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/onnxtest"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
	"github.com/hilo/hilo/nn"
)

func floats(values ...float32) *tensor.Tensor { return tensor.Vector(values...) }
func count(n int) *tensor.Tensor              { return tensor.Scalar(int64(n)) }

func start() (*toys, *graph.Builder, *graph.Value) {
	b := &graph.Builder{Version: 13}
	return &toys{}, b, b.Input("x", tensor.Float32)
}

func expect(t *testing.T, r *engine.Runner, want *tensor.Tensor, inputs ...*tensor.Tensor) {
	t.Helper()
	onnxtest.Near(t, onnxtest.Run(t, r, inputs...)[0], want, 0)
}

func TestArithmeticOnShapesRunsOnceForEachPlan(t *testing.T) {
	y, b, x := start()
	one := b.Op("Ones", b.Op("Length", x))
	r := onnxtest.Compile(t, y.operators(), nil, b.Finish(b.Op("Add", x, b.Op("Add", one, one))))
	for range 3 {
		expect(t, r, floats(3, 4), floats(1, 2))
		expect(t, r, floats(7, 8, 9), floats(5, 6, 7))
	}
	if plans, runs := y.plans.Load(), y.runs.Load(); plans != 4 || runs != 6+2 {
		t.Errorf("%d plans and %d runs", plans, runs)
	}
}

func TestPlansFollowTheData(t *testing.T) {
	y, b, x := start()
	kept := b.Op("Positive", b.Op("Head", x, b.Input("n", tensor.Int64)))
	r := onnxtest.Compile(t, y.operators(), nil, b.Finish(b.Op("Add", kept, b.Op("Ones", b.Op("Length", kept)))))
	random := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		size := []int{2, 3, 300, 301 + random.IntN(20)}[random.IntN(4)]
		values, n, want := onnxtest.Random(random, tensor.Float32, size), size-random.IntN(3), []float32{}
		for _, value := range tensor.Data[float32](values)[:n] {
			if value > 0 {
				want = append(want, value+1)
			}
		}
		expect(t, r, floats(want...), values, count(n))
	}
}

func TestMemoryIsReusedOnlyAfterItsLastReader(t *testing.T) {
	y, b, x := start()
	twice := b.Op("Add", x, x)
	view := b.Op("Head", twice, count(1))
	thrice := b.Op("Add", twice, x) // can't overwrite what the view still needs
	sum := b.Op("Add", b.Op("Add", thrice, view), x)
	r := onnxtest.Compile(t, y.operators(), nil, b.Finish(sum, sum, x))
	input := floats(1, 2)
	var all [][]*tensor.Tensor
	for range 3 {
		all = append(all, onnxtest.Run(t, r, input))
	}
	for _, outputs := range all {
		for i, want := range []*tensor.Tensor{floats(6, 10), floats(6, 10), floats(1, 2)} {
			onnxtest.Near(t, outputs[i], want, 0)
			clear(outputs[i].Raw()) // which no other output, and no input, may see
		}
	}
	onnxtest.Near(t, input, floats(1, 2), 0)
	if y.inPlace.Load() < 3 {
		t.Errorf("%d sums were taken in place", y.inPlace.Load())
	}
}

func TestAWarmRunAllocatesLittleMoreThanItsOutput(t *testing.T) {
	y, b, x := start()
	v := x
	for range 50 {
		v = b.Op("Add", b.Op("Add", x, v), b.Op("Ones", b.Op("Length", v)))
	}
	r, input := onnxtest.Compile(t, y.operators(), nil, b.Finish(v)), tensor.Zeros(tensor.Float32, 10_000)
	var counts []int // The runtime allocates now and then too, as when it starts a thread.
	for range 6 {
		counts = append(counts, modeltest.Allocated(func() { onnxtest.Run(t, r, input) }))
	}
	if bytes := slices.Min(counts); bytes > 42_000 {
		t.Errorf("%d bytes, for an output of 40,000", bytes)
	}
}

func TestHalvesAreWidenedAndRounded(t *testing.T) {
	halves := func(a, b float32) *tensor.Tensor {
		values := make([]hilo.Float16, 2)
		hilo.Convert(values, []float32{a, b})
		return tensor.Vector(values...)
	}
	node := onnxtest.Node{Op: "Add", Inputs: []*tensor.Tensor{halves(1, 2048), halves(2, 1)}}
	onnxtest.Near(t, node.Run(t, new(toys).operators())[0], halves(3, 2048), 0)
}

func TestWeightsArePackedOnceAndNotKept(t *testing.T) {
	y, b, x := start()
	fills := 0
	w := graph.NewConstant("w", graph.Lazy(tensor.Float32, nil, func(dst *tensor.Tensor) error {
		fills++
		tensor.Data[float32](dst)[0] = 3
		return nil
	}))
	g := b.Finish(b.Op("Scale", b.Op("Scale", x, w), w))
	modeltest.Must(t, engine.Check(g, &engine.Table{Operators: y.operators()}))
	expect(t, onnxtest.Compile(t, y.operators(), nil, g), floats(9, 18), floats(1, 2))
	if fills != 1 || y.packs.Load() != 1 {
		t.Errorf("read %d times, and packed %d times", fills, y.packs.Load())
	}
}

// repeating adds 2x to x, so many times. Its inner graph uses a value of the outer one.
func repeating(t *testing.T, pool *nn.Pool) *engine.Runner {
	y, b, x := start()
	twice, inner := b.Op("Add", x, x), graph.Builder{Version: 13}
	body := inner.Finish(inner.Op("Add", inner.Input("sum", tensor.Undefined), twice))
	return onnxtest.Compile(t, y.operators(), pool, b.Finish(b.Op("Repeat", x, b.Input("n", tensor.Int64), graph.Attributes{"body": body})))
}

func TestConcurrentRunsOfManyShapes(t *testing.T) {
	pool := nn.NewPool(2)
	defer pool.Close()
	r := repeating(t, pool)
	var group sync.WaitGroup
	for caller := range 12 {
		group.Go(func() {
			for i := range 8 {
				size, times := 1+(caller+i)%20*3000, i%4
				x := floats(slices.Repeat([]float32{float32(caller)}, size)...)
				want := slices.Repeat([]float32{float32(caller * (1 + 2*times))}, size)
				outputs, err := r.Run(t.Context(), []*tensor.Tensor{x, count(times)})
				if err != nil || !slices.Equal(tensor.Data[float32](outputs[0]), want) {
					t.Errorf("caller %d got a wrong sum: %v", caller, err)
				}
			}
		})
	}
	group.Wait()
}

func TestCancellingEndsAnInnerGraph(t *testing.T) {
	r := repeating(t, nil)
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	if _, err := r.Run(ctx, []*tensor.Tensor{floats(1), count(1 << 30)}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	expect(t, r, floats(5), floats(1), count(2))
}

func TestFallback(t *testing.T) {
	y, b, x := start()
	inner, node := graph.Builder{Version: 13}, b.Node("Shy", 1, x)
	node.Fallback = inner.Finish(inner.Op("Add", x, x))
	r := onnxtest.Compile(t, y.operators(), nil, b.Finish(b.Op("Add", node.Outputs[0], x)))
	for size := range 3 * engine.MostPlans {
		expect(t, r, floats(slices.Repeat([]float32{float32(2 + size%2)}, size)...), floats(slices.Repeat([]float32{1}, size)...))
	}
}

func TestAFailedRunNamesTheNodeAndLeavesTheModelUsable(t *testing.T) {
	y, b, x := start()
	one := b.Op("Ones", b.Input("n", tensor.Int64))
	r := onnxtest.Compile(t, y.operators(), nil, b.Finish(b.Op("Add", one, b.Op("Add", one, x))))
	for size, words := range map[int][]string{
		-1:                           {"Ones_0", "negative"},
		3:                            {"Add_1", "broadcast"},
		onnxtest.MemoryLimit/4 + 1:   {"Ones_0", "memory limit"},
		onnxtest.MemoryLimit / 4 / 2: {"Add_1", "broadcast"},
	} {
		_, err := r.Run(t.Context(), []*tensor.Tensor{floats(1, 2), count(size)})
		modeltest.Refused(t, err, words...)
		expect(t, r, floats(3, 4), floats(1, 2), count(2))
	}
	_, err := r.Run(t.Context(), []*tensor.Tensor{floats(1), count(onnxtest.MemoryLimit / 4 / 2)})
	modeltest.Refused(t, err, "Add_1", "in use", "memory limit")
}

func TestOneErrorListsAllThatIsUnsupported(t *testing.T) {
	y, b, x := start()
	b.Input("text", tensor.TypeFor(8))
	b.Op("Add", b.Op("Frobnicate", b.Op("Frobnicate", x)), x, graph.Attributes{"broadcast": int64(1)})
	b.Op("Add", count(1), x)
	b.Op("Head", x)
	b.Op("org.example.Add", x)
	b.Node("Length", 1, x).Version = 99
	err := engine.Check(b.Finish(x), &engine.Table{Operators: y.operators(), Versions: map[string][2]int{"": {7, 29}}})
	modeltest.Refused(t, err, "the type string", "the operator Frobnicate", "and 1 more", `Add with the attribute "broadcast"`,
		"Add with a of type int64", "both int64 and float32", "Head without its input length", "org.example.Add", "opset 99")
	if n := strings.Count(err.Error(), ";"); n != 7 {
		t.Errorf("%d problems in %v", n+1, err)
	}
}

package control_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hilo/hilo/infer/internal/modeltest"
	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/onnxtest"
	"github.com/hilo/hilo/infer/onnx/internal/ops/control"
	"github.com/hilo/hilo/infer/onnx/internal/ops/elementwise"
	"github.com/hilo/hilo/infer/onnx/internal/ops/movement"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

var operators = slices.Concat(control.Operators, elementwise.Operators, movement.Operators)

type (
	builder    = graph.Builder
	values     = []*graph.Value
	attributes = graph.Attributes
)

// graphOf builds a graph with that many inputs, which get their types from the node that holds it.
func graphOf(inputs int, build func(b *builder, in values) values) *graph.Graph {
	b := &builder{Version: 21}
	for range inputs {
		b.Input("x", tensor.Undefined)
	}
	return b.Finish(build(b, b.Inputs)...)
}

func compile(inputs []*tensor.Tensor, build func(b *builder, in values) values) (*engine.Runner, error) {
	g := graphOf(len(inputs), build)
	for i, x := range inputs {
		g.Inputs[i].Type = x.Type
	}
	return engine.Compile(g, engine.Options{Table: &engine.Table{Operators: operators}, MemoryLimit: 8 << 20})
}

func ints(values ...int64) *tensor.Tensor        { return tensor.Vector(values...) }
func one(value int64) *tensor.Tensor             { return tensor.Scalar(value) }
func all(x ...*tensor.Tensor) []*tensor.Tensor   { return x }
func matrix(rows int, x ...int64) *tensor.Tensor { return tensor.Of(x, rows, len(x)/rows) }
func stack(b *builder, s *graph.Value) *graph.Value {
	return b.Op("ConcatFromSequence", s, attributes{"axis": int64(0), "new_axis": int64(1)})
}
func emptySequence(b *builder) *graph.Value {
	return b.Op("SequenceEmpty", attributes{"dtype": int64(tensor.Int64)})
}

var yes, no = tensor.Scalar(true), tensor.Scalar(false)

// check runs twice, and spoils the first outputs between, since they are the caller's.
func check(t *testing.T, inputs, want []*tensor.Tensor, build func(b *builder, in values) values) {
	t.Helper()
	r, err := compile(inputs, build)
	modeltest.Must(t, err)
	for range 2 {
		got := onnxtest.Run(t, r, inputs...)
		onnxtest.Same(t, "the outputs", got, want)
		for i, y := range got {
			clear(y.Raw())
			onnxtest.Same(t, "the other outputs", got[i+1:], want[i+1:])
		}
	}
}

func fails(t *testing.T, words string, inputs []*tensor.Tensor, build func(b *builder, in values) values) {
	t.Helper()
	r, err := compile(inputs, build)
	if err == nil {
		_, err = r.Run(t.Context(), inputs)
	}
	if err == nil || !strings.Contains(err.Error(), words) || errors.As(err, new(engine.Unexpected)) {
		t.Errorf("got %v, want an error with %q", err, words)
	}
}

func branches(ifTrue, ifFalse func(b *builder) *graph.Value) attributes {
	return attributes{
		"then_branch": graphOf(0, func(b *builder, _ values) values { return values{ifTrue(b)} }),
		"else_branch": graphOf(0, func(b *builder, _ values) values { return values{ifFalse(b)} }),
	}
}

func TestIf(t *testing.T) {
	build := func(b *builder, in values) values {
		outer := func(*builder) *graph.Value { return in[1] }
		return values{b.Op("If", in[0], branches(outer, func(b *builder) *graph.Value { return b.Op("Add", in[1], matrix(2, 1, 2)) }))}
	}
	check(t, all(yes, ints(5)), all(ints(5)), build)
	check(t, all(tensor.Vector(false), ints(5)), all(matrix(2, 6, 7)), build)
	fails(t, "the condition has the shape [2]", all(tensor.Vector(true, true), ints(5)), build)
	fails(t, "output 0 is bool, where int64 is needed", all(yes, ints(5)), func(b *builder, in values) values {
		both := branches(func(*builder) *graph.Value { return in[1] }, func(*builder) *graph.Value { return in[0] })
		return values{b.Op("If", in[0], both)}
	})
}

// sums adds the iteration's number to its state for as long as that is under 10, and scans the state.
func sums() attributes {
	return attributes{"body": graphOf(3, func(b *builder, in values) values {
		sum := b.Op("Add", in[2], in[0])
		sum.Dims = []graph.Dim{{Size: 1}}
		return values{b.Op("Less", sum, one(10)), sum, sum}
	})}
}

func TestLoopForms(t *testing.T) {
	untilTen, never := all(ints(11), matrix(5, 1, 2, 4, 7, 11)), all(ints(1), tensor.Zeros(tensor.Int64, 0, 1))
	for _, test := range []struct {
		trips, condition any
		want             []*tensor.Tensor
	}{
		{one(3), yes, all(ints(4), matrix(3, 1, 2, 4))},
		{ints(3), nil, all(ints(4), matrix(3, 1, 2, 4))},
		{one(1 << 62), yes, untilTen},
		{nil, yes, untilTen},
		{nil, nil, untilTen},
		{one(0), yes, never},
		{one(-1), nil, never},
		{one(3), no, never},
	} {
		check(t, all(ints(1)), test.want, func(b *builder, in values) values {
			return b.Node("Loop", 2, test.trips, test.condition, in[0], sums()).Outputs
		})
	}
}

func TestLoopStateMayChangeShapeAndAScanOutputMayNot(t *testing.T) {
	build := func(outputs int) func(b *builder, in values) values {
		return func(b *builder, in values) values {
			body := graphOf(3, func(b *builder, in values) values {
				doubled := b.Op("ConcatFromSequence", b.Op("SequenceConstruct", in[2], in[2]), attributes{"axis": int64(0)})
				return values{in[1], doubled, doubled}
			})
			return b.Node("Loop", outputs, in[0], nil, in[1], attributes{"body": body}).Outputs
		}
	}
	check(t, all(one(2), ints(7)), all(ints(7, 7, 7, 7)), build(1))
	fails(t, "output 1 has the shape [4] in iteration 1", all(one(2), ints(7)), build(2))
	fails(t, "memory limit", all(one(60), ints(7)), build(1))
	fails(t, "has 3 outputs, and needs 4", all(one(2), ints(7)), build(3))
}

func TestLoopCounterHasItsDeclaredRank(t *testing.T) {
	check(t, nil, all(matrix(2, 0, 1)), func(b *builder, _ values) values {
		body := graphOf(2, func(_ *builder, in values) values { return values{in[1], in[0]} })
		body.Inputs[0].Dims = []graph.Dim{{Size: 1}}
		return values{b.Op("Loop", one(2), attributes{"body": body})}
	})
}

func TestEndlessLoopStops(t *testing.T) {
	r, err := compile(all(one(0)), func(b *builder, in values) values {
		body := graphOf(3, func(_ *builder, in values) values { return in[1:] })
		return values{b.Op("Loop", nil, nil, in[0], attributes{"body": body})}
	})
	modeltest.Must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if _, err := r.Run(ctx, all(one(0))); err != context.DeadlineExceeded {
		t.Errorf("got %v", err)
	}
	fails(t, "memory limit", all(tensor.Zeros(tensor.Int64, 1000)), func(b *builder, outer values) values {
		return values{b.Op("Loop", attributes{"body": graphOf(2, func(_ *builder, in values) values { return values{in[1], outer[0]} })})}
	})
	fails(t, "memory limit", all(one(1<<62), tensor.Zeros(tensor.Int64, 1000)), prepending)
}

// prepending stacks in[1] plus each iteration's number, the last first.
func prepending(b *builder, outer values) values {
	body := graphOf(3, func(b *builder, in values) values {
		return values{in[1], b.Op("SequenceInsert", in[2], b.Op("Add", in[0], outer[1]), one(0))}
	})
	return values{stack(b, b.Op("Loop", outer[0], nil, emptySequence(b), attributes{"body": body}))}
}

func TestLongLoopAllocatesInStepWithItsIterations(t *testing.T) {
	check(t, all(one(3), one(10)), all(ints(12, 11, 10)), prepending)
	r, err := compile(all(one(0), one(0)), prepending)
	modeltest.Must(t, err)
	allocated := func(trips int64) int { return modeltest.Allocated(func() { onnxtest.Run(t, r, one(trips), one(0)) }) }
	if few, many := allocated(1000), allocated(10000); many > 15*few {
		t.Errorf("1,000 iterations took %d bytes, and 10,000 took %d", few, many)
	}
}

func TestSequencesThatALoopDropsDontCount(t *testing.T) {
	x := tensor.Zeros(tensor.Int64, 1<<16)
	check(t, all(x), all(x), func(b *builder, in values) values {
		body := graphOf(3, func(b *builder, in values) values {
			return values{in[1], b.Op("SequenceAt", b.Op("SequenceConstruct", in[2]), one(0))}
		})
		return values{b.Op("Loop", one(40), nil, in[0], attributes{"body": body})}
	})
}

func TestLoopStateMayStartAsAnEmptyOptional(t *testing.T) {
	build := func(b *builder, in values) values {
		body := graphOf(3, func(b *builder, in values) values {
			next := func(b *builder) *graph.Value { return b.Op("Add", b.Op("OptionalGetElement", in[2]), one(5)) }
			first := func(*builder) *graph.Value { return in[0] }
			return values{in[1], b.Op("If", b.Op("OptionalHasElement", in[2]), branches(next, first))}
		})
		return values{b.Op("Loop", in[0], nil, b.Op("Optional", attributes{"type": tensor.Int64}), attributes{"body": body})}
	}
	check(t, all(one(3)), all(one(10)), build)
	fails(t, "an optional(int64) is empty", all(one(0)), build)
}

// runningSum returns a Scan's attributes, with a body that adds each slice to its state and scans that.
func runningSum(more attributes) attributes {
	more["num_scan_inputs"] = int64(1)
	more["body"] = graphOf(2, func(b *builder, in values) values {
		sum := b.Op("Add", in[0], in[1])
		return values{sum, sum}
	})
	return more
}

func TestScan(t *testing.T) {
	x, start := matrix(2, 1, 2, 3, 10, 20, 30), ints(0)
	scanWith := func(more attributes) func(b *builder, in values) values {
		return func(b *builder, in values) values { return b.Node("Scan", 2, in[0], in[1], runningSum(more)).Outputs }
	}
	check(t, all(start, x), all(ints(11, 22, 33), matrix(2, 1, 2, 3, 11, 22, 33)), scanWith(attributes{}))
	check(t, all(start, x), all(ints(6, 60), matrix(2, 3, 5, 6, 30, 50, 60)),
		scanWith(attributes{"scan_input_axes": []int64{-1}, "scan_input_directions": []int64{1}, "scan_output_axes": []int64{1}}))
	check(t, all(start, x), all(ints(11, 22, 33), matrix(2, 11, 22, 33, 1, 2, 3)),
		scanWith(attributes{"scan_output_directions": []int64{1}}))
	check(t, all(start, tensor.Zeros(tensor.Int64, 0, 3)), all(start, ints()), scanWith(attributes{}))
	fails(t, "the axis 2 is out of range", all(start, x), scanWith(attributes{"scan_input_axes": []int64{2}}))
	fails(t, "with 2 scan_output_axes", all(start, x), scanWith(attributes{"scan_output_axes": []int64{0, 0}}))
	fails(t, "with 2 among its scan_input_directions", all(start, x), scanWith(attributes{"scan_input_directions": []int64{2}}))
}

func TestScanOfOpset8(t *testing.T) {
	build := func(b *builder, in values) values {
		b.Version = 8
		return b.Node("Scan", 2, in[0], in[1], in[2], runningSum(attributes{"directions": []int64{1}})).Outputs
	}
	start, x := ints(100, 200, 300), matrix(3, 1, 2, 3, 4, 5, 6)
	check(t, all(ints(0, 2, 1), start, x), all(ints(100, 207, 305), matrix(3, 0, 0, 204, 207, 305, 0)), build)
	check(t, all(ints(0, 0, 0), start, x), all(start, tensor.Zeros(tensor.Int64, 3, 2)), build)
	fails(t, "sequence_lens has 3, which is not from 0 to 2", all(ints(0, 3, 1), start, x), build)
	fails(t, "sequence_lens has 1 values", all(ints(1), start, x), build)
	fails(t, "differ in their batch size", all(ints(1), ints(1), x), build)
}

func TestSequencesNeverChange(t *testing.T) {
	want := all(ints(1, 2, 3), ints(1, 4, 2), ints(2), ints(1), one(2), one(2), one(2))
	check(t, all(one(1), one(2)), want, func(b *builder, in values) values {
		s := b.Op("SequenceConstruct", in[0], in[1])
		return values{
			stack(b, b.Op("SequenceInsert", s, one(3))), stack(b, b.Op("SequenceInsert", s, one(4), one(-1))),
			stack(b, b.Op("SequenceErase", s, tensor.Scalar[int32](-2))), stack(b, b.Op("SequenceErase", s)),
			b.Op("SequenceAt", s, one(-1)), b.Op("SequenceAt", s, one(1)), b.Op("SequenceLength", s),
		}
	})
}

func TestSequenceFaults(t *testing.T) {
	for words, use := range map[string]func(b *builder, empty *graph.Value) *graph.Value{
		"position 0 is out of range":  func(b *builder, s *graph.Value) *graph.Value { return b.Op("SequenceAt", s, one(0)) },
		"position -1 is out of range": func(b *builder, s *graph.Value) *graph.Value { return stack(b, b.Op("SequenceErase", s)) },
		"position 1 is out of range": func(b *builder, s *graph.Value) *graph.Value {
			return stack(b, b.Op("SequenceInsert", s, one(0), one(1)))
		},
		"with tensor of type bool": func(b *builder, s *graph.Value) *graph.Value {
			return stack(b, b.Op("SequenceInsert", s, yes))
		},
		"the sequence is empty":           stack,
		"where sequence(int64) is needed": func(b *builder, _ *graph.Value) *graph.Value { return b.Op("SequenceLength", one(0)) },
		"can't be joined": func(b *builder, _ *graph.Value) *graph.Value {
			return stack(b, b.Op("SequenceConstruct", ints(1), ints(1, 2)))
		},
	} {
		fails(t, words, nil, func(b *builder, _ values) values { return values{use(b, emptySequence(b))} })
	}
}

func TestSplitToSequence(t *testing.T) {
	x := matrix(2, 1, 2, 3, 4, 5, 6)
	lastOf := func(split any) func(b *builder, in values) values {
		return func(b *builder, in values) values {
			s := b.Op("SplitToSequence", in[0], split, attributes{"axis": int64(-1), "keepdims": int64(0)})
			return values{b.Op("SequenceLength", s), b.Op("SequenceAt", s, one(-1))}
		}
	}
	check(t, all(x), all(one(3), ints(3, 6)), lastOf(nil))
	check(t, all(x), all(one(3), ints(3, 6)), lastOf(one(1)))
	check(t, all(x), all(one(2), matrix(2, 3, 6)), lastOf(one(2)))
	check(t, all(x), all(one(3), matrix(2, 2, 3, 5, 6)), lastOf(ints(1, 0, 2)))
	fails(t, "split is 0", all(x), lastOf(one(0)))
	fails(t, "the sum 2", all(x), lastOf(ints(1, 1)))
	fails(t, "the size -1", all(x), lastOf(ints(-1, 4)))
	fails(t, "memory limit", all(tensor.Zeros(tensor.Int64, 0, 1<<27)), lastOf(nil))
}

func TestSequenceMap(t *testing.T) {
	build := func(b *builder, in values) values {
		body := graphOf(3, func(b *builder, in values) values { return values{b.Op("Add", b.Op("Mul", in[0], in[1]), in[2])} })
		first, second := b.Op("SplitToSequence", in[0]), b.Op("SplitToSequence", in[2])
		return values{stack(b, b.Op("SequenceMap", first, in[1], second, attributes{"body": body}))}
	}
	check(t, all(ints(1, 2), one(10), ints(3, 4)), all(matrix(2, 13, 24)), build)
	fails(t, "differ in length: 2 and 1", all(ints(1, 2), one(10), ints(3)), build)
}

func TestOptionals(t *testing.T) {
	check(t, all(one(7)), all(yes, yes, no, one(7), one(7), ints(7)), func(b *builder, in values) values {
		some, sequence := b.Op("Optional", in[0]), b.Op("Optional", b.Op("SequenceConstruct", in[0]))
		return values{
			b.Op("OptionalHasElement", some), b.Op("OptionalHasElement", in[0]), b.Op("OptionalHasElement"),
			b.Op("OptionalGetElement", some), b.Op("OptionalGetElement", some), stack(b, b.Op("OptionalGetElement", sequence)),
		}
	})
}

package ops_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"runtime/metrics"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/ops"
	"github.com/hilo/hilo/infer/onnx/internal/rewrite"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

var (
	tries = flag.Int("tries", 40, "how many random nodes each operator gets")
	seed  = flag.Uint64("seed", 1, "of the random nodes")
)

const (
	memoryLimit   = 1 << 20
	mostAllocated = 32 * memoryLimit
	// Slow work is allowed, if it stops when it is cancelled. What is still running long after that hangs.
	cancelAfter = 200 * time.Millisecond
	hangsAfter  = time.Minute
)

var table = ops.Table()

// Whatever a node has, it gives a result or an error from a check that was meant for it. For a longer search, raise -tries.
func TestRandomNodes(t *testing.T) {
	vocabulary, seeds := readVocabulary(t), readSeeds(t)
	tried, ran := 0, 0
	for i := range table.Operators {
		o := &table.Operators[i]
		if o.Domain == graph.Fused { // Only the rewrites make these.
			continue
		}
		name := qualified(o.Domain, o.Name)
		t.Run(name, func(t *testing.T) {
			tried++
			if search(t, newMutator(rand.New(rand.NewPCG(*seed, uint64(i))), o, vocabulary), seeds[name]) {
				ran++
			} else {
				t.Log("no node gave a result")
			}
		})
	}
	if tried > 100 && ran < tried/3 {
		t.Errorf("only %d of %d operators gave a result, so the search is too shallow", ran, tried)
	}
}

var details = regexp.MustCompile(`\[[^\]]*\]|\(.*\)|"[^"]*"|[a-z]*-?[0-9]+`)

// search reports whether any node gave a result. Random nodes seldom pass an operator's first checks,
// so it keeps those that got furthest or met a new error, and changes them a little.
func search(t *testing.T, m *mutator, seeds []node) bool {
	var refused, failed []node
	passed := slices.Clone(seeds)
	fewestProblems, seen := 1000, map[string]bool{}
	for range *tries {
		n := m.next(passed, failed, refused)
		err := try(t, n)
		var refusal engine.Refusal
		switch {
		case err == nil:
			passed = append(passed, n)
		case errors.As(err, &refusal):
			if len(refusal) <= fewestProblems {
				refused, fewestProblems = []node{n}, len(refusal)
			}
		case !errors.Is(err, context.DeadlineExceeded):
			if kind := details.ReplaceAllString(err.Error(), ""); !seen[kind] {
				failed, seen[kind] = append(failed, n), true
			}
		}
	}
	return len(passed) > len(seeds)
}

// try returns the node's error, and ends the test if that or its use of memory shows a missing check.
func try(t *testing.T, n node) error {
	watchdog := time.AfterFunc(hangsAfter, func() { panic(fmt.Sprint("this hangs: ", n)) })
	defer watchdog.Stop()
	ctx, cancel := context.WithTimeout(t.Context(), cancelAfter)
	defer cancel()

	g, inputs := n.graph()
	before := allocated()
	err := openAndRun(ctx, g, inputs)
	// A refusal keeps only the words of a panic.
	if err != nil && strings.Contains(err.Error(), engine.Unexpected{Panic: ""}.Error()) {
		t.Fatalf("%v: %v", n, err)
	}
	if bytes := allocated() - before; bytes > mostAllocated {
		t.Fatalf("%v: allocated %d bytes under a limit of %d", n, bytes, memoryLimit)
	}
	return err
}

func openAndRun(ctx context.Context, g *graph.Graph, inputs []*tensor.Tensor) error {
	o := engine.Options{Table: table, MemoryLimit: memoryLimit}
	if err := engine.Check(g, table); err != nil {
		return err
	}
	if err := rewrite.Apply(g, o); err != nil {
		return err
	}
	r, err := engine.Compile(g, o)
	if err != nil {
		return err
	}
	_, err = r.Run(ctx, inputs)
	return err
}

func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func qualified(domain, name string) string { return strings.TrimPrefix(domain+"."+name, ".") }

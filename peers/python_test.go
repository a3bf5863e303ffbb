package main

import (
	"errors"
	"math"
	"strings"
	"sync"
	"testing"
)

// The tests share one lab, since importing torch takes seconds. Its processes end with ours.
var sharedLab = sync.OnceValues(func() (*lab, error) { return newLab(defaultPython()) })

func newBench(t *testing.T) *bench {
	t.Helper()
	l, err := sharedLab()
	if err != nil {
		t.Fatal(err)
	}
	b := &bench{lab: l}
	t.Cleanup(b.close)
	return b
}

// runPython runs lines once on the bench's buffers, or skips the test for lack of the library.
func runPython(t *testing.T, b *bench, library string, lines ...string) {
	t.Helper()
	_, err := b.pythonSampler(library, strings.Join(lines, "\n")+"\npass", false)(0)
	if errors.Is(err, errMissing) {
		t.Skipf("%s is %v; install requirements.txt and set PEERS_PYTHON", library, err)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// checkClose allows each element an error of relative*|want| + absolute, and no NaN.
func checkClose[G, W float32 | float64](t *testing.T, got []G, want []W, relative, absolute float64) {
	t.Helper()
	for i := range want {
		g, w := float64(got[i]), float64(want[i])
		if g != w && (math.IsInf(w, 0) || !(math.Abs(g-w) <= relative*math.Abs(w)+absolute)) {
			t.Fatalf("element %d of %d: got %g, want %g", i, len(want), g, w)
		}
	}
}

// checkTorch holds got against an expression that torch works out in float64 from the buffers.
func checkTorch(t *testing.T, b *bench, got []float32, relative, absolute float64, lines ...string) {
	t.Helper()
	var code []string
	for _, buffer := range b.buffers {
		code = append(code, buffer.Name+" = "+buffer.Name+".double()")
	}
	last := len(lines) - 1
	code = append(append(code, lines[:last]...), "want.copy_(("+lines[last]+").flatten())")
	want := zeros[float64](b, "want", len(got))
	runPython(t, b, "torch", code...)
	checkClose(t, got, want, relative, absolute)
}

// Package kerneltest is the one harness for hilo's kernels. A kernel joins it
// with a row: see [Run].
package kerneltest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/internal/tier"
)

// Random returns a generator that gives the same values in every run.
func Random() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

// Guarded returns a copy of values that ends where a guard page starts or,
// if atEnd is false, starts where one ends.
func Guarded[T any](t testing.TB, values []T, atEnd bool) []T {
	size := len(values) * int(unsafe.Sizeof(values[0]))
	pages := guardedPages(t, size)
	if atEnd && size > 0 {
		pages = pages[len(pages)-size:]
	}
	placed := unsafe.Slice((*T)(format.Address(pages)), len(values))
	copy(placed, values)
	return placed
}

// Equal fails t unless the slices have the same bits, NaNs aside.
func Equal[T format.Format](t testing.TB, what string, got, want []T) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%s: got %d elements, want %d", what, len(got), len(want))
	}
	for i := range want {
		if !format.SameValue(got[i], want[i]) {
			t.Fatalf("%s: element %d of %d is %v (%#x), want %v (%#x)", what, i, len(want),
				format.Float64(got[i]), format.Bits(got[i]), format.Float64(want[i]), format.Bits(want[i]))
		}
	}
}

// SameOnEveryTier fails t unless result gives the scalar tier's bits on the others, and returns those.
func SameOnEveryTier[T format.Format](t testing.TB, what string, result func() []T) (want []T) {
	t.Helper()
	reference := referenceFor[T]()
	tier.With(reference, func() { want = slices.Clone(result()) })
	OnEveryTier(func() {
		if tier.Active != reference {
			Equal(t, what+" on "+tier.Active.String(), result(), want)
		}
	})
	return want
}

// Panics fails t unless f panics with a message that has all the words.
func Panics(t testing.TB, f func(), words ...string) {
	t.Helper()
	defer func() {
		t.Helper()
		message := fmt.Sprint(recover())
		for _, word := range words {
			if !strings.Contains(message, word) {
				t.Errorf("the panic is %q, want one with %q", message, word)
			}
		}
	}()
	f()
}

// allocations is testing.AllocsPerRun, but counts again unless it finds none. That counts the whole process,
// in which the runtime or a pool's helper may allocate once, at any moment. What f allocates is in every count.
func allocations(runs int, f func()) (n float64) {
	for range 3 {
		if n = testing.AllocsPerRun(runs, f); n == 0 {
			break
		}
	}
	return n
}

// NoAllocation fails t if f allocates on any tier. Arrays that f declares show whether arguments escape.
func NoAllocation(t *testing.T, f func()) {
	Tiers(t, func(t *testing.T) {
		if n := allocations(3, f); n != 0 {
			t.Errorf("%v allocations a run", n)
		}
	})
}

package kerneltest

import (
	"os"
	"slices"
	"testing"

	"github.com/hilo/hilo/internal/h100"
	"github.com/hilo/hilo/internal/tier"
	"github.com/hilo/hilo/internal/tuning"
)

// tested lists the tiers that this CPU has, with and without each extension or,
// since an emulator is too slow to repeat the rest, only the one that HILO_TEST_TIER names.
func tested() []tier.Set {
	only := os.Getenv("HILO_TEST_TIER")
	return slices.DeleteFunc(tier.Active.Subsets(), func(t tier.Set) bool { return only != "" && only != t.String() })
}

// referenceFor is the tier that defines results of type T.
func referenceFor[T any]() tier.Set {
	if h100.EmulatorMisrounds[T]() {
		return tier.AVX2 // It has the same fault, and is held to the scalar tier on real CPUs.
	}
	return tier.Scalar
}

// Tiers runs f as a subtest on each tier and extension, and reports those that it can't as skipped.
func Tiers(t *testing.T, f func(t *testing.T)) {
	runnable := tested()
	for _, target := range tier.Targets {
		each := target.Set
		t.Run(each.String(), func(t *testing.T) {
			if !slices.Contains(runnable, each) {
				t.Skip("this CPU or build lacks it, or HILO_TEST_TIER names another")
			}
			tier.With(each, func() { f(t) })
		})
	}
}

// InEveryReading is OnEveryTier, once for each way through memory, whichever this CPU prefers.
func InEveryReading(f func()) {
	defer func(own tuning.Reading) { tuning.Reads = own }(tuning.Reads)
	for _, tuning.Reads = range []tuning.Reading{tuning.SideBySide, tuning.InOrder} {
		OnEveryTier(f)
	}
}

// OnEveryTier is Tiers without the subtests, for use inside a loop.
func OnEveryTier(f func()) {
	for _, each := range tested() {
		tier.With(each, f)
	}
}

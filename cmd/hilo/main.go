// Hilo prints the tier that this CPU gets, checks its kernels against the
// scalar tier, and times them beside plain Go. It exits with 1 on a mismatch.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"io"
	"math"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/exact"
	"github.com/hilo/hilo/internal/tier"
)

func main() {
	flag.Usage = func() {
		fmt.Fprintln(flag.CommandLine.Output(), `usage: hilo

Checks and times the kernels on this CPU. HILO_TIER=scalar|avx2|avx512|neon caps the tier,
and HILO_EXTENSIONS=off turns its optional instructions off.`)
	}
	if flag.Parse(); flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	if !report(os.Stdout, kernels(), 2*time.Millisecond) {
		os.Exit(1)
	}
}

// report prints the table, a row at a time, and reports whether every check passed.
func report(out io.Writer, list []kernel, sample time.Duration) bool {
	fmt.Fprintf(out, "hilo uses the %v tier on this %s/%s machine. Extensions in use: %s.\n\n",
		hilo.ActiveTier(), runtime.GOOS, runtime.GOARCH, cmp.Or(strings.Join(tier.Active.Extensions(), ", "), "none"))
	const row = "%-30s %-9s %10s %10s %9s\n"
	fmt.Fprintf(out, row, fmt.Sprint("kernel, ", size, " elements"), "check", "hilo", "plain Go", "speed-up")
	mismatches := 0
	for _, k := range list {
		verdict := "ok"
		if !matchesScalar(k) {
			verdict = "MISMATCH"
			mismatches++
		}
		d := newData(size, false)
		fast, plain := timePerCall(k.hilo, d, sample), timePerCall(k.plain, d, sample)
		fmt.Fprintf(out, row, k.name, verdict, duration(fast), duration(plain), fmt.Sprintf("%.1fx", plain/fast))
	}
	switch {
	case mismatches > 0:
		fmt.Fprintf(out, "\nMismatches with the scalar tier: %d. Set HILO_TIER=scalar until that is fixed.\n", mismatches)
	case tier.Vectorized():
		fmt.Fprintln(out, "\nEvery kernel gave the bits of the scalar tier.")
	default:
		fmt.Fprintln(out, "\nThis is the scalar tier, so the checks had nothing else to compare.")
		if !exact.Fuses() {
			fmt.Fprintln(out, "This build emulates float32's fused multiply-add, at about half the speed of the CPU's own.")
		}
	}
	return mismatches == 0
}

func matchesScalar(k kernel) bool {
	for _, n := range []int{1, 7, 33, 191, size} {
		for _, specials := range []bool{false, true} {
			got, want := newData(n, specials), newData(n, specials)
			k.hilo(got)
			tier.With(tier.Scalar, func() { k.hilo(want) })
			if !got.same(want) {
				return false
			}
		}
	}
	return true
}

// timePerCall returns the best of several samples, in nanoseconds.
func timePerCall(f func(*data), d *data, sample time.Duration) float64 {
	best := math.Inf(1)
	for calls, samples := 1, 0; samples < 15; {
		start := time.Now()
		for range calls {
			f(d)
		}
		if elapsed := time.Since(start); elapsed < sample {
			calls *= 2
		} else {
			best, samples = min(best, float64(elapsed)/float64(calls)), samples+1
		}
	}
	return best
}

func duration(ns float64) string {
	if ns < 1000 {
		return fmt.Sprintf("%.0f ns", ns)
	}
	return fmt.Sprintf("%.1f µs", ns/1000)
}

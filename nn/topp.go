package nn

import (
	"math"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/pass"
	"github.com/hilo/hilo/internal/top"
)

// TopP is [TopK] that stops at the fewest probabilities whose float64 sum, best
// first, reaches p: at least one. It returns how many those are, and may change the
// rest of indices. It ranks few more than it returns, so indices may be as long as the probabilities.
func TopP(indices []int, probabilities []float32, p float32) int {
	const function = "nn.TopP"
	check.Slice("indices", indices).Apart(function, check.Slice("probabilities", probabilities))
	const quickToRank = 64
	if k := min(len(indices), len(probabilities)); k > quickToRank {
		if bar, most, ok := nucleusBar(probabilities, float64(p), k); ok {
			s := top.OfFloats(indices[:most], probabilities, 0)
			s.Bar = int64(bar) + 1
			s.Offer(0, len(probabilities))
			if n, reached := reach(indices[:s.Sort()], probabilities, p); reached || n == k {
				return n
			}
		}
	}
	n, _ := reach(indices[:best(function, indices, probabilities, 0)], probabilities, p)
	return n
}

func reach(ranked []int, x []float32, p float32) (n int, reached bool) {
	var sum float64
	for n, i := range ranked {
		if sum += float64(x[i]); sum >= float64(p) {
			return n + 1, true
		}
	}
	return len(ranked), false
}

// nucleusBar bisects for a rank that enough of x is above: a sum of p, or k elements.
// It also bounds how many of those are needed. Its float32 sums only guess, so the caller checks.
func nucleusBar(x []float32, p float64, k int) (bar int32, most int, ok bool) {
	const octave, margin = 1 << 23, 1 + 1e-4
	value := func(rank int32) float32 { return math.Float32frombits(uint32(rank)) }
	high := int32(math.Float32bits(hilo.ReduceFMax(x)))
	var massOverHigh, overHigh float32
	for bar = max(high, 32*octave) - 32*octave; high > 0 && high-bar > octave/8; {
		middle := bar + (high-bar)/2
		mass, count := pass.MassAbove(x, value(middle))
		if !(float64(mass) >= p*margin) && float64(count) < float64(k) {
			high, massOverHigh, overHigh = middle, mass, count
		} else if bar, ok = middle, true; count <= overHigh+overHigh/8+16 {
			break
		}
	}
	if needed := float64(overHigh) + max(p*margin-float64(massOverHigh), 0)/float64(value(bar)) + 1; needed < float64(k) {
		return bar, int(needed), ok
	}
	return bar, k, ok
}

package scalar

import (
	"math"

	"github.com/hilo/hilo/internal/exact"
	"github.com/hilo/hilo/internal/layout"
)

// These functions take the steps of asm/kernels/delta.go. Package recurrent explains the method.

const (
	// StripColumns is the number of a head's value columns that a state stores side by side.
	StripColumns = 32
	// StripRowGroup divides the number of a strip's rows. Those past the key's length are zeros.
	StripRowGroup = 4
	// SmallestCorrection is the least that a token writes to a column. Less counts as zero, so a state can't dwindle into subnormals.
	SmallestCorrection = 0x1p-64
	// StateRounder, added and taken off again, rounds a tiny number to a multiple of about SmallestCorrection.
	StateRounder = 0x1p-41
)

// DeltaGates are one token's factors for one head, whose true state is the stored one times a scale.
type DeltaGates struct {
	Decayed  float32 // the scale after this token's decay
	Write    float32 // beta over the new scale
	ShowOld  float32 // what the query's read of the old state is worth in the result
	ShowNew  float32 // and what the correction is
	Rescales uint32  // if not 0, the stored state is multiplied by Decayed, and the new scale is 1
}

// A DeltaStrip is some tokens on their way over one strip of a state.
type DeltaStrip struct {
	Rows int

	Keys  []float32 // each token's key and then its query, Pitch apart
	Pitch int

	Gates                     []DeltaGates
	Tokens                    int
	Values, Results           []float32
	ValueStride, ResultStride int

	// The rest changes only speed. If the following strip has the same keys, assembly reads it for the first token
	// while it updates this one for the last. It leaves that key's and query's sums in Reads, for the next call.
	Following          []float32
	ReadsAhead, IsRead bool
	Reads              []float32

	Prefetch, FollowingPrefetch []float32 // what to ask for while this strip is read, and the following
}

// RunStrip applies the gated delta rule.
func RunStrip(state []float32, s *DeltaStrip) {
	for t, gates := range s.Gates[:s.Tokens] {
		key, query := s.Keys[2*t*s.Pitch:][:s.Rows], s.Keys[(2*t+1)*s.Pitch:][:s.Rows]
		corrections, shown := readStrip(state, key), readStrip(state, query)
		for j, recalled := range corrections {
			corrections[j] = fma(-recalled, gates.Decayed, s.Values[t*s.ValueStride+j]) * gates.Write
			if abs(corrections[j]) < SmallestCorrection {
				corrections[j] = 0
			}
			s.Results[t*s.ResultStride+j] = fma(shown[j], gates.ShowOld, corrections[j]*gates.ShowNew)
		}
		for i, k := range key {
			row := state[i*StripColumns:][:StripColumns]
			for j, old := range row {
				if gates.Rescales != 0 {
					old = fma(old, gates.Decayed, StateRounder) - StateRounder
				}
				row[j] = fma(corrections[j], k, old)
			}
		}
	}
}

// readStrip sums a strip's rows from the top down, each times its factor.
func readStrip(state, factors []float32) (sums [StripColumns]float32) {
	exact.AddRows(sums[:], factors, state, StripColumns)
	return sums
}

// PairKeys takes each token's key and query, which are pitch apart, and sets its overlap to their dot product.
// If it normalizes, it first divides each by the root of its sum of squares plus eps. pitch is a multiple of layout.Panel.
func PairKeys(overlaps, pairs []float32, pitch int, eps float32, normalize bool) {
	for t := range overlaps {
		key, query := pairs[2*t*pitch:][:pitch], pairs[(2*t+1)*pitch:][:pitch]
		overlaps[t] = panelDot(key, query)
		if !normalize {
			continue
		}
		for _, row := range [...][]float32{key, query} {
			factor := 1 / float32(math.Sqrt(float64(panelDot(row, row)+eps)))
			overlaps[t] *= factor
			for i := range row {
				row[i] *= factor
			}
		}
	}
}

func panelDot(a, b []float32) float32 {
	var sums [layout.Panel]float32
	exact.AddProducts(sums[:], a, b)
	return Fold(sums[:])
}

// CausalTaps are the inputs of one row of a causal convolution: Old rows of the state, and then New rows of x.
type CausalTaps struct {
	Bias, Weights, State, X            []float32
	Biased                             bool
	Old, New                           int
	WeightStride, StateStride, XStride int
}

// SumTaps sets dst to the bias plus each tap's product, the oldest first.
func SumTaps(dst []float32, c *CausalTaps) {
	for j := range dst {
		var sum float32
		if c.Biased {
			sum = c.Bias[j]
		}
		for i := range c.Old {
			sum = fma(c.State[i*c.StateStride+j], c.Weights[i*c.WeightStride+j], sum)
		}
		for i := range c.New {
			sum = fma(c.X[i*c.XStride+j], c.Weights[(c.Old+i)*c.WeightStride+j], sum)
		}
		dst[j] = sum
	}
}

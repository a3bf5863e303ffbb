package main

import (
	"fmt"
	"math"
	"slices"
)

// A mean is a target for several works together, such as a model's layers.
type mean struct {
	name   string
	target float64
}

// withMeans adds a line after the last work of each mean.
func withMeans(results []result) []result {
	var all []result
	parts := map[*mean][]result{}
	for i, r := range results {
		all = append(all, r)
		if r.mean == nil {
			continue
		}
		parts[r.mean] = append(parts[r.mean], r)
		if !slices.ContainsFunc(results[i+1:], func(later result) bool { return later.mean == r.mean }) {
			all = append(all, r.mean.of(parts[r.mean]))
		}
	}
	return all
}

// of has the geometric mean of the works' first ratios, and the sums of their times.
func (m *mean) of(parts []result) result {
	total := result{work: work{family: parts[0].family, name: fmt.Sprintf("%s, geometric mean of %d", m.name, len(parts))}}
	overall := ratio{peer: parts[0].ratios[0].peer, speedup: 1, target: m.target}
	for _, part := range parts {
		r := part.ratios[0]
		total.hilo += part.hilo
		overall.time += r.time
		overall.speedup *= math.Pow(r.speedup, 1/float64(len(parts)))
		if r.skipped != nil {
			overall.skipped = r.skipped
		}
	}
	total.ratios = []ratio{overall}
	return total
}

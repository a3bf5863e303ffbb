package main

import (
	"errors"
	"strings"
	"testing"
)

func sampleReport() report {
	return report{results: []result{{
		work: work{family: &family{name: "f", title: "Family"}, name: "Job"}, hilo: 1500, headline: "a < b",
		ratios: []ratio{
			{peer: "bare", yardstick: true, speedup: 0.8996, target: 0.9},
			{peer: "slow", speedup: 31.24, target: 30},
			{peer: "quick", speedup: 1.5},
			{peer: "absent", target: 1, skipped: errors.New("why")},
		},
	}}}
}

func TestMarkdownMarksANarrowMiss(t *testing.T) {
	got := sampleReport().markdown()
	for _, want := range []string{
		"| Job | 1.50 µs | **0.899x bare (0.9, missed)**, 31.2x slow (30), 1.50x quick, absent skipped |\n",
		"1 met, 1 missed, 1 skipped",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in:\n%s", want, got)
		}
	}
}

func TestChartNamesTheFastestLibrary(t *testing.T) {
	svg := drawChart(sampleReport().bars(nil), "")
	if !strings.Contains(svg, "1.50x</tspan> quick") || !strings.Contains(svg, "a &lt; b") {
		t.Error(svg)
	}
}

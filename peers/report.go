package main

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"text/tabwriter"
)

type report struct {
	machine  string
	versions []string
	rounds   int
	results  []result
}

// A result is one work's figures. Times are in nanoseconds.
type result struct {
	work
	hilo     float64
	ratios   []ratio
	bests    []float64 // of every timer
	headline string
	amount   float64
	rateUnit string
	remark   string
	mean     *mean
}

type ratio struct {
	peer      string
	yardstick bool
	time      float64 // the peer's
	speedup   float64 // above 1, hilo is faster
	target    float64
	skipped   error
}

func (r ratio) missed() bool { return r.skipped == nil && r.speedup < r.target }

// String has enough digits that a miss never reads as its target.
func (r ratio) String() string {
	text := threeDigits(r.speedup)
	if r.speedup < 1 {
		text = fmt.Sprintf("%.2f", r.speedup)
	}
	if shown, _ := strconv.ParseFloat(text, 64); r.missed() && shown >= r.target {
		text = fmt.Sprintf("%.3f", math.Floor(r.speedup*1000)/1000)
	}
	return text + "x"
}

func threeDigits(x float64) string {
	switch {
	case x >= 99.95:
		return fmt.Sprintf("%.0f", x)
	case x >= 9.995:
		return fmt.Sprintf("%.1f", x)
	}
	return fmt.Sprintf("%.2f", x)
}

func formatTime(nanoseconds float64) string {
	t, units := nanoseconds, []string{"ns", "µs", "ms", "s"}
	for t >= 999.5 && len(units) > 1 {
		t, units = t/1000, units[1:]
	}
	return threeDigits(t) + " " + units[0]
}

// formatTime adds the rate where the work has one.
func (r result) formatTime(nanoseconds float64) string {
	text := formatTime(nanoseconds)
	if r.amount > 0 {
		text += fmt.Sprintf(" (%s %s)", threeDigits(r.amount/nanoseconds), r.rateUnit)
	}
	return text
}

func (r report) header() string {
	return fmt.Sprintf("%s.\nPeers: %s.\nBest of up to %d rounds, on one thread and %d elements unless stated. A ratio is the peer's time over hilo's.\n",
		r.machine, strings.Join(r.versions, ", "), r.rounds, elements)
}

func (r report) summary() string {
	var met, missed, skipped int
	for _, result := range r.results {
		for _, ratio := range result.ratios {
			switch {
			case ratio.target == noTarget:
			case ratio.skipped != nil:
				skipped++
			case ratio.missed():
				missed++
			default:
				met++
			}
		}
	}
	return fmt.Sprintf("Targets: %d met, %d missed, %d skipped.\n", met, missed, skipped)
}

// table has a line for each ratio.
func (r report) table() string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "work\thilo\tpeer\ttime\tratio\ttarget\tverdict")
	for _, result := range r.results {
		lead := result.path() + "\t" + result.formatTime(result.hilo)
		for _, ratio := range result.ratios {
			time, speedup, target, verdict := result.formatTime(ratio.time), ratio.String(), "-", "-"
			if ratio.target != noTarget {
				target, verdict = fmt.Sprintf("%.3gx", ratio.target), "met"
			}
			if ratio.skipped != nil {
				time, speedup, verdict = "-", "-", "skipped: "+ratio.skipped.Error()
			} else if ratio.missed() {
				verdict = "MISSED"
			}
			if result.remark != "" {
				verdict += "; " + result.remark
			}
			fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\t%s\n", lead, ratio.peer, time, speedup, target, verdict)
			lead = "\t"
		}
	}
	w.Flush()
	return r.header() + "\n" + text.String() + "\n" + r.summary()
}

// markdown has a table for each family and a line for each work.
func (r report) markdown() string {
	var text strings.Builder
	text.WriteString(r.header() + "Targets are in parentheses, and misses in bold.\n" + r.summary())
	var current *family
	for _, result := range r.results {
		if result.family != current {
			current = result.family
			fmt.Fprintf(&text, "\n### %s\n\n| work | hilo | against |\n| --- | ---: | --- |\n", current.title)
		}
		var cells []string
		for _, ratio := range result.ratios {
			cells = append(cells, ratio.markdown())
		}
		if result.remark != "" {
			cells = append(cells, result.remark)
		}
		fmt.Fprintf(&text, "| %s | %s | %s |\n", result.name, result.formatTime(result.hilo), strings.Join(cells, ", "))
	}
	return text.String()
}

func (r ratio) markdown() string {
	switch {
	case r.skipped != nil:
		return r.peer + " skipped"
	case r.target == noTarget:
		return fmt.Sprintf("%v %s", r, r.peer)
	case r.missed():
		return fmt.Sprintf("**%v %s (%.3g, missed)**", r, r.peer, r.target)
	}
	return fmt.Sprintf("%v %s (%.3g)", r, r.peer, r.target)
}

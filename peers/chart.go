package main

import (
	"fmt"
	"html"
	"math"
	"os"
	"regexp"
	"strconv"
	"strings"
)

// A bar is a headline work against the fastest library that was timed on it.
type bar struct {
	label string
	ratio
}

// modelRow matches the rows of speed.py that the chart shows.
var modelRow = regexp.MustCompile(`(?m)^\| 360M Q4_K_M: (?:\d+-token )?([^,|]+), tokens/s \| 1 \|.*\| ([\d.]+)x \|.*\|$`)

func modelBars(path string) (bars []bar, err error) {
	table, err := os.ReadFile(path)
	for _, row := range modelRow.FindAllStringSubmatch(string(table), -1) {
		speedup, _ := strconv.ParseFloat(row[2], 64) // The pattern has only numbers.
		bars = append(bars, bar{"SmolLM2-360M Q4_K_M, " + row[1], ratio{peer: "llama.cpp", speedup: speedup}})
	}
	if err == nil && len(bars) == 0 {
		err = fmt.Errorf("%s has no rows of models/speed.py for 360M Q4_K_M on one thread", path)
	}
	return bars, err
}

// bars has the models' after those of maxima and conversions.
func (r report) bars(models []bar) []bar {
	var bars []bar
	for _, result := range r.results {
		if result.family.rank > 2 {
			bars, models = append(bars, models...), nil
		}
		best := ratio{speedup: math.Inf(1)}
		for _, ratio := range result.ratios {
			if ratio.skipped == nil && !ratio.yardstick && ratio.speedup < best.speedup {
				best = ratio
			}
		}
		if result.headline != "" && best.peer != "" {
			best.target = noTarget
			bars = append(bars, bar{result.headline, best})
		}
	}
	return append(bars, models...)
}

// drawChart draws bars from zero on a linear scale. One that is far longer than the rest is cut,
// with a visible break, so that it doesn't hide the differences near 1.
func drawChart(bars []bar, machine string) string {
	const (
		width, left, right   = 840.0, 290.0, 660.0
		top, pitch, height   = 76.0, 28.0, 18.0
		longestUncut         = 5
		ink, grey, gridGrey  = "#1f2328", "#59636e", "#d8dee4"
		faster, slower, back = "#1f6feb", "#d4760a", "#ffffff"
	)
	limit := 2.0
	for _, b := range bars {
		limit = max(limit, min(math.Ceil(b.speedup), longestUncut))
	}
	x := func(speedup float64) float64 { return left + (right-left)*min(speedup, limit)/limit }
	bottom := top + pitch*float64(len(bars))

	var svg strings.Builder
	text := func(x, y float64, anchor, colour, content string) {
		fmt.Fprintf(&svg, `<text x="%.1f" y="%g" text-anchor="%s" fill="%s">%s</text>`+"\n", x, y, anchor, colour, content)
	}
	rect := func(x, y, w, h float64, colour string) {
		fmt.Fprintf(&svg, `<rect x="%.1f" y="%g" width="%.1f" height="%g" fill="%s"/>`+"\n", x, y, w, h, colour)
	}
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%g" height="%g" viewBox="0 0 %[1]g %[2]g" font-family="Helvetica, Arial, sans-serif" font-size="13">`+"\n", width, bottom+40)
	rect(0, 0, width, bottom+40, back)
	text(20, 30, "start", ink, `<tspan font-size="17" font-weight="bold">hilo's speed over the fastest library timed on each work</tspan>`)
	text(20, 52, "start", grey, html.EscapeString("One thread. "+machine+". Above 1x, hilo is faster."))
	for tick := 0.0; tick <= limit; tick++ {
		rect(x(tick)-0.5, top-4, 1, bottom-top+4, gridGrey)
		text(x(tick), bottom+18, "middle", grey, fmt.Sprintf("%gx", tick))
	}
	for i, b := range bars {
		y, colour := top+pitch*float64(i), faster
		if b.speedup < 1 {
			colour = slower
		}
		text(left-10, y+14, "end", ink, html.EscapeString(b.label))
		rect(left, y, x(b.speedup)-left, height, colour)
		if b.speedup > limit {
			rect(right-20, y, 3, height, back)
			rect(right-14, y, 3, height, back)
		}
		text(x(max(b.speedup, 1))+8, y+14, "start", ink,
			fmt.Sprintf(`<tspan font-weight="bold">%v</tspan> %s`, b.ratio, html.EscapeString(b.peer)))
	}
	rect(x(1)-0.75, top-4, 1.5, bottom-top+4, ink)
	return svg.String() + "</svg>\n"
}

// Peers times hilo beside other libraries and the hardware's limits, and prints each ratio with
// its target. README.md describes the method.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
)

// The works are gone through several times, since a shared machine's slow spell can outlast all of
// one work's rounds.
const passes = 3

type options struct {
	run, chart, models, python, omit string
	rounds                           int
	markdown, list                   bool
}

func main() {
	var o options
	flag.StringVar(&o.run, "run", "", "time only the works whose family/name matches `regexp`")
	flag.BoolVar(&o.list, "list", false, "print the works' names and time nothing")
	flag.IntVar(&o.rounds, "rounds", 15, "interleave `n` rounds in each of the three passes")
	flag.BoolVar(&o.markdown, "markdown", false, "print Markdown, one line for each work")
	flag.StringVar(&o.chart, "chart", "", "also draw the headline works in this SVG `file`")
	flag.StringVar(&o.models, "models", "", "give the chart a model's speed too, from this `file` of models/speed.py's output")
	flag.StringVar(&o.python, "python", defaultPython(), "the Python `interpreter`; PEERS_PYTHON sets the default")
	flag.StringVar(&o.omit, "omit", "", "leave out these Python `libraries`, such as torch,onnxruntime")
	flag.Parse()
	if flag.NArg() > 0 || o.rounds < 1 {
		fmt.Fprintln(os.Stderr, "peers: takes only flags, and at least one round")
		flag.Usage()
		os.Exit(2)
	}
	if err := run(o); err != nil {
		fmt.Fprintln(os.Stderr, "peers:", err)
		os.Exit(1)
	}
}

func defaultPython() string { return cmp.Or(os.Getenv("PEERS_PYTHON"), "python3") }

func run(o options) error {
	pattern, err := regexp.Compile(o.run)
	if err != nil {
		return err
	}
	chosen := matching(pattern)
	if len(chosen) == 0 {
		return fmt.Errorf("no work matches %q; -list prints their names", o.run)
	}
	if o.list {
		for _, w := range chosen {
			fmt.Println(w.path())
		}
		return nil
	}

	var models []bar
	if o.models != "" {
		if models, err = modelBars(o.models); err != nil {
			return err
		}
	}
	l, err := newLab(o.python)
	if err != nil {
		return err
	}
	defer l.close()
	l.omitted = strings.Split(o.omit, ",")
	r := report{rounds: passes * o.rounds, results: make([]result, len(chosen))}
	for pass := range passes {
		for i, w := range chosen {
			showProgress(fmt.Sprintf("pass %d/%d, work %d/%d: %s", pass+1, passes, i+1, len(chosen), w.path()))
			r.results[i] = l.measure(w, o.rounds, r.results[i].bests)
		}
	}
	showProgress("")
	r.results = withMeans(r.results)
	r.machine, r.versions = describeMachine(), l.versions()

	text := r.table
	if o.markdown {
		text = r.markdown
	}
	fmt.Print(text())
	if o.chart == "" {
		return nil
	}
	bars := r.bars(models)
	if len(bars) == 0 {
		return errors.New("no chart: the run timed no headline work beside a library")
	}
	return os.WriteFile(o.chart, []byte(drawChart(bars, r.machine)), 0o666)
}

// showProgress rewrites one line of the terminal, and keeps logs clean.
func showProgress(line string) {
	if info, err := os.Stderr.Stat(); err == nil && info.Mode()&os.ModeCharDevice != 0 {
		fmt.Fprint(os.Stderr, "\r\x1b[K", line)
	}
}

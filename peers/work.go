package main

import (
	"cmp"
	"regexp"
	"slices"
)

const (
	// elements is the length of a work's slices unless its name gives another.
	elements = 4096
	// Short slices are timed many at once, so that the timing loop's own cost doesn't count.
	short, shortCalls = 8, 100
)

// A work is one job that hilo and its peers all do. Its setup runs only if it is chosen.
type work struct {
	family *family
	name   string
	setup  func(*bench)
}

func (w work) path() string { return w.family.name + "/" + w.name }

// A family is the works of one cases_*.go file, which registers it.
type family struct {
	rank        int // its place in the output
	name, title string
	addWorks    func(add addWork)
}

type addWork func(name string, setup func(*bench))

var families []*family

func register(f family) { families = append(families, &f) }

func matching(pattern *regexp.Regexp) []work {
	slices.SortFunc(families, func(a, b *family) int { return cmp.Compare(a.rank, b.rank) })
	var works []work
	for _, f := range families {
		f.addWorks(func(name string, setup func(*bench)) {
			if w := (work{f, name, setup}); pattern.MatchString(w.path()) {
				works = append(works, w)
			}
		})
	}
	return works
}

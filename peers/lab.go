package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
)

// errMissing marks a peer that this machine lacks, as against one that failed.
var errMissing = errors.New("not available")

// A lab holds what lasts for a whole run: the arena, and the peers' processes once they are needed.
type lab struct {
	arena       []byte
	arenaFile   *os.File
	interpreter string
	servers     map[string]*server
	found       map[string]string // each library's version, or why it is missing
	omitted     []string          // Python libraries that are not to be timed
}

func newLab(interpreter string) (*lab, error) {
	file, arena, err := mapArena(arenaBytes)
	if err != nil {
		return nil, fmt.Errorf("mapping the buffers: %w", err)
	}
	return &lab{arena, file, interpreter, map[string]*server{}, map[string]string{}, nil}, nil
}

func (l *lab) close() {
	for _, s := range l.servers {
		s.close()
	}
}

// server returns the named process, which start starts on first use.
func (l *lab) server(name string, start func() *server) *server {
	if l.servers[name] == nil {
		l.servers[name] = start()
	}
	return l.servers[name]
}

func (l *lab) noteVersion(library, version string, err error) {
	if err != nil {
		version = fmt.Sprintf("(%v)", err)
	}
	l.found[library] = version
}

func (l *lab) versions() []string {
	versions := goVersions()
	for _, library := range slices.Sorted(maps.Keys(l.found)) {
		versions = append(versions, library+" "+l.found[library])
	}
	return versions
}

// measure times a work, carrying on from the bests of an earlier pass if there was one.
func (l *lab) measure(w work, rounds int, bests []float64) result {
	b := &bench{lab: l}
	defer b.close()
	w.setup(b)
	for i, best := range bests {
		b.timers[i].best = best
	}
	b.race(rounds)
	r := result{work: w, hilo: b.subject.best, headline: b.headline, amount: b.amount, rateUnit: b.rateUnit, mean: b.mean}
	if b.remark != nil {
		r.remark = b.remark()
	}
	for _, t := range b.timers {
		r.bests = append(r.bests, t.best)
	}
	for _, p := range b.rivals {
		t, err := p.nanoseconds()
		r.ratios = append(r.ratios, ratio{p.name, p.yardstick, t, t / r.hilo, p.target, err})
	}
	return r
}

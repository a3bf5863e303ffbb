package ops_test

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hilo/hilo/infer/internal/modeltest"
	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/graph"
)

// A vocabulary has the names of attributes, each with the words that it may be set to.
type vocabulary map[string][]string

var (
	firstArgument = regexp.MustCompile(`\((?:n, )?"(\w+)"`)
	choices       = regexp.MustCompile(`Choice\("(\w+)",\s+"([^)]*)"\)`)
	betweenWords  = regexp.MustCompile(`",\s+"`)
	wrongKind     = regexp.MustCompile(`attribute (\w+) of the wrong kind`)
)

// readVocabulary takes it from the families' sources, so that a new attribute is tried without being listed here.
func readVocabulary(t *testing.T) vocabulary {
	v := vocabulary{
		"equation": {"ij,jk", "ii", "...i,...i->...", "ij->ji", "i,i,i->", "i->ii", "...->", "->", ",", "a...b...", "ij,j->k"},
		"format":   {"gguf:q4_0", "gguf:q8_0"},
	}
	files, err := filepath.Glob("*/*.go")
	modeltest.Must(t, err)
	for _, file := range files {
		if strings.HasSuffix(file, "_test.go") {
			continue
		}
		source, err := os.ReadFile(file)
		modeltest.Must(t, err)
		for _, match := range firstArgument.FindAllStringSubmatch(string(source), -1) {
			v[match[1]] = slices.Clip(v[match[1]])
		}
		for _, match := range choices.FindAllStringSubmatch(string(source), -1) {
			v[match[1]] = append(v[match[1]], betweenWords.Split(match[2], -1)...)
		}
	}
	return v
}

// An attribute has a value of the kind that its operator reads.
type attribute struct {
	name string
	kind any
}

// attributesOf learns which attributes a node reads, and as what, from its refusals of the wrong kinds.
func (v vocabulary) attributesOf(n node) (attributes []attribute) {
	names := refusedFor(n, slices.Collect(maps.Keys(v)), struct{}{})
	for _, kind := range []any{int64(0), float32(0), "", []int64{}, []float32{}} {
		refused := refusedFor(n, names, kind)
		for _, name := range names {
			if !slices.Contains(refused, name) {
				attributes = append(attributes, attribute{name, kind})
			}
		}
	}
	return attributes
}

func refusedFor(n node, names []string, kind any) (refused []string) {
	n.attributes = graph.Attributes{}
	for _, name := range names {
		n.attributes[name] = kind
	}
	g, _ := n.graph()
	refusal, _ := engine.Check(g, table).(engine.Refusal)
	for _, problem := range refusal {
		if strings.Contains(problem, "wrong kind") {
			refused = append(refused, wrongKind.FindStringSubmatch(problem)[1])
		}
	}
	slices.Sort(refused)
	return refused
}

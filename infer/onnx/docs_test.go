package onnx_test

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/hilo/hilo/infer/internal/modeltest"
	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/ops"
)

func TestDocsListTheOperators(t *testing.T) {
	const path, start, end = "../../docs/onnx.md", "<!-- generated from ops.Table -->\n", "<!-- end -->\n"
	text, err := os.ReadFile(path)
	modeltest.Must(t, err)
	before, rest, _ := strings.Cut(string(text), start)
	_, after, found := strings.Cut(rest, end)
	if !found {
		t.Fatalf("%s lacks the comments around its table", path)
	}
	isCurrent(t, path, before+start+operatorTable(t, ops.Table())+end+after)
}

// operatorTable has a row for each initial of ONNX's own operators, and one for each other domain.
func operatorTable(t *testing.T, table *engine.Table) string {
	rows, count := map[string][]string{}, 0
	for _, o := range mergeVersions(t, table.Operators) {
		versions, known := table.Versions[o.Domain]
		if !known || o.Domain == graph.Fused || o.Until != 0 && o.Until < versions[0] {
			continue
		}
		entry := o.Name
		if o.Until != 0 {
			entry += fmt.Sprintf(" (%d to %d)", max(o.Since, versions[0]), o.Until)
		} else if o.Since > versions[0] {
			entry += fmt.Sprintf(" (%d)", o.Since)
		}
		row := cmp.Or(o.Domain, o.Name[:1])
		rows[row], count = append(rows[row], entry), count+1
	}
	versions := table.Versions[graph.Default]
	text := fmt.Sprintf("\n| | %d operators, in opsets %d to %d |\n| --- | --- |\n", count, versions[0], versions[1])
	for _, row := range slices.Sorted(maps.Keys(rows)) {
		text += fmt.Sprintf("| %s | %s |\n", row, strings.Join(rows[row], ", "))
	}
	return text + "\n"
}

// mergeVersions sorts the rows, and joins an operator's where one takes over from another.
func mergeVersions(t *testing.T, operators []engine.Operator) (merged []engine.Operator) {
	byName := func(a, b engine.Operator) int {
		return cmp.Or(cmp.Compare(a.Domain, b.Domain), cmp.Compare(a.Name, b.Name))
	}
	inOrder := func(a, b engine.Operator) int { return cmp.Or(byName(a, b), cmp.Compare(a.Since, b.Since)) }
	for _, o := range slices.SortedFunc(slices.Values(operators), inOrder) {
		last := len(merged) - 1
		switch {
		case last < 0 || byName(merged[last], o) != 0:
			merged = append(merged, o)
		case merged[last].Until == 0 || merged[last].Until >= o.Since:
			t.Errorf("%s has two rows for opset %d", o.Name, o.Since)
		case merged[last].Until+1 == o.Since:
			merged[last].Until = o.Until
		default:
			merged = append(merged, o)
		}
	}
	return merged
}

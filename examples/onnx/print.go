package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/hilo/hilo/infer/onnx"
)

// printLine shows no control character, since the text comes from the file. It cuts a long line.
func printLine(w io.Writer, heading, text string) {
	const longest = 400
	if runes := []rune(text); len(runes) > longest {
		text = string(runes[:longest]) + "..."
	}
	text = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
	fmt.Fprintf(w, "%-9s %s\n", heading, text)
}

func printInfos(w io.Writer, inputs, outputs []onnx.Info) {
	for _, info := range inputs {
		printLine(w, "input", info.String())
	}
	for _, info := range outputs {
		printLine(w, "output", info.String())
	}
}

func printRefusal(w io.Writer, refusal *onnx.UnsupportedError) {
	printInfos(w, refusal.Inputs, refusal.Outputs)
	fmt.Fprintln(w, "it can't run")
	for _, problem := range refusal.Problems {
		printLine(w, "it needs", problem)
	}
}

func printModel(w io.Writer, model *onnx.Model) {
	metadata := model.Metadata()
	if metadata.Producer != "" {
		printLine(w, "producer", metadata.Producer+" "+metadata.ProducerVersion)
	}
	for _, domain := range slices.Sorted(maps.Keys(metadata.Opsets)) {
		printLine(w, "opset", fmt.Sprint(cmp.Or(domain, "ai.onnx"), " ", metadata.Opsets[domain]))
	}
	for _, key := range slices.Sorted(maps.Keys(metadata.Properties)) {
		printLine(w, "property", key+": "+metadata.Properties[key])
	}
	printInfos(w, model.Inputs(), model.Outputs())
	fmt.Fprintln(w, "it can run")
}

func printOutputs(w io.Writer, infos []onnx.Info, outputs tensors) {
	const shown = 8
	fmt.Fprintln(w)
	for _, info := range infos {
		y := outputs[info.Name]
		data := reflect.ValueOf(y.Data)
		values := fmt.Sprint(data.Slice(0, min(data.Len(), shown)))
		if data.Len() > shown {
			values = strings.TrimSuffix(values, "]") + " ...]"
		}
		printLine(w, "result", fmt.Sprintf("%s %s%v = %s", info.Name, info.Type, y.Shape, values))
	}
}

// printTimes sums the nodes of each operator, and puts the slowest first.
func printTimes(w io.Writer, nodes []onnx.NodeTime) {
	byOperator := map[string]onnx.NodeTime{}
	var total time.Duration
	for _, node := range nodes {
		sum := byOperator[node.Op]
		byOperator[node.Op] = onnx.NodeTime{Op: node.Op, Calls: sum.Calls + node.Calls, Time: sum.Time + node.Time}
		total += node.Time
	}
	slowestFirst := func(a, b onnx.NodeTime) int { return cmp.Or(cmp.Compare(b.Time, a.Time), cmp.Compare(a.Op, b.Op)) }
	fmt.Fprintf(w, "\n%-32s %7s %13s %7s\n", "operator", "calls", "time", "share")
	for _, sum := range slices.SortedFunc(maps.Values(byOperator), slowestFirst) {
		fmt.Fprintf(w, "%-32s %7d %13s %6.1f%%\n", sum.Op, sum.Calls, ms(sum.Time), 100*float64(sum.Time)/float64(max(total, 1)))
	}
}

func ms(d time.Duration) string { return fmt.Sprintf("%.3f ms", d.Seconds()*1000) }

// Package ops lists the operators that run. Each family has a folder, and package engine says how to write one.
package ops

import (
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/ops/activated"
	"github.com/hilo/hilo/infer/onnx/internal/ops/attention"
	"github.com/hilo/hilo/infer/onnx/internal/ops/control"
	"github.com/hilo/hilo/infer/onnx/internal/ops/elementwise"
	"github.com/hilo/hilo/infer/onnx/internal/ops/image"
	"github.com/hilo/hilo/infer/onnx/internal/ops/linear"
	"github.com/hilo/hilo/infer/onnx/internal/ops/movement"
	"github.com/hilo/hilo/infer/onnx/internal/ops/norm"
	"github.com/hilo/hilo/infer/onnx/internal/ops/quantized"
	"github.com/hilo/hilo/infer/onnx/internal/ops/recurrent"
	"github.com/hilo/hilo/infer/onnx/internal/ops/reduce"
	"github.com/hilo/hilo/infer/onnx/internal/ops/retired"
	"github.com/hilo/hilo/infer/onnx/internal/ops/signal"
)

// Table returns them all.
func Table() *engine.Table {
	return &engine.Table{
		Versions: map[string][2]int{graph.Default: {7, graph.NewestOpset}, graph.Microsoft: {1, 1}},
		Operators: slices.Concat(
			control.Operators,
			elementwise.Operators,
			activated.Operators,
			attention.Operators,
			image.Operators,
			linear.Operators,
			movement.Operators,
			quantized.Operators,
			recurrent.Operators,
			reduce.Operators,
			retired.Operators,
			norm.Operators,
			signal.Operators,
		),
	}
}

package rewrite

import (
	"github.com/hilo/hilo/infer/onnx/internal/graph"
)

// findSoftmax finds a softmax or its logarithm in their usual steps. The kernel is one pass, and keeps a logarithm that is near 0.
var findSoftmax = rule{
	name: "softmax",
	pattern: `e:Exp(x - top:ReduceMax(x, _?)) / total:ReduceSum(e, _?) |
		d:(x - top:ReduceMax(x, _?)) - Log(total:ReduceSum(Exp(d), _?))`,
	replace: func(m *match) *graph.Value {
		axis, ok := keptAxis(m.node("top"))
		other, alsoOK := keptAxis(m.node("total"))
		if !ok || !alsoOK || axis != other {
			return nil
		}
		op := "Softmax"
		if m.value("d") != nil {
			op = "LogSoftmax"
		}
		return m.Op(op, m.value("x"), graph.Attributes{"axis": axis})
	},
}

// keptAxis returns the axis of a reduction that has one, and keeps it.
func keptAxis(n *graph.Node) (int64, bool) {
	axes, ok := keptAxes(n)
	if !ok || len(axes) != 1 {
		return 0, false
	}
	return axes[0], true
}

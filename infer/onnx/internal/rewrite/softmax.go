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
	axes := attribute[[]int64](n, "axes", nil)
	if len(n.Inputs) > 1 && n.Inputs[1] != nil && n.Inputs[1].Constant != nil && n.Inputs[1].Constant.Len() == 1 {
		axes = []int64{int64(load(n.Inputs[1].Constant).Ints()[0])}
	}
	if len(axes) != 1 || attribute[int64](n, "keepdims", 1) == 0 {
		return 0, false
	}
	return axes[0], true
}

package rewrite

import (
	"fmt"
	"strconv"

	"github.com/hilo/hilo/infer/onnx/internal/graph"
)

var dropIdentities = rule{
	name:    "identities",
	pattern: "Identity(x) | Cast(x) | CastLike(x, _)",
	replace: func(m *match) *graph.Value {
		x, to := m.value("x"), m.root.Outputs[0].Type
		if x.Type == to {
			return x
		}
		if m.root.Op == "CastLike" { // Without its second input, that of a constant can be folded.
			return m.Op("Cast", x, graph.Attributes{"to": int64(to)})
		}
		return nil
	},
}

// mergeTwins keeps one of the nodes that do the same to the same values. Exporters repeat arithmetic on shapes and masks in each layer.
var mergeTwins = rule{name: "twins", visit: func(e *editor) func(*graph.Node) {
	seen, numbers := map[string]*graph.Node{}, map[any]int{}
	return func(n *graph.Node) {
		if n.Random || len(n.Graphs()) > 0 {
			return
		}
		key := strconv.AppendInt([]byte(n.Domain+" "+n.Op+" "), int64(n.Version), 10)
		for _, v := range n.Inputs {
			identity := identityOf(v)
			if numbers[identity] == 0 {
				numbers[identity] = len(numbers) + 1
			}
			key = strconv.AppendInt(append(key, ' '), int64(numbers[identity]), 10)
		}
		for _, v := range n.Outputs {
			key = strconv.AppendBool(key, v != nil)
		}
		if len(n.Attributes) > 0 {
			key = fmt.Appendf(key, "%#v", n.Attributes)
		}
		if twin := seen[string(key)]; twin != nil && !e.isDead(twin) {
			e.replace(n, nil, twin.Outputs...)
		} else {
			seen[string(key)] = n
		}
	}
}}

// identityOf is the same for equal small constants.
func identityOf(v *graph.Value) any {
	const small = 64 // bytes
	if v == nil || v.Constant == nil || v.Constant.Size() > small || len(v.Constant.Shape) > 1 {
		return v
	}
	return struct {
		kind  [2]int
		bytes string
	}{[2]int{int(v.Type), len(v.Constant.Shape)}, string(load(v.Constant).Raw())}
}

package wire

import "github.com/hilo/hilo/infer/onnx/internal/tensor"

// The limits on a file. They count a function once for each call.
const (
	MaxNodes      = 1 << 20
	MaxDepth      = 64  // of graphs and calls inside one another
	MaxAttributes = 256 // of a node or a function
	// MaxDescription is for all but the tensors' elements, in bytes. It counts text by its length, and the rest by the costs below.
	MaxDescription = 1 << 30
)

const (
	itemCost   = 64 // a name, a node, an attribute, an axis and the like
	numberCost = 8
)

// A budget is what has been used of MaxDescription.
type budget int64

func (b *budget) spend(bytes int64) {
	if bytes > MaxDescription-int64(*b) {
		tensor.Fail("the model's nodes, names and attributes are past the limit of %d bytes", MaxDescription)
	}
	*b += budget(bytes)
}

func checkDepth(depth int) {
	if depth > MaxDepth {
		tensor.Fail("graphs and functions are nested past the limit of %d", MaxDepth)
	}
}

// A census follows every call of a function before any is inlined. It builds nothing,
// so a small file that would expand to a huge graph is refused at little cost.
type census struct {
	functions map[functionName]*functionProto
	nodes     int
	budget    budget
}

func (c *census) count(g *graphProto, within *call, depth int) {
	checkDepth(depth)
	c.budget.spend(g.cost)
	c.nodes += len(g.nodes)
	if c.nodes > MaxNodes {
		tensor.Fail("the model has more nodes than the limit of %d, counting a function's for each call", MaxNodes)
	}
	for _, n := range g.nodes {
		if f := c.functions[n.operator]; f != nil {
			c.count(&f.body, within.enter(n, f), depth+1)
			continue
		}
		for _, a := range n.attributes {
			c.budget.spend(int64(len(a.name) + len(a.reference)))
			if a.reference != "" && within != nil {
				c.budget.spend(int64(within.visible)) // for the search
			}
			a, origin := within.resolve(a)
			if a == nil {
				continue
			}
			c.budget.spend(a.cost)
			if inner, ok := a.value.(*graphProto); ok {
				c.count(inner, origin, depth+1)
			}
		}
	}
}

package control

import (
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// A pile stacks what each iteration gives for one output. Its memory counts against the run's limit until it is taken.
type pile struct {
	output   int // of the node
	t        tensor.Type
	declared []graph.Dim // an item's shape
	most     int         // items

	count  int
	shape  []int
	memory []byte
}

// pilesFor returns one for each output that is wanted from the node's first on. Those are the body's, after so many others.
func (b *body) pilesFor(c *engine.Call, first, skipped, most int) (piles []*pile) {
	for i := first; i < c.Outputs(); i++ {
		if c.Wants(i) {
			piles = append(piles, &pile{output: i, t: b.program.Results[skipped+i], declared: b.outputs[skipped+i], most: most})
		}
	}
	return piles
}

// add copies a contiguous item. The room doubles when it runs out, since a loop may end long before its trip count.
func (p *pile) add(c *engine.Call, item *tensor.Tensor) {
	if p.count == 0 {
		p.shape = item.Shape
	}
	if !slices.Equal(item.Shape, p.shape) {
		tensor.Fail("output %d has the shape %v in iteration %d, and had %v before", p.output, item.Shape, p.count, p.shape)
	}
	bytes := item.Raw()
	if used := p.count * len(bytes); used == len(p.memory) && len(bytes) > 0 {
		room := c.CheckRoom(tensor.Uint8, min(max(2*p.count, 1), p.most), len(bytes))
		c.Charge(room - used)
		grown := tensor.Allocate(room)
		copy(grown, p.memory)
		p.memory = grown
	}
	copy(p.memory[p.count*len(bytes):], bytes)
	p.count++
}

// take returns the items along a new first axis. With none, their shape is the declared one, with 0 for an unknown size.
func (p *pile) take(c *engine.Call) *tensor.Tensor {
	c.Charge(-len(p.memory))
	shape := append([]int{p.count}, p.shape...)
	if p.count == 0 {
		for _, dim := range p.declared {
			shape = append(shape, max(dim.Size, 0))
		}
	}
	return tensor.Describe(&tensor.Storage{Bytes: p.memory[:tensor.Count(shape...)*p.t.Size()]}, p.t, shape...)
}

// reverse puts the last item first.
func (p *pile) reverse() {
	size := tensor.Count(p.shape...) * p.t.Size()
	items := p.memory[:p.count*size]
	slices.Reverse(items)
	for item := range slices.Chunk(items, max(size, 1)) {
		slices.Reverse(item)
	}
}

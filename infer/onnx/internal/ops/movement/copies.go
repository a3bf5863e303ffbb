package movement

import (
	"cmp"
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

func concat(n *engine.Node) engine.Plan {
	n.Require("axis")
	n.Same()
	axis := n.Int("axis", 0)
	return func(c *engine.Call) {
		parts := make([]*tensor.Tensor, c.Inputs())
		for i := range parts {
			parts[i] = c.Strided(i)
		}
		c.Set(0, Concat(c, axis, parts...))
	}
}

// JoinedShape is that of some tensors joined along an axis, which counts from 0. It fails unless they agree on the others.
func JoinedShape(parts []*tensor.Tensor, axis int) []int {
	shape := slices.Clone(parts[0].Shape)
	for _, t := range parts[1:] {
		if t.Rank() != len(shape) || axis >= len(shape) ||
			!slices.Equal(t.Shape[:axis], shape[:axis]) || !slices.Equal(t.Shape[axis+1:], shape[axis+1:]) {
			tensor.Fail("%v and %v can't be joined along axis %d", parts[0], t, axis)
		}
		shape[axis] += t.Shape[axis]
		tensor.Count(shape...)
	}
	return shape
}

// Concat joins tensors along an axis. The result lies as the largest of them does, so images stay channels-last.
func Concat(c *engine.Call, axis int, parts ...*tensor.Tensor) *tensor.Tensor {
	if len(parts) > 1 { // Exporters start a list with an empty vector, whatever the rank of the rest.
		isEmptyVector := func(t *tensor.Tensor) bool { return t.Rank() == 1 && t.Len() == 0 }
		if others := slices.DeleteFunc(slices.Clone(parts), isEmptyVector); len(others) > 0 {
			parts = others
		}
	}
	largest := slices.MaxFunc(parts, func(a, b *tensor.Tensor) int { return cmp.Compare(a.Len(), b.Len()) })
	axis = tensor.Axis(axis, largest.Rank())
	shape := JoinedShape(parts, axis)
	if shape[axis] == largest.Shape[axis] {
		return largest
	}
	y, start := c.NewInOrder(largest.Order(), largest.Type, shape...), 0
	for _, t := range parts {
		c.Copy(y.Sliced(axis, start, t.Shape[axis], 1), t)
		start += t.Shape[axis]
	}
	return y
}

func tile(n *engine.Node) engine.Plan {
	n.Accept(tensor.Indices, 1)
	return func(c *engine.Call) {
		x, repeats := c.Strided(0), c.Ints(1)
		if len(repeats) != x.Rank() {
			tensor.Fail("it has %d repeats for %v", len(repeats), x)
		}
		for axis, times := range repeats {
			x = repeatAxis(c, x, axis, times)
		}
		c.Set(0, x)
	}
}

// repeatAxis gives the repeats an axis of their own, and merges that with the old one. If that has one element, no copy is needed.
func repeatAxis(c *engine.Call, x *tensor.Tensor, axis, times int) *tensor.Tensor {
	if times == 1 {
		return x
	}
	shape := slices.Clone(x.Shape)
	shape[axis] = tensor.Count(times, x.Shape[axis])
	apart := func(times int) []int { return slices.Insert(slices.Clone(x.Shape), axis, times) }
	return c.Reshaped(x.Reshaped(apart(1)...).Expanded(apart(times)...), shape...)
}

// blocks is what DepthToSpace and SpaceToDepth have in common.
type blocks struct {
	size          int
	channelsFirst bool // A deep image's channels are in order of channel, row and column; otherwise of row, column and channel.
}

func readBlocks(n *engine.Node) blocks {
	b := blocks{n.Int("blocksize", 0), n.Choice("mode", "DCR", "CRD") == "CRD"}
	if b.size < 1 || b.size > 1<<12 {
		n.Refuse("with a blocksize of %d", b.size)
	}
	return b
}

// views returns both images with the axes image, channel, block's y, row, block's x and column.
func (b blocks) views(deep, wide *tensor.Tensor) (_, _ *tensor.Tensor) {
	images, channels, height, width := wide.Shape[0], wide.Shape[1], deep.Shape[2], deep.Shape[3]
	wide = wide.Reshaped(images, channels, height, b.size, width, b.size)
	if b.channelsFirst {
		return deep.Reshaped(images, channels, b.size, b.size, height, width).Transposed(0, 1, 4, 2, 5, 3), wide
	}
	return deep.Reshaped(images, b.size, b.size, channels, height, width).Transposed(0, 3, 4, 1, 5, 2), wide
}

func depthToSpace(n *engine.Node) engine.Plan {
	b := readBlocks(n)
	return func(c *engine.Call) {
		x := c.Strided(0)
		if x.Rank() != 4 || x.Shape[1]%(b.size*b.size) != 0 {
			tensor.Fail("%v is no batch of images whose channels fill blocks of %d x %d", x, b.size, b.size)
		}
		height, width := tensor.Count(x.Shape[2], b.size), tensor.Count(x.Shape[3], b.size)
		y := c.NewInOrder(x.Order(), x.Type, x.Shape[0], x.Shape[1]/(b.size*b.size), height, width)
		deep, wide := b.views(x, y)
		c.Copy(wide, deep)
		c.Set(0, y)
	}
}

func spaceToDepth(n *engine.Node) engine.Plan {
	b := readBlocks(n)
	return func(c *engine.Call) {
		x := c.Strided(0)
		if x.Rank() != 4 || x.Shape[2]%b.size != 0 || x.Shape[3]%b.size != 0 {
			tensor.Fail("%v is no batch of images that are whole blocks of %d x %d", x, b.size, b.size)
		}
		y := c.NewInOrder(x.Order(), x.Type, x.Shape[0], tensor.Count(x.Shape[1], b.size, b.size), x.Shape[2]/b.size, x.Shape[3]/b.size)
		c.Copy(b.views(y, x))
		c.Set(0, y)
	}
}

func trilu(n *engine.Node) engine.Plan {
	n.Accept(tensor.Indices, 1)
	upper := n.Bool("upper", true)
	return func(c *engine.Call) {
		x := c.In(0)
		rows, cols, size := x.Shape[tensor.Axis(-2, x.Rank())], x.Shape[x.Rank()-1], x.Type.Size()
		diagonal := min(max(c.Int(1, 0), -rows-1), cols)
		y := c.Out(0, x.Type, x.Shape...)
		c.Overwrite(y, x)
		c.Copy(y, x)
		c.For(y.Len()/max(cols, 1), cols, func(lo, hi int) {
			data := y.Raw()
			for i := lo; i < hi; i++ {
				row, col := data[i*cols*size:][:cols*size], i%rows+diagonal
				if upper {
					clear(row[:min(max(col, 0), cols)*size])
				} else {
					clear(row[min(max(col+1, 0), cols)*size:])
				}
			}
		})
	}
}

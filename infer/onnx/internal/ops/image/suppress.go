package image

import (
	"cmp"
	"math"
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

type box struct{ top, left, bottom, right float32 }

func boxOf(values []float32, centered bool) box {
	a, b, c, d := values[0], values[1], values[2], values[3]
	if centered {
		return box{b - float32(d/2), a - float32(c/2), b + float32(d/2), a + float32(c/2)}
	}
	return box{min(a, c), min(b, d), max(a, c), max(b, d)}
}

func (b box) area() float32 { return float32(max(b.bottom-b.top, 0) * max(b.right-b.left, 0)) }

// overlap is the intersection over the union, or NaN for two boxes with no area.
func (b box) overlap(other box) float32 {
	common := box{max(b.top, other.top), max(b.left, other.left), min(b.bottom, other.bottom), min(b.right, other.right)}.area()
	return common / (b.area() + other.area() - common)
}

func nonMaxSuppression(n *engine.Node) engine.Plan {
	n.Accept(tensor.Set{tensor.Float32}, 0, 1, 3, 4)
	n.Accept(tensor.Indices, 2)
	n.Result(tensor.Int64, 0)
	centered := n.Bool("center_point_box", false)
	return func(c *engine.Call) {
		boxes, scores := c.Peek(0), c.Peek(1)
		if scores.Rank() != 3 || !slices.Equal(boxes.Shape, []int{scores.Shape[0], scores.Shape[2], 4}) {
			tensor.Fail("the scores %v are not those of the boxes %v", scores.Shape, boxes.Shape)
		}
		most, mostOverlap, leastScore := c.Int(2, 0), float32(c.Float(3, 0)), float32(c.Float(4, math.Inf(-1)))
		classes, count := scores.Shape[1], scores.Shape[2]
		c.CheckRoom(tensor.Int64, scores.Shape[0], classes, min(count, max(most, 0)), 3)
		var selected []int64
		var candidates []int
		var kept []box
		for row := 0; row < scores.Shape[0]*classes && count > 0; row++ {
			rowScores, corners := tensor.Data[float32](scores)[row*count:][:count], tensor.Data[float32](boxes)[row/classes*count*4:]
			candidates, kept = candidates[:0], kept[:0]
			for i, score := range rowScores {
				if score > leastScore {
					candidates = append(candidates, i)
				}
			}
			slices.SortFunc(candidates, func(i, j int) int { return cmp.Or(cmp.Compare(rowScores[j], rowScores[i]), i-j) })
			for _, i := range candidates {
				if len(kept) >= most {
					break
				}
				c.CheckContext()
				next := boxOf(corners[4*i:], centered)
				if !slices.ContainsFunc(kept, func(b box) bool { return b.overlap(next) > mostOverlap }) {
					kept, selected = append(kept, next), append(selected, int64(row/classes), int64(row%classes), int64(i))
				}
			}
		}
		c.Give(0, tensor.Of(selected, len(selected)/3, 3))
	}
}

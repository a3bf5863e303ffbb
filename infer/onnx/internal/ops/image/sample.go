package image

import (
	"math"
	"slices"
	"strings"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/ops/elementwise"
	"github.com/hilo/hilo/infer/onnx/internal/ops/linear"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// A sampler reads an image between its pixels.
type sampler struct {
	mode, padding string
	alignCorners  bool
}

// An axisTaps is the pixels along one axis that a coordinate takes, with their weights.
type axisTaps struct {
	count   int
	pixels  [4]int
	weights [4]float64
}

func (t *axisTaps) add(pixel, weight float64, size int) {
	if pixel >= 0 && pixel < float64(size) {
		t.pixels[t.count], t.weights[t.count] = int(pixel), weight
		t.count++
	}
}

// fold moves a coordinate into the image, unless the padding is zeros.
func (s sampler) fold(x float64, size int) float64 {
	if s.padding == "reflection" {
		low, width := -0.5, float64(size)
		if s.alignCorners {
			low, width = 0, width-1
		}
		x = math.Mod(math.Abs(x-low), max(2*width, 1))
		x = low + min(x, 2*width-x)
	}
	if s.padding != "zeros" {
		x = min(max(x, 0), float64(size-1))
	}
	return x
}

func (s sampler) taps(x float64, size int) (t axisTaps) {
	if s.mode == "cubic" {
		for k := -1.0; k <= 2; k++ {
			at := math.Floor(x) + k
			t.add(s.fold(at, size), cubicWeight(math.Abs(at-x), -0.75), size)
		}
		return t
	}
	x = s.fold(x, size)
	if s.mode == "nearest" {
		t.add(math.RoundToEven(x), 1, size)
		return t
	}
	below := math.Floor(x)
	t.add(below, 1-(x-below), size)
	t.add(below+1, x-below, size)
	return t
}

// addSample adds the channels of each pixel that the axes' taps meet in. The image has a row of stride elements for each pixel.
func addSample[T tensor.Real](sums, image []T, stride int, sizes []int, axes []axisTaps, pixel int, weight float64) {
	if len(axes) == 0 {
		addWeighted(sums, image[pixel*stride:][:len(sums)], T(weight))
		return
	}
	for k, at := range axes[0].pixels[:axes[0].count] {
		addSample(sums, image, stride, sizes[1:], axes[1:], pixel*sizes[0]+at, weight*axes[0].weights[k])
	}
}

// channelsLast returns x in that layout, with no gaps.
func channelsLast(c *engine.Call, x *tensor.Tensor) *tensor.Tensor {
	return c.Contiguous(x.Moved(1, -1))
}

func gridSample(n *engine.Node) engine.Plan {
	n.Accept(tensor.Floats, 1)
	s := sampler{
		mode:    strings.TrimPrefix(n.Choice("mode", "linear", "bilinear", "nearest", "cubic", "bicubic"), "bi"),
		padding: n.Choice("padding_mode", "zeros", "border", "reflection"), alignCorners: n.Bool("align_corners", false),
	}
	stored := n.Type(0)
	sample := tensor.ForWide(interpolatedIn(stored), sampleGrid[float32], sampleGrid[float64], nil, nil)
	return func(c *engine.Call) {
		x, grid := elementwise.Cast(c, c.Strided(0), interpolatedIn(stored)), c.Strided(1)
		needImages(x)
		rank := x.Rank() - 2
		if grid.Rank() != x.Rank() || grid.Shape[0] != x.Shape[0] || grid.Shape[rank+1] != rank || rank > 6 {
			tensor.Fail("the grid %v doesn't suit %v, or has over 6 dimensions", grid.Shape, x)
		}
		y, dst := NewImages(c, x.Type, x.Shape[0], x.Shape[1], grid.Shape[1:rank+1])
		sample(c, s, dst, channelsLast(c, x), c.Contiguous(elementwise.Cast(c, grid, x.Type)))
		c.Set(0, elementwise.Cast(c, y, stored))
	}
}

func sampleGrid[T tensor.Real](c *engine.Call, s sampler, dst, x, grid *tensor.Tensor) {
	sizes, channels := x.Shape[1:x.Rank()-1], dst.Shape[1]
	outputs, imageSize := dst.Shape[0]/max(x.Shape[0], 1), tensor.Count(x.Shape[1:]...)
	c.For(dst.Shape[0], (channels+16)<<len(sizes), func(lo, hi int) {
		to, images, points := tensor.Data[T](dst), tensor.Data[T](x), tensor.Data[T](grid)
		var axes [6]axisTaps
		for i := lo; i < hi; i++ {
			for axis, size := range sizes {
				point := points[(i+1)*len(sizes)-1-axis] + 1 // A grid has the last axis first, from -1 to 1.
				at := (T(point*T(size)) - 1) / 2
				if s.alignCorners {
					at = point / 2 * T(size-1)
				}
				axes[axis] = s.taps(float64(at), size)
			}
			sums := to[i*channels:][:channels]
			clear(sums)
			addSample(sums, images[i/outputs*imageSize:], channels, sizes, axes[:len(sizes)], 0, 1)
		}
	})
}

func affineGrid(n *engine.Node) engine.Plan {
	n.Accept(tensor.Floats, 0)
	n.Accept(tensor.Indices, 1)
	n.Widen()
	alignCorners := n.Bool("align_corners", false)
	return func(c *engine.Call) {
		theta, shape := c.Strided(0), c.Ints(1)
		rank := len(shape) - 2
		if rank < 1 || !slices.Equal(theta.Shape, []int{shape[0], rank, rank + 1}) {
			tensor.Fail("theta is %v, for images of %v", theta.Shape, shape)
		}
		// Each pixel's coordinates, the last axis first, and then a 1.
		sizes := shape[2:]
		points := c.New(tensor.Float64, tensor.Count(sizes...), rank+1)
		c.For(points.Shape[0], 8*rank, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				point, rest := tensor.Matrix[float64](points).Row(i), i
				for axis, size := range slices.Backward(sizes) {
					point[rank-1-axis] = float64(2*(rest%size)+1)/float64(size) - 1
					if alignCorners {
						point[rank-1-axis] = float64(2*(rest%size))/float64(max(size-1, 1)) - 1
					}
					rest /= size
				}
				point[rank] = 1
			}
		})
		grid := linear.MatMul(c, elementwise.Cast(c, points, theta.Type), theta.Moved(1, 2))
		c.Set(0, grid.Reshaped(slices.Concat(shape[:1], sizes, []int{rank})...))
	}
}

// deformedConvolution samples each tap of each output, and multiplies those by the weights.
func deformedConvolution(n *engine.Node) engine.Plan {
	n.Accept(tensor.Floats, 0)
	n.Same()
	sample := tensor.ForWide(n.Widen(), sampleTaps[float32], sampleTaps[float64], nil, nil)
	sliding, groups, offsetGroups := ReadSliding(n), n.Int("group", 1), n.Int("offset_group", 1)
	return func(c *engine.Call) {
		x, weights, offsets, bias := c.Strided(0), c.Strided(1), c.In(2), c.In(3)
		in, out := Channels(weights.Shape, groups)
		CheckLayer(x, weights.Shape, in, out, bias)
		w := sliding.On(x.Shape[2:], weights.Shape[2:])
		batch, taps, outputs := x.Shape[0], w.taps(), tensor.Count(w.Outputs...)
		shapeOf := func(perTap int) []int { return slices.Concat([]int{batch, offsetGroups * taps * perTap}, w.Outputs) }
		if offsetGroups < 1 || in%offsetGroups != 0 || len(w.Axes) > 6 || !slices.Equal(offsets.Shape, shapeOf(len(w.Axes))) {
			tensor.Fail("the offsets %v don't suit %v, in %d groups", offsets.Shape, x, offsetGroups)
		}
		mask := elementwise.Cast(c, tensor.Scalar[float32](1), x.Type)
		if c.Has(4) {
			mask = c.Strided(4)
		}
		columns := c.New(x.Type, batch, outputs, taps, in)
		sample(c, w, columns, channelsLast(c, x), offsets, c.Contiguous(mask.Expanded(shapeOf(1)...)))

		depth := taps * in / groups
		left := c.Reshaped(columns.Reshaped(batch, outputs, taps, groups, in/groups).Moved(3, 1), batch, groups, outputs, depth)
		right := c.Reshaped(c.Reshaped(weights, groups, out/groups, in/groups, taps).Transposed(0, 3, 2, 1), groups, depth, out/groups)
		y := c.Reshaped(linear.MatMul(c, left, right).Moved(3, 2), slices.Concat([]int{batch, out}, w.Outputs)...)
		c.Set(0, ForChannels(linear.Ending{Bias: bias}, x.Rank()).Apply(c, y))
	}
}

func sampleTaps[T tensor.Real](c *engine.Call, w Window, columns, x, offsets, mask *tensor.Tensor) {
	outputs, taps, channels := columns.Shape[1], columns.Shape[2], columns.Shape[3]
	sizes, groups, rank := w.sizes(), mask.Shape[1]/taps, len(w.Axes)
	width, imageSize, s := channels/groups, tensor.Count(x.Shape[1:]...), sampler{mode: "linear", padding: "zeros"}
	c.For(columns.Len()/width, (width+16)<<rank, func(lo, hi int) {
		var axes [6]axisTaps
		for i := lo; i < hi; i++ {
			group, tap, output, image := i%groups, i/groups%taps, i/groups/taps%outputs, i/groups/taps/outputs
			row, tapLeft, outputLeft := (image*groups+group)*taps+tap, tap, output
			for axis, a := range slices.Backward(w.Axes) {
				at := outputLeft%w.Outputs[axis]*a.Stride - a.Before + tapLeft%a.Kernel*a.Dilation
				axes[axis] = s.taps(float64(at)+float64(tensor.Data[T](offsets)[(row*rank+axis)*outputs+output]), a.Size)
				tapLeft, outputLeft = tapLeft/a.Kernel, outputLeft/w.Outputs[axis]
			}
			sums, pixels := tensor.Data[T](columns)[i*width:][:width], tensor.Data[T](x)[image*imageSize:]
			clear(sums)
			if imageSize > 0 {
				addSample(sums, pixels[group*width:], channels, sizes, axes[:rank], 0, float64(tensor.Data[T](mask)[row*outputs+output]))
			}
		}
	})
}

package image

import (
	"math"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/ops/elementwise"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// checkRegions fails unless x is images of two dimensions, and the regions a matrix of that width.
func checkRegions(x, regions *tensor.Tensor, width int) {
	if x.Rank() != 4 || x.Shape[2]*x.Shape[3] == 0 || regions.Rank() != 2 || regions.Shape[1] != width {
		tensor.Fail("%v are not regions in the images %v", regions.Shape, x.Shape)
	}
}

// imageOf returns one of the images that channelsLast gave.
func imageOf[T tensor.Real](x *tensor.Tensor, index float64) []T {
	if !(index >= 0 && index < float64(x.Shape[0])) {
		tensor.Fail("the index %v is out of range for %d images", index, x.Shape[0])
	}
	return tensor.Data[T](x)[int(index)*x.Strides[0]:]
}

type alignment struct {
	sizes        []int
	samples      int // along each axis of a bin, or 0 for one on each pixel
	scale        float64
	shifts, mean bool
}

func roiAlign(n *engine.Node) engine.Plan {
	n.Accept(tensor.Floats, 0, 1)
	n.Accept(tensor.Indices, 2)
	a := alignment{
		sizes: []int{n.Int("output_height", 1), n.Int("output_width", 1)}, samples: n.Int("sampling_ratio", 0),
		scale: float64(n.Float("spatial_scale", 1)), mean: n.Choice("mode", "avg", "max") == "avg",
		shifts: n.Version() >= 16 && n.Choice("coordinate_transformation_mode", "half_pixel", "output_half_pixel") == "half_pixel",
	}
	align := tensor.ForWide(n.Widen(), alignRegions[float32], alignRegions[float64], nil, nil)
	return func(c *engine.Call) {
		x, regions, owners := c.Strided(0), c.Strided(1), c.Strided(2)
		checkRegions(x, regions, 4)
		y, dst := NewImages(c, x.Type, regions.Shape[0], x.Shape[1], a.sizes)
		align(c, a, dst, channelsLast(c, x), doubles(c, regions), doubles(c, owners.Expanded(regions.Shape[0])))
		c.Set(0, y)
	}
}

// bin returns where one of a region's bins starts along an axis, and the number of its samples and their spacing.
func (a alignment) bin(from, to float64, bin, bins int) (start, step float64, samples int) {
	start, length := float64(from*a.scale), float64(to*a.scale)-float64(from*a.scale)
	if a.shifts {
		start -= 0.5
	} else {
		length = max(length, 1)
	}
	length /= float64(bins)
	count := float64(a.samples)
	if a.samples <= 0 {
		count = max(math.Ceil(float64(float32(length))), 0)
	}
	const mostSamples = 1 << 12
	if !(count <= mostSamples) {
		tensor.Fail("a region from %v to %v has over %d samples across a bin", from, to, mostSamples)
	}
	return start + float64(float64(bin)*length), length / count, int(count)
}

// regionTaps takes what is up to a pixel outside the image from its edge.
func regionTaps(x float64, size int) axisTaps {
	if x < -1 || x > float64(size) {
		return axisTaps{}
	}
	return sampler{mode: "linear", padding: "border"}.taps(x, size)
}

func alignRegions[T tensor.Real](c *engine.Call, a alignment, dst, x, regions, owners *tensor.Tensor) {
	sizes, channels := x.Shape[1:3], x.Shape[3]
	c.For(dst.Shape[0], 16*channels+100, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			region := i / (a.sizes[0] * a.sizes[1])
			box, image := tensor.Data[float64](regions)[4*region:], imageOf[T](x, tensor.Data[float64](owners)[region])
			top, down, rows := a.bin(box[1], box[3], i/a.sizes[1]%a.sizes[0], a.sizes[0])
			left, across, cols := a.bin(box[0], box[2], i%a.sizes[1], a.sizes[1])
			results := tensor.Matrix[T](dst).Row(i)
			clear(results)
			for k := range rows * cols {
				axes := [2]axisTaps{
					regionTaps(top+float64((float64(k/cols)+0.5)*down), sizes[0]),
					regionTaps(left+float64((float64(k%cols)+0.5)*across), sizes[1]),
				}
				if a.mean {
					addSample(results, image, channels, sizes, axes[:], 0, 1/float64(rows*cols))
				} else {
					keepLargestTerm(results, image, sizes[1], &axes, k == 0)
				}
				if k%cols == 0 {
					c.CheckContext()
				}
			}
		}
	})
}

// keepLargestTerm is the mode "max", which ONNX takes over the four weighted pixels of each sample and not over their sum.
func keepLargestTerm[T tensor.Real](results, image []T, width int, axes *[2]axisTaps, isFirst bool) {
	for channel := range results {
		largest := T(math.Inf(-1))
		if axes[0].count*axes[1].count < 4 {
			largest = 0
		}
		for i, row := range axes[0].pixels[:axes[0].count] {
			for j, col := range axes[1].pixels[:axes[1].count] {
				largest = max(largest, T(axes[0].weights[i]*axes[1].weights[j])*image[(row*width+col)*len(results)+channel])
			}
		}
		if !isFirst {
			largest = max(largest, results[channel])
		}
		results[channel] = largest
	}
}

func maxRoiPool(n *engine.Node) engine.Plan {
	n.Accept(tensor.Floats, 0, 1)
	sizes, scale, stored := n.Ints("pooled_shape"), n.Float("spatial_scale", 1), n.Type(0)
	if len(sizes) != 2 {
		tensor.Fail("the pooled_shape is %v", sizes)
	}
	// bin returns the pixels that one of a region's bins covers along an axis.
	bin := func(from, to float64, bin, bins, size int) (first, end int) {
		start, last := math.Round(float64(float32(from)*scale)), math.Round(float64(float32(to)*scale))
		length := float32(max(last-start+1, 1)) / float32(bins)
		first = clamped(start+math.Floor(float64(float32(bin)*length)), size+1)
		return first, clamped(start+math.Ceil(float64(float32(bin+1)*length)), size+1)
	}
	return func(c *engine.Call) {
		checkRegions(c.Strided(0), c.Strided(1), 5)
		x, regions := channelsLast(c, elementwise.Cast(c, c.Strided(0), tensor.Float64)), doubles(c, c.Strided(1))
		height, width, channels := x.Shape[1], x.Shape[2], x.Shape[3]
		y, dst := NewImages(c, tensor.Float64, regions.Shape[0], channels, sizes)
		c.For(dst.Shape[0], 16*channels, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				box := tensor.Matrix[float64](regions).Row(i / (sizes[0] * sizes[1]))
				top, bottom := bin(box[2], box[4], i/sizes[1]%sizes[0], sizes[0], height)
				left, right := bin(box[1], box[3], i%sizes[1], sizes[1], width)
				image, results := imageOf[float64](x, box[0]), tensor.Matrix[float64](dst).Row(i)
				clear(results)
				for row := top; row < bottom; row++ {
					for col := left; col < right; col++ {
						pixel := image[(row*width+col)*channels:][:channels]
						if row == top && col == left {
							copy(results, pixel)
						}
						hilo.Max(results, results, pixel)
					}
				}
			}
		})
		c.Set(0, elementwise.Cast(c, y, stored))
	}
}

package image

import (
	"math"
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/ops/elementwise"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
	"github.com/hilo/hilo/vmath"
)

// This file is Resize where the kernel doesn't serve: an axis at a time, by a table.

// coordinate returns where output i lies among the pixels, computed in T.
func coordinate[T tensor.Real](mode string, s stretch, i int) T {
	x, scale, from, to := T(i), T(s.scale), T(s.from), T(s.to)
	switch mode {
	case "asymmetric":
		return x / scale
	case "tf_half_pixel_for_nn":
		return (x + 0.5) / scale
	case "align_corners":
		return T(x*(from-1)) / max(to-1, 1)
	case "half_pixel_symmetric":
		return T(from/2*(1-to/T(scale*from))) + (x+0.5)/scale - 0.5
	case "tf_crop_and_resize":
		if s.to == 1 {
			return 0.5 * T(s.start+s.end) * (from - 1)
		}
		return T(T(s.start)*(from-1)) + T(x*T(s.end-s.start))*(from-1)/(to-1)
	}
	if mode == "pytorch_half_pixel" && s.to == 1 {
		return 0
	}
	return (x+0.5)/scale - 0.5
}

// clamped turns a coordinate into a pixel. A NaN gives the first.
func clamped(x float64, size int) int {
	if x > 0 {
		return int(min(x, float64(size-1)))
	}
	return 0
}

// nearest returns each output's pixel. It computes in float32, as ONNX Runtime does, to get the same one in a near tie.
func (r resizing) nearest(c *engine.Call, s stretch) *tensor.Tensor {
	pixels := c.Zeros(tensor.Int64, s.to)
	for i := range s.to {
		x := float64(coordinate[float32](r.coordinates, s, i))
		switch {
		case r.rounding == "round_prefer_floor":
			x = math.Ceil(x - 0.5)
		case r.rounding == "round_prefer_ceil":
			x += 0.5
		case r.rounding == "ceil", r.rounding == "old" && s.scale < 1:
			x = math.Ceil(x)
		}
		tensor.Data[int64](pixels)[i] = int64(clamped(x, s.from))
	}
	return pixels
}

// A table has the same number of pixels and weights for each output.
type table struct {
	outputs, taps int
	pixels        []int
	weights       []float64
}

// cubicWeight is Keys's kernel, at a distance.
func cubicWeight(d, a float64) float64 {
	if d <= 1 {
		return float64(float64(float64((a+2)*d)-(a+3))*d*d) + 1
	}
	return a * float64(float64(float64(float64((d-5)*d)+8)*d)-4) * min(1, max(math.Ceil(2-d), 0))
}

func (r resizing) weights(c *engine.Call, s stretch) table {
	reach, squeeze := 1.0, 1.0
	if r.mode == "cubic" {
		reach = 2
	}
	if r.antialias {
		squeeze = min(float64(s.scale), 1)
	}
	half := int(min(math.Ceil(reach/squeeze), 1<<28))
	c.CheckRoom(tensor.Float64, s.to, half, 4)
	t := table{outputs: s.to, taps: 2 * half, pixels: make([]int, s.to*2*half), weights: make([]float64, s.to*2*half)}
	for i := range s.to {
		x, total := coordinate[float64](r.coordinates, s, i), 0.0
		pixels, weights := t.pixels[i*t.taps:][:t.taps], t.weights[i*t.taps:][:t.taps]
		for k := range pixels {
			at := math.Floor(x) + float64(k-half+1)
			distance := float64(math.Abs(at-x) * squeeze)
			pixels[k], weights[k] = clamped(at, s.from), max(1-distance, 0)
			if r.mode == "cubic" {
				weights[k] = cubicWeight(distance, r.cubic)
			}
			if r.excludeOutside && at != float64(pixels[k]) {
				weights[k] = 0
			}
			total += weights[k]
		}
		if total != 0 {
			vmath.DivScalar(weights, weights, total)
		}
	}
	return t
}

// interpolate keeps x's layout.
func interpolate(c *engine.Call, x *tensor.Tensor, axis int, t table) *tensor.Tensor {
	order := x.Order()
	stored, axis := c.Contiguous(x.Transposed(order...)), slices.Index(order, axis)
	shape := slices.Clone(stored.Shape)
	shape[axis] = t.outputs
	y := c.New(x.Type, shape...)
	weigh := tensor.ForWide(x.Type, weighRows[float32], weighRows[float64], nil, nil)
	weigh(c, y.AsRows(axis+1), stored.AsRows(axis+1), stored.Shape[axis], t)
	return y.Transposed(tensor.Inverse(order)...)
}

func weighRows[T tensor.Real](c *engine.Call, y, x *tensor.Tensor, size int, t table) {
	width := y.Shape[1]
	c.For(y.Shape[0], t.taps*(width+4), func(lo, hi int) {
		to, from := tensor.Data[T](y), tensor.Data[T](x)
		for i := lo; i < hi; i++ {
			sums, rows, first := to[i*width:][:width], from[i/t.outputs*size*width:], i%t.outputs*t.taps
			if width == 1 {
				sums[0] = weighPixels(rows, t.pixels[first:][:t.taps], t.weights[first:])
				continue
			}
			clear(sums)
			for k, pixel := range t.pixels[first:][:t.taps] {
				addWeighted(sums, rows[pixel*width:][:width], T(t.weights[first+k]))
			}
		}
	})
}

// weighPixels has the bits of addWeighted on rows of one pixel.
func weighPixels[T tensor.Real](line []T, pixels []int, weights []float64) (sum T) {
	for k, pixel := range pixels {
		if weight := T(weights[k]); weight != 0 {
			sum += T(weight * line[pixel])
		}
	}
	return sum
}

// addWeighted skips a weight of 0, so that a NaN doesn't spread. Long and short rows get the same bits.
func addWeighted[T tensor.Real](sums, row []T, weight T) {
	if weight == 0 {
		return
	}
	if len(row) < 32 {
		for i, value := range row {
			sums[i] += T(weight * value)
		}
		return
	}
	var products [256]T
	for start := 0; start < len(row); start += len(products) {
		n := min(len(row)-start, len(products))
		vmath.MulScalar(products[:n], row[start:][:n], float64(weight))
		vmath.Add(sums[start:][:n], sums[start:][:n], products[:n])
	}
}

// fillOutside gives the outputs that a crop puts outside the image their value.
func (r resizing) fillOutside(c *engine.Call, y *elementwise.Term, stretches []stretch, rank int) *elementwise.Term {
	if r.coordinates != "tf_crop_and_resize" {
		return y
	}
	value := elementwise.Of(tensor.Scalar(r.outside)).Cast(y.Type)
	for _, s := range stretches {
		inside := c.Zeros(tensor.Bool, append([]int{s.to}, slices.Repeat([]int{1}, rank-1-s.axis)...)...)
		for i := range s.to {
			x := coordinate[float32](r.coordinates, s, i)
			tensor.Data[bool](inside)[i] = x >= 0 && x <= float32(s.from-1)
		}
		y = elementwise.Of(inside).Where(y, value)
	}
	return y
}

package image

import (
	"math"
	"slices"
	"strings"

	"github.com/hilo/hilo/conv"
	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/ops/elementwise"
	"github.com/hilo/hilo/infer/onnx/internal/ops/movement"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// A resizing is the attributes of Resize.
type resizing struct {
	mode, coordinates, rounding string
	antialias, excludeOutside   bool
	cubic, outside              float64 // the cubic's coefficient, and the value outside a crop
}

// A stretch is what happens to one axis.
type stretch struct {
	axis, from, to int
	scale          float32
	start, end     float64 // of a crop
}

// upsample is also the first Resize.
func upsample(n *engine.Node) engine.Plan {
	r := resizing{coordinates: "asymmetric", rounding: "old"}
	r.mode = strings.TrimPrefix(n.Choice("mode", "nearest", "linear", "bilinear"), "bi")
	r.accept(n)
	var oldScales []float64
	if n.Version() < 9 {
		n.Require("scales")
		oldScales = tensor.Vector(engine.Attribute[[]float32](n, "scales", nil)...).Floats()
	}
	return func(c *engine.Call) {
		x, scales := c.Strided(0), oldScales
		if c.Has(1) {
			scales = c.Floats(1)
		}
		c.Set(0, r.apply(c, x, byScales(x, tensor.Axes(x.Rank()), scales)))
	}
}

func (r resizing) accept(n *engine.Node) {
	if r.mode != "nearest" {
		n.Accept(tensor.Numbers, 0)
	}
}

func resize(n *engine.Node) engine.Plan {
	r := resizing{
		mode: n.Choice("mode", "nearest", "linear", "cubic"),
		coordinates: n.Choice("coordinate_transformation_mode", "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
			"align_corners", "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"),
		rounding:  n.Choice("nearest_mode", "round_prefer_floor", "round_prefer_ceil", "floor", "ceil"),
		antialias: n.Bool("antialias", false), excludeOutside: n.Bool("exclude_outside", false),
		cubic: float64(n.Float("cubic_coeff_a", -0.75)), outside: float64(n.Float("extrapolation_value", 0)),
	}
	r.accept(n)
	n.Accept(tensor.Indices, 3)
	named, policy := n.Ints("axes"), n.Choice("keep_aspect_ratio_policy", "stretch", "not_larger", "not_smaller")
	return func(c *engine.Call) {
		x, axes, scales, sizes := c.Strided(0), named, c.Floats(2), c.Ints(3)
		if axes == nil {
			axes = tensor.Axes(x.Rank())
		}
		tensor.AxisSet(axes, x.Rank())
		var stretches []stretch
		if len(sizes) > 0 && len(scales) == 0 {
			stretches = bySizes(x, axes, sizes, policy)
		} else if len(sizes) == 0 {
			stretches = byScales(x, axes, scales)
		} else {
			tensor.Fail("it has both scales and sizes")
		}
		if r.coordinates == "tf_crop_and_resize" {
			roi := c.Floats(1)
			if len(roi) != 2*len(axes) {
				tensor.Fail("the roi has %d values, for %d axes", len(roi), len(axes))
			}
			for i := range stretches {
				stretches[i].start, stretches[i].end = roi[i], roi[len(axes)+i]
			}
		}
		c.Set(0, r.apply(c, x, stretches))
	}
}

func byScales(x *tensor.Tensor, axes []int, scales []float64) (stretches []stretch) {
	if len(scales) != len(axes) {
		tensor.Fail("it has %d scales, for %d axes", len(scales), len(axes))
	}
	for i, axis := range axes {
		s := stretch{axis: tensor.Axis(axis, x.Rank()), scale: float32(scales[i]), end: 1}
		s.from = x.Shape[s.axis]
		to := s.scale * float32(s.from)
		if !(s.scale > 0 && to < 1<<30) {
			tensor.Fail("a scale of %v on %d pixels is not positive, or past the memory limit", s.scale, s.from)
		}
		s.to = int(to)
		if s.scale == 1 {
			s.to = s.from
		}
		stretches = append(stretches, s)
	}
	return stretches
}

func bySizes(x *tensor.Tensor, axes, sizes []int, policy string) (stretches []stretch) {
	if len(sizes) != len(axes) {
		tensor.Fail("it has %d sizes, for %d axes", len(sizes), len(axes))
	}
	var scales []float32
	for i, axis := range axes {
		s := stretch{axis: tensor.Axis(axis, x.Rank()), to: tensor.Count(sizes[i]), end: 1}
		s.from = x.Shape[s.axis]
		s.scale = float32(max(s.to, 1)) / float32(max(s.from, 1))
		stretches, scales = append(stretches, s), append(scales, s.scale)
	}
	if policy == "stretch" {
		return stretches
	}
	common := slices.Max(scales)
	if policy == "not_larger" {
		common = slices.Min(scales)
	}
	for i := range stretches {
		s := &stretches[i]
		s.scale, s.to = common, int(min(math.Round(float64(common*float32(s.from))), math.MaxInt32))
	}
	return stretches
}

func (r resizing) apply(c *engine.Call, x *tensor.Tensor, stretches []stretch) *tensor.Tensor {
	stretches = slices.DeleteFunc(stretches, func(s stretch) bool { return s.scale == 1 && s.from == s.to && s.start == 0 && s.end == 1 })
	slices.SortFunc(stretches, func(a, b stretch) int { return a.axis - b.axis })
	shape := slices.Clone(x.Shape)
	for _, s := range stretches {
		shape[s.axis] = s.to
	}
	if c.CheckRoom(x.Type, shape...) == 0 {
		return c.New(x.Type, shape...)
	}
	if x.Len() == 0 {
		tensor.Fail("%v has no pixels to resize", x)
	}
	if len(stretches) == 0 {
		return x
	}
	if plan, ok := r.forKernel(x.Type, stretches); ok {
		return elementwise.Cast(c, resizeByKernel(c, elementwise.Cast(c, x, tensor.Float32), stretches, plan), x.Type)
	}
	y := x
	if r.mode != "nearest" {
		y = elementwise.Cast(c, x, interpolatedIn(x.Type))
	}
	for _, s := range slices.Backward(stretches) {
		if r.mode == "nearest" {
			y = movement.Gather(c, y, r.nearest(c, s), s.axis)
		} else {
			y = interpolate(c, y, s.axis, r.weights(c, s))
		}
	}
	result := elementwise.Of(y)
	if y.Type != x.Type && !tensor.Floats.Has(x.Type) {
		result = result.Round().Saturated(x.Type) // A cubic can overshoot.
	}
	return r.fillOutside(c, result.Cast(x.Type), stretches, x.Rank()).Compute(c)
}

func interpolatedIn(t tensor.Type) tensor.Type {
	if t == tensor.Float32 || t.Size() < 4 {
		return tensor.Float32
	}
	return tensor.Float64
}

// forKernel returns the kernel's settings, if it gives the same. Its coordinates are exact, while other runtimes
// round theirs to float32, so it picks the nearest pixel only where no rounding can change which that is.
func (r resizing) forKernel(t tensor.Type, stretches []stretch) (plan conv.Resizing, ok bool) {
	plan.Coordinates, ok = map[string]conv.Coordinates{
		"half_pixel": conv.HalfPixel, "pytorch_half_pixel": conv.PyTorchHalfPixel, "half_pixel_symmetric": conv.SymmetricHalfPixel,
		"align_corners": conv.AlignCorners, "asymmetric": conv.Asymmetric,
	}[r.coordinates]
	ok = ok && t.Wide() == tensor.Float32 && len(stretches) <= 2 && r.mode != "cubic"
	for _, s := range stretches {
		isWhole := s.to%s.from == 0 && s.scale == float32(s.to/s.from) && s.to < 1<<22 && plan.Coordinates != conv.AlignCorners
		ok = ok && max(s.from, s.to) < 1<<24 && (r.mode == "linear" && (s.scale >= 1 || !r.antialias) || r.mode == "nearest" && isWhole)
		plan.Y, plan.X = plan.X, conv.Scaling{From: s.from, To: s.to, Scale: s.scale}
	}
	if r.mode == "nearest" {
		plan.Interpolation = map[string]conv.Interpolation{
			"round_prefer_floor": conv.NearestHalfDown, "round_prefer_ceil": conv.NearestHalfUp,
			"floor": conv.NearestFloor, "old": conv.NearestFloor, "ceil": conv.NearestCeil,
		}[r.rounding]
	}
	return plan, ok
}

// resizeByKernel takes the axes that keep their size for images if they lie before the others in memory, and otherwise for channels.
func resizeByKernel(c *engine.Call, x *tensor.Tensor, stretches []stretch, plan conv.Resizing) *tensor.Tensor {
	shape, order := slices.Clone(x.Shape), x.Order()
	var resized []int
	for _, s := range stretches {
		resized, shape[s.axis] = append(resized, s.axis), s.to
	}
	isResized := func(axis int) bool { return slices.Contains(resized, axis) }
	first := slices.IndexFunc(order, isResized)
	channels := slices.DeleteFunc(slices.Clone(order[first:]), isResized)
	order = slices.Concat(order[:first], resized, channels)
	y, rowAxis := c.NewInOrder(order, x.Type, shape...), x.Rank()-len(channels)
	dst, src := y.Transposed(order...).AsRows(rowAxis), c.Rows(x.Transposed(order...), rowAxis)
	c.Run(func() { conv.Resize(c.Pool, tensor.Matrix[float32](dst), tensor.Matrix[float32](src), plan) })
	return y
}

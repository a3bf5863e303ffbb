package norm

import (
	"math"
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/ops/elementwise"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
	"github.com/hilo/hilo/nn"
)

// inGroups normalizes groups of channels in each image of x, whose axes are [images, channels, ...]. The result may take
// x's memory. On float32 it is channels-last, as convolutions have it, and any other x is transposed to that.
func (m normalizer) inGroups(c *engine.Call, x *tensor.Tensor, groups int) *tensor.Tensor {
	if x.Len() == 0 {
		return x
	}
	images := x.Shape[0]
	if x.Type == tensor.Float64 {
		grouped := c.Reshaped(x, images, groups, x.Len()/images/groups)
		y := normalizer{eps: m.eps, centered: true}.along(c, grouped, []int{2})
		return m.finishInPlace(c, c.Reshaped(y, x.Shape...))
	}
	last := x.Moved(1, -1)
	y := c.New(x.Type, last.Shape...)
	dst, src := y.AsRows(x.Rank()-1), last.AsRows(x.Rank()-1)
	if src == nil {
		c.Copy(y, last)
		src = dst
	}
	// To the kernel, an Eps of 0 means its default.
	o := nn.GroupNormOptions{Images: images, Eps: max(m.eps, math.SmallestNonzeroFloat32)}
	gain := takeVector(c, &m.gain, x.Shape, []int{1})
	var bias *tensor.Tensor
	if m.gain == nil {
		bias = takeVector(c, &m.bias, x.Shape, []int{1})
	}
	if a := m.activation; m.gain == nil && m.bias == nil {
		o.Activation, o.Slope, o.Offset, o.Min, o.Max = a.Activation, a.Slope, a.Offset, a.Min, a.Max
		m.activation = nn.LinearOptions{}
	}
	c.Run(func() {
		o := o
		o.Gain, o.Bias = dataOf(gain), dataOf(bias)
		nn.GroupNorm(c.Pool, tensor.Matrix[float32](dst), tensor.Matrix[float32](src), groups, o)
	})
	result := y.Moved(-1, 1)
	c.Overwrite(result, x)
	return m.finishInPlace(c, result)
}

// channelsOf fails unless x has images and channels.
func channelsOf(x *tensor.Tensor) int {
	if x.Rank() < 2 {
		tensor.Fail("the input %v has no axis of channels", x)
	}
	return x.Shape[1]
}

// perChannel returns a vector with a value for each of x's channels, as a view that broadcasts against x.
func perChannel(c *engine.Call, input int, x *tensor.Tensor) *tensor.Tensor {
	return alongChannels(parameter(c, input, x.Type), x)
}

func alongChannels(vector, x *tensor.Tensor) *tensor.Tensor {
	if vector.Rank() != 1 || vector.Len() != channelsOf(x) {
		tensor.Fail("%v is not a value for each of the %d channels", vector, channelsOf(x))
	}
	shape := slices.Repeat([]int{1}, x.Rank()-1)
	shape[0] = vector.Len()
	return vector.Reshaped(shape...)
}

func groupCount(n *engine.Node, attribute string) int {
	n.Require(attribute)
	groups := n.Int(attribute, 1)
	if groups < 1 {
		n.Refuse("with %d groups", groups)
	}
	return groups
}

func checkGroups(x *tensor.Tensor, groups int) {
	if channelsOf(x)%groups != 0 {
		tensor.Fail("%d groups don't divide the %d channels", groups, channelsOf(x))
	}
}

func instanceNormalization(n *engine.Node) engine.Plan {
	n.Accept(tensor.Floats, 0)
	n.Same()
	n.Widen()
	eps := epsilon(n, 1e-5)
	return func(c *engine.Call) {
		x := c.Strided(0)
		m := normalizer{eps: eps, gain: perChannel(c, 1, x), bias: perChannel(c, 2, x)}
		c.Set(0, m.inGroups(c, x, channelsOf(x)))
	}
}

func groupNormalization(n *engine.Node) engine.Plan {
	n.Accept(tensor.Floats, 0)
	n.Same()
	n.Widen()
	groups, eps, isOld := groupCount(n, "num_groups"), epsilon(n, 1e-5), n.Version() < 21
	if !isOld {
		stashType(n)
	}
	return func(c *engine.Call) {
		x := c.Strided(0)
		checkGroups(x, groups)
		vector := func(input int) *tensor.Tensor {
			t := c.Strided(input)
			if isOld && t.Len() == groups { // It had a value for each group.
				t = c.Reshaped(c.Reshaped(t, groups, 1).Expanded(groups, x.Shape[1]/groups), x.Shape[1])
			}
			return alongChannels(t, x)
		}
		c.Set(0, normalizer{eps: eps, gain: vector(1), bias: vector(2)}.inGroups(c, x, groups))
	}
}

func microsoftGroupNorm(n *engine.Node) engine.Plan {
	n.Accept(tensor.Floats, 0, 1, 2)
	n.Same(0, 3, 4)
	n.Widen()
	n.Require("activation")
	groups, isChannelsLast, common := groupCount(n, "groups"), n.Bool("channels_last", true), normalizer{eps: epsilon(n, 1e-5)}
	switch activation := n.Int("activation", 0); activation {
	case 0:
	case 1:
		common.activation.Activation = nn.WithSiLU
	default:
		n.Refuse("with the activation %d", activation)
	}
	channelAxis := 1
	if isChannelsLast {
		channelAxis = -1
	}
	return func(c *engine.Call) {
		x, m := c.Strided(0).Moved(channelAxis, 1), common
		checkGroups(x, groups)
		if skip := c.Strided(3); skip != nil {
			x = withSkip(c, x, skip.Moved(channelAxis, 1))
			c.Set(1, x.Moved(1, channelAxis))
		}
		m.gain, m.bias = perChannel(c, 1, x), perChannel(c, 2, x)
		c.Set(0, m.inGroups(c, x, groups).Moved(1, channelAxis))
	}
}

// withSkip adds SkipGroupNorm's skip, which may have only images and channels, and its bias.
func withSkip(c *engine.Call, x, skip *tensor.Tensor) *tensor.Tensor {
	if skip.Rank() == 2 {
		skip = skip.Reshaped(slices.Concat(skip.Shape, slices.Repeat([]int{1}, x.Rank()-2))...)
	}
	sum := elementwise.Of(x).Add(elementwise.Of(skip.Expanded(x.Shape...)))
	if c.Has(4) {
		sum = sum.Add(elementwise.Of(perChannel(c, 4, x)))
	}
	return sum.Compute(c)
}

// fusedGroupNorm is an instance norm of x reshaped to [images, groups, the rest], which is then reshaped back.
func fusedGroupNorm(n *engine.Node) engine.Plan {
	t, groups := n.Widen(), groupCount(n, "groups")
	common := normalizer{eps: epsilon(n, 0), activation: fusedActivation(n)}
	return func(c *engine.Call) {
		shape := c.Shape(0)
		if len(shape) < 2 || tensor.Count(shape...) == 0 || shape[1]%groups != 0 {
			c.Fallback()
			return
		}
		grouped := []int{shape[0], groups, tensor.Count(shape[1:]...) / groups}
		if !reshapes(c.Ints(1), shape, grouped) || !reshapes(c.Ints(2), grouped, shape) {
			c.Fallback()
			return
		}
		m := common
		m.gain, m.bias = parameter(c, 3, t), parameter(c, 4, t)
		c.Set(0, m.inGroups(c, c.Strided(0), groups))
	}
}

// reshapes reports whether Reshape's sizes turn one shape into another, which has as many elements.
func reshapes(sizes, from, to []int) bool {
	if len(sizes) != len(to) {
		return false
	}
	for axis, size := range sizes {
		isKept := size == 0 && axis < len(from) && from[axis] == to[axis]
		isInferred := size == -1 && slices.Index(sizes, -1) == axis
		if size != to[axis] && !isKept && !isInferred {
			return false
		}
	}
	return true
}

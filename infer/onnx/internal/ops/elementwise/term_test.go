package elementwise

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/onnxtest"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
	"github.com/hilo/hilo/nn"
)

// runnerOf returns a graph of one node, which has that Plan and an output of the first input's type.
func runnerOf(t testing.TB, plan engine.Plan, inputs ...*tensor.Tensor) *engine.Runner {
	b, arguments := graph.Builder{Version: 1}, []any{}
	for i, x := range inputs {
		arguments = append(arguments, b.Input(fmt.Sprint("x", i), x.Type))
	}
	toy := engine.Operator{Name: "Toy", Signature: "x... -> y", Build: func(*engine.Node) engine.Plan { return plan }}
	return onnxtest.Compile(t, []engine.Operator{toy}, nil, b.Finish(b.Op("Toy", arguments...)))
}

func planned(t testing.TB, plan engine.Plan, inputs ...*tensor.Tensor) *tensor.Tensor {
	return onnxtest.Run(t, runnerOf(t, plan, inputs...), inputs...)[0]
}

// randomOperand broadcasts to the shape, in any order of axes and perhaps with gaps.
func randomOperand(random *rand.Rand, t tensor.Type, shape []int) *tensor.Tensor {
	shape = slices.Clone(shape[random.IntN(len(shape)+1)*random.IntN(2):])
	for axis := range shape {
		if random.IntN(4) == 0 {
			shape[axis] = 1
		}
	}
	order := tensor.Axes(len(shape))
	if random.IntN(3) == 0 {
		order = random.Perm(len(shape))
	}
	stored := tensor.Describe(nil, t, shape...).Transposed(order...).Shape
	if len(shape) == 0 || random.IntN(3) > 0 {
		return onnxtest.Random(random, t, stored...).Transposed(tensor.Inverse(order)...)
	}
	axis, step := random.IntN(len(shape)), 1+random.IntN(2)
	size := stored[axis]
	stored[axis] = 2*size + 1
	return onnxtest.Random(random, t, stored...).Sliced(axis, 1, size, step).Transposed(tensor.Inverse(order)...)
}

func randomShape(random *rand.Rand) []int {
	for {
		shape := make([]int, 1+random.IntN(4))
		for axis := range shape {
			shape[axis] = []int{1, 2, 3, 7, 33, 64, 200, 700, 1500}[random.IntN(9)]
		}
		if tensor.Count(shape...) < 70000 {
			return shape
		}
	}
}

func TestFormulasInAnyBroadcastAndLayout(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for trial := range 300 {
		shape, x := randomShape(random), make([]*tensor.Tensor, 3)
		for i := range x {
			x[i] = randomOperand(random, tensor.Float32, shape)
		}
		got := planned(t, func(c *engine.Call) {
			a, b, d := Of(c.Strided(0)), Of(c.Strided(1)), Of(c.Strided(2))
			if trial%2 == 0 {
				c.Set(0, Binary(c, Mul, nil, Binary(c, Sub, nil, c.Strided(0), c.Strided(1)), c.Strided(2)))
				return
			}
			difference := a.Sub(b)
			c.Set(0, difference.Less(d).Where(difference.Mul(d), d.Abs().Div(a)).Compute(c))
		}, x...)

		want := tensor.Zeros(tensor.Float32, tensor.Broadcast(x[0].Shape, x[1].Shape, x[2].Shape)...)
		full := func(i int) []float32 { return tensor.Data[float32](x[i].Expanded(want.Shape...).Clone()) }
		a, b, d, results := full(0), full(1), full(2), tensor.Data[float32](want)
		for i := range results {
			results[i] = (a[i] - b[i]) * d[i]
			if trial%2 == 1 && a[i]-b[i] >= d[i] {
				results[i] = max(d[i], -d[i]) / a[i]
			}
		}
		onnxtest.Same(t, fmt.Sprint(x, x[0].Strides, x[1].Strides, x[2].Strides), []*tensor.Tensor{got}, []*tensor.Tensor{want})
	}
}

func TestResultsFollowTheLargerInputAndPreferChannelsLast(t *testing.T) {
	first := tensor.Zeros(tensor.Float32, 2, 8, 5, 5)
	last := tensor.Zeros(tensor.Float32, 2, 5, 5, 8).Moved(-1, 1)
	for _, c := range []struct{ a, b, want *tensor.Tensor }{
		{tensor.Zeros(tensor.Float32, 8, 1, 1), last, last},
		{first, last, last},
		{last.Sliced(0, 0, 1, 1), first, first},
	} {
		planned(t, func(call *engine.Call) {
			sum := Binary(call, Add, nil, call.Strided(0), call.Strided(1))
			if !sum.SameLayout(c.want) {
				t.Errorf("%v by %v and %v by %v give the strides %v", c.a, c.a.Strides, c.b, c.b.Strides, sum.Strides)
			}
			call.Set(0, sum)
		}, c.a, c.b)
	}
}

func TestIntoPartOfATensorAndInPlace(t *testing.T) {
	got := planned(t, func(c *engine.Call) {
		y := c.Out(0, tensor.Int32, 2, 3)
		c.Clear(y)
		Binary(c, Add, y.Sliced(1, 1, 2, 1), c.Strided(0), c.Strided(0))
		Binary(c, Sub, y, y, tensor.Scalar[int32](1))
	}, tensor.Vector[int32](1, 2))
	onnxtest.Near(t, got, tensor.Of([]int32{-1, 1, 3, -1, 1, 3}, 2, 3), 0)
}

func TestActivationsHaveTheBitsOfTheKernels(t *testing.T) {
	x := tensor.Vector[float32](-7, -2.5, -0.3, 0, 0.4, 2.9, 6.5)
	for activation := nn.NoActivation; activation <= nn.WithClamp; activation++ {
		for _, slope := range []float32{0, 0.3} {
			o, want := nn.LinearOptions{Activation: activation, Slope: slope, Min: -1, Max: 2}, x.Clone()
			m := hilo.Matrix[float32]{Rows: 1, Cols: x.Len(), Data: tensor.Data[float32](want)}
			nn.ScaleShift(nil, m, m, nn.ScaleShiftOptions{Activation: activation, Slope: slope, Min: -1, Max: 2})
			plan := func(c *engine.Call) { c.Set(0, Activate(c, nil, c.Strided(0), o)) }
			onnxtest.Near(t, planned(t, plan, x), want, 0)
			wide := tensor.Vector(want.Floats()...)
			onnxtest.Near(t, planned(t, plan, tensor.Vector(x.Floats()...)), wide, 1e-6)
		}
	}
}

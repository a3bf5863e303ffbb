package quantized

import (
	"fmt"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
	"github.com/hilo/hilo/nn"
)

// bnbTables are the values of bitsandbytes' codes, in the order of quant_type: FP4 and NF4.
var bnbTables = [2][16]float32{
	{0, 1.0 / 192, 2.0 / 3, 1, 1.0 / 3, 0.5, 1.0 / 6, 0.25, 0, -1.0 / 192, -2.0 / 3, -1, -1.0 / 3, -0.5, -1.0 / 6, -0.25},
	{
		-1, -0.6961928, -0.52507305, -0.3949175, -0.28444138, -0.18477343, -0.091050036, 0,
		0.0795803, 0.1609302, 0.2461123, 0.33791524, 0.44070983, 0.562617, 0.72295684, 1,
	},
}

// matMulBnb4 has blocks that run on from one row to the next. It cuts them into shorter ones, of which a row has a whole number.
func matMulBnb4(n *engine.Node) engine.Plan {
	n.Accept(scaleTypes, 0)
	n.Accept(tensor.Set{tensor.Uint8}, 1)
	n.Same(0, 2)
	n.Ignore("training_mode")
	n.Widen()
	b := readBlocked(n, 4, 0)
	b.readSizes(n)
	kind, stored := n.Int("quant_type", 1), b.block
	if kind < 0 || kind >= len(bnbTables) || b.in%2 != 0 || !n.Bool("transB", true) {
		tensor.Fail("quant_type is %d, K is odd, or transB is off", kind)
	}
	b.block = min(stored, b.in&-b.in)
	check := func(codes, scales *tensor.Tensor) {
		if codes.Len() != b.out*b.in/2 || scales.Len() != blocksIn(b.out*b.in, stored) {
			tensor.Fail("the codes %v and scales %v don't suit %d x %d in blocks of %d", codes, scales, b.out, b.in, stored)
		}
	}
	cut := func(codes, scales *tensor.Tensor) *strips {
		repeated, given := make([]float32, b.out*b.blocks()), tensor.Data[float32](scales)
		for i := range repeated {
			repeated[i] = given[i*b.block/stored]
		}
		s := b.inStrips(blockedData{codes: codes, scales: tensor.Vector(repeated...)})
		s.table = &bnbTables[kind]
		return s
	}
	packed := engine.Pack(n, fmt.Sprint(b, kind, stored), func(_ *nn.Pool, t []*tensor.Tensor) *strips {
		check(t[0], t[1])
		return cut(t[0], tensor.Widened(t[1]))
	}, 1, 2)

	return func(c *engine.Call) {
		weights := packed
		if weights == nil {
			codes, scales := c.In(1), c.In(2)
			check(codes, scales)
			weights = new(*strips)
			c.Run(func() { *weights = cut(codes, scales) })
		}
		c.Set(0, b.timesStrips(c, c.Strided(0), weights))
	}
}

package elementwise

import (
	"math/rand/v2"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

func dropout(n *engine.Node) engine.Plan {
	n.Accept(tensor.Floats, 0, 1)
	n.Accept(tensor.Bools, 2)
	maskType := tensor.Bool
	if n.Version() < 10 {
		maskType = n.Type(0)
	}
	n.Result(maskType, 1)
	if n.Version() < 12 {
		n.Ignore("ratio")
	}
	if n.Has(2) {
		n.Random()
	}
	isSeeded, seed := n.HasAttribute("seed"), uint32(engine.Attribute(n, "seed", int64(0)))
	return func(c *engine.Call) {
		x, ratio := c.Strided(0), 0.0
		if c.Int(2, 0) != 0 {
			ratio = c.Float(1, 0.5)
		}
		if !(ratio >= 0 && ratio < 1) {
			tensor.Fail("the ratio %v is not from 0 up to 1", ratio)
		}
		if ratio == 0 {
			c.Set(0, x)
			if c.Wants(1) {
				c.Set(1, Cast(c, tensor.Scalar(true), maskType).Expanded(x.Shape...))
			}
			return
		}
		mask := c.Out(1, tensor.Bool, x.Shape...)
		c.Run(func() {
			if isSeeded {
				drawMask(c, tensor.Data[bool](mask), ratio, seed)
			} else {
				drawMask(c, tensor.Data[bool](mask), ratio, rand.Uint32())
			}
		})
		data := Of(x).widened()
		c.Set(0, data.Mul(Of(mask).Cast(data.Type)).times(1/(1-ratio)).Compute(c))
	}
}

// drawMask gives the mask that ONNX's reference does for that seed, which is from numpy's RandomState.
func drawMask(c *engine.Call, mask []bool, ratio float64, seed uint32) {
	var t twister
	t.seed(seed)
	for i := range mask {
		if i%(1<<16) == 0 {
			c.CheckContext()
		}
		high, low := int64(t.next()>>5), int64(t.next()>>6)
		mask[i] = float64(high<<26|low)*0x1p-53 >= ratio
	}
}

// A twister is Matsumoto and Nishimura's generator, MT19937.
type twister struct {
	state [624]uint32
	at    int
}

func (t *twister) seed(word uint32) {
	for i := range t.state {
		t.state[i] = word
		word = 1812433253*(word^word>>30) + uint32(i+1)
	}
}

func (t *twister) next() uint32 {
	const size, middle, topBit = len(t.state), 397, 1 << 31
	following := (t.at + 1) % size
	joined := t.state[t.at]&topBit | t.state[following]&^topBit
	y := t.state[(t.at+middle)%size] ^ joined>>1 ^ (joined&1)*0x9908b0df
	t.state[t.at], t.at = y, following
	y ^= y >> 11
	y ^= y << 7 & 0x9d2c5680
	y ^= y << 15 & 0xefc60000
	return y ^ y>>18
}

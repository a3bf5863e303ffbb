package signal

import (
	"math"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/exact"
	"github.com/hilo/hilo/infer/onnx/internal/ops/elementwise"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

func outputType(n *engine.Node) tensor.Type {
	t := n.ElementType("output_datatype", tensor.Float32)
	if t == tensor.Bool {
		n.Refuse("with an output of type %v", t)
	}
	n.Result(t, 0)
	return t
}

func hannWindow(n *engine.Node) engine.Plan     { return cosineWindow(n, 0.5, 0.5, 0) }
func blackmanWindow(n *engine.Node) engine.Plan { return cosineWindow(n, 0.42, 0.5, 0.08) }

func hammingWindow(n *engine.Node) engine.Plan {
	if n.Version() < 29 {
		return cosineWindow(n, 25.0/46, 21.0/46, 0)
	}
	return cosineWindow(n, float64(n.Float("alpha", 0.54)), float64(n.Float("beta", 0.46)), 0)
}

// cosineWindow is a0 - a1 cos(w) + a2 cos(2w), as w goes through one turn.
func cosineWindow(n *engine.Node, a0, a1, a2 float64) engine.Plan {
	n.Accept(tensor.Indices, 0)
	t, isPeriodic := outputType(n), n.Bool("periodic", true)
	return func(c *engine.Call) {
		window := c.New(tensor.Float64, c.Int(0, 0))
		period := window.Len()
		if !isPeriodic {
			period--
		}
		c.For(window.Len(), 100, func(lo, hi int) {
			values := tensor.Data[float64](window)
			if period == 0 { // The formula has 0 / 0, and ONNX Runtime follows it.
				values[0] = math.NaN()
				return
			}
			for i := lo; i < hi; i++ {
				_, once := exact.SinCosOfTurn(i, period)
				_, twice := exact.SinCosOfTurn(2*i, period)
				values[i] = a0 - float64(a1*once) + float64(a2*twice)
			}
		})
		c.Set(0, elementwise.Cast(c, window, t))
	}
}

func melWeightMatrix(n *engine.Node) engine.Plan {
	n.Accept(tensor.Indices, 0, 1, 2)
	n.Accept(tensor.Floats, 3, 4)
	t := outputType(n)
	return func(c *engine.Call) {
		bands, length, rate := c.Int(0, 0), c.Int(1, 0), c.Int(2, 0)
		lowest, highest := c.Float(3, 0), c.Float(4, 0)
		if length < 1 || rate < 1 {
			tensor.Fail("the dft_length %d and the sample_rate %d must be positive", length, rate)
		}
		bins := length/2 + 1
		weights := c.New(tensor.Float64, bins, bands)
		binOf := func(hertz float64) float64 { return math.Floor((float64(length) + 1) * hertz / float64(rate)) }
		if !(lowest >= 0 && lowest <= highest && binOf(highest) < float64(bins)) {
			tensor.Fail("%v to %v Hz is not a range within the spectrum at a sample_rate of %d", lowest, highest, rate)
		}
		// The triangles' corners are evenly spaced in mels, which are in proportion to log(1 + hertz/700).
		first := exact.Log1p(lowest / 700)
		step := (exact.Log1p(highest/700) - first) / float64(bands+2)
		corner := func(i int) int { return min(int(binOf(700*exact.Expm1(first+float64(float64(i)*step)))), bins-1) }
		c.Clear(weights)
		c.For(bands, 100+bins/max(bands, 1), func(lo, hi int) {
			values := tensor.Data[float64](weights)
			for band := lo; band < hi; band++ {
				left, peak, right := corner(band), corner(band+1), corner(band+2)
				for bin := left; bin < peak; bin++ {
					values[bin*bands+band] = float64(bin-left) / float64(peak-left)
				}
				values[peak*bands+band] = 1
				for bin := peak + 1; bin < right; bin++ {
					values[bin*bands+band] = float64(right-bin) / float64(right-peak)
				}
			}
		})
		c.Set(0, elementwise.Cast(c, weights, t))
	}
}

package main

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/x448/float16"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/ann"
	"github.com/hilo/hilo/half"
	"github.com/hilo/hilo/linalg"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/quant"
	"github.com/hilo/hilo/vmath"
)

// kernel is a call into hilo, and the loop that one would write without it.
type kernel struct {
	name        string
	hilo, plain func(*data)
}

func kernels() []kernel {
	return []kernel{
		{"Max", func(d *data) { hilo.Max(d.out, d.a, d.b) }, func(d *data) {
			for i, v := range d.a {
				d.out[i] = max(v, d.b[i])
			}
		}},
		{"Clamp", func(d *data) { hilo.Clamp(d.out, d.a, -1, 1) }, func(d *data) {
			for i, v := range d.a {
				d.out[i] = min(max(v, -1), 1)
			}
		}},
		{"ReduceFMax", func(d *data) { d.out[0] = hilo.ReduceFMax(d.a) }, func(d *data) { d.out[0] = largest(d.a) }},
		{"ReduceMax", func(d *data) { d.out[0] = hilo.ReduceMax(d.a) }, func(d *data) { d.out[0] = slices.Max(d.a) }},
		{"ReduceFMax, Float16", func(d *data) { d.out[0] = hilo.ReduceFMax(d.f16).Float32() }, func(d *data) {
			best := d.f16[0]
			for _, h := range d.f16 {
				best = half.FMax(best, h)
			}
			d.out[0] = best.Float32()
		}},
		{"ArgFMax", func(d *data) { d.index = hilo.ArgFMax(d.a) }, func(d *data) { d.index = argMax(d.a) }},
		{"RowFMax, rows of 64", func(d *data) { m := matrix(d.a, 64); hilo.RowFMax(d.out[:m.Rows], m) }, func(d *data) {
			for i := range len(d.a) / 64 {
				d.out[i] = largest(d.a[64*i:][:64])
			}
		}},
		{"Convert to Float16", func(d *data) { hilo.Convert(d.f16, d.b) }, func(d *data) {
			for i, v := range d.b {
				d.f16[i] = float16.Fromfloat32(v)
			}
		}},
		{"Convert from Float16", func(d *data) { hilo.Convert(d.out, d.f16) }, func(d *data) {
			for i, h := range d.f16 {
				d.out[i] = h.Float32()
			}
		}},
		{"Convert to BFloat16", func(d *data) { hilo.Convert(d.bf16, d.a) }, func(d *data) {
			for i, v := range d.a {
				d.bf16[i] = half.FromFloat32[hilo.BFloat16](v)
			}
		}},
		{"ConvertSat to E4M3", func(d *data) { hilo.ConvertSat(d.fp8, d.a) }, func(d *data) {
			for i, v := range d.a {
				d.fp8[i] = half.FromFloat32Sat[hilo.E4M3](v)
			}
		}},
		{"vmath.Add", func(d *data) { vmath.Add(d.out, d.a, d.b) }, func(d *data) {
			for i, v := range d.a {
				d.out[i] = v + d.b[i]
			}
		}},
		{"vmath.Exp", func(d *data) { vmath.Exp(d.out, d.a) }, func(d *data) { each(d.out, d.a, math.Exp) }},
		{"vmath.Log", func(d *data) { vmath.Log(d.out, d.positive) }, func(d *data) { each(d.out, d.positive, math.Log) }},
		{"vmath.Sin", func(d *data) { vmath.Sin(d.out, d.a) }, func(d *data) { each(d.out, d.a, math.Sin) }},
		{"vmath.Tanh", func(d *data) { vmath.Tanh(d.out, d.a) }, func(d *data) { each(d.out, d.a, math.Tanh) }},
		{"nn.Dot", func(d *data) { d.out[0] = nn.Dot(d.a, d.b) }, func(d *data) { d.out[0] = dot(d.a, d.b) }},
		{"nn.Cosine", func(d *data) { d.out[0] = nn.Cosine(d.a, d.b) }, func(d *data) {
			d.out[0] = dot(d.a, d.b) / float32(math.Sqrt(float64(dot(d.a, d.a)*dot(d.b, d.b))))
		}},
		{"nn.Softmax", func(d *data) { nn.Softmax(d.out, d.a) }, func(d *data) {
			center, total := float64(largest(d.a)), 0.0
			each(d.out, d.a, func(x float64) float64 { x = math.Exp(x - center); total += x; return x })
			each(d.out, d.out, func(x float64) float64 { return x / total })
		}},
		{"nn.GELU", func(d *data) { nn.GELU(d.out, d.a) }, func(d *data) {
			each(d.out, d.a, func(x float64) float64 { return x / 2 * (1 + math.Erf(x/math.Sqrt2)) })
		}},
		{"nn.MatMulT, 64 x 64", func(d *data) {
			a := matrix(d.a, 64)
			nn.MatMulT(nil, hilo.Matrix[float32]{Rows: a.Rows, Cols: a.Rows, Data: d.out}, a, matrix(d.b, 64))
		}, func(d *data) {
			for i := range d.out {
				d.out[i] = dot(d.a[i/64*64:][:64], d.b[i%64*64:])
			}
		}},
		{"quant.Quantize, Q8_0", func(d *data) { d.quantize(d.bytes, quant.Q8_0) }, func(d *data) {
			for i := 0; i < len(d.b); i += 32 {
				var top float32
				for _, v := range d.b[i:][:32] {
					top = max(top, v, -v)
				}
				out := binary.LittleEndian.AppendUint16(d.bytes[i/32*34:][:0], float16.Fromfloat32(top/127).Bits())
				for _, v := range d.b[i:][:32] {
					out = append(out, byte(int8(math.Round(float64(v*127/top)))))
				}
			}
		}},
		{"quant.Dequantize, Q4_0", func(d *data) { quant.Dequantize(d.out[:d.whole], d.q4, quant.Q4_0) }, func(d *data) { dequantize(d.out, d.q4) }},
		{"nn.Linear, Q4_0, 64 x 64", func(d *data) {
			out, in := d.packed.Dims()
			nn.Linear(nil, hilo.Matrix[float32]{Rows: out, Cols: out, Data: d.out}, hilo.Matrix[float32]{Rows: out, Cols: in, Data: d.a}, d.packed, nn.LinearOptions{})
		}, func(d *data) {
			var weights [size]float32
			dequantize(weights[:], d.q4)
			for i := range d.out {
				d.out[i] = dot(d.a[i/64*64:][:64], weights[i%64*64:])
			}
		}},
		{"ann.Dot, int8", func(d *data) { d.index = int(ann.Dot(hilo.View[int8](d.a), hilo.View[int8](d.b))) }, func(d *data) {
			sum, b := 0, hilo.View[int8](d.b)
			for i, v := range hilo.View[int8](d.a) {
				sum += int(v) * int(b[i])
			}
			d.index = sum
		}},
		{"ann.Hamming", func(d *data) { d.index = ann.Hamming(hilo.View[uint64](d.x), hilo.View[uint64](d.y)) }, func(d *data) {
			sum, y := 0, hilo.View[uint64](d.y)
			for i, word := range hilo.View[uint64](d.x) {
				sum += bits.OnesCount64(word ^ y[i])
			}
			d.index = sum
		}},
		{"linalg.Dot, float64", func(d *data) { d.total = linalg.Dot(d.x, d.y) }, func(d *data) { d.total = dot(d.x, d.y) }},
	}
}

// dequantize reads Q4_0.
func dequantize(dst []float32, src []byte) {
	for ; len(src) > 0; dst, src = dst[32:], src[18:] {
		scale := float16.Frombits(binary.LittleEndian.Uint16(src)).Float32()
		for i, pair := range src[2:18] {
			dst[i], dst[i+16] = scale*float32(int(pair&15)-8), scale*float32(int(pair>>4)-8)
		}
	}
}

func each(dst, x []float32, f func(float64) float64) {
	for i, v := range x {
		dst[i] = float32(f(float64(v)))
	}
}

func largest(x []float32) float32 {
	best := x[0]
	for _, v := range x {
		if v > best {
			best = v
		}
	}
	return best
}

func argMax(x []float32) (index int) {
	best := x[0]
	for i, v := range x {
		if v > best {
			index, best = i, v
		}
	}
	return index
}

func dot[T float32 | float64](a, b []T) (sum T) {
	for i, v := range a {
		sum += v * b[i]
	}
	return sum
}

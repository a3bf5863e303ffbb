package main

import (
	"fmt"
	"math"
	"time"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/exact"
	"github.com/hilo/hilo/internal/tier"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/vmath"
)

func init() { register(family{21, "scalar", "The scalar tier", scalarWorks}) }

// The scalar tier may take this many times as long as a plain loop, which doesn't have the other tiers' bits.
// On amd64 it gets the CPU's fused multiply-add only if it is built with GOAMD64=v3.
const scalarLimit = 1.2

func scalarWorks(add addWork) {
	for _, n := range []int{384, elements} {
		add(fmt.Sprint("Dot ", n), func(b *bench) { scalarDot(b, n) })
	}
	for _, rows := range []int{1, 32} {
		add(fmt.Sprint("Linear ", rows, " x 576 x 384"), func(b *bench) { scalarLinear[float32](b, rows) })
		add(fmt.Sprint("Linear ", rows, " x 576 x 384, BFloat16"), func(b *bench) { scalarLinear[hilo.BFloat16](b, rows) })
	}
	add("Exp", func(b *bench) { scalarFunction(b, vmath.Exp, plainExp) })
	add("SiLU", func(b *bench) { scalarFunction(b, nn.SiLU, plainSiLU) })
	add("GELU", func(b *bench) { scalarFunction(b, nn.GELU, plainGELU) })
}

// hiloOnScalarTier is bench.hilo, with the tier changed once for a whole sample.
func (b *bench) hiloOnScalarTier(call func()) {
	b.subject = b.newTimer(func(calls int) (elapsed time.Duration, err error) {
		tier.With(tier.Scalar, func() { elapsed, err = inProcess(call)(calls) })
		return elapsed, err
	})
	if !exact.Fuses() {
		b.remark = func() string { return "emulated fma" }
	}
}

func scalarDot(b *bench, n int) {
	x, y := input[float32](b, "x", n), input[float32](b, "y", n)
	b.hiloOnScalarTier(func() { sinkFloat = nn.Dot(x, y) })
	b.against(1/scalarLimit, b.goPeer("plain Go", func() { sinkFloat = plainDot(x, y) }))
	if !exact.Fuses() {
		b.against(noTarget, b.ourselves("bare emulation", func() { sinkFloat = bareWideDot(x, y) }))
	}
}

// bareWideDot is the limit of an emulation: each term's four conversions, with no test for a second rounding that goes wrong.
func bareWideDot(x, y []float32) float32 {
	var s0, s1, s2, s3, s4, s5, s6, s7 float32
	for i := 0; i < len(x); i += 8 {
		a, b := (*[8]float32)(x[i:i+8]), (*[8]float32)(y[i:i+8])
		s0 = float32(float64(a[0])*float64(b[0]) + float64(s0))
		s1 = float32(float64(a[1])*float64(b[1]) + float64(s1))
		s2 = float32(float64(a[2])*float64(b[2]) + float64(s2))
		s3 = float32(float64(a[3])*float64(b[3]) + float64(s3))
		s4 = float32(float64(a[4])*float64(b[4]) + float64(s4))
		s5 = float32(float64(a[5])*float64(b[5]) + float64(s5))
		s6 = float32(float64(a[6])*float64(b[6]) + float64(s6))
		s7 = float32(float64(a[7])*float64(b[7]) + float64(s7))
	}
	return s0 + s1 + s2 + s3 + s4 + s5 + s6 + s7
}

// scalarLinear's plain loop has its weights in float32, whatever hilo's are.
func scalarLinear[W nn.Weight](b *bench, rows int) {
	const in, out = 576, 384
	dst, x := zeros[float32](b, "dst", rows, out), input[float32](b, "x", rows, in)
	w, wide := input[W](b, "w", out, in), zeros[float32](b, "wide", out, in)
	hilo.Convert(wide, w)
	packed := nn.Pack(matrix(w, in))
	b.hiloOnScalarTier(func() { nn.Linear(nil, matrix(dst, out), matrix(x, in), packed, nn.LinearOptions{}) })
	target := 1 / scalarLimit
	if typeName[W]() != "float32" {
		target = noTarget
	}
	b.against(target, b.goPeer("plain Go", func() {
		for i := range rows {
			for j := range out {
				dst[i*out+j] = plainDot(x[i*in:][:in], wide[j*in:][:in])
			}
		}
	}))
}

func scalarFunction(b *bench, ours, plain func(dst, x []float32)) {
	dst, x := zeros[float32](b, "dst", elements), uniform[float32](b, "x", -6, 6, elements)
	b.hiloOnScalarTier(func() { ours(dst, x) })
	b.against(1/scalarLimit, b.goPeer("plain Go", func() { plain(dst, x) }))
}

func plainExp(dst, x []float32) {
	for i, v := range x {
		dst[i] = float32(math.Exp(float64(v)))
	}
}

func plainSiLU(dst, x []float32) {
	for i, v := range x {
		dst[i] = v / (1 + float32(math.Exp(float64(-v))))
	}
}

func plainGELU(dst, x []float32) {
	for i, v := range x {
		dst[i] = v / 2 * (1 + float32(math.Erf(float64(v)/math.Sqrt2)))
	}
}

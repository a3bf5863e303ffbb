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
		b.remark = func() string { return "this build emulates the fused multiply-add" }
	}
}

func scalarDot(b *bench, n int) {
	x, y := input[float32](b, "x", n), input[float32](b, "y", n)
	b.hiloOnScalarTier(func() { sinkFloat = nn.Dot(x, y) })
	plain := b.goPeer("plain Go", func() { sinkFloat = plainDot(x, y) })
	if exact.Fuses() {
		b.against(1/scalarLimit, plain)
		return
	}
	b.against(1./plainGoLimit, plain)
	if n == elements {
		b.against(1/scalarLimit, yardstick("bare float64", b.goPeer("", func() { sinkFloat = bareWideDot(x, y) })))
	}
}

// bareWideDot is the limit of an emulation: each term's four conversions, with no test for a second rounding that goes wrong.
func bareWideDot(x, y []float32) float32 {
	var sums [64]float32
	for i := 0; i < len(x); i += len(sums) {
		a, b := (*[64]float32)(x[i:]), (*[64]float32)(y[i:])
		for j := 3; j < len(sums); j += 4 {
			sums[j-3] = float32(float64(a[j-3])*float64(b[j-3]) + float64(sums[j-3]))
			sums[j-2] = float32(float64(a[j-2])*float64(b[j-2]) + float64(sums[j-2]))
			sums[j-1] = float32(float64(a[j-1])*float64(b[j-1]) + float64(sums[j-1]))
			sums[j] = float32(float64(a[j])*float64(b[j]) + float64(sums[j]))
		}
	}
	return sums[0]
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

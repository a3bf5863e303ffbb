package scalar

import (
	"math"

	"github.com/hilo/hilo/internal/exact"
	"github.com/hilo/hilo/internal/poly"
)

// These functions take the steps of asm/kernels/elementary.go, which explains
// them. A product that is not part of an fma is converted, so that no compiler fuses it.

func fma(a, b, c float32) float32 { return exact.FMA32(a, b, c) }

func abs(x float32) float32 { return math.Float32frombits(math.Float32bits(x) &^ (1 << 31)) }

func horner(x float32, coefficients []float32) float32 {
	sum := coefficients[len(coefficients)-1]
	for i := len(coefficients) - 2; i >= 0; i-- {
		sum = fma(sum, x, coefficients[i])
	}
	return sum
}

func flooredSquare(x float32) float32 { return fma(x, x, poly.SquareFloor) }

// withSignOf gives y the sign of x.
func withSignOf(x, y float32) float32 {
	return math.Float32frombits(math.Float32bits(abs(y)) | math.Float32bits(x)&(1<<31))
}

func twoTo(n int32) float32 { return math.Float32frombits(uint32(n+127) << 23) }

// scale returns x * 2^n, rounded once, for an x whose product with 2^(n/2) is normal.
func scale(x float32, n int32) float32 { return float32(float32(x*twoTo(n>>1)) * twoTo(n-n>>1)) }

// reducePower returns the n and r of [poly.Power].
func reducePower(p *poly.Power, x float32) (n int32, r float32) {
	whole := fma(x, p.Log2, poly.Rounder) - poly.Rounder
	r = fma(-whole, p.High, x)
	if p.Scale != 1 {
		return int32(whole), fma(r, p.Scale, whole*-p.Low)
	}
	return int32(whole), fma(-whole, p.Low, r)
}

func powerOfReduced(p *poly.Power, r float32) float32 {
	series := horner(r, p.Series)
	if p.Lead != 0 {
		series = fma(series, r, p.Lead)
	}
	return fma(series, r, 1)
}

func power(p *poly.Power, x float32) float32 {
	if x != x {
		return x
	}
	n, r := reducePower(p, min(max(x, -p.Limit), p.Limit))
	return scale(powerOfReduced(p, r), n)
}

func liftedExp(x, lowest float32, lift int32) float32 {
	if x != x {
		return x
	}
	n, r := reducePower(&poly.PowerE, max(x, lowest))
	return powerOfReduced(&poly.PowerE, r) * twoTo(n+lift)
}

// Log1p returns log(1 + x) for an x that isn't negative. It adds back what rounding the sum loses.
func Log1p(x float64) float32 {
	sum := float32(1 + x)
	return float32(float64(Log(sum)) + (x-(float64(sum)-1))/float64(sum))
}

func Exp(x float32) float32   { return power(&poly.PowerE, x) }
func Exp2(x float32) float32  { return power(&poly.Power2, x) }
func Exp10(x float32) float32 { return power(&poly.Power10, x) }

// normalize returns x or, if that is subnormal, x * 2^24, and the exponent used.
func normalize(x float32) (float32, float32) {
	if x < 0x1p-126 {
		return x * 0x1p24, 24
	}
	return x, 0
}

func logarithm(l *poly.Logarithm, x float32) float32 {
	if !(x > 0) || x > math.MaxFloat32 {
		return float32(math.Log(float64(x)))
	}
	x, shift := normalize(x)
	e, m := splitAt(x, poly.LogStartBits)
	return logOfParts(l, e-shift, m-1, 0)
}

func splitAt(x float32, startBits uint32) (e, m float32) {
	offset := int32(math.Float32bits(x) - startBits)
	return float32(offset >> 23), math.Float32frombits(uint32(offset&(1<<23-1)) + startBits)
}

func logOfParts(l *poly.Logarithm, e, f, correction float32) float32 {
	head := float32(e * l.High)
	sum := fma(f, l.Slope, head)
	lost := fma(e, l.Low, fma(f, l.Slope, head-sum)) + correction
	return sum + fma(horner(f, l.Series), f, lost)
}

func Log(x float32) float32   { return logarithm(&poly.LogE, x) }
func Log2(x float32) float32  { return logarithm(&poly.Log2, x) }
func Log10(x float32) float32 { return logarithm(&poly.Log10, x) }

func Rsqrt(x float32) float32 { return rsqrt(x, true) }

// RoughRsqrt is to BFloat16 as [RoughSine] is to both halves.
func RoughRsqrt(x float32) float32 { return rsqrt(x, false) }

func rsqrt(x float32, refine bool) float32 {
	if !(x > 0) || x > math.MaxFloat32 {
		return float32(1 / math.Sqrt(float64(x)))
	}
	x, shift := normalize(x)
	y := math.Float32frombits(poly.RsqrtSeed - math.Float32bits(x)>>1)
	e := fma(-(x * y), y, 1)
	y = fma(horner(e, poly.RsqrtSeries), y*e, y)
	if refine {
		root := float32(x * y)
		y = fma(y*0.5, fma(fma(-x, y, root), y, fma(-root, y, 1)), y)
	}
	return y * twoTo(int32(shift)/2)
}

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
	offset := int32(math.Float32bits(x) - poly.LogStartBits)
	e, f := float32(offset>>23)-shift, math.Float32frombits(uint32(offset&(1<<23-1))+poly.LogStartBits)-1
	head := float32(e * l.High)
	sum := fma(f, l.Slope, head)
	lost := fma(e, l.Low, fma(f, l.Slope, head-sum))
	return sum + fma(horner(f, l.Series), f, lost)
}

func Log(x float32) float32   { return logarithm(&poly.LogE, x) }
func Log2(x float32) float32  { return logarithm(&poly.Log2, x) }
func Log10(x float32) float32 { return logarithm(&poly.Log10, x) }

func Tanh(x float32) float32 {
	a := abs(x)
	var y float32
	if a >= poly.TanhSplit {
		n, r := reducePower(&poly.PowerE, 2*min(a, poly.TanhLimit))
		y = 1 - 2/fma(fma(horner(r, poly.Exp), r*r, r), twoTo(n), twoTo(n)+1)
	} else {
		z := a * a
		y = fma(horner(z, poly.Tanh), z*a, a)
	}
	return float32(math.Copysign(float64(y), float64(x)))
}

func Rsqrt(x float32) float32 {
	if !(x > 0) || x > math.MaxFloat32 {
		return float32(1 / math.Sqrt(float64(x)))
	}
	x, shift := normalize(x)
	y := math.Float32frombits(poly.RsqrtSeed - math.Float32bits(x)>>1)
	e := fma(-(x * y), y, 1)
	y = fma(horner(e, poly.RsqrtSeries), y*e, y)
	root := float32(x * y)
	e = fma(fma(-x, y, root), y, fma(-root, y, 1))
	return fma(y*0.5, e, y) * twoTo(int32(shift)/2)
}

func Sin(x float32) float32 { return sine(float64(x), 0) }
func Cos(x float32) float32 { return sine(float64(x), 0.5) }

// sine returns sin(x + phase*pi).
func sine(x, phase float64) float32 {
	var rounded, r float64
	if math.Abs(x) <= poly.HugeAngle {
		rounded = math.FMA(x, 1/math.Pi, poly.Rounder64)
		if phase != 0 {
			rounded = math.FMA(x, 1/math.Pi, phase) + poly.Rounder64
		}
		k := rounded - poly.Rounder64 - phase
		r = math.FMA(-k, poly.PiLow, math.FMA(-k, poly.PiHigh, x))
	} else {
		rounded, r = reduceHuge(x, phase)
	}
	r = math.Float64frombits(math.Float64bits(r) ^ math.Float64bits(rounded)<<63)
	z, series := r*r, poly.Sin[len(poly.Sin)-1]
	for i := len(poly.Sin) - 2; i >= 0; i-- {
		series = math.FMA(series, z, poly.Sin[i])
	}
	return float32(math.FMA(series, z, 1) * r)
}

func reduceHuge(x, phase float64) (rounded, r float64) {
	addTurns := func(sum float64) float64 {
		for _, piece := range poly.TurnsPerRadian {
			turns := float64(x * piece)
			sum += turns - math.RoundToEven(turns)
		}
		return sum
	}
	rounded = math.FMA(addTurns(0), 2, phase) + poly.Rounder64
	return rounded, addTurns(float64((rounded-poly.Rounder64-phase)*-0.5)) * (2 * math.Pi)
}

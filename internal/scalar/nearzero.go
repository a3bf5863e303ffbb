package scalar

import (
	"math"

	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/internal/poly"
)

// These functions take the steps of asm/kernels/nearzero.go, which explains them.

func ExpMinusOne(x float32) float32 { return expMinusOne(&poly.Expm1, x, poly.Rounder, horner) }
func ExpMinusOne64(x float64) float64 {
	return expMinusOne(&poly.Expm1Wide, x, poly.Rounder64, horner64)
}

func expMinusOne[T float32 | float64](p *poly.PowerLessOne[T], x, rounder T, polynomial func(T, []T) T) T {
	if x != x || x == 0 {
		return x
	}
	x = min(max(x, p.Lowest), p.Highest)
	whole := FMA(x, math.Log2E, rounder) - rounder
	rest := FMA(-whole, p.High, x)
	r := FMA(-whole, p.Low, rest)
	lostFromR := FMA(-whole, p.Low, rest-r)
	lost := FMA(lostFromR, r, lostFromR)

	scale, inverse := T(twoTo64(int(whole)-1)), T(twoTo64(1-int(whole)))
	head := 2 - inverse
	lost = FMA(2-head-inverse, 0.5, lost)
	sum := FMA(r, 2, head)
	lost = FMA(head-sum, 0.5, r) + lost

	tail := FMA(polynomial(r, p.Series), (r+p.Floor)*r, lost)
	return FMA(tail, 2, sum) * scale
}

func LogOfOnePlus(x float32) float32 {
	if !(x > -1) || x == 0 || x > math.MaxFloat32 {
		return float32(edgeOfLog1p(float64(x)))
	}
	e := int(int32(math.Float32bits(1+x)-poly.LogStartBits) >> 23)
	f, correction := reduceOnePlus(x, e)
	return logOfParts(&poly.LogE, float32(e), f, fma(f, poly.SquareFloor, correction))
}

func LogOfOnePlus64(x float64) float64 {
	if !(x > -1) || x == 0 || x > math.MaxFloat64 {
		return edgeOfLog1p(x)
	}
	e := int(int64(math.Float64bits(1+x)-poly.LogStartBits64) >> 52)
	f, correction := reduceOnePlus(x, e)
	return logOfParts64(float64(e), f, correction)
}

func edgeOfLog1p(x float64) float64 {
	switch {
	case x < -1:
		return math.NaN()
	case x == -1:
		return math.Inf(-1)
	}
	return x
}

func reduceOnePlus[T format.Real](x T, e int) (f, correction T) {
	inverse := T(twoTo64(2-e) * 0.25)
	scaled, offset := T(x*inverse), inverse-1
	f = scaled + offset
	lost := scaled - (f - offset)
	return f, FMA(-lost, f, lost)
}

func Softplus(x float32) float32 {
	const lift = 64
	t := float32(liftedExp(-abs(min(x, poly.SoftplusLinear)), poly.SoftplusLimit, lift) * twoTo(-lift))
	return fma(horner(t, poly.Softplus)*t, t, t) + max(x, 0)
}

// SoftplusDefinition is what halves round.
func SoftplusDefinition(x float64) float64 { return max(x, 0) + math.Log1p(math.Exp(-math.Abs(x))) }

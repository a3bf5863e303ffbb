package scalar

import (
	"math"

	"github.com/hilo/hilo/internal/poly"
)

// These functions take the steps of asm/kernels/double.go, which explains them.

func horner64(x float64, coefficients []float64) float64 {
	sum := coefficients[len(coefficients)-1]
	for i := len(coefficients) - 2; i >= 0; i-- {
		sum = math.FMA(sum, x, coefficients[i])
	}
	return sum
}

func twoTo64(n int) float64 { return math.Float64frombits(uint64(n+1023) << 52) }

// Exp64 is vmath.Exp on float64.
func Exp64(x float64) float64 {
	if x != x {
		return x
	}
	x = min(max(x, -poly.ExpLimit64), poly.ExpLimit64)
	whole := math.FMA(x, math.Log2E, poly.Rounder64) - poly.Rounder64
	r := math.FMA(-whole, poly.Ln2Low64, math.FMA(-whole, poly.Ln2High64, x))
	n := int(whole)
	return float64(math.FMA(math.FMA(horner64(r, poly.Exp64), r, 1), r, 1)*twoTo64(n/2)) * twoTo64(n-n/2)
}

// Log64 is vmath.Log on float64.
func Log64(x float64) float64 {
	if !(x > 0) || x > math.MaxFloat64 {
		return math.Log(x)
	}
	var lift float64
	if x < 0x1p-1022 {
		x, lift = x*0x1p54, 54
	}
	offset := int64(math.Float64bits(x) - poly.LogStartBits64)
	e, f := float64(offset>>52)-lift, math.Float64frombits(uint64(offset&(1<<52-1))+poly.LogStartBits64)-1
	return logOfParts64(e, f, 0)
}

func logOfParts64(e, f, correction float64) float64 {
	s := f / (f + 2)
	z := s * s
	sum := math.FMA(e, poly.Ln2High64, f)
	lost := math.FMA(e, poly.Ln2Low64, f-math.FMA(-e, poly.Ln2High64, sum)) + correction
	return sum + math.FMA(-s, math.FMA(-horner64(z, poly.Log64), z, f), lost)
}

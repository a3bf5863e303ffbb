package linalg

import (
	"math"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/vmath"
)

// LogSumExp returns log(sum(exp(x))), with no overflow or underflow on the way. It is NaN if x
// holds one, and otherwise +Inf if x holds that. It is -Inf if x is empty or all -Inf.
func LogSumExp[T Real](x []T) T {
	if format.IsF32[T]() {
		return T(nn.LogSumExp(format.Cast[float32](x)))
	}
	return T(logSumExp(format.Cast[float64](x)))
}

func logSumExp(x []float64) float64 {
	winner := hilo.ArgFMax(x)
	if winner < 0 || math.IsInf(x[winner], 0) {
		return hilo.ReduceMax(x)
	}
	var run [256]float64
	var others [1]float64 // A sum with the largest's 1 in it would lose them.
	for i := 0; i < len(x); i += len(run) {
		terms := run[:min(len(run), len(x)-i)]
		vmath.SubScalar(terms, x[i:][:len(terms)], x[winner])
		vmath.Exp(terms, terms)
		if uint(winner-i) < uint(len(terms)) {
			terms[winner-i] = 0
		}
		others[0] += Sum(terms)
	}
	vmath.Log1p(others[:], others[:])
	return x[winner] + others[0]
}

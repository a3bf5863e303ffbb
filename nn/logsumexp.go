package nn

import (
	"math"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/pass"
	"github.com/hilo/hilo/internal/scalar"
)

// LogSumExp returns log(sum(exp(x))), for logits of any size. It is NaN if x holds
// one, and otherwise +Inf if x holds that. It is -Inf if x is empty or all -Inf.
func LogSumExp(x []float32) float32 {
	winner := hilo.ArgFMax(x)
	if winner < 0 || math.IsInf(float64(x[winner]), 0) {
		return hilo.ReduceMax(x)
	}
	var run [softmaxRun / 4]float32
	var others float64 // A sum with the largest's 1 in it would lose them.
	for i := 0; i < len(x); i += len(run) {
		exponentials := run[:min(len(run), len(x)-i)]
		pass.ExpShifted(exponentials, x[i:][:len(exponentials)], x[winner])
		if uint(winner-i) < uint(len(exponentials)) {
			exponentials[winner-i] = 0
		}
		others += float64(pass.Sum(exponentials))
	}
	return x[winner] + scalar.Log1p(others/liftedOne)
}

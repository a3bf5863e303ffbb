package scalar

import (
	"math"

	"github.com/hilo/hilo/internal/poly"
)

// These functions take the steps of asm/kernels/gates.go, which explains them.

const (
	// A sigmoid is taken as 1 from GateOpen up, and as 0 from GateShut down.
	GateOpen, GateShut = 20, -89
	// BiasedRounder is poly.Rounder, but leaves a float32's exponent field in the low bits.
	BiasedRounder = poly.Rounder + 127
)

// splitExp gets x times the factor.
func splitExp(x float32) (power, slope, r float32) {
	n := fma(x, poly.PowerE.Log2, BiasedRounder)
	r = fma(-(n - BiasedRounder), math.Ln2, x)
	return math.Float32frombits(math.Float32bits(n) << 23), fma(horner(r, poly.Exp), r, 1), r
}

func gateDivisor(x float32) float32 {
	power, slope, r := splitExp(-min(max(x, GateShut), GateOpen))
	return fma(fma(slope, r, 1), power, 1)
}

func tanhNumerator(x float32) float32 {
	power, slope, r := splitExp(2 * min(max(x, -poly.GateTanhLimit), poly.GateTanhLimit))
	return fma(slope*r, power, power-1)
}

func gatedTanh(x, gate float32) float32 {
	t := tanhNumerator(x)
	return t / ((t + 2) * gateDivisor(gate))
}

func blendState(candidate, update, old float32) float32 {
	t := tanhNumerator(candidate)
	fresh, z := t/(t+2), 1/gateDivisor(update)
	return fma(z, old, fma(-z, fresh, fresh))
}

// LSTM is one row of nn.LSTMGates.
func LSTM(hidden, cell, old, input, forget, candidate, output []float32) {
	for i := range hidden {
		cell[i] = old[i]/gateDivisor(forget[i]) + gatedTanh(candidate[i], input[i])
		hidden[i] = gatedTanh(cell[i], output[i])
	}
}

// GRU is one row of nn.GRUGates.
func GRU(hidden, old, xReset, hReset, xUpdate, hUpdate, xCandidate, hCandidate []float32) {
	for i := range hidden {
		candidate := hCandidate[i]/gateDivisor(xReset[i]+hReset[i]) + xCandidate[i]
		hidden[i] = blendState(candidate, xUpdate[i]+hUpdate[i], old[i])
	}
}

// GRUReset is one row of nn.GRUReset.
func GRUReset(dst, old, xReset, hReset []float32) {
	for i := range dst {
		dst[i] = old[i] / gateDivisor(xReset[i]+hReset[i])
	}
}

// GRUUpdate is one row of nn.GRUUpdate.
func GRUUpdate(hidden, old, xUpdate, hUpdate, xCandidate, hCandidate []float32) {
	for i := range hidden {
		hidden[i] = blendState(xCandidate[i]+hCandidate[i], xUpdate[i]+hUpdate[i], old[i])
	}
}

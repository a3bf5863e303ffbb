package h100

import (
	"math"

	"github.com/hilo/hilo/half"
)

// The domains every16 and every32 need no function: the operand's bits are the index.

const golden = 0x9E3779B97F4A7C15

// mix is the finalizer of SplitMix64.
func mix(z uint64) uint64 {
	z = (z ^ z>>30) * 0xBF58476D1CE4E5B9
	z = (z ^ z>>27) * 0x94D049BB133111EB
	return z ^ z>>31
}

// Draw returns the i-th random word, from which the random domains are made.
func Draw(i uint64) uint64 { return mix((i + 1) * golden) }

// Pair returns the operands of index i in the domain pairs.
func Pair[H half.Half](i uint64) (a, b H) { return H(i >> 16), H(i) }

// Pair32 returns the operands of index i in the domain pairs, for the f32 operations.
func Pair32(i uint64) (a, b float32) {
	return math.Float32frombits(uint32(i) &^ 0xFFFF), math.Float32frombits(uint32(i) << 16)
}

// Triple returns the operands of index i in the domain triples.
func Triple[H half.Half](i uint64) (a, b, c H) {
	h := Draw(i)
	return H(h), H(h >> 16), H(h >> 32)
}

// Complexes returns the operands of index i in the domain complexes, each as
// its real and imaginary part.
func Complexes[H half.Half](i uint64) (a, b, c [2]H) {
	ab, cc := Draw(2*i), Draw(2*i+1)
	return [2]H{H(ab), H(ab >> 16)}, [2]H{H(ab >> 32), H(ab >> 48)}, [2]H{H(cc), H(cc >> 16)}
}

// NearTie returns the operand of index i in the domain nearties.
func NearTie(i uint64) float64 {
	h := Draw(i)
	x := float64(math.Float32frombits(uint32(h) &^ 0xFFF))
	return math.Float64frombits(math.Float64bits(x) + (h>>32)%3 - 1)
}

// WideInt returns the operand of index i in the domain wideints.
func WideInt[I int64 | uint64](i uint64) I { return I(Draw(i)) >> (i & 63) }

// Package pass has the single passes over memory that softmax, the norms, RoPE, attention and recurrent gates are made of.
// Their arguments are already checked. Each is defined by the function of its name in package scalar or fallback.
package pass

import "math"

// LongestChain is the most terms that one float32 adds up within nn's error bound.
const LongestChain = 256

// CenterOn returns what to subtract from logits, given the largest. With
// nothing but -Inf that is 0, since -Inf - -Inf would be NaN.
func CenterOn(largest float32) float32 {
	if largest < -math.MaxFloat32 {
		return 0
	}
	return largest
}

package half

import (
	"math"
	"strconv"
)

// Rounding says which neighbour stands for a value that a type can't hold.
// A function panics if it is given any value but the four constants.
type Rounding uint8

// The rounding modes of IEEE 754, and of CUDA's suffixes.
const (
	ToNearestEven Rounding = iota // _rn
	ToZero                        // _rz
	ToNegativeInf                 // _rd
	ToPositiveInf                 // _ru
)

// String returns the constant's name, or for an unknown mode "Rounding(7)".
func (mode Rounding) String() string {
	switch mode {
	case ToNearestEven:
		return "ToNearestEven"
	case ToZero:
		return "ToZero"
	case ToNegativeInf:
		return "ToNegativeInf"
	case ToPositiveInf:
		return "ToPositiveInf"
	}
	return "Rounding(" + strconv.Itoa(int(mode)) + ")"
}

func (mode Rounding) check(function string) {
	if mode > ToPositiveInf {
		panic("half." + function + ": unknown " + mode.String())
	}
}

// round returns the encoding of x in the format. It is the definition of
// every conversion to a narrow type.
func (f format) round(x float32, mode Rounding) uint32 {
	u := math.Float32bits(x)
	negative, magnitude := u>>31, u&^sign32
	sign, overflow := negative*f.sign, f.largest+1
	drop := 23 - f.fraction
	if magnitude >= inf32 {
		if magnitude > inf32 {
			return sign | overflow | ((magnitude|quietNaN32)-inf32)>>drop
		}
		return sign | overflow
	}

	// Re-bias the exponent, so that the encoding is the bits above drop.
	exponent, normal := max(magnitude>>23, 1), 128-f.bias
	magnitude -= (min(exponent, normal) - 1) << 23
	if exponent < normal {
		drop = min(drop+normal-exponent, 25) // 25 already drops all, as less than half
	}

	// A carry out of the fraction steps the exponent, as it should.
	dropped := uint32(1)<<drop - 1
	if mode == ToNearestEven {
		return sign | min((magnitude+dropped>>1+magnitude>>drop&1)>>drop, overflow)
	}
	var away uint32 // 1 to round away from zero
	if mode == ToPositiveInf-Rounding(negative) {
		away = 1
	}
	return sign | min((magnitude+dropped*away)>>drop, f.largest+away)
}

// nearest is round to nearest even with no branch, for the bits of a magnitude
// and a format with a shorter exponent than float32's. It adds a power of two
// whose last place is the result's, so that the CPU does the rounding.
func (f format) nearest(magnitude uint32) uint32 {
	drop, normal := 23-f.fraction, (128-f.bias)<<23
	magnitude = min(magnitude, (f.largest+1)<<drop+normal-1<<23)
	exponent := max(magnitude&inf32, normal)
	power := exponent + drop<<23
	return (exponent-normal)>>drop + math.Float32bits(math.Float32frombits(magnitude)+math.Float32frombits(power)) - power
}

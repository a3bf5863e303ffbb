package exact

import (
	"math"
	"math/bits"
)

// Rounding to odd truncates, and sets the last bit if anything was lost.
// Rounding such a value again, in any mode, to a format at least two bits
// narrower gives what one rounding of the exact value gives (Boldo and
// Melquiond's "rounding to odd").

// FMA32 returns a*b + c, rounded once to nearest even.
func FMA32(a, b, c float32) float32 { return addProduct(float64(a)*float64(b), c) }

// addProduct returns product + c, rounded once. The product is that of two float32 values, which is exact: it has 48 bits.
func addProduct(product float64, c float32) float32 {
	return Inline(func() float32 {
		sum := product + float64(c)
		// A second rounding only goes wrong from halfway between two float32
		// values, and there the low 28 bits are zero.
		if math.Float64bits(sum)&(1<<28-1) != 0 {
			return float32(sum)
		}
		return float32(AddOdd(product, float64(c)))
	})
}

// AddOdd returns a + b, rounded to odd. A sum that overflows is an infinity.
func AddOdd(a, b float64) float64 {
	sum := a + b
	bPart := sum - a
	lost := (a - (sum - bPart)) + (b - bPart) // Knuth's TwoSum; NaN unless sum is finite
	if lost == 0 || lost != lost {
		return sum
	}
	u := math.Float64bits(sum)
	overshot := (u ^ math.Float64bits(lost)) >> 63
	return math.Float64frombits((u - overshot) | 1)
}

// Float32Odd returns x rounded to odd. A finite x stays finite.
func Float32Odd(x float64) float32 {
	nearest := float32(x)
	u, lost := math.Float32bits(nearest), math.Float64bits(x-float64(nearest))
	overshot := (u ^ uint32(lost>>32)) >> 31
	// Neither zero, nor the NaN of an x that isn't finite; tested without a branch.
	if odd := (u - overshot) | 1; lost<<1-1 < 0x7FF<<53 {
		u = odd
	}
	return math.Float32frombits(u)
}

// UintOdd returns x as a float32, rounded to odd.
func UintOdd(x uint64) float32 {
	drop := bits.Len64(x >> 24)
	kept := x >> drop
	if kept<<drop != x {
		kept |= 1
	}
	return float32(int32(kept)) * math.Float32frombits(uint32(127+drop)<<23)
}

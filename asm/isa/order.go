package isa

import "math"

// Side is an end of the number line.
type Side int

const (
	High Side = iota
	Low
)

func (s Side) of(high, low Op) Op {
	if s == High {
		return high
	}
	return low
}

// beats is set where v is strictly nearer to s than w.
func (v Vec) beats(s Side, w Vec) Mask {
	if s == High {
		return v.Gt(w)
	}
	return v.Lt(w)
}

// Quick is the fastest maximum or minimum of native floats. It may return
// either of two zeros. If w is NaN it returns NaN; if only v is, NaN or w.
func (v Vec) Quick(s Side, w Vec) Vec { return v.apply(s.of(QuickMax, QuickMin), w) }

func (v Vec) Max(w any) Vec { return v.Extreme(High, v.operand(w)) }
func (v Vec) Min(w any) Vec { return v.Extreme(Low, v.operand(w)) }

// Extreme is the maximum or minimum. Among floats a NaN wins, and -0 < +0.
func (v Vec) Extreme(s Side, w Vec) Vec {
	switch op := s.of(Max, Min); {
	case v.b.Has(op, v.Type):
		return v.apply(op, w)
	case v.Type.Kind != Float:
		return v.beats(s, w).Select(v, w)
	case !v.Type.Native():
		return v.IsNaN().Select(v, w.IsNaN().Select(w, v.extremeBits(s, w)))
	case v.b.Has(MaxNumber, v.Type):
		return v.Unordered(w).Select(v.Const(math.NaN()), v.ExtremeQuiet(s, w))
	case s == Low:
		// The two orders differ only for zeros and NaNs, which Or settles.
		return v.Quick(s, w).Or(w.Quick(s, v))
	}
	return v.Quick(s, w).And(w.Quick(s, v)).Or(v.Unordered(w).Lanes())
}

// ExtremeQuiet is ExtremeNumber, except that a signalling NaN gives a quiet one. It needs MaxNumber.
func (v Vec) ExtremeQuiet(s Side, w Vec) Vec { return v.apply(s.of(MaxNumber, MinNumber), w) }

// ExtremeNumber is Extreme with the other NaN rule: a NaN loses.
func (v Vec) ExtremeNumber(s Side, w Vec) Vec {
	switch {
	case v.b.Has(MaxNumber, v.Type):
		return v.ExtremeQuiet(s, v).ExtremeQuiet(s, w.ExtremeQuiet(s, w))
	case !v.Type.Native():
		return v.IsNaN().Select(w, w.IsNaN().Select(v, v.extremeBits(s, w)))
	}
	result, equal := v.IsNaN().Select(w, w.Quick(s, v)), v.Eq(w).Lanes().As(v.Type)
	if s == High {
		return result.AndNot(equal.AndNot(w))
	}
	return result.Or(equal.And(w))
}

// extremeBits orders floats that aren't NaN as integers, whose order is the
// same unless both are negative.
func (v Vec) extremeBits(s Side, w Vec) Vec {
	high, low := v.Signed().Max(w.Signed()), v.Signed().Min(w.Signed())
	if s == High {
		return high.Lt(0).Select(low, high).As(v.Type)
	}
	return high.Lt(0).Select(high, low).As(v.Type)
}

package elementwise

import (
	"math"

	"github.com/hilo/hilo/infer/onnx/internal/exact"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
	"github.com/hilo/hilo/vmath"
)

// Abs returns the magnitude.
func (x *Term) Abs() *Term {
	switch {
	case tensor.Unsigned.Has(x.Type):
		return x
	case tensor.Signed.Has(x.Type):
		return x.Max(x.Neg())
	}
	return x.vectorized(0, vmath.Abs, vmath.Abs)
}

// Neg returns -x.
func (x *Term) Neg() *Term {
	if tensor.Integers.Has(x.Type) {
		return x.Constant(0).Sub(x)
	}
	return x.vectorized(0, vmath.Neg, vmath.Neg)
}

// Sqrt returns the square root.
func (x *Term) Sqrt() *Term { return x.vectorized(1, vmath.Sqrt, vmath.Sqrt) }

// Reciprocal returns 1 / x.
func (x *Term) Reciprocal() *Term { return x.vectorized(1, vmath.Rcp, vmath.Rcp) }

// Exp returns e to the power x.
func (x *Term) Exp() *Term { return x.vectorized(polynomial, vmath.Exp, vmath.Exp) }

// Log returns the natural logarithm.
func (x *Term) Log() *Term { return x.vectorized(polynomial, vmath.Log, vmath.Log) }

// Tanh returns the hyperbolic tangent.
func (x *Term) Tanh() *Term { return x.function(vmath.Tanh, exact.Tanh) }

// Round returns the nearest whole number, and the even one in a tie.
func (x *Term) Round() *Term { return x.vectorized(0, vmath.RoundToEven, vmath.RoundToEven) }

func (x *Term) floor() *Term { return x.vectorized(0, vmath.Floor, vmath.Floor) }
func (x *Term) ceil() *Term  { return x.vectorized(0, vmath.Ceil, vmath.Ceil) }
func (x *Term) expm1() *Term { return x.vectorized(polynomial, vmath.Expm1, vmath.Expm1) }
func (x *Term) log1p() *Term { return x.vectorized(polynomial, vmath.Log1p, vmath.Log1p) }
func (x *Term) erf() *Term   { return x.function(vmath.Erf, exact.Erf) }
func (x *Term) sin() *Term   { return x.function(vmath.Sin, exact.Sin) }
func (x *Term) cos() *Term   { return x.function(vmath.Cos, exact.Cos) }
func (x *Term) tan() *Term   { return x.sin().Div(x.cos()) }
func (x *Term) asin() *Term  { return x.function(nil, exact.Asin) }
func (x *Term) acos() *Term  { return x.function(nil, exact.Acos) }
func (x *Term) atan() *Term  { return x.function(vmath.Atan, exact.Atan) }
func (x *Term) sinh() *Term  { return x.function(nil, exact.Sinh) }
func (x *Term) cosh() *Term  { return x.function(nil, exact.Cosh) }
func (x *Term) asinh() *Term { return x.function(nil, exact.Asinh) }
func (x *Term) acosh() *Term { return x.function(nil, exact.Acosh) }
func (x *Term) atanh() *Term { return x.function(nil, exact.Atanh) }

// phase is atan2 of an imaginary and a real part, in float32. Adding 0 turns -0 into +0.
func phase(parts []*Term) *Term {
	return apply(kernel{each: onSlices(vmath.Atan2[float32]), cost: polynomial}, tensor.Float32, parts[0].plus(0), parts[1].plus(0))
}

// sign leaves zeros and NaNs as they are.
func (x *Term) sign() *Term {
	zero := x.Constant(0)
	return zero.Less(x).Where(x.Constant(1), x.Less(zero).Where(x.Constant(-1), x))
}

func (x *Term) not() *Term        { return x.combine(xor, x.Constant(1)) }
func (x *Term) complement() *Term { return x.combine(xor, x.Constant(-1)) }

func (x *Term) isNaN() *Term {
	if x.Type == tensor.Float32 {
		return apply(comparison[float32](vmath.NeU), tensor.Bool, x, x)
	}
	return x.Equal(x).not()
}

func (x *Term) isInf(negative, positive bool) *Term {
	switch {
	case negative && positive:
		return x.Abs().Equal(x.Constant(math.Inf(1)))
	case negative:
		return x.Equal(x.Constant(math.Inf(-1)))
	case positive:
		return x.Equal(x.Constant(math.Inf(1)))
	}
	return x.Less(x)
}

// pow takes an exponent of any type, and gives x's.
func (x *Term) pow(y *Term) *Term {
	switch {
	case x.Type == tensor.Float32 && y.Type == tensor.Float32:
		k := kernel{each: onSlices(vmath.Pow[float32]), withScalars: onSliceAndScalar(vmath.PowScalar[float32]), cost: polynomial}
		return apply(k, x.Type, x, y)
	case tensor.Integers.Has(x.Type) && tensor.Integers.Has(y.Type):
		k := kernel{each: onValues(integerPower), cost: scalarCode}
		return apply(k, tensor.Int64, x.Cast(tensor.Int64), y.Cast(tensor.Int64)).Cast(x.Type)
	}
	k := kernel{each: onValues(exact.Pow), cost: scalarCode}
	return apply(k, tensor.Float64, x.Cast(tensor.Float64), y.Cast(tensor.Float64)).Cast(x.Type)
}

// integerPower wraps around. With a negative exponent it drops the fraction, and gives 0 for a base of 0.
func integerPower(base, exponent int64) int64 {
	if exponent < 0 && base != 1 && base != -1 {
		return 0
	}
	power := int64(1)
	for bits := uint64(exponent); bits > 0; bits >>= 1 {
		if bits&1 == 1 {
			power *= base
		}
		base *= base
	}
	return power
}

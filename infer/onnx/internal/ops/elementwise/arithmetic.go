package elementwise

import (
	"math"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
	"github.com/hilo/hilo/vmath"
)

// An Operation takes two numbers of one type.
type Operation int

// Integers wrap around, and dividing one by zero gives 0. For floats, Max and Min pass on a NaN.
const (
	Add Operation = iota
	Sub
	Mul
	Div
	Max
	Min
	remainder // has the sign of the dividend
	modulo    // has the sign of the divisor
	equal
	less
	lessOrEqual
	// The rest are for integers, and the last three for booleans too.
	shiftLeft
	shiftRight
	and
	or
	xor
)

// Add returns x + y.
func (x *Term) Add(y *Term) *Term { return x.combine(Add, y) }

// Sub returns x - y.
func (x *Term) Sub(y *Term) *Term { return x.combine(Sub, y) }

// Mul returns x * y.
func (x *Term) Mul(y *Term) *Term { return x.combine(Mul, y) }

// Div returns x / y.
func (x *Term) Div(y *Term) *Term { return x.combine(Div, y) }

// Max returns the larger.
func (x *Term) Max(y *Term) *Term { return x.combine(Max, y) }

// Min returns the smaller.
func (x *Term) Min(y *Term) *Term { return x.combine(Min, y) }

// Equal returns whether x == y.
func (x *Term) Equal(y *Term) *Term { return x.combine(equal, y) }

// Less returns whether x < y.
func (x *Term) Less(y *Term) *Term { return x.combine(less, y) }

// MulAdd returns x * y + z, rounded once, for float32 or float64.
func (x *Term) MulAdd(y, z *Term) *Term {
	y.mustBe(x.Type)
	z.mustBe(x.Type)
	if x.Type == tensor.Float32 {
		return apply(kernel{each: mulAdd[float32]}, x.Type, x, y, z)
	}
	x.mustBe(tensor.Float64)
	return apply(kernel{each: mulAdd[float64]}, x.Type, x, y, z)
}

func mulAdd[T tensor.Real](dst, a, b, c []byte) { vmath.FMA(as[T](dst), as[T](a), as[T](b), as[T](c)) }

func (x *Term) plus(value float64) *Term  { return x.Add(x.Constant(value)) }
func (x *Term) times(value float64) *Term { return x.Mul(x.Constant(value)) }

func (x *Term) combine(op Operation, y *Term) *Term {
	y.mustBe(x.Type)
	var k kernel
	switch x.Type {
	case tensor.Float32:
		k = realKernel[float32](op)
	case tensor.Float64:
		k = realKernel[float64](op)
	case tensor.Int8:
		k = integerKernel[int8](op)
	case tensor.Int16:
		k = integerKernel[int16](op)
	case tensor.Int32:
		k = integerKernel[int32](op)
	case tensor.Int64:
		k = integerKernel[int64](op)
	case tensor.Uint8, tensor.Bool:
		k = integerKernel[uint8](op)
	case tensor.Uint16:
		k = integerKernel[uint16](op)
	case tensor.Uint32:
		k = integerKernel[uint32](op)
	case tensor.Uint64:
		k = integerKernel[uint64](op)
	default:
		x.mustBe(tensor.Float32)
	}
	if op == equal || op == less || op == lessOrEqual {
		return apply(k, tensor.Bool, x, y)
	}
	return apply(k, x.Type, x, y)
}

func realKernel[T tensor.Real](op Operation) kernel {
	switch op {
	case Add:
		return kernel{each: onSlices(vmath.Add[T]), withScalars: onSliceAndScalar(vmath.AddScalar[T]), commutes: true}
	case Sub:
		return kernel{each: onSlices(vmath.Sub[T]), withScalars: onSliceAndScalar(vmath.SubScalar[T])}
	case Mul:
		return kernel{each: onSlices(vmath.Mul[T]), withScalars: onSliceAndScalar(vmath.MulScalar[T]), commutes: true}
	case Div:
		return kernel{each: onSlices(vmath.Div[T]), withScalars: onSliceAndScalar(vmath.DivScalar[T]), cost: 1}
	case Max:
		return kernel{each: onSlices(hilo.Max[T]), withScalars: onSliceAndScalar(hilo.MaxScalar[T]), commutes: true}
	case Min:
		return kernel{each: onSlices(hilo.Min[T]), withScalars: onSliceAndScalar(hilo.MinScalar[T]), commutes: true}
	case remainder:
		return kernel{each: onValues(func(a, b T) T { return T(math.Mod(float64(a), float64(b))) }), cost: scalarCode}
	case modulo:
		return kernel{each: onValues(func(a, b T) T { return T(floorMod(float64(a), float64(b))) }), cost: scalarCode}
	case equal:
		return comparison[T](vmath.Eq)
	case less:
		return comparison[T](vmath.Lt)
	}
	return comparison[T](vmath.Le)
}

func comparison[T tensor.Real](p vmath.Predicate) kernel {
	return kernel{each: func(dst, a, b, _ []byte) { vmath.Compare(as[bool](dst), as[T](a), as[T](b), p) }}
}

func floorMod(a, b float64) float64 {
	rest := math.Mod(a, b)
	switch {
	case rest == 0:
		return math.Copysign(0, b)
	case rest < 0 != (b < 0):
		return rest + b
	}
	return rest
}

// Where returns yes where x is true, and no elsewhere. Those two may be halves.
func (x *Term) Where(yes, no *Term) *Term {
	x.mustBe(tensor.Bool)
	no.mustBe(yes.Type)
	var k kernel
	switch yes.Type.Size() {
	case 1:
		k.each = selectBits[uint8]
	case 2:
		k.each = selectBits[uint16]
	case 4:
		k.each = selectBits[uint32]
	default:
		k.each = selectBits[uint64]
	}
	return apply(k, yes.Type, x, yes, no)
}

func selectBits[T tensor.Integer](dst, mask, yes, no []byte) {
	vmath.Select(as[T](dst), as[bool](mask), as[T](yes), as[T](no))
}

// clamp takes bounds of one element each.
func (x *Term) clamp(lo, hi *Term) *Term {
	if x.Type != tensor.Float32 {
		return x.Max(lo).Min(hi)
	}
	return apply(kernel{withScalars: func(dst, x, lo, hi []byte) {
		hilo.Clamp(as[float32](dst), as[float32](x), float64(as[float32](lo)[0]), float64(as[float32](hi)[0]))
	}}, x.Type, x, lo, hi)
}

package vmath_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/hilo/hilo"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/vmath"
)

func arithmeticRows[T hilo.Float]() []kt.Row {
	rows := []kt.Row{
		kt.Binary("vmath.Add", vmath.Add[T]), kt.Binary("vmath.Sub", vmath.Sub[T]),
		kt.Binary("vmath.Mul", vmath.Mul[T]), kt.Binary("vmath.Div", vmath.Div[T]), kt.Ternary("vmath.FMA", vmath.FMA[T]),
		kt.Unary("vmath.AddScalar", func(dst, a []T) { vmath.AddScalar(dst, a, 0.1) }),
		kt.Unary("vmath.SubScalar", func(dst, a []T) { vmath.SubScalar(dst, a, 0.1) }),
		kt.Unary("vmath.DivScalar", func(dst, a []T) { vmath.DivScalar(dst, a, 41) }),
		kt.Unary("vmath.MulScalar", func(dst, a []T) { vmath.MulScalar(dst, a, -1.7) }),
		kt.Binary("vmath.AddScaled", func(dst, a, b []T) { vmath.AddScaled(dst, a, b, 0.3) }),
		kt.Unary("vmath.Neg", vmath.Neg[T]), kt.Unary("vmath.Abs", vmath.Abs[T]),
		kt.Unary("vmath.Sqrt", vmath.Sqrt[T]), kt.Unary("vmath.Rcp", vmath.Rcp[T]),
		kt.Unary("vmath.Ceil", vmath.Ceil[T]), kt.Unary("vmath.Floor", vmath.Floor[T]),
		kt.Unary("vmath.Trunc", vmath.Trunc[T]), kt.Unary("vmath.RoundToEven", vmath.RoundToEven[T]),
	}
	for _, p := range []vmath.Predicate{vmath.Eq, vmath.EqU, vmath.Gt, vmath.LtU} { // one for each branch of the kernel
		rows = append(rows, kt.Binary("vmath.Compare", func(dst []bool, a, b []T) { vmath.Compare(dst, a, b, p) }).With(p))
	}
	return rows
}

func halfRows[H hilo.Half]() []kt.Row {
	return []kt.Row{
		kt.Binary("vmath.AddSat", vmath.AddSat[H]), kt.Binary("vmath.SubSat", vmath.SubSat[H]), kt.Binary("vmath.MulSat", vmath.MulSat[H]),
		kt.Ternary("vmath.FMASat", vmath.FMASat[H]), kt.Ternary("vmath.FMAReLU", vmath.FMAReLU[H]),
	}
}

func TestArithmeticKernels(t *testing.T) {
	kt.Run(t, slices.Concat(arithmeticRows[float32](), arithmeticRows[float64](), arithmeticRows[hilo.Float16](),
		arithmeticRows[hilo.BFloat16](), halfRows[hilo.Float16](), halfRows[hilo.BFloat16]())...)
}

func elementary[T float32 | hilo.Half]() map[string]func(dst, x []T) {
	return map[string]func(dst, x []T){
		"Exp": vmath.Exp[T], "Exp2": vmath.Exp2[T], "Exp10": vmath.Exp10[T],
		"Log": vmath.Log[T], "Log2": vmath.Log2[T], "Log10": vmath.Log10[T],
		"Sin": vmath.Sin[T], "Cos": vmath.Cos[T], "Tanh": vmath.Tanh[T], "Rsqrt": vmath.Rsqrt[T],
	}
}

// beyondH100 is the elementary functions of which there is no GPU's digest.
func beyondH100[T float32 | hilo.Half]() map[string]func(dst, x []T) {
	return map[string]func(dst, x []T){
		"Expm1": vmath.Expm1[T], "Log1p": vmath.Log1p[T], "Softplus": vmath.Softplus[T], "Erf": vmath.Erf[T], "Atan": vmath.Atan[T],
	}
}

func allElementary[T float32 | hilo.Half]() map[string]func(dst, x []T) {
	all := elementary[T]()
	maps.Copy(all, beyondH100[T]())
	return all
}

func elementaryRows[T float32 | hilo.Half]() []kt.Row {
	rows := []kt.Row{kt.Binary("vmath.Atan2", vmath.Atan2[T]), kt.Binary("vmath.Pow", vmath.Pow[T])}
	for name, f := range allElementary[T]() {
		rows = append(rows, kt.Unary("vmath."+name, f))
	}
	for _, y := range []float64{2, 3, 0.5, -5} { // one for each kernel
		rows = append(rows, kt.Unary("vmath.PowScalar", func(dst, x []T) { vmath.PowScalar(dst, x, y) }).With(y))
	}
	return rows
}

func TestElementaryKernels(t *testing.T) {
	kt.Run(t, slices.Concat(elementaryRows[float32](), elementaryRows[hilo.Float16](), elementaryRows[hilo.BFloat16]())...)
	kt.Run(t, kt.Unary("vmath.Exp", vmath.Exp[float64]), kt.Unary("vmath.Log", vmath.Log[float64]),
		kt.Unary("vmath.Expm1", vmath.Expm1[float64]), kt.Unary("vmath.Log1p", vmath.Log1p[float64]))
}

func selectRow[T hilo.Plain]() kt.Row {
	mask, random := make([]bool, 1<<16), kt.Random()
	for i := range mask {
		mask[i] = random.IntN(2) == 0
	}
	return kt.Binary("vmath.Select", func(dst, yes, no []T) { vmath.Select(dst, mask[len(mask)-len(dst):], yes, no) })
}

func TestSelect(t *testing.T) {
	kt.Run(t, selectRow[int8](), selectRow[uint16](), selectRow[int32](), selectRow[uint64]())
	x := []float64{1, 2, 3}
	vmath.Select(x, kt.Guarded(t, []bool{true, false, true}, true), x, []float64{7, 8, 9})
	kt.Equal(t, "the choice", x, []float64{1, 8, 3})
	kt.Panics(t, func() { vmath.Select(x, []bool{true}, x, x) }, "vmath.Select", "mask", "1")
}

func TestArgumentsStayOnTheStack(t *testing.T) {
	kt.NoAllocation(t, func() {
		var x [40]float32
		var h [40]hilo.BFloat16
		var flags [40]bool
		vmath.Add(x[:], x[:], x[:])
		vmath.MulScalar(h[:], h[:], 2)
		vmath.AddScaled(x[:], x[:], x[:], 2)
		vmath.FMASat(h[:], h[:], h[:], h[:])
		vmath.Sqrt(x[:], x[:])
		vmath.Sin(x[:], x[:])
		vmath.Exp(h[:], h[:])
		vmath.SinCos(x[:20], x[20:], x[:20])
		vmath.Erf(h[:], h[:])
		vmath.Atan2(x[:], x[:], x[:])
		vmath.PowScalar(x[:], x[:], 1.5)
		vmath.Compare(flags[:], x[:], x[:], vmath.GeU)
	})
}

func TestUnknownPredicate(t *testing.T) {
	kt.Panics(t, func() { vmath.Compare(nil, []float32{}, nil, 12) }, "vmath.Compare", "predicate 12")
}

package half_test

import (
	"math"
	"testing"

	"github.com/hilo/hilo/half"
	"github.com/hilo/hilo/internal/exact"
	"github.com/hilo/hilo/internal/h100"
)

// A table maps an operation's name to its result for one index.
type table map[string]func(i uint64) uint64

var suffixes = map[half.Rounding]string{
	half.ToNearestEven: ".rn", half.ToZero: ".rz", half.ToNegativeInf: ".rd", half.ToPositiveInf: ".ru",
}

func TestH100(t *testing.T) {
	ops := table{}
	addConversions(ops)
	addArithmetic[half.Float16](ops, "f16.")
	addArithmetic[half.BFloat16](ops, "bf16.")
	addFloat32(ops)
	addComplex(ops)
	names := h100.Operations()
	if len(names) != 161 {
		t.Fatalf("%d operations are recorded, want 161", len(names))
	}
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			if ops[name] == nil {
				t.Fatal("no function stands for this operation")
			}
			h100.Check(t, name, h100.Each(ops[name]))
		})
	}
}

func float32At(i uint64) float32 { return math.Float32frombits(uint32(i)) }

func addConversions(ops table) {
	ops["f16_to_f32"] = func(i uint64) uint64 { return h100.Float32(half.ToFloat32(half.Float16(i))) }
	addNarrowing[half.Float16](ops, "f16")
	addNarrowing[half.BFloat16](ops, "bf16")
	addFP8[half.E4M3](ops, "f32_to_e4m3")
	addFP8[half.E5M2](ops, "f32_to_e5m2")
	addInteger(ops, "i8", func(i uint64) int8 { return int8(i) })
	addInteger(ops, "u8", func(i uint64) uint8 { return uint8(i) })
	addInteger(ops, "i16", func(i uint64) int16 { return int16(i) })
	addInteger(ops, "u16", func(i uint64) uint16 { return uint16(i) })
	addInteger(ops, "i32", func(i uint64) int32 { return int32(i) })
	addInteger(ops, "u32", func(i uint64) uint32 { return uint32(i) })
	addInteger(ops, "i64", h100.WideInt[int64])
	addInteger(ops, "u64", h100.WideInt[uint64])
}

func addNarrowing[H half.Half](ops table, name string) {
	for mode, suffix := range suffixes {
		ops["f32_to_"+name+suffix] = func(i uint64) uint64 { return h100.Narrow(half.FromFloat32Round[H](float32At(i), mode)) }
	}
	ops["f32_to_"+name+".rn"] = func(i uint64) uint64 { return h100.Narrow(half.FromFloat32[H](float32At(i))) }
	ops["f64_to_"+name+".rn"] = func(i uint64) uint64 { return h100.Narrow(half.FromFloat64[H](h100.NearTie(i))) }
}

func addFP8[T half.Narrow](ops table, name string) {
	ops[name+".nosat"] = func(i uint64) uint64 { return h100.Narrow(half.FromFloat32[T](float32At(i))) }
	ops[name+".sat"] = func(i uint64) uint64 { return h100.Narrow(half.FromFloat32Sat[T](float32At(i))) }
}

func addInteger[I half.Integer](ops table, name string, operand func(i uint64) I) {
	for mode, suffix := range suffixes {
		ops["f16_to_"+name+suffix] = func(i uint64) uint64 { return uint64(half.ToInt[I](half.Float16(i), mode)) }
		ops[name+"_to_f16"+suffix] = func(i uint64) uint64 { return h100.Narrow(half.FromInt[half.Float16](operand(i), mode)) }
	}
}

func addArithmetic[H half.Half](ops table, prefix string) {
	for name, f := range map[string]func(x H) H{
		"neg": half.Neg[H], "abs": half.Abs[H], "ceil": half.Ceil[H], "floor": half.Floor[H],
		"trunc": half.Trunc[H], "rint": half.RoundToEven[H], "sqrt": half.Sqrt[H], "rsqrt": half.Rsqrt[H],
		"rcp": half.Rcp[H], "sin": half.Sin[H], "cos": half.Cos[H], "tanh": half.Tanh[H],
		"exp": half.Exp[H], "exp2": half.Exp2[H], "exp10": half.Exp10[H],
		"log": half.Log[H], "log2": half.Log2[H], "log10": half.Log10[H],
	} {
		ops[prefix+name] = func(i uint64) uint64 { return h100.Narrow(f(H(i))) }
	}
	for name, f := range map[string]func(a, b H) H{
		"add": half.Add[H], "sub": half.Sub[H], "mul": half.Mul[H], "div": half.Div[H],
		"add_sat": half.AddSat[H], "sub_sat": half.SubSat[H], "mul_sat": half.MulSat[H],
		"fmax": half.FMax[H], "fmin": half.FMin[H], "max": half.Max[H], "min": half.Min[H],
	} {
		ops[prefix+name] = func(i uint64) uint64 { return h100.Narrow(f(h100.Pair[H](i))) }
	}
	for name, f := range map[string]func(a, b H) bool{
		"eq": half.Eq[H], "ne": half.Ne[H], "lt": half.Lt[H], "le": half.Le[H], "gt": half.Gt[H], "ge": half.Ge[H],
		"equ": half.EqU[H], "neu": half.NeU[H], "ltu": half.LtU[H], "leu": half.LeU[H], "gtu": half.GtU[H], "geu": half.GeU[H],
	} {
		ops[prefix+name] = func(i uint64) uint64 { return h100.Bool(f(h100.Pair[H](i))) }
	}
	for name, f := range map[string]func(a, b, c H) H{
		"fma": half.FMA[H], "fma_sat": half.FMASat[H], "fma_relu": half.FMAReLU[H],
	} {
		ops[prefix+name] = func(i uint64) uint64 { return h100.Narrow(f(h100.Triple[H](i))) }
	}
}

func addFloat32(ops table) {
	flush := func(x float32) float32 {
		if x > -0x1p-126 && x < 0x1p-126 {
			return math.Float32frombits(math.Float32bits(x) >> 31 << 31)
		}
		return x
	}
	for name, f := range map[string]func(a, b float32) float32{
		"f32.fmax": exact.FMax[float32], "f32.fmin": exact.FMin[float32],
		"f32.max": exact.Max[float32], "f32.min": exact.Min[float32],
		"f32.fmax_ftz": func(a, b float32) float32 { return exact.FMax(flush(a), flush(b)) },
		"f32.fmin_ftz": func(a, b float32) float32 { return exact.FMin(flush(a), flush(b)) },
	} {
		ops[name] = func(i uint64) uint64 { return h100.Float32(f(h100.Pair32(i))) }
	}
}

func addComplex(ops table) {
	ops["f16.cmadd_re"] = func(i uint64) uint64 {
		a, b, c := h100.Complexes[half.Float16](i)
		return h100.Narrow(half.FMA(half.Neg(a[1]), b[1], half.FMA(a[0], b[0], c[0])))
	}
	ops["f16.cmadd_im"] = func(i uint64) uint64 {
		a, b, c := h100.Complexes[half.Float16](i)
		return h100.Narrow(half.FMA(a[1], b[0], half.FMA(a[0], b[1], c[1])))
	}
}

package hilo_test

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/hilo/hilo"
	kt "github.com/hilo/hilo/internal/kerneltest"
)

var modes = []hilo.Rounding{hilo.ToNearestEven, hilo.ToZero, hilo.ToNegativeInf, hilo.ToPositiveInf}

func extremeRows[T hilo.Float]() []kt.Row {
	return []kt.Row{
		kt.Binary("hilo.FMax", hilo.FMax[T]), kt.Binary("hilo.FMin", hilo.FMin[T]),
		kt.Binary("hilo.Max", hilo.Max[T]), kt.Binary("hilo.Min", hilo.Min[T]),
		kt.Ternary("hilo.FMax3", hilo.FMax3[T]), kt.Ternary("hilo.FMin3", hilo.FMin3[T]),
		kt.Ternary("hilo.Max3", hilo.Max3[T]), kt.Ternary("hilo.Min3", hilo.Min3[T]),
		kt.Unary("hilo.FMaxScalar", func(dst, a []T) { hilo.FMaxScalar(dst, a, 0) }),
		kt.Unary("hilo.FMinScalar", func(dst, a []T) { hilo.FMinScalar(dst, a, nan) }),
		kt.Unary("hilo.MaxScalar", func(dst, a []T) { hilo.MaxScalar(dst, a, -0.3) }),
		kt.Unary("hilo.MinScalar", func(dst, a []T) { hilo.MinScalar(dst, a, 2) }),
		kt.Unary("hilo.Clamp", func(dst, x []T) { hilo.Clamp(dst, x, 0, 1.1) }),
		kt.Reduction("hilo.ReduceFMax", hilo.ReduceFMax[T]), kt.Reduction("hilo.ReduceFMin", hilo.ReduceFMin[T]),
		kt.Reduction("hilo.ReduceMax", hilo.ReduceMax[T]), kt.Reduction("hilo.ReduceMin", hilo.ReduceMin[T]),
		kt.Reduction("hilo.ArgFMax", hilo.ArgFMax[T]), kt.Reduction("hilo.ArgFMin", hilo.ArgFMin[T]),
		kt.Reduction("hilo.ArgMax", hilo.ArgMax[T]), kt.Reduction("hilo.ArgMin", hilo.ArgMin[T]),
		kt.Reduction("hilo.ReduceAbsMax", hilo.ReduceAbsMax[T]),
	}
}

func TestExtremeKernels(t *testing.T) {
	kt.Run(t, slices.Concat(
		extremeRows[float32](), extremeRows[float64](), extremeRows[hilo.Float16](), extremeRows[hilo.BFloat16](),
		[]kt.Row{kt.Ternary("hilo.FMax3FTZ", hilo.FMax3FTZ), kt.Ternary("hilo.FMin3FTZ", hilo.FMin3FTZ)},
	)...)
}

func conversion[D, S hilo.Format]() []kt.Row {
	return []kt.Row{kt.Unary("hilo.Convert", hilo.Convert[D, S]), kt.Unary("hilo.ConvertSat", hilo.ConvertSat[D, S])}
}

func conversionsTo[D hilo.Format]() []kt.Row {
	return slices.Concat(conversion[D, float64](), conversion[D, float32](), conversion[D, hilo.Float16](),
		conversion[D, hilo.BFloat16](), conversion[D, hilo.E4M3](), conversion[D, hilo.E5M2]())
}

func inEachMode[D, S any](function string, f func([]D, []S, hilo.Rounding)) (rows []kt.Row) {
	for _, mode := range modes {
		rows = append(rows, kt.Unary(function, func(dst []D, src []S) { f(dst, src, mode) }).With(mode))
	}
	return rows
}

func roundingsTo[D hilo.Float]() []kt.Row {
	const function = "hilo.ConvertRound"
	return slices.Concat(inEachMode(function, hilo.ConvertRound[D, float64]), inEachMode(function, hilo.ConvertRound[D, float32]),
		inEachMode(function, hilo.ConvertRound[D, hilo.Float16]), inEachMode(function, hilo.ConvertRound[D, hilo.BFloat16]))
}

func integerRows[I hilo.Integer]() []kt.Row {
	return slices.Concat(
		inEachMode("hilo.ToInt", hilo.ToInt[I, hilo.Float16]), inEachMode("hilo.ToInt", hilo.ToInt[I, hilo.BFloat16]),
		inEachMode("hilo.FromInt", hilo.FromInt[hilo.Float16, I]), inEachMode("hilo.FromInt", hilo.FromInt[hilo.BFloat16, I]))
}

func TestConversionKernels(t *testing.T) {
	kt.Run(t, slices.Concat(
		conversionsTo[float64](), conversionsTo[float32](), conversionsTo[hilo.Float16](),
		conversionsTo[hilo.BFloat16](), conversionsTo[hilo.E4M3](), conversionsTo[hilo.E5M2](),
		roundingsTo[float32](), roundingsTo[hilo.Float16](), roundingsTo[hilo.BFloat16](),
	)...)
}

func TestIntegerKernels(t *testing.T) {
	kt.Run(t, slices.Concat(
		integerRows[int8](), integerRows[int16](), integerRows[int32](), integerRows[int64](),
		integerRows[uint8](), integerRows[uint16](), integerRows[uint32](), integerRows[uint64](),
		[]kt.Row{inEachMode("hilo.ToInt", hilo.ToInt[int, hilo.Float16])[1], inEachMode("hilo.FromInt", hilo.FromInt[hilo.BFloat16, uintptr])[2]},
	)...)
}

func TestMemoryKernels(t *testing.T) {
	kt.Run(t,
		kt.Unary("hilo.CopyStreaming", hilo.CopyStreaming[byte]), kt.Unary("hilo.CopyStreaming", hilo.CopyStreaming[float32]),
		kt.Reduction("hilo.Prefetch", func(x []float32) int { hilo.Prefetch(x); return len(x) }))
}

func TestArgumentsStayOnTheStack(t *testing.T) {
	kt.NoAllocation(t, func() {
		var dst, x [40]float32
		var h [40]hilo.Float16
		var ints [40]int
		var raw [81]byte
		hilo.FMax(dst[:], x[:], x[:])
		hilo.Min3(h[:], h[:], h[:], h[:])
		hilo.FMinScalar(h[:], h[:], 2)
		hilo.FMax3FTZ(dst[:], x[:], x[:], x[:])
		hilo.Clamp(dst[:], x[:], 0, 1)
		dst[hilo.ArgMax(h[:])] = hilo.ReduceFMax(x[:]) + hilo.ReduceAbsMax(x[:])
		m := hilo.Matrix[float32]{Rows: 5, Cols: 8, Data: x[:]}
		hilo.RowFMax(dst[:5], m)
		hilo.ColMin(dst[:2], m.Slice(1, 4, 2, 4))
		hilo.Prefetch(m.Row(1))
		hilo.Convert(h[:], x[:])
		hilo.ConvertSat(h[:], x[:])
		hilo.ConvertRound(h[:], x[:], hilo.ToZero)
		hilo.ToInt(ints[:], h[:], hilo.ToZero)
		hilo.FromInt(h[:], ints[:], hilo.ToZero)
		hilo.Encode[hilo.BFloat16](raw[1:], x[:], binary.BigEndian)
		hilo.Decode[hilo.BFloat16](dst[:], raw[:80], binary.LittleEndian)
		hilo.CopyStreaming(dst[:], hilo.View[float32](x[:]))
	})
}

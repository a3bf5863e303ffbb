package hilo_test

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/ann"
	"github.com/hilo/hilo/conv"
	"github.com/hilo/hilo/internal/format"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/internal/race"
	"github.com/hilo/hilo/linalg"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/quant"
	"github.com/hilo/hilo/vmath"
)

type (
	f32    = float32
	f64    = float64
	f16    = hilo.Float16
	matrix = hilo.Matrix[f32]
)

// operands is the memory of one call: three matrices of one shape. A call reads a, and all but the readers write dst.
type operands struct{ dst, a, b matrix }

func newOperands(rows, cols int) operands {
	values := kt.Ordinary[f32](kt.Random(), 4099)
	m := func() matrix {
		return matrix{Rows: rows, Cols: cols, Data: slices.Repeat(values, rows*cols/len(values)+1)[:rows*cols]}
	}
	return operands{m(), m(), m()}
}

// A call prepares to run one exported function on operands of any shape.
type call struct {
	name    string
	prepare func(operands) func()
	reader  bool
}

// onSlices fills in the arguments of a function by their types. Its slices are dst, a and then b, or a and b if it returns a value.
func onSlices(name string, function any) call {
	f := reflect.ValueOf(function)
	reader := f.Type().NumOut() > 0
	return call{name, func(o operands) func() {
		next := []matrix{o.dst, o.a, o.b, o.b}
		if reader {
			next = next[1:]
		}
		var args []reflect.Value
		for t := range f.Type().Ins() {
			arg := reflect.New(t).Elem()
			switch {
			case t.Kind() == reflect.Slice:
				arg, next = reflect.SliceAt(t.Elem(), reflect.ValueOf(next[0].Data).UnsafePointer(), len(next[0].Data)/max(int(t.Elem().Size())/4, 1)), next[1:]
			case arg.CanFloat():
				arg.SetFloat(0.5)
			}
			args = append(args, arg)
		}
		return func() { f.Call(args) }
	}, reader}
}

func on(name string, f func(o operands)) call {
	return call{name: name, prepare: func(o operands) func() { return func() { f(o) } }}
}

func sliceCalls() (list []call) {
	for name, f := range map[string]any{
		"hilo.FMax": hilo.FMax[f32], "hilo.FMin": hilo.FMin[f32], "hilo.Max": hilo.Max[f32], "hilo.Min": hilo.Min[f32],
		"hilo.FMax3": hilo.FMax3[f32], "hilo.FMin3": hilo.FMin3[f32], "hilo.Max3": hilo.Max3[f32], "hilo.Min3": hilo.Min3[f32],
		"hilo.FMaxScalar": hilo.FMaxScalar[f32], "hilo.FMinScalar": hilo.FMinScalar[f32], "hilo.MaxScalar": hilo.MaxScalar[f32], "hilo.MinScalar": hilo.MinScalar[f32],
		"hilo.FMax3FTZ": hilo.FMax3FTZ, "hilo.FMin3FTZ": hilo.FMin3FTZ, "hilo.Clamp": hilo.Clamp[f32], "hilo.ReduceAbsMax": hilo.ReduceAbsMax[f32],
		"hilo.ReduceFMax": hilo.ReduceFMax[f32], "hilo.ReduceFMin": hilo.ReduceFMin[f32], "hilo.ReduceMax": hilo.ReduceMax[f32], "hilo.ReduceMin": hilo.ReduceMin[f32],
		"hilo.ArgFMax": hilo.ArgFMax[f32], "hilo.ArgFMin": hilo.ArgFMin[f32], "hilo.ArgMax": hilo.ArgMax[f32], "hilo.ArgMin": hilo.ArgMin[f32],
		"hilo.Convert": hilo.Convert[f32, f32], "hilo.ConvertSat": hilo.ConvertSat[hilo.E5M2, f32], "hilo.ConvertRound": hilo.ConvertRound[f16, f32],
		"hilo.ToInt": hilo.ToInt[int32, f16], "hilo.FromInt": hilo.FromInt[f16, int32], "hilo.CopyStreaming": hilo.CopyStreaming[f32],
		"vmath.Abs": vmath.Abs[f32], "vmath.AddSat": vmath.AddSat[f16], "vmath.AddScalar": vmath.AddScalar[f32], "vmath.AddScaled": vmath.AddScaled[f32],
		"vmath.Add": vmath.Add[f32], "vmath.Ceil": vmath.Ceil[f32], "vmath.Compare": vmath.Compare[f32], "vmath.Cos": vmath.Cos[f32],
		"vmath.Div": vmath.Div[f32], "vmath.Exp10": vmath.Exp10[f32], "vmath.Exp2": vmath.Exp2[f32], "vmath.Exp": vmath.Exp[f32],
		"vmath.FMAReLU": vmath.FMAReLU[f16], "vmath.FMASat": vmath.FMASat[f16], "vmath.FMA": vmath.FMA[f32], "vmath.Floor": vmath.Floor[f32],
		"vmath.Log10": vmath.Log10[f32], "vmath.Log2": vmath.Log2[f32], "vmath.Log": vmath.Log[f32], "vmath.MulSat": vmath.MulSat[f16],
		"vmath.MulScalar": vmath.MulScalar[f32], "vmath.Mul": vmath.Mul[f32], "vmath.Neg": vmath.Neg[f32], "vmath.Rcp": vmath.Rcp[f32],
		"vmath.RoundToEven": vmath.RoundToEven[f32], "vmath.Rsqrt": vmath.Rsqrt[f32], "vmath.Sin": vmath.Sin[f32], "vmath.Sqrt": vmath.Sqrt[f32],
		"vmath.SubSat": vmath.SubSat[f16], "vmath.Sub": vmath.Sub[f32], "vmath.Tanh": vmath.Tanh[f32], "vmath.Trunc": vmath.Trunc[f32],
		"nn.Sum": nn.Sum[f32], "nn.Dot": nn.Dot[f32, f32], "nn.Norm": nn.Norm[f32], "nn.Cosine": nn.Cosine[f32, f32], "nn.SquaredDistance": nn.SquaredDistance[f32, f32],
		"nn.Normalize": nn.Normalize, "nn.CumSum": nn.CumSum, "nn.RMSNorm": nn.RMSNorm, "nn.LayerNorm": nn.LayerNorm,
		"nn.Softmax": nn.Softmax, "nn.SoftmaxScaled": nn.SoftmaxScaled, "nn.LogSoftmax": nn.LogSoftmax,
		"nn.ReLU": nn.ReLU, "nn.Sigmoid": nn.Sigmoid, "nn.SiLU": nn.SiLU, "nn.GELU": nn.GELU, "nn.GELUTanh": nn.GELUTanh, "nn.SwiGLU": nn.SwiGLU,
		"nn.ReLU6": nn.ReLU6, "nn.LeakyReLU": nn.LeakyReLU, "nn.HardSigmoid": nn.HardSigmoid, "nn.HardSwish": nn.HardSwish,
		"vmath.SubScalar": vmath.SubScalar[f32], "vmath.DivScalar": vmath.DivScalar[f32], "vmath.Select": vmath.Select[f32], "nn.L1Distance": nn.L1Distance[f32, f32],
		"ann.Dot": ann.Dot[int8, int8], "ann.SquaredDistance": ann.SquaredDistance[uint8], "ann.Hamming": ann.Hamming, "ann.Jaccard": ann.Jaccard,
		"ann.Quantize": ann.Quantize[int8], "ann.Dequantize": ann.Dequantize[int8], "ann.Hadamard": ann.Hadamard,
		"linalg.Sum": linalg.Sum[f64], "linalg.AbsSum": linalg.AbsSum[f64], "linalg.Mean": linalg.Mean[f64], "linalg.Variance": linalg.Variance[f64],
		"linalg.Norm": linalg.Norm[f64], "linalg.Dot": linalg.Dot[f64], "linalg.Cosine": linalg.Cosine[f64], "linalg.Distance": linalg.Distance[f64],
		"vmath.Expm1": vmath.Expm1[f32], "vmath.Log1p": vmath.Log1p[f32], "vmath.Softplus": vmath.Softplus[f32], "vmath.Erf": vmath.Erf[f32],
		"vmath.Atan": vmath.Atan[f32], "vmath.Atan2": vmath.Atan2[f32], "vmath.Pow": vmath.Pow[f32], "vmath.PowScalar": vmath.PowScalar[f32],
		"vmath.CompareScalar": vmath.CompareScalar[f32], "vmath.And": vmath.And, "vmath.Or": vmath.Or, "vmath.Xor": vmath.Xor,
		"vmath.Not": vmath.Not, "vmath.Count": vmath.Count, "nn.LogSumExp": nn.LogSumExp, "linalg.LogSumExp": linalg.LogSumExp[f64],
		"linalg.Prod": linalg.Prod[f64], "linalg.CumProd": linalg.CumProd[f64], "linalg.CumSum": linalg.CumSum[f64],
		"linalg.L1Distance": linalg.L1Distance[f64], "hilo.ToInt,float32": hilo.ToInt[int32, f32],
		"vmath.Exp,float64": vmath.Exp[f64], "vmath.Log,float64": vmath.Log[f64],
	} {
		list = append(list, onSlices(name, f))
	}
	bytes := hilo.View[byte, f32]
	q8 := func(m matrix) []byte { return bytes(m.Data)[:len(m.Data)/32*34] }
	top := func(name string, f func([]int, []f32) int) call {
		return call{name, func(o operands) func() { return func() { f(make([]int, 40), o.a.Data) } }, true}
	}
	search := func(name string, f func([]bool) bool, usual byte) call { // to the end of the mask
		return call{name, func(o operands) func() {
			mask := bytes(o.a.Data)
			if !race.Enabled { // The benchmark's other calls share the operands.
				mask = slices.Repeat([]byte{usual}, len(mask))
			}
			return func() { f(format.Cast[bool](mask)) }
		}, true}
	}
	indexed := func(name string, f func(dst, src []f32, indices []int)) call {
		return call{name: name, prepare: func(o operands) func() {
			indices := kt.Random().Perm(len(o.a.Data))
			return func() { f(o.dst.Data, o.a.Data, indices) }
		}}
	}
	return append(list, top("nn.TopK", nn.TopK), top("nn.BottomK", nn.BottomK),
		top("nn.TopP", func(_ []int, x []f32) int { return nn.TopP(make([]int, 100), x, 1e9) }),
		top("ann.TopK", func(indices []int, x []f32) int { return ann.TopK(indices, hilo.View[int32](x)) }),
		top("ann.BottomK", func(indices []int, x []f32) int { return ann.BottomK(indices, hilo.View[int32](x)) }),
		search("vmath.All", vmath.All, 1), search("vmath.Any", vmath.Any, 0),
		indexed("hilo.Gather", hilo.Gather[f32]), indexed("hilo.Scatter", hilo.Scatter[f32]),
		on("linalg.Median", func(o operands) { linalg.Median(o.dst.Data, o.a.Data) }),
		on("linalg.Quantile", func(o operands) { linalg.Quantile(o.dst.Data, o.a.Data, 0.9) }),
		on("vmath.SinCos", func(o operands) { vmath.SinCos(o.b.Data, o.dst.Data, o.a.Data) }),
		on("ann.SignBits", func(o operands) { ann.SignBits(hilo.View[uint64](o.dst.Data)[:len(o.a.Data)/64], o.a.Data) }),
		on("hilo.Decode", func(o operands) { hilo.Decode[f32](o.dst.Data, bytes(o.a.Data), binary.BigEndian) }),
		on("hilo.Encode", func(o operands) { hilo.Encode[f32](bytes(o.dst.Data), o.a.Data, binary.LittleEndian) }),
		on("quant.Dequantize", func(o operands) { quant.Dequantize(o.dst.Data, q8(o.a), quant.Q8_0) }),
		on("quant.Quantize", func(o operands) { _ = quant.Quantize(q8(o.dst), o.a.Data, quant.Q8_0) }),
		call{"hilo.Prefetch", func(o operands) func() { return func() { hilo.Prefetch(o.a.Data) } }, true},
	)
}

// viewAs reads m's rows as Ts, no more of each than ann's scans take.
func viewAs[T int8 | uint8 | uint64](m matrix) hilo.Matrix[T] {
	data := hilo.View[T](m.Data)
	return hilo.Matrix[T]{Rows: m.Rows, Cols: min(len(data)/m.Rows, 1<<15), Stride: len(data) / m.Rows, Data: data}
}

func scans[T int8 | uint8 | uint64](name string, row func(*nn.Pool, []int32, hilo.Matrix[T], []T), at func([]int32, hilo.Matrix[T], []uint32, []T)) []call {
	results := func(o operands) []int32 { return hilo.View[int32](o.dst.Data)[:o.a.Rows] }
	return []call{
		on("ann.Row"+name, func(o operands) { row(nil, results(o), viewAs[T](o.a), viewAs[T](o.b).Row(0)) }),
		{name: "ann." + name + "At", prepare: func(o operands) func() {
			rows := make([]uint32, o.a.Rows)
			return func() { at(results(o), viewAs[T](o.a), rows, viewAs[T](o.b).Row(0)) }
		}},
	}
}

// poolForms is the functions whose names end in On.
func poolForms() (list []call) {
	for name, f := range map[string]func(*nn.Pool, []f32, matrix){
		"RowFMax": nn.RowFMaxOn[f32], "RowFMin": nn.RowFMinOn[f32], "RowMax": nn.RowMaxOn[f32], "RowMin": nn.RowMinOn[f32],
	} {
		list = append(list, on("nn."+name+"On", func(o operands) { f(nil, o.dst.Data[:o.a.Rows], o.a) }))
	}
	for name, f := range map[string]func(*nn.Pool, []f32, matrix){
		"ColFMax": nn.ColFMaxOn[f32], "ColFMin": nn.ColFMinOn[f32], "ColMax": nn.ColMaxOn[f32], "ColMin": nn.ColMinOn[f32],
		"ColSum": nn.ColSumOn,
	} {
		list = append(list, on("nn."+name+"On", func(o operands) { f(nil, o.dst.Data[:o.a.Cols], o.a) }))
	}
	picking := func(name string, f func(o operands, rows []uint32)) {
		list = append(list, call{name: name, prepare: func(o operands) func() {
			rows := make([]uint32, o.a.Rows)
			return func() { f(o, rows) }
		}})
	}
	for name, f := range map[string]func(*nn.Pool, []f32, matrix, []uint32, []f32){
		"Dot": nn.DotAtOn[f32, f32], "Cosine": nn.CosineAtOn[f32, f32],
		"SquaredDistance": nn.SquaredDistanceAtOn[f32, f32], "L1Distance": nn.L1DistanceAtOn[f32, f32],
	} {
		picking("nn."+name+"AtOn", func(o operands, rows []uint32) { f(nil, o.dst.Data[:len(rows)], o.a, rows, o.b.Row(0)) })
	}
	results := func(o operands) []int32 { return hilo.View[int32](o.dst.Data)[:o.a.Rows] }
	picking("ann.DotAtOn", func(o operands, rows []uint32) {
		ann.DotAtOn(nil, results(o), viewAs[int8](o.a), rows, viewAs[int8](o.b).Row(0))
	})
	picking("ann.SquaredDistanceAtOn", func(o operands, rows []uint32) {
		ann.SquaredDistanceAtOn(nil, results(o), viewAs[uint8](o.a), rows, viewAs[uint8](o.b).Row(0))
	})
	picking("ann.HammingAtOn", func(o operands, rows []uint32) {
		ann.HammingAtOn(nil, results(o), viewAs[uint64](o.a), rows, viewAs[uint64](o.b).Row(0))
	})
	return append(list,
		on("nn.RowSoftmaxOn", func(o operands) { nn.RowSoftmaxOn(nil, o.dst, o.a) }),
		on("nn.TransposeOn", func(o operands) { nn.TransposeOn(nil, matrix{Rows: o.a.Cols, Cols: o.a.Rows, Data: o.dst.Data}, o.a) }),
		call{"nn.PackTransposed", func(o operands) func() { return func() { nn.PackTransposed(nil, o.a) } }, true},
		call{"nn.PackOn", func(o operands) func() { return func() { nn.PackOn(nil, o.a) } }, true},
		call{"nn.PackQuantizedOn", func(o operands) func() { return func() { nn.PackQuantizedOn(nil, blocks(o.a)) } }, true},
	)
}

// blocks reads the start of m's memory as a quantized matrix of its shape.
func blocks(m matrix) quant.Matrix {
	return quant.Matrix{Format: quant.Q4_0, Rows: m.Rows, Cols: m.Cols, Data: hilo.View[byte](m.Data)[:len(m.Data)/32*18]}
}

// byteCalls is the functions on linearly quantized bytes.
func byteCalls() []call {
	var q quant.Affine[uint8]
	codes := func(m matrix) hilo.Matrix[uint8] {
		return hilo.Matrix[uint8]{Rows: m.Rows, Cols: m.Cols, Data: hilo.View[uint8](m.Data)}
	}
	oneRow := func(m matrix, cols int) matrix { return matrix{Rows: 1, Cols: cols, Data: m.Data} }
	reader := func(name string, f func(w hilo.Matrix[uint8])) call {
		return call{name, func(o operands) func() { return func() { f(codes(o.a)) } }, true}
	}
	return []call{
		on("quant.QuantizeLinear", func(o operands) { quant.QuantizeLinear(codes(o.dst), o.a, q) }),
		on("quant.DequantizeLinear", func(o operands) { quant.DequantizeLinear(o.dst, codes(o.a), q) }),
		on("quant.DynamicQuantizeLinear", func(o operands) { quant.DynamicQuantizeLinear(codes(o.dst), o.a) }),
		reader("nn.PackBytes", func(w hilo.Matrix[uint8]) { nn.PackBytes(nil, w, q) }),
		reader("nn.PackBytesTransposed", func(w hilo.Matrix[uint8]) { nn.PackBytesTransposed(nil, w, q) }),
		reader("conv.PackBytes", func(w hilo.Matrix[uint8]) { conv.PackBytes(w, q, 1, 1, 1) }),
		on("nn.MatMulBytes", func(o operands) {
			nn.MatMulBytes(nil, oneRow(o.dst, o.a.Cols), codes(oneRow(o.b, o.a.Rows)), q, codes(o.a), q, nn.LinearOptions{})
		}),
		{name: "nn.LinearBytes", prepare: func(o operands) func() {
			w := nn.PackBytes(nil, codes(o.b), q)
			return func() {
				nn.LinearBytes(nil, oneRow(o.dst, o.b.Rows), codes(oneRow(o.a, o.b.Cols)), q, w, nn.LinearOptions{})
			}
		}},
		{name: "conv.ConvolveBytes", prepare: func(o operands) func() {
			f := conv.PackBytes(codes(o.b).Slice(0, 32, 0, 9), q, 1, 9, 32)
			x, dst := codes(o.a).Slice(0, o.a.Rows, o.a.Cols-32, o.a.Cols), o.dst.Slice(0, o.a.Rows, 0, 32)
			w := conv.Window{X: conv.Axis{Size: x.Rows, Kernel: 9, After: 8}}
			return func() { conv.ConvolveBytes(nil, dst, x, q, f, w, conv.Options{}) }
		}},
	}
}

func matrixCalls() (list []call) {
	for _, r := range rules[f32]() {
		list = append(list,
			on("hilo.Row"+r.name, func(o operands) { r.row(o.dst.Data[:o.a.Rows], o.a) }),
			on("hilo.Col"+r.name, func(o operands) { r.col(o.dst.Data[:o.a.Cols], o.a) }))
	}
	for name, f := range map[string]func(*nn.Pool, []f32, matrix, []f32){
		"nn.MatVec": nn.MatVec[f32, f32], "nn.RowCosine": nn.RowCosine[f32, f32], "nn.RowSquaredDistance": nn.RowSquaredDistance[f32, f32], "nn.RowL1Distance": nn.RowL1Distance[f32, f32],
	} {
		list = append(list, on(name, func(o operands) { f(nil, o.dst.Data[:o.a.Rows], o.a, o.b.Row(0)) }))
	}
	for name, f := range map[string]func([]f32, matrix, []uint32, []f32){
		"nn.DotAt": nn.DotAt[f32, f32], "nn.CosineAt": nn.CosineAt[f32, f32], "nn.SquaredDistanceAt": nn.SquaredDistanceAt[f32, f32], "nn.L1DistanceAt": nn.L1DistanceAt[f32, f32],
	} {
		list = append(list, call{name: name, prepare: func(o operands) func() {
			rows := make([]uint32, o.a.Rows)
			return func() { f(o.dst.Data[:len(rows)], o.a, rows, o.b.Row(0)) }
		}})
	}
	for name, f := range map[string]func([]f32, [][]f32, []f32){
		"nn.DotEach": nn.DotEach[[]f32, f32, f32], "nn.CosineEach": nn.CosineEach[[]f32, f32, f32],
		"nn.SquaredDistanceEach": nn.SquaredDistanceEach[[]f32, f32, f32], "nn.L1DistanceEach": nn.L1DistanceEach[[]f32, f32, f32],
	} {
		list = append(list, call{name: name, prepare: func(o operands) func() {
			rows := slices.Collect(slices.Chunk(o.a.Data, o.a.Cols))
			return func() { f(o.dst.Data[:len(rows)], rows, o.b.Row(0)) }
		}})
	}
	list = slices.Concat(list, poolForms(), byteCalls(),
		scans("Dot", ann.RowDot[int8, int8], ann.DotAt), scans("SquaredDistance", ann.RowSquaredDistance[uint8], ann.SquaredDistanceAt), scans("Hamming", ann.RowHamming, ann.HammingAt))
	for name, f := range map[string]func(dst, x, cos, sin []f32, headDim int){"nn.RoPE": nn.RoPE, "nn.RoPEInterleaved": nn.RoPEInterleaved} {
		list = append(list, on(name, func(o operands) { f(o.dst.Data, o.a.Data, o.b.Data[:o.a.Cols/4], o.b.Data[:o.a.Cols/4], o.a.Cols) }))
	}
	first := func(m matrix, cols int) matrix { return matrix{Rows: 1, Cols: cols, Data: m.Data} }
	linear := func(name string, pack func(matrix) *nn.Packed) call {
		return call{name: name, prepare: func(o operands) func() {
			w := pack(o.b)
			return func() { nn.Linear(nil, first(o.dst, o.b.Rows), first(o.a, o.b.Cols), w, nn.LinearOptions{}) }
		}}
	}
	alongRows := func(m matrix) conv.Window { return conv.Window{X: conv.Axis{Size: m.Rows, Kernel: 3, Before: 2}} }
	quarters := func(m matrix, count int) matrix { return m.Slice(0, m.Rows, 0, m.Cols/4*count) }
	gru := func(name string, f func(p *nn.Pool, dst, fromInput, fromState, old matrix)) call {
		return on(name, func(o operands) { f(nil, quarters(o.dst, 1), quarters(o.a, 3), quarters(o.b, 3), quarters(o.a, 1)) })
	}
	pack, packQuantized := func(m matrix) *nn.Packed { return nn.Pack(m) }, func(m matrix) *nn.Packed { return nn.PackQuantized(blocks(m)) }
	return append(list, linear("nn.Linear", pack), linear("nn.Linear,quantized", packQuantized),
		on("nn.Route", func(o operands) {
			ids := hilo.Matrix[uint32]{Rows: o.b.Rows, Cols: 16, Data: hilo.View[uint32](o.b.Data)}
			nn.Route(nil, ids, o.dst.Slice(0, o.dst.Rows, 0, 16), o.a, nn.RouteOptions{})
		}),
		call{name: "nn.Experts", prepare: func(o operands) func() {
			down := matrix{Rows: o.b.Cols, Cols: 8, Data: o.b.Data}
			experts := []nn.Expert{{GateUp: pack(o.b.Slice(0, 16, 0, o.b.Cols)), Down: pack(down)}}
			ids := hilo.Matrix[uint32]{Rows: o.a.Rows, Cols: 1, Data: make([]uint32, o.a.Rows)}
			return func() { nn.Experts(nil, o.dst, o.a, experts, ids, o.b.Slice(0, o.b.Rows, 0, 1), nn.ExpertsOptions{}) }
		}},
		call{"conv.Pack", func(o operands) func() { return func() { conv.Pack(o.a, 1, 1, 1) } }, true},
		call{name: "conv.Convolve", prepare: func(o operands) func() {
			f, w := conv.Pack(o.b, 1, 1, 1), conv.Window{}
			return func() { conv.Convolve(nil, first(o.dst, o.b.Rows), first(o.a, o.b.Cols), f, w, conv.Options{}) }
		}},
		call{"conv.PackTransposed", func(o operands) func() { return func() { conv.PackTransposed(o.a, conv.TransposedWindow{}, 1) } }, true},
		call{name: "conv.ConvolveTransposed", prepare: func(o operands) func() {
			var w conv.TransposedWindow
			f := conv.PackTransposed(o.b, w, 1)
			return func() {
				conv.ConvolveTransposed(nil, first(o.dst, o.b.Cols), first(o.a, o.b.Rows), f, w, conv.Options{})
			}
		}},
		on("conv.MaxPool", func(o operands) { conv.MaxPool(nil, o.dst, o.a, alongRows(o.a)) }),
		on("conv.MeanPool", func(o operands) { conv.MeanPool(nil, o.dst, o.a, alongRows(o.a), conv.MeanPoolOptions{}) }),
		on("conv.MeanPool,global", func(o operands) {
			conv.MeanPool(nil, first(o.dst, o.a.Cols), o.a, conv.Window{X: conv.Axis{Size: o.a.Rows, Kernel: o.a.Rows}}, conv.MeanPoolOptions{})
		}),
		on("conv.Resize", func(o operands) {
			conv.Resize(nil, o.dst, o.a, conv.Resizing{X: conv.Scaling{From: o.a.Rows, To: o.a.Rows, Scale: 0.9}})
		}),
		call{name: "conv.Convolve,depthwise", prepare: func(o operands) func() {
			f := conv.Pack(matrix{Rows: o.a.Cols, Cols: 3, Data: make([]float32, 3*o.a.Cols)}, 1, 3, o.a.Cols)
			return func() { conv.Convolve(nil, o.dst, o.a, f, alongRows(o.a), conv.Options{}) }
		}},
		call{"nn.Pack", func(o operands) func() { return func() { pack(o.a) } }, true},
		call{"nn.PackFrom", func(o operands) func() {
			w := nn.StoredMatrix{Format: quant.F32, Rows: o.a.Rows, Cols: o.a.Cols, Data: bytes.NewReader(hilo.View[byte](o.a.Data))}
			return func() { nn.PackFrom(nil, []nn.StoredMatrix{w}) }
		}, true},
		call{"nn.PackQuantized", func(o operands) func() { return func() { packQuantized(o.a) } }, true},
		call{name: "nn.Packed.Row", prepare: func(o operands) func() {
			w := pack(o.a)
			return func() { w.Row(o.dst.Row(0), 0) }
		}},
		on("nn.RoPETable", func(o operands) { nn.RoPETable(o.dst.Row(0), o.a.Row(0), 5, 1e4) }),
		call{"nn.RoPEFrequencies", func(o operands) func() { // It has one slice, as a reader does.
			return func() { nn.RoPEFrequencies(hilo.View[float64](o.a.Data[:o.a.Cols&^1]), 1e4) }
		}, true},
		on("nn.RoPEAngles", func(o operands) {
			n := o.a.Cols / 2
			nn.RoPEAngles(o.dst.Data[:n], o.dst.Data[n:][:n], 5, hilo.View[float64](o.a.Data[:2*n]))
		}),
		on("nn.RowRMSNorm", func(o operands) { nn.RowRMSNorm(nil, o.dst, o.a, o.b.Row(0), 1) }),
		on("nn.RowLayerNorm", func(o operands) { nn.RowLayerNorm(nil, o.dst, o.a, o.b.Row(0), o.b.Row(0), 1) }),
		on("nn.GroupNorm", func(o operands) { nn.GroupNorm(nil, o.dst, o.a, 2, nn.GroupNormOptions{Activation: nn.WithGELU}) }),
		on("nn.InstanceNorm", func(o operands) { nn.InstanceNorm(nil, o.dst, o.a, nn.GroupNormOptions{}) }),
		on("nn.ScaleShift", func(o operands) { nn.ScaleShift(nil, o.dst, o.a, nn.ScaleShiftOptions{Scale: o.b.Row(0)}) }),
		call{name: "nn.GatedDeltaRule", prepare: func(o operands) func() {
			keys, gates := o.b.Slice(0, o.b.Rows, 0, 4), o.b.Slice(0, o.b.Rows, 0, 1)
			batch := []nn.Recurrence{{Rows: o.a.Rows, State: make([]f32, nn.DeltaStateSize(1, keys.Cols, o.a.Cols))}}
			return func() {
				nn.GatedDeltaRule(nil, o.dst, keys, keys, o.a, gates, gates, batch, nn.DeltaRuleOptions{Heads: 1})
			}
		}},
		call{name: "nn.CausalConvolve", prepare: func(o operands) func() {
			batch := []nn.Recurrence{{Rows: o.a.Rows, State: make([]f32, 3*o.a.Cols)}}
			return func() { nn.CausalConvolve(nil, o.dst, o.a, o.b.Slice(0, 4, 0, o.b.Cols), batch, nn.CausalOptions{}) }
		}},
		on("nn.LSTMGates", func(o operands) {
			nn.LSTMGates(nil, quarters(o.dst, 1), quarters(o.b, 1), quarters(o.a, 4), quarters(o.b, 1))
		}),
		gru("nn.GRUGates", nn.GRUGates), gru("nn.GRUReset", nn.GRUReset), gru("nn.GRUUpdate", nn.GRUUpdate),
		on("hilo.Transpose", func(o operands) { hilo.Transpose(matrix{Rows: o.a.Cols, Cols: o.a.Rows, Data: o.dst.Data}, o.a) }),
		on("nn.AttentionBatch", func(o operands) {
			batch := []nn.Sequence{{Queries: 1, Keys: o.a.Rows, Pages: []int32{0}}}
			nn.AttentionBatch(nil, first(o.dst, o.a.Cols), first(o.b, o.a.Cols), o.a, o.a, o.a.Rows, batch, nn.AttentionOptions{Heads: 1})
		}),
		on("ann.RowBitPlaneDot", func(o operands) {
			planes := viewAs[uint64](o.b)
			ann.RowBitPlaneDot(nil, hilo.View[int32](o.dst.Data)[:o.a.Rows], viewAs[uint64](o.a), planes.Slice(0, 8, 0, planes.Cols))
		}),
		on("ann.RowLookupSum", func(o operands) {
			codes := viewAs[uint8](o.a)
			codes = codes.Slice(0, codes.Rows, 32, 32+min(codes.Cols-32, len(o.b.Data)/256))
			ann.RowLookupSum(nil, o.dst.Data[:codes.Rows], codes, matrix{Rows: codes.Cols, Cols: 256, Data: o.b.Data})
		}),
		on("ann.Nearest", func(o operands) {
			n := o.a.Rows
			ann.Nearest(nil, hilo.View[int32](o.dst.Data[:n]), o.dst.Data[n:][:n], o.a, o.b.Slice(0, 16, 0, o.b.Cols))
		}),
		on("linalg.Gemm", func(o operands) {
			linalg.Gemm(nil, true, false, 1, o.b.Slice(0, o.b.Rows, 0, 16), o.a, 0, matrix{Rows: 16, Cols: o.a.Cols, Data: o.dst.Data})
		}),
		on("linalg.Gemv", func(o operands) { linalg.Gemv(nil, false, 1, o.a, o.b.Row(0), 0, o.dst.Data[:o.a.Rows]) }),
		on("nn.ColSum", func(o operands) { nn.ColSum(o.dst.Data[:o.a.Cols], o.a) }),
		on("nn.RowSoftmax", func(o operands) { nn.RowSoftmax(o.dst, o.a) }),
		on("nn.MatMul", func(o operands) { nn.MatMul(nil, first(o.dst, o.a.Cols), first(o.b, o.a.Rows), o.a) }),
		on("nn.MatMulT", func(o operands) { nn.MatMulT(nil, first(o.dst, o.a.Rows), first(o.b, o.a.Cols), o.a) }),
		on("nn.Attention", func(o operands) {
			nn.Attention(nil, first(o.dst, o.a.Cols), first(o.b, o.a.Cols), o.a, o.a, nn.AttentionOptions{Heads: 1})
		}),
	)
}

func TestEveryKernelHasACall(t *testing.T) {
	if testing.Short() {
		t.Skip("is the same on every CPU")
	}
	api, err := os.ReadFile("testdata/api.txt")
	if err != nil {
		t.Fatal(err)
	}
	calls := slices.Concat(sliceCalls(), matrixCalls())
	for _, match := range regexp.MustCompile(`(?m)^func ((?:hilo|vmath|quant|nn|conv|ann|linalg)\.\w+).*(?:\[\]|Matrix)`).FindAllStringSubmatch(string(api), -1) {
		constantTime := match[1] == "hilo.View" || match[1] == "hilo.TryView"
		partOfPacking := match[1] == "nn.MakeLarge" // It reads no slice.
		if !constantTime && !partOfPacking && !slices.ContainsFunc(calls, func(c call) bool { return c.name == match[1] }) {
			t.Errorf("%s is missing, so nothing checks its races or the collector's wait", match[1])
		}
	}
}

// BenchmarkCollectorWait lists the calls that hold a collection up the longest. The promise is under 1 ms.
//
//	go test -run xx -bench CollectorWait -benchtime 1x .
func BenchmarkCollectorWait(b *testing.B) {
	type finding struct {
		what string
		wait time.Duration
	}
	var findings []finding
	const elements = 1 << 23
	for _, shape := range []struct {
		name  string
		cols  int
		calls []call
	}{{"long", elements, sliceCalls()}, {"wide", elements / 32, matrixCalls()}, {"square", 2048, matrixCalls()}, {"tall", 32, matrixCalls()}} {
		o := newOperands(elements/shape.cols, shape.cols)
		for _, c := range shape.calls {
			// The better of two trials, since a busy machine also makes a collection wait.
			run := c.prepare(o)
			findings = append(findings, finding{c.name + ", " + shape.name, min(kt.CollectorWait(run), kt.CollectorWait(run))})
		}
	}
	slices.SortFunc(findings, func(x, y finding) int { return cmp.Compare(y.wait, x.wait) })
	for _, f := range append(findings[:10:10], finding{"an idle loop", kt.CollectorWait(func() {})}) {
		fmt.Printf("%-36s %v\n", f.what, f.wait)
	}
	b.ReportMetric(float64(findings[0].wait.Microseconds()), "worst-µs")
	b.ReportMetric(0, "ns/op")
}

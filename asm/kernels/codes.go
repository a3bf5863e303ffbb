package kernels

import (
	"fmt"

	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
	"github.com/hilo/hilo/internal/layout"
)

// This file makes the compressed vectors of package ann, and reads those that are codes into tables.

func quantizeEvenly(to isa.Type, x, step, offset isa.Vec) isa.Vec {
	lowest, q := map[isa.Type]float64{isa.I8: -128}[to], x.Sub(offset).Div(step)
	q = q.And(q.Eq(q).Lanes()) // NaN gives 0.
	return limit(q, lowest, lowest+255).RoundToInt32().As(isa.Integer(to.Kind, 4)).Narrow(to)
}

func dequantizeEvenly(codes, step, offset isa.Vec) isa.Vec {
	return codes.Widen(isa.Integer(codes.Type.Kind, 4)).ToFloat32().MulAdd(step, offset)
}

// signBits fills whole words. Each lane that is above zero brings its own bit of one half.
func signBits(b *isa.Builder) {
	dst, x, n := b.Arg("dst"), b.Arg("x"), b.Arg("n")
	half := func(first int) isa.Vec {
		own := b.Sequence(isa.U32, 32, func(i int) uint64 { return 1 << i })
		return own.And(x.Load(first, own.Span()).Gt(0).Lanes()).FoldParts(orLanes)
	}
	b.While("words", n.Ne(0), func() {
		dst.StoreLane(0, orLanes(isa.Transpose(half(0), half(32), 1)).Regroup(isa.U64).Fold(orLanes))
		dst.IncElements(1)
		x.IncElements(64)
		n.Inc(-1)
	})
}

// butterflies pairs the vectors that are 1 apart, then 2, and so on.
func butterflies(v []isa.Vec) {
	for distance := 1; distance < len(v); distance *= 2 {
		for i := range v {
			if j := i | distance; j != i {
				v[i], v[j] = v[i].Add(v[j]), v[i].Sub(v[j])
			}
		}
	}
}

// hadamardBlocks is scalar.HadamardBlocks, for whole blocks.
func hadamardBlocks(b *isa.Builder) {
	dst, x, n, scale, one := b.Arg("dst"), b.Arg("x"), b.Arg("n"), b.Scalar("scale"), b.Whole(isa.F32, 1)
	b.DoWhile("blocks", n.Ne(0), func() {
		v := make([]isa.Vec, layout.HadamardBlock/one.Lanes)
		for i := 0; i < len(v); i += 2 {
			pair := []isa.Vec{x.Load(i*one.Lanes, one).Mul(scale), x.Load((i+1)*one.Lanes, one).Mul(scale)}
			for distance := 1; distance < one.Lanes; distance *= 2 {
				pair[0], pair[1] = isa.Transpose(pair[0], pair[1], distance)
				butterflies(pair)
				pair[0], pair[1] = isa.Transpose(pair[0], pair[1], distance)
			}
			copy(v[i:], pair)
		}
		butterflies(v)
		dst.Store(0, b.Whole(isa.F32, len(v)), isa.Concat(v...))
		dst.IncElements(layout.HadamardBlock)
		x.IncElements(layout.HadamardBlock)
		n.Inc(-layout.HadamardBlock)
	})
}

// joinTransforms is scalar.JoinTransforms, for whole registers.
func joinTransforms(ways int) shape.Case {
	return shape.Case{Name: fmt.Sprint(ways), Values: []string{fmt.Sprint(ways)}, Body: func(b *isa.Builder) {
		parts, n, one := []isa.Int{b.Arg("x")}, b.Arg("n"), b.Whole(isa.F32, 1)
		for len(parts) < ways {
			parts = append(parts, parts[len(parts)-1].AddElements(b.Arg("distance")))
		}
		b.DoWhile("vectors", n.Ne(0), func() {
			var v []isa.Vec
			for _, p := range parts {
				v = append(v, p.Load(0, one))
			}
			butterflies(v)
			for i, p := range parts {
				p.Store(0, one, v[i])
				p.IncElements(one.Lanes)
			}
			n.Inc(-one.Lanes)
		})
	}}
}

// addEntries is scalar.AddEntries. It takes eight rows side by side with scalar
// loads, which are faster than the gathers of AMD's CPUs and of many of Intel's.
func addEntries(b *isa.Builder) {
	done, first := b.Int(0), isa.Span{Parts: 1, Lanes: 1}
	for _, height := range []int{8, 1} {
		top, end := b.Label("rows"), b.Label("after_rows")
		b.Mark(top)
		b.JumpIf(done.Add(height).Gt(b.Arg("n")), end)
		rows, sums := make([]isa.Int, height), make([]isa.Vec, height)
		for i := range rows {
			rows[i], sums[i] = b.Arg("codes").Add(done.Add(i).Mul(b.Arg("stride"))), b.Arg("dst").AddElements(done).Load(i, first).Copy()
		}
		table, left, step := b.Arg("table"), b.Arg("cols"), b.Arg("tableStride").Mul(isa.F32.Size)
		for _, cols := range []int{8, 1} {
			b.While("codes", left.Ge(cols), func() {
				for j := range cols {
					for i, row := range rows {
						sums[i].Set(table.AddEntry(row.LoadInt(j), sums[i]))
					}
					table.Inc(step)
				}
				for _, row := range rows {
					row.IncElements(cols)
				}
				left.Inc(-cols)
			})
		}
		dst := b.Arg("dst").AddElements(done)
		for i, sum := range sums {
			dst.StoreLane(i, sum)
		}
		done.Inc(height)
		b.Jump(top)
		b.Mark(end)
	}
}

func largestCode(b *isa.Builder) {
	x, largest, larger := b.Arg("x"), b.Const(isa.U8, 0).Repeat(1), extreme(isa.High)
	shape.Sweep(b, b.Arg("n"), b.Whole(isa.U8, 4), []isa.Int{x}, func(s isa.Span) { largest.Set(largest.Max(x.Load(0, s).FoldParts(larger))) })
	b.SetResult("largest", largest.Fold(larger))
}

func codes() []shape.Function {
	const line = ", step, offset float32)"
	return append(functions(
		shape.Map{Name: "quantize", Public: "ann.Quantize", Signature: "[B Byte](dst []B, x []float32" + line, Twin: "scalar.QuantizeEvenly", Formula: quantizeEvenly},
		shape.Map{Name: "dequantize", Public: "ann.Dequantize", Signature: "[B Byte](dst []float32, codes []B" + line, Twin: "scalar.DequantizeEvenly", Formula: dequantizeEvenly},
	),
		shape.Function{Name: "signBits", Signature: "(dst []uint64, x []float32)", Twin: "scalar.SignBits", Body: signBits},
		shape.Function{Name: "hadamardBlocks", Signature: "(dst, x []float32, scale float32)", Twin: "scalar.HadamardBlocks", Body: hadamardBlocks},
		shape.Function{
			Name: "joinTransforms", Signature: "(x []float32, distance, ways int)", Twin: "scalar.JoinTransforms",
			Selector: "ways", Cases: []shape.Case{joinTransforms(2), joinTransforms(4)},
		},
		shape.Function{Name: "addEntries", Signature: "(dst []float32, codes []uint8, table []float32, cols, stride, tableStride int)", Twin: "scalar.AddEntries", Body: addEntries},
		shape.Function{Name: "largestCode", Signature: "(x []uint8) (largest uint8)", Twin: "scalar.LargestCode", Body: largestCode},
	)
}

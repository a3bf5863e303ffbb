package kernels

import (
	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/scalar"
)

// The passes over a matrix that have a value for each column: the norms of images, and a scale and shift.

// addDeviations is scalar.AddDeviations. It walks down a few columns at a time, with their sums in registers.
// No prefetcher follows that order, so it asks for as much as it reads. With a gap, that is
// ColumnStreams streams in turn, and otherwise the same columns of the rows ahead.
func addDeviations(b *isa.Builder) {
	centers, sums, squares, x := b.Arg("centers"), b.Arg("sums"), b.Arg("squares"), b.Arg("x")
	step, gap := b.Arg("stride").Mul(isa.F32.Size), b.Arg("gap").Mul(isa.F32.Size)
	rowsAhead := func() isa.Int { return x.AddElements(b.Arg("ahead")) }
	next := rowsAhead()
	shape.Sweep(b, b.Arg("n"), b.Whole(isa.F32, b.Unroll(4)), []isa.Int{centers, sums, squares, x}, func(s isa.Span) {
		bytes := s.Elements() * isa.F32.Size
		nextStep := b.Int(bytes / scalar.ColumnStreams)
		b.If("same_columns", gap.Eq(0), func() {
			next.Set(rowsAhead())
			nextStep.Set(step)
		})
		center, row, left := centers.Load(0, s).Copy(), x.Copy(), b.Arg("rows")
		totals, one := zeroSums(b, isa.F32, 2, s.Parts), isa.Span{Parts: 1, Lanes: s.Lanes, Count: s.Count}
		b.While("rows", left.Ne(0), func() {
			stream := left.And(scalar.ColumnStreams - 1).Mul(gap).Add(next)
			for offset := 0; offset < bytes; offset += layout.CacheLine {
				stream.PrefetchStream(offset)
			}
			next.Inc(nextStep)
			for i := range s.Parts {
				sum, square := totals[0].Part(i), totals[1].Part(i)
				deviation := center.Part(i).Sub(row.Load(i*s.Lanes, one))
				sum.Set(sum.Sub(deviation))
				square.Set(deviation.MulAdd(deviation, square))
			}
			row.Inc(step)
			left.Inc(-1)
		})
		sums.Store(0, s, sums.Load(0, s).Add(totals[0]))
		squares.Store(0, s, squares.Load(0, s).Add(totals[1]))
	})
}

// A columnFormula takes x, and its column's value in each of some vectors.
type columnFormula func(x isa.Vec, values []isa.Vec) isa.Vec

// mapColumns returns the body of scalar.MapColumns for a formula of the named vectors. Choosing
// the activation at each step would show beside so little work, so none and ReLU have loops of their own.
func mapColumns(formula columnFormula, names ...string) func(*isa.Builder) {
	return func(b *isa.Builder) {
		b.If("plain", b.Arg("RectifierForm").Eq(scalar.Unbent), func() {
			mapStreams(b, formula, names, false)
			b.Return()
		})
		b.If("floor", b.Arg("RectifierForm").Eq(scalar.Floor), func() {
			zero, low := b.Scalar("ClampZero"), b.Scalar("ClampLow")
			floored := func(x isa.Vec, values []isa.Vec) isa.Vec { return low.Quick(isa.High, formula(x, values).Add(zero)) }
			mapStreams(b, floored, names, false)
			b.Return()
		})
		mapStreams(b, formula, names, true)
	}
}

// mapStreams takes rows that lie far apart side by side. They share the loads
// of the vectors, and get more from memory than a single stream does.
func mapStreams(b *isa.Builder, formula columnFormula, names []string, rectified bool) {
	dst, x, rows := b.Arg("dst"), b.Arg("x"), b.Arg("Rows")
	dstGap, xGap := b.Arg("DstGap").Mul(isa.F32.Size), b.Arg("XGap").Mul(isa.F32.Size)
	b.DoWhile("rows", rows.Ne(0), func() {
		to, from := dst.Copy(), x.Copy()
		var vectors []isa.Int
		for _, name := range names {
			vectors = append(vectors, b.Arg(name))
		}
		shape.Sweep(b, b.Arg("Cols"), b.Whole(isa.F32, b.Unroll(4)), append(vectors, to, from), func(s isa.Span) {
			results := make([]isa.Vec, scalar.ColumnStreams)
			eachStream(from, xGap, func(i int, row isa.Int) { results[i] = row.Load(0, s).Copy() })
			for part := range s.Parts {
				var values []isa.Vec
				for _, vector := range vectors {
					values = append(values, vector.Load(part*s.Lanes, isa.Span{Parts: 1, Lanes: s.Lanes, Count: s.Count}))
				}
				for _, result := range results {
					result.Part(part).Set(formula(result.Part(part), values))
				}
			}
			if rectified {
				ending{b: b, span: s, sums: results}.rectify()
			}
			eachStream(to, dstGap, func(i int, row isa.Int) { row.Store(0, s, results[i]) })
		})
		dst.IncElements(b.Arg("DstStride"))
		x.IncElements(b.Arg("XStride"))
		rows.Inc(-1)
	})
}

func eachStream(row, gap isa.Int, f func(i int, row isa.Int)) {
	for i := range scalar.ColumnStreams {
		if i > 0 {
			row = row.Add(gap)
		}
		f(i, row)
	}
}

func columnSteps() []shape.Function {
	type vec = isa.Vec
	form := func(name string, formula columnFormula, names ...string) shape.Case {
		return shape.Case{Name: name, Values: []string{"scalar." + name}, Body: mapColumns(formula, names...)}
	}
	return []shape.Function{
		{
			Name: "AddDeviations", Twin: "scalar.AddDeviations", Body: addDeviations,
			Signature: "(centers, sums, squares, x []float32, rows, stride, ahead, gap int)",
		},
		{
			Name: "MapColumns", Twin: "scalar.MapColumns", Struct: scalar.ColumnMap{}, Selector: "form",
			Signature: "(dst, x []float32, form scalar.ColumnForm, m *scalar.ColumnMap)",
			Cases: []shape.Case{
				form("Unchanged", func(x vec, _ []vec) vec { return x }),
				form("Scaled", func(x vec, v []vec) vec { return x.Mul(v[0]) }, "Scale"),
				form("Shifted", func(x vec, v []vec) vec { return x.Add(v[0]) }, "Shift"),
				form("ScaledAndShifted", func(x vec, v []vec) vec { return x.MulAdd(v[0], v[1]) }, "Scale", "Shift"),
				form("Standardized", func(x vec, v []vec) vec { return standardize(x, v[0], v[1], v[2]) }, "Center", "Scale", "Shift"),
			},
		},
	}
}

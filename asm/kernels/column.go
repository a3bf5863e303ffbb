package kernels

import (
	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/scalar"
)

// The passes over a matrix that have a value for each column: the norms of images, and a scale and shift.

// addDeviations is scalar.AddDeviations. It walks down a few columns at a time, with their sums in
// registers. No prefetcher follows that order, so it asks for the same columns of the rows that come next.
func addDeviations(b *isa.Builder) {
	centers, sums, squares, x := b.Arg("centers"), b.Arg("sums"), b.Arg("squares"), b.Arg("x")
	step := b.Arg("stride").Mul(isa.F32.Size)
	ahead := step.Mul(b.Arg("rows"))
	shape.Sweep(b, b.Arg("n"), b.Whole(isa.F32, b.Unroll(4)), []isa.Int{centers, sums, squares, x}, func(s isa.Span) {
		center, row, left := centers.Load(0, s).Copy(), x.Copy(), b.Arg("rows")
		totals, one := zeroSums(b, isa.F32, 2, s.Parts), isa.Span{Parts: 1, Lanes: s.Lanes, Count: s.Count}
		b.DoWhile("rows", left.Ne(0), func() {
			next := row.Add(ahead)
			for bytes := 0; bytes < s.Elements()*isa.F32.Size; bytes += layout.CacheLine {
				next.PrefetchStream(bytes)
			}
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

// mapColumns returns the body of scalar.MapColumns for a formula of x and the named vectors.
// A row and its partner share the loads of those.
func mapColumns(formula func(x isa.Vec, values []isa.Vec) isa.Vec, names ...string) func(*isa.Builder) {
	return func(b *isa.Builder) {
		dstRow, xRow, rows := b.Arg("dst"), b.Arg("x"), b.Arg("Rows")
		b.DoWhile("rows", rows.Ne(0), func() {
			dst, x := dstRow.Copy(), xRow.Copy()
			otherDst, otherX := dst.AddElements(b.Arg("DstGap")), x.AddElements(b.Arg("XGap"))
			var vectors []isa.Int
			for _, name := range names {
				vectors = append(vectors, b.Arg(name))
			}
			pointers := append([]isa.Int{dst, x, otherDst, otherX}, vectors...)
			shape.Sweep(b, b.Arg("Cols"), b.Whole(isa.F32, b.Unroll(4)), pointers, func(s isa.Span) {
				var results, otherResults []isa.Vec
				one := isa.Span{Parts: 1, Lanes: s.Lanes, Count: s.Count}
				for i := range s.Parts {
					var values []isa.Vec
					for _, vector := range vectors {
						values = append(values, vector.Load(i*s.Lanes, one))
					}
					results = append(results, formula(x.Load(i*s.Lanes, one), values))
					otherResults = append(otherResults, formula(otherX.Load(i*s.Lanes, one), values))
				}
				both := []isa.Vec{isa.Concat(results...), isa.Concat(otherResults...)}
				ending{b: b, span: s, sums: both}.rectify()
				dst.Store(0, s, both[0])
				otherDst.Store(0, s, both[1])
			})
			dstRow.IncElements(b.Arg("DstStride"))
			xRow.IncElements(b.Arg("XStride"))
			rows.Inc(-1)
		})
	}
}

func columnSteps() []shape.Function {
	type vec = isa.Vec
	form := func(name string, formula func(x vec, values []vec) vec, names ...string) shape.Case {
		return shape.Case{Name: name, Values: []string{"scalar." + name}, Body: mapColumns(formula, names...)}
	}
	return []shape.Function{
		{
			Name: "AddDeviations", Twin: "scalar.AddDeviations", Body: addDeviations,
			Signature: "(centers, sums, squares, x []float32, rows, stride int)",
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

package kernels

import (
	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
	"github.com/hilo/hilo/internal/scalar"
)

// addOuter is scalar.AddOuter. Several rows share each load of y.
func addOuter(b *isa.Builder) {
	x, a, rows, alpha := b.Arg("x"), b.Arg("a"), b.Arg("rows"), b.Scalar("alpha")
	group := func(count, parts int) func() {
		return func() {
			pointers := []isa.Int{b.Arg("y")}
			var factors []isa.Vec
			for range count {
				pointers, factors = append(pointers, a.Copy()), append(factors, x.Broadcast(0).Mul(alpha))
				x.IncElements(b.Arg("step"))
				a.IncElements(b.Arg("stride"))
			}
			shape.Sweep(b, b.Arg("n"), b.Whole(a.Elem, parts), pointers, func(s isa.Span) {
				y, sums := pointers[0].Load(0, s), make([]isa.Vec, count)
				for i, row := range pointers[1:] { // All loads go first, or rows 4 KiB apart would wait for each other's stores.
					sums[i] = y.MulAdd(factors[i], row.Load(0, s))
				}
				for i, row := range pointers[1:] {
					row.Store(0, s, sums[i])
				}
			})
			rows.Inc(-count)
		}
	}
	const height = 4
	b.While("groups", rows.Ge(height), group(height, 2))
	b.While("rows", rows.Ne(0), group(1, 4))
}

// combineRows is scalar.CombineRows. Several rows share each load and store of the sums.
func combineRows(b *isa.Builder) {
	x, a, rows := b.Arg("x"), b.Arg("a"), b.Arg("rows")
	group := func(count int) func() {
		return func() {
			pointers := []isa.Int{b.Arg("sums")}
			var factors []isa.Vec
			for i := range count {
				pointers, factors = append(pointers, a.Copy()), append(factors, x.Broadcast(i))
				a.IncElements(b.Arg("stride"))
			}
			shape.Sweep(b, b.Arg("n"), b.Whole(a.Elem, 4), pointers, func(s isa.Span) {
				sum := pointers[0].Load(0, s)
				for i, row := range pointers[1:] {
					sum = row.Load(0, s).MulAdd(factors[i], sum)
				}
				pointers[0].Store(0, s, sum)
			})
			x.IncElements(count)
			rows.Inc(-count)
		}
	}
	const height = 6
	b.While("groups", rows.Ge(height), group(height))
	b.While("pairs", rows.Ge(2), group(2))
	b.If("last", rows.Ne(0), group(1))
}

// dotGroups is scalar.DotGroups. A group's rows share each load of x.
func dotGroups(b *isa.Builder) {
	dst, a, n, stride := b.Arg("dst"), b.Arg("a"), b.Arg("n"), b.Arg("stride").Mul(b.TypeOf("a").Size)
	t := dst.Elem
	one, line := b.Whole(t, 1), panelOf(t)
	b.DoWhile("groups", n.Ne(0), func() {
		sums, pointers := zeroSums(b, t, scalar.GroupHeight, line/one.Lanes), []isa.Int{b.Arg("x")}
		for range sums {
			pointers = append(pointers, a.Copy())
			a.Inc(stride)
		}
		// addLine leaves the sums of the line's first lanes alone, if skipped counts any.
		addLine := func(skipped *isa.Int) {
			for part := range line / one.Lanes {
				x := pointers[0].Load(part*one.Lanes, one)
				var keep isa.Mask
				if skipped != nil {
					keep = b.FirstLanes(t, skipped.Sub(part*one.Lanes))
				}
				for i, row := range pointers[1:] {
					sum := sums[i].Part(part)
					next := row.Load(part*one.Lanes, one).MulAdd(x, sum)
					if skipped != nil {
						next = keep.Select(sum, next)
					}
					sum.Set(next)
				}
			}
		}
		advance := func(count any) {
			for _, p := range pointers {
				p.IncElements(count)
			}
		}
		left := b.Arg("cols")
		b.HotWhile("lines", left.Ge(line), func() {
			addLine(nil)
			advance(line)
			left.Inc(-line)
		})
		b.If("tail", left.Ne(0), func() {
			advance(left.Sub(line))
			done := b.Int(line).Sub(left)
			addLine(&done)
		})
		for i, sum := range sums {
			dst.StoreLane(i, sum.FoldWith(isa.Add))
		}
		dst.IncElements(len(sums))
		n.Inc(-len(sums))
	})
}

// swap is scalar.Swap.
func swap(b *isa.Builder) {
	x, y := b.Arg("x"), b.Arg("y")
	shape.Sweep(b, b.Arg("n"), b.Whole(x.Elem, 4), []isa.Int{x, y}, func(s isa.Span) {
		oldX, oldY := x.Load(0, s), y.Load(0, s)
		x.Store(0, s, oldY)
		y.Store(0, s, oldX)
	})
}

// mixPairs is scalar.MixPairs.
func mixPairs(b *isa.Builder) {
	x, y := b.Arg("x"), b.Arg("y")
	xx, xy, yx, yy := b.Scalar("xx"), b.Scalar("xy"), b.Scalar("yx"), b.Scalar("yy")
	shape.Sweep(b, b.Arg("n"), b.Whole(x.Elem, 2), []isa.Int{x, y}, func(s isa.Span) {
		oldX, oldY := x.Load(0, s), y.Load(0, s)
		x.Store(0, s, oldX.MulAdd(xx, oldY.Mul(xy)))
		y.Store(0, s, oldX.MulAdd(yx, oldY.Mul(yy)))
	})
}

// mirroredRows is scalar.MirroredRows. Each element is loaded once for its two products.
func mirroredRows(b *isa.Builder) {
	x, y, values, n := b.Arg("x"), b.Arg("y"), b.Arg("values"), b.Arg("n")
	t := x.Elem
	one, line := b.Whole(t, 1), panelOf(t)
	sums := zeroSums(b, t, scalar.GroupHeight, line/one.Lanes)
	rows, factors := []isa.Int{b.Arg("a")}, []isa.Vec{values.Broadcast(0)}
	for i := 1; i < len(sums); i++ {
		rows = append(rows, rows[i-1].AddElements(b.Arg("stride")))
		factors = append(factors, values.Broadcast(i))
	}
	b.HotWhile("lines", n.Ne(0), func() {
		for part := range line / one.Lanes {
			at := part * one.Lanes
			input, output := x.Load(at, one), y.Load(at, one)
			for i, row := range rows {
				element, sum := row.Load(at, one), sums[i].Part(part)
				sum.Set(element.MulAdd(input, sum))
				output = element.MulAdd(factors[i], output)
			}
			y.Store(at, one, output)
		}
		for _, p := range append(rows, x, y) {
			p.IncElements(line)
		}
		n.Inc(-line)
	})
	for i, sum := range sums {
		values.StoreLane(i, sum.Fold(func(lo, hi isa.Vec) isa.Vec { return lo.Add(hi) }))
	}
}

// shearRows is scalar.ShearRows. The row that one step hands to the next stays in registers.
func shearRows(b *isa.Builder) {
	factors, n := b.Arg("factors"), b.Arg("n")
	t := factors.Elem
	row, step := b.Arg("rows").AddElements(b.Arg("first")), b.Arg("step").Mul(t.Size)
	// NEON loads and stores two registers at once.
	group, whole := row.Lanes(t, max(b.Lanes(t), 4)), row.Lanes(t, scalar.ShearWidth)
	carried := row.Load(0, whole).Copy()
	steps := func(count int) func() {
		return func() {
			rows := []isa.Int{row}
			var down, up []isa.Vec
			for k := range count {
				rows = append(rows, rows[k].Add(step))
				up, down = append(up, factors.Broadcast(2*k)), append(down, factors.Broadcast(2*k+1))
			}
			for part := 0; part < whole.Parts; part += group.Parts {
				at, x := part*group.Lanes, carried.Slice(part, part+group.Parts)
				for k := range count {
					y := rows[k+1].Load(at, group)
					next := x.MulAdd(down[k], y)
					rows[k].Store(at, group, y.MulAdd(up[k], x))
					x = next
				}
				carried.Slice(part, part+group.Parts).Set(x)
			}
			row.Set(rows[count])
			factors.IncElements(2 * count)
			n.Inc(-2 * count)
		}
	}
	b.HotWhile("pairs", n.Ge(4), steps(2))
	b.If("last", n.Ne(0), steps(1))
	row.Store(0, whole, carried)
}

// realKernels has nn's sums again, in the caller's own type.
func realKernels() (list []shape.Function) {
	const one, two = "[T Real](x []T) (total T)", "[T Real](a, b []T)"
	for _, s := range []shape.Sums{
		{Name: "Sum", Signature: one, Twin: "scalar.Sum", Step: addValue},
		{Name: "AbsSum", Signature: one, Twin: "scalar.AbsSum", Step: func(s, x terms) terms { return addValue(s, terms{x[0].Abs()}) }},
		{Name: "SumOfSquares", Signature: one, Twin: "scalar.Dot(x, x)", Step: addSquare},
		{Name: "Dot", Public: "linalg.Dot", Signature: two + " (total T)", Twin: "scalar.Dot", Step: addProduct},
		{Name: "SquaredDistance", Public: "linalg.Distance", Signature: two + " (total T)", Twin: "scalar.SquaredDistance", Step: addSquaredDifference},
		{Name: "CosineSums", Public: "linalg.Cosine", Signature: two + " (ab, aa, bb T)", Twin: "scalar.Dot(a, b), scalar.Dot(a, a), scalar.Dot(b, b)", Step: addCosineTerms},
		{Name: "Deviations", Signature: "[T Real](x []T, center T) (total, squares T)", Twin: "scalar.Deviations", Step: addDeviation},
	} {
		s.Widen = asIs
		list = append(list, s.Function())
	}
	return append(list,
		shape.Sums{Name: "dotRows", Signature: "[T Real](dst, m, x []T, w *scalar.RowWalk)", Step: addProduct, Widen: asIs}.Rows(),
		shape.Function{Name: "addOuter", Signature: "[T Real](y, x, a []T, alpha T, rows, step, stride int)", Twin: "scalar.AddOuter", Body: addOuter},
		shape.Function{Name: "combineRows", Signature: "[T Real](sums, x, a []T, rows, stride int)", Twin: "scalar.CombineRows", Body: combineRows},
		shape.Function{Name: "dotGroups", Signature: "[T Real](dst, a, x []T, cols, stride int)", Twin: "scalar.DotGroups", Body: dotGroups},
		shape.Function{Name: "swap", Signature: "[T Real](x, y []T)", Twin: "scalar.Swap", Body: swap},
		shape.Function{Name: "mixPairs", Signature: "[T Real](x, y []T, xx, xy, yx, yy T)", Twin: "scalar.MixPairs", Body: mixPairs},
		shape.Function{
			Name: "mirroredRows", Signature: "[T Real](x, y, a, values []T, stride int)", Twin: "scalar.MirroredRows", Body: mirroredRows,
		},
		shape.Function{Name: "ShearRows", Signature: "(factors, rows []float64, first, step int)", Twin: "scalar.ShearRows", Body: shearRows})
}

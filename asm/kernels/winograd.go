package kernels

import (
	"fmt"

	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/scalar"
)

// This file has the transforms of Winograd's F(4, 3). internal/scalar/winograd.go has their twins, and says what a line is.

const (
	planeCount, planeWidth, lineSize = scalar.WinogradPlanes, scalar.WinogradWidth, scalar.WinogradLine

	pointA, pointB   = scalar.PointA, scalar.PointB
	squareA, squareB = scalar.SquareA, scalar.SquareB
)

// A lineFormula takes values along one axis to others. It stores each result as soon as it can, which frees its register.
type lineFormula func(load func(i int) isa.Vec, store func(i int, v isa.Vec))

func pixelsToPlanes(load func(int) isa.Vec, store func(int, isa.Vec)) {
	d1, d2, d3, d4 := load(1), load(2), load(3), load(4)
	store(0, load(0).MulAdd(squareA*squareB, d2.NegMulAdd(squareA+squareB, d4)))
	store(5, d1.MulAdd(squareA*squareB, d3.NegMulAdd(squareA+squareB, load(5))))
	for i, p := range [][2]float64{{pointA, squareB}, {pointB, squareA}} {
		point, otherSquare := p[0], p[1]
		even, odd := d2.NegMulAdd(otherSquare, d4), d1.NegMulAdd(otherSquare, d3)
		store(2*i+1, odd.MulAdd(point, even))
		store(2*i+2, odd.NegMulAdd(point, even))
	}
}

func tapsToPlanes(g []isa.Vec, store func(int, isa.Vec)) {
	if len(g) > 1 {
		store(0, g[0])
	}
	if len(g) > 2 {
		store(5, g[2])
	}
	for i, point := range []float64{pointA, pointB} {
		if len(g) == 1 {
			store(2*i+1, g[0].Mul(point))
			store(2*i+2, g[0].Mul(-point))
			continue
		}
		even := g[0]
		if len(g) > 2 {
			even = g[2].MulAdd(point*point, even)
		}
		store(2*i+1, g[1].MulAdd(point, even))
		store(2*i+2, g[1].NegMulAdd(point, even))
	}
}

func planesToOutputs(load func(int) isa.Vec, store func(int, isa.Vec)) {
	const lagrangeA, lagrangeB = scalar.LagrangeA, scalar.LagrangeB
	m1, m2, m3, m4 := load(1), load(2), load(3), load(4)
	evenA, oddA := m1.Add(m2), m1.Sub(m2)
	evenB, oddB := m3.Add(m4), m3.Sub(m4)
	store(0, evenA.MulAdd(lagrangeA, evenB.MulAdd(lagrangeB, load(0).Mul(scalar.Lagrange0))))
	store(1, oddA.MulAdd(lagrangeA*pointA, oddB.Mul(lagrangeB*pointB)))
	store(2, evenA.MulAdd(lagrangeA*squareA, evenB.Mul(lagrangeB*squareB)))
	store(3, oddA.MulAdd(lagrangeA*squareA*pointA, oddB.MulAdd(lagrangeB*squareB*pointB, load(5))))
}

// A linePlace gives the pointer and the index of the channels of value i.
type linePlace func(i int) (p isa.Int, index int)

func spaced(p isa.Int, step int) linePlace {
	return func(i int) (isa.Int, int) { return p, i * step }
}

func pointed(pointers []isa.Int) linePlace {
	return func(i int) (isa.Int, int) { return pointers[i], 0 }
}

// transformLine applies a formula to the kernel's Channels, which are one panel or two.
func transformLine(b *isa.Builder, formula lineFormula, from, to linePlace) {
	one := b.Whole(isa.F32, 1)
	panel := func(first int) {
		for c := first; c < first+layout.Panel; c += one.Lanes {
			formula(func(i int) isa.Vec {
				p, index := from(i)
				return p.Load(index+c, one)
			}, func(i int, v isa.Vec) {
				p, index := to(i)
				p.Store(index+c, one, v)
			})
		}
	}
	panel(0)
	b.If("second_panel", b.Arg("Channels").Gt(layout.Panel), func() { panel(layout.Panel) })
}

// planeRows returns six pointers, the argument's number of elements apart.
func planeRows(b *isa.Builder, first isa.Int, stride string) []isa.Int {
	rows, step := []isa.Int{first.Copy()}, b.Arg(stride).Mul(first.Elem.Size)
	for len(rows) < planeCount {
		rows = append(rows, rows[len(rows)-1].Add(step))
	}
	return rows
}

// eachPlaneColumn runs body for each plane of a line, and moves the pointers on to the next.
func eachPlaneColumn(b *isa.Builder, pointers []isa.Int, body func()) {
	left := b.Int(planeCount)
	b.While("columns", left.Ne(0), func() {
		body()
		for _, p := range pointers {
			p.IncElements(planeWidth)
		}
		left.Inc(-1)
	})
}

// localLines reserves lines on the stack, and returns a function that gives their aligned address.
func localLines(b *isa.Builder, count int) func() isa.Int {
	local := b.Local(isa.F32, count*lineSize+layout.Panel)
	return func() isa.Int { return local().Add(layout.CacheLine - 1).And(-layout.CacheLine) }
}

// transformPixels is scalar.TransformPixels: along each row of a tile, and then down each column.
func transformPixels(b *isa.Builder) {
	lines := localLines(b, planeCount)
	corner, dst, tiles := b.Arg("x").AddElements(b.Arg("Origin")), b.Arg("dst"), b.Arg("Tiles")
	b.DoWhile("tiles", tiles.Ne(0), func() {
		// A bit above those of the rows marks their end.
		row, to, inside := corner.Copy(), dst.Copy(), b.Arg("RowsInside").Add(1<<1)
		b.If("square", b.Arg("Flat").Eq(0), func() {
			to.Set(lines())
			inside.Inc(1<<planeCount - 1<<1)
		})
		b.DoWhile("rows", inside.Ne(1), func() {
			transformLine(b, pixelsToPlanes, pointed(rowOfPixels(b, row, inside)), spaced(to, planeWidth))
			row.IncElements(b.Arg("RowStep"))
			to.IncElements(lineSize)
			inside.Set(inside.Div(2))
		})
		b.If("down", b.Arg("Flat").Eq(0), func() {
			to, from := planeRows(b, dst, "PlaneRowStride"), lines()
			eachPlaneColumn(b, append(to, from), func() { transformLine(b, pixelsToPlanes, spaced(from, lineSize), pointed(to)) })
		})
		corner.IncElements(b.Arg("PixelStep").Mul(scalar.WinogradOutputs))
		dst.IncElements(lineSize)
		tiles.Inc(-1)
	})
}

// rowOfPixels points at six pixels, or at zeros for those outside the image. The row's bit is the lowest of rowsInside.
func rowOfPixels(b *isa.Builder, row, rowsInside isa.Int) []isa.Int {
	pixels := planeRows(b, row, "PixelStep")
	inside := rowsInside.And(1).Mul(b.Arg("ColsInside"))
	b.If("edge", inside.Ne(1<<planeCount-1), func() {
		for i, p := range pixels {
			b.If("outside", inside.And(1<<i).Eq(0), func() { p.Set(b.Arg("Zeros")) })
		}
	})
	return pixels
}

// eachCount runs body(n) for the n, from 1 to most, that an argument holds.
func eachCount(b *isa.Builder, name string, most int, body func(n int)) {
	done := b.Label("after_" + name)
	for n := most; n > 1; n-- {
		b.If(fmt.Sprint(name, n), b.Arg(name).Eq(n), func() {
			body(n)
			b.Jump(done)
		})
	}
	body(1)
	b.Mark(done)
}

// transformWeights is scalar.TransformWeights.
func transformWeights(b *isa.Builder) {
	eachCount(b, "Rows", scalar.WinogradTaps, func(rows int) {
		eachCount(b, "Cols", scalar.WinogradTaps, func(cols int) { transformTaps(b, rows, cols) })
	})
}

func transformTaps(b *isa.Builder, rows, cols int) {
	const unroll = 2 // shares the cost of moving nine pointers
	var taps []isa.Int
	w, starts := b.Arg("w"), b.Arg("Starts")
	for i := range rows * cols {
		taps = append(taps, w.AddElements(starts.LoadInt(i/cols*scalar.WinogradTaps+i%cols)))
	}
	point, dst, depth := b.Scalar("Point"), b.Arg("dst"), b.Arg("Depth")
	// A cache line is read at once. The nine taps often fall in one set, and would evict it before a second look.
	panel := dst.Lanes(isa.F32, layout.Panel)
	b.While("channels", depth.Ne(0), func() {
		for at := 0; at < unroll*layout.Panel; at += layout.Panel {
			g := make([]isa.Vec, cols)
			for j := range g {
				g[j] = widen(taps[(rows-1)*cols+j].Load(at, panel))
				if rows == 1 {
					g[j] = g[j].Mul(point)
				}
				for i := rows - 2; i >= 0; i-- {
					g[j] = g[j].MulAdd(point, widen(taps[i*cols+j].Load(at, panel)))
				}
			}
			tapsToPlanes(g, func(j int, v isa.Vec) { dst.Store(at/layout.Panel*lineSize+j*planeWidth, panel, v) })
		}
		for _, p := range taps {
			p.IncElements(unroll * layout.Panel)
		}
		dst.IncElements(unroll * lineSize)
		depth.Inc(-unroll)
	})
}

// transformSums is scalar.TransformSums: down each column of a tile, and then along each row.
func transformSums(b *isa.Builder) {
	b.Hold("t")
	lines := localLines(b, scalar.WinogradOutputs)
	tile := b.Int(0)
	b.DoWhile("tiles", tile.Lt(b.Arg("Tiles")), func() {
		line := b.Arg("sums").AddElements(tile.Mul(lineSize))
		b.If("down", b.Arg("Flat").Eq(0), func() {
			from, to := planeRows(b, line, "PlaneRowStride"), lines()
			eachPlaneColumn(b, append(from, to), func() { transformLine(b, planesToOutputs, pointed(from), spaced(to, lineSize)) })
			line.Set(lines())
		})
		eachCount(b, "Cols", scalar.WinogradOutputs, func(cols int) { finishTile(b, line, tile, cols) })
		tile.Inc(1)
	})
}

// finishTile takes the lines of a tile to its rows of outputs.
func finishTile(b *isa.Builder, line, tile isa.Int, cols int) {
	one, panel := b.Whole(isa.F32, 1), line.Lanes(isa.F32, layout.Panel)
	corners := map[string]isa.Int{"Bias": b.Arg("Bias")}
	for _, matrix := range []string{"Residual", "Dst"} {
		corners[matrix] = b.Arg(matrix).AddElements(tile.Mul(scalar.WinogradOutputs).Mul(b.Arg(matrix + "Stride")))
	}
	rows := b.Arg("Rows")
	b.DoWhile("rows", rows.Ne(0), func() {
		offset := b.Int(0)
		b.DoWhile("panels", offset.Lt(b.Arg("Channels").Mul(isa.F32.Size)), func() {
			from, sums := line.Add(offset), make([]isa.Vec, cols)
			for c := 0; c < layout.Panel; c += one.Lanes {
				planesToOutputs(func(j int) isa.Vec { return from.Load(j*planeWidth+c, one) }, func(j int, v isa.Vec) {
					if j < cols && c == 0 {
						sums[j] = v.Copy()
					} else if j < cols {
						sums[j] = isa.Concat(sums[j], v.Copy())
					}
				})
			}
			ending{b: b, span: panel, sums: sums, start: func(matrix string) isa.Int { return corners[matrix].Add(offset) }}.finish()
			offset.Inc(layout.CacheLine)
		})
		for _, matrix := range []string{"Residual", "Dst"} {
			corners[matrix].IncElements(b.Arg(matrix + "RowStep"))
		}
		line.IncElements(lineSize)
		rows.Inc(-1)
	})
}

func winogradSteps() []shape.Function {
	return []shape.Function{
		{
			Name: "measurePixels", Twin: "scalar.MeasurePixels", Body: measurePixels,
			Signature: "(sizes, squares, x []float32, channels, stride int)",
		},
		{
			Name: "measureWeights", Twin: "scalar.MeasureWeights", Body: measureWeights,
			Signature: "[W Single](w []W, sizes, peaks []float32)",
		},
		{
			Name: "transformPixels", Twin: "scalar.TransformPixels", Body: transformPixels,
			Signature: "(dst, x []float32, t *scalar.PixelTiles)", Struct: scalar.PixelTiles{},
		},
		{
			Name: "transformWeights", Twin: "scalar.TransformWeights", Body: transformWeights,
			Signature: "[W Single](dst []float32, w []W, t *scalar.WeightTaps)", Struct: scalar.WeightTaps{},
		},
		{
			Name: "multiplyPlanes", Twin: "scalar.MultiplyPlanes", Body: multiplyPlanes,
			Signature: "(sums, pixels, weights []float32, p *scalar.PlaneProducts)", Struct: scalar.PlaneProducts{},
		},
		{
			Name: "transformSums", Twin: "scalar.TransformSums", Body: transformSums,
			Signature: "(sums []float32, t *scalar.SumTiles)", Struct: scalar.SumTiles{},
		},
	}
}

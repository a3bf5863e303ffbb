package kernels

import (
	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/scalar"
)

// multiplyPlanes is scalar.MultiplyPlanes. Its steps are those of a product's tile. But a sum here has only 32 of them,
// so all the strides are constants, and one call takes a row of planes.
func multiplyPlanes(b *isa.Builder) {
	first := b.Arg("First").Mul(planeWidth)
	sums, pixels, weights := b.Arg("sums").AddElements(first), b.Arg("pixels").AddElements(first), b.Arg("weights").AddElements(first)
	planes, places := b.Arg("End").Sub(b.Arg("First")), b.Arg("Ahead")
	width := max(layout.Panel, 2*b.Lanes(isa.F32)) // A tile one register wide would be bound by its loads.
	eachCount(b, "Rows", layout.TileRows, func(rows int) {
		b.DoWhile("planes", planes.Ne(0), func() {
			ahead, col := weights.Copy(), b.Int(0)
			b.If("prefetches", places.Ne(0), func() {
				ahead.Set(b.Arg("Weights").Add(places.LoadInt(0)))
				places.IncElements(1)
			})
			b.DoWhile("tiles", col.Lt(b.Arg("Cols")), func() {
				left, right, tileSums := pixels.Copy(), weights.AddElements(col), sums.AddElements(col)
				prefetchNextTiles(rows, width, tileSums, pixels.AddElements(col))
				addToPlane(b, tileSums, planeTile(b, rows, width, left, right, ahead))
				col.Inc(width)
			})
			for _, p := range []isa.Int{sums, pixels, weights} {
				p.IncElements(planeWidth)
			}
			planes.Inc(-1)
		})
	})
}

// prefetchNextTiles asks for the same columns of the rows that the next call takes.
func prefetchNextTiles(rows, width int, pointers ...isa.Int) {
	for _, p := range pointers {
		for row := rows; row < 2*rows; row++ {
			for col := 0; col < width; col += layout.Panel {
				p.Prefetch((row*lineSize + col) * isa.F32.Size)
			}
		}
	}
}

// planeTile returns the products of one tile, a variable for each row. It uses up left and right.
func planeTile(b *isa.Builder, rows, width int, left, right, ahead isa.Int) []isa.Vec {
	const unroll = 4
	const prefetched = scalar.PrefetchedBytes * unroll / planeWidth // by a round of the loop, if the tile is as wide as a plane
	one := b.Whole(isa.F32, 1)
	products := zeroSums(b, isa.F32, rows, width/one.Lanes)
	picksLanes := b.Has(isa.MulAddLane, isa.F32)
	end := left.AddElements(b.Arg("Depth"))
	b.DoWhile("steps", left.Ne(end), func() {
		for at := 0; at < prefetched*width/planeWidth; at += layout.CacheLine {
			ahead.PrefetchStream(at)
		}
		ahead.Inc(prefetched * width / planeWidth)
		lanes := make([]isa.Vec, rows)
		for i := 0; i < rows && picksLanes; i++ {
			lanes[i] = left.Load(i*lineSize, one)
		}
		for k := range unroll {
			factor := func(row int) isa.Multiplier {
				if picksLanes {
					return lanes[row].Multiplier(k)
				}
				return left.Multiplier(row*lineSize + k)
			}
			outerProduct(products, picksLanes, factor, func(part int) isa.Vec { return right.Load(k*lineSize+part*one.Lanes, one) })
		}
		left.IncElements(unroll)
		right.IncElements(unroll * lineSize)
	})
	return products
}

func addToPlane(b *isa.Builder, sums isa.Int, products []isa.Vec) {
	one := b.Whole(isa.F32, 1)
	b.If("add", b.Arg("Fresh").Eq(0), func() {
		for i, row := range products {
			for part := range row.Parts() {
				row.Part(part).Set(row.Part(part).Add(sums.Load(i*lineSize+part*one.Lanes, one)))
			}
		}
	})
	for i, row := range products {
		sums.Store(i*lineSize, row.Span(), row)
	}
}

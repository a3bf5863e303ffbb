package kernels

import (
	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/scalar"
)

// multiplyPlanes is scalar.MultiplyPlanes. Its steps are those of a product's tile. But a sum here has only 32 of them,
// so all the strides are constants, and one call takes a row of planes.
func multiplyPlanes(b *isa.Builder) {
	plane, place := b.Arg("First").Mul(planeBytes), b.Int(0)
	eachCount(b, "Rows", layout.TileRows, func(rows int) {
		// The groups of one plane follow each other, so that its weights stay in the first cache.
		at := plane.Copy()
		b.DoWhile("groups", plane.Lt(b.Arg("End").Mul(planeBytes)), func() {
			ahead := pieces{b.Arg("weights"), b.Int(0)}
			b.If("prefetches", place.Lt(b.Arg("AheadCount")), func() {
				pair := b.Arg("Ahead").AddElements(place.Mul(2))
				ahead.next.Set(pair.LoadInt(0))
				ahead.step.Set(pair.LoadInt(1))
				place.Inc(1)
			})
			weights, next := b.Arg("weights").Add(plane), at.Add(rows*lineBytes)
			b.If("last_group", next.Ge(b.Arg("Tiles").Mul(lineBytes)), func() {
				plane.Inc(planeBytes)
				next.Set(plane)
			})
			multiplyGroup(b, rows, at, next, weights, ahead)
			at.Set(next)
		})
	})
}

const planeBytes, lineBytes = 4 * planeWidth, 4 * lineSize

// multiplyGroup takes the pixels and the sums at one offset, and prefetches those at the next.
func multiplyGroup(b *isa.Builder, rows int, at, next, weights isa.Int, ahead pieces) {
	for _, name := range []string{"pixels", "sums"} {
		p := b.Arg(name).Add(next)
		for i := range rows * planeBytes / layout.CacheLine {
			p.Prefetch(i/2*lineBytes + i%2*layout.CacheLine)
		}
	}
	width := max(layout.Panel, 2*b.Lanes(isa.F32)) // A tile one register wide would be bound by its loads.
	col := b.Int(0)
	b.DoWhile("tiles", col.Lt(b.Arg("Cols")), func() {
		products := planeTile(b, rows, width, b.Arg("pixels").Add(at), weights.AddElements(col), ahead)
		addToPlane(b, b.Arg("sums").Add(at).AddElements(col), products)
		col.Inc(width)
	})
}

// pieces is memory that a later step will need.
type pieces struct{ next, step isa.Int }

func (p pieces) prefetch() {
	for at := 0; at < scalar.PieceBytes; at += layout.CacheLine {
		p.next.PrefetchStream(at)
	}
	p.next.Inc(p.step)
}

// planeTile returns the products of one tile, a variable for each row. It uses up left and right.
func planeTile(b *isa.Builder, rows, width int, left, right isa.Int, ahead pieces) []isa.Vec {
	const unroll = 4
	rounds := planeWidth / unroll * (planeWidth / width) // in a whole plane
	one := b.Whole(isa.F32, 1)
	products := zeroSums(b, isa.F32, rows, width/one.Lanes)
	picksLanes := b.Has(isa.MulAddLane, isa.F32)
	end := left.AddElements(b.Arg("Depth"))
	b.While("steps", left.Ne(end), func() {
		for range scalar.PiecesAhead / rounds {
			ahead.prefetch()
		}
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

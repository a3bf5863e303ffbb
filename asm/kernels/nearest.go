package kernels

import (
	"fmt"

	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/scalar"
)

// contest gives each point of a scalar.Contest a lane, and runs at least one centroid past them. The
// next centroid's part of each input is that many elements on. Only the scalar tier has no use for this.
func contest(b *isa.Builder, inputStep, centroidStep int, runnerUp bool, score func(input, centroid isa.Int, s isa.Span) isa.Vec) {
	s, done := b.Whole(isa.F32, b.Unroll(4)), b.Int(0)
	b.DoWhile("points", done.Lt(b.Arg("Points")), func() {
		names := []string{"Best", "Index", "Second"}[:map[bool]int{false: 2, true: 3}[runnerUp]]
		var state []isa.Vec
		for _, name := range names {
			state = append(state, b.Arg(name).AddElements(done).Load(0, s).Copy())
		}
		best, index, current := state[0], state[1], b.Arg("First").Splat(isa.I32).Copy()
		input, centroid, left := b.Arg("input").AddElements(done), b.Arg("centroids"), b.Arg("Count")
		b.DoWhile("centroids", left.Ne(0), func() {
			v := score(input, centroid, s)
			better := v.Lt(best)
			if index.Set(better.Select(current, index)); runnerUp {
				state[2].Set(state[2].Quick(isa.Low, best.Quick(isa.High, v)))
			}
			best.Set(better.Select(v, best))
			current.Set(current.Add(1))
			input.IncElements(inputStep)
			centroid.IncElements(centroidStep)
			left.Inc(-1)
		})
		for i, name := range names {
			b.Arg(name).AddElements(done).Store(0, s, state[i])
		}
		done.Inc(s.Elements())
	})
}

// byDistance takes nn.SquaredDistance's own steps, on points with a row of input for each dimension.
func byDistance(dims int) shape.Case {
	return shape.Case{Name: fmt.Sprint(dims), Values: []string{fmt.Sprint(dims)}, Body: func(b *isa.Builder) {
		contest(b, 0, dims, false, func(points, centroid isa.Int, s isa.Span) isa.Vec {
			var fold func(first, step int) isa.Vec
			fold = func(first, step int) isa.Vec {
				if step < dims {
					return fold(first, 2*step).Add(fold(first+step, 2*step))
				}
				d := centroid.Broadcast(first).Sub(points.Load(first*layout.Points, s))
				return d.Mul(d)
			}
			return fold(0, 1)
		})
	}}
}

// byProduct has a row of input for each centroid, and adds the centroid's one value to it.
func byProduct(b *isa.Builder) {
	contest(b, layout.Points, 1, true, func(products, norm isa.Int, s isa.Span) isa.Vec { return products.Load(0, s).Add(norm.Broadcast(0)) })
}

func contests() []shape.Function {
	return []shape.Function{
		{Name: "contestByProduct", Signature: "(input, centroids []float32, c *scalar.Contest)", Struct: scalar.Contest{}, Body: byProduct},
		{
			Name: "contestByDistance", Signature: "(input, centroids []float32, dims int, c *scalar.Contest)", Struct: scalar.Contest{},
			Selector: "dims", Cases: []shape.Case{byDistance(2), byDistance(4), byDistance(8), byDistance(16)},
		},
	}
}

// Package winograd convolves with Winograd's F(4, 3), as in Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks".
//
// Along one axis, four outputs of three taps take six multiplications instead of twelve. The six pixels and the three taps are each
// transformed to six planes, each plane is a matrix product over the channels, and the six sums are transformed to the outputs.
// A tile of 4 x 4 outputs does that along both axes, in 36 multiplications instead of 144.
//
// Other kernels, strides and dilations are cut into segments of up to three taps, whose planes add up (axis.go). The weights
// are transformed as they are needed, from the panels of package direct (products.go), so a filter takes no more memory than there.
//
// A layer needs one group, channels in multiples of 16, at most 16 taps along an axis and a stride of 1 or 2. It takes this method
// only if a fixed estimate from its shapes says that it gains 10% (plan.go). The choice changes bits, so it ignores the CPU.
//
// The outputs of a tile share their rounding errors, and would share a NaN. So a tile with a pixel that is far larger
// than one of its windows is left to package direct, and so is a filter with such weights (balance.go).
package winograd

import (
	"github.com/hilo/hilo/internal/direct"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/internal/product"
	"github.com/hilo/hilo/internal/scalar"
)

const (
	tileSide, planes = scalar.WinogradOutputs, scalar.WinogradPlanes
	width, line      = scalar.WinogradWidth, scalar.WinogradLine
)

// A Filter is weights for package direct, which Winograd's method can use too.
type Filter[W product.Weight] struct {
	*direct.Weights[W]
	suits bool
}

// NewFilter looks at the weights, and keeps no copy.
func NewFilter[W product.Weight](w *direct.Weights[W]) Filter[W] {
	return Filter[W]{w, shapeSuits(&w.Shape) && weightsAreBalanced(w)}
}

// shapeSuits asks for whole panels, which spares the kernels any tails.
func shapeSuits(s *direct.Shape) bool {
	whole := func(channels int) bool { return channels > 0 && channels%layout.Panel == 0 }
	return s.Groups == 1 && s.Ky*s.Kx > 1 && max(s.Ky, s.Kx) <= mostTaps && whole(s.In) && whole(s.Out)
}

// Compute takes a convolution with each of some filters of one shape, by Winograd's method if that is faster for one image.
// They share the transformed pixels. Each filter's outputs go one pixel further along x than the last one's. It changes c.
func Compute[W product.Weight](p *pool.Pool, c *direct.Convolution[W], filters []Filter[W]) {
	j, shape := job[W]{Convolution: *c, filters: filters}, &filters[0].Shape
	if c.Images == 0 || !allSuit(filters) || !j.plan(c.Y, c.X, shape) {
		for _, f := range filters {
			c.Weights = f.Weights
			c.Compute(p)
			c.X.DstFirst++
		}
		return
	}
	j.Weights = filters[0].Weights
	team := p.Begin(j.work(c.Images, shape) * float64(len(filters)))
	defer team.End()
	j.cut(c.Images, shape, team.Workers())
	pool.Execute(team, &j, j.bands*j.across, j.scratch())
}

func allSuit[W product.Weight](filters []Filter[W]) bool {
	for _, f := range filters {
		if !f.suits {
			return false
		}
	}
	return true
}

// A job is convolutions and their plan.
type job[W product.Weight] struct {
	direct.Convolution[W]
	filters []Filter[W]
	tiling
}

// use turns the job to one of its filters.
func (j *job[W]) use(filter int) {
	j.Weights, j.x.DstFirst = j.filters[filter].Weights, j.X.DstFirst+filter
}

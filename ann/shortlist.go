package ann

import (
	"math"
	"math/bits"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/dense"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/internal/product"
	"github.com/hilo/hilo/internal/scalar"
	"github.com/hilo/hilo/internal/tier"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/vmath"
)

// This file has Nearest's fast ways, which give each point a lane.
//
// Short rows take the distance itself. Longer ones take |x|^2 - 2 x.c + |c|^2 by a matrix
// product, around the centroids' mean so that little cancels. Each of those and
// nn.SquaredDistance is off by under (1.05 dims + 16) 2^-24 (|x|+|c|)^2 together. So with twice that factor
// taken off both squares, a score is a lower bound, and the best is sure if its distance is below the second's score.

type way int

const (
	oneByOne way = iota
	byDistances
	byProducts
)

const (
	mostDirectDims  = 16
	centroidsAtOnce = 40 * layout.TileRows // whose products with a tile fill half of a small second cache
	// Below largestSquare nothing overflows, and underflow loses less than tinySquare.
	largestSquare, tinySquare = 0x1p100, 0x1p-100
)

// shortlist is the centroids as one of the ways wants them.
type shortlist struct {
	way           way
	prepared      Matrix[float32] // padded with zeros, or else -2 (c - center)
	center, norms []float32
	shrink        float64
}

func (s *search) prepare(memory *pool.Scratch) {
	const fewestPoints, mostDims = 12, 1 << 14
	count, dims := s.centroids.Rows, s.x.Cols
	if !tier.Vectorized() || s.x.Rows < fewestPoints || count == 0 || dims == 0 || dims > mostDims {
		return
	}
	if s.way = byProducts; dims <= mostDirectDims {
		s.way, dims = byDistances, max(1<<bits.Len(uint(dims-1)), 2)
	}
	memory.Reserve(count*dims + count + dims)
	free := memory.Memory
	s.prepared = Matrix[float32]{Rows: count, Cols: dims, Stride: dims, Data: layout.Carve(&free, count*dims)}
	if s.way == byProducts {
		s.norms, s.center = layout.Carve(&free, count), free[:dims]
		s.prepareProducts()
		return
	}
	for i := range count {
		row := dense.Row(&s.prepared, i)
		clear(row[copy(row, dense.Row(&s.centroids, i)):])
	}
}

// prepareProducts gives a centroid with a NaN, such as an empty cluster's, a score that never wins.
func (s *search) prepareProducts() {
	s.shrink = 1 - 2*(1.05*float64(s.x.Cols)+16)*0x1p-24
	clear(s.center)
	numbers := 0
	for i := range s.norms {
		row := dense.Row(&s.centroids, i)
		if s.norms[i] = nn.Dot(row, row); s.norms[i] == s.norms[i] {
			vmath.Add(s.center, s.center, row)
			numbers++
		}
	}
	vmath.MulScalar(s.center, s.center, 1/float64(max(numbers, 1)))
	for i, norm := range s.norms {
		row := dense.Row(&s.prepared, i)
		if norm != norm {
			clear(row)
			s.norms[i] = float32(math.Inf(1))
			continue
		}
		vmath.Sub(row, dense.Row(&s.centroids, i), s.center)
		if s.norms[i] = float32(float64(nn.Dot(row, row)) * s.shrink); !(s.norms[i] < largestSquare) {
			s.way = oneByOne
			return
		}
		vmath.MulScalar(row, row, -2)
	}
}

const distancesAtOnce = 1024

func (s *search) scratchElements() int {
	if s.way == oneByOne {
		return distancesAtOnce
	}
	return distancesAtOnce + (3+s.prepared.Cols+centroidsAtOnce)*layout.Points + product.MostScratch(centroidsAtOnce, layout.Points)
}

// searchTile takes up to layout.Points points.
func (s *search) searchTile(first, count int, scratch []float32) {
	distances := layout.Carve(&scratch, distancesAtOnce)
	if s.way == oneByOne {
		for i := range count {
			s.measureAll(first+i, distances)
		}
		return
	}
	c := scalar.Contest{Points: layout.RoundUp(count, layout.Sums)}
	c.Best, c.Second = layout.Carve(&scratch, layout.Points), layout.Carve(&scratch, layout.Points)
	c.Index = hilo.View[int32](layout.Carve(&scratch, layout.Points))
	scalar.Fill(c.Best, float32(math.Inf(1)))
	copy(c.Second, c.Best)
	points, tile := s.x.Slice(first, first+count, 0, s.x.Cols), layout.Carve(&scratch, s.prepared.Cols*layout.Points)
	if s.way == byDistances {
		s.takeDistances(&c, points, tile)
	} else {
		s.takeProducts(&c, points, tile, scratch)
	}
	for i, best := range c.Best[:count] {
		sure := best <= math.MaxFloat32
		if sure && s.way == byProducts {
			centered := tile[i*points.Cols:][:points.Cols]
			norm := float64(nn.Dot(centered, centered))
			best = nn.SquaredDistance(dense.Row(&s.centroids, int(c.Index[i])), dense.Row(&s.x, first+i))
			sure = norm < largestSquare && float64(best)+tinySquare < float64(c.Second[i])+norm*s.shrink
		}
		if s.index[first+i], s.distance[first+i] = c.Index[i], best; !sure {
			s.measureAll(first+i, distances)
		}
	}
}

func (s *search) takeDistances(c *scalar.Contest, points Matrix[float32], tile []float32) {
	clear(tile)
	hilo.Transpose(Matrix[float32]{Rows: points.Cols, Cols: points.Rows, Stride: layout.Points, Data: tile}, points)
	for ; c.First < s.prepared.Rows; c.First += c.Count {
		c.Count = min(centroidsAtOnce, s.prepared.Rows-c.First)
		contestByDistance(tile, s.prepared.Data[c.First*s.prepared.Cols:], s.prepared.Cols, c)
	}
}

func (s *search) takeProducts(c *scalar.Contest, points Matrix[float32], tile, scratch []float32) {
	right := product.Right[float32]{Data: tile, Stride: points.Cols, Layout: product.ByColumns}
	products := layout.Carve(&scratch, centroidsAtOnce*layout.Points)
	for i := range points.Rows {
		vmath.Sub(tile[i*points.Cols:][:points.Cols], points.Data[i*s.x.Stride:][:points.Cols], s.center)
	}
	for ; c.First < s.prepared.Rows; c.First += c.Count {
		c.Count = min(centroidsAtOnce, s.prepared.Rows-c.First)
		dst := Matrix[float32]{Rows: c.Count, Cols: points.Rows, Stride: layout.Points, Data: products}
		some := Matrix[float32]{Rows: c.Count, Cols: points.Cols, Stride: points.Cols, Data: s.prepared.Data[c.First*points.Cols:]}
		job := product.Dense[float32, float32]{Product: product.Product[float32]{Dst: dst, A: some}, B: right}
		job.ComputeIn(scratch)
		contestByProduct(products, s.norms[c.First:], c)
	}
}

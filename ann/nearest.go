package ann

import (
	"math"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/dense"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/internal/race"
	"github.com/hilo/hilo/nn"
)

// Nearest is the step of k-means and of an inverted file. For each row of x it finds
// the nearest row of centroids by [nn.SquaredDistance], the first of equal ones, and gives that
// distance, bit for bit. Where no distance is a number, the index is -1 and the distance NaN.
//
// It panics unless index and distance have x.Rows elements and the rows are of one
// length, or if a result overlaps anything. Its scratch memory is the size of centroids.
func Nearest(p *nn.Pool, index []int32, distance []float32, x, centroids Matrix[float32]) {
	const function = "ann.Nearest"
	workers := poolOf(function, p)
	points, candidates := dense.Source(function, "x", &x), dense.Source(function, "centroids", &centroids)
	check.Slice("index", index).Apart(function, check.Slice("distance", distance), points, candidates)
	check.Slice("distance", distance).Apart(function, points, candidates)
	check.Length(function, "index", len(index), "x.Rows", x.Rows)
	check.Length(function, "distance", len(distance), "x.Rows", x.Rows)
	if centroids.Rows > 0 {
		check.Shape(function, "centroids", centroids.Rows, centroids.Cols, min(centroids.Rows, math.MaxInt32), x.Cols)
	}
	race.Write(index)
	race.Write(distance)

	w, s := pool.Lease(&search{index: index, distance: distance, x: x, centroids: centroids})
	defer pool.GiveBack(w, s)
	shared := pool.Slot[pool.Scratch](w)
	defer shared.Release()
	s.prepare(shared)
	team := workers.Begin(float64(x.Rows) * float64(centroids.Rows) * float64(x.Cols))
	defer team.End()
	s.rowsPerTask = max(layout.CeilDiv(x.Rows, team.Shares(4)), 1)
	if s.rowsPerTask > layout.Points { // A task takes a tile at a time anyway.
		s.rowsPerTask = min(s.rowsPerTask, layout.RoundUp(layout.CeilDiv(x.Rows, team.Tasks(4)), layout.Points))
	}
	if s.way != oneByOne {
		s.rowsPerTask = layout.RoundUp(s.rowsPerTask, layout.Sums)
	}
	team.Run(s, layout.CeilDiv(x.Rows, s.rowsPerTask), s.scratchElements(), &w.Scratch)
}

// search is a checked call of Nearest.
type search struct {
	index        []int32
	distance     []float32
	x, centroids Matrix[float32]
	rowsPerTask  int
	shortlist
}

func (s *search) Run(task, _ int, scratch []float32) {
	for i, end := task*s.rowsPerTask, min((task+1)*s.rowsPerTask, s.x.Rows); i < end; i += layout.Points {
		s.searchTile(i, min(layout.Points, end-i), scratch)
	}
}

// measureAll is the definition, which settles whatever the faster ways leave in doubt.
func (s *search) measureAll(point int, distances []float32) {
	index, least := -1, float32(math.NaN())
	for first := 0; first < s.centroids.Rows; first += len(distances) {
		some := distances[:min(len(distances), s.centroids.Rows-first)]
		nn.RowSquaredDistance(nil, some, s.centroids.Slice(first, first+len(some), 0, s.x.Cols), dense.Row(&s.x, point))
		if i := hilo.ArgFMin(some); i >= 0 && !(some[i] >= least) {
			index, least = first+i, some[i]
		}
	}
	s.index[point], s.distance[point] = int32(index), least
}

package ann_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/ann"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/nn"
)

func TestNearest(t *testing.T) {
	random, pools := kt.Random(), pools(t)
	normal := func(offset, scale float32) func() float32 {
		return func() float32 { return offset + scale*float32(random.NormFloat64()) }
	}
	spoil := func(value float32) func(x, centroids ann.Matrix[float32]) {
		return func(x, centroids ann.Matrix[float32]) { x.Row(x.Rows / 2)[0], centroids.Row(0)[0] = value, value }
	}
	kinds := []struct {
		name  string
		next  func() float32
		alter func(x, centroids ann.Matrix[float32])
	}{
		{"ordinary", normal(0, 1), nil},
		{"far from the origin", normal(1e5, 0.1), nil},
		{"tiny", normal(0, 1e-22), nil},
		{"overflowing", normal(0, 1e19), nil},
		{"full of ties", func() float32 { return float32(random.IntN(2)) }, nil},
		{"with a NaN", normal(0, 1), spoil(nan)},
		{"with an Inf", normal(0, 1), spoil(inf)},
		{"with an outlier", normal(0, 1), spoil(1e12)},
		{"in two distant clusters", normal(0, 1), func(x, centroids ann.Matrix[float32]) {
			for _, m := range []ann.Matrix[float32]{x, centroids} {
				for i := 0; i < m.Rows; i += 2 {
					m.Row(i)[0] += 3000
				}
			}
		}},
		{"with duplicates", normal(0, 1), func(x, centroids ann.Matrix[float32]) {
			for i := range centroids.Rows {
				copy(centroids.Row(i), centroids.Row(random.IntN(i+1)))
				copy(x.Row(i%x.Rows), centroids.Row(i))
			}
		}},
	}
	shapes := [][3]int{{0, 3, 4}, {20, 0, 4}, {20, 3, 0}, {3, 1100 / kt.Stride(20), 20}, {13, 1, 17}, {14, 9, 3}, {20, 30, 33}, {12, 250, 16}}
	if !testing.Short() {
		shapes = append(shapes, [][3]int{{70, 40, 1}, {300, 50, 2}, {600, 30, 4}, {65, 20, 7}, {30, 20, 9}, {270, 250, 18}, {40, 60, 800}}...)
	}
	for _, shape := range shapes {
		for _, kind := range kinds {
			x, centroids := randomMatrix(t, random, shape[0], shape[2], kind.next), randomMatrix(t, random, shape[1], shape[2], kind.next)
			if kind.alter != nil && slices.Min(shape[:]) > 0 {
				kind.alter(x, centroids)
			}
			wantIndex, wantDistance := slices.Repeat([]int32{-1}, x.Rows), slices.Repeat([]float32{nan}, x.Rows)
			for i := range x.Rows {
				for j := range centroids.Rows {
					if d := nn.SquaredDistance(x.Row(i), centroids.Row(j)); d == d && !(d >= wantDistance[i]) {
						wantIndex[i], wantDistance[i] = int32(j), d
					}
				}
			}
			kt.OnEveryTier(func() {
				what, distance := fmt.Sprint(shape, " ", kind.name), kt.Guarded(t, make([]float32, x.Rows), true)
				checkInts(t, what, wantIndex, func(index []int32) { ann.Nearest(pools[random.IntN(2)], index, distance, x, centroids) })
				kt.Equal(t, what, distance, wantDistance)
			})
		}
	}
}

func TestNearestMisuse(t *testing.T) {
	index, distance, x := make([]int32, 2), make([]float32, 2), zeros[float32](2, 3)
	kt.Panics(t, func() { ann.Nearest(nil, index[:1], distance, x, x) }, "ann.Nearest", "len(index) is 1")
	kt.Panics(t, func() { ann.Nearest(nil, index, nil, x, x) }, "ann.Nearest", "len(distance) is 0")
	kt.Panics(t, func() { ann.Nearest(nil, index, distance, x, zeros[float32](5, 4)) }, "ann.Nearest", "5 x 4", "5 x 3")
	kt.Panics(t, func() { ann.Nearest(nil, index, x.Data[:2], x, x) }, "ann.Nearest", "overlaps x")
	kt.Panics(t, func() { ann.Nearest(nil, index, hilo.View[float32](index), x, x) }, "ann.Nearest", "overlaps distance")
}

package winograd

import (
	"github.com/hilo/hilo/internal/direct"
	"github.com/hilo/hilo/internal/layout"
)

// A tiling is how a convolution is cut. The tiles are numbered along x, then along y, and then image by image.
// A task takes a band of them, and some of the columns.
type tiling struct {
	y, x          axis
	tiles         int
	bands, across int
	bandTiles     int // the most in any
	chunks        int // of the channels of x, each as wide as a plane but for the last
}

// plan reports whether the method pays. That depends only on shapes, and not on the number of images, since it changes the bits.
func (t *tiling) plan(y, x direct.Axis, s *direct.Shape) bool {
	if !t.y.plan(y, s.Ky, s.Ky == 1) || !t.x.plan(x, s.Kx, false) {
		return false
	}
	const mostChannels = 1 << 13 // in all the segments, since scratch memory grows with them
	if s.In > mostChannels/t.segments() {
		return false
	}
	t.chunks = layout.CeilDiv(s.In, width)
	const margin = 10 // percent
	return t.cost(s)*(100+margin)/100 < t.y.directProducts()*t.x.directProducts()
}

func (t *tiling) tilesInImage() int { return t.y.phases * t.y.tiles * t.x.phases * t.x.tiles }
func (t *tiling) segments() int     { return t.y.segmentCount * t.x.segmentCount }

// overheads are measured, in multiply-adds.
type overheads struct {
	pixels int64 // to transform one channel of one segment of a tile
	sums   int64 // to transform one channel of a tile's sums
	tile   int64 // in Go
}

// cost estimates the time of one image. Its unit is one tap of one output, in all the channels.
func (t *tiling) cost(s *direct.Shape) int64 {
	const weightPlane = 3 // It takes as long to set a plane of weights as to multiply so many tiles by it.
	const fewestRows = 3  // A lower product is no faster.
	each := overheads{pixels: 360, sums: 270, tile: 2000}
	if t.y.flat {
		each = overheads{pixels: 42, sums: 24, tile: 300}
	}
	in, out, tiles := int64(s.In), int64(s.Out), int64(t.tilesInImage())
	products := int64(t.y.products()*t.x.products()) * (max(tiles, fewestRows) + weightPlane*(1+tiles/mostTiles))
	transforms := tiles * (int64(t.segments())*in*each.pixels + out*each.sums + each.tile)
	return products + transforms/(in*out)
}

// work is in the multiply-adds of package pool.
func (t *tiling) work(images int, s *direct.Shape) float64 {
	return float64(images) * float64(t.cost(s)) * float64(s.In) * float64(s.Out)
}

// mostTiles is the limit of a band. Each band transforms all the weights again,
// which costs more than reading the pixels' planes from the third cache.
const mostTiles = 96

// cut shares the tiles out. Bands cost less than cuts between columns, for which each task transforms the same pixels.
func (t *tiling) cut(images int, s *direct.Shape, workers int) {
	t.tiles = images * t.tilesInImage()
	tileBytes := (t.segments()*t.chunks + 1) * t.y.allPlanes() * line * 4
	const mostBytes = 3 << 20 // A pool keeps this much scratch.
	tallest := min(max(mostBytes/tileBytes, 4*layout.TileRows), mostTiles)
	t.bands, t.across = layout.CeilDiv(t.tiles, tallest), 1
	if t.bands < 8*workers { // With so few tasks, each worker should get the same number.
		const fewestTiles = 2 * layout.TileRows
		t.bands = max(t.bands, min(layout.RoundUp(t.bands, workers), t.tiles/fewestTiles))
		if t.bands%workers != 0 {
			t.across = min(max(workers/t.bands, 2), layout.CeilDiv(s.Out, width))
		}
	}
	t.bandTiles = layout.CeilDiv(t.tiles, t.bands)
}

// A walk cuts a band into runs. An iter.Seq would allocate in generic code.
type walk struct {
	*tiling
	tile, end int
	run       run
}

func (t *tiling) walk(band int) walk {
	first, end := share(t.tiles, band, t.bands)
	return walk{tiling: t, tile: first, end: end}
}

// next finds the next run that has outputs, and reports whether there is one.
func (w *walk) next() bool {
	perRow, perImage := w.x.phases*w.x.tiles, w.y.phases*w.y.tiles
	for w.tile < w.end {
		y, _ := w.y.stretch(w.tile/perRow%perImage, 1)
		x, count := w.x.stretch(w.tile%perRow, w.end-w.tile)
		w.run = run{w.tile / perRow / perImage, y, x}
		w.tile += count
		if y.outputs > 0 && x.outputs > 0 {
			return true
		}
	}
	return false
}

// share returns the i-th of so many even parts of n.
func share(n, i, parts int) (first, end int) {
	each, spare := n/parts, n%parts
	return i*each + min(i, spare), (i+1)*each + min(i+1, spare)
}

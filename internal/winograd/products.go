package winograd

import (
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/scalar"
)

// A block is the weights of two panels, for one chunk of channels and one segment along each axis.
type block struct{ col, y, x, chunk int }

// after returns the next block. The chunks of a tap follow each other in memory.
func (t *task[W]) after(b block) block {
	switch {
	case b.chunk+1 < t.chunks:
		return block{b.col, b.y, b.x, b.chunk + 1}
	case b.x+1 < t.x.segmentCount:
		return block{b.col, b.y, b.x + 1, 0}
	case b.y+1 < t.y.segmentCount:
		return block{b.col, b.y + 1, 0, 0}
	}
	return block{col: b.col + width}
}

// blockTaps says where the weights of a block are.
type blockTaps struct {
	starts                    [scalar.WinogradTaps * scalar.WinogradTaps]int // in the first panel
	rows, cols, panels, depth int
}

func (t *task[W]) locate(b block, taps *blockTaps) {
	w, y, x := t.Weights, t.y.segmentRoom[b.y], t.x.segmentRoom[b.x]
	taps.rows, taps.cols = y.taps, x.taps
	taps.panels, taps.depth = min(t.endCol-b.col, width)/layout.Panel, min(w.In-b.chunk*width, width)
	for i := range y.taps {
		for j := range x.taps {
			tap := (y.firstTap+i*t.y.tapStep)*w.Kx + x.firstTap + j*t.x.tapStep
			taps.starts[i*scalar.WinogradTaps+j] = b.col/layout.Panel*w.PanelStride + (tap*w.In+b.chunk*width)*layout.Panel
		}
	}
}

// clearUnset clears what is read but never set: the planes of the sums that are dead in every segment,
// and a second panel of weights, which a kernel may multiply where there is none.
func (t *task[W]) clearUnset() {
	firstRow, endRow := t.y.livePlanes(t.y.segmentRoom[0])
	first, end := t.x.livePlanes(t.x.segmentRoom[0])
	for row := range t.y.allPlanes() {
		sums := t.sums[row*t.planeRowStride():][:t.balanced*line]
		for plane := range planes {
			dead := row < firstRow || row >= endRow || plane < first || plane >= end
			for at := plane * width; dead && at < len(sums); at += line {
				*(*[width]float32)(sums[at:]) = [width]float32{}
			}
		}
	}
	if t.endCol-t.firstCol < width {
		clear(t.weights)
	}
}

// multiply sets the sums of two panels. Each gets the product of one block after another.
func (t *task[W]) multiply(col int) {
	var taps, nextTaps blockTaps
	k := scalar.PlaneProducts{Fresh: true, Cols: min(t.endCol-col, width)}
	pixels, b := t.pixels, block{col: col}
	t.locate(b, &nextTaps)
	for b.col == col {
		taps = nextTaps
		next := t.after(b)
		if next.col < t.endCol {
			t.locate(next, &nextTaps)
			t.lookAheadToWeights(&nextTaps)
		}
		k.Depth = taps.depth
		k.First, k.End = t.x.livePlanes(t.x.segmentRoom[b.x])
		firstRow, endRow := t.y.livePlanes(t.y.segmentRoom[b.y])
		for row := firstRow; row < endRow; row++ {
			t.setWeights(&taps, row)
			t.multiplyRow(t.sums[row*t.planeRowStride():], pixels[row*t.planeRowStride():], &k)
		}
		pixels, b, k.Fresh = pixels[t.chunkStride():], next, false
	}
}

// points has the point of each row of planes. The first and the last are one row of taps each, as it is.
var points = [planes]float32{1, scalar.PointA, -scalar.PointA, scalar.PointB, -scalar.PointB, 1}

// setWeights transforms a block to one row of planes.
func (t *task[W]) setWeights(taps *blockTaps, row int) {
	k := scalar.WeightTaps{Starts: taps.starts[:], Rows: taps.rows, Cols: taps.cols, Depth: taps.depth, Point: points[row]}
	switch row {
	case 0:
		k.Rows = 1
	case planes - 1:
		k.Rows, k.Starts = 1, k.Starts[2*scalar.WinogradTaps:]
	}
	for panel := range taps.panels {
		transformWeights(t.weights[panel*layout.Panel:], t.Weights.Data[panel*t.Weights.PanelStride:], &k)
	}
}

// multiplyRow takes one row of planes of the whole band.
func (t *task[W]) multiplyRow(sums, pixels []float32, k *scalar.PlaneProducts) {
	// The tiles are shared out evenly, since a low product is slow.
	groups := layout.CeilDiv(t.balanced, layout.TileRows)
	rows, taller := t.balanced/groups, t.balanced%groups
	if taller > 0 {
		t.multiplyGroups(sums, pixels, k, taller, rows+1)
	}
	rest := taller * (rows + 1) * line
	t.multiplyGroups(sums[rest:], pixels[rest:], k, groups-taller, rows)
}

func (t *task[W]) multiplyGroups(sums, pixels []float32, k *scalar.PlaneProducts, groups, rows int) {
	k.Tiles, k.Rows = groups*rows, rows
	k.Ahead = t.ahead.take(groups * (k.End - k.First))
	k.AheadCount = len(k.Ahead) / 2
	multiplyPlanes(sums, pixels, t.weights, k)
}

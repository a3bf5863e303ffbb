package winograd

import (
	"unsafe"

	"github.com/hilo/hilo"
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

// mostPieces is the pieces that a block of float32 is prefetched in.
const mostPieces = scalar.WinogradTaps * scalar.WinogradTaps * width * width * 4 / scalar.PrefetchedBytes

// listPieces returns the byte at which each piece of a block starts, in room.
func (t *task[W]) listPieces(room *[mostPieces + planes]int, taps *blockTaps) []int {
	size, count := int(unsafe.Sizeof(W(0))), 0
	for panel := range taps.panels {
		for i := range taps.rows {
			for _, start := range taps.starts[i*scalar.WinogradTaps:][:taps.cols] {
				first := (start + panel*t.Weights.PanelStride) * size
				for at := first; at < first+taps.depth*layout.Panel*size; at += scalar.PrefetchedBytes {
					room[count] = at
					count++
				}
			}
		}
	}
	return room[:count]
}

// clearUnset clears what is read but never set: the planes of the sums that are dead in every segment,
// and a second panel of weights, which a kernel may multiply where there is none.
func (t *task[W]) clearUnset() {
	if t.products(t.y.segmentRoom[0], t.x.segmentRoom[0]) < t.y.allPlanes()*planes || t.endCol-t.firstCol < width {
		for row := range t.y.allPlanes() {
			clear(t.sums[row*t.planeRowStride():][:t.balanced*line])
		}
		clear(t.weights)
	}
}

func (t *tiling) products(y, x segment) int {
	firstRow, endRow := t.y.livePlanes(y)
	first, end := t.x.livePlanes(x)
	return (endRow - firstRow) * (end - first)
}

// multiply sets the sums of two panels. Each gets the product of one block after another.
func (t *task[W]) multiply(col int) {
	var taps, nextTaps blockTaps
	var room [mostPieces + planes]int // The kernel may read a few more than are listed.
	k := scalar.PlaneProducts{Fresh: true, Cols: min(t.endCol-col, width), Weights: hilo.View[byte](t.Weights.Data)}
	pixels, b := t.pixels, block{col: col}
	t.locate(b, &nextTaps)
	for b.col == col {
		taps = nextTaps
		next, pieces := t.after(b), room[:0]
		if next.col < t.endCol {
			t.locate(next, &nextTaps)
			pieces = t.listPieces(&room, &nextTaps)
		}
		k.Depth = taps.depth
		k.First, k.End = t.x.livePlanes(t.x.segmentRoom[b.x])
		firstRow, endRow := t.y.livePlanes(t.y.segmentRoom[b.y])
		for row := firstRow; row < endRow; row++ {
			t.setWeights(&taps, row)
			pieces = t.multiplyRow(t.sums[row*t.planeRowStride():], pixels[row*t.planeRowStride():], k, pieces)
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

// multiplyRow takes one row of planes of the whole band. It prefetches some pieces of weights, and returns the others.
func (t *task[W]) multiplyRow(sums, pixels []float32, k scalar.PlaneProducts, pieces []int) []int {
	// The tiles are shared out evenly, since a low product is slow.
	calls := layout.CeilDiv(t.balanced, layout.TileRows)
	rows, taller := t.balanced/calls, t.balanced%calls
	for call, at := 0, 0; call < calls; call, at = call+1, at+k.Rows*line {
		k.Rows, k.Ahead = rows, nil
		if call < taller {
			k.Rows++
		}
		if len(pieces) > 0 {
			k.Ahead, pieces = pieces, pieces[min(k.End-k.First, len(pieces)):]
		}
		multiplyPlanes(sums[at:], pixels[at:], t.weights, &k)
	}
	return pieces
}

package winograd

import (
	"math"
	"slices"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/direct"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/product"
	"github.com/hilo/hilo/internal/window"
	"github.com/hilo/hilo/vmath"
)

// An output's rounding error grows with the largest pixel in its tile and the largest tap in its filter, where a direct sum's
// grows only with its own products. This file finds the tiles and the filters for which the two are alike.
// A size here is a sum of magnitudes. Every comparison fails for a NaN.

// Within these limits no step overflows, since the transforms enlarge a value less than 2^13 times. Nor does a transform underflow.
const (
	smallestWeight, smallestWindow = 0x1p-100, 0x1p-50
	largestTap, largestPixel       = 0x1p50, 0x1p50
)

// weightsAreBalanced asks that no output has a tap, or a single weight, that dwarfs the others. Trained filters seldom do.
func weightsAreBalanced[W product.Weight](w *direct.Weights[W]) bool {
	const fewestLargeWeights = 4
	tapRatio := float32(16)
	if w.Ky == 1 { // One transform enlarges errors less than two.
		tapRatio = 64
	}
	for panel := range w.Panels() {
		var peaks, totals, smallest, largest [layout.Panel]float32
		for tap := range w.Ky * w.Kx {
			var sizes [layout.Panel]float32
			for piece := range slices.Chunk(w.Data[panel*w.PanelStride+tap*w.In*layout.Panel:][:w.In*layout.Panel], layout.Piece) {
				measureWeights(piece, sizes[:], peaks[:])
			}
			if tap == 0 {
				smallest = sizes
			}
			for i, size := range sizes {
				totals[i], smallest[i], largest[i] = totals[i]+size, min(smallest[i], size), max(largest[i], size)
			}
		}
		for i, total := range totals {
			inRange := largest[i] <= largestTap && peaks[i] >= smallestWeight
			if total != 0 && !(inRange && largest[i] <= tapRatio*smallest[i] && total >= fewestLargeWeights*peaks[i]) {
				return false
			}
		}
	}
	return true
}

// A survey measures the pixels under a run of tiles. Each of its rows has a place for every such pixel along x.
type survey struct {
	sizes   []float32 // a row for each row of pixels
	peaks   []float32 // the largest sum of squares in each column
	weakest []float32 // the smallest window that starts in each column
	working [2][]float32
}

// surveyCols is the room in each row, and surveyRows their number.
func (t *tiling) surveyCols() int {
	return layout.RoundUp(t.x.reach(t.bandTiles*tileSide), layout.Panel)
}
func (t *tiling) surveyRows() int { return t.y.reach(t.y.side()) + 4 }

func (t *tiling) newSurvey(room []float32) (s survey) {
	for _, row := range []*[]float32{&s.peaks, &s.weakest, &s.working[0], &s.working[1]} {
		*row = layout.Carve(&room, t.surveyCols())
	}
	s.sizes = room
	return s
}

// measure fills in the survey.
func (t *task[W]) measure(r run) {
	top, rows := t.y.under(r.y)
	left, cols := t.x.under(r.x)
	firstRow, endRow := window.Inside(top, t.y.Dilation, rows, t.y.Size)
	first, end := window.Inside(left, t.x.Dilation, cols, t.x.Size)
	clear(t.sizes[:rows*cols])
	clear(t.peaks[:cols])
	step, together := t.x.Dilation*t.Src.Stride, 4*layout.Piece/t.Weights.In
	for row := firstRow; row < endRow && first < end; row++ {
		sizes, squares := t.sizes[row*cols:], t.working[0]
		if row == firstRow {
			squares = t.peaks
		}
		origin := t.pixelAt(r.image, top+row*t.y.Dilation, left)
		for col := first; col < end; col += together {
			measurePixels(sizes[col:min(col+together, end)], squares[col:], t.Src.Data[origin+col*step:], t.Weights.In, step)
		}
		if row != firstRow {
			hilo.Max(t.peaks[first:end], t.peaks[first:end], squares[first:end])
		}
	}
	weakest := t.weakest[:cols-t.x.kernel+1]
	for i := range r.y.outputs {
		columns := addShifted(t.working[0][:cols], t.sizes[i*t.y.tapStep*cols:], t.y.kernel, cols)
		windows := addShifted(t.working[1][:len(weakest)], columns, t.x.kernel, 1)
		if i == 0 {
			copy(weakest, windows)
		} else {
			hilo.Min(weakest, weakest, windows)
		}
	}
}

// addShifted returns the sum of so many slices of x, which start a step apart. It may use room, which has their length.
func addShifted(room, x []float32, count, step int) []float32 {
	sum := x[:len(room)]
	for i := 1; i < count; i++ {
		vmath.Add(room, sum, x[i*step:][:len(room)])
		sum = room
	}
	return sum
}

// allBalanced is a quick test that implies isBalanced for each tile of the surveyed run.
func (t *task[W]) allBalanced(r run) bool {
	cols := t.x.reach(r.x.outputs)
	return t.bears(hilo.ReduceMin(t.weakest[:cols-t.x.kernel+1]), hilo.ReduceMax(t.peaks[:cols]))
}

// isBalanced says whether a tile of the surveyed run has no pixel that dwarfs one of its windows.
func (t *task[W]) isBalanced(r run, tile int) bool {
	outputs := min(r.x.outputs-tile*tileSide, tileSide)
	first := tile * tileSide * t.x.tapStep
	end := first + t.x.reach(outputs)
	// Floats that aren't negative are in the order of their bits, with NaNs above them all, and integers are quicker to compare.
	peak, weakest := uint32(0), ^uint32(0)
	for _, squares := range t.peaks[first:end] {
		peak = max(peak, math.Float32bits(squares))
	}
	for i := range outputs {
		weakest = min(weakest, math.Float32bits(t.weakest[first+i*t.x.tapStep]))
	}
	return t.bears(math.Float32frombits(weakest), math.Float32frombits(peak)) || peak == 0 && t.isBlank(r, first, end)
}

// bears says whether a window of that size may share a tile with a pixel that has that sum of squares.
func (t *tiling) bears(size, squares float32) bool {
	// The limit is below 1 even where every window holds the pixel, since the weights that it meets there may be small.
	limit := size * (3.0 / 8)
	if t.y.flat {
		limit = size * (7.0 / 8)
	}
	return size >= smallestWindow && squares <= limit*limit && squares <= largestPixel*largestPixel
}

// isBlank says whether some columns of the survey are all zeros.
func (t *task[W]) isBlank(r run, first, end int) bool {
	cols := t.x.reach(r.x.outputs)
	for row := range t.y.reach(r.y.outputs) {
		if slices.ContainsFunc(t.sizes[row*cols:][first:end], func(size float32) bool { return size != 0 }) {
			return false
		}
	}
	return true
}

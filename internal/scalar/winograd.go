package scalar

import (
	"math"

	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/internal/layout"
)

// These are the steps of Winograd's F(4, 3), which package winograd describes. Along one axis, it takes three taps and six
// pixels to six planes each, multiplies those, and takes the six products to four outputs.
const (
	WinogradTaps    = 3
	WinogradOutputs = 4
	WinogradPlanes  = 6
	// WinogradWidth is the most channels that a step takes. It takes that many, or one panel. It fixes the order of sums.
	WinogradWidth = 2 * layout.Panel
	// WinogradLine is the size of a line: the planes along one axis, with WinogradWidth channels in each.
	WinogradLine = WinogradPlanes * WinogradWidth
)

// The planes are a polynomial's values at 0, PointA, -PointA, PointB, -PointB and infinity.
// These points have a quarter of the rounding error of the usual 1 and 2, and their squares are exact.
const (
	PointA, PointB   = 11.0 / 16, 23.0 / 16
	SquareA, SquareB = PointA * PointA, PointB * PointB

	// The factors of Lagrange's interpolation.
	Lagrange0 = 1 / (SquareA * SquareB)
	LagrangeA = 1 / (2 * SquareA * (SquareA - SquareB))
	LagrangeB = 1 / (2 * SquareB * (SquareB - SquareA))
)

type planes = [WinogradPlanes]float32

// MeasurePixels sets each pixel's sum of magnitudes and sum of squares. The channels are whole panels.
func MeasurePixels(sizes, squares, x []float32, channels, stride int) {
	for i := range sizes {
		var size, square [layout.Panel]float32
		for c, v := range x[i*stride:][:channels] {
			size[c%layout.Panel] += float32(math.Abs(float64(v)))
			square[c%layout.Panel] = FMA(v, v, square[c%layout.Panel])
		}
		for half := layout.Panel / 2; half > 0; half /= 2 {
			for c := range half {
				size[c] += size[c+half]
				square[c] += square[c+half]
			}
		}
		sizes[i], squares[i] = size[0], square[0]
	}
}

// MeasureWeights adds the magnitudes of a panel's rows to sizes, and keeps the largest in peaks. A NaN leaves its peak unspecified.
func MeasureWeights[W format.Single](w []W, sizes, peaks []float32) {
	for i, weight := range w {
		size := float32(math.Abs(float64(format.Float32(weight))))
		sizes[i%layout.Panel] += size
		peaks[i%layout.Panel] = max(peaks[i%layout.Panel], size)
	}
}

// PixelTiles describes neighbouring tiles of 6 x 6 pixels, or of 1 x 6 if they are Flat. Each starts four pixels after the last.
type PixelTiles struct {
	Tiles, Channels            int
	Origin, RowStep, PixelStep int // in x; the origin may lie outside it
	RowsInside, ColsInside     int // a bit for each that is in the image
	Zeros                      []float32
	Flat                       bool
	PlaneRowStride             int // in dst, which has a line for each tile in each row of planes
}

// TransformPixels takes tiles to their planes.
func TransformPixels(dst, x []float32, t *PixelTiles) {
	for tile := range t.Tiles {
		for c := range t.Channels {
			var rows [WinogradPlanes]planes
			for i := range rows {
				if t.RowsInside>>i&1 != 0 {
					rows[i] = pixelsToPlanes(t.row(x, tile, i, c))
				}
			}
			for j, first := range rows[0] {
				at := tile*WinogradLine + j*WinogradWidth + c
				if t.Flat {
					dst[at] = first
					continue
				}
				for i, v := range pixelsToPlanes(planes{first, rows[1][j], rows[2][j], rows[3][j], rows[4][j], rows[5][j]}) {
					dst[i*t.PlaneRowStride+at] = v
				}
			}
		}
	}
}

func (t *PixelTiles) row(x []float32, tile, i, channel int) (pixels planes) {
	for j := range pixels {
		if t.ColsInside>>j&1 != 0 {
			pixels[j] = x[t.Origin+i*t.RowStep+(tile*WinogradOutputs+j)*t.PixelStep+channel]
		}
	}
	return pixels
}

func pixelsToPlanes(d planes) planes {
	evenA, oddA := FMA(d[2], -SquareB, d[4]), FMA(d[1], -SquareB, d[3])
	evenB, oddB := FMA(d[2], -SquareA, d[4]), FMA(d[1], -SquareA, d[3])
	return planes{
		FMA(d[0], SquareA*SquareB, FMA(d[2], -(SquareA+SquareB), d[4])),
		FMA(oddA, PointA, evenA), FMA(oddA, -PointA, evenA),
		FMA(oddB, PointB, evenB), FMA(oddB, -PointB, evenB),
		FMA(d[1], SquareA*SquareB, FMA(d[3], -(SquareA+SquareB), d[5])),
	}
}

// WeightTaps describes Rows by Cols taps of one panel of weights, each with an even number of channels.
// Two taps along an axis are the first two of three. A single one is the middle one.
type WeightTaps struct {
	Starts            []int // of each tap, in rows of three
	Rows, Cols, Depth int
	Point             float32 // at which the rows are combined
}

// TransformWeights takes taps to one row of planes. It sets a panel in each plane that is not zero, in a line for each channel.
func TransformWeights[W format.Single](dst []float32, w []W, t *WeightTaps) {
	first, end := LivePlanes(t.Cols)
	for at := range t.Depth * layout.Panel {
		var g [WinogradTaps]float32
		for j := range t.Cols {
			g[j] = format.Float32(w[t.Starts[(t.Rows-1)*WinogradTaps+j]+at])
			if t.Rows == 1 {
				g[j] *= t.Point
			}
			for i := t.Rows - 2; i >= 0; i-- {
				g[j] = FMA(g[j], t.Point, format.Float32(w[t.Starts[i*WinogradTaps+j]+at]))
			}
		}
		u := tapsToPlanes(g, t.Cols)
		for j := first; j < end; j++ {
			dst[at/layout.Panel*WinogradLine+j*WinogradWidth+at%layout.Panel] = u[j]
		}
	}
}

// LivePlanes returns the planes in which so many taps are not zero.
func LivePlanes(taps int) (first, end int) {
	if taps == 1 {
		return 1, WinogradPlanes - 1
	}
	return 0, WinogradPlanes - WinogradTaps + taps
}

func tapsToPlanes(g [WinogradTaps]float32, taps int) planes {
	if taps == 1 {
		return planes{0, g[0] * PointA, g[0] * -PointA, g[0] * PointB, g[0] * -PointB, 0}
	}
	evenA, evenB := g[0], g[0]
	if taps == WinogradTaps {
		evenA, evenB = FMA(g[2], SquareA, g[0]), FMA(g[2], SquareB, g[0])
	}
	return planes{g[0], FMA(g[1], PointA, evenA), FMA(g[1], -PointA, evenA), FMA(g[1], PointB, evenB), FMA(g[1], -PointB, evenB), g[2]}
}

// PlaneProducts describes a product for each of some planes in a row, of some tiles by Cols outputs. Assembly takes
// the tiles in groups of Rows, which is at most layout.TileRows and divides them. Depth and Cols are one panel or two.
// Assembly may take two panels of columns where one is asked for.
type PlaneProducts struct {
	Tiles, Rows, Cols, Depth int
	First, End               int
	Fresh                    bool // The sums start here.
	// Ahead has AheadCount pairs of an address and a step in bytes. With each group
	// of each plane, assembly prefetches PiecesAhead pieces from the next pair.
	Ahead      []int
	AheadCount int
}

// A piece that is prefetched is as wide as a plane.
const PieceBytes, PiecesAhead = 4 * WinogradWidth, 16

// MultiplyPlanes adds to the sums. They and the pixels have a line for each tile, and the weights one for each channel.
func MultiplyPlanes(sums, pixels, weights []float32, p *PlaneProducts) {
	for at := p.First * WinogradWidth; at < p.End*WinogradWidth; at += WinogradWidth {
		for i := range p.Tiles {
			var products [WinogradWidth]float32
			addRows(products[:p.Cols], pixels[i*WinogradLine+at:][:p.Depth], weights[at:], WinogradLine)
			for j, product := range products[:p.Cols] {
				if !p.Fresh {
					product += sums[i*WinogradLine+at+j]
				}
				sums[i*WinogradLine+at+j] = product
			}
		}
	}
}

// SumTiles says where neighbouring tiles of outputs go. Each has Rows by Cols of them, and starts four after the last.
// DstStride and ResidualStride lie between neighbours in a row.
type SumTiles struct {
	Dst                                    []float32
	Tiles, Rows, Cols, Channels            int
	DstStride, DstRowStep, ResidualRowStep int
	Flat                                   bool
	PlaneRowStride                         int // in the sums, which have a line for each tile in each row of planes
	Ending[float32]
}

// TransformSums takes the planes of tiles to their outputs, and those through the ending.
func TransformSums(sums []float32, t *SumTiles) {
	for tile := range t.Tiles {
		var outputs [WinogradOutputs][WinogradOutputs][WinogradWidth]float32
		for c := range t.Channels {
			for i, row := range t.rows(sums[tile*WinogradLine+c:]) {
				for j, y := range planesToOutputs(row) {
					outputs[i][j][c] = y
				}
			}
		}
		for i := range t.Rows {
			for j := range t.Cols {
				pixel := tile*WinogradOutputs + j
				ending := t.Ending
				if ending.Residual != nil {
					ending.Residual = ending.Residual[i*t.ResidualRowStep:]
				}
				ending.Finish(t.Dst[i*t.DstRowStep+pixel*t.DstStride:][:t.Channels], outputs[i][j][:], pixel, 0)
			}
		}
	}
}

// rows returns the planes of each row of outputs, for one channel of one tile.
func (t *SumTiles) rows(sums []float32) (rows [WinogradOutputs]planes) {
	for j := range WinogradPlanes {
		if t.Flat {
			rows[0][j] = sums[j*WinogradWidth]
			continue
		}
		var column planes
		for i := range column {
			column[i] = sums[i*t.PlaneRowStride+j*WinogradWidth]
		}
		for i, y := range planesToOutputs(column) {
			rows[i][j] = y
		}
	}
	return rows
}

func planesToOutputs(m planes) [WinogradOutputs]float32 {
	evenA, oddA, evenB, oddB := m[1]+m[2], m[1]-m[2], m[3]+m[4], m[3]-m[4]
	return [...]float32{
		FMA(evenA, LagrangeA, FMA(evenB, LagrangeB, m[0]*Lagrange0)),
		FMA(oddA, LagrangeA*PointA, oddB*(LagrangeB*PointB)),
		FMA(evenA, LagrangeA*SquareA, evenB*(LagrangeB*SquareB)),
		FMA(oddA, LagrangeA*SquareA*PointA, FMA(oddB, LagrangeB*SquareB*PointB, m[5])),
	}
}

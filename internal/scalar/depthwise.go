package scalar

import "github.com/hilo/hilo/internal/exact"

// TileWidths lists the numbers of outputs that a tile of a depthwise convolution can have.
func TileWidths() [5]int { return [...]int{WidestTile, WidestTile - 1, 4, 2, 1} }

const (
	WidestTile  = 8 // outputs: with their pixels and a weight, they fill the registers of AVX2
	LongestPass = 7 // taps
)

// A Pass takes some taps of one kernel row over a tile. Tap k of output i lies
// on pixel i+k of the pass, so neighbouring outputs share their loads.
type Pass struct {
	Pixel  int // the place of its first pixel, from the tile's
	Weight int // the place of its first tap's weights
	Taps   int // from 1 to LongestPass
	Inside int // Bit i is set if pixel i is inside the image. The others read as zero.
}

// AllInside is the Inside of a pass that meets no padding.
const AllInside = -1

// Depthwise is a run of tiles of a depthwise convolution, which all take the same passes. Places and steps count elements.
type Depthwise struct {
	Tiles, Width, Channels int

	First, TileStep int // the place of the first tile in x, which may lie outside it, and the step to the next
	PixelStep       int // within a pass
	Passes          []Pass
	PassCount       int

	Weights    []float32 // with room to read whole registers
	WeightStep int       // within a pass

	Dst                           []float32
	DstStride                     int // from one output of a tile to the next, as ResidualStride is
	DstTileStep, ResidualTileStep int
	Ending[float32]

	// Each tile prefetches stretches of Width*Channels elements, at these places from its own. It takes none in Dst if it has none in x.
	Ahead                []int
	AheadCount, DstAhead int

	Tile, DstEnd, ResidualEnd int // the assembly's variables, for which it has no registers
}

// ConvolveChannels sums each output as one chain of fused multiply-adds from +0, pass by pass.
func ConvolveChannels(x []float32, d *Depthwise) {
	var buffer, zeros [64]float32
	ending := d.Ending
	for tile := range d.Tiles {
		if d.Residual != nil {
			ending.Residual = d.Residual[tile*d.ResidualTileStep:]
		}
		for i := range d.Width {
			for col := 0; col < d.Channels; col += len(buffer) {
				sums := buffer[:min(len(buffer), d.Channels-col)]
				clear(sums)
				for _, pass := range d.Passes[:d.PassCount] {
					for k := range pass.Taps {
						pixel := zeros[:]
						if pass.Inside>>(i+k)&1 != 0 {
							pixel = x[d.First+tile*d.TileStep+pass.Pixel+(i+k)*d.PixelStep+col:]
						}
						exact.AddProducts(sums, pixel[:len(sums)], d.Weights[pass.Weight+k*d.WeightStep+col:])
					}
				}
				ending.Finish(d.Dst[tile*d.DstTileStep+i*d.DstStride+col:][:len(sums)], sums, i, col)
			}
		}
	}
}

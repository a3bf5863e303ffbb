package depthwise

import (
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/scalar"
	"github.com/hilo/hilo/internal/window"
)

// columns turns any stride and dilation along a row into passes, in which tap k of output i lies on pixel i+k.
//
// That holds if a tile takes every n-th output and a pass every m-th tap, where n*Stride = m*Dilation.
// So the outputs fall into n phases, and the taps into m residues.
type columns struct {
	phases, residues int // that have any outputs or taps
	pixelStep        int // from one pixel of a pass to the next
	tiles            int // the most that a phase has
	passes           int // for one row of the kernel
}

func newColumns(x *window.Axis) columns {
	common := layout.GCD(x.Stride, x.Dilation)
	c := columns{phases: min(x.Dilation/common, x.Outputs), residues: min(x.Stride/common, x.Kernel), pixelStep: 1}
	if c.phases < x.Outputs || c.residues < x.Kernel { // Otherwise each pass has one pixel, and this might overflow.
		c.pixelStep = x.Stride / common * x.Dilation
	}
	shortest := x.Outputs / c.phases
	c.tiles = max(cutRow(shortest).count(), cutRow(layout.CeilDiv(x.Outputs, c.phases)).count())
	for residue := range c.residues {
		c.passes += layout.CeilDiv(layout.CeilDiv(x.Kernel-residue, c.residues), scalar.LongestPass)
	}
	return c
}

// A cut is how many tiles of each of scalar.TileWidths cover a row, from the widest down.
type cut [5]int

// cutRow uses only the two widest tiles where it can, since narrow ones wait for their multiply-adds.
func cutRow(outputs int) (c cut) {
	tiles := layout.CeilDiv(outputs, scalar.WidestTile)
	if spare := tiles*scalar.WidestTile - outputs; spare <= tiles {
		return cut{tiles - spare, spare}
	}
	for i, width := range scalar.TileWidths() {
		c[i], outputs = outputs/width, outputs%width
	}
	return c
}

func (c cut) count() (tiles int) {
	for _, n := range c {
		tiles += n
	}
	return tiles
}

// tile returns the first output and the width of a tile, and how many from it on have that width: 0 if it is past the end.
func (c cut) tile(tile int) (first, width, alike int) {
	for i, width := range scalar.TileWidths() {
		if tile < c[i] {
			return first + tile*width, width, c[i] - tile
		}
		first, tile = first+c[i]*width, tile-c[i]
	}
	return first, 0, 0
}

// listPasses fills the table for a tile whose first output is at that column, with all the rows of the kernel.
func (c *Convolution) listPasses(table []scalar.Pass, column, width int) {
	count := 0
	for residue := range c.residues {
		taps := layout.CeilDiv(c.X.Kernel-residue, c.residues)
		for done := 0; done < taps; done += scalar.LongestPass {
			tap := residue + done*c.residues
			pass := scalar.Pass{
				Pixel: tap * c.X.Dilation * c.Src.Stride, Weight: tap * c.Weights.stride,
				Taps: min(taps-done, scalar.LongestPass), Inside: scalar.AllInside,
			}
			pixels := width + pass.Taps - 1
			if first, end := window.Inside(c.X.Start(column)+tap*c.X.Dilation, c.pixelStep, pixels, c.X.Size); end-first < pixels {
				pass.Inside = 1<<end - 1<<first
			}
			table[count] = pass
			count++
		}
	}
	for i := count; i < len(table); i++ {
		table[i] = table[i-count]
		table[i].Pixel += c.Y.Dilation * c.X.Size * c.Src.Stride
		table[i].Weight += c.X.Kernel * c.Weights.stride
	}
}

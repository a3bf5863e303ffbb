package scalar

import (
	"github.com/hilo/hilo/internal/exact"
	"github.com/hilo/hilo/internal/layout"
)

// The tables of a direct convolution count bytes, which spares its kernel a shift for each row of each tile.
const floatBytes = 4

// An OutputPixel is where one output's window starts in Src, which may be in the padding, and where its row is in Dst and Residual.
type OutputPixel struct{ Src, Dst, Residual int }

// A TapRun is neighbouring elements of a window, which meet neighbouring rows of a panel of weights.
// Its places count from those of the run before, plus that run's steps rounded down to a multiple of RunUnroll.
type TapRun struct{ Src, Weights, Steps int }

// RunUnroll is the number of steps after which the kernel moves its pointers.
const RunUnroll = 4

// A Strip is neighbouring output channels: where their inputs start in a pixel, their first weight, and their first column in Dst.
// One that has more than a panel's columns starts a panel, and any other lies within one.
type Strip struct {
	Src, Weights, Dst int
	Cols              int
	Inputs            [layout.Panel]int32 // for several groups: how many elements after Src each column's inputs start
}

// A StripKind picks a kernel. All give the same bits.
type StripKind int

const (
	OneGroup StripKind = iota
	// NarrowGroups is at most a register of columns. Assembly reads a whole register of Src for each step.
	NarrowGroups
	// Fours is a whole register of groups that have four inputs and four outputs. Each run has four steps.
	Fours
)

// Convolving describes tiles of a direct convolution. Their pixels all have the same taps inside the image.
type Convolving struct {
	Dst, Src    []float32
	Pixels      []OutputPixel
	Rows, Tiles int      // Each tile takes that many of the pixels, from 1 to TileRows.
	Runs        []TapRun // up to one of no steps
	Strips      []Strip
	StripCount  int
	PanelStride int // in bytes
	// The sums may come from Partial, and may go back there in place of the Ending. The order there is the kernel's own.
	// Each pixel needs room for each strip's columns, rounded up to whole panels.
	Partial         []float32
	Resumes, Pauses bool
	Ending[float32]
	Lookahead
	DstAhead, ResidualAhead int // As assembly reaches a result, it prefetches the one that is so many bytes on.
	SrcAhead                int // Once the Lookahead is done, it prefetches so many bytes, from as far past each tile's first window.
	Cursor
}

// A Lookahead is pieces of memory that assembly prefetches while it works. It keeps the first three fields up to date.
type Lookahead struct {
	Pieces                 int
	Ahead, PieceEnd        int // addresses in the first of those
	PieceSize, PieceStride int
}

// A Cursor is room for the variables of assembly's loops. Those that end in At are addresses, or count bytes.
type Cursor struct {
	PixelsAt, TilesLeft           int
	StripAt, StripsLeft           int
	WeightsAt, ColumnAt, ColsLeft int
	PartialAt                     int
}

// Convolve computes the tiles. Each sum is one chain of fmas, in the order of the runs.
func Convolve(weights []float32, c *Convolving, kind StripKind) {
	partial := c.Partial
	for _, pixel := range c.Pixels[:c.Rows*c.Tiles] {
		for i := range c.StripCount {
			strip := &c.Strips[i]
			var inputs *[layout.Panel]int32
			if kind != OneGroup {
				inputs = &strip.Inputs
			}
			for first := 0; first < strip.Cols; first += layout.Panel {
				var room [layout.Panel]float32
				sums := room[:min(layout.Panel, strip.Cols-first)]
				if c.Resumes {
					copy(sums, partial)
				}
				c.addRuns(sums, weights, pixel.Src+strip.Src, strip.Weights+first/layout.Panel*c.PanelStride, inputs)
				if c.Pauses {
					copy(partial, sums)
				} else {
					c.finishPixel(pixel, strip.Dst/floatBytes+first, sums)
				}
				if c.Resumes || c.Pauses {
					partial = partial[len(sums):]
				}
			}
		}
	}
}

// addRuns gets no inputs if all the columns have the same.
func (c *Convolving) addRuns(sums, weights []float32, src, row int, inputs *[layout.Panel]int32) {
	for i := 0; c.Runs[i].Steps > 0; i++ {
		run := c.Runs[i]
		src, row = src+run.Src, row+run.Weights
		x, panel := c.Src[src/floatBytes:], weights[row/floatBytes:]
		if inputs == nil {
			exact.AddRows(sums, x[:run.Steps], panel, layout.Panel)
		} else {
			for k := range run.Steps {
				for j, w := range panel[k*layout.Panel:][:len(sums)] {
					sums[j] = fma(x[k+int(inputs[j])], w, sums[j])
				}
			}
		}
		moved := run.Steps / RunUnroll * RunUnroll * floatBytes
		src, row = src+moved, row+moved*layout.Panel
	}
}

func (c *Convolving) finishPixel(pixel OutputPixel, col int, sums []float32) {
	ending := c.Ending
	if ending.Residual != nil {
		ending.Residual = ending.Residual[pixel.Residual/floatBytes:]
	}
	ending.Finish(c.Dst[pixel.Dst/floatBytes+col:][:len(sums)], sums, 0, col)
}

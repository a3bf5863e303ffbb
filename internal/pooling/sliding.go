package pooling

import (
	"slices"

	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/internal/resize"
	"github.com/hilo/hilo/internal/scalar"
	"github.com/hilo/hilo/internal/tuning"
	"github.com/hilo/hilo/internal/window"
)

// sliding is a pooling that goes row by row of the result, in pieces.
type sliding struct {
	Pooling
	square                bool // Windows inside the image have a kernel of their own.
	twice                 bool // Columns are reduced first, into scratch memory.
	width, block          int  // of a piece, in outputs and in channels
	ahead                 int  // how far squares prefetch, in elements; 0 if they don't
	inRow, pieces         int
	tasks                 int
	innerLeft, innerRight int
}

const (
	columnsSize = 4096 // elements of reduced columns, which stay in the first cache
	fewChannels = 8    // Below this, a pixel wastes much of a register.
	spreadSize  = 2048 // elements of windows at every pixel
)

func (s *sliding) compute(workers *pool.Pool) {
	taps := s.plan()
	s.ahead = s.squaresAhead()
	team := workers.Begin(float64(s.Dst.Rows) * float64(s.Dst.Cols) * workPerTap * (taps + 1))
	defer team.End()
	tasks, rows := team.Tasks(4), s.Images*s.Y.Outputs
	s.inRow = max(layout.CeilDiv(s.X.Outputs, s.width), layout.CeilDiv(tasks, rows))
	s.width = layout.CeilDiv(s.X.Outputs, s.inRow)
	s.inRow = layout.CeilDiv(s.X.Outputs, s.width)
	s.pieces = rows * s.inRow
	s.tasks = min(tasks, s.pieces)
	pool.Execute(team, s, s.tasks, columnsSize+spreadSize)
}

// plan picks the method, from nothing that a pool or a batch changes. It returns the loads that an output takes.
func (s *sliding) plan() (taps float64) {
	s.innerLeft, s.innerRight = s.X.Interior()
	s.width, s.block = s.X.Outputs, s.Dst.Cols
	height, width := float64(min(s.Y.Kernel, s.Y.Size)), float64(min(s.X.Kernel, s.X.Size))
	const storeCost = 2 // loads
	inTwoSteps := float64((height+storeCost)*float64(s.X.Stride)) + width
	const narrowest = 2 * layout.Panel
	squares, square := scalar.Squares(), scalar.Square{Side: s.X.Kernel, Stride: s.X.Stride}
	s.square = s.Y.Kernel == s.X.Kernel && s.X.Dilation == 1 && slices.Contains(squares[:], square)
	s.twice = !s.square && inTwoSteps < height*width && s.X.Dilation == 1 && s.X.Kernel <= columnsSize/narrowest
	if !s.twice {
		return height * width
	}
	// The columns under neighbouring pieces overlap, so a piece should be several windows wide.
	columns := min(s.X.Size, 8*s.X.Kernel)
	s.block = min(s.Dst.Cols, max(columnsSize/columns/narrowest, 1)*narrowest)
	if room := columnsSize / s.block; room < s.X.Size {
		s.width = (room-s.X.Kernel)/s.X.Stride + 1
	}
	return inTwoSteps
}

// squaresAhead prefetches only for images that are large enough to repay it.
func (s *sliding) squaresAhead() int {
	const inSecondCache = 8 // It is taken to be an eighth of all a core's caches.
	source, result, rowStep := s.Src.Rows*s.Src.Cols, s.Dst.Rows*s.Dst.Cols, s.Y.Dilation*s.X.Size*s.Src.Stride
	switch {
	case s.X.Kernel == s.X.Stride && source > tuning.Cached/inSecondCache-result:
		return prefetchDistance
	case !tuning.FromMemory(source, result):
		return 0
	case s.X.Stride == 1: // These go along a row many times, so they ask for the next row.
		return s.Y.Kernel * rowStep
	}
	return rowStep + s.Src.Stride + prefetchDistance/2 // The top row and the left column were read for other windows.
}

// A source is the rows that some windows cover.
type source struct {
	data           []float32
	first, step    int // Pixel i of the first row is at first + i*step.
	rows, rowStep  int
	channels       int
	counted, ahead int // counted is the rows that a mean counts
}

// Run does the pieces of one task.
func (s *sliding) Run(task, _ int, scratch []float32) {
	first, end := layout.Share(s.pieces, s.tasks, task)
	if s.onlyWholeSquares() {
		s.doWholeRows(first, end)
		return
	}
	for piece := first; piece < end; piece++ {
		row, left := piece/s.inRow, piece%s.inRow*s.width
		s.doPiece(row, left, min(left+s.width, s.X.Outputs), scratch)
	}
}

// onlyWholeSquares reports whether each piece is a row of squares that meet no padding.
func (s *sliding) onlyWholeSquares() bool {
	if !s.square || s.inRow > 1 || s.Dst.Cols < fewChannels || s.innerLeft > 0 || s.innerRight < s.X.Outputs {
		return false
	}
	top, bottom := s.Y.Interior()
	return top == 0 && bottom == s.Y.Outputs
}

// doWholeRows describes its windows once. On a small image, doing so for each row takes a tenth of the time.
func (s *sliding) doWholeRows(first, end int) {
	rowSize := s.X.Size * s.Src.Stride
	w := scalar.Windows{
		Outputs: s.X.Outputs, Channels: s.Dst.Cols, OutputStep: s.X.Stride * s.Src.Stride, DstStride: s.Dst.Stride,
		Rows: s.Y.Kernel, RowStep: s.Y.Dilation * rowSize, Cols: s.X.Kernel, ColStep: s.Src.Stride,
		Stride: s.X.Stride, Ahead: s.ahead,
	}
	image, y := first/s.Y.Outputs, first%s.Y.Outputs
	for row := first; row < end; row++ {
		top := image*s.Y.Size + s.Y.Start(y)
		s.Kind.reduceFewTaps(s.Dst.Data[row*s.X.Outputs*s.Dst.Stride:], s.Src.Data[top*rowSize:], &w, w.Rows*w.Cols)
		if y++; y == s.Y.Outputs {
			image, y = image+1, 0
		}
	}
}

// doPiece does the outputs from left to right in one row, counted over all the images.
func (s *sliding) doPiece(row, left, right int, scratch []float32) {
	columns, spread := scratch[:columnsSize], scratch[columnsSize:]
	image, y := row/s.Y.Outputs, row%s.Y.Outputs
	firstTap, endTap := s.Y.Taps(y)
	top := image*s.Y.Size + s.Y.Start(y) + firstTap*s.Y.Dilation
	for channel := 0; channel < s.Dst.Cols; channel += s.block {
		from := source{
			data: s.Src.Data, first: top*s.X.Size*s.Src.Stride + channel, step: s.Src.Stride,
			rows: endTap - firstTap, rowStep: s.Y.Dilation * s.X.Size * s.Src.Stride,
			channels: min(s.block, s.Dst.Cols-channel), counted: s.counted(&s.Y, y, endTap-firstTap), ahead: prefetchDistance,
		}
		if s.twice && from.rows > 0 {
			s.reduceColumns(columns, &from, left, right)
		}
		s.reduceRow(s.Dst.Data[row*s.X.Outputs*s.Dst.Stride+channel:], &from, left, right, spread)
	}
}

// counted returns how many of an output's taps a mean counts, of which so many are inside the image.
func (s *sliding) counted(a *window.Axis, output, inside int) int {
	if s.Kind != PaddedMean {
		return inside
	}
	_, end := window.Inside(output*a.Stride, a.Dilation, a.Kernel, a.Before+a.Size+a.After)
	return end
}

// reduceColumns makes from a single row, in the buffer, for the outputs from left to right.
func (s *sliding) reduceColumns(buffer []float32, from *source, left, right int) {
	first, end := max(s.X.Start(left), 0), min(s.X.Start(right-1)+s.X.Kernel, s.X.Size)
	if first >= end {
		return
	}
	s.Kind.reduce(buffer, from.data[from.first+first*from.step:], scalar.Windows{
		Outputs: end - first, Channels: from.channels, OutputStep: from.step, DstStride: from.channels,
		Rows: 1, Cols: from.rows, ColStep: from.rowStep, Ahead: from.ahead,
	}, 1)
	from.data, from.first, from.step, from.rows, from.ahead = buffer, -first*from.channels, from.channels, 1, 0
}

// reduceRow takes the windows on the borders one at a time, and the others together. dst is the whole row.
func (s *sliding) reduceRow(dst []float32, from *source, left, right int, spread []float32) {
	for output := left; output < right; {
		firstTap, endTap := s.X.Taps(output)
		w := scalar.Windows{
			Outputs: 1, Channels: from.channels, OutputStep: s.X.Stride * from.step, DstStride: s.Dst.Stride,
			RowStep: from.rowStep, ColStep: s.X.Dilation * from.step, Ahead: from.ahead,
		}
		if output >= s.innerLeft {
			w.Outputs = max(min(right, s.innerRight)-output, 1)
		}
		var x []float32
		if from.rows > 0 && endTap > firstTap {
			w.Rows, w.Cols = from.rows, endTap-firstTap
			x = from.data[from.first+(s.X.Start(output)+firstTap*s.X.Dilation)*from.step:]
		}
		if s.square && w.Rows*w.Cols == s.Taps() {
			w.Stride, w.Ahead = s.X.Stride, s.ahead
		}
		count := from.counted * s.counted(&s.X, output, endTap-firstTap)
		if s.worthSpreading(&w, from) {
			s.reduceSpread(dst[output*s.Dst.Stride:], x, w, count, spread)
		} else {
			s.Kind.reduce(dst[output*s.Dst.Stride:], x, w, count)
		}
		output += w.Outputs
	}
}

// worthSpreading reports whether reduceSpread is the faster way. The bits are the same.
func (s *sliding) worthSpreading(w *scalar.Windows, from *source) bool {
	const longestStride = 8
	fillsRegisters := w.OutputStep == w.Channels && w.DstStride == w.Channels
	narrowAndDense := w.Channels < fewChannels && from.step == w.Channels
	return narrowAndDense && s.X.Stride <= longestStride && w.Outputs > 1 && w.Rows > 0 && !fillsRegisters
}

// reduceSpread is for few channels. It fills its registers by reducing a window at every pixel, and then picks the outputs.
func (s *sliding) reduceSpread(dst, x []float32, w scalar.Windows, count int, spread []float32) {
	pick := scalar.Pixels{Channels: w.Channels, DstStride: w.DstStride, Places: []int{0}, Step: w.OutputStep}
	outputs, together := w.Outputs, spreadSize/w.OutputStep
	w.OutputStep, w.DstStride = w.Channels, w.Channels
	for i := 0; i < outputs; i += together {
		pick.Count = min(together, outputs-i)
		w.Outputs = (pick.Count-1)*s.X.Stride + 1
		s.Kind.reduce(spread, x[i*pick.Step:], w, count)
		resize.PickEvenly(dst[i*pick.DstStride:], spread, &pick)
	}
}

// Package resize resamples images, along their rows and then between rows.
//
// The result is cut into strips that are narrow enough for the caches, and each is done from the top
// down. A row of the source is resampled once, and serves all the rows of the result that lie near it.
package resize

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/internal/scalar"
)

// A Resizing has checked arguments, with explicit strides, and at least one output.
type Resizing struct {
	Dst, Src hilo.Matrix[float32]
	Y, X     Axis
	Method   Method

	width, block int // of a strip, in outputs and in channels
	rows         int // of the result, in all its images
	lines        int // rows of strips
	tasks        int
	doubles      bool // Then there are no strips, and a line is a row of the source.
}

const (
	stripSize   = layout.Piece // the most elements in a row of a strip
	widestStrip = 512          // outputs, whose table takes 12 KiB
	// In the pool's multiply-adds, which are those of a matrix product.
	workPerPixel, workPerElement = 40, 8
)

// Compute does the resizing.
func (r *Resizing) Compute(p *pool.Pool) {
	team := p.Begin(float64(r.Dst.Rows) * (workPerPixel + workPerElement*float64(r.Dst.Cols)))
	defer team.End()
	if r.doubles = r.onlyDoubles(); r.doubles {
		r.lines = r.Src.Rows / r.X.From
		r.tasks = min(team.Tasks(4), r.lines)
		pool.Execute(team, r, r.tasks, 0)
		return
	}
	r.block = min(r.Dst.Cols, stripSize)
	strips := layout.CeilDiv(r.X.To, min(stripSize/r.block, widestStrip))
	r.width, r.rows = layout.CeilDiv(r.X.To, strips), r.Dst.Rows/r.X.To
	r.lines = layout.CeilDiv(r.X.To, r.width) * layout.CeilDiv(r.Dst.Cols, r.block) * r.rows
	r.tasks = min(team.Tasks(4), r.lines)
	tableSize := 2*widestStrip + layout.Room[int](2*widestStrip)
	pool.Execute(team, r, r.tasks, 2*stripSize+tableSize+stretchTableSize)
}

// A strip is some neighbouring columns and channels of the result.
type strip struct {
	*Resizing
	column, channel int
	along           scalar.Pixels     // resamples a row of the source
	stretching      scalar.Stretching // does the same, if it is set
	buffer          []float32         // has room for two such rows
	held            [2]int            // their numbers in the source, or -1
}

// Run does the lines of one task.
func (r *Resizing) Run(task, _ int, scratch []float32) {
	if r.doubles {
		r.doubleRows(task)
		return
	}
	s := strip{Resizing: r, buffer: layout.Carve(&scratch, 2*stripSize)}
	s.along.Weights = layout.Carve(&scratch, 2*widestStrip)
	s.along.Places = layout.CarveAs[int](&scratch, 2*widestStrip)
	blocks := layout.CeilDiv(r.Dst.Cols, r.block)
	line, end := layout.Share(r.lines, r.tasks, task)
	for line < end {
		number, first := line/r.rows, line%r.rows
		count := min(r.rows-first, end-line)
		s.column, s.channel, s.held = number/blocks*r.width, number%blocks*r.block, [2]int{-1, -1}
		s.along.Count, s.along.Channels = min(r.width, r.X.To-s.column), min(r.block, r.Dst.Cols-s.channel)
		r.X.locate(s.along.Places[:2*s.along.Count], s.along.Weights, s.column, r.Src.Stride, r.Method)
		s.stretching = scalar.Stretching{}
		if s.worthStretching(count) {
			s.prepareStretch(scratch)
		}
		s.doRows(first, first+count)
		line += count
	}
}

// doRows counts the rows of all the images together.
func (s *strip) doRows(first, end int) {
	const together = 32
	var places [2 * together]int
	var weights [2 * together]float32
	previous := -1 // the row of the source, if the last row of the result was made of only that
	for row := first; row < end; {
		image, y := row/s.Y.To, row%s.Y.To
		count := min(together, s.Y.To-y, end-row)
		s.Y.locate(places[:2*count], weights[:], y, 1, s.Method)
		for i := 0; i < count; i++ {
			upper, lower := image*s.Y.From+places[2*i], image*s.Y.From+places[2*i+1]
			dst := s.dstRow(row + i)
			switch {
			case upper != lower:
				s.blendRows(dst, upper, weights[2*i:])
				previous = -1
			case upper == previous:
				s.repeatRow(dst, s.dstRow(row+i-1))
			case s.Method != Linear && i+1 < count && places[2*i+2] == places[2*i] && s.canStretch(s.srcRow(upper)):
				s.stretchRow(dst, s.srcRow(upper), s.X.To)
				previous = upper
				i++
			default:
				s.resampleRow(dst, s.Dst.Stride, upper)
				previous = upper
			}
		}
		row += count
	}
}

func (s *strip) srcRow(row int) []float32 { return s.Src.Data[row*s.X.From*s.Src.Stride+s.channel:] }

func (s *strip) dstRow(row int) []float32 {
	return s.Dst.Data[(row*s.X.To+s.column)*s.Dst.Stride+s.channel:]
}

// resampleRow resamples a row of the source, along its length.
func (s *strip) resampleRow(dst []float32, stride, row int) {
	x := s.srcRow(row)
	s.along.DstStride = stride
	switch {
	case s.canStretch(x):
		s.stretchRow(dst, x, 0)
	case s.Method == Linear:
		blendPixels(dst, x, &s.along)
	default:
		pickPixels(dst, x, &s.along)
	}
}

// across describes a row of the result whose sources have that step. It is one long pixel if nothing lies between its pixels.
func (s *strip) across(step int) scalar.Pixels {
	p := scalar.Pixels{Count: s.along.Count, Channels: s.along.Channels, DstStride: s.Dst.Stride, Step: step}
	if p.DstStride == p.Channels {
		p.Count, p.Channels = 1, p.Count*p.Channels
	}
	return p
}

func (s *strip) repeatRow(dst, above []float32) {
	p := s.across(s.Dst.Stride)
	p.Places = []int{0}
	PickEvenly(dst, above, &p)
}

// blendRows weighs a row of the source and the next. Even rows are kept in one half of the buffer, and odd ones in the other.
func (s *strip) blendRows(dst []float32, upper int, weights []float32) {
	if s.Y.slope > s.Y.unit { // The image shrinks, so few rows would be used twice. The bits are the same.
		p := s.along
		p.DstStride, p.Step, p.UpperWeight, p.LowerWeight = s.Dst.Stride, s.X.From*s.Src.Stride, weights[0], weights[1]
		blendSquares(dst, s.srcRow(upper), &p)
		return
	}
	var places [2]int
	for i := range places {
		row := upper + i
		places[i] = row % 2 * layout.RoundUp(s.along.Count*s.along.Channels, layout.Panel)
		if s.held[row%2] != row {
			s.resampleRow(s.buffer[places[i]:], s.along.Channels, row)
			s.held[row%2] = row
		}
	}
	p := s.across(s.along.Channels)
	p.Places, p.Weights = places[:], weights
	blendEvenly(dst, s.buffer, &p)
}

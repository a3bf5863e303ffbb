package resize

import (
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/scalar"
)

// stretchTableSize is the scratch memory of a scalar.Stretching.
const stretchTableSize = 4 * widestStrip

// worthStretching reports whether so many rows of the result are faster with a lane for each output. The bits are the same.
func (s *strip) worthStretching(rows int) bool {
	const fewestRows = 8 // that repay a second table
	oneChannel := s.Src.Stride == 1 && s.Dst.Stride == 1
	return oneChannel && s.X.slope <= s.X.unit && s.along.Count >= scalar.StretchStep && rows >= fewestRows
}

// prepareStretch rewrites the strip's table, with an array for each field.
func (s *strip) prepareStretch(scratch []float32) {
	count := s.along.Count
	t := scalar.Stretching{Blends: s.Method == Linear}
	t.Left, t.Right = layout.CarveAs[int32](&scratch, count), layout.CarveAs[int32](&scratch, count)
	t.LeftWeights, t.RightWeights = layout.CarveAs[float32](&scratch, count), layout.CarveAs[float32](&scratch, count)
	for i := range count {
		t.Left[i], t.Right[i] = int32(s.along.Places[2*i]), int32(s.along.Places[2*i+1])
		t.LeftWeights[i], t.RightWeights[i] = s.along.Weights[2*i], s.along.Weights[2*i+1]
	}
	s.stretching = t
}

// canStretch reports whether there is a table, and x is long enough to load a register at the last pixel.
func (s *strip) canStretch(x []float32) bool {
	right := s.stretching.Right
	return right != nil && int(right[len(right)-1])+scalar.StretchStep <= len(x)
}

// stretchRow takes again as scalar.Stretching does. It ends with a step that overlaps the one before, if it has to.
func (s *strip) stretchRow(dst, x []float32, again int) {
	t, count := &s.stretching, s.along.Count
	t.Again = again
	stretch(dst[:count-count%scalar.StretchStep], x, t)
	if count%scalar.StretchStep == 0 {
		return
	}
	i := count - scalar.StretchStep
	last := *t
	last.Left, last.Right, last.LeftWeights, last.RightWeights = t.Left[i:], t.Right[i:], t.LeftWeights[i:], t.RightWeights[i:]
	stretch(dst[i:count], x, &last)
}

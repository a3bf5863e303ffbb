package product

import (
	"github.com/hilo/hilo/internal/activation"
	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/scalar"
)

// An Epilogue is what becomes of a finished sum. It gets the Bias, then the Activation, and then the old result, if Accumulate is set.
type Epilogue[T format.Real] struct {
	Bias       []T
	Activation activation.Kind // only for float32
	Accumulate bool
	Scaled     bool
	Scaling    [2]T // see scalar.Ending
}

// worksInPlace reports whether a kernel can take the sums from its registers to Dst, through every step but the Activation.
func (e *Epilogue[T]) worksInPlace() bool { return e.Activation == activation.None || !e.Accumulate }

func (e *Epilogue[T]) activateRows(sums []T, rows, cols, stride int) {
	for i := 0; i < rows && e.Activation != activation.None; i++ {
		e.Activation.Apply(format.Cast[float32](sums[i*stride:][:cols]))
	}
}

// ending is every step but the Activation, for the columns from one on.
func (e *Epilogue[T]) ending(col int) scalar.Ending[T] {
	ending := scalar.Ending[T]{Bias: e.Bias, Accumulate: e.Accumulate}
	if e.Scaled {
		ending.Scaling = e.Scaling[:]
	}
	return ending.From(col)
}

// staged is finished sums in scratch memory, in panels of rows by panelCols. The last panel may be partly used.
type staged[T format.Real] struct {
	sums                 []T
	rows, cols           int
	panelCols, rowStride int
}

func (s *staged[T]) panelStride() int { return s.rows * s.rowStride }

// finish takes staged sums through the epilogue, to Dst from that row and column on.
func (p *Product[T]) finish(row, col int, s *staged[T]) {
	ending := p.ending(col)
	if p.Activation != activation.None {
		if ending.Bias != nil {
			s.store(s.sums, s.rowStride, s.panelStride(), scalar.Ending[T]{Bias: ending.Bias})
			ending.Bias = nil
		}
		if s.rowStride == s.panelCols { // One long call is quicker than one for each row, even with the last panel's spare columns.
			p.activateRows(s.sums, 1, layout.CeilDiv(s.cols, s.panelCols)*s.panelStride(), 0)
		} else {
			p.activateRows(s.sums, s.rows, s.cols, s.rowStride)
		}
	}
	s.store(p.Dst.Data[row*p.Dst.Stride+col:], p.Dst.Stride, s.panelCols, ending)
}

func (s *staged[T]) store(dst []T, stride, panelStride int, ending scalar.Ending[T]) {
	whole := s.cols / s.panelCols
	f := scalar.Finishing[T]{
		Dst: dst, Rows: s.rows, Cols: s.panelCols, Panels: whole, Ending: ending,
		DstStride: stride, DstPanelStride: panelStride, SumStride: s.rowStride, SumPanelStride: s.panelStride(),
	}
	if whole > 0 {
		finishSums(s.sums, &f)
	}
	if rest := s.cols % s.panelCols; rest > 0 {
		f.Dst, f.Cols, f.Panels = dst[whole*panelStride:], rest, 1
		f.Ending = ending.From(whole * s.panelCols)
		finishSums(s.sums[whole*s.panelStride():], &f)
	}
}

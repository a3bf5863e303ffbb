package product

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/activation"
	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/scalar"
)

// An Epilogue is what becomes of the finished sums of a product or a convolution, in the order of its fields.
//
// If it WorksInPlace, a kernel can apply the Ending and store to the result, and ActivateRows then does what is left.
// Otherwise the kernel stores bare sums in scratch memory, for Finish.
type Epilogue[T format.Real] struct {
	Bias           []T
	Residual       []T // of the result's shape, or nil
	ResidualStride int
	Activation     activation.Function // only for float32
	Accumulate     bool

	Scaled  bool // BLAS's ending, which excludes all but Accumulate
	Scaling [2]T // for the sums and the old result
}

// WorksInPlace reports whether the sums can go from a kernel's registers to the result.
func (e *Epilogue[T]) WorksInPlace() bool { return !e.Activation.Late() || !e.Accumulate }

// Ending is every step but a late activation, for the sums from that row and column on.
func (e *Epilogue[T]) Ending(row, col int) scalar.Ending[T] {
	ending := scalar.Ending[T]{ResidualStride: e.ResidualStride, Rectifier: e.Activation.Rectifier, Accumulate: e.Accumulate}
	if ending.RectifierForm == scalar.Unbent {
		ending.ClampZero = scalar.NegativeZero()
	}
	e.place(&ending, row, col)
	return ending
}

// place moves an ending to that row and column.
func (e *Epilogue[T]) place(ending *scalar.Ending[T], row, col int) {
	if e.Bias != nil {
		ending.Bias = e.Bias[col:]
	}
	if e.Residual != nil {
		ending.Residual = e.Residual[row*e.ResidualStride+col:]
	}
}

func (e *Epilogue[T]) scaling() []T {
	if !e.Scaled {
		return nil
	}
	return e.Scaling[:]
}

// onlyScales reports whether e is BLAS's, or has no step at all.
func (e *Epilogue[T]) onlyScales() bool {
	return e.Scaled || e.Bias == nil && e.Residual == nil && !e.Accumulate && e.Activation.IsNone()
}

// ActivateRows applies the activation if it is late, and otherwise does nothing.
func (e *Epilogue[T]) ActivateRows(sums []T, rows, cols, stride int) {
	if !e.Activation.Late() {
		return
	}
	if stride == cols {
		rows, cols = 1, rows*cols
	}
	for i := range rows {
		e.Activation.Apply(format.Cast[float32](sums[i*stride:][:cols]))
	}
}

// Finish takes bare sums through every step, to dst from that row and column on. It may change the sums.
// They are at least one and at most about layout.Piece, and both matrices have explicit strides.
func (e *Epilogue[T]) Finish(dst *hilo.Matrix[T], row, col int, sums hilo.Matrix[T]) {
	e.finish(dst, row, col, &staged[T]{sums: sums.Data, rows: sums.Rows, cols: sums.Cols, panelCols: sums.Cols, rowStride: sums.Stride})
}

// staged is finished sums in scratch memory, in panels of rows by panelCols. The last panel may be partly used.
type staged[T format.Real] struct {
	sums                 []T
	rows, cols           int
	panelCols, rowStride int
}

func (s *staged[T]) panelStride() int { return s.rows * s.rowStride }

func (e *Epilogue[T]) finish(dst *hilo.Matrix[T], row, col int, s *staged[T]) {
	f := scalar.Finishing[T]{Ending: e.Ending(row, col), Scaling: e.scaling()}
	if e.Activation.Late() {
		if f.Bias != nil || f.Residual != nil {
			early := f
			early.Accumulate = false
			s.store(s.sums, s.rowStride, s.panelStride(), early)
			f.Bias, f.Residual = nil, nil
		}
		if s.rowStride == s.panelCols { // One long call is quicker than one for each row, even with the last panel's spare columns.
			e.ActivateRows(s.sums, layout.CeilDiv(s.cols, s.panelCols)*s.rows, s.panelCols, s.rowStride)
		} else {
			e.ActivateRows(s.sums, s.rows, s.cols, s.rowStride)
		}
	}
	s.store(dst.Data[row*dst.Stride+col:], dst.Stride, s.panelCols, f)
}

// store takes the sums through f's ending.
func (s *staged[T]) store(dst []T, stride, panelStride int, f scalar.Finishing[T]) {
	whole := s.cols / s.panelCols
	f.Dst, f.Rows, f.Cols, f.Panels = dst, s.rows, s.panelCols, whole
	f.DstStride, f.DstPanelStride, f.SumStride, f.SumPanelStride = stride, panelStride, s.rowStride, s.panelStride()
	if whole > 0 {
		finishSums(s.sums, &f)
	}
	if rest := s.cols % s.panelCols; rest > 0 {
		f.Dst, f.Cols, f.Panels = dst[whole*panelStride:], rest, 1
		f.Ending = f.From(0, whole*s.panelCols)
		finishSums(s.sums[whole*s.panelStride():], &f)
	}
}

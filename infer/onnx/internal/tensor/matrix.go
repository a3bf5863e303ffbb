package tensor

import "github.com/hilo/hilo"

// AsRows returns the view with two axes whose rows are t's axes from one on. It returns nil unless kernels can take that as a
// matrix: each row is contiguous, and the rows are evenly spaced and don't overlap.
func (t *Tensor) AsRows(axis int) *Tensor {
	rows, cols := Count(t.Shape[:axis]...), Count(t.Shape[axis:]...)
	v := t.Reshaped(rows, cols)
	if v == nil || v.Len() > 0 && (cols > 1 && v.Strides[1] != 1 || rows > 1 && v.Strides[0] < cols) {
		return nil
	}
	return v
}

// Matrix returns the data of a tensor that AsRows has returned, or of a contiguous one with two axes.
func Matrix[T Element](t *Tensor) hilo.Matrix[T] {
	return hilo.Matrix[T]{Rows: t.Shape[0], Cols: t.Shape[1], Stride: max(t.Strides[0], t.Shape[1]), Data: Data[T](t)}
}

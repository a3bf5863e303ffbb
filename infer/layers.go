package infer

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/nn"
)

// activations have a row for each token.
type activations = hilo.Matrix[float32]

// newMatrix returns zeros, with no padding between the rows.
func newMatrix[T any](rows, cols int) hilo.Matrix[T] {
	return hilo.Matrix[T]{Rows: rows, Cols: cols, Data: make([]T, rows*cols)}
}

// rowsOf is a view of the rows from start up to end.
func rowsOf[T any](m hilo.Matrix[T], start, end int) hilo.Matrix[T] {
	return m.Slice(start, end, 0, m.Cols)
}

// colsOf is a view of the columns from start up to end.
func colsOf[T any](m hilo.Matrix[T], start, end int) hilo.Matrix[T] {
	return m.Slice(0, m.Rows, start, end)
}

// layerNorm is that of Ba, Kiros and Hinton, "Layer Normalization".
type layerNorm struct {
	gain, bias []float32
	epsilon    float32
}

func (n layerNorm) apply(pool *nn.Pool, dst, x activations) {
	nn.RowLayerNorm(pool, dst, x, n.gain, n.bias, n.epsilon)
}

// rmsNorm is that of Zhang and Sennrich, "Root Mean Square Layer Normalization".
type rmsNorm struct {
	gain    []float32
	epsilon float32
}

func (n rmsNorm) apply(pool *nn.Pool, dst, x activations) {
	nn.RowRMSNorm(pool, dst, x, n.gain, n.epsilon)
}

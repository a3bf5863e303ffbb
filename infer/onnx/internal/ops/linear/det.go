package linear

import (
	"math"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/ops/elementwise"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
	"github.com/hilo/hilo/vmath"
)

func det(n *engine.Node) engine.Plan {
	n.Accept(tensor.Floats, 0)
	stored := n.Type(0)
	return func(c *engine.Call) {
		x := c.Strided(0)
		last := x.Rank() - 1
		if last < 1 || x.Shape[last] != x.Shape[last-1] {
			tensor.Fail("%v is not square matrices", x)
		}
		size, work, y := x.Shape[last], c.New(tensor.Float64, x.Shape...), c.New(tensor.Float64, x.Shape[:last-1]...)
		elementwise.Of(x).Cast(tensor.Float64).Into(c, work)
		c.For(y.Len(), size*size, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				tensor.Data[float64](y)[i] = eliminate(c, MatrixAt[float64](work, i*size*size))
			}
		})
		c.Set(0, elementwise.Cast(c, y, stored))
	}
}

// eliminate makes m triangular, with partial pivoting, and returns its determinant.
func eliminate(c *engine.Call, m hilo.Matrix[float64]) float64 {
	determinant := 1.0
	for k := range m.Rows {
		c.CheckContext()
		pivot := m.Row(k)[k:]
		for i := k + 1; i < m.Rows; i++ {
			if row := m.Row(i)[k:]; math.Abs(row[0]) > math.Abs(pivot[0]) {
				for j := range row {
					row[j], pivot[j] = pivot[j], row[j]
				}
				determinant = -determinant
			}
		}
		if pivot[0] == 0 {
			return 0
		}
		determinant *= pivot[0]
		for i := k + 1; i < m.Rows; i++ {
			row := m.Row(i)[k:]
			vmath.AddScaled(row, row, pivot, -row[0]/pivot[0])
		}
	}
	return determinant
}

package nn

import (
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/dense"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pool"
)

// RowRMSNorm is [RMSNorm] of each row, bit for bit. dst may be x itself, but must not overlap the gain.
func RowRMSNorm(p *Pool, dst, x Matrix[float32], gain []float32, eps float32) {
	(&rowNorm{dst: dst, x: x, gain: gain, eps: eps}).compute("nn.RowRMSNorm", p)
}

// RowLayerNorm is [LayerNorm] of each row, bit for bit. dst may be x itself, but must not overlap the gain or the bias.
func RowLayerNorm(p *Pool, dst, x Matrix[float32], gain, bias []float32, eps float32) {
	(&rowNorm{dst: dst, x: x, gain: gain, bias: bias, eps: eps, centered: true}).compute("nn.RowLayerNorm", p)
}

type rowNorm struct {
	dst, x      Matrix[float32]
	gain, bias  []float32
	eps         float32
	centered    bool
	rowsPerTask int
}

func (n *rowNorm) compute(function string, p *Pool) {
	workers, dst := p.workers(function), dense.Destination(function, &n.dst)
	dst.SameOrApart(function, dense.Source(function, "x", &n.x))
	dst.Apart(function, check.Slice("gain", n.gain), check.Slice("bias", n.bias))
	check.Shape(function, "dst", n.dst.Rows, n.dst.Cols, n.x.Rows, n.x.Cols)
	if n.gain != nil {
		check.Length(function, "gain", len(n.gain), "x.Cols", n.x.Cols)
	}
	if n.bias != nil {
		check.Length(function, "bias", len(n.bias), "x.Cols", n.x.Cols)
	}
	if n.x.Rows == 0 || n.x.Cols == 0 {
		return
	}
	const workPerElement = 4
	n.rowsPerTask = layout.CeilDiv(n.x.Rows, pool.Split(workers, 2, workPerElement*float64(n.x.Rows)*float64(n.x.Cols)))
	if n.rowsPerTask == n.x.Rows {
		n.Run(0, 0, nil)
		return
	}
	pool.Execute(p.inner(), n, layout.CeilDiv(n.x.Rows, n.rowsPerTask), 0)
}

func (n *rowNorm) Run(task, _ int, _ []float32) {
	for i := task * n.rowsPerTask; i < min((task+1)*n.rowsPerTask, n.x.Rows); i++ {
		if n.centered {
			LayerNorm(dense.Row(&n.dst, i), dense.Row(&n.x, i), n.gain, n.bias, n.eps)
		} else {
			RMSNorm(dense.Row(&n.dst, i), dense.Row(&n.x, i), n.gain, n.eps)
		}
	}
}

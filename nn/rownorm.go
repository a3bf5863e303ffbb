package nn

import (
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/dense"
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
	dst, x     Matrix[float32]
	gain, bias []float32
	eps        float32
	centered   bool
}

func (n *rowNorm) compute(function string, p *Pool) {
	workers := p.open(function)
	dst := dense.Destination(function, &n.dst)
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
	const workPerElement = 8
	if !pool.ShareRows(workers, n, n.x.Rows, 1, workPerElement*float64(n.x.Cols)) {
		n.Take(0, n.x.Rows)
	}
}

// Take normalizes the rows from first to end.
func (n *rowNorm) Take(first, end int) {
	for i := first; i < end; i++ {
		if n.centered {
			LayerNorm(dense.Row(&n.dst, i), dense.Row(&n.x, i), n.gain, n.bias, n.eps)
		} else {
			RMSNorm(dense.Row(&n.dst, i), dense.Row(&n.x, i), n.gain, n.eps)
		}
	}
}

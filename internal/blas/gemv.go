package blas

import (
	"unsafe"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/dense"
	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/internal/product"
	"github.com/hilo/hilo/internal/scalar"
	"github.com/hilo/hilo/internal/scan"
	"github.com/hilo/hilo/internal/tier"
	"github.com/hilo/hilo/internal/tuning"
	"github.com/hilo/hilo/vmath"
)

// Gemv is linalg.Gemv without trans, for an alpha other than 0.
func Gemv[T format.Real](p *pool.Pool, alpha T, a *hilo.Matrix[T], x []T, beta T, y []T) {
	g := gemv[T]{alpha: alpha, beta: beta, a: *a, x: x, y: y}
	if !scan.Share(p, &g, a.Rows, a.Cols*int(unsafe.Sizeof(T(0)))) {
		g.Take(0, a.Rows)
	}
}

type gemv[T format.Real] struct {
	alpha, beta T
	a           hilo.Matrix[T]
	x, y        []T
}

const mostGemvRows = 64 // in one call into assembly

// Take sets y from first to end.
func (g *gemv[T]) Take(first, end int) {
	a := &g.a
	var buffer [mostGemvRows]T
	if !tier.Vectorized() || a.Cols == 0 || a.Cols > layout.Piece {
		for ; first < end; first += len(buffer) {
			sums := buffer[:min(len(buffer), end-first)]
			for j := range sums {
				sums[j] = Dot(dense.Row(a, first+j), g.x)
			}
			update(g.y[first:], g.alpha, sums, g.beta)
		}
		return
	}
	mostRows := len(buffer)
	if a.Cols > layout.Piece/16 {
		mostRows = min(4*layout.Piece/a.Cols+1, len(buffer))
	}
	w := scan.BeginFloats(a, first, end, mostRows)
	for w.Next() {
		sums, order := buffer[:w.Count()], scan.Order(&w, a)
		dotRows(sums, a.Data[w.First*a.Stride:], g.x, &order)
		if w.Distance == 0 {
			update(g.y[w.First:], g.alpha, sums, g.beta)
		} else {
			g.updateStreams(&w, sums)
		}
	}
}

func (g *gemv[T]) updateStreams(w *scan.Walk, sums []T) {
	var dealt [mostGemvRows]T
	scan.Deal(w, dealt[:], sums, w.Rows)
	for stream := range tuning.Streams {
		update(g.y[w.First+stream*w.Distance:], g.alpha, dealt[stream*w.Rows:][:w.Rows], g.beta)
	}
}

// update sets the start of y to alpha*sums + beta*y.
func update[T format.Real](y []T, alpha T, sums []T, beta T) {
	y = y[:len(sums)]
	Scale(beta, &hilo.Matrix[T]{Rows: 1, Cols: len(y), Data: y})
	vmath.AddScaled(y, y, sums, float64(alpha))
}

// GemvInGroups is Gemv in another order, for callers that don't need the bits of Dot. Dot's running sums
// fill half of AVX2's registers. With a quarter as many, four rows share each load of x.
func GemvInGroups[T format.Real](p *pool.Pool, alpha T, a *hilo.Matrix[T], x []T, beta T, y []T) {
	if a.Rows < scalar.GroupHeight || a.Cols < scalar.PanelOf[T]() {
		Gemv(p, alpha, a, x, beta, y)
		return
	}
	g := groupedGemv[T]{alpha: alpha, beta: beta, a: *a, x: x, y: y}
	if !scan.Share(p, &g, a.Rows, a.Cols*int(unsafe.Sizeof(T(0)))) {
		g.Take(0, a.Rows)
	}
}

type groupedGemv[T format.Real] gemv[T]

// Take sets y from first to end.
func (g *groupedGemv[T]) Take(first, end int) {
	const height = scalar.GroupHeight
	var buffer [128]T
	most := min((layout.Piece/g.a.Cols+1)*height, len(buffer))
	for end-first >= height {
		sums := buffer[:min(most, (end-first)/height*height)]
		g.dots(sums, first)
		update(g.y[first:], g.alpha, sums, g.beta)
		first += len(sums)
	}
	if rest := end - first; rest > 0 { // The last group takes some rows again.
		g.dots(buffer[:height], end-height)
		update(g.y[first:], g.alpha, buffer[height-rest:height], g.beta)
	}
}

// dots multiplies x by the rows from first on. Long rows come one group at a time, and go in pieces.
func (g *groupedGemv[T]) dots(sums []T, first int) {
	a, cols := g.a.Data[first*g.a.Stride:], g.a.Cols
	at := layout.Piece + cols%layout.Piece // The first piece takes the remainder, which may be under a line.
	dotGroups(sums, a, g.x, min(at, cols), g.a.Stride)
	for ; at < cols; at += layout.Piece {
		var more [scalar.GroupHeight]T
		dotGroups(more[:], a[at:], g.x[at:], layout.Piece, g.a.Stride)
		for i, v := range more {
			sums[i] += v
		}
	}
}

// GemvTransposed is linalg.Gemv with trans, for an alpha other than 0. It has the bits of Gemm on one row.
func GemvTransposed[T format.Real](p *pool.Pool, alpha T, a *hilo.Matrix[T], x []T, beta T, y []T) {
	const widest, worthSharing = 1024, 1 << 17
	small := a.Rows == 0 || a.Rows <= 128 && product.IsSmall[T](1, a.Cols, a.Rows)
	if small || p != nil && a.Rows*a.Cols >= worthSharing && a.Cols >= 64 {
		left := hilo.Matrix[T]{Rows: 1, Cols: len(x), Stride: len(x), Data: x}
		Gemm(p, false, false, alpha, &left, a, beta, &hilo.Matrix[T]{Rows: 1, Cols: len(y), Stride: len(y), Data: y})
		return
	}
	var buffer [widest]T
	for j := 0; j < a.Cols; j += widest {
		sums := buffer[:min(widest, a.Cols-j)]
		if j > 0 {
			clear(sums)
		}
		for i, height := 0, 6*layout.Piece/max(len(sums), 32); i < a.Rows; i += height {
			combineRows(sums, x[i:], a.Data[i*a.Stride+j:], min(height, a.Rows-i), a.Stride)
		}
		update(y[j:], alpha, sums, beta)
	}
}

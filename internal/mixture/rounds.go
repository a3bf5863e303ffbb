package mixture

import (
	"math"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/activation"
	"github.com/hilo/hilo/internal/dense"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/internal/product"
	"github.com/hilo/hilo/vmath"
)

// A task takes its columns in steps, whose results stay in the second cache.

// stepCols is how many columns a band takes in one step.
func (b *band) stepCols() int {
	const stepElements = layout.Piece
	return layout.RoundUp(layout.CeilDiv(stepElements, len(b.tokens)), 2*product.GroupCols)
}

// stepSize is the float32s that hold a step's results.
func (b *band) stepSize() int { return product.PartSize(len(b.tokens), b.stepCols()) }

func (b *band) stepScratch() int { return product.PartScratch(len(b.tokens), b.stepCols()) }

// hiddenRound sets each band's hidden values, and rounds them for the second round.
type hiddenRound job

// A slice is a task of that round: some hidden columns of one band.
type slice struct{ band, first, end int }

func (r *hiddenRound) compute(team pool.Team, work float64, own *pool.Scratch) {
	const tasksPerWorker = 4
	taskWork, scratch := work/float64(team.Tasks(tasksPerWorker)), 0
	r.slices = r.slices[:0]
	for i := range r.bands {
		b := &r.bands[i]
		rows, inner := len(b.tokens), b.Down.In
		if inner == 0 {
			continue
		}
		parts := max(int(math.Round(b.GateUp.Work(rows)/taskWork)), 1)
		cols := layout.RoundUp(layout.CeilDiv(inner, parts), b.GateUp.PartGrain().Cols)
		for first := 0; first < inner; first += cols {
			r.slices = append(r.slices, slice{i, first, min(first+cols, inner)})
		}
		scratch = max(scratch, b.GateUp.RoundedSize(rows)+2*b.stepSize()+b.stepScratch())
	}
	if r.X.Rows == 1 && len(r.bands) > 0 {
		first := r.bands[0].GateUp
		r.lone = resized(r.lone, first.RoundedSize(1))
		first.Round(product.Left{X: r.X, Rounded: r.lone}, 0, r.X.Cols)
	}
	team.Run(r, len(r.slices), scratch, own)
}

// left returns a band's tokens. A lone token is rounded once for all its experts. Otherwise each band has other rows, which
// the kernel needs side by side, and they are rounded straight from where they lie.
func (r *hiddenRound) left(b *band, scratch *[]float32) product.Left {
	if r.X.Rows == 1 && len(b.tokens) == 1 && b.GateUp.RoundsLike(r.bands[0].GateUp) {
		return product.Left{X: r.X, Rounded: r.lone}
	}
	x := product.Left{X: r.X, Picks: b.tokens, Rounded: layout.Carve(scratch, b.GateUp.RoundedSize(len(b.tokens)))}
	b.GateUp.Round(x, 0, r.X.Cols)
	return x
}

func (r *hiddenRound) Run(task, _ int, scratch []float32) {
	s := r.slices[task]
	b := &r.bands[s.band]
	x := r.left(b, &scratch)
	gates, ups := layout.Carve(&scratch, b.stepSize()), layout.Carve(&scratch, b.stepSize())
	for first := s.first; first < s.end; first += b.stepCols() {
		end := min(first+b.stepCols(), s.end)
		gate := b.GateUp.MultiplyPart(x, first, end, gates, scratch)
		up := b.GateUp.MultiplyPart(x, b.Down.In+first, b.Down.In+end, ups, scratch)
		for i := range b.tokens {
			r.activate(dense.Row(&b.hidden.X, i)[first:end], dense.Row(&gate, i), dense.Row(&up, i))
		}
		b.Down.Round(b.hidden, first, end)
	}
}

// activate may change gate.
func (r *hiddenRound) activate(dst, gate, up []float32) {
	if r.Activation == activation.WithSiLU {
		activation.SwiGLU(dst, gate, up)
		return
	}
	f := activation.New(r.Activation, activation.Parameters{})
	f.Apply(gate)
	vmath.Mul(dst, gate, up)
}

// outputRound adds the bands' weighted outputs to the result.
type outputRound job

func (r *outputRound) compute(team pool.Team, own *pool.Scratch) {
	grain, scratch := product.Grain{Rows: 1, Tallest: 1, Cols: 1, WideEnough: 4 * product.GroupCols, PerWorker: 2}, 0
	for i := range r.bands {
		b := &r.bands[i]
		grain.Cols = max(grain.Cols, b.Down.PartGrain().Cols)
		scratch = max(scratch, b.stepSize()+b.stepScratch())
	}
	r.columns = product.Cut(team, 1, r.Dst.Cols, grain)
	team.Run(r, r.columns.Count(), scratch, own)
}

func (r *outputRound) Run(task, _ int, scratch []float32) {
	area := r.columns.Area(task)
	dst := r.Dst.Slice(0, r.Dst.Rows, area.Col, area.Col+area.Cols)
	if r.clears {
		clearInPieces(dst)
	}
	for i := range r.bands {
		r.bands[i].addOutputs(dst, area.Col, scratch)
	}
}

// addOutputs takes the columns of the result from origin on.
func (b *band) addOutputs(dst hilo.Matrix[float32], origin int, scratch []float32) {
	results := layout.Carve(&scratch, b.stepSize())
	for first := 0; first < dst.Cols; first += b.stepCols() {
		end := min(first+b.stepCols(), dst.Cols)
		outputs := b.Down.MultiplyPart(b.hidden, origin+first, origin+end, results, scratch)
		for i, token := range b.tokens {
			sums := dense.Row(&dst, int(token))[first:end]
			vmath.AddScaled(sums, sums, dense.Row(&outputs, i), float64(b.factors[i]))
		}
	}
}

// clearInPieces lets a collection in, as one long clear would not.
func clearInPieces(m hilo.Matrix[float32]) {
	for i := range m.Rows {
		row := dense.Row(&m, i)
		for first := 0; first < len(row); first += layout.Piece {
			clear(row[first:min(first+layout.Piece, len(row))])
		}
	}
}

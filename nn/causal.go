package nn

import (
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/dense"
	"github.com/hilo/hilo/internal/race"
	"github.com/hilo/hilo/internal/recurrent"
)

// CausalOptions are the options of [CausalConvolve]. A zero value means none.
type CausalOptions struct {
	// Bias has a value for each channel.
	Bias []float32
	// SiLU applies [SiLU] to the results, with the bits of the separate call.
	SiLU bool
}

// CausalConvolve is the short convolution that precedes [GatedDeltaRule], or a Mamba layer. x and dst have a row for each token
// and a column for each channel. A result is the weighted sum of its own channel in its token and in the w.Rows-1 before it.
//
// w is [taps, channels], with the oldest token's weights first: the transpose of torch's. Each State is
// [taps-1, channels], and holds the sequence's latest rows of x, the oldest first. A sum starts from the
// bias, and adds the taps in that order. So it has the same bits however the tokens are cut into calls, and in any batch.
//
// It panics if the shapes don't match, if w has no rows, if the batch's rows don't add up to dst's, or if dst or a State overlaps anything.
func CausalConvolve(p *Pool, dst, x, w Matrix[float32], batch []Recurrence, o CausalOptions) {
	const function = "nn.CausalConvolve"
	workers := p.open(function)
	regions := [...]check.Region{
		dense.Destination(function, &dst), dense.Source(function, "x", &x), dense.Source(function, "w", &w), check.Slice("Bias", o.Bias),
	}
	race.Read(o.Bias)
	regions[0].Apart(function, regions[1:]...)
	check.Shape(function, "dst", dst.Rows, dst.Cols, x.Rows, x.Cols)
	check.Shape(function, "w", w.Rows, w.Cols, max(w.Rows, 1), x.Cols)
	if o.Bias != nil {
		check.Length(function, "Bias", len(o.Bias), "x.Cols", x.Cols)
	}
	sequences := checkRecurrences(function, batch, dst.Rows, (w.Rows-1)*w.Cols, regions[:]...)
	if dst.Rows == 0 || dst.Cols == 0 {
		return
	}
	c := recurrent.Convolution{Dst: dst, X: x, Weights: w, Batch: sequences, Bias: o.Bias, SiLU: o.SiLU}
	c.Compute(workers)
}

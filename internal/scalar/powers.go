package scalar

import (
	"github.com/hilo/hilo/internal/exact"
	"github.com/hilo/hilo/internal/poly"
)

// One exponential is a chain of nine fmas, each of which waits for the last. So the kernels on slices take
// each step for a whole batch of elements before the next. The steps are those of reducePower and powerOfReduced.

// batchSize is the most elements that go through those steps together.
const batchSize = 64

func batchAt(x []float32, at int) []float32 { return x[at:min(at+batchSize, len(x))] }

// powers is a batch of powers of one base, each as value * 2^whole.
type powers struct{ arguments, wholes, values [batchSize]float32 }

// compute finds the powers of the first n arguments, which it overwrites. A NaN gives a value of NaN.
func (b *powers) compute(p *poly.Power, n int) {
	r, wholes, values := b.arguments[:n], b.wholes[:n], b.values[:n]
	exact.Horner(wholes, r, []float32{poly.Rounder, p.Log2})
	high := p.High
	for i, rounded := range wholes {
		whole := rounded - poly.Rounder
		wholes[i] = whole
		r[i] -= whole * high // The product is exact, so fused or not is the same.
	}
	if p.Scale == 1 {
		exact.AddRows(r, []float32{-p.Low}, wholes, 0)
	} else {
		for i, whole := range wholes {
			r[i] = fma(r[i], p.Scale, whole*-p.Low)
		}
	}
	series := append(make([]float32, 0, 8), 1)
	if p.Lead != 0 {
		series = append(series, p.Lead)
	}
	exact.Horner(values, r, append(series, p.Series...))
}

// atLeast and atMost keep a NaN, and are quicker than max and min, which also order zeros.

func atLeast(x, lowest float32) float32 {
	if x < lowest {
		return lowest
	}
	return x
}

func atMost(x, highest float32) float32 {
	if x > highest {
		return highest
	}
	return x
}

// Powers sets dst[i] to the base to the power of x[i]. It has the bits of [Exp], [Exp2] or [Exp10].
func Powers(p *poly.Power, dst, x []float32) {
	var b powers
	limit := p.Limit
	for at := 0; at < len(x); at += batchSize {
		batch := batchAt(x, at)
		for i, v := range batch {
			b.arguments[i] = v
			if abs(v) > limit {
				b.arguments[i] = withSignOf(v, limit)
			}
		}
		b.compute(p, len(batch))
		results := dst[at:][:len(batch)]
		for i := range results {
			results[i] = scale(b.values[i], int32(b.wholes[i]))
		}
	}
}

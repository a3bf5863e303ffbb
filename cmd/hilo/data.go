package main

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/fallback"
	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/quant"
)

const size = 4096

// data is every kernel's inputs and outputs.
type data struct {
	a, b, positive, out []float32
	f16                 []hilo.Float16
	bf16                []hilo.BFloat16
	fp8                 []hilo.E4M3
	x, y                []float64
	total               float64
	index               int

	whole     int // the elements that make whole rows of 64
	q4, bytes []byte
	packed    *nn.Packed
}

func newData(n int, specials bool) *data {
	random := rand.New(rand.NewPCG(1, uint64(n)))
	d := &data{f16: make([]hilo.Float16, n), bf16: make([]hilo.BFloat16, n), fp8: make([]hilo.E4M3, n)}
	// One block, so that the slices aren't a multiple of 4 KiB apart, which slows them.
	block := make([]float32, 4*(n+80))
	for i, s := range []*[]float32{&d.a, &d.b, &d.positive, &d.out} {
		*s = block[i*(n+80):][:n]
	}
	odd := []float64{math.NaN(), math.Inf(1), math.Inf(-1), 0, math.Copysign(0, -1), 1e-42, -1e30}
	for i := range n {
		d.a[i], d.b[i] = float32(random.NormFloat64()), float32(random.NormFloat64())
		if specials && i%3 == 0 {
			d.a[i] = float32(odd[random.IntN(len(odd))])
		}
		d.positive[i] = max(d.a[i], -d.a[i])
	}
	fallback.Convert(d.f16, d.a)
	d.x, d.y = make([]float64, n), make([]float64, n)
	fallback.Convert(d.x, d.a)
	fallback.Convert(d.y, d.b)
	d.whole = n / 64 * 64
	d.q4, d.bytes = make([]byte, d.whole/32*18), make([]byte, d.whole/32*34)
	d.quantize(d.q4, quant.Q4_0)
	d.packed = nn.PackQuantized(quant.Matrix{Format: quant.Q4_0, Rows: n / 64, Cols: 64, Data: d.q4})
	return d
}

func (d *data) quantize(dst []byte, f quant.Format) {
	if err := quant.Quantize(dst, d.b[:d.whole], f); err != nil {
		panic(err) // b has no special values
	}
}

// matrix views x as rows of that many columns, or as one shorter row.
func matrix(x []float32, cols int) hilo.Matrix[float32] {
	cols = min(cols, len(x))
	return hilo.Matrix[float32]{Rows: len(x) / cols, Cols: cols, Data: x}
}

func sameBits[T hilo.Format](a, b []T) bool {
	return slices.EqualFunc(a, b, format.SameValue)
}

func (d *data) same(e *data) bool {
	return d.index == e.index && format.SameValue(d.total, e.total) && slices.Equal(d.bytes, e.bytes) &&
		sameBits(d.out, e.out) && sameBits(d.f16, e.f16) && sameBits(d.bf16, e.bf16) && sameBits(d.fp8, e.fp8)
}

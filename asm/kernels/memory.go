package kernels

import (
	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
	"github.com/hilo/hilo/internal/layout"
)

func prefetch(b *isa.Builder) {
	x := b.Arg("x")
	end := x.Add(b.Arg("n"))
	x.Set(x.And(-layout.CacheLine))
	b.While("lines", x.Lt(end), func() {
		x.Prefetch(0)
		x.Inc(layout.CacheLine)
	})
}

// prefetchRows takes the addresses' lines side by side, since one core draws the most from several streams.
func prefetchRows(b *isa.Builder) {
	at := b.Int(0)
	b.While("lines", at.Lt(b.Arg("bytes")), func() {
		address, left := b.Arg("addresses"), b.Arg("n")
		b.While("rows", left.Ne(0), func() {
			address.LoadInt(0).Add(at).Prefetch(0)
			address.IncElements(1)
			left.Inc(-1)
		})
		at.Inc(layout.CacheLine)
	})
}

// transposeTile is scalar.Transpose, for at least a cache line's worth of rows, and as many columns or else a panel.
// A block has a row for each lane. Where that many registers are lacking, each takes several shorter rows.
func transposeTile(b *isa.Builder) {
	t := b.TypeOf("src")
	height := b.Lanes(t)
	width := min(height, b.Registers()/2)
	step, dstStep := b.Arg("stride").Mul(t.Size), b.Arg("dstStride").Mul(t.Size)
	overlapping(b, "rows", height, func(row isa.Int) {
		overlapping(b, "cols", width, func(column isa.Int) {
			from, block := b.Arg("src").AddElements(column).Add(row.Mul(step)), make([]isa.Vec, width)
			for i := range block {
				var pieces []isa.Vec
				for at := from.Copy(); len(pieces) < height/width; at = at.Add(step.Mul(width)) {
					pieces = append(pieces, at.Load(0, isa.Span{Parts: 1, Lanes: width}))
				}
				block[i] = isa.Concat(pieces...).Dense()
				from.Inc(step)
			}
			transposeSquares(block)
			to := b.Arg("dst").AddElements(row).Add(column.Mul(dstStep))
			for _, v := range block {
				to.Store(0, v.Span(), v)
				to.Inc(dstStep)
			}
		})
	})
}

// overlapping covers the length in the argument of that name with whole steps. The last may overlap the one before.
func overlapping(b *isa.Builder, name string, step int, body func(at isa.Int)) {
	at, last := b.Int(0), b.Arg(name).Sub(step)
	b.DoWhile(name+"_left", at.Lt(b.Arg(name)), func() {
		b.If("overlap", at.Gt(last), func() { at.Set(last) })
		body(at)
		at.Inc(step)
	})
}

func memory() []shape.Function {
	return append(functions(
		shape.Map{Name: "reverseBytes", Signature: "[W Word](dst, src []W)", Twin: "scalar.ReverseBytes", Formula: isa.Vec.ReverseBytes},
		shape.Map{Name: "copyStreaming", Signature: "(dst, src []byte)", Twin: "scalar.Copy", Formula: asIs, Streams: true},
	),
		shape.Function{Name: "prefetch", Signature: "(x []byte)", Body: prefetch},
		shape.Function{Name: "transposeTile", Signature: "[U Unsigned](dst, src []U, rows, cols, dstStride, stride int)", Twin: "scalar.Transpose", Body: transposeTile},
	)
}

// flushToZero lets tests set the mode, if the slice isn't empty, or clear it.
var flushToZero = shape.Function{Name: "flushToZero", Signature: "(on []bool)", Body: func(b *isa.Builder) {
	b.IfElse("on", b.Arg("n").Ne(0), func() { b.SetFlushToZero(true) }, func() { b.SetFlushToZero(false) })
}}

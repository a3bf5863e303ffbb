package kernels

import (
	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/internal/layout"
)

// measurePixels is scalar.MeasurePixels. It takes as many pixels as a register has lanes, and they share one fold.
func measurePixels(b *isa.Builder) {
	x, pixels, results := b.Arg("x"), b.Arg("n"), []isa.Int{b.Arg("sizes"), b.Arg("squares")}
	one, panel := b.Whole(isa.F32, 1), x.Lanes(isa.F32, layout.Panel)
	slotsEach := one.Lanes * one.Lanes
	slots := b.AlignedLocal(isa.F32, len(results)*slotsEach)
	b.While("groups", pixels.Gt(0), func() {
		count := pixels.Copy()
		b.If("whole", count.Gt(one.Lanes), func() { count.Set(b.Int(one.Lanes)) })
		slot, left := slots.Copy(), count.Copy()
		b.DoWhile("pixels", left.Ne(0), func() {
			for i, sum := range measurePixel(b, x, panel) {
				slot.Store(i*slotsEach, one, sum.FoldParts(addLanes))
			}
			x.IncElements(b.Arg("stride"))
			slot.IncElements(one.Lanes)
			left.Inc(-1)
		})
		for i, result := range results {
			result.StoreFirst(count, b.FoldEach(isa.F32, func(j int) isa.Vec { return slots.Load(i*slotsEach+j*one.Lanes, one) }, addLanes))
			result.IncElements(one.Lanes)
		}
		pixels.Inc(-one.Lanes)
	})
}

// measurePixel returns a panel of sums of magnitudes, and one of sums of squares.
func measurePixel(b *isa.Builder, x isa.Int, panel isa.Span) []isa.Vec {
	first := x.Load(0, panel)
	sizes, squares := first.Abs().Copy(), first.Mul(first).Copy()
	next, end := x.AddElements(layout.Panel), x.AddElements(b.Arg("channels"))
	b.While("panels", next.Ne(end), func() {
		v := next.Load(0, panel)
		squares.Set(v.MulAdd(v, squares))
		sizes.Set(sizes.Add(v.Abs()))
		next.IncElements(layout.Panel)
	})
	return []isa.Vec{sizes, squares}
}

// measureWeights is scalar.MeasureWeights.
func measureWeights(b *isa.Builder) {
	w, n := b.Arg("w"), b.Arg("n")
	panel := w.Lanes(isa.F32, layout.Panel)
	sizes, peaks := b.Arg("sizes").Load(0, panel).Copy(), b.Arg("peaks").Load(0, panel).Copy()
	b.While("rows", n.Ne(0), func() {
		size := widen(w.Load(0, panel)).Abs()
		sizes.Set(sizes.Add(size))
		peaks.Set(peaks.Quick(isa.High, size))
		w.IncElements(layout.Panel)
		n.Inc(-layout.Panel)
	})
	b.Arg("sizes").Store(0, panel, sizes)
	b.Arg("peaks").Store(0, panel, peaks)
}

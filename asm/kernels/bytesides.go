package kernels

import (
	"fmt"

	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/scalar"
)

// This file puts the two sides of a product of bytes in the forms that its tiles read.

// A prepared row starts with a cache line of notes, which are 32 bits each. Its elements follow, and zeros fill their last group.
const (
	noteSum       = iota // of the elements, times SumFactor
	noteCrossed          // what takes out the row's term of AddCrossed
	noteMinusZero        // if the elements still have their zero point
	noteScale
)

// preparedRowBytes is a constant, so that one pointer reaches all of a tile's rows, and an odd number of cache lines.
func preparedRowBytes(b *isa.Builder) int {
	return layout.CacheLine + scalar.DeepestBytes*b.LeftType().Size
}

// prepareRows is scalar.PrepareRows.
func prepareRows(b *isa.Builder) {
	t := b.LeftType()
	one := b.Whole(t, 1)
	row, x, zeros, scales, rows := b.Arg("Prepared").To(isa.I32), b.Arg("x"), b.Arg("Zeros"), b.Arg("RowScales"), b.Arg("Rows")
	whole, rest := b.Arg("Depth").And(-one.Lanes), b.Arg("Depth").And(one.Lanes-1)
	lastWhole := x.Add(b.Arg("n")).Sub(one.Lanes) // the last place from which a whole register can be read
	inRest, factor, flip := b.FirstLanes(t, rest).Lanes(), b.Scalar("SumFactor"), b.Scalar("Flip")
	if t == isa.I8 {
		flip = flip.Xor(0x80)
	}
	b.DoWhile("rows", rows.Ne(0), func() {
		zero := zeros.Broadcast(0).Xor(flip)
		convert := func(codes isa.Vec) isa.Vec { return codes.Xor(flip).As(t) }
		if t == isa.I16 {
			wide := zero.Widen(isa.U16)
			convert = func(codes isa.Vec) isa.Vec { return codes.Xor(flip).Widen(isa.U16).Sub(wide).As(t) }
		}
		sum, crossed := b.Const(isa.I32, 0).Repeat(1), b.Const(isa.I32, 0).Repeat(1)
		from, to, end := x.Copy(), row.Add(layout.CacheLine).To(t), x.Add(whole)
		keep := func(v isa.Vec) {
			if t == isa.I16 {
				v = v.EvenThenOdd()
				odd := v.Regroup(isa.U64).ShiftRight(32).Regroup(isa.I32)
				crossed.Set(crossed.Sub(v.Regroup(isa.I32).MulPairs(odd)))
			}
			to.Store(0, one, v)
			sum.Set(v.AddElements(sum))
		}
		b.While("elements", from.Lt(end), func() {
			keep(convert(from.Load(0, one)))
			from.Inc(one.Lanes)
			to.IncElements(one.Lanes)
		})
		b.If("rest", rest.Ne(0), func() {
			var codes isa.Vec
			b.IfElse("inside", from.Le(lastWhole),
				func() { codes = from.Load(0, one).Copy() },
				func() { codes.Set(from.Load(0, isa.Span{Parts: 1, Lanes: one.Lanes, Count: &rest})) })
			keep(convert(codes).And(inRest))
		})
		row.StoreLane(noteSum, sum.Fold(addLanes).Mul(factor))
		if t == isa.I16 {
			row.StoreLane(noteCrossed, crossed.FoldTo(2, addLanes))
		} else {
			row.StoreLane(noteMinusZero, b.Const(isa.I32, 0).Sub(asInt32(zero.As(t))))
		}
		row.StoreLane(noteScale, scales.Broadcast(0))

		row.Inc(preparedRowBytes(b))
		x.Inc(b.Arg("Stride"))
		zeros.Inc(b.Arg("ZeroStep"))
		scales.IncElements(b.Arg("ScaleStep"))
		rows.Inc(-1)
	})
}

// interleaveRows is scalar.InterleaveRows.
func interleaveRows(b *isa.Builder) {
	dst, src, groups, stride := b.Arg("dst").Add(scalar.PanelHeadBytes), b.Arg("src"), b.Arg("groups"), b.Arg("stride")
	b.While("groups", groups.Ne(0), func() {
		to, from := dst.To(isa.U16).Copy(), src.Copy()
		b.If("more", groups.Gt(groupsAhead), func() { prefetchGroup(b, src.Add(stride.Mul(4*groupsAhead)), stride) })
		shape.Sweep(b, b.Arg("cols"), isa.Span{Parts: 1, Lanes: layout.Panel}, []isa.Int{from}, func(s isa.Span) {
			var rows [4]isa.Vec
			row := from
			for i := range rows {
				rows[i], row = row.Load(0, s), row.Add(stride)
			}
			var first, second [2]isa.Vec
			first[0], first[1] = rows[0].Interleave(rows[1])
			second[0], second[1] = rows[2].Interleave(rows[3])
			for i := range first {
				low, high := first[i].Regroup(isa.U16).Interleave(second[i].Regroup(isa.U16))
				to.Store(i*layout.Panel, isa.Span{Parts: 2, Lanes: layout.Panel / 2}, isa.Concat(low, high))
			}
			to.Inc(b.Arg("panelStride"))
		})
		dst.Inc(scalar.GroupBytes)
		src.Inc(stride.Mul(4))
		groups.Inc(-1)
	})
}

// groupsAhead is how far ahead interleaveRows prefetches. Hardware doesn't follow long strides.
const groupsAhead = 4

func prefetchGroup(b *isa.Builder, line, stride isa.Int) {
	end := line.Add(b.Arg("cols"))
	b.DoWhile("prefetch", line.Lt(end), func() {
		row := line.Copy()
		for range 4 {
			row.PrefetchStream(0)
			row.Inc(stride)
		}
		line.Inc(layout.CacheLine)
	})
}

// settlePanel is scalar.SettlePanel. A column's four weights in a group each have a 16-bit sum, which DeepestBytes can't overflow.
func settlePanel(b *isa.Builder) {
	head, groups, flip := b.Arg("panel").To(isa.I32), b.Arg("groups"), b.Scalar("flip").Regroup(isa.I32)
	span := head.Lanes(isa.I32, layout.Panel)
	group, evens, odds := head.Add(scalar.PanelHeadBytes), b.Const(isa.I32, 0).Repeat(span.Parts), b.Const(isa.I32, 0).Repeat(span.Parts)
	b.While("groups", groups.Ne(0), func() {
		weights := group.Load(0, span).Xor(flip)
		group.Store(0, span, weights)
		even, odd := weights.EvenAndOdd()
		evens.Set(evens.Add(even))
		odds.Set(odds.Add(odd))
		group.Inc(scalar.GroupBytes)
		groups.Inc(-1)
	})
	sums := head.Load(headSums, span)
	for _, halves := range []isa.Vec{evens, odds} {
		sums = sums.Add(halves.And(0xffff)).Add(halves.Unsigned().ShiftRight(16))
	}
	head.Store(headSums, span, sums)
}

// copyRows is scalar.CopyRows. It moves the largest pieces that fit a row, and a row's last piece overlaps the one before.
func copyRows(b *isa.Builder) {
	dst, src, rows, cols := b.Arg("dst"), b.Arg("src"), b.Arg("rows"), b.Arg("cols")
	dstStride, srcStride := b.Arg("dstStride"), b.Arg("srcStride")
	for size := b.Width(); size > 0; size /= 2 {
		piece := isa.Span{Parts: 1, Lanes: size}
		b.If(fmt.Sprint("pieces", size), cols.Ge(size), func() {
			last := cols.Sub(size)
			b.DoWhile("rows", rows.Ne(0), func() {
				to, from, lastFrom := dst.Copy(), src.Copy(), src.Add(last)
				if size < b.Width() {
					to.Store(0, piece, from.Load(0, piece))
				} else {
					b.While("whole", from.Lt(lastFrom), func() {
						to.Store(0, piece, from.Load(0, piece))
						to.Inc(size)
						from.Inc(size)
					})
				}
				dst.Add(last).Store(0, piece, lastFrom.Load(0, piece))
				dst.Inc(dstStride)
				src.Inc(srcStride)
				rows.Inc(-1)
			})
			b.Return()
		})
	}
}

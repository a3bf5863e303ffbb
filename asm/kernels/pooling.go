package kernels

import (
	"math"

	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/scalar"
)

func poolingKernels() []shape.Function {
	kernel := func(name, twin string, body func(*isa.Builder, windowLoops), loops windowLoops) shape.Function {
		return shape.Function{
			Name: name, Signature: "(dst, x []float32, w *scalar.Windows)", Twin: twin, Struct: scalar.Windows{},
			Body: func(b *isa.Builder) {
				b.Hold("w")
				body(b, loops)
			},
		}
	}
	return []shape.Function{
		kernel("maxWindows", "scalar.MaxWindows", maxWindows, eachWindow),
		kernel("sumWindows", "scalar.SumWindows", sumWindows, eachWindow),
		kernel("maxSquares", "scalar.MaxWindows", maxWindows, eachSquare),
		kernel("sumSquares", "scalar.SumSquares", sumWindows, eachSquare),
	}
}

// windowParts is how many registers of channels share the loops over a window's taps.
const windowParts = 4

// A windowReduction is what becomes of the windows' pixels.
type windowReduction struct {
	start   float64
	see     func(pixel isa.Vec)                      // if set, gets each pixel, or a result that holds its NaN
	combine func(a, b isa.Vec) isa.Vec               // keeps a NaN in b
	finish  func(result isa.Vec, old func() isa.Vec) // changes the variable result; old is nil if it never accumulates
}

type windowLoops func(*isa.Builder, windowReduction)

// watch passes each register of v by see.
func (r windowReduction) watch(v isa.Vec) isa.Vec {
	for part := 0; r.see != nil && part < v.Parts(); part++ {
		r.see(v.Part(part))
	}
	return v
}

// loadPart reads one register of a span.
func loadPart(p isa.Int, s isa.Span, part int) isa.Vec {
	return p.Load(part*s.Lanes, isa.Span{Parts: 1, Lanes: s.Lanes, Count: s.Count})
}

// argBytes loads a count of float32s, in bytes.
func argBytes(b *isa.Builder, name string) isa.Int { return b.Arg(name).Mul(isa.F32.Size) }

// eachOutput visits the spans of channels of each window in turn. A lane is a channel.
func eachOutput(b *isa.Builder, visit func(dst, firstTap isa.Int, s isa.Span)) {
	firstDst, firstTap, outputs := b.Arg("dst"), b.Arg("x"), b.Arg("Outputs")
	b.DoWhile("outputs", outputs.Ne(0), func() {
		dst, x := firstDst.Copy(), firstTap.Copy()
		shape.Sweep(b, b.Arg("Channels"), b.Whole(isa.F32, windowParts), []isa.Int{dst, x}, func(s isa.Span) { visit(dst, x, s) })
		firstDst.Inc(argBytes(b, "DstStride"))
		firstTap.Inc(argBytes(b, "OutputStep"))
		outputs.Inc(-1)
	})
}

// eachWindow is the loops over any scalar.Windows.
func eachWindow(b *isa.Builder, r windowReduction) {
	colStep, ahead := argBytes(b, "ColStep"), argBytes(b, "Ahead")
	nextRow := argBytes(b, "RowStep").Sub(colStep.Mul(b.Arg("Cols")))
	eachOutput(b, func(dst, x isa.Int, s isa.Span) {
		result, tap, rows := b.Const(isa.F32, r.start).Repeat(s.Parts), x.Copy(), b.Arg("Rows")
		b.While("rows", rows.Ne(0), func() {
			cols := b.Arg("Cols")
			b.DoWhile("taps", cols.Ne(0), func() {
				later := tap.Add(ahead)
				for line := 0; line < s.Elements()*isa.F32.Size; line += layout.CacheLine {
					later.Prefetch(line)
				}
				for part := range s.Parts {
					result.Part(part).Set(r.combine(result.Part(part), r.watch(loadPart(tap, s, part))))
				}
				tap.Inc(colStep)
				cols.Inc(-1)
			})
			tap.Inc(nextRow)
			rows.Inc(-1)
		})
		r.finish(result, func() isa.Vec { return dst.Load(0, s) })
		dst.Store(0, s, result)
	})
}

// eachSquare is eachWindow for the shapes of scalar.Squares, with no loop over the taps.
func eachSquare(b *isa.Builder, r windowReduction) {
	done := b.Label("done")
	for _, square := range scalar.Squares() {
		other := b.Label("other_shape")
		b.JumpIf(b.Arg("Cols").Ne(square.Side), other)
		b.JumpIf(b.Arg("Stride").Ne(square.Stride), other)
		b.Comment("Windows of %d x %[1]d, at a stride of %d.", square.Side, square.Stride)
		k := squareKernel{b, r, square, argBytes(b, "RowStep"), argBytes(b, "ColStep")}
		switch {
		case square.Side == square.Stride:
			k.tile()
		case square.Stride == 1:
			k.slide()
		default: // From memory, reading in order is worth more than the one column that windows share.
			b.IfElse("from_memory", b.Arg("Ahead").Ne(0), k.tile, k.slide)
		}
		b.Jump(done)
		b.Mark(other)
	}
	b.Mark(done)
}

type squareKernel struct {
	b *isa.Builder
	windowReduction
	scalar.Square
	rowStep, colStep isa.Int // in bytes
}

// column reduces the pixels from top down, and moves top on to the next column.
func (k squareKernel) column(top isa.Int, s isa.Span) isa.Vec {
	row, parts := top.Copy(), make([]isa.Vec, s.Parts)
	for part := range parts {
		parts[part] = k.watch(loadPart(row, s, part))
	}
	for i := 1; i < k.Side; i++ {
		row.Inc(k.rowStep)
		for part := range parts { // Watching the result in place of the pixel lets x86 fold the load.
			parts[part] = k.watch(k.combine(parts[part], loadPart(row, s, part)))
		}
	}
	top.Inc(k.colStep)
	return isa.Concat(parts...)
}

// prefetch asks for as much as one window adds, in each of the rows that are new, and moves ahead past that.
func (k squareKernel) prefetch(ahead isa.Int, s isa.Span) {
	share, row := k.Stride*s.Elements()*isa.F32.Size, ahead.Copy()
	for i := range k.Stride {
		if i > 0 {
			row.Inc(k.rowStep)
		}
		for line := 0; line < share; line += layout.CacheLine {
			row.PrefetchStream(line)
		}
	}
	ahead.Inc(share)
}

// tile shares nothing between windows. It reads each row in the order of its addresses, and gives the same bits as slide.
func (k squareKernel) tile() {
	b := k.b
	distance := argBytes(b, "Ahead")
	ahead := b.Arg("x").Add(distance)
	eachOutput(b, func(dst, x isa.Int, s isa.Span) {
		b.If("prefetch", distance.Ne(0), func() { k.prefetch(ahead, s) })
		top := x.Copy()
		result := k.column(top, s)
		for range k.Side - 1 {
			result = k.combine(result, k.column(top, s))
		}
		k.finish(result, nil)
		dst.Store(0, s, result)
	})
}

// slide walks along the row with a span of channels, and keeps the columns that the next window shares.
func (k squareKernel) slide() {
	b := k.b
	firstDst, firstTap, dstStep := b.Arg("dst"), b.Arg("x"), argBytes(b, "DstStride")
	distance := argBytes(b, "Ahead")
	ahead := firstTap.Add(distance)
	shape.Sweep(b, b.Arg("Channels"), b.Whole(isa.F32, 2), []isa.Int{firstDst, firstTap}, func(s isa.Span) {
		dst, top, outputs := firstDst.Copy(), firstTap.Copy(), b.Arg("Outputs")
		var kept []isa.Vec
		for range k.Side - k.Stride {
			kept = append(kept, k.column(top, s).Copy())
		}
		b.DoWhile("slide", outputs.Ne(0), func() {
			if k.Stride == 1 {
				b.Seldom("prefetch", distance.Ne(0), func() { k.prefetch(ahead, s) })
			}
			result := kept[0].Copy()
			for i := 1; i < k.Side; i++ {
				var column isa.Vec
				if i < len(kept) {
					column = kept[i]
				} else {
					column = k.column(top, s)
				}
				result = k.combine(result, column)
				if i >= k.Stride {
					kept[i-k.Stride].Set(column)
				}
			}
			k.finish(result, nil)
			dst.Store(0, s, result)
			dst.Inc(dstStep)
			outputs.Inc(-1)
		})
	})
}

// sumWindows is scalar.SumWindows, or SumSquares.
func sumWindows(b *isa.Builder, loops windowLoops) {
	divisor, factor := b.Scalar("Divisor"), b.Scalar("Factor")
	loops(b, windowReduction{
		combine: func(x, y isa.Vec) isa.Vec { return x.Add(y) },
		finish: func(sum isa.Vec, old func() isa.Vec) {
			if old != nil {
				b.Seldom("accumulate", b.Arg("Accumulate").Ne(0), func() { sum.Set(sum.Add(old())) })
			}
			b.IfElse("multiply", b.Arg("Factor").Ne(0), func() { sum.Set(sum.Mul(factor)) }, func() { sum.Set(sum.Div(divisor)) })
		},
	})
}

// maxWindows is scalar.MaxWindows. x86's own maximum may lose a NaN, or prefer -0 to +0, and an exact one takes six
// instructions. So a quick pass is tried first. What it leaves in dst is never above the right result.
func maxWindows(b *isa.Builder, loops windowLoops) {
	exactly := windowReduction{start: math.Inf(-1)}
	exactly.combine = func(x, y isa.Vec) isa.Vec {
		parts := make([]isa.Vec, x.Parts())
		for i := range parts {
			parts[i] = x.Part(i).Max(y.Part(i))
		}
		return isa.Concat(parts...)
	}
	exactly.finish = func(largest isa.Vec, old func() isa.Vec) {
		if old != nil {
			b.Seldom("accumulate", b.Arg("Accumulate").Ne(0), func() { largest.Set(exactly.combine(largest, old())) })
		}
	}
	if !b.Has(isa.Max, isa.F32) {
		tryQuickMax(b, loops, exactly)
	}
	loops(b, exactly)
}

// tryQuickMax returns from the kernel if no pixel is NaN and no result is -0.
func tryQuickMax(b *isa.Builder, loops windowLoops, exactly windowReduction) {
	// A sum is NaN if a term is. As an integer, -0 is the lowest of all floats.
	sums, lowest := b.Const(isa.F32, 0).Repeat(windowParts), b.Const(isa.I32, 0).Repeat(1)
	seen := 0
	loops(b, windowReduction{
		start: math.Inf(-1),
		see: func(v isa.Vec) {
			sum := sums.Part(seen % windowParts)
			sum.Set(sum.Add(v))
			seen++
		},
		combine: func(x, y isa.Vec) isa.Vec { return x.Quick(isa.High, y) },
		finish: func(largest isa.Vec, old func() isa.Vec) {
			lowest.Set(lowest.Min(largest.Signed().FoldParts(func(lo, hi isa.Vec) isa.Vec { return lo.Min(hi) })))
			exactly.finish(largest, old)
		},
	})
	inexact := b.Label("inexact")
	b.JumpIfAny(sums.IsNaN(), inexact)
	b.JumpIfAny(lowest.Eq(math.MinInt32), inexact)
	b.Return()
	b.Mark(inexact)
}

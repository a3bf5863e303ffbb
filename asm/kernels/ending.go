package kernels

import (
	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/internal/scalar"
)

// An ending is scalar.Ending, for a kernel whose struct embeds that and has a Dst. Its steps need
// four vector registers besides the sums.
type ending struct {
	b    *isa.Builder
	span isa.Span
	sums []isa.Vec // variables of that span, for neighbouring rows and the same columns
	// start returns the place of the first sum in "Bias", "Residual" or "Dst". Further rows lie ResidualStride or DstStride apart.
	start func(matrix string) isa.Int
	// place, if set, returns the place of any row in "Residual" or "Dst", for rows that are not evenly spaced.
	place func(matrix string, row int) isa.Int
	// These two are optional, and go with place: how many of the sums have a row, and what to do with a place after its use.
	rows  *isa.Int
	leave func(place isa.Int)
}

// finish takes the sums through every step, to Dst.
func (e ending) finish() {
	e.compute()
	e.store()
}

func (e ending) compute() {
	if e.sums[0].Type == isa.F32 {
		e.b.If("bias", e.b.Arg("Bias").Ne(0), e.addBias)
		e.b.Seldom("residual", e.b.Arg("Residual").Ne(0), func() { e.add("Residual") })
		e.rectify()
	}
	e.b.Seldom("accumulate", e.b.Arg("Accumulate").Ne(0), func() { e.add("Dst") })
}

func (e ending) store() {
	e.eachRow("Dst", func(sum isa.Vec, row isa.Int) { row.Store(0, e.span, sum) })
}

// eachRow walks down the sums' part of a matrix.
func (e ending) eachRow(matrix string, f func(sum isa.Vec, row isa.Int)) {
	if e.place != nil {
		e.eachPlace(matrix, f)
		return
	}
	row := e.start(matrix)
	f(e.sums[0], row)
	if len(e.sums) == 1 {
		return
	}
	step := e.b.Arg(matrix + "Stride").Mul(row.Elem.Size)
	for _, sum := range e.sums[1:] {
		row = row.Add(step)
		f(sum, row)
	}
}

func (e ending) eachPlace(matrix string, f func(sum isa.Vec, row isa.Int)) {
	done := e.b.Label("rows_done")
	for i, sum := range e.sums {
		if i > 0 && e.rows != nil {
			e.b.JumpIf(e.rows.Le(i), done)
		}
		place := e.place(matrix, i)
		f(sum, place)
		if e.leave != nil {
			e.leave(place)
		}
	}
	if len(e.sums) > 1 && e.rows != nil {
		e.b.Mark(done)
	}
}

// load reads one register of a row.
func (e ending) load(row isa.Int, part int) isa.Vec {
	return row.Load(part*e.span.Lanes, isa.Span{Parts: 1, Lanes: e.span.Lanes, Count: e.span.Count})
}

// update applies f to one register at a time, since few are free.
func (e ending) update(f func(sum isa.Vec) isa.Vec) {
	for _, sum := range e.sums {
		for part := range e.span.Parts {
			sum.Part(part).Set(f(sum.Part(part)))
		}
	}
}

// combine is update with the elements of a matrix.
func (e ending) combine(matrix string, f func(sum, element isa.Vec) isa.Vec) {
	e.eachRow(matrix, func(sum isa.Vec, row isa.Int) {
		for part := range e.span.Parts {
			sum.Part(part).Set(f(sum.Part(part), e.load(row, part)))
		}
	})
}

func (e ending) add(matrix string) {
	e.combine(matrix, func(sum, element isa.Vec) isa.Vec { return sum.Add(element) })
}

// addBias adds ClampZero too, once for all the rows. A sum is -0 only if both its terms are, so that has the same effect.
func (e ending) addBias() {
	zero, row := e.b.Scalar("ClampZero"), e.start("Bias")
	for part := range e.span.Parts {
		bias := e.load(row, part).Add(zero)
		for _, sum := range e.sums {
			sum.Part(part).Set(sum.Part(part).Add(bias))
		}
	}
}

// rectify is scalar.Rectifier. Only the clamps are in line.
func (e ending) rectify() {
	b, form := e.b, e.b.Arg("RectifierForm")
	rare, clamp, done := b.Label("rare_rectifier"), b.Label("clamp"), b.Label("rectified")
	bound := func(side isa.Side, name string) {
		limit := b.Scalar(name)
		e.update(func(x isa.Vec) isa.Vec { return limit.Quick(side, x) })
	}
	b.JumpIf(form.Eq(scalar.Unbent), done)
	b.JumpIf(form.Gt(scalar.Clamp), rare)
	b.JumpIf(b.Arg("Bias").Eq(0), rare)
	b.Mark(clamp)
	bound(isa.High, "ClampLow")
	b.JumpIf(form.Eq(scalar.Floor), done)
	bound(isa.Low, "ClampHigh")
	b.Mark(done)

	b.Rarely(func() {
		b.Mark(rare)
		b.If("swish", form.Eq(scalar.Swish), func() {
			e.update(hardSwish(b))
			b.Jump(done)
		})
		slope := b.Scalar("Slope")
		b.If("leak", form.Eq(scalar.Leak), func() {
			e.update(leakyReLU(slope))
			b.Jump(done)
		})
		b.If("ramp", form.Eq(scalar.Ramp), func() {
			intercept := b.Scalar("Intercept")
			e.update(func(x isa.Vec) isa.Vec { return x.MulAdd(slope, intercept) })
		})
		zero := b.Scalar("ClampZero")
		e.update(func(x isa.Vec) isa.Vec { return x.Add(zero) })
		b.Jump(clamp)
	})
}

// scale is BLAS's ending, scalar.scaleSums, but for the store.
func (e ending) scale(scaling isa.Int) {
	alpha := scaling.Broadcast(0)
	e.b.IfElse("accumulate", e.b.Arg("Accumulate").Ne(0), func() {
		beta := scaling.Broadcast(1)
		e.combine("Dst", func(sum, old isa.Vec) isa.Vec { return sum.MulAdd(alpha, old.Mul(beta)) })
	}, func() {
		e.update(func(sum isa.Vec) isa.Vec { return sum.MulAdd(alpha, 0) })
	})
}

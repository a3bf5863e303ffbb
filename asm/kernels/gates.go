package kernels

import (
	"math"

	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
	"github.com/hilo/hilo/internal/poly"
	"github.com/hilo/hilo/internal/scalar"
)

// The gates of recurrent layers. A sigmoid and a tanh are both quotients, so their product takes one division.
// Saturated gates are common, so there is no rare path. internal/scalar/gates.go takes the same steps.

// splitExp takes exp(factor*x) apart as power * (1 + slope*r). A power of 2^128 is +Inf.
// It takes ln 2 as one float32, which costs a relative error of 2e-9 for each doubling.
// The factor, -1 or 2, goes into the constants: that is exact, and saves a step.
func splitExp(x isa.Vec, factor float64) (power, slope, r isa.Vec) {
	n := x.MulAdd(factor*float64(poly.PowerE.Log2), scalar.BiasedRounder)
	r = n.Sub(scalar.BiasedRounder).NegMulAdd(math.Ln2/factor, x)
	power = n.Signed().ShiftLeft(isa.F32.Fraction).As(isa.F32)
	series := []float64{factor}
	for i, c := range poly.Exp {
		series = append(series, float64(c)*math.Pow(factor, float64(i+2)))
	}
	return power, horner(r, series), r
}

// gateDivisor is 1/sigmoid(x). It is exactly 1 for an open gate, and +Inf for a shut one.
func gateDivisor(x isa.Vec) isa.Vec {
	power, slope, r := splitExp(limit(x, scalar.GateShut, scalar.GateOpen), -1)
	return slope.MulAdd(r, 1).MulAdd(power, 1)
}

// tanhNumerator is t = exp(2x) - 1, and tanh(x) is t / (t + 2). It keeps its relative accuracy near zero.
func tanhNumerator(x isa.Vec) isa.Vec {
	power, slope, r := splitExp(limit(x, -poly.GateTanhLimit, poly.GateTanhLimit), 2)
	growth := slope.Mul(r)
	return growth.MulAdd(power, power.Sub(1))
}

// gatedTanh is tanh(x) times the sigmoid of the named gate.
func gatedTanh(at gateLanes, x isa.Vec, gate string) isa.Vec {
	parked := at.park(tanhNumerator(x))
	divisor := gateDivisor(at.load(gate))
	t := parked()
	return t.Div(t.Add(2).Mul(divisor))
}

// blendState is (1 - z) * tanh(candidate) + z * old, for z = sigmoid(update). It is exact where z is 0 or 1.
func blendState(at gateLanes, candidate isa.Vec) isa.Vec {
	t := tanhNumerator(candidate)
	parked := at.park(t.Div(t.Add(2)))
	z := t.Const(1).Div(gateDivisor(at.sum("xUpdate", "hUpdate")))
	fresh := parked()
	kept := z.NegMulAdd(fresh, fresh)
	return z.MulAdd(at.load("old"), kept)
}

func lstm(at gateLanes) {
	added := at.park(gatedTanh(at, at.load("candidate"), "input"))
	divisor := gateDivisor(at.load("forget"))
	cell := at.load("old").Div(divisor).Add(added())
	at.store("cell", cell)
	at.store("hidden", gatedTanh(at, cell, "output"))
}

func gru(at gateLanes) {
	divisor := gateDivisor(at.sum("xReset", "hReset"))
	at.store("hidden", blendState(at, at.load("hCandidate").Div(divisor).Add(at.load("xCandidate"))))
}

func gruReset(at gateLanes) {
	divisor := gateDivisor(at.sum("xReset", "hReset"))
	at.store("dst", at.load("old").Div(divisor))
}

func gruUpdate(at gateLanes) { at.store("hidden", blendState(at, at.sum("xCandidate", "hCandidate"))) }

// gateLanes is one step's place in each of a kernel's slices. Unlike in a shape.Map, a formula
// loads an operand only when it needs it, which leaves the registers for more parts.
type gateLanes struct {
	pointers map[string]isa.Int
	span     isa.Span
	parking  isa.Int
}

func (l gateLanes) load(name string) isa.Vec     { return l.pointers[name].Load(0, l.span) }
func (l gateLanes) sum(a, b string) isa.Vec      { return l.load(a).Add(l.load(b)) }
func (l gateLanes) store(name string, v isa.Vec) { l.pointers[name].Store(0, l.span, v) }

// park sets v aside while an exponential is taken, and returns a function that gives it back. The formulas are long
// chains, which need four parts side by side to keep the ports busy. Sixteen registers hold only the exponential's.
func (l gateLanes) park(v isa.Vec) func() isa.Vec {
	if v.Builder().Registers() > 16 || v.Parts() < gateParts {
		return func() isa.Vec { return v }
	}
	l.parking.Store(0, v.Span(), v)
	return func() isa.Vec { return l.parking.Load(0, v.Span()) }
}

const gateParts = 4

// gateStep returns the function that applies a formula along slices of one length.
func gateStep(name, arguments string, formula func(gateLanes)) shape.Function {
	f := shape.Function{Name: name, Signature: "(" + arguments + " []float32)", Twin: "scalar." + name, Pieces: shape.Independent}
	_, args, _ := f.Fields()
	f.Body = func(b *isa.Builder) {
		var pointers []isa.Int
		named := map[string]isa.Int{}
		for _, arg := range args {
			named[arg.Name] = b.Arg(arg.Name)
			pointers = append(pointers, named[arg.Name])
		}
		n, widest := b.Arg("n"), b.Whole(isa.F32, gateParts)
		parking := b.AlignedLocal(isa.F32, widest.Elements())
		step := func(s isa.Span) { formula(gateLanes{named, s, parking}) }
		b.HotWhile("widest", n.Ge(widest.Elements()), func() {
			step(widest)
			for _, p := range pointers {
				p.IncElements(widest.Elements())
			}
			n.Inc(-widest.Elements())
		})
		shape.Sweep(b, n, b.Whole(isa.F32, gateParts/2), pointers, step)
	}
	return f
}

func gateSteps() []shape.Function {
	return []shape.Function{
		gateStep("LSTM", "hidden, cell, old, input, forget, candidate, output", lstm),
		gateStep("GRU", "hidden, old, xReset, hReset, xUpdate, hUpdate, xCandidate, hCandidate", gru),
		gateStep("GRUReset", "dst, old, xReset, hReset", gruReset),
		gateStep("GRUUpdate", "hidden, old, xUpdate, hUpdate, xCandidate, hCandidate", gruUpdate),
	}
}

package main

import (
	"fmt"
	"maps"
	"slices"

	"github.com/hilo/hilo"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/quant"
)

func init() { register(family{18, "experts", "Mixtures of experts", expertWorks}) }

// A mixtureShape is one layer of a model.
type mixtureShape struct {
	name                          string
	width, experts, inner, chosen int
}

func expertWorks(add addWork) {
	for _, s := range []mixtureShape{{"Granite", 1024, 32, 512, 8}, {"Qwen3-30B", 2048, 128, 768, 8}} {
		for _, f := range []quant.Format{quant.Q4_K, quant.Q6_K, quant.Q8_0, quant.BF16} {
			for _, tokens := range []int{1, 4, 32, 256} {
				for _, threads := range []int{1, 2} {
					name := fmt.Sprintf("Experts of %s from over 100 MB, %v, tokens %d, threads %d", s.name, f, tokens, threads)
					add(name, s.mixture(f, tokens, threads))
				}
			}
		}
		for _, tokens := range []int{1, 256} {
			add(fmt.Sprintf("Route for %s, tokens %d", s.name, tokens), s.routing(tokens))
			for _, threads := range []int{1, 2} {
				add(fmt.Sprintf("Router of %s from 64 MB, tokens %d, threads %d", s.name, tokens, threads), s.router(tokens, threads))
			}
		}
	}
}

// poolOf leaves a work on one thread free to be held to one core.
func poolOf(b *bench, threads int) *nn.Pool {
	if threads == 1 {
		return nil
	}
	return b.newPool(threads)
}

// randomLogits makes every expert equally likely.
func (s mixtureShape) randomLogits(b *bench, tokens int) hilo.Matrix[float32] {
	return matrix(input[float32](b, "logits", tokens, s.experts), s.experts)
}

func (s mixtureShape) choices(b *bench, tokens int) (ids hilo.Matrix[uint32], weights hilo.Matrix[float32]) {
	return matrix(zeros[uint32](b, "ids", tokens, s.chosen), s.chosen), matrix(zeros[float32](b, "weights", tokens, s.chosen), s.chosen)
}

// ordinaryWeights are as small as a model's, so that hidden values are neither huge nor subnormal.
func ordinaryWeights(b *bench, f quant.Format, rows, cols int) quant.Matrix {
	if f == quant.BF16 {
		return quant.Matrix{Format: f, Rows: rows, Cols: cols, Data: hilo.View[byte](uniform[hilo.BFloat16](b, "w", -0.1, 0.1, rows, cols))}
	}
	w := blocks(b, f, rows, cols)
	kt.SetScales(f, w.Data, func() float32 { return 1e-4 })
	return w
}

// inTurn makes one of the calls each time.
func inTurn(calls []func()) func() {
	next := 0
	return func() {
		calls[next]()
		next = (next + 1) % len(calls)
	}
}

// mixture holds Experts against dense products with the same multiply-adds and the same bytes of weights. There, the
// experts that have equally many tokens are one wide network, on rows that need no gathering, weighting or scattering.
func (s mixtureShape) mixture(f quant.Format, tokens, threads int) func(*bench) {
	return func(b *bench) {
		p := poolOf(b, threads)
		ids, weights := s.choices(b, tokens)
		nn.Route(nil, ids, weights, s.randomLogits(b, tokens), nn.RouteOptions{Renormalize: true})
		tokensOf, expertsWith := map[uint32]int{}, map[int]int{}
		for _, id := range ids.Data {
			tokensOf[id]++
		}
		for _, count := range tokensOf {
			expertsWith[count]++
		}
		x, dst := matrix(input[float32](b, "x", tokens, s.width), s.width), matrix(zeros[float32](b, "dst", tokens, s.width), s.width)
		hidden := zeros[float32](b, "hidden", 2*len(ids.Data)*s.inner)
		source := ordinaryWeights(b, f, s.chosen*s.inner, s.width)
		stacked := func(rows, cols int) *nn.Packed { return nn.PackQuantized(repeatedTo(source, rows, cols)...) }

		// Layers take turns, so that the weights come from memory as a model's do.
		const farBytes = 100 << 20
		layers := 1 + farBytes/(3*len(tokensOf)*len(source.Data)/s.chosen)
		var mixtures, networks []func()
		for range layers {
			experts := slices.Repeat([]nn.Expert{{GateUp: stacked(2*s.inner, s.width), Down: stacked(s.width, s.inner)}}, s.experts)
			for _, id := range slices.Sorted(maps.Keys(tokensOf)) {
				experts[id] = nn.Expert{GateUp: stacked(2*s.inner, s.width), Down: stacked(s.width, s.inner)}
			}
			mixtures = append(mixtures, func() { nn.Experts(p, dst, x, experts, ids, weights, nn.ExpertsOptions{Accumulate: true}) })

			var wide []func()
			for _, rows := range slices.Sorted(maps.Keys(expertsWith)) {
				inner := expertsWith[rows] * s.inner
				network := nn.Expert{GateUp: stacked(2*inner, s.width), Down: stacked(s.width, inner)}
				wide = append(wide, denseNetwork(p, dst.Slice(0, rows, 0, s.width), x.Slice(0, rows, 0, s.width), network, hidden))
			}
			networks = append(networks, func() {
				for _, call := range wide {
					call()
				}
			})
		}
		b.amount, b.rateUnit = 6*float64(len(ids.Data))*float64(s.width*s.inner), "GOP/s"
		if tokens == 1 {
			b.countBytes(3 * float64(len(source.Data)))
		}
		b.hilo(inTurn(mixtures))
		b.against(0.85, b.ourselves("dense products", inTurn(networks)))
	}
}

// repeatedTo returns matrices of w's elements that stack to that shape.
func repeatedTo(w quant.Matrix, rows, cols int) (stack []quant.Matrix) {
	elements, size := w.Format.Block()
	rowBytes := cols / elements * size
	for rows > 0 {
		taken := min(rows, len(w.Data)/rowBytes)
		stack = append(stack, quant.Matrix{Format: w.Format, Rows: taken, Cols: cols, Data: w.Data[:taken*rowBytes]})
		rows -= taken
	}
	return stack
}

func denseNetwork(p *nn.Pool, dst, x hilo.Matrix[float32], w nn.Expert, memory []float32) func() {
	_, inner := w.Down.Dims()
	hidden := matrix(memory[:x.Rows*2*inner], 2*inner)
	gate, up := hidden.Slice(0, x.Rows, 0, inner), hidden.Slice(0, x.Rows, inner, 2*inner)
	activate := func(_, first, end int) {
		for i := first; i < end; i++ {
			nn.SwiGLU(gate.Row(i), gate.Row(i), up.Row(i))
		}
	}
	return func() {
		nn.Linear(p, hidden, x, w.GateUp, nn.LinearOptions{})
		p.For(x.Rows, 4, activate)
		nn.Linear(p, dst, gate, w.Down, nn.LinearOptions{Accumulate: true})
	}
}

// routing takes other logits each time, so that the CPU can't learn its branches.
func (s mixtureShape) routing(tokens int) func(*bench) {
	return func(b *bench) {
		const rows = 1024
		logits := s.randomLogits(b, rows)
		ids, weights := s.choices(b, tokens)
		var calls []func()
		for first := 0; first < rows; first += tokens {
			own := logits.Slice(first, first+tokens, 0, s.experts)
			calls = append(calls, func() { nn.Route(nil, ids, weights, own, nn.RouteOptions{Renormalize: true}) })
		}
		b.hilo(inTurn(calls))
		router := nn.Pack(matrix(input[float32](b, "w", s.experts, s.width), s.width))
		b.against(noTarget, b.ourselves("the router's product", linearCall(b, "", tokens, router)))
	}
}

// router holds the narrow product that makes the logits against its share of a wide one. Both read their weights from memory.
func (s mixtureShape) router(tokens, threads int) func(*bench) {
	return func(b *bench) {
		const wider, farElements = 16, 16 << 20
		p := poolOf(b, threads)
		x, w := matrix(input[float32](b, "x", tokens, s.width), s.width), input[float32](b, "w", wider*s.experts, s.width)
		products := func(name string, outputs int) func() {
			dst := matrix(zeros[float32](b, name, tokens, outputs), outputs)
			var calls []func()
			for range farElements / (outputs * s.width) {
				packed := nn.Pack(matrix(w[:outputs*s.width], s.width))
				calls = append(calls, func() { nn.Linear(p, dst, x, packed, nn.LinearOptions{}) })
			}
			return inTurn(calls)
		}
		b.hilo(products("logits", s.experts))
		wide := b.ourselves("a wide product", products("dst", wider*s.experts))
		b.against(noTarget, peer{"its share of a wide product", true, func() (float64, error) {
			t, err := wide.nanoseconds()
			return t / wider, err
		}})
	}
}

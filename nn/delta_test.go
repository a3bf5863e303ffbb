package nn_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/nn"
)

// A deltaCase is the inputs of one sequence, or of several in a row.
type deltaCase struct {
	q, k, v, decay, beta matrix
	nn.DeltaRuleOptions
	keyDim, valueDim int
}

// drawn returns a guarded matrix of exact values, which are the same on every architecture.
func drawn(t *testing.T, random *rand.Rand, rows, cols int, low, high float32) matrix {
	values := make([]float32, rows*cols)
	for i := range values {
		values[i] = low + float32((high-low)*float32(random.IntN(1<<12+1))/(1<<12))
	}
	return laidOut(t, values, cols, random.IntN(3))
}

// newDeltaCase has slow and sudden decays, so that some tokens rescale the state and some don't.
func newDeltaCase(t *testing.T, random *rand.Rand, tokens, heads, keyHeads, keyDim, valueDim int) deltaCase {
	c := deltaCase{
		q: drawn(t, random, tokens, keyHeads*keyDim, -2, 2), k: drawn(t, random, tokens, keyHeads*keyDim, -2, 2),
		v:     drawn(t, random, tokens, heads*valueDim, -2, 2),
		decay: drawn(t, random, tokens, heads, 0.5, 1), beta: drawn(t, random, tokens, heads, 0, 1),
		DeltaRuleOptions: nn.DeltaRuleOptions{Heads: heads, KeyHeads: keyHeads, NormEps: 1e-6}, keyDim: keyDim, valueDim: valueDim,
	}
	for i := range tokens {
		c.decay.Row(i)[random.IntN(heads)] *= pick[float32](random, 1, 1, 1e-3, 1e-7, 1e-7, 1e-30, 0)
	}
	return c
}

func (c deltaCase) String() string {
	return fmt.Sprint(c.v.Rows, " tokens, ", c.Heads, " heads on ", c.KeyHeads, " of ", c.keyDim, " x ", c.valueDim)
}

func (c deltaCase) newState() []float32 {
	return make([]float32, nn.DeltaStateSize(c.Heads, c.keyDim, c.valueDim))
}

// run takes the rows from first on, as many as the batch has.
func (c deltaCase) run(t *testing.T, p *nn.Pool, first int, batch ...nn.Recurrence) []float32 {
	end := first
	for _, r := range batch {
		end += r.Rows
	}
	rows := func(m matrix) matrix { return rowsOf(m, first, end) }
	return written(t, laidOut(t, make([]float32, (end-first)*c.v.Cols), c.v.Cols, 1), func(dst matrix) {
		nn.GatedDeltaRule(p, dst, rows(c.q), rows(c.k), rows(c.v), rows(c.decay), rows(c.beta), batch, c.DeltaRuleOptions)
	})
}

// whole returns the results of one new sequence, followed by its state.
func (c deltaCase) whole(t *testing.T, p *nn.Pool) []float32 {
	state := kt.Guarded(t, c.newState(), true)
	return append(c.run(t, p, 0, nn.Recurrence{Rows: c.v.Rows, State: state}), state...)
}

// definition is the rule in float64.
func (c deltaCase) definition() []float64 {
	vector := func(m matrix, token, head int) (x []float64) {
		squares := float64(c.NormEps)
		for _, value := range m.Row(token)[head/(c.Heads/c.KeyHeads)*c.keyDim:][:c.keyDim] {
			x, squares = append(x, float64(value)), squares+float64(value)*float64(value)
		}
		for i := 0; i < len(x) && c.NormEps > 0; i++ {
			x[i] /= math.Sqrt(squares)
		}
		return x
	}
	scale := float64(c.Scale)
	if scale == 0 {
		scale = 1 / math.Sqrt(float64(c.keyDim))
	}
	results, state := make([]float64, c.v.Rows*c.v.Cols), make([]float64, c.v.Cols*c.keyDim)
	for token := range c.v.Rows {
		for head := range c.Heads {
			q, k := vector(c.q, token, head), vector(c.k, token, head)
			for j := head * c.valueDim; j < (head+1)*c.valueDim; j++ {
				column, miss := state[j*c.keyDim:][:c.keyDim], float64(c.v.Row(token)[j])
				for i := range column {
					column[i] *= float64(c.decay.Row(token)[head])
					miss -= k[i] * column[i]
				}
				for i := range column {
					column[i] += k[i] * float64(c.beta.Row(token)[head]) * miss
					results[token*c.v.Cols+j] += q[i] * column[i] * scale
				}
			}
		}
	}
	return results
}

func (c deltaCase) expectDefinition(t *testing.T, got []float32) {
	t.Helper()
	for i, want := range c.definition() {
		if !(math.Abs(float64(got[i])-want) <= 2e-6*max(math.Abs(want), 1)) {
			t.Fatalf("%v: result %d is %v, want %v", c, i, got[i], want)
		}
	}
}

func TestGatedDeltaRule(t *testing.T) {
	random, pool := kt.Random(), newPool(t, 3)
	shapes := [][5]int{{1, 1, 1, 1, 1}, {9, 4, 2, 7, 35}, {67, 1, 1, 4, 32}, {3, 2, 2, 33, 64}}
	if !testing.Short() {
		shapes = append(shapes, [5]int{150, 6, 2, 128, 128}, [5]int{70, 3, 1, 300, 70}, [5]int{2, 1, 1, 1<<14 + 1, 3}, [5]int{9000, 2, 1, 8, 8})
		for size := 2; size < 70; size++ {
			shapes = append(shapes, [5]int{1 + size%5, 2, 1 + size%2, size, 72 - size})
		}
	}
	for _, s := range shapes {
		c := newDeltaCase(t, random, s[0], s[1], s[2], s[3], s[4])
		got := kt.SameOnEveryTier(t, c.String(), func() []float32 { return c.whole(t, nil) })
		c.expectDefinition(t, got)

		state, results := c.newState(), []float32{}
		for done := 0; done < c.v.Rows; {
			rows := min(pick(random, 1, 1, 2, 5, 65), c.v.Rows-done)
			results = append(results, c.run(t, pool, done, nn.Recurrence{Rows: rows, State: state})...)
			done += rows
		}
		kt.Equal(t, c.String()+", in several calls", append(results, state...), got)

		nn.GatedDeltaRule(pool, c.v, c.q, c.k, c.v, c.decay, c.beta, []nn.Recurrence{{Rows: c.v.Rows, State: c.newState()}}, c.DeltaRuleOptions)
		kt.Equal(t, c.String()+", in place", written(t, c.v, func(matrix) {}), got[:len(results)])
	}
}

// The scale alone decays over these tokens, so its rounding errors must not pile up.
func TestGatedDeltaRuleRemembersForLong(t *testing.T) {
	random := kt.Random()
	c := newDeltaCase(t, random, 20000/kt.Stride(200), 1, 1, 8, 4)
	c.decay, c.beta = drawn(t, random, c.v.Rows, 1, 1-0x1p-8, 1), drawn(t, random, c.v.Rows, 1, 0, 0x1p-5)
	c.expectDefinition(t, c.whole(t, nil))
}

func TestGatedDeltaRuleWithRawKeysAndOddGates(t *testing.T) {
	random := kt.Random()
	c := newDeltaCase(t, random, 8, 2, 2, 6, 5)
	c.k, c.decay, c.beta = drawn(t, random, 8, 12, -0.25, 0.25), drawn(t, random, 8, 2, -1, 1.5), drawn(t, random, 8, 2, -1, 2)
	c.NormEps, c.Scale = 0, 0.25
	c.expectDefinition(t, kt.SameOnEveryTier(t, c.String(), func() []float32 { return c.whole(t, nil) }))
}

func TestGatedDeltaRuleInABatch(t *testing.T) {
	random, lengths := kt.Random(), []int{1, 0, 5, 1, 1, 2}
	shapes := [][4]int{{1, 1, 128, 40}} // so few strips that the sequences are dealt out
	if !testing.Short() {
		shapes = append(shapes, [4]int{3, 1, 128, 100}, [4]int{16, 8, 64, 64})
	}
	for _, s := range shapes {
		c := newDeltaCase(t, random, 10, s[0], s[1], s[2], s[3])
		var alone, together []nn.Recurrence
		var want []float32
		for _, rows := range lengths {
			state := c.newState()
			c.run(t, nil, random.IntN(10), nn.Recurrence{Rows: 1, State: state})
			alone = append(alone, nn.Recurrence{Rows: rows, State: state})
			together = append(together, nn.Recurrence{Rows: rows, State: slices.Clone(state)})
			if rows > 0 {
				want = append(want, c.run(t, nil, len(want)/c.v.Cols, alone[len(alone)-1])...)
			}
		}
		kt.Equal(t, c.String(), c.run(t, newPool(t, 7), 0, together...), want)
		for i := range alone {
			kt.Equal(t, fmt.Sprint(c, ", state ", i), together[i].State, alone[i].State)
		}
	}
}

func TestGatedDeltaRuleKeepsNaNsToThemselves(t *testing.T) {
	c := newDeltaCase(t, kt.Random(), 3, 4, 4, 3, 2)
	c.v.Row(1)[0], c.k.Row(2)[3], c.decay.Row(1)[2], c.q.Row(0)[9] = nan, inf, nan, nan
	want := []string{"......NN", "N...NN..", "N.NNNN.."}
	got := kt.SameOnEveryTier(t, c.String(), func() []float32 { return c.whole(t, nil) })
	for i, value := range got[:24] {
		if (value != value) != (want[i/8][i%8] == 'N') {
			t.Errorf("token %d has %v in column %d", i/8, value, i%8)
		}
	}
}

// Subnormals would make every later token many times slower, and rounding can keep them alive for ever.
func TestAFadingDeltaStateHasNoSubnormals(t *testing.T) {
	const tokens = 250
	for _, fading := range []struct{ decay, beta float32 }{{0.6, 0}, {0.6, 0.5}, {1, 0.9}, {1e-39, 0}} {
		c := newDeltaCase(t, kt.Random(), tokens, 1, 1, 2, 2)
		for i := 1; i < tokens; i++ {
			clear(c.v.Row(i))
			c.decay.Row(i)[0], c.beta.Row(i)[0] = fading.decay, fading.beta
		}
		kt.OnEveryTier(func() {
			got := c.whole(t, nil)
			c.expectDefinition(t, got)
			for i, value := range got {
				if value != 0 && math.Abs(float64(value)) < 0x1p-126 {
					t.Fatalf("with %+v, element %d of the results and the state is %v", fading, i, value)
				}
			}
		})
	}
}

func TestRecurrencesMatchTransformers(t *testing.T) {
	data, err := os.ReadFile("testdata/delta.json")
	if err != nil {
		t.Fatal(err)
	}
	var r recording
	if err := json.Unmarshal(data, &r); err != nil {
		t.Fatal(err)
	}
	dst, batch := zeros(6, 12), []nn.Recurrence{{Rows: 6, State: make([]float32, nn.DeltaStateSize(4, 5, 3))}}
	q, k, v := r.matrix("rule.q", 10), r.matrix("rule.k", 10), r.matrix("rule.v", 12)
	o := nn.DeltaRuleOptions{Heads: 4, KeyHeads: 2, NormEps: 1e-6}
	nn.GatedDeltaRule(nil, dst, q, k, v, r.matrix("rule.decay", 4), r.matrix("rule.beta", 4), batch, o)
	r.expect(t, "rule.result", dst)

	dst, batch[0].State = zeros(6, 3), make([]float32, 3*3)
	x, w := r.matrix("convolution.x", 3), r.matrix("convolution.w", 3)
	nn.CausalConvolve(nil, dst, x, w, batch, nn.CausalOptions{Bias: r["convolution.bias"], SiLU: true})
	r.expect(t, "convolution.result", dst)
}

func TestRecurrencesHaveTheSameBitsEverywhere(t *testing.T) {
	const want, channels = 0x6a26a567098c9c72, 128 + 16 + 15
	random := kt.Random()
	c := newDeltaCase(t, random, 12, 2, 1, 21, 40)
	x, w := drawn(t, random, 5, channels, -2, 2), drawn(t, random, 4, channels, -1, 1)
	kt.Tiers(t, func(t *testing.T) {
		var sum kt.Checksum
		sum.Add(c.whole(t, nil)...)
		for _, o := range []nn.CausalOptions{{}, {Bias: x.Row(0), SiLU: true}} {
			sum.Add(convolved(t, nil, x, w, o, nn.Recurrence{Rows: x.Rows, State: make([]float32, 3*channels)})...)
		}
		if uint64(sum) != want {
			t.Errorf("the checksum is %#x, want %#x", uint64(sum), uint64(want))
		}
	})
}

func TestRecurrencesOfNothing(t *testing.T) {
	o, gates := nn.DeltaRuleOptions{Heads: 1, NormEps: 1e-6}, zeros(2, 1)
	nn.GatedDeltaRule(nil, zeros(0, 2), zeros(0, 2), zeros(0, 2), zeros(0, 2), zeros(0, 1), zeros(0, 1), nil, o)
	nn.GatedDeltaRule(nil, zeros(2, 0), zeros(2, 2), zeros(2, 2), zeros(2, 0), gates, gates, []nn.Recurrence{{Rows: 2}, {}}, o)
	nn.CausalConvolve(nil, zeros(0, 2), zeros(0, 2), zeros(4, 2), nil, nn.CausalOptions{})
	nn.CausalConvolve(nil, zeros(2, 0), zeros(2, 0), zeros(4, 0), []nn.Recurrence{{Rows: 2}}, nn.CausalOptions{})
	kt.Tiers(t, func(t *testing.T) {
		v := matrix{Rows: 2, Cols: 1, Data: []float32{3, 4}}
		batch := []nn.Recurrence{{Rows: 2, State: make([]float32, nn.DeltaStateSize(1, 0, 1))}}
		nn.GatedDeltaRule(nil, v, zeros(2, 0), zeros(2, 0), v, gates, gates, batch, o)
		kt.Equal(t, "the results of empty keys", v.Data, []float32{0, 0})
	})
}

func TestRecurrencesAllocateNothing(t *testing.T) {
	dim, pool := 64/kt.Stride(16), newPool(t, 2)
	c, dst := newDeltaCase(t, kt.Random(), 3, 2, 1, dim, dim), zeros(3, 2*dim)
	rule := []nn.Recurrence{{Rows: 1, State: c.newState()}, {Rows: 2, State: c.newState()}}
	convolution := []nn.Recurrence{{Rows: 1, State: make([]float32, 4*dim)}, {Rows: 2, State: make([]float32, 4*dim)}}
	kt.NoAllocation(t, func() {
		nn.GatedDeltaRule(pool, dst, c.q, c.k, c.v, c.decay, c.beta, rule, c.DeltaRuleOptions)
		nn.CausalConvolve(pool, dst, c.v, c.v, convolution, nn.CausalOptions{SiLU: true})
	})
}

func TestGatedDeltaRuleMisuse(t *testing.T) {
	type call struct {
		deltaCase
		dst   matrix
		batch []nn.Recurrence
	}
	size := nn.DeltaStateSize(4, 3, 2)
	for words, spoil := range map[string]func(c *call){
		"dst is 3 x 7 but should be 3 x 8":      func(c *call) { c.dst = zeros(3, 7) },
		"q is 3 x 4":                            func(c *call) { c.q = zeros(3, 4) },
		"k is 2 x 6":                            func(c *call) { c.k = zeros(2, 6) },
		"decay is 3 x 2":                        func(c *call) { c.decay = zeros(3, 2) },
		"beta is 2 x 4":                         func(c *call) { c.beta = zeros(2, 4) },
		"Heads is 0":                            func(c *call) { c.Heads = 0 },
		"KeyHeads is 3":                         func(c *call) { c.KeyHeads = 3 },
		"KeyHeads is 4":                         func(c *call) { c.KeyHeads = 0 },
		"Heads is 6":                            func(c *call) { c.Heads = 6 },
		"NormEps is NaN":                        func(c *call) { c.NormEps = nan },
		"overlaps beta":                         func(c *call) { c.beta = c.dst.Slice(0, 3, 0, 4) },
		"batch[0] has -1 rows":                  func(c *call) { c.batch[0].Rows = -1 },
		"but 2 of dst's 3 are left":             func(c *call) { c.batch[1].Rows = math.MaxInt },
		"Rows add up to 1":                      func(c *call) { c.batch = c.batch[:1] },
		"batch[1] has a State of 1 elements":    func(c *call) { c.batch[1].State = c.batch[1].State[:1] },
		"States of batch[0] and batch[1] overl": func(c *call) { c.batch[1].State = c.batch[0].State[1 : size+1] },
		"overlaps q":                            func(c *call) { c.q = matrix{Rows: 3, Cols: 6, Data: c.batch[1].State} },
	} {
		dst, states := zeros(3, 8), make([]float32, 2*size)
		batch := []nn.Recurrence{{Rows: 1, State: states[:size]}, {Rows: 2, State: states[size:]}}
		c := call{newDeltaCase(t, kt.Random(), 3, 4, 2, 3, 2), dst, batch}
		spoil(&c)
		run := func() { nn.GatedDeltaRule(nil, c.dst, c.q, c.k, c.v, c.decay, c.beta, c.batch, c.DeltaRuleOptions) }
		kt.Panics(t, run, "nn.GatedDeltaRule", words)
		if slices.ContainsFunc(append(dst.Data, states...), func(x float32) bool { return x != 0 }) {
			t.Errorf("%s: the call wrote before it panicked", words)
		}
	}
	for _, sizes := range [][3]int{{-1, 1, 1}, {1, 1, -1}, {math.MaxInt / 2, 1, 1}, {1, math.MaxInt, 1}, {1, 1, math.MaxInt}} {
		kt.Panics(t, func() { nn.DeltaStateSize(sizes[0], sizes[1], sizes[2]) }, "nn.DeltaStateSize")
	}
}

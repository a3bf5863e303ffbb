package nn_test

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/hilo/hilo"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/quant"
	"github.com/hilo/hilo/vmath"
)

// A mixture is the arguments of a call of nn.Experts.
type mixture struct {
	x       matrix
	experts []nn.Expert
	ids     nn.Matrix[uint32]
	weights matrix
	options nn.ExpertsOptions
}

func normals(random *rand.Rand, n int) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i] = float32(random.NormFloat64())
	}
	return values
}

func floatExpert[W nn.Weight](random *rand.Rand, width, inner int) nn.Expert {
	pack := func(rows, cols int) *nn.Packed {
		w := nn.Matrix[W]{Rows: rows, Cols: cols, Data: make([]W, rows*cols)}
		hilo.Convert(w.Data, normals(random, rows*cols))
		return nn.Pack(w)
	}
	return nn.Expert{GateUp: pack(2*inner, width), Down: pack(width, inner)}
}

// smallBlocks keeps its scales small, so that two products in a row stay finite.
func smallBlocks(random *rand.Rand, f quant.Format, rows, cols int) quant.Matrix {
	data := kt.Blocks(random, f, rows*cols)
	kt.SetScales(f, data, func() float32 { return (1 + random.Float32()) / 1024 })
	return quant.Matrix{Format: f, Rows: rows, Cols: cols, Data: data}
}

func quantizedExpert(random *rand.Rand, width, inner int, gate, up, down quant.Format) nn.Expert {
	return nn.Expert{
		GateUp: nn.PackQuantized(smallBlocks(random, gate, inner, width), smallBlocks(random, up, inner, width)),
		Down:   nn.PackQuantized(smallBlocks(random, down, width, inner)),
	}
}

// newMixture chooses at random, so some tokens name an expert twice. Low ids are the most popular.
func newMixture(t *testing.T, random *rand.Rand, tokens, k int, experts ...nn.Expert) *mixture {
	width, _ := experts[0].Down.Dims()
	m := &mixture{experts: experts, ids: newIDs(tokens, k+1), weights: laidOut(t, normals(random, tokens*k), k, random.IntN(2))}
	m.x = laidOut(t, normals(random, tokens*width), width, random.IntN(3))
	for i := range m.ids.Data {
		m.ids.Data[i] = uint32(min(random.IntN(len(experts)), random.IntN(2*len(experts))))
	}
	m.ids = m.ids.Slice(0, tokens, 0, k)
	return m
}

func (m *mixture) run(p *nn.Pool, dst matrix) {
	nn.Experts(p, dst, m.x, m.experts, m.ids, m.weights, m.options)
}

// bySeparateCalls is the definition of the bits. It takes each token alone.
func (m *mixture) bySeparateCalls(dst matrix) {
	for token := range m.x.Rows {
		ids, sums := m.ids.Row(token), dst.Row(token)
		if !m.options.Accumulate {
			clear(sums)
		}
		var order []int
		for i := range ids {
			order = append(order, i)
		}
		slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(ids[a], ids[b]) })
		for _, i := range order {
			e := m.experts[ids[i]]
			both := linearOf(nil, oneRow(m.x.Row(token)), e.GateUp)
			gate, up := both[:len(both)/2], both[len(both)/2:]
			switch m.options.Activation {
			case nn.WithGELU:
				vmath.Mul(gate, applied(nn.GELU, gate...), up)
			case nn.WithGELUTanh:
				vmath.Mul(gate, applied(nn.GELUTanh, gate...), up)
			default:
				nn.SwiGLU(gate, gate, up)
			}
			vmath.AddScaled(sums, sums, linearOf(nil, oneRow(gate), e.Down), float64(m.weights.Row(token)[i]))
		}
	}
}

// check holds the call to its definition, on each of the pools, and returns the result.
func (m *mixture) check(t *testing.T, what string, pools ...*nn.Pool) []float32 {
	t.Helper()
	old := laidOut(t, normals(kt.Random(), m.x.Rows*m.x.Cols), m.x.Cols, m.x.Rows%3)
	want := written(t, old, m.bySeparateCalls)
	if largest := hilo.ReduceAbsMax(want); !(largest > 0 && largest < inf) {
		t.Fatalf("%s reaches %v, which would hide a fault", what, largest)
	}
	for _, p := range pools {
		kt.Equal(t, fmt.Sprint(what, " on ", p.Workers(), " workers"), written(t, old, func(dst matrix) { m.run(p, dst) }), want)
	}
	return want
}

func TestExpertsAgainstFloat64(t *testing.T) {
	const width, inner = 19, 7
	random := kt.Random()
	m := newMixture(t, random, 4, 2, floatExpert[float32](random, width, inner), floatExpert[hilo.Float16](random, width, inner))
	times := func(w *nn.Packed, x []float64) (products []float64) {
		out, in := w.Dims()
		products = make([]float64, out)
		for i := range products {
			for k, weight := range result(in, func(row []float32) { w.Row(row, i) }) {
				products[i] += float64(weight) * x[k]
			}
		}
		return products
	}
	got := zeros(m.x.Rows, width)
	m.run(nil, got)
	for token := range m.x.Rows {
		x, want := make([]float64, width), make([]float64, width)
		hilo.Convert(x, m.x.Row(token))
		for i, id := range m.ids.Row(token) {
			hidden := times(m.experts[id].GateUp, x)
			for k, gate := range hidden[:inner] {
				hidden[k] = gate / (1 + math.Exp(-gate)) * hidden[inner+k]
			}
			for k, output := range times(m.experts[id].Down, hidden) {
				want[k] += float64(m.weights.Row(token)[i]) * output
			}
		}
		for k := range want {
			near(t, "an output", got.Row(token)[k], want[k], 1e-6, 100)
		}
	}
}

func TestExpertsSameBitsOnEveryTier(t *testing.T) {
	random := kt.Random()
	mixed := nn.Expert{
		GateUp: nn.PackQuantized(smallBlocks(random, quant.Q8_0, 5, 32), smallBlocks(random, quant.Q4_1, 5, 32)),
		Down:   floatExpert[float32](random, 32, 5).Down,
	}
	blocks := quantizedExpert(random, 32, 32, quant.Q4_0, quant.Q4_0, quant.Q8_0)
	m := newMixture(t, random, 5, 2, blocks, floatExpert[hilo.BFloat16](random, 32, 9), mixed)
	for _, m.options = range []nn.ExpertsOptions{{}, {Accumulate: true, Activation: nn.WithGELU}, {Activation: nn.WithGELUTanh}} {
		kt.SameOnEveryTier(t, "a mixture", func() []float32 { return m.check(t, "a mixture", nil) })
	}
}

func TestExpertsInAnyCompany(t *testing.T) {
	if testing.Short() {
		t.Skip("it tests how calls are cut, which is the same on every tier")
	}
	random, pools := kt.Random(), []*nn.Pool{nil, newPool(t, 2), newPool(t, 7), newPool(t, 40)}
	kinds := map[string]func() nn.Expert{
		"float32":  func() nn.Expert { return floatExpert[float32](random, 200, 1+random.IntN(300)) },
		"Float16":  func() nn.Expert { return floatExpert[hilo.Float16](random, 801, 100) },
		"BFloat16": func() nn.Expert { return floatExpert[hilo.BFloat16](random, 70, 900) },
		"K":        func() nn.Expert { return quantizedExpert(random, 512, 256, quant.Q4_K, quant.Q4_K, quant.Q6_K) },
		"any blocks": func() nn.Expert {
			format := func() quant.Format { return pick(random, blockFormats...) }
			return quantizedExpert(random, 256, 256, format(), format(), format())
		},
		"blocks and then floats": func() nn.Expert {
			inner := 1 + random.IntN(200)
			gate, up := smallBlocks(random, quant.Q8_0, inner, 96), smallBlocks(random, pick(random, quant.Q8_0, quant.Q5_1), inner, 96)
			return nn.Expert{GateUp: nn.PackQuantized(gate, up), Down: floatExpert[float32](random, 96, inner).Down}
		},
		"floats and then blocks": func() nn.Expert {
			down := nn.PackQuantized(smallBlocks(random, quant.Q5_0, 75, 160))
			return nn.Expert{GateUp: floatExpert[float32](random, 75, 160).GateUp, Down: down}
		},
	}
	for _, name := range slices.Sorted(maps.Keys(kinds)) {
		var experts []nn.Expert
		for range 6 {
			experts = append(experts, kinds[name]())
		}
		for _, tokens := range []int{1, 2, 7, 50, 500} { // The last has several bands for an expert.
			m := newMixture(t, random, tokens, 3, experts...)
			m.options.Accumulate = random.IntN(2) == 0
			m.check(t, fmt.Sprint(tokens, " tokens through ", name), pools...)
		}
	}
}

func TestExpertsScratchIsBounded(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes more tokens than are sorted at one time")
	}
	const tokens, width, inner = 20000, 8, 200
	random := kt.Random()
	m := newMixture(t, random, tokens, 4, floatExpert[float32](random, width, inner), floatExpert[float32](random, width, inner))
	dst := zeros(tokens, width)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	m.run(nil, dst)
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 10<<20 {
		t.Errorf("the call allocated %d bytes, for 64 MB of hidden values", allocated)
	}
	m.check(t, "many tokens", nil, newPool(t, 3))
}

func TestExpertsKeepANaNInItsRow(t *testing.T) {
	random := kt.Random()
	blocks := quantizedExpert(random, 32, 32, quant.Q4_0, quant.Q4_0, quant.Q4_0)
	m := newMixture(t, random, 3, 2, blocks, floatExpert[float32](random, 32, 3))
	logits, clean, got := laidOut(t, normals(random, 3*2), 2, 0), zeros(3, 32), zeros(3, 32)
	nn.Route(nil, m.ids, m.weights, logits, nn.RouteOptions{})
	m.run(nil, clean)
	want := slices.Concat(clean.Row(0), slices.Repeat([]float32{nan}, 32), clean.Row(2))

	element := m.x.Row(1)[5]
	m.x.Row(1)[5] = nan
	m.run(nil, got)
	kt.Equal(t, "with a NaN in a token", got.Data, want)

	m.x.Row(1)[5] = element
	copy(logits.Row(1), []float32{nan, nan})
	nn.Route(nil, m.ids, m.weights, logits, nn.RouteOptions{})
	m.run(nil, got)
	kt.Equal(t, "with NaN in the router", got.Data, want)
}

func TestExpertsOfNothing(t *testing.T) {
	random, x := kt.Random(), oneRow([]float32{1, 2})
	hollow := []nn.Expert{floatExpert[float32](random, 2, 0)}
	for name, m := range map[string]mixture{
		"no choices":       {x: x, ids: newIDs(1, 0), weights: zeros(1, 0)},
		"no hidden values": {x: x, experts: hollow, ids: newIDs(1, 2), weights: x},
	} {
		dst := oneRow([]float32{7, 8})
		m.options.Accumulate = true
		m.run(nil, dst)
		kt.Equal(t, name+", accumulated", dst.Data, []float32{7, 8})
		m.options.Accumulate = false
		m.run(nil, dst)
		kt.Equal(t, name, dst.Data, []float32{0, 0})
	}
	nn.Experts(nil, zeros(0, 2), zeros(0, 2), hollow, newIDs(0, 1), zeros(0, 1), nn.ExpertsOptions{})
	empty := []nn.Expert{{GateUp: new(nn.Packed), Down: new(nn.Packed)}}
	nn.Experts(nil, zeros(1, 0), zeros(1, 0), empty, newIDs(1, 2), x, nn.ExpertsOptions{})
}

func TestExpertsShareAPool(t *testing.T) {
	random, pool := kt.Random(), newPool(t, 3)
	experts := []nn.Expert{quantizedExpert(random, 256, 128, quant.Q4_K, quant.Q4_K, quant.Q8_0), floatExpert[float32](random, 256, 64)}
	var callers sync.WaitGroup
	for tokens := 1; tokens < 30; tokens += 7 {
		m := newMixture(t, random, tokens, 2, experts...)
		want, got := zeros(tokens, 256), zeros(tokens, 256)
		m.run(nil, want)
		callers.Go(func() {
			for range 20 / kt.Stride(10) {
				if m.run(pool, got); !slices.Equal(got.Data, want.Data) {
					t.Errorf("%d tokens have other results beside other calls", tokens)
				}
			}
		})
	}
	callers.Wait()
}

func TestExpertsAllocateNothing(t *testing.T) {
	random, pool, width := kt.Random(), newPool(t, 2), 256/kt.Stride(8)
	blocks := quantizedExpert(random, width, width, quant.Q4_0, quant.Q4_0, quant.Q4_0)
	m := newMixture(t, random, 2, 2, blocks, floatExpert[float32](random, width, 8))
	dst, logits := zeros(2, width), zeros(2, 2)
	kt.NoAllocation(t, func() {
		nn.Route(pool, m.ids, m.weights, logits, nn.RouteOptions{})
		m.run(pool, dst)
	})
}

func TestExpertsMisuse(t *testing.T) {
	random := kt.Random()
	good, dst := floatExpert[float32](random, 2, 3), zeros(2, 2)
	dst.Data[0] = 7
	second := func(gateUp, down *nn.Packed) func(*mixture) {
		return func(m *mixture) { m.experts[1] = nn.Expert{GateUp: gateUp, Down: down} }
	}
	for words, spoil := range map[string]func(m *mixture){
		"dst is 2 x 2 but should be 2 x 3":     func(m *mixture) { m.x = zeros(2, 3) },
		"ids is 1 x 2 but should be 2 x 2":     func(m *mixture) { m.ids = newIDs(1, 2) },
		"weights is 2 x 1 but should be 2 x 2": func(m *mixture) { m.weights = zeros(2, 1) },
		"ids doesn't fit":                      func(m *mixture) { m.ids.Data = nil },
		"row 1 of ids has 2 but there are 2":   func(m *mixture) { m.ids.Row(1)[1] = 2 },
		"row 0 of ids has 4294967295":          func(m *mixture) { m.ids.Row(0)[0] = math.MaxUint32 },
		"overlaps x":                           func(m *mixture) { m.x = dst },
		"overlaps weights":                     func(m *mixture) { m.weights = dst },
		"overlaps ids":                         func(m *mixture) { m.ids.Data, m.ids.Stride = hilo.View[uint32](dst.Data), 2 },
		"Activation 1 is none of":              func(m *mixture) { m.options.Activation = nn.WithReLU },
		"expert 1 has nil weights":             second(good.GateUp, nil),
		"expert 1 has a GateUp of 7 x 2":       second(nn.Pack(zeros(7, 2)), good.Down),
		"expert 1 has a GateUp of 6 x 3":       second(nn.Pack(zeros(6, 3)), good.Down),
		"Down of 2 x 4":                        second(good.GateUp, nn.Pack(zeros(2, 4))),
		"Down of 3 x 3":                        second(good.GateUp, nn.Pack(zeros(3, 3))),
	} {
		m := newMixture(t, random, 2, 2, good, good)
		spoil(m)
		kt.Panics(t, func() { m.run(nil, dst) }, "nn.Experts", words)
	}
	closed := nn.NewPool(2)
	closed.Close()
	kt.Panics(t, func() { newMixture(t, random, 2, 2, good).run(closed, dst) }, "nn.Experts", "closed")
	kt.Equal(t, "dst after the panics", dst.Data, []float32{7, 0, 0, 0})
}

package product

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/activation"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/quant"
)

func randomMatrix(random *rand.Rand, rows, cols int) hilo.Matrix[float32] {
	return hilo.Matrix[float32]{Rows: rows, Cols: cols, Stride: cols, Data: kt.Ordinary[float32](random, rows*cols)}
}

// randomWeights are floats, or else a stack of two block formats.
func randomWeights(random *rand.Rand, out, in int) *Packed {
	if random.IntN(2) == 0 {
		m := randomMatrix(random, out, in)
		return new(PackFloats(nil, Stack{out}, in, func(dst []float32, _, row, k int) { copy(dst, m.Row(row)[k:]) }))
	}
	blocks := func(f quant.Format, rows int) quant.Matrix {
		return quant.Matrix{Format: f, Rows: rows, Cols: in, Data: kt.Blocks(random, f, rows*in)}
	}
	first := random.IntN(out + 1)
	return new(PackQuantized(nil, Stack{first, out}, []quant.Matrix{blocks(quant.Q4_0, first), blocks(quant.Q8_0, out-first)}))
}

func TestProductsOfPickedRowsAsOneJob(t *testing.T) {
	random, pools := kt.Random(), []*pool.Pool{nil, kt.Pool(t, 2), kt.Pool(t, 16)}
	for round := range 12 {
		in := 32 * (1 + random.IntN(30))
		x := randomMatrix(random, 20, in)
		x.Data = kt.Guarded(t, x.Data, true)
		var products []Linear
		var before, want [][]float32
		for range 1 + random.IntN(5) {
			rows, out := random.IntN([]int{3, 9, 80}[random.IntN(3)]), 1+random.IntN(150)
			l := Linear{W: randomWeights(random, out, in)}
			l.Dst, l.Bias = randomMatrix(random, rows, out), kt.Ordinary[float32](random, out)
			l.Accumulate, l.Activation = random.IntN(2) == 0, activation.New(activation.Kind(random.IntN(3)), activation.Parameters{})
			before = append(before, slices.Clone(l.Dst.Data))

			gathered, picks := l, make([]uint32, rows)
			gathered.A = randomMatrix(random, rows, in)
			for i := range picks {
				picks[i] = random.Uint32N(uint32(x.Rows))
				copy(gathered.A.Row(i), x.Row(int(picks[i])))
			}
			gathered.Compute(nil)
			want = append(want, slices.Clone(l.Dst.Data))
			l.A, l.Picks = x, picks
			products = append(products, l)
		}
		for _, p := range pools {
			for i := range products {
				copy(products[i].Dst.Data, before[i])
			}
			ComputeAll(p, products)
			for i := range products {
				kt.Equal(t, fmt.Sprintf("round %d, product %d", round, i), products[i].Dst.Data, want[i])
			}
		}
		if round == 0 {
			kt.NoAllocation(t, func() { ComputeAll(pools[1], products) })
		}
	}
}

func TestDenseProductsOfPickedRows(t *testing.T) {
	random := kt.Random()
	for _, size := range []int{3, 16, 70} {
		x, w := randomMatrix(random, 5, size), randomMatrix(random, size, size)
		all := Dense[float32, float32]{B: Right[float32]{Data: w.Data, Stride: size}}
		all.Dst, all.A = randomMatrix(random, 5, size), x
		all.Compute(nil)
		picked := all
		picked.Dst, picked.Picks = randomMatrix(random, 3, size), []uint32{4, 0, 4}
		kt.Tiers(t, func(t *testing.T) {
			picked.Compute(nil)
			kt.Equal(t, "the picked rows", picked.Dst.Data, slices.Concat(all.Dst.Row(4), all.Dst.Row(0), all.Dst.Row(4)))
		})
	}
}

func TestPlannedTasksCoverTheResultOnce(t *testing.T) {
	random := kt.Random()
	for range 2000 {
		rows, cols, workers := 1+random.IntN(300), 1+random.IntN(3000), 1+random.IntN(70)
		s := share{workers, 1 + random.IntN(4*workers), 0}
		s.brief = s.tasks + random.IntN(50)
		g := grain{rows: 4, cols: 32, tallest: 4 * (1 + random.IntN(16)), wideEnough: 256}
		plan, covered := cut(rows, cols, g, s), 0
		for task := range plan.tasks() {
			a := plan.area(task, rows, cols)
			if a.Rows < 1 || a.Cols < 1 || a.Rows > g.tallest || a.Col%g.cols != 0 {
				t.Fatalf("%d x %d, %+v: task %d is %+v", rows, cols, s, task, a)
			}
			covered += a.Rows * a.Cols
		}
		if covered != rows*cols {
			t.Fatalf("%d x %d, %+v: the tasks cover %d elements", rows, cols, s, covered)
		}
	}
}

package nn_test

import (
	"fmt"
	"testing"

	"github.com/hilo/hilo"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/quant"
)

// How halves are laid out depends on how the CPU likes to read memory. Float32 weights have one layout, and are the reference.
func TestPackedHalvesInEveryLayout(t *testing.T) {
	random, pool := kt.Random(), newPool(t, 3)
	shapes := [][3]int{{1, 70, 5}, {7, 49, 3}, {2, 64, 0}} // rows of x, outputs and inputs
	if !testing.Short() {
		shapes = append(shapes, [][3]int{{1, 130, 4100}, {13, 1100, 40}, {9, 200, 800}, {170, 131, 790}}...)
	}
	for _, s := range shapes {
		x, w := randomMatrix[float32](t, random, s[0], s[2]), randomMatrix[hilo.Float16](t, random, s[1], s[2])
		wide, turned := zeros(w.Rows, w.Cols), nn.Matrix[hilo.Float16]{Rows: w.Cols, Cols: w.Rows}
		for i := range w.Rows {
			hilo.Convert(wide.Row(i), w.Row(i))
		}
		turned.Data = make([]hilo.Float16, w.Rows*w.Cols)
		hilo.Transpose(turned, w)
		want, last := linearOf(nil, x, nn.Pack(wide)), w.Rows-1
		kt.InEveryReading(func() {
			for name, packed := range map[string]*nn.Packed{"PackOn": nn.PackOn(pool, w), "PackTransposed": nn.PackTransposed(pool, turned)} {
				what := fmt.Sprint(name, " ", s)
				kt.Equal(t, what, linearOf(pool, x, packed), want)
				kt.Equal(t, what+", the last row", result(w.Cols, func(dst []float32) { packed.Row(dst, last) }), wide.Row(last))
			}
		})
	}
}

func TestStoredHalvesAndExpertsInEveryLayout(t *testing.T) {
	if testing.Short() {
		t.Skip("adds no assembly to TestPackedHalvesInEveryLayout's")
	}
	random, pool := kt.Random(), newPool(t, 3)
	kt.InEveryReading(func() {
		checkPackFrom(t, pool, inAnyFormat(random, quant.BF16, 333, 700), inAnyFormat(random, quant.BF16, 70, 700))
		m := newMixture(t, random, 9, 2, floatExpert[hilo.BFloat16](random, 130, 100), floatExpert[hilo.Float16](random, 130, 70))
		m.check(t, "a mixture", nil, pool)
	})
}

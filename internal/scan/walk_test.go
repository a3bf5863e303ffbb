package scan

import (
	"fmt"
	"slices"
	"testing"

	"github.com/hilo/hilo"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/scalar"
	"github.com/hilo/hilo/internal/tuning"
)

func TestWalkTakesEachRowOnce(t *testing.T) {
	random := kt.Random()
	kt.InEveryReading(func() {
		for range 500 {
			m := hilo.Matrix[float32]{Rows: []int{400, 1 << 20}[random.IntN(2)], Cols: 128, Stride: 128}
			first := random.IntN(100)
			end := first + random.IntN([]int{6, 300}[random.IntN(2)])
			k := Kernel{MostRows: 4 << random.IntN(5), ShortestTurn: 1024 * random.IntN(2)}
			taken := make([]int, 400)
			for w := Begin(&m, first, end, k); w.Next(); {
				streams := 1
				if w.Distance > 0 {
					streams = tuning.Streams
				}
				if streams > tuning.Reads.Streams || streams*w.Rows > k.MostRows {
					t.Fatalf("%+v doesn't suit %+v and %+v", w, k, tuning.Reads)
				}
				for i := range streams * w.Rows {
					taken[w.First+i%streams*w.Distance+i/streams]++
				}
			}
			want := slices.Concat(make([]int, first), slices.Repeat([]int{1}, end-first), make([]int, 400-end))
			if !slices.Equal(taken, want) {
				t.Fatalf("rows %d to %d were taken %v times", first, end, taken)
			}
		}
	})
}

func TestFarBytesInEveryReading(t *testing.T) {
	random := kt.Random()
	for _, cols := range []int{100, 1500} {
		rows := 2<<20/cols + 3
		m := hilo.Matrix[int8]{Rows: rows, Cols: cols, Stride: cols, Data: kt.Guarded(t, hilo.View[int8](kt.Noise(random, rows*cols)), true)}
		x, want := m.Slice(7, 8, 0, cols), make([]int32, rows)
		for i := range want {
			want[i] = int32(scalar.DotBytes(m.Row(i), x.Data))
		}
		kt.Tiers(t, func(t *testing.T) {
			kt.InEveryReading(func() {
				s := Integers[int8, int8]{By: ByDot, Dst: kt.Guarded(t, make([]int32, rows), true), M: m, X: x}
				s.Take(0, 5)
				s.Take(5, rows)
				if !slices.Equal(s.Dst, want) {
					t.Errorf("rows of %d differ, read as %+v", cols, tuning.Reads)
				}
			})
		})
	}
}

// Each length has another way to prefetch, and the longest leaves a step one row of each stream.
func TestFarFloatsInEveryReading(t *testing.T) {
	random := kt.Random()
	for _, cols := range []int{40, 100, 300, layout.Piece} {
		rows := 2<<20/4/cols + 3
		m := hilo.Matrix[float32]{Rows: rows, Cols: cols, Stride: cols, Data: kt.Guarded(t, make([]float32, rows*cols), true)}
		for i := range m.Data {
			m.Data[i] = random.Float32() - 0.5
		}
		m.Row(rows / 2)[1] = 1e30 // Its cosine is found again in float64, from the row that the result came from.
		kt.Tiers(t, func(t *testing.T) {
			for _, by := range []Measure{ByDot, ByCosine} {
				x, want := m.Row(7), make([]float32, rows)
				for i := range want {
					want[i] = score(by, m.Row(i), x)
				}
				kt.InEveryReading(func() {
					s := Floats[float32, float32]{By: by, Dst: kt.Guarded(t, make([]float32, rows), true), M: m, X: x}
					s.Take(0, 5)
					s.Take(5, rows)
					kt.Equal(t, fmt.Sprint("rows of ", cols, ", read as ", tuning.Reads), s.Dst, want)
				})
			}
		})
	}
}

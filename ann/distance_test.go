package ann_test

import (
	"math"
	"math/bits"
	"slices"
	"testing"

	"github.com/hilo/hilo/ann"
	kt "github.com/hilo/hilo/internal/kerneltest"
)

func TestDistanceKernels(t *testing.T) {
	kt.Run(t,
		kt.Reduction2("ann.Dot", ann.Dot[int8, int8]), kt.Reduction2("ann.Dot", ann.Dot[int8, uint8]),
		kt.Reduction2("ann.Dot", ann.Dot[uint8, int8]), kt.Reduction2("ann.Dot", ann.Dot[uint8, uint8]),
		kt.Reduction2("ann.SquaredDistance", ann.SquaredDistance[int8]), kt.Reduction2("ann.SquaredDistance", ann.SquaredDistance[uint8]),
		kt.Reduction2("ann.Hamming", ann.Hamming), kt.Reduction2("ann.Jaccard", ann.Jaccard),
	)
}

func extremes[B ann.Byte]() (values []B) {
	for _, pattern := range []uint8{0, 1, 0x7f, 0x80, 0x81, 0xff} {
		values = append(values, B(pattern))
	}
	return values
}

// A pair saturates 16 bits, 32,768 all but fill 32, and the longest wraps them.
func testExtremes[A, B ann.Byte](t *testing.T) {
	lengths := []int{1, 2, 64, 32768, 140001}
	if testing.Short() {
		lengths = []int{2, 64, 300}
	}
	for _, n := range lengths {
		for _, a := range extremes[A]() {
			for _, b := range extremes[B]() {
				x, y, d := slices.Repeat([]A{a}, n), slices.Repeat([]B{b}, n), int64(a)-int64(A(b))
				same := slices.Repeat([]A{A(b)}, n)
				want := []int64{int64(n) * int64(a) * int64(b), int64(n) * d * d}
				if got := []int64{ann.Dot(x, y), ann.SquaredDistance(x, same)}; !slices.Equal(got, want) {
					t.Fatalf("%d times %d and %d give %d, want %d", n, a, b, got, want)
				}
				if n > 32768 {
					continue
				}
				got := make([]int32, 2)
				ann.RowDot(nil, got[:1], oneRow(x), y)
				if ann.RowSquaredDistance(nil, got[1:], oneRow(x), same); int64(got[0]) != want[0] || int64(got[1]) != want[1] {
					t.Fatalf("a row of %d times %d and %d gives %d, want %d", n, a, b, got, want)
				}
			}
		}
	}
}

func TestExtremeBytes(t *testing.T) {
	kt.Tiers(t, func(t *testing.T) {
		testExtremes[int8, int8](t)
		testExtremes[int8, uint8](t)
		testExtremes[uint8, int8](t)
		testExtremes[uint8, uint8](t)
	})
}

func TestBitCounts(t *testing.T) {
	kt.Tiers(t, func(t *testing.T) {
		for _, n := range []int{0, 1, 33, 1100, 70001 / kt.Stride(4)} {
			ones, none, low := slices.Repeat([]uint64{math.MaxUint64}, n), make([]uint64, n), slices.Repeat([]uint64{0xffff}, n)
			if got := []int{ann.Hamming(ones, none), ann.Hamming(ones, ones), ann.Hamming(low, ones)}; !slices.Equal(got, []int{64 * n, 0, 48 * n}) {
				t.Errorf("Hamming of %d words is %d", n, got)
			}
			some := float32(min(n, 1))
			kt.Equal(t, "Jaccard", []float32{ann.Jaccard(none, none), ann.Jaccard(ones, ones), ann.Jaccard(ones, none), ann.Jaccard(low, ones)}, []float32{0, 0, some, 0.75 * some})
		}
		for i := range uint64(256) {
			if word := i * 0x0100000001000101; ann.Hamming([]uint64{word}, []uint64{0}) != bits.OnesCount64(word) {
				t.Errorf("%#x is miscounted", word)
			}
		}
	})
}

package ann_test

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"testing"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/ann"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/nn"
)

type integer interface{ ann.Byte | uint64 }

func rowShapes() [][2]int {
	shapes := [][2]int{{0, 5}, {5, 0}, {6001 / kt.Stride(5), 12}, {410 / kt.Stride(20), 768}, {2, 8300}}
	for cols := 1; cols < 140; cols += 1 + min(cols/10, 1)*(kt.Stride(9)-1) {
		shapes = append(shapes, [2]int{1 + cols%11, cols})
	}
	return shapes
}

func checkInts(t *testing.T, what string, want []int32, f func(dst []int32)) {
	t.Helper()
	dst := kt.Guarded(t, slices.Repeat([]int32{-7}, len(want)), true)
	if f(dst); !slices.Equal(dst, want) {
		t.Fatalf("%s on %v: got %.12v, want %.12v", what, hilo.ActiveTier(), fmt.Sprint(dst), fmt.Sprint(want))
	}
}

// rowForms holds a row form and its At form to a sum of terms.
func rowForms[A, B integer](
	term func(A, B) int,
	all func(*nn.Pool, []int32, ann.Matrix[A], []B),
	at func([]int32, ann.Matrix[A], []uint32, []B),
	atOn func(*nn.Pool, []int32, ann.Matrix[A], []uint32, []B),
) func(*testing.T) {
	return func(t *testing.T) {
		random, pools := kt.Random(), pools(t)
		for _, shape := range rowShapes() {
			m := randomMatrix(t, random, shape[0], shape[1], func() A { return A(random.Uint64()) })
			x := randomMatrix(t, random, 1, shape[1], func() B { return B(random.Uint64()) }).Data
			want := make([]int32, m.Rows)
			for i := range want {
				for j, v := range m.Row(i) {
					want[i] += int32(term(v, x[j]))
				}
			}
			var picks []uint32
			var wantAt []int32
			for range min(m.Rows, 1) * random.IntN(50) {
				picks = append(picks, random.Uint32N(uint32(m.Rows)))
				wantAt = append(wantAt, want[picks[len(picks)-1]])
			}
			picks = kt.Guarded(t, picks, true)
			kt.OnEveryTier(func() {
				for _, p := range pools {
					checkInts(t, fmt.Sprint("every row of ", shape), want, func(dst []int32) { all(p, dst, m, x) })
					checkInts(t, fmt.Sprint("some rows of ", shape), wantAt, func(dst []int32) { atOn(p, dst, m, picks, x) })
				}
				checkInts(t, fmt.Sprint("some rows of ", shape), wantAt, func(dst []int32) { at(dst, m, picks, x) })
			})
		}
	}
}

func dotForms[A, B ann.Byte]() func(*testing.T) {
	return rowForms(func(a A, b B) int { return int(a) * int(b) }, ann.RowDot[A, B], ann.DotAt[A, B], ann.DotAtOn[A, B])
}

func distanceForms[B ann.Byte]() func(*testing.T) {
	square := func(a, b B) int { return (int(a) - int(b)) * (int(a) - int(b)) }
	return rowForms(square, ann.RowSquaredDistance[B], ann.SquaredDistanceAt[B], ann.SquaredDistanceAtOn[B])
}

func TestRowForms(t *testing.T) {
	t.Run("Dot[int8,int8]", dotForms[int8, int8]())
	t.Run("Dot[int8,uint8]", dotForms[int8, uint8]())
	t.Run("Dot[uint8,int8]", dotForms[uint8, int8]())
	t.Run("Dot[uint8,uint8]", dotForms[uint8, uint8]())
	t.Run("SquaredDistance[int8]", distanceForms[int8]())
	t.Run("SquaredDistance[uint8]", distanceForms[uint8]())
	t.Run("Hamming", rowForms(func(a, b uint64) int { return bits.OnesCount64(a ^ b) }, ann.RowHamming, ann.HammingAt, ann.HammingAtOn))
}

func TestRowBitPlaneDot(t *testing.T) {
	random, pools := kt.Random(), pools(t)
	for n, shape := range append(rowShapes(), [2]int{5, 1000}) {
		next := []func() uint64{random.Uint64, func() uint64 { return math.MaxUint64 }}[n%4/3]
		m, planes := randomMatrix(t, random, shape[0], shape[1], next), randomMatrix(t, random, 8-n%9, shape[1], next)
		want := make([]int32, m.Rows)
		for i := range want {
			for j := range planes.Rows {
				for k, word := range m.Row(i) {
					want[i] += int32(bits.OnesCount64(word&planes.Row(j)[k])) << j
				}
			}
		}
		kt.OnEveryTier(func() {
			for _, p := range pools {
				checkInts(t, fmt.Sprint(planes.Rows, " planes on ", shape), want, func(dst []int32) { ann.RowBitPlaneDot(p, dst, m, planes) })
			}
		})
	}
}

func TestRowLookupSum(t *testing.T) {
	random, pools := kt.Random(), pools(t)
	for n, shape := range [][2]int{{0, 3}, {3, 0}, {1, 1}, {7, 9}, {8, 8}, {21, 96}, {5000 / kt.Stride(20), 19}, {9, 600}, {17, 35}} {
		entries := []int{256, 16, 300, 255}[n%4]
		codes := randomMatrix(t, random, shape[0], shape[1], func() uint8 { return 255 }) // also between the rows
		table := randomMatrix(t, random, shape[1], entries, func() float32 { return float32(random.NormFloat64()) })
		want := make([]float32, codes.Rows)
		for i := range want {
			for j := range codes.Cols {
				codes.Row(i)[j] = uint8(random.IntN(min(entries, 256)))
				want[i] += table.Row(j)[codes.Row(i)[j]]
			}
		}
		kt.OnEveryTier(func() {
			dst := kt.Guarded(t, slices.Repeat([]float32{nan}, codes.Rows), true)
			for _, p := range pools {
				ann.RowLookupSum(p, dst, codes, table)
				kt.Equal(t, fmt.Sprint(shape), dst, want)
			}
			if entries < 256 && len(codes.Data) > 0 && codes.Cols > 0 {
				i, j := random.IntN(codes.Rows), random.IntN(codes.Cols)
				old := codes.Row(i)[j]
				codes.Row(i)[j] = uint8(entries)
				kt.Panics(t, func() { ann.RowLookupSum(nil, dst, codes, table) }, "ann.RowLookupSum", fmt.Sprintf("row %d, column %d is %d", i, j, entries))
				kt.Equal(t, "after the panic", dst, want)
				codes.Row(i)[j] = old
			}
		})
	}
}

func TestTopK(t *testing.T) {
	random := kt.Random()
	for kind, n := range []int{0, 1, 9, 300, 300, 301, 302, 20001 / kt.Stride(10), 5000} {
		scores := kt.Guarded(t, kt.Mixed[int32](random, kind, n), true)
		for direction, choose := range map[int]func([]int, []int32) int{1: ann.BottomK, -1: ann.TopK} {
			want := random.Perm(n)
			slices.SortFunc(want, func(i, j int) int { return cmp.Or(direction*cmp.Compare(scores[i], scores[j]), i-j) })
			kt.OnEveryTier(func() {
				for _, k := range []int{0, 1, 10, min(n, 400) + 1} {
					got := make([]int, k)
					if got = got[:choose(got, scores)]; !slices.Equal(got, want[:min(k, n)]) {
						t.Fatalf("%d of %d in direction %d are %v", k, n, direction, got)
					}
				}
			})
		}
	}
}

func TestRowMisuse(t *testing.T) {
	dst, m, words := []int32{7, 7}, zeros[int8](2, 3), zeros[uint64](2, 3)
	closed := nn.NewPool(1)
	closed.Close()
	for words, call := range map[string]func(){
		"ann.RowDot: len(dst) is 1":                     func() { ann.RowDot(nil, dst[:1], m, m.Row(0)) },
		"ann.RowDot: len(x) is 2":                       func() { ann.RowDot(nil, dst, m, m.Data[:2]) },
		"ann.RowDot: the Pool is closed":                func() { ann.RowDot(closed, dst, m, m.Row(0)) },
		"ann.RowDot: dst (1 x 2) overlaps x":            func() { ann.RowDot(nil, dst, m, hilo.View[uint8](dst)[:3]) },
		"ann.RowSquaredDistance: rows have 32769":       func() { ann.RowSquaredDistance(nil, dst, zeros[uint8](2, 32769), make([]uint8, 32769)) },
		"ann.DotAt: rows have 32769":                    func() { ann.DotAt(dst, zeros[uint8](1, 32769), []uint32{0, 0}, make([]int8, 32769)) },
		"ann.RowHamming: m doesn't fit":                 func() { ann.RowHamming(nil, dst, ann.Matrix[uint64]{Rows: 2, Cols: 3}, words.Row(0)) },
		"ann.HammingAt: rows[1] is 2":                   func() { ann.HammingAt(dst, words, []uint32{0, 2}, words.Row(0)) },
		"ann.SquaredDistanceAt: len(dst) is 2":          func() { ann.SquaredDistanceAt(dst, m, []uint32{0}, m.Row(0)) },
		"ann.RowBitPlaneDot: there are 9 planes":        func() { ann.RowBitPlaneDot(nil, dst, words, zeros[uint64](9, 3)) },
		"ann.RowBitPlaneDot: planes is 4 x 2":           func() { ann.RowBitPlaneDot(nil, dst, words, zeros[uint64](4, 2)) },
		"ann.RowBitPlaneDot: rows have 131587 elements": func() { ann.RowBitPlaneDot(nil, dst, zeros[uint64](2, 131587), zeros[uint64](8, 131587)) },
		"ann.RowLookupSum: table is 2 x 16":             func() { ann.RowLookupSum(nil, hilo.View[float32](dst), zeros[uint8](2, 3), zeros[float32](2, 16)) },
		"but table's rows have 0 entries":               func() { ann.RowLookupSum(nil, hilo.View[float32](dst), zeros[uint8](2, 3), zeros[float32](3, 0)) },
	} {
		kt.Panics(t, call, words)
	}
	if dst[0] != 7 || dst[1] != 7 {
		t.Error("a call that panicked wrote to dst")
	}
}

func TestNoAllocation(t *testing.T) {
	m, words, codes, points := zeros[int8](400, 700), zeros[uint64](400, 90), zeros[uint8](400, 40), zeros[float32](400, 40)
	dst, floats, pools := make([]int32, 400), make([]float32, 400), pools(t)
	kt.NoAllocation(t, func() {
		for _, p := range pools {
			ann.RowDot(p, dst, m, m.Row(0))
			ann.RowBitPlaneDot(p, dst, words, words.Slice(0, 2, 0, 90))
			ann.RowLookupSum(p, floats, codes, points.Slice(0, 40, 0, 40))
			ann.Nearest(p, dst, floats, points, points.Slice(0, 5, 0, 40))
		}
		var x [128]float32
		var signs [2]uint64
		var scores [2]int32
		var indices [1]int
		ann.Hadamard(x[:], x[:])
		ann.SignBits(signs[:], x[:100])
		ann.HammingAt(scores[:], oneRow(signs[:]), []uint32{0, 0}, signs[:])
		ann.TopK(indices[:], scores[:])
	})
}

package hilo_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/format"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/tier"
	"github.com/hilo/hilo/nn"
)

var nan, inf, negativeZero = math.NaN(), math.Inf(1), math.Copysign(0, -1)

func values[T hilo.Format](x ...float64) (result []T) {
	for _, v := range x {
		result = append(result, format.Round[T](v))
	}
	return result
}

// rule is the functions of one NaN rule and direction, and its definition on float64.
type rule[T hilo.Float] struct {
	name     string
	pick     func(a, b float64) float64
	empty    float64
	pair     func(dst, a, b []T)
	scalar   func(dst, a []T, s float64)
	triple   func(dst, a, b, c []T)
	reduce   func([]T) T
	arg      func([]T) int
	row, col func([]T, hilo.Matrix[T])
}

func ignoringNaN(pick func(a, b float64) float64) func(a, b float64) float64 {
	return func(a, b float64) float64 {
		if a != a {
			return b
		} else if b != b {
			return a
		}
		return pick(a, b)
	}
}

func rules[T hilo.Float]() []rule[T] {
	high, low := func(a, b float64) float64 { return max(a, b) }, func(a, b float64) float64 { return min(a, b) }
	return []rule[T]{
		{"FMax", ignoringNaN(high), -inf, hilo.FMax[T], hilo.FMaxScalar[T], hilo.FMax3[T], hilo.ReduceFMax[T], hilo.ArgFMax[T], hilo.RowFMax[T], hilo.ColFMax[T]},
		{"FMin", ignoringNaN(low), inf, hilo.FMin[T], hilo.FMinScalar[T], hilo.FMin3[T], hilo.ReduceFMin[T], hilo.ArgFMin[T], hilo.RowFMin[T], hilo.ColFMin[T]},
		{"Max", high, -inf, hilo.Max[T], hilo.MaxScalar[T], hilo.Max3[T], hilo.ReduceMax[T], hilo.ArgMax[T], hilo.RowMax[T], hilo.ColMax[T]},
		{"Min", low, inf, hilo.Min[T], hilo.MinScalar[T], hilo.Min3[T], hilo.ReduceMin[T], hilo.ArgMin[T], hilo.RowMin[T], hilo.ColMin[T]},
	}
}

func (r rule[T]) want(x ...T) T {
	best := r.empty
	for i, v := range x {
		if i == 0 {
			best = format.Float64(v)
		}
		best = r.pick(best, format.Float64(v))
	}
	return format.Round[T](best)
}

func (r rule[T]) wantArg(x []T) int {
	best := r.want(x...)
	if r.name[0] == 'F' && math.IsNaN(format.Float64(best)) {
		return -1
	}
	return slices.IndexFunc(x, func(v T) bool { return format.SameValue(v, best) })
}

func eachFloat(t *testing.T, tests ...func(*testing.T)) {
	for i, name := range []string{"float32", "float64", "Float16", "BFloat16"} {
		t.Run(name, func(t *testing.T) { kt.Tiers(t, tests[i]) })
	}
}

func TestRules(t *testing.T) {
	eachFloat(t, testRules[float32], testRules[float64], testRules[hilo.Float16], testRules[hilo.BFloat16])
}

// The extreme comes twice, around the places where the search changes its step.
func TestArgFindsTheFirst(t *testing.T) {
	kt.Tiers(t, func(t *testing.T) {
		testArgFindsTheFirst[float32](t)
		testArgFindsTheFirst[float64](t)
	})
}

func testArgFindsTheFirst[T float32 | float64](t *testing.T) {
	random := kt.Random()
	for _, n := range []int{512, 513, 1100, 16384 + 100, 40000} {
		x := kt.Guarded(t, kt.Ordinary[T](random, n), true)
		for range 40 / kt.Stride(10) {
			first := n - 1 - random.IntN([]int{20, 512, n}[random.IntN(3)])
			second, gap := first+random.IntN(n-first), random.IntN(n)
			for _, r := range rules[T]()[:2] {
				old := []T{x[first], x[second], x[gap]}
				x[gap] = []T{0, T(nan)}[random.IntN(2)]
				x[first] = map[string]T{"FMax": 99, "FMin": -99}[r.name]
				if x[second] = x[first]; r.arg(x) != first {
					t.Fatalf("Arg%s of %d is %d, want %d", r.name, n, r.arg(x), first)
				}
				x[first], x[second], x[gap] = old[0], old[1], old[2]
			}
		}
	}
}

func testRules[T hilo.Float](t *testing.T) {
	random := kt.Random()
	for _, r := range rules[T]() {
		for kind, n := range []int{0, 1, 2, 3, 7, 17, 19, 33, 64, 70, 129, 300, 5, 2049, 4500} {
			a, b, c := kt.Mixed[T](random, kind, n), kt.Mixed[T](random, kind, n), kt.Mixed[T](random, kind, n)
			got, want := make([]T, n), make([]T, n)
			compare := func(what string, element func(i int) T) {
				for i := range want {
					want[i] = element(i)
				}
				kt.Equal(t, r.name+what, got, want)
			}
			r.pair(got, a, b)
			compare("", func(i int) T { return r.want(a[i], b[i]) })
			r.triple(got, a, b, c)
			compare("3", func(i int) T { return r.want(a[i], b[i], c[i]) })
			s := []float64{2, 0, negativeZero, nan, -1e30}[kind%5]
			r.scalar(got, a, s)
			compare("Scalar", func(i int) T { return r.want(a[i], format.Round[T](s)) })
			kt.Equal(t, "Reduce"+r.name, []T{r.reduce(a)}, []T{r.want(a...)})
			if got, want := r.arg(a), r.wantArg(a); got != want {
				t.Errorf("Arg%s of %d elements is %d, want %d", r.name, n, got, want)
			}
		}
	}
}

func TestOneValueDecides(t *testing.T) {
	eachFloat(t, testOneValue[float32], testOneValue[float64], testOneValue[hilo.Float16], testOneValue[hilo.BFloat16])
}

// testOneValue hides one value among copies of another: in the body, in the tail and in a later piece.
func testOneValue[T hilo.Float](t *testing.T) {
	signalling := format.FromBits[T](format.Bits(format.Round[T](inf)) + 1)
	specials := append(values[T](1, nan, 0, negativeZero, -inf, inf), signalling)
	positions := map[int][]int{17: {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16}, 300: {0, 40, 255, 299}}
	if !testing.Short() {
		positions[layout.Piece+9] = []int{0, 2048, layout.Piece - 1, layout.Piece, layout.Piece + 8}
	}
	for _, r := range rules[T]() {
		for _, many := range specials {
			for n, indices := range positions {
				x := slices.Repeat([]T{many}, n)
				for _, one := range specials {
					for _, i := range indices {
						x[i] = one
						essence := []T{x[0], x[min(i+1, 1)], one, many}
						wantArg := r.wantArg(essence)
						if wantArg == 2 {
							wantArg = i
						}
						if got, arg := r.reduce(x), r.arg(x); !format.SameValue(got, r.want(essence...)) || arg != wantArg {
							t.Fatalf("%s of %d times %#x, with %#x at %d, is %#x at %d", r.name, n, format.Bits(many), format.Bits(one), i, format.Bits(got), arg)
						}
						x[i] = many
					}
				}
			}
		}
	}
}

func TestRowsAndColumns(t *testing.T) {
	eachFloat(t, testRows[float32], testRows[float64], testRows[hilo.Float16], testRows[hilo.BFloat16])
}

func testRows[T hilo.Float](t *testing.T) {
	shapes := [][2]int{{0, 5}, {5, 0}, {1, 1}, {35, 3}, {33, 32}, {17, 64}, {9, 128}, {8, 45}, {3, 200}, {2, 1030}}
	if !testing.Short() {
		shapes = append(shapes, [2]int{600, 32}, [2]int{1100, 2}, [2]int{19, 2100})
		for n := 1; n < 140; n++ {
			shapes = append(shapes, [2]int{1 + n%37, n})
		}
	}
	random := kt.Random()
	for k, shape := range shapes {
		m := hilo.Matrix[T]{Rows: shape[0], Cols: shape[1], Stride: k % 2 * (shape[1] + k%7)}
		stride := max(m.Stride, m.Cols)
		for i := range m.Rows { // Each row is of another kind, so a group of rows has sure and doubtful ones.
			m.Data = append(m.Data, kt.Mixed[T](random, k+i*(k%3), stride)...)
		}
		m.Data = kt.Guarded(t, m.Data[:max((m.Rows-1)*stride+m.Cols, 0)*min(m.Rows, 1)], k%4 < 2)
		for _, r := range rules[T]() {
			rows, cols := make([]T, m.Rows), make([]T, m.Cols)
			gotRows, gotCols := kt.Guarded(t, rows, true), kt.Guarded(t, cols, true)
			for i := range rows {
				rows[i] = r.want(m.Row(i)...)
			}
			column := make([]T, m.Rows)
			for j := range cols {
				for i := range column {
					column[i] = m.Data[i*stride+j]
				}
				cols[j] = r.want(column...)
			}
			r.row(gotRows, m)
			r.col(gotCols, m)
			kt.Equal(t, fmt.Sprint("Row", r.name, shape), gotRows, rows)
			kt.Equal(t, fmt.Sprint("Col", r.name, shape), gotCols, cols)
		}
	}
}

func TestClampAndAbsMax(t *testing.T) {
	eachFloat(t, testClamp[float32], testClamp[float64], testClamp[hilo.Float16], testClamp[hilo.BFloat16])
}

func testClamp[T hilo.Float](t *testing.T) {
	x := values[T](-inf, -3, negativeZero, 0.5, 7, inf, nan)
	got := make([]T, len(x))
	hilo.Clamp(got, x, 0, 2)
	kt.Equal(t, "Clamp", got, values[T](0, 0, 0, 0.5, 2, 2, nan))
	hilo.Clamp(got, x, 2, 1)
	kt.Equal(t, "Clamp with crossed bounds", got, values[T](1, 1, 1, 1, 1, 1, nan))
	kt.Equal(t, "ReduceAbsMax",
		[]T{hilo.ReduceAbsMax(x[:0]), hilo.ReduceAbsMax(x[2:3]), hilo.ReduceAbsMax(x[1:4]), hilo.ReduceAbsMax(x[:4]), hilo.ReduceAbsMax(x)},
		values[T](0, 0, 3, inf, nan))
}

func TestArgIndexPast32Bits(t *testing.T) {
	const length = 1<<31 + 6
	if math.MaxInt < length || testing.Short() || !tier.Vectorized() {
		t.Skip("needs a 64-bit int, a vector tier and some seconds")
	}
	x := make([]hilo.Float16, min(length, math.MaxInt)) // Pages that are only read take no memory.
	x[len(x)-1] = 0x3c00
	if got := hilo.ArgFMax(x); int64(got) != 2147483653 {
		t.Errorf("ArgFMax is %d", got)
	}
}

type celsius float32

func TestDefinedFloatTypes(t *testing.T) {
	kt.Tiers(t, func(t *testing.T) {
		x, h := []celsius{3, -40, 9}, make([]hilo.Float16, 3)
		hilo.MinScalar(x, x, 4)
		hilo.Convert(h, x)
		kt.Equal(t, "converted", h, values[hilo.Float16](3, -40, 4))
	})
}

func testIndicesWhileFlushing[T hilo.Float](t *testing.T, subnormals ...float64) {
	for _, copies := range []int{1, 7, 1500} {
		for _, x := range [][]T{slices.Repeat(values[T](subnormals[:3]...), copies), slices.Repeat(values[T](subnormals[3:]...), copies)} {
			kt.FlushingToZero(t, func() {
				for _, r := range rules[T]() {
					if i := r.arg(x); i < 0 || i >= len(x) {
						t.Errorf("Arg%s of %d subnormals is %d", r.name, len(x), i)
					}
				}
			})
		}
	}
}

func TestIndicesStayInRangeUnderFlushToZero(t *testing.T) {
	kt.Tiers(t, func(t *testing.T) {
		testIndicesWhileFlushing[float32](t, 1e-45, 1e-44, 4e-45, -1e-45, -1e-44, -4e-45)
		testIndicesWhileFlushing[float64](t, 1e-320, 1e-319, 4e-320, -1e-320, -1e-319, -4e-320)
		testIndicesWhileFlushing[hilo.BFloat16](t, 1e-39, 4e-39, 2e-39, -1e-39, -4e-39, -2e-39)
		for _, v := range []float32{1e-44, -1e-44} {
			x, indices := slices.Repeat([]float32{v}, 50000), make([]int, 5)
			kt.FlushingToZero(t, func() {
				if top, bottom := nn.TopK(indices, x), nn.BottomK(indices, x); top != 5 || bottom != 5 {
					t.Errorf("TopK found %d of 5, and BottomK %d", top, bottom)
				}
			})
		}
	})
}

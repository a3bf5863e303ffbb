package vec_test

import (
	"fmt"
	"math"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/half"
	"github.com/hilo/hilo/vec"
)

// warpRowMax is this CUDA kernel, run by one warp on a row of 32*9 values:
//
//	const float *x = row + 9*threadIdx.x;
//	float m = fmax3(fmax3(x[0], x[1], x[2]), fmax3(x[3], x[4], x[5]), fmax3(x[6], x[7], x[8]));
//	for (int mask = 16; mask > 0; mask /= 2)
//		m = fmaxf(m, __shfl_xor_sync(~0u, m, mask));
func warpRowMax(row []float32) float32 {
	var m [vec.WarpSize]float32
	for lane := range m {
		x := row[9*lane:]
		m[lane] = vec.LoadFloat32x3(x).FMax3(vec.LoadFloat32x3(x[3:]), vec.LoadFloat32x3(x[6:])).ReduceFMax()
	}
	for mask := 16; mask > 0; mask /= 2 {
		other := vec.ShuffleXor(m, mask, vec.WarpSize)
		hilo.FMax(m[:], m[:], other[:])
	}
	return m[0]
}

// A warp's row maximum, ported from CUDA: a tree of three-way maxima in each
// lane, then an xor butterfly. It has the bits of hilo.RowFMax.
func Example_warpRowMaximum() {
	m := hilo.Matrix[float32]{Rows: 3, Cols: 9 * vec.WarpSize, Data: make([]float32, 3*9*vec.WarpSize)}
	for i := range m.Data {
		m.Data[i] = -float32(i % 100) // so the largest is -0
	}
	m.Row(1)[17], m.Row(1)[250] = float32(math.NaN()), 2.5
	m.Row(2)[131] = 0

	want := make([]float32, m.Rows)
	hilo.RowFMax(want, m)
	for i := range m.Rows {
		got := warpRowMax(m.Row(i))
		fmt.Println(got, math.Float32bits(got) == math.Float32bits(want[i]))
	}
	// Output:
	// -0 true
	// 2.5 true
	// 0 true
}

func ExampleFloat32x8() {
	a := vec.LoadFloat32x8([]float32{1, 2, 3, float32(math.NaN()), 5, 6, 7, 8})
	b := a.FMax(vec.BroadcastFloat32x8(2.5))
	fmt.Println(b.Array(), b.Lo().W, b.Lo().Add(b.Hi()))
	fmt.Println(a.ReduceFMax(), a.ReduceMax())
	// Output:
	// [2.5 2.5 3 2.5 5 6 7 8] 2.5 {7.5 8.5 10 10.5}
	// 8 NaN
}

func ExampleFloat16x2() {
	a, b := vec.Float16x2From(vec.Float32x2{X: 1, Y: 4}), vec.Float16x2From(vec.Float32x2{X: 2, Y: 3})
	fmt.Println(a.Mul(b), a.ComplexFMA(b, vec.Float16x2{}), a.Swap())
	fmt.Printf("%v %#08x %v\n", a.Lt(b), a.LtMask(b), a.LtBoth(b))
	// Output:
	// {2 12} {-10 11} {4 1}
	// {1 0} 0x0000ffff false
}

func ExampleAtomicAddBFloat16x2() {
	sum := vec.BroadcastBFloat16x2(half.FromFloat32[half.BFloat16](1))
	old := vec.AtomicAddBFloat16x2(&sum, vec.BFloat16x2From(vec.Float32x2{X: 2, Y: -0.5}))
	fmt.Println(old, sum)
	// Output: {1 1} {3 0.5}
}

func ExampleShuffleDown() {
	lanes := [vec.WarpSize]int{0, 1, 2, 3, 4, 5, 6, 7}
	moved := vec.ShuffleDown(lanes, 1, 4)
	fmt.Println(moved[:8])
	// Output: [1 2 3 3 5 6 7 7]
}

package hilo_test

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/hilo/hilo"
)

func ExampleFMax() {
	a, b := []float32{1, float32(math.NaN())}, []float32{2, 3}
	dst := make([]float32, 2)
	hilo.FMax(dst, a, b)
	fmt.Println(dst)
	hilo.Max(dst, a, b)
	fmt.Println(dst)
	// Output:
	// [2 3]
	// [2 NaN]
}

func ExampleReduceFMax() {
	x := []float64{3, math.NaN(), 9, math.NaN()}
	fmt.Println(hilo.ReduceFMax(x), hilo.ArgFMax(x))
	fmt.Println(hilo.ReduceMax(x), hilo.ArgMax(x))
	// Output:
	// 9 2
	// NaN 1
}

func ExampleRowFMax() {
	scores := hilo.Matrix[float32]{Rows: 2, Cols: 3, Data: []float32{1, 5, 2, -4, -3, -9}}
	best := make([]float32, scores.Rows)
	hilo.RowFMax(best, scores)
	fmt.Println(best)
	// Output: [5 -3]
}

func ExampleConvert() {
	weights := []float32{0.3, -17, 500}
	fp8 := make([]hilo.E4M3, len(weights))
	hilo.Convert(fp8, weights)
	fmt.Println(fp8)
	hilo.ConvertSat(fp8, weights)
	fmt.Println(fp8)
	// Output:
	// [0.3125 -16 NaN]
	// [0.3125 -16 448]
}

func ExampleToInt() {
	x := make([]hilo.Float16, 3)
	hilo.Convert(x, []float32{2.5, -0.5, 300})
	dst := make([]int8, len(x))
	hilo.ToInt(dst, x, hilo.ToNegativeInf)
	fmt.Println(dst)
	// Output: [2 -1 127]
}

func ExampleDecode() {
	raw := []byte{0x80, 0x3f, 0x20, 0xc0} // as in a safetensors file
	dst := make([]float32, 2)
	hilo.Decode[hilo.BFloat16](dst, raw, binary.LittleEndian)
	fmt.Println(dst)
	// Output: [1 -2.5]
}

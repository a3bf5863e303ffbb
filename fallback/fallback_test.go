package fallback_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/hilo/hilo/fallback"
	kt "github.com/hilo/hilo/internal/kerneltest"
)

// The other packages' tests run these kernels as the scalar tier. What is left is calling them directly.

func Example() {
	data := []float32{1, 5, 2, -4, float32(math.NaN()), -9}
	rows, cols := make([]float32, 2), make([]float32, 3)
	fallback.RowFMax(rows, data, 3, 0)
	fallback.ColMin(cols, data, 2, 0)
	fmt.Println(rows, cols, fallback.ArgFMax(data), fallback.ArgMax(data), fallback.ArgFMin(data[4:5]), fallback.ArgMin(data[:0]))
	// Output: [5 -4] [-4 NaN -9] 1 4 -1 -1
}

func TestColumnsOfFewRows(t *testing.T) {
	dst := make([]float32, 2)
	fallback.ColFMax(dst, nil, 0, 0)
	kt.Equal(t, "no rows", dst, []float32{float32(math.Inf(-1)), float32(math.Inf(-1))})
	fallback.ColFMax(dst, []float32{3, 4}, 1, 100)
	kt.Equal(t, "one row", dst, []float32{3, 4})
}

func TestMisuse(t *testing.T) {
	x, other := []float32{1, 2, 3, 4}, make([]float32, 4)
	for function, call := range map[string]func(){
		"FMax3":        func() { fallback.FMax3(x, other, other, other[:3]) },
		"MinScalar":    func() { fallback.MinScalar(x[:3], x[1:], 0) },
		"RowMax":       func() { fallback.RowMax(x, other, 2, 0) },
		"ColFMin":      func() { fallback.ColFMin(x[:2], x, 2, 0) },
		"Convert":      func() { fallback.Convert(x, []float64{1}) },
		"ConvertRound": func() { fallback.ConvertRound(x, other, 7) },
		"Div":          func() { fallback.Div(x, other, nil) },
		"Compare":      func() { fallback.Compare(nil, x[:0], nil, 12) },
		"Exp":          func() { fallback.Exp(x, other[:1]) },
		"Dot":          func() { fallback.Dot(x, other[:1]) },
		"SwiGLU":       func() { fallback.SwiGLU(x, other, other[:1]) },
	} {
		kt.Panics(t, call, "fallback."+function+":")
	}
	kt.Equal(t, "after the panics", x, []float32{1, 2, 3, 4})
}

package ann_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/hilo/hilo/ann"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/nn"
)

var nan, inf = float32(math.NaN()), float32(math.Inf(1))

func oneRow[T any](x []T) ann.Matrix[T] { return ann.Matrix[T]{Rows: 1, Cols: len(x), Data: x} }

func zeros[T any](rows, cols int) ann.Matrix[T] {
	return ann.Matrix[T]{Rows: rows, Cols: cols, Data: make([]T, rows*cols)}
}

// randomMatrix may have gaps between its rows, and has a guard page right after the last or before the first.
func randomMatrix[T any](t *testing.T, random *rand.Rand, rows, cols int, next func() T) ann.Matrix[T] {
	m := ann.Matrix[T]{Rows: rows, Cols: cols, Stride: cols + random.IntN(2)*random.IntN(9)}
	for range (rows-1)*m.Stride + cols {
		m.Data = append(m.Data, next())
	}
	m.Data = kt.Guarded(t, m.Data, random.IntN(3) > 0)
	return m
}

func pools(t *testing.T) []*nn.Pool {
	pool := (*nn.Pool)(kt.Pool(t, 3))
	return []*nn.Pool{nil, pool}
}

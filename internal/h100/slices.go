package h100

import (
	"os"
	"sync"
	"testing"

	"github.com/hilo/hilo/half"
)

// EmulatorMisrounds reports whether vector results of type T can't be trusted in this run: see .ci/avx512-exec.
func EmulatorMisrounds[T any]() bool {
	_, isFloat16 := any(*new(T)).(half.Float16)
	return isFloat16 && os.Getenv("HILO_TEST_FAULTY_F16C") != ""
}

// Unary checks a function over slices in a subtest named after the operation.
func Unary[D, S any](t *testing.T, op string, f func(dst []D, a []S), operand func(uint64) S, result func(D) uint64) {
	overSlices(t, op, result, func(indices []uint64, dst []D, s *[3][MaxBatch]S) {
		for k, i := range indices {
			s[0][k] = operand(i)
		}
		f(dst, s[0][:len(dst)])
	})
}

// Binary is Unary for two sources.
func Binary[D, S any](t *testing.T, op string, f func(dst []D, a, b []S), operands func(uint64) (S, S), result func(D) uint64) {
	overSlices(t, op, result, func(indices []uint64, dst []D, s *[3][MaxBatch]S) {
		for k, i := range indices {
			s[0][k], s[1][k] = operands(i)
		}
		f(dst, s[0][:len(dst)], s[1][:len(dst)])
	})
}

// Ternary is Unary for three sources.
func Ternary[T any](t *testing.T, op string, f func(dst, a, b, c []T), operands func(uint64) (T, T, T), result func(T) uint64) {
	overSlices(t, op, result, func(indices []uint64, dst []T, s *[3][MaxBatch]T) {
		for k, i := range indices {
			s[0][k], s[1][k], s[2][k] = operands(i)
		}
		f(dst, s[0][:len(dst)], s[1][:len(dst)], s[2][:len(dst)])
	})
}

func overSlices[D, S any](t *testing.T, op string, result func(D) uint64, compute func([]uint64, []D, *[3][MaxBatch]S)) {
	type buffers struct {
		dst     [MaxBatch]D
		sources [3][MaxBatch]S
	}
	pool := sync.Pool{New: func() any { return new(buffers) }}
	t.Run(op, func(t *testing.T) {
		if EmulatorMisrounds[D]() {
			t.Skip("the emulator rounds to Float16 wrongly")
		}
		Check(t, op, func(indices, results []uint64) {
			b := pool.Get().(*buffers)
			defer pool.Put(b)
			compute(indices, b.dst[:len(indices)], &b.sources)
			for k := range results {
				results[k] = result(b.dst[k])
			}
		})
	})
}

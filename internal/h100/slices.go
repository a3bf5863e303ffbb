package h100

import (
	"os"
	"reflect"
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
func Unary[D, S any](t *testing.T, op string, f func(dst []D, a []S), operand func(uint64) S) {
	overSlices(t, op, func(indices []uint64, dst []D, s *[3][MaxBatch]S) {
		for k, i := range indices {
			s[0][k] = operand(i)
		}
		f(dst, s[0][:len(dst)])
	})
}

// Binary is Unary for two sources.
func Binary[D, S any](t *testing.T, op string, f func(dst []D, a, b []S), operands func(uint64) (S, S)) {
	overSlices(t, op, func(indices []uint64, dst []D, s *[3][MaxBatch]S) {
		for k, i := range indices {
			s[0][k], s[1][k] = operands(i)
		}
		f(dst, s[0][:len(dst)], s[1][:len(dst)])
	})
}

// Ternary is Unary for three sources.
func Ternary[T any](t *testing.T, op string, f func(dst, a, b, c []T), operands func(uint64) (T, T, T)) {
	overSlices(t, op, func(indices []uint64, dst []T, s *[3][MaxBatch]T) {
		for k, i := range indices {
			s[0][k], s[1][k], s[2][k] = operands(i)
		}
		f(dst, s[0][:len(dst)], s[1][:len(dst)], s[2][:len(dst)])
	})
}

func overSlices[D, S any](t *testing.T, op string, compute func([]uint64, []D, *[3][MaxBatch]S)) {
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
			record(results, b.dst[:len(results)])
		})
	})
}

// record fills in the results that stand for the values. It has a loop for each
// common type, since this is most of the time of a whole sweep.
func record[D any](results []uint64, values []D) {
	switch values := any(values).(type) {
	case []half.Float16:
		recordNarrow(results, values, half.Inf[half.Float16](1))
	case []half.BFloat16:
		recordNarrow(results, values, half.Inf[half.BFloat16](1))
	case []half.E5M2:
		recordNarrow(results, values, half.Largest[half.E5M2]()+1)
	case []half.E4M3:
		recordNarrow(results, values, half.Largest[half.E4M3]())
	case []float32:
		for k, v := range values {
			results[k] = Float32(v)
		}
	case []bool:
		for k, v := range values {
			results[k] = Bool(v)
		}
	default:
		integers := reflect.ValueOf(values)
		for k := range results {
			results[k] = integers.Index(k).Convert(reflect.TypeFor[uint64]()).Uint()
		}
	}
}

// recordNarrow takes the largest magnitude that isn't a NaN.
func recordNarrow[T half.Narrow](results []uint64, values []T, top T) {
	for k, v := range values {
		result := uint64(v)
		if v&(^T(0)>>1) > top {
			result = NaN
		}
		results[k] = result
	}
}

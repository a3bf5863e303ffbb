package half_test

import (
	"math/rand/v2"
	"testing"

	"github.com/hilo/hilo/half"
	"github.com/x448/float16"
)

// Each benchmark calls a function of one value on 4096 normally distributed values.
const count = 4096

func normals[T half.Narrow](seed uint64) (wide []float32, narrow []T) {
	random := rand.New(rand.NewPCG(seed, 0))
	for range count {
		x := float32(random.NormFloat64())
		wide, narrow = append(wide, x), append(narrow, half.FromFloat32[T](x))
	}
	return wide, narrow
}

func perValue(b *testing.B, name string, pass func()) {
	b.Run(name, func(b *testing.B) {
		for b.Loop() {
			pass()
		}
		b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/count, "ns/value")
	})
}

func BenchmarkFloat16(b *testing.B) {
	wide, narrow := normals[half.Float16](1)
	perValue(b, "FromFloat32/x448", func() {
		for i, x := range wide {
			narrow[i] = float16.Fromfloat32(x)
		}
	})
	perValue(b, "FromFloat32/half", func() {
		for i, x := range wide {
			narrow[i] = half.FromFloat32[half.Float16](x)
		}
	})
	perValue(b, "ToFloat32/x448", func() {
		for i, x := range narrow {
			wide[i] = x.Float32()
		}
	})
	perValue(b, "ToFloat32/half", func() {
		for i, x := range narrow {
			wide[i] = half.ToFloat32(x)
		}
	})
}

// BenchmarkGeneric calls from generic code, where the type is looked up at run time.
func BenchmarkGeneric(b *testing.B) {
	b.Run("Float16", func(b *testing.B) { conversions[half.Float16](b); arithmetic[half.Float16](b) })
	b.Run("BFloat16", func(b *testing.B) { conversions[half.BFloat16](b); arithmetic[half.BFloat16](b) })
	b.Run("E4M3", conversions[half.E4M3])
}

func conversions[T half.Narrow](b *testing.B) {
	wide, narrow := normals[T](1)
	perValue(b, "FromFloat32", func() {
		for i, x := range wide {
			narrow[i] = half.FromFloat32[T](x)
		}
	})
	perValue(b, "ToFloat32", func() {
		for i, x := range narrow {
			wide[i] = half.ToFloat32(x)
		}
	})
}

func arithmetic[H half.Half](b *testing.B) {
	_, x := normals[H](1)
	_, y := normals[H](2)
	dst, less := make([]H, count), make([]bool, count)
	perValue(b, "FMax", func() {
		for i := range dst {
			dst[i] = half.FMax(x[i], y[i])
		}
	})
	perValue(b, "Min", func() {
		for i := range dst {
			dst[i] = half.Min(x[i], y[i])
		}
	})
	wide, _ := normals[H](3)
	perValue(b, "FromFloat32Round", func() {
		for i, x := range wide {
			dst[i] = half.FromFloat32Round[H](x, half.ToPositiveInf)
		}
	})
	perValue(b, "Lt", func() {
		for i := range dst {
			less[i] = half.Lt(x[i], y[i])
		}
	})
	perValue(b, "Add", func() {
		for i := range dst {
			dst[i] = half.Add(x[i], y[i])
		}
	})
	perValue(b, "FMA", func() {
		for i := range dst {
			dst[i] = half.FMA(x[i], y[i], x[i])
		}
	})
}

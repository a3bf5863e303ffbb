package main

import (
	"fmt"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/vmath"
)

// twoSliceWorks adds the elementary functions that have two sources or two results.
func twoSliceWorks(add addWork) {
	add("SinCos float32", func(b *bench) {
		sin, cos, x := zeros[float32](b, "dst", elements), zeros[float32](b, "cos", elements), uniform[float32](b, "x", -10, 10, elements)
		b.hilo(func() { vmath.SinCos(sin, cos, x) })
		b.against(overSLEEF, b.sleef("sincos", sin, cos, x, elements))
	})
	pairWorks[float32](add)
	pairWorks[hilo.Float16](add)
	pairWorks[hilo.BFloat16](add)
	for _, exponent := range []float32{1.7, 2, 3, 0.5} {
		add(fmt.Sprint("PowScalar float32 by ", exponent), func(b *bench) {
			dst, x := zeros[float32](b, "dst", elements), uniform[float32](b, "x", 0.01, 10, elements)
			y := uniform[float32](b, "y", exponent, exponent, elements)
			b.hilo(func() { vmath.PowScalar(dst, x, float64(exponent)) })
			b.against(overSLEEF, b.sleef("pow", dst, x, y, elements))
			b.against(noTarget, b.torch(fmt.Sprintf("torch.pow(x, %v, out=dst)", exponent)))
		})
	}
}

func pairWorks[T float32 | hilo.Half](add addWork) {
	work := func(name string, f func(dst, x, y []T), lowest float32) func(*bench) {
		return func(b *bench) {
			dst, x, y := zeros[T](b, "dst", elements), uniform[T](b, "x", lowest, 10, elements), uniform[T](b, "y", -2, 2, elements)
			b.hilo(func() { f(dst, x, y) })
			if typeName[T]() == "float32" {
				b.against(overSLEEF, b.sleef(name, dst, x, y, elements))
			}
			b.against(1, b.torch("torch."+name+"(x, y, out=dst)"))
		}
	}
	add("Pow "+typeName[T](), work("pow", vmath.Pow, 0.01))
	add("Atan2 "+typeName[T](), work("atan2", vmath.Atan2, -10))
}

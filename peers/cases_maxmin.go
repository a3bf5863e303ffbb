package main

import (
	"math"
	"slices"

	"github.com/tphakala/simd/f32"
	"github.com/viterin/vek/vek32"

	"github.com/hilo/hilo"
)

func init() { register(family{1, "maxmin", "Maximum and minimum", maxMinWorks}) }

const hugeBytes = 256 << 20

func maxMinWorks(add addWork) {
	add("ReduceFMax float32", reduceFMax)
	add("ReduceFMax all zeros", reduceFMaxOfAll(0))
	add("ReduceFMax all -Inf", reduceFMaxOfAll(float32(math.Inf(-1))))
	add("ReduceMax float32", reduceMax)
	add("RowFMax 32 columns", rowFMax(32, 2))
	add("RowFMax 64 columns", rowFMax(64, 1.5))
	add("RowFMax 128 columns", rowFMax(128, 1.2))
	add("FMax float32", fmax)
	add("Max float32", elementwise(hilo.Max[float32]))
	add("FMin float32", elementwise(hilo.FMin[float32]))
	add("Min float32", elementwise(hilo.Min[float32]))
	add("FMax float64", elementwise(hilo.FMax[float64]))
	add("Max float64", elementwise(hilo.Max[float64]))
	add("ArgFMax float32", argFMax(0))
	add("ArgFMax float32, maximum in the middle", argFMax(2))
	add("ReduceFMax Float16", reduceFMaxHalves[hilo.Float16])
	add("ReduceFMax BFloat16", reduceFMaxHalves[hilo.BFloat16])
	add("ReduceFMax 8 elements, 100 calls", shortReduceFMax)
	add("FMax 8 elements, 100 calls", shortFMax)
	add("ReduceFMax 256 MB", hugeReduction(hilo.ReduceFMax))
	add("ReduceMax 256 MB", hugeReduction(hilo.ReduceMax))
	add("GC wait in ReduceFMax 256 MB", func(b *bench) {
		x := input[float32](b, "x", hugeBytes/4)
		b.gcWait(func() { sinkFloat = hilo.ReduceFMax(x) })
	})
}

func reduceFMax(b *bench) {
	b.headline = "Maximum of 4096 float32"
	x := input[float32](b, "x", elements)
	b.hilo(func() { sinkFloat = hilo.ReduceFMax(x) })
	b.against(0.9, b.bare("reduce_max", x, elements), b.vek(func() { sinkFloat = vek32.Max(x) }))
	b.against(10, b.sleef("reduce_fmax", x, elements))
	b.against(50, b.goPeer("slices.Max", func() { sinkFloat = slices.Max(x) }))
	b.against(noTarget, b.tphakala(func() { sinkFloat = f32.Max(x) }))
}

func reduceFMaxOfAll(value float32) func(*bench) {
	return func(b *bench) {
		x := zeros[float32](b, "x", elements)
		for i := range x {
			x[i] = value
		}
		b.hilo(func() { sinkFloat = hilo.ReduceFMax(x) })
		b.against(0.4, b.bare("reduce_max", x, elements))
	}
}

func reduceMax(b *bench) {
	x := input[float32](b, "x", elements)
	b.hilo(func() { sinkFloat = hilo.ReduceMax(x) })
	b.against(0.6, b.bare("reduce_max", x, elements))
}

func rowFMax(cols int, target float64) func(*bench) {
	return func(b *bench) {
		x, dst := input[float32](b, "x", elements), zeros[float32](b, "dst", elements/cols)
		m := matrix(x, cols)
		b.hilo(func() { hilo.RowFMax(dst, m) })
		b.against(target, b.vek(func() {
			for i := range dst {
				dst[i] = vek32.Max(x[i*cols:][:cols])
			}
		}), b.tphakala(func() {
			for i := range dst {
				dst[i] = f32.Max(x[i*cols:][:cols])
			}
		}))
	}
}

func fmax(b *bench) {
	b.headline = "Elementwise fmax of 4096 float32"
	dst, x, y := zeros[float32](b, "dst", elements), input[float32](b, "x", elements), input[float32](b, "y", elements)
	b.hilo(func() { hilo.FMax(dst, x, y) })
	b.against(0.8, b.bare("max", dst, x, y, elements))
	b.against(2.5, b.vek(func() { vek32.Maximum_Into(dst, x, y) }), b.sleef("fmax", dst, x, y, elements))
}

// elementwise holds a sibling of FMax to the bare instruction on as many bytes.
func elementwise[T float32 | float64](f func(dst, x, y []T)) func(*bench) {
	return func(b *bench) {
		dst, x, y := zeros[T](b, "dst", elements), input[T](b, "x", elements), input[T](b, "y", elements)
		b.hilo(func() { f(dst, x, y) })
		b.against(0.8, b.bare(map[string]string{"float32": "max", "float64": "max_doubles"}[typeName[T]()], dst, x, y, len(hilo.View[float32](x))))
		b.markOtherWork() // The bare maximum stands for the minimum too.
	}
}

func argFMax(middle float32) func(*bench) {
	return func(b *bench) {
		x := input[float32](b, "x", elements)
		x[elements/2] += middle
		b.hilo(func() { sinkInt = hilo.ArgFMax(x) })
		b.against(1, b.vek(func() { sinkInt = vek32.ArgMax(x) }), b.python("numpy", "x.argmax()"))
	}
}

func reduceFMaxHalves[H hilo.Half](b *bench) {
	x, wide := input[H](b, "x", elements), input[float32](b, "wide", elements)
	library := numpyOrMLDtypes(typeName[H]())
	b.hilo(func() { sinkInt = int(hilo.ReduceFMax(x)) })
	b.against(1, b.ourselves("hilo float32", func() { sinkFloat = hilo.ReduceFMax(wide) }))
	b.against(20, fastest(b.python(library, "x.max()"), b.python(library, "numpy.fmax.reduce(x)")))
}

func shortReduceFMax(b *bench) {
	x, dst := input[float32](b, "x", short*shortCalls), zeros[float32](b, "dst", shortCalls)
	b.hilo(func() {
		for i := range dst {
			dst[i] = hilo.ReduceFMax(x[i*short:][:short])
		}
	})
	b.against(1, b.goPeer("plain Go", func() {
		for i := range dst {
			largest := float32(math.Inf(-1))
			for _, v := range x[i*short:][:short] {
				if v > largest {
					largest = v
				}
			}
			dst[i] = largest
		}
	}))
}

func shortFMax(b *bench) {
	const n = short * shortCalls
	dst, x, y := zeros[float32](b, "dst", n), input[float32](b, "x", n), input[float32](b, "y", n)
	b.hilo(func() {
		for i := 0; i < n; i += short {
			hilo.FMax(dst[i:i+short], x[i:i+short], y[i:i+short])
		}
	})
	b.against(1, b.goPeer("plain Go", func() {
		for i := 0; i < n; i += short {
			dst, x, y := dst[i:i+short], x[i:i+short], y[i:i+short]
			for j := range dst {
				dst[j] = max(x[j], y[j])
			}
		}
	}))
}

func hugeReduction(reduce func([]float32) float32) func(*bench) {
	return func(b *bench) {
		x := input[float32](b, "x", hugeBytes/4)
		b.hilo(func() { sinkFloat = reduce(x) })
		b.against(0.9, b.readBandwidth(x, hugeBytes))
	}
}

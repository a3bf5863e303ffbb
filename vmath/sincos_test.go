package vmath_test

import (
	"slices"
	"testing"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/format"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/vmath"
)

func TestSinCosHasTheBitsOfBoth(t *testing.T) {
	kt.Tiers(t, func(t *testing.T) {
		sinCos[float32](t)
		sinCos[hilo.Float16](t)
		sinCos[hilo.BFloat16](t)
	})
}

func sinCos[T float32 | hilo.Half](t *testing.T) {
	random := kt.Random()
	inputs := [][]T{append(kt.Ordinary[T](random, 150), format.Round[T](1e6))}
	for n := 0; n <= 150; n += kt.Stride(13) {
		inputs = append(inputs, kt.Mixed[T](random, n, n))
	}
	if !testing.Short() {
		inputs = append(inputs, kt.Ordinary[T](random, layout.Piece+1))
		if !format.IsF32[T]() {
			inputs = append(inputs, format.Cast[T](halvesBelow[hilo.Float16](1<<16)))
		}
	}
	for _, values := range inputs {
		wantSin, wantCos := make([]T, len(values)), make([]T, len(values))
		vmath.Sin(wantSin, values)
		vmath.Cos(wantCos, values)
		atEnd := len(values)%3 != 0
		sin, cos, x := kt.Guarded(t, values, atEnd), kt.Guarded(t, values, atEnd), kt.Guarded(t, values, atEnd)
		for _, source := range [][]T{x, sin, cos} {
			copy(sin, wantCos)
			copy(cos, wantSin)
			copy(source, values)
			vmath.SinCos(sin, cos, source)
			kt.Equal(t, "sin", sin, wantSin)
			kt.Equal(t, "cos", cos, wantCos)
		}
	}
}

func TestSinCosMisuse(t *testing.T) {
	data := kt.Ordinary[float32](kt.Random(), 30)
	old, a, b, c := slices.Clone(data), data[:10], data[10:20], data[20:]
	kt.OnEveryTier(func() {
		kt.Panics(t, func() { vmath.SinCos(a[:9], b, c) }, "vmath.SinCos", "len(sin) is 9", "10")
		kt.Panics(t, func() { vmath.SinCos(a, b[:9], c) }, "vmath.SinCos", "len(cos) is 9", "10")
		kt.Panics(t, func() { vmath.SinCos(a, a, c) }, "vmath.SinCos", "sin overlaps cos", "10")
		kt.Panics(t, func() { vmath.SinCos(a, data[9:19], c) }, "vmath.SinCos", "sin overlaps cos")
		kt.Panics(t, func() { vmath.SinCos(a, c, data[1:11]) }, "vmath.SinCos", "sin overlaps x")
		kt.Panics(t, func() { vmath.SinCos(a, c, data[19:29]) }, "vmath.SinCos", "cos overlaps x")
	})
	kt.Equal(t, "after the panics", data, old)
}

package main

import (
	"fmt"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/nn"
)

func init() { register(family{6, "nnrows", "Search: every row of a matrix", nnRowWorks}) }

func nnRowWorks(add addWork) {
	for _, m := range []metric{dot, cosine, squaredDistance} {
		name := map[metric]string{dot: "MatVec", cosine: "RowCosine", squaredDistance: "RowSquaredDistance"}[m]
		add(name+" 500000 x 128 float32", everyRow[float32](m, 500_000, 128))
		add(name+" 200000 x 384 Float16", everyRow[hilo.Float16](m, 200_000, 384))
		add(name+" 16384 x 4096 BFloat16", everyRow[hilo.BFloat16](m, 16384, 4096))
		for _, cols := range []int{100, 1536} {
			add(fmt.Sprint(name, " 32 x ", cols, " float32"), everyRow[float32](m, 32, cols))
		}
	}
}

func everyRow[W nn.Weight](m metric, rows, cols int) func(*bench) {
	return func(b *bench) {
		dst, w, x := zeros[float32](b, "dst", rows), input[W](b, "w", rows, cols), input[float32](b, "x", cols)
		all := map[metric]func(*nn.Pool, []float32, hilo.Matrix[W], []float32){
			dot: nn.MatVec[W, float32], cosine: nn.RowCosine[W, float32], squaredDistance: nn.RowSquaredDistance[W, float32],
		}[m]
		one := map[metric]func([]W, []float32) float32{dot: nn.Dot[W, float32], cosine: nn.Cosine[W, float32], squaredDistance: nn.SquaredDistance[W, float32]}[m]
		b.hilo(func() { all(nil, dst, matrix(w, cols), x) })
		if bytes := len(hilo.View[byte](w)); bytes > 64<<20 {
			b.against(0.85, b.readBandwidth(w, bytes))
		}
		b.against(1, b.ourselves("a loop of "+string(m), func() {
			for i := range dst {
				dst[i] = one(w[i*cols:][:cols], x)
			}
		}))
	}
}

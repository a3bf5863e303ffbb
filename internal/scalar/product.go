package scalar

import (
	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/internal/tier"
)

// Multiply sets rows x panels*Panel elements of dst to a product of that
// depth, for at most TileRows rows. Row k of panel p of b is at
// PanelAt(p, panelStride, groupStride) + k*bStride.
//
// Each sum begins at start, or +0 if that is nil, and is one chain of fmas.
// Then it gets the bias, unless that is nil, and the old dst, if accumulate isn't 0.
// The assembly meanwhile prefetches from the index of b that the last argument gives.
func Multiply[W format.Single](dst, a []float32, b []W, start, bias []float32,
	rows, depth, panels, dstStride, aStride, bStride, panelStride, groupStride, startStride, accumulate, _ int) {
	for p := range panels {
		var sums [tier.TileRows][tier.Panel]float32
		first := p * tier.Panel
		for i := 0; i < rows && start != nil; i++ {
			copy(sums[i][:], start[i*startStride+first:])
		}
		for k := range depth {
			for j, w := range b[PanelAt(p, panelStride, groupStride)+k*bStride:][:tier.Panel] {
				weight := format.Float32(w)
				for i := range rows {
					sums[i][j] = fma(a[i*aStride+k], weight, sums[i][j])
				}
			}
		}
		for i := range rows {
			Finish(dst[i*dstStride+first:][:tier.Panel], sums[i][:], bias[min(first, len(bias)):], accumulate != 0)
		}
	}
}

// PanelAt is where panel p starts.
func PanelAt(p, panelStride, groupStride int) int {
	return p/tier.Group*groupStride + p%tier.Group*panelStride
}

// Finish sets dst to the sums, plus the bias unless that is empty, plus the old dst if asked.
func Finish(dst, sums, bias []float32, accumulate bool) {
	for j, sum := range sums[:len(dst)] {
		if len(bias) > 0 {
			sum += bias[j]
		}
		if accumulate {
			sum += dst[j]
		}
		dst[j] = sum
	}
}

// PackRows cuts a matrix into panels. What it leaves in the spare columns of the last is unspecified.
func PackRows[W format.Single](dst []float32, src []W, rows, cols, stride, panelStride int) {
	for i := range rows {
		for j, w := range src[i*stride:][:cols] {
			dst[j/tier.Panel*panelStride+i*tier.Panel+j%tier.Panel] = format.Float32(w)
		}
	}
}

// PackColumns transposes 1 to Panel rows into one panel, and repeats the last to fill it.
func PackColumns[W format.Single](dst []float32, src []W, rows, cols, stride int) {
	for i := range tier.Panel {
		for k, w := range src[min(i, rows-1)*stride:][:cols] {
			dst[k*tier.Panel+i] = format.Float32(w)
		}
	}
}

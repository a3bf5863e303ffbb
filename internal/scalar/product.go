package scalar

import (
	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/internal/tier"
)

// Tiles describes a row of tiles in a product: Rows x Panels*Panel elements of Dst, for at most TileRows rows.
//
// Each sum begins at Start, or +0 if that is nil, and is one chain of fmas.
// Then it gets the Bias, unless that is nil, and the old Dst, if Accumulate is set.
type Tiles struct {
	Dst, A, Start, Bias             []float32
	DstStride, AStride, StartStride int
	Rows, Depth, Panels             int
	// Row k of panel p of the right side is at PanelAt(p, PanelStride, GroupStride) + k*BStride.
	BStride, PanelStride, GroupStride int
	Ahead                             int // the index of the right side from which assembly prefetches
	Accumulate                        bool
}

// Multiply computes the tiles, with b on the right.
func Multiply[W format.Single](b []W, t *Tiles) {
	for p := range t.Panels {
		var sums [tier.TileRows][tier.Panel]float32
		first := p * tier.Panel
		for i := 0; i < t.Rows && t.Start != nil; i++ {
			copy(sums[i][:], t.Start[i*t.StartStride+first:])
		}
		for k := range t.Depth {
			for j, w := range b[PanelAt(p, t.PanelStride, t.GroupStride)+k*t.BStride:][:tier.Panel] {
				weight := format.Float32(w)
				for i := range t.Rows {
					sums[i][j] = fma(t.A[i*t.AStride+k], weight, sums[i][j])
				}
			}
		}
		for i := range t.Rows {
			Finish(t.Dst[i*t.DstStride+first:][:tier.Panel], sums[i][:], t.Bias[min(first, len(t.Bias)):], t.Accumulate)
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

package scalar

import (
	"unsafe"

	"github.com/hilo/hilo/half"
	"github.com/hilo/hilo/internal/exact"
	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/internal/layout"
)

// PanelOf is the number of columns in a panel of a product in T, which is layout.Panel for float32.
func PanelOf[T format.Real]() int { return layout.CacheLine / int(unsafe.Sizeof(T(0))) }

// Finishing says where some finished sums go. They are Panels panels of Rows by Cols, none of which is 0.
type Finishing[T format.Real] struct {
	Dst                       []T
	Rows, Cols, Panels        int
	DstStride, DstPanelStride int
	SumStride, SumPanelStride int
	Ending[T]
	Scaling []T // see Tiles
}

// FinishSums is Finish for each row of each panel.
func FinishSums[T format.Real](sums []T, f *Finishing[T]) {
	for panel := range f.Panels {
		for row := range f.Rows {
			dst := f.Dst[panel*f.DstPanelStride+row*f.DstStride:][:f.Cols]
			f.finishOrScale(dst, sums[panel*f.SumPanelStride+row*f.SumStride:], row, panel*f.Cols, f.Scaling)
		}
	}
}

// Tiles describes a row of tiles in a product: Rows by Panels panels of Dst, for at most TileRows rows.
// Each sum begins at Start, or +0 if that is nil, and is one chain of fmas.
type Tiles[T format.Real] struct {
	Dst, A, Start          []T
	RowStarts              []int // where each row of the left side is in A
	DstStride, StartStride int
	Rows, Depth, Panels    int
	// Row k of panel p of the right side is at PanelAt(p, PanelStride, GroupStride) + k*BStride.
	BStride, PanelStride, GroupStride int
	Ahead                             int // the index of the right side from which assembly prefetches
	AheadStride                       int // In float64 it prefetches the left side's later rows instead, which it expects this far apart.
	Ending[T]
	// Scaling, if set, replaces the Ending with BLAS's: a factor for the sums, and one for the old result if Accumulate is set.
	// The right side must then be of type T.
	Scaling []T
}

// Direct describes a whole product, of at least one row and step, whose sides are read where they lie.
// Element k of the left side's row i is at i*AStride + k*AStep.
type Direct[T format.Real] struct {
	Dst, A                             []T
	Rows, Cols, Depth                  int
	DstStride, AStride, AStep, BStride int
	Scaling                            []T  // see Tiles
	Accumulate                         bool // only with Scaling
}

// widenTo is exact.
func widenTo[T format.Real, W format.Float](w W) T {
	if format.IsF64[W]() {
		return T(w)
	}
	return T(format.Float32(w))
}

// Widen converts all of src, which is exact.
func Widen[T format.Real, W format.Float](dst []T, src []W) {
	dst = dst[:len(src)]
	switch {
	case format.IsF16[W]():
		for i, h := range format.Cast[half.Float16](src) {
			dst[i] = T(half.ToFloat32(h))
		}
	case format.IsBF16[W]():
		for i, h := range format.Cast[half.BFloat16](src) {
			dst[i] = T(h.Float32())
		}
	default:
		for i, w := range src {
			dst[i] = T(w)
		}
	}
}

// stretchDepth is the number of a panel's rows that stay in the first cache while a tile's rows pass over them.
const stretchDepth = 128

// Multiply computes the tiles, with b on the right.
func Multiply[T format.Real, W format.Float](b []W, t *Tiles[T]) {
	switch {
	case format.IsF32[T]() && t.Rows > 2 && !exact.Fuses(): // An emulated fma takes its factors in float64.
		multiply(b, t, make([]float64, stretchDepth*layout.Panel))
	case !format.Same[T, W]():
		multiply(b, t, make([]T, stretchDepth*layout.Panel))
	default:
		multiply(b, t, []T(nil))
	}
}

// multiply widens each stretch of weights into the room, once for all the rows. With no room, it reads them where they lie.
func multiply[T, Wide format.Real, W format.Float](b []W, t *Tiles[T], room []Wide) {
	panel := PanelOf[T]()
	for p := range t.Panels {
		var sums [layout.TileRows][layout.Panel]T
		first := p * panel
		for i := 0; i < t.Rows && t.Start != nil; i++ {
			copy(sums[i][:panel], t.Start[i*t.StartStride+first:])
		}
		for k := 0; k < t.Depth; k += stretchDepth {
			stored, depth := b[PanelAt(p, t.PanelStride, t.GroupStride)+k*t.BStride:], min(stretchDepth, t.Depth-k)
			weights, stride := room, panel
			if room == nil {
				weights, stride = format.Cast[Wide](stored), t.BStride
			} else {
				widenRows(room, stored, depth, panel, t.BStride)
			}
			for i, start := range t.RowStarts[:t.Rows] {
				addRows(sums[i][:panel], t.A[start+k:][:depth], weights, stride)
			}
		}
		for i := range t.Rows {
			t.finishOrScale(t.Dst[i*t.DstStride+first:][:panel], sums[i][:], i, first, t.Scaling)
		}
	}
}

// widenRows leaves the rows end to end.
func widenRows[T format.Real, W format.Float](dst []T, src []W, rows, cols, stride int) {
	if stride == cols {
		Widen(dst, src[:rows*cols])
		return
	}
	for i := range rows {
		Widen(dst[i*cols:], src[i*stride:][:cols])
	}
}

// MultiplyDirectly computes the product, with b on the right.
func MultiplyDirectly[T format.Real, W format.Float](b []W, d *Direct[T]) {
	for i := range d.Rows {
		for first := 0; first < d.Cols; first += layout.Panel {
			var sums [layout.Panel]T
			cols := min(layout.Panel, d.Cols-first)
			addDirectly(sums[:cols], d.A[i*d.AStride:], b[first:], d)
			if dst := d.Dst[i*d.DstStride+first:][:cols]; d.Scaling == nil {
				copy(dst, sums[:])
			} else {
				scaleSums(dst, sums[:], d.Scaling, d.Accumulate)
			}
		}
	}
}

// addDirectly adds the products of one row of the left side with some columns of the right.
func addDirectly[T format.Real, W format.Float](sums, row []T, columns []W, d *Direct[T]) {
	if d.AStep == 1 && format.Same[T, W]() {
		addRows(sums, row[:d.Depth], format.Cast[T](columns), d.BStride)
		return
	}
	for k := range d.Depth {
		factor := row[k*d.AStep]
		for j, w := range columns[k*d.BStride:][:len(sums)] {
			sums[j] = FMA(factor, widenTo[T](w), sums[j])
		}
	}
}

// PanelAt is where panel p starts.
func PanelAt(p, panelStride, groupStride int) int {
	return p/layout.Group*groupStride + p%layout.Group*panelStride
}

// PackRows cuts a matrix into panels. What it leaves in the spare columns of the last is unspecified.
func PackRows[T format.Real, W format.Float](dst []T, src []W, rows, cols, stride, panelStride int) {
	panel := PanelOf[T]()
	for i := range rows {
		for j, w := range src[i*stride:][:cols] {
			dst[j/panel*panelStride+i*panel+j%panel] = widenTo[T](w)
		}
	}
}

// PackColumns transposes up to a panel of rows, at least one, and repeats the last to fill it.
func PackColumns[T format.Real, W format.Float](dst []T, src []W, rows, cols, stride int) {
	for i := range PanelOf[T]() {
		for k, w := range src[min(i, rows-1)*stride:][:cols] {
			dst[k*PanelOf[T]()+i] = widenTo[T](w)
		}
	}
}

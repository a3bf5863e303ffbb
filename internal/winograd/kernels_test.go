package winograd

import (
	"fmt"
	"slices"
	"testing"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/activation"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/product"
	"github.com/hilo/hilo/internal/scalar"
)

// These tests take every branch of the kernels. Package conv holds the whole method to the definition of a convolution.

var noise = kt.Ordinary[float32](kt.Random(), 40*line)

// sameOnEveryTier runs a kernel on n guarded elements.
func sameOnEveryTier(t *testing.T, what string, n int, kernel func(dst []float32)) {
	t.Helper()
	kt.SameOnEveryTier(t, what, func() []float32 {
		dst := kt.Guarded(t, noise[7:][:n], true)
		kernel(dst)
		return dst
	})
}

func TestMeasurePixels(t *testing.T) {
	for _, c := range []struct{ pixels, channels int }{{1, 48}, {7, 16}, {16, 32}, {19, 16}} {
		stride := c.channels + 3
		x := kt.Guarded(t, noise[:(c.pixels-1)*stride+c.channels], true)
		sameOnEveryTier(t, fmt.Sprint(c), 2*c.pixels, func(dst []float32) {
			measurePixels(dst[:c.pixels], dst[c.pixels:], x, c.channels, stride)
		})
	}
}

func TestTransformPixels(t *testing.T) {
	const stride = width + 1
	for _, k := range []scalar.PixelTiles{
		{Tiles: 2, Channels: width, RowsInside: 1, ColsInside: 63, Flat: true},
		{Tiles: 1, Channels: layout.Panel, RowsInside: 0b011110, ColsInside: 0b001110, Origin: -11 * stride},
		{Tiles: 2, Channels: width, RowsInside: 63, ColsInside: 63},
	} {
		k.RowStep, k.PixelStep, k.PlaneRowStride, k.Zeros = 10*stride, stride, 2*line, zeros[:]
		x := kt.Guarded(t, noise[:60*stride-1], k.Origin == 0)
		sameOnEveryTier(t, fmt.Sprint(k.Origin, k.Flat), 12*line, func(dst []float32) { transformPixels(dst, x, &k) })
	}
}

func TestWeights(t *testing.T) {
	checkWeights[float32](t)
	checkWeights[hilo.Float16](t)
	checkWeights[hilo.BFloat16](t)
}

func checkWeights[W product.Weight](t *testing.T) {
	const depth = 4
	w := kt.Guarded(t, kt.Ordinary[W](kt.Random(), 9*depth*layout.Panel), true)
	sameOnEveryTier(t, "sizes", width, func(dst []float32) { measureWeights(w, dst[:layout.Panel], dst[layout.Panel:]) })
	k := scalar.WeightTaps{Depth: depth, Point: -scalar.PointB}
	for tap := range 9 {
		k.Starts = append(k.Starts, tap*depth*layout.Panel)
	}
	for k.Rows = 1; k.Rows <= scalar.WinogradTaps; k.Rows++ {
		for k.Cols = 1; k.Cols <= scalar.WinogradTaps; k.Cols++ {
			sameOnEveryTier(t, fmt.Sprint(k.Rows, k.Cols), depth*line, func(dst []float32) { transformWeights(dst, w, &k) })
		}
	}
}

func TestMultiplyPlanes(t *testing.T) {
	for rows := 1; rows <= layout.TileRows; rows++ {
		for _, k := range []scalar.PlaneProducts{
			{Depth: 16, End: 2, Fresh: true, Ahead: []int{0, 64}, AheadCount: 1},
			{Depth: 32, First: 5, End: 6},
		} {
			k.Tiles, k.Rows, k.Cols = 2*rows, rows, width
			pixels, weights := kt.Guarded(t, noise[3:][:k.Tiles*line], true), kt.Guarded(t, noise[:k.Depth*line], true)
			sameOnEveryTier(t, fmt.Sprint(rows, k.Depth), k.Tiles*line, func(sums []float32) { multiplyPlanes(sums, pixels, weights, &k) })
		}
	}
}

func TestTransformSums(t *testing.T) {
	sums, parameters := kt.Guarded(t, noise[:12*line], true), activation.Parameters{Slope: 0.25, Offset: 0.5, Min: -1, Max: 1}
	kinds := slices.DeleteFunc(activationKinds(), func(k activation.Kind) bool {
		f := activation.New(k, parameters)
		return f.Late()
	})
	for cols := 1; cols <= tileSide; cols++ {
		for i, kind := range kinds {
			k := scalar.SumTiles{Tiles: 1, Rows: 1, Cols: cols, Channels: layout.Panel, Flat: i > 0, PlaneRowStride: 2 * line}
			k.DstStride, k.DstRowStep, k.ResidualStride, k.ResidualRowStep = width, 8*width, width+1, 9*width
			k.Rectifier = activation.New(kind, parameters).Rectifier
			if i == 0 {
				k.Tiles, k.Rows, k.Channels = 2, cols, width
			}
			if (i+cols)%2 == 0 {
				k.Bias, k.Residual, k.Accumulate = noise[1:], noise[2:], true
			}
			sameOnEveryTier(t, fmt.Sprint(cols, kind), k.Rows*k.DstRowStep, func(dst []float32) {
				k.Dst = dst
				transformSums(sums, &k)
			})
		}
	}
}

func activationKinds() (kinds []activation.Kind) {
	for kind := range activation.Kinds {
		kinds = append(kinds, kind)
	}
	return kinds
}

package depthwise

import (
	"fmt"
	"testing"

	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/internal/scalar"
)

// Only large images are prefetched, which emulators have no time for. Package conv tests all else.
func TestPrefetchingChangesNothing(t *testing.T) {
	const channels, taps = 32 + 16 + 8 + 4 + 1, 2
	random := kt.Random()
	for _, width := range scalar.TileWidths() {
		x := kt.Guarded(t, kt.Ordinary[float32](random, (width+taps-1)*channels), true)
		k := scalar.Depthwise{
			Tiles: 1, Width: width, Channels: channels, PixelStep: channels, DstStride: channels,
			Passes: []scalar.Pass{{Taps: taps, Inside: scalar.AllInside}}, PassCount: 1,
			Weights: kt.Ordinary[float32](random, taps*64), WeightStep: 64,
			Ahead: []int{0, len(x)}, AheadCount: 2, DstAhead: channels,
		}
		kt.SameOnEveryTier(t, fmt.Sprint("width ", width), func() []float32 {
			k.Dst = kt.Guarded(t, make([]float32, width*channels), true)
			convolve(x, &k)
			return k.Dst
		})
	}
}

package pooling

import (
	"fmt"
	"math"
	"testing"

	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/internal/scalar"
)

// Only large images are prefetched, which emulators have no time for. Package conv tests all else.
func TestPrefetchingChangesNothing(t *testing.T) {
	const channels, outputs, width = 32 + 16 + 8 + 4 + 1, 2, 5
	random := kt.Random()
	for _, square := range scalar.Squares() {
		w := scalar.Windows{
			Outputs: outputs, Channels: channels, OutputStep: square.Stride * channels, DstStride: channels, Stride: square.Stride,
			Rows: square.Side, RowStep: width * channels, Cols: square.Side, ColStep: channels, Ahead: square.Side * width * channels,
		}
		x := kt.Guarded(t, kt.Ordinary[float32](random, w.Ahead), true)
		for _, kind := range []Kind{Max, Mean, Max} {
			kt.SameOnEveryTier(t, fmt.Sprint(square, kind), func() []float32 {
				dst := make([]float32, outputs*channels)
				kind.reduce(dst, x, w, square.Side*square.Side)
				return dst
			})
			if kind == Mean { // The second maximum takes the exact pass.
				x[0] = float32(math.NaN())
			}
		}
	}
}

package hilo

import (
	"testing"

	kt "github.com/hilo/hilo/internal/kerneltest"
)

// Convert streams only results far too large for an emulator, so this calls the kernels directly.
func TestStreamingConversions(t *testing.T) {
	testStreaming[Float16, float32](t)
	testStreaming[BFloat16, float32](t)
	testStreaming[float32, Float16](t)
	testStreaming[float32, BFloat16](t)
}

func testStreaming[D, S Format](t *testing.T) {
	for _, n := range []int{5, 64, 391} {
		src := kt.Guarded(t, kt.Mixed[S](kt.Random(), 0, n), true)
		kt.SameOnEveryTier(t, "a streaming conversion", func() []D {
			dst := kt.Guarded(t, make([]D, n), false)
			convertStreaming(dst, src)
			return dst
		})
	}
}

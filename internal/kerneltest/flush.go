package kerneltest

import (
	"math"
	"runtime"
	"testing"

	"github.com/hilo/hilo/internal/tier"
)

var smallest float32 = math.SmallestNonzeroFloat32

// FlushingToZero runs f on a thread that flushes subnormals, as one does after it loads a library built with -ffast-math.
func FlushingToZero(t *testing.T, f func()) {
	best := tier.Detect()
	if best == tier.Scalar {
		t.Skip("setting the mode needs assembly")
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	tier.With(best, func() { flushToZero([]bool{true}) })
	defer tier.With(best, func() { flushToZero(nil) })
	if math.Float32bits(smallest+smallest) != 0 {
		t.Fatal("the mode has no effect")
	}
	f()
}

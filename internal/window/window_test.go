package window

import (
	"math"
	"testing"

	kt "github.com/hilo/hilo/internal/kerneltest"
)

func TestRangesHoldWhatIsInside(t *testing.T) {
	random := kt.Random()
	for range 3000 {
		n := random.IntN
		a := Spec{n(9), 1 + n(4), n(4), n(4), n(6), n(6), n(2) == 0}.Check("test", "X")
		inner, outer := a.Interior()
		for output := range a.Outputs {
			first, end := a.Taps(output)
			for tap := range a.Kernel {
				pixel := output*a.Stride + tap*a.Dilation - a.Before
				inside := 0 <= pixel && pixel < a.Size
				from, to := a.Reached(tap)
				if (first <= tap && tap < end) != inside || (from <= output && output < to) != inside {
					t.Fatalf("%+v: output %d has taps %d:%d, and tap %d has outputs %d:%d", a, output, first, end, tap, from, to)
				}
			}
			if (inner <= output && output < outer) != (end-first == a.Kernel) {
				t.Fatalf("%+v: the interior is %d:%d, and output %d has taps %d:%d", a, inner, outer, output, first, end)
			}
		}
	}
}

func TestImagesAreCounted(t *testing.T) {
	four, empty, tooShort := Spec{Size: 4, Kernel: 3}, Spec{Kernel: 1, After: 2}, Spec{Size: 2, Kernel: 3}
	for _, c := range []struct {
		y, x                 Spec
		dstRows, xRows, want int
	}{{four, four, 12, 48, 3}, {Spec{}, four, 4, 8, 2}, {four, four, 0, 0, 0}, {empty, four, 20, 0, 5}, {four, tooShort, 0, 16, 2}} {
		if got := Check("test", c.y, c.x, c.dstRows, c.xRows).Images; got != c.want {
			t.Errorf("%+v: %d images", c, got)
		}
	}
	huge, hugeKernel := Spec{Size: math.MaxInt / 2, Kernel: 1}, Spec{Kernel: math.MaxInt / 2}
	kt.Panics(t, func() { Check("test", four, four, 4, 17) }, "test", "x has 17 rows", "4 x 4")
	kt.Panics(t, func() { Check("test", four, four, 5, 16) }, "test", "dst has 5 rows", "2 x 2")
	kt.Panics(t, func() { Check("test", four, four, 8, 16) }, "test", "dst has 8 rows", "2 x 2")
	kt.Panics(t, func() { Check("test", four, tooShort, 1, 8) }, "test", "dst has 1 rows", "2 x 0")
	kt.Panics(t, func() { Check("test", huge, huge, 0, 0) }, "test", "overflows")
	kt.Panics(t, func() { Check("test", hugeKernel, hugeKernel, 0, 0) }, "test", "overflows")
}
